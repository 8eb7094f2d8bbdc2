"""Finds the results that stand in for writes in runs that must not send them."""

from collections.abc import Collection, Iterator, Mapping

from builder_app.engine.tool_calls.guards import APPROVAL
from builder_app.records.runs import LAB, RunFilter
from builder_app.store.database import Database
from builder_app.store.runs.listing import RunList
from builder_app.store.workflows.drafts import WorkflowStore
from builder_app.store.workflows.pins import PinStore
from builder_app.template.analysis.overview import Analysis
from builder_app.template.analysis.writers import Writer, writers
from builder_app.template.problems import Refusal
from builder_app.template.subflows import with_snapshot
from builder_app.trace.events import Result
from builder_app.trace.payloads import Source
from builder_app.trace.run import Run
from builder_app.trace.writes import writer_of
from builder_app.workspace.runs.renames import Renames
from builder_app.workspace.runs.service import Runs
from builder_app.workspace.workflows.lookup import saved_id

RUNS_SEARCHED = 100


class NothingToRehearseWith(Refusal):
    def __init__(self, lacking: Collection[Writer]) -> None:
        pinning = ", or pin its output" if any("." not in each.name for each in lacking) else ""
        self.without_live = (
            "Writes are rehearsed here, not sent, and there is no result to rehearse with for "
            f"{', '.join(map(str, lacking))}. Run or test it once{pinning}."
            " If it changes nothing, set its effect to read."
        )
        """For where writes cannot be sent for real."""
        super().__init__(f"{self.without_live} Or send writes for real (--live).")


class Rehearsals:
    def __init__(self, database: Database, runs: Runs, workflows: WorkflowStore) -> None:
        self._list, self._pins = RunList(database), PinStore(database)
        self._runs, self._workflows = runs, workflows

    def stand_ins(
        self,
        analysis: Analysis,
        workflow: str | None,
        nodes: Collection[str] | None = None,
        optional: Collection[str] = (),
    ) -> dict[str, Result]:
        """For `RunStarted.rehearsal`: each writer's pin, or else its latest real result. Blocks.

        Refuses if one has neither, unless its key is in `optional`. Of a whole MCP server, it is
        enough that one tool has.
        """
        wanted = {writer.key: writer for writer in writers(analysis, nodes)}
        own = {analysis.template.name: workflow}
        saved_ids = {
            name: own[name] if name in own else saved_id(name, self._workflows)
            for name in dict.fromkeys([*own, *(writer.workflow for writer in wanted.values())])
        }
        found = dict(self._pinned(wanted, saved_ids))
        past = self._past(saved_ids)
        while found.keys() != wanted.keys() and (run := next(past, None)):
            found = dict(_recorded(run, wanted, analysis)) | found
        covered = {(w.workflow, w.entry) for k, w in wanted.items() if k in found or k in optional}
        lacking = {(w.workflow, w.entry): w for w in reversed(wanted.values())}
        if missing := [lacking[entry] for entry in reversed(lacking) if entry not in covered]:
            raise NothingToRehearseWith(missing)
        return found

    def _pinned(
        self, wanted: Mapping[str, Writer], saved_ids: Mapping[str, str | None]
    ) -> Iterator[tuple[str, Result]]:
        for key, writer in wanted.items():
            if (saved := saved_ids[writer.workflow]) and (
                pin := self._pins.all(saved).get(writer.name)
            ):
                yield key, Result(output=pin.output, port=pin.port, source=Source(kind="pin"))

    def _past(self, saved_ids: Mapping[str, str | None]) -> Iterator[Run]:
        """An experiment's runs come last, since they are many and seldom sent anything."""
        for name in saved_ids:
            for wanted in (
                RunFilter(name=name, other_than=(LAB,)),
                RunFilter(name=name, origin=LAB),
            ):
                for summary in self._list.find(wanted, RUNS_SEARCHED):
                    yield self._runs.get(summary.id)


def _recorded(
    run: Run, wanted: Mapping[str, Writer], analysis: Analysis
) -> Iterator[tuple[str, Result]]:
    """Only of writers that called then what they call now, by any id. The latest comes last."""
    catalogue = with_snapshot(analysis.catalogue, run.workflows)
    then = {
        each.key: (each.kind, each.target) for each in writers(Analysis(run.template, catalogue))
    }
    alike = {
        old.key: new.key
        for old, new in Renames(run, analysis).writers
        if new.key in wanted and then.get(old.key) == (old.kind, old.target)
    }
    if run.rehearsal is not None:
        # Rehearsals hand on what they were given, or enough of them would bury the real run.
        given = run.rehearsal.items()
        yield from ((alike[key], each) for key, each in given if key in alike and each.source.run)
        return
    for step in run.steps.values() if alike else ():
        # After "It arrived", the output is whatever a person typed, which is often nothing.
        is_typed = any(answer.verdict == "done" for answer in step.answers.values())
        is_real = step.status == "succeeded" and not (step.reused or is_typed)
        if is_real and (key := writer_of(run, step, catalogue)) in alike:
            output = {k: v for k, v in step.output.items() if not (step.part and k == APPROVAL)}
            yield alike[key], Result(output=output, port=step.port, source=run.source_of(step))
