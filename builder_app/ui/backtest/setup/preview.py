"""What the dialog shows before anything is spent."""

import asyncio
from dataclasses import field

from builder_app.dataclass import dataclass
from builder_app.lab.backtests.preparation import CheckedBacktest, earlier_template, sampled
from builder_app.lab.experiments.variants import analysis_of
from builder_app.off_loop import calls_database
from builder_app.template.problems import Refusal
from builder_app.template.schema import Template
from builder_app.ui.errors import without_flags
from builder_app.ui.template_diff import DiffView, changes
from builder_app.values.wording import cost, some_of
from builder_app.workspace import Workspace
from builder_app.workspace.runs.rehearsals import NothingToRehearseWith


@dataclass
class BacktestPreview:
    figures: list[tuple[str, str]] = field(default_factory=list)
    basis: str = ""
    edits: DiffView = field(default_factory=DiffView)
    other_edits: str = ""
    """Of the nodes that differ for a reason which `edits` does not show."""


def figures_of(checked: CheckedBacktest) -> list[tuple[str, str]]:
    usage = checked.estimate.usage
    return [
        ("Runs", f"{checked.estimate.runs:,}"),
        ("Model calls", f"{usage.calls:,}"),
        ("Tokens", f"{usage.tokens:,}"),
        ("Cost", cost(usage.usd)),
    ]


@calls_database
async def preview_of(workspace: Workspace, checked: CheckedBacktest) -> BacktestPreview:
    draft, runs = checked.experiment.variants[0], checked.runs
    sample = [runs[number] for number in sampled(len(runs))]
    past = await asyncio.to_thread(earlier_template, workspace, sample, draft.template)
    is_as_run = past is draft.template
    before = past if is_as_run else _live_template(workspace, draft.workflow) or past
    analysis = analysis_of(workspace, draft)
    edits = DiffView(listed=changes(before, draft.template, analysis.catalogue).listed)
    shown, others = {entry.node for entry in edits.listed}, ""
    if ids := [id for id in checked.edited if id not in shown]:
        others = (
            f"{some_of(ids, 8)} may run otherwise{' too' * bool(shown)}: by a sub-workflow, a "
            "connection or the model, or since some of the runs are older."
        )
    elif not shown and is_as_run:
        others = "Nothing has been edited since these runs, so nothing should change."
    elif not shown:
        others = "No node is edited, but some of the runs are older and may go otherwise."
    basis = f"{checked.estimate.basis} {checked.experiment.rehearsal_note}".strip()
    return BacktestPreview(figures_of(checked), basis, edits, others)


def _live_template(workspace: Workspace, workflow: str | None) -> Template | None:
    """The runs may be an earlier release's, and what changed since then is not this edit."""
    live = workspace.publishing.releases.live(workflow)[0] if workflow else None
    return live if live and live.nodes else None


def fault_of(refusal: Refusal) -> str:
    """The dialog never sends writes, since they would reach those whom the past runs wrote to."""
    is_about_writes = isinstance(refusal, NothingToRehearseWith)
    return refusal.without_live if is_about_writes else without_flags(refusal)
