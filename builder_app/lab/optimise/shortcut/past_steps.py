"""Reads what a workflow's model nodes were asked and answered in its real runs."""

import json
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import field
from typing import Any

from builder_app.dataclass import dataclass
from builder_app.lab.datasets.run_cases import RunCase, answer_cell, case_of
from builder_app.lab.experiments.design import Variant
from builder_app.records.errors import NotFound
from builder_app.records.runs import LAB, STEP_TEST, RunFilter, RunSummary
from builder_app.template.analysis.overview import Analysis
from builder_app.template.kinds import Catalogue
from builder_app.template.shortcuts import ShortcutQuestion, question_of, why_unsuitable
from builder_app.trace.payloads import GOING, Usage
from builder_app.trace.run import Run
from builder_app.trace.shortcuts import ShortcutUse, use_in
from builder_app.trace.step import Step
from builder_app.workspace import Workspace

MAX_RUNS = 5_000
MAX_STEPS = 10_000
"""Of one node, since a run over a table has a step for each row."""


@dataclass
class PastStep:
    run: str
    case: RunCase
    """The run's inputs and outputs, as a dataset would hold them."""
    is_only: bool
    """The node ran once in that run, so the run's outputs can show its answer."""
    values: list[Any]
    answer: Any
    models: set[str]
    """Those that answered. None did if a shortcut answered."""
    usage: Usage
    obstacle: str
    """Why no embedding stands for its request, if so."""
    is_fair: bool
    """It would have gone to the model however easy it was, so it can stand for all traffic."""
    is_disliked: bool
    use: ShortcutUse | None
    """What the shortcut that it had then decided."""
    is_correction: bool = False


@dataclass
class PastSteps:
    steps: list[PastStep] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    """How many, by the reason."""


def past_runs(
    workspace: Workspace, draft: Variant, sample: int | None, seed: int
) -> list[RunSummary]:
    """The latest of the draft's workflow or else of its name, the newest first."""
    name = None if draft.workflow else draft.template.name
    wanted = RunFilter(draft.workflow, name=name, other_than=(LAB, STEP_TEST))
    found = workspace.history.find(wanted, MAX_RUNS)
    over = [run for run in found if run.status not in GOING and not run.forked_from]
    if sample is None or sample >= len(over):
        return over
    return [over[place] for place in sorted(random.Random(seed).sample(range(len(over)), sample))]


def read_history(
    workspace: Workspace, runs: Sequence[RunSummary], questions: Mapping[str, ShortcutQuestion]
) -> dict[str, PastSteps]:
    """For each of the draft's nodes. Blocks."""
    histories = {id: PastSteps() for id in questions}
    askers: dict[str, dict[str, tuple[str, ShortcutQuestion]]] = {}
    for summary in runs:
        with suppress(NotFound):
            run = workspace.runs.get(summary.id)
            if (template := json.dumps(run.document)) not in askers:
                askers[template] = dict(_askers(run, workspace.catalogue, questions))
            for id, history in histories.items():
                if not run.is_real or run.extent:
                    history.left_out["It was a rehearsal or a test."] += 1
                elif id not in askers[template]:
                    history.left_out["It was made with another prompt or other routes."] += 1
                elif len(history.steps) < MAX_STEPS:
                    case = case_of(run, summary, workspace.catalogue)
                    history.steps += _steps(run, summary, case, *askers[template][id])
    return histories


def _askers(
    run: Run, catalogue: Catalogue, questions: Mapping[str, ShortcutQuestion]
) -> Iterator[tuple[str, tuple[str, ShortcutQuestion]]]:
    """For each of the draft's nodes, the run's that asked the same, even under another name."""
    analysis = Analysis(run.template, catalogue)
    then = {id: each for id in analysis.nodes if (each := question_of(analysis, id))}
    for id, question in questions.items():
        names = [id] if id in then else [name for name in then if name not in questions]
        if name := next((each for each in names if then[each].digest == question.digest), None):
            yield id, (name, then[name])


def _steps(
    run: Run, summary: RunSummary, case: RunCase, node: str, question: ShortcutQuestion
) -> Iterator[PastStep]:
    own = [s for s in run.steps.values() if s.node == node and not s.part and s.status != "skipped"]
    outputs = {name: answer_cell(value) for name, value in run.outputs.items()}
    for step in (each for each in own if each.status == "succeeded" and not each.reused):
        use, parts = use_in(run, step), _with_children(run, step)
        calls = [call for each in parts for call in each.calls if call.status == "succeeded"]
        yield PastStep(
            run=run.id,
            case=RunCase(case.inputs, outputs),
            is_only=len(own) == 1,
            values=question.values_in(step.reads),
            answer=question.answer_in(step.output),
            models={call.request.model for call in calls},
            usage=sum((each.usage for each in parts), Usage()),
            obstacle=why_unsuitable(step.reads),
            is_fair=not use or use.is_drawn or use.decision == "retired",
            is_disliked=(summary.rating or summary.user_rating) == "down",
            use=use,
        )


def _with_children(run: Run, step: Step) -> list[Step]:
    return [step, *run.inside(step)] if step.holds_steps else [step]
