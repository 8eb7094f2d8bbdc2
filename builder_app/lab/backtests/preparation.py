"""Chooses a backtest's runs and checks that it can be run, before anything is stored or spent."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import field, replace
from itertools import islice

from builder_app.dataclass import dataclass
from builder_app.lab.backtests.cell import PAST_RUN
from builder_app.lab.backtests.cost_estimate import estimate_backtest
from builder_app.lab.backtests.memory_use import recalls_reached
from builder_app.lab.backtests.repeat import DraftEdits
from builder_app.lab.experiments.cost_estimate import CostEstimate
from builder_app.lab.experiments.design import Case, Check, ExperimentDesign, Variant
from builder_app.lab.experiments.validation import CheckedExperiment, check_variant
from builder_app.lab.experiments.variants import analysis_of, frozen
from builder_app.lab.experiments.verifiers import with_verifier
from builder_app.lab.scorers.base import Comparison
from builder_app.off_loop import calls_database
from builder_app.records.errors import NotFound
from builder_app.records.runs import LAB, STEP_TEST, RunFilter, RunSummary
from builder_app.template.analysis.reach import inside
from builder_app.template.analysis.writers import writers
from builder_app.template.problems import Refusal
from builder_app.template.schema import Template
from builder_app.trace.run import Run
from builder_app.trace.writes import writer_of
from builder_app.values.wording import counted
from builder_app.workspace import Workspace

USUAL_RUNS = 100
MAX_RUNS = 10_000
SAMPLED_RUNS = 30
PAGE = 500


@dataclass(frozen=True)
class BacktestRequest:
    draft: Variant
    runs: RunFilter | Sequence[str] | None = None
    """A filter, or ids. None takes those of the draft's workflow, or else of its name."""
    last: int = USUAL_RUNS
    design: ExperimentDesign = field(default_factory=ExperimentDesign)
    """Its checks compare with the past run's output of the name that `column` has."""


@dataclass(frozen=True)
class CheckedBacktest:
    experiment: CheckedExperiment
    edited: list[str]
    """The draft's nodes that differ from a sample of the runs."""
    estimate: CostEstimate

    @property
    def runs(self) -> list[str]:
        return [case.values[PAST_RUN] for case in self.experiment.cases]


@calls_database
async def check_backtest(workspace: Workspace, request: BacktestRequest) -> CheckedBacktest:
    """Raises Refusal."""
    if not 1 <= request.last <= MAX_RUNS:
        raise Refusal(f"A backtest takes from 1 to {MAX_RUNS:,} runs.")
    draft, design = frozen(workspace, request.draft), request.design
    ids = await asyncio.to_thread(
        lambda: list(islice(_real_runs(workspace, request), request.last))
    )
    if not ids:
        how = "Run it first" if request.runs is None else "Run it, or choose other runs"
        raise Refusal(
            f"There is no run of '{draft.template.name}' to backtest on. {how}. A backtest takes "
            "whole runs that succeeded or failed, and no forks, step tests or runs of the Lab."
        )
    sample = [workspace.runs.get(ids[number]) for number in sampled(len(ids))]
    edits = DraftEdits(workspace, draft)
    reached = await asyncio.to_thread(_reached, edits, sample)
    analysis = analysis_of(workspace, draft)
    if not design.is_live:
        stand_ins = workspace.rehearsals.stand_ins
        answered = {key for past in sample for key in _writers_answered(edits, past)}
        found = await asyncio.to_thread(stand_ins, analysis, draft.workflow, reached, answered)
        draft = draft.model_copy(update={"stand_ins": found})
    checks = [with_verifier(workspace, _aimed(c), draft.default_model) for c in design.checks]
    for check in checks:
        check.verifier = check.verifier and await check_variant(
            workspace, check.verifier, [], design
        )
    draft = await check_variant(workspace, draft, checks, design)
    known = {"checks": checks, "cases": len(ids), "dataset": counted(len(ids), "past run")}
    design = design.model_copy(update=known | {"is_backtest": True})
    cases = [Case(row=number, values={PAST_RUN: id}) for number, id in enumerate(ids, 1)]
    checked = CheckedExperiment([draft], cases, design, writers(analysis, reached))
    tried = map(edits.since, sample)
    edited = {each.renames.new_id(id) for each in tried for id in each.edit.edited}
    estimate = await estimate_backtest(workspace, checked, edits, sample)
    return CheckedBacktest(checked, [id for id in analysis.nodes if id in edited], estimate)


def sampled(runs: int) -> range:
    """The numbers of a few runs, spread evenly."""
    return range(0, runs, -(-runs // SAMPLED_RUNS))


def earlier_template(workspace: Workspace, sample: Iterable[str], draft: Template) -> Template:
    """The commonest template of these runs that is not the draft, or else the draft. Blocks."""
    found: dict[str, Template] = {}
    uses = Counter[str]()
    for id in sample:
        with suppress(NotFound):
            template = workspace.runs.get(id).template
            if template.executable_parts() != draft.executable_parts():
                found[key := template.model_dump_json()] = template
                uses[key] += 1
    return found[uses.most_common(1)[0][0]] if uses else draft


def _aimed(check: Check) -> Check:
    """A scorer that compares takes the past run's output as the expected one."""
    is_aimless = isinstance(check.scorer, Comparison) and not check.column
    return check.model_copy(update={"column": check.output}) if is_aimless else check


def _reached(edits: DraftEdits, sample: Sequence[Run]) -> set[str]:
    """The nodes that may run in another way than they did. No other needs a stand-in."""
    reached = set[str]()
    for past in sample:
        edit, new_id = edits.since(past).edit, edits.since(past).renames.new_id
        touched = edit.now.template.nodes.keys() - edit.untouched
        is_retried = any(edit.is_tried_otherwise(s.node) for s in past.steps.values() if s.error)
        if is_retried or any(recalls_reached(past, edit)):
            touched = edit.now.template.nodes.keys()
        reached.update(new_id(each) for id in touched for each in (id, *inside(edit.now, id)))
    return reached


def _writers_answered(edits: DraftEdits, past: Run) -> Iterator[str]:
    """However they are edited, what their steps got then stands in for them."""
    tried = edits.since(past)
    new_keys = {old.key: new.key for old, new in tried.renames.writers}
    for step in past.steps.values():
        if step.status == "succeeded" and any(call.effect != "read" for call in step.tool_calls):
            key = writer_of(past, step, tried.edit.then.catalogue)
            yield new_keys.get(key, key)


def _real_runs(workspace: Workspace, request: BacktestRequest) -> Iterator[str]:
    for run in _listed(workspace, request):
        is_over = run.status in ("succeeded", "failed") and not run.is_interrupted
        is_real = is_over and not run.forked_from and run.origin not in (LAB, STEP_TEST)
        if is_real and not workspace.runs.first_event(run.id).extent:
            yield run.id


def _listed(workspace: Workspace, request: BacktestRequest) -> Iterator[RunSummary]:
    draft, wanted = request.draft, request.runs
    if wanted is None:
        wanted = (
            RunFilter(draft.workflow) if draft.workflow else RunFilter(name=draft.template.name)
        )
    if not isinstance(wanted, RunFilter):
        yield from {run.id: run for run in map(workspace.runs.summary, wanted)}.values()
        return
    wanted = replace(wanted, other_than=(*wanted.other_than, LAB, STEP_TEST))
    while page := workspace.history.find(wanted, PAGE):
        yield from page
        wanted = replace(wanted, before=page[-1].id)
