"""Runs one cell of a backtest: one past run, on the draft or as its control."""

import asyncio
from functools import partial
from statistics import fmean
from weakref import WeakKeyDictionary

from builder_app.lab.backtests.change import Change, change_between
from builder_app.lab.backtests.repeat import DraftEdits, DraftFor, Repeat
from builder_app.lab.experiments.budget import ExperimentBudget
from builder_app.lab.experiments.design import Case, Check, Variant
from builder_app.lab.experiments.experiment import CellResult, Experiment, Scored
from builder_app.lab.experiments.scoring import KEPT_CHARACTERS, score
from builder_app.lab.report.measures import measure
from builder_app.off_loop import calls_database
from builder_app.records.errors import NotFound
from builder_app.store.lab.experiments import NO_RUN, Cell, PendingCell
from builder_app.template.inputs import InvalidInputs
from builder_app.template.problems import InvalidTemplate
from builder_app.trace.run import Run
from builder_app.values.files import as_cell, has_files
from builder_app.values.json_text import to_text

DRAFT, CONTROL = 0, 1
"""The numbers of a backtest's variants."""
PAST_RUN = "run"
"""A case's only column. It has the run's id, so that none of the run's text is copied."""

_edits = WeakKeyDictionary[Experiment, DraftEdits]()


@calls_database
async def run_backtest_cell(
    experiment: Experiment, budget: ExperimentBudget, pending: PendingCell
) -> CellResult:
    cell, id = pending.cell, Case.model_validate_json(pending.case).values[PAST_RUN]
    try:
        past = experiment.workspace.runs.get(id)
        is_draft = cell.variant == DRAFT
        tried = await asyncio.to_thread(_edits_of(experiment).since, past)
        run = await _on_draft(experiment, budget, cell, past, tried)
        if not is_draft:
            run = await _control(experiment, budget, pending, past, tried, run)
    except NotFound:
        return _not_run(cell, id, "The run has been deleted.")
    except InvalidInputs as invalid:  # Its message may quote a value.
        names = ", ".join(f"'{name}'" for name in invalid.faults)
        return _not_run(cell, id, f"The run has no value that suits the input {names}.")
    except InvalidTemplate:
        return _not_run(cell, id, "The run's own template can no longer be run.")
    change = change_between(past, run).with_ids(tried.renames.new_id)
    fault = await budget.void_if_unserved(cell.purpose, run)
    checks: list[Scored] = []
    # No report has a control's scores, so no judge is paid for them.
    for number, check in enumerate(experiment.design.checks if is_draft else ()):
        if not fault and change.outcome != "not_recorded":
            before, after = await _scores(experiment, budget, number, check, past, run)
            change.scores_before.append(before.score)
            checks.append(after)
            fault = before.providers_fault or after.providers_fault
    scores = [check.score for check in checks] or [float(run.status == "succeeded")]
    return CellResult(
        cell=cell,
        run=run.id,
        status=run.status,
        error=run.titled_error,
        providers_fault=fault and fault[:KEPT_CHARACTERS],
        score=fmean(scores),
        is_success=min(scores) >= experiment.design.pass_mark,
        checks=checks,
        measures=measure(run),
        change=change,
    )


def _edits_of(experiment: Experiment) -> DraftEdits:
    draft = experiment.variant(DRAFT)
    return _edits.setdefault(experiment, DraftEdits(experiment.workspace, draft))


async def _on_draft(
    experiment: Experiment, budget: ExperimentBudget, cell: Cell, past: Run, tried: DraftFor
) -> Run:
    """Its own cell or its control's may come first, so neither can take the run to be new."""
    workspace, draft = experiment.workspace, experiment.variant(DRAFT)
    repeat = await asyncio.to_thread(Repeat.on_draft, past, draft, tried.plan, tried.edit)
    rehearsal = None if experiment.design.is_live else tried.stand_ins(draft.stand_ins or {})
    start = partial(repeat.start, workspace, draft.workflow, rehearsal)
    purpose = cell._replace(variant=DRAFT).purpose
    return await budget.run(purpose, draft, {}, start=start)


async def _control(
    experiment: Experiment,
    budget: ExperimentBudget,
    pending: PendingCell,
    past: Run,
    tried: DraftFor,
    on_draft: Run,
) -> Run:
    """A control never sends a write."""
    workspace, draft = experiment.workspace, experiment.variant(DRAFT)
    plan = workspace.runs.plan_of(past)
    repeat = await asyncio.to_thread(Repeat.as_control, past, plan, on_draft)
    start = partial(repeat.start, workspace, draft.workflow, tried.stand_ins(draft.stand_ins or {}))
    own = Variant(name="Control", template=past.template)
    return await budget.run(pending.cell.purpose, own, {}, new_run=pending.new_run, start=start)


async def _scores(
    experiment: Experiment, budget: ExperimentBudget, number: int, check: Check, past: Run, new: Run
) -> tuple[Scored, Scored]:
    """Before and after. The same output is scored once, or a judge's chance would be a change."""
    expected = Check(output=check.column or check.output).value_in(past.outputs)
    values = past.inputs | ({check.column: expected} if check.column else {})
    cells = {name: as_cell(v) if has_files(v) else to_text(v) for name, v in values.items()}
    case = Case(row=0, values=cells)

    async def of(run: Run, name: str) -> Scored:
        if run.status != "succeeded":
            return Scored(score=0)
        return await score(experiment, budget, f"{new.id}/{name}{number}", check, case, run)

    after = await of(new, "check")
    was, now = ((run.status, check.value_in(run.outputs)) for run in (past, new))
    return after if was == now else await of(past, "before"), after


def _not_run(cell: Cell, past: str, reason: str) -> CellResult:
    return CellResult(
        cell=cell,
        run=NO_RUN,
        status="stopped",
        error=reason,
        score=0,
        is_success=False,
        checks=[],
        measures=measure(Run()),
        change=Change(past=past, outcome="not_recorded"),
    )
