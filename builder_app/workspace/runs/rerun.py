"""Runs past runs again from the start, for real: each becomes a new run on the same inputs."""

from collections.abc import Sequence
from typing import Any

from builder_app.dataclass import dataclass
from builder_app.engine.compiler import Plan
from builder_app.off_loop import calls_database
from builder_app.records.runs import BATCH, IMPORTED, RERUN, RunSummary
from builder_app.template.analysis.overview import Analysis
from builder_app.template.inputs import as_inputs
from builder_app.template.problems import Refusal
from builder_app.template.schema import Budget
from builder_app.trace.run import Run
from builder_app.trace.writes import has_sent_write
from builder_app.values.json_text import to_json
from builder_app.workspace import Workspace
from builder_app.workspace.many_files import with_left_out
from builder_app.workspace.publishing.served import ServedWorkflow
from builder_app.workspace.runs.bulk import NOT_OVER, BulkOutcome, sort_out
from builder_app.workspace.runs.resent_writes import ResentWrite, writes_of_rerun
from builder_app.workspace.runs.start_options import Prepared, Requester

_BY_ORIGIN = {
    IMPORTED: "Imported, so its writes are not this workspace's to send.",
    BATCH: "A row of a batch. Retry it there, so that its table follows.",
}


@dataclass(frozen=True)
class RerunOptions:
    on_release: bool = False
    """On the live release. Otherwise each runs on the workflow as it was then."""
    skips_writers: bool = False
    """Leaves the runs that have sent a write."""


class Rerun:
    """Worked out but not started, so that a person can see its writes first. Blocks."""

    def __init__(self, workspace: Workspace, ids: Sequence[str], options: RerunOptions) -> None:
        self._workspace, self._options = workspace, options
        self._releases: dict[str | None, ServedWorkflow] = {}
        self._compiled: dict[str, Plan] = {}
        self._writes: dict[tuple[str, str], ResentWrite] = {}
        self.have_written = 0
        """How many of the runs have sent a write, whether they are taken or skipped for it."""
        self.planned = sort_out(workspace, ids, self._consider)

    @property
    def writes(self) -> list[ResentWrite]:
        """Those that the new runs may send, each with how often the old ones did."""
        return list(self._writes.values())

    @calls_database
    async def start(self) -> BulkOutcome:
        """Leaves the new runs running."""
        runs, outcome = self._workspace.runs, BulkOutcome(left=dict(self.planned.left))
        for summary in self.planned.taken:
            with outcome.trying(summary):
                run = runs.get(summary.id)
                prepared, keeps_all = self._prepared(summary, run), not self._options.on_release
                await runs.start(
                    prepared,
                    self._inputs(summary, run, prepared),
                    model=run.model if keeps_all and run.is_model_imposed else None,
                    budget=run.budget if keeps_all else Budget(),
                    workflow=summary.workflow,
                    requester=Requester(RERUN, is_watched=False, user=run.caller or None),
                )
        return outcome

    def _consider(self, summary: RunSummary) -> str | None:
        if reason := NOT_OVER.get(summary.status) or _BY_ORIGIN.get(summary.origin):
            return reason
        run = self._workspace.runs.get(summary.id)
        if reason := _why_not_repeatable(run):
            return reason
        plan = self._prepared(summary, run).plan
        if has_sent_write(run):
            self.have_written += 1
            if self._options.skips_writers:
                return "Has sent a write."
        for write in writes_of_rerun(run, Analysis(plan.template, plan.catalogue)):
            earlier = self._writes.get(key := (write.writer.key, write.writer.target))
            self._writes[key] = _added(earlier, write) if earlier else write
        return None

    def _prepared(self, summary: RunSummary, run: Run) -> Prepared:
        if self._options.on_release:
            served = self._release(summary.workflow)
            return Prepared(served.plan, version=served.version, release=served.publication.release)
        if (key := to_json([run.document, run.workflow_documents])) not in self._compiled:
            self._compiled[key] = self._workspace.runs.plan_of(run)
        return Prepared(self._compiled[key], run.model, summary.version, summary.release)

    def _inputs(self, summary: RunSummary, run: Run, prepared: Prepared) -> dict[str, Any]:
        """A release's fixed inputs are as they are fixed now."""
        fields = prepared.plan.fields
        inputs = with_left_out(run.inputs, run.left_out, fields)
        if self._options.on_release:
            inputs |= self._release(summary.workflow).fixed()
        return as_inputs(fields, inputs)

    def _release(self, workflow: str | None) -> ServedWorkflow:
        if workflow not in self._releases:
            served = workflow and self._workspace.publishing.releases.live(workflow)[1]
            if not served:
                raise Refusal("Its workflow has no live release that can run.")
            self._releases[workflow] = served
        return self._releases[workflow]


def _why_not_repeatable(run: Run) -> str | None:
    """Such a run held something back, which a plain run on its inputs would do for real."""
    if run.extent or run.rehearsal is not None or run.scratch_from is not None:
        return "A test, a fork or part of an experiment."
    if run.reuse.nodes:
        return "It had pinned nodes, which would now run."
    return "A turn of a conversation. Fork it instead." if run.chat else None


def _added(earlier: ResentWrite, later: ResentWrite) -> ResentWrite:
    last_sent = later.last_sent or earlier.last_sent
    return ResentWrite(later.writer, earlier.times + later.times, last_sent)
