"""What every optimiser works with: the leading template, and a way to try another against it.

A search is an experiment of its own, which holds the training and validation cases and no others.
So nothing here can see the test.
"""

import hashlib
import random
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

from builder_app.dataclass import dataclass
from builder_app.lab.experiments.budget import ExperimentBudget, OutOfBudget
from builder_app.lab.experiments.cells import run_cells
from builder_app.lab.experiments.design import Variant
from builder_app.lab.experiments.experiment import CellResult, Experiment, through_provider
from builder_app.lab.one_step import one_step
from builder_app.lab.optimise.changeable_nodes import ChangeableNodes
from builder_app.lab.optimise.record import (
    MeanResults,
    OptimisationRecord,
    Optimiser,
    ScoredTemplate,
    TriedChange,
    cost_unit,
)
from builder_app.lab.report.statistics import compare
from builder_app.store.lab.experiments import Cell, Cost
from builder_app.template.analysis.overview import Analysis
from builder_app.template.problems import InvalidTemplate, Refusal
from builder_app.template.schema import Budget, Template
from builder_app.trace.writes import has_sent_write

MOST_STUDIED = 60
"""Training cases that are run. More would add little to a handful of examples or failures."""
PROPOSAL_TOKENS = 1_500

Aim = Literal["better", "leaner", "shallower"]


@dataclass(frozen=True)
class ProposedTemplate:
    change: str
    """In words."""
    template: Template


class ProviderFailed(Refusal):
    """A provider failed a run that a choice would rest on. A resume makes that run again."""


class Search:
    def __init__(
        self, experiment: Experiment, record: OptimisationRecord, save: Callable[[], None]
    ) -> None:
        self.experiment, self.record, self.request = experiment, record, record.brief
        self.workspace, self._save = experiment.workspace, save
        train, validation, _ = record.splits
        self.training = range(min(train, MOST_STUDIED))
        self.validation = range(train, train + validation)
        self.original = experiment.variant(0)
        self.rng = random.Random(experiment.design.seed)
        self._numbers = {_key(v.template): n for n, v in enumerate(experiment.variants)}

    @property
    def leader(self) -> ScoredTemplate:
        return self.record.kept[-1]

    @property
    def optimiser(self) -> Optimiser:
        """Whose turn it is."""
        return self.record.waiting[0]

    def template(self, candidate: ScoredTemplate) -> Template:
        return self.experiment.variant(candidate.number).template

    def changeable_nodes(self, candidate: ScoredTemplate) -> ChangeableNodes:
        catalogue = self.experiment.plan(self.original).catalogue
        analysis = Analysis(self.template(candidate), catalogue)
        return ChangeableNodes(analysis, [check.output for check in self.experiment.design.checks])

    async def begin(self) -> None:
        if not self.record.kept:
            results = await self.results(self.original.template, self.validation)
            if all(result.error for result in results):
                for result in results:  # So that a resume tries them again.
                    if not has_sent_write(self.experiment.workspace.runs.get(result.run)):
                        self.experiment.store.forget_cell(self.experiment.id, result.cell)
                raise Refusal(f"Every run of the original failed. {results[0].error}")
            self.record.kept.append(
                ScoredTemplate(number=0, changes=[], figures=MeanResults.of(results))
            )
            self._save()

    async def number_of(self, template: Template) -> int:
        """Among the search's variants, to which a new one is added. Raises InvalidTemplate."""
        if (key := _key(template)) not in self._numbers:
            variant = self.original.model_copy(update={"template": template})
            self._numbers[key] = await self.experiment.add_variant(variant)
        return self._numbers[key]

    async def results(self, template: Template, cases: Iterable[int]) -> list[CellResult]:
        """Each case is scored once for a template, and none is missing.

        Raises InvalidTemplate, OutOfBudget, ProviderFailed or Refusal.
        """
        experiment, number = self.experiment, await self.number_of(template)
        cells = [Cell(number, case) for case in cases]
        if not await run_to_compare(experiment, list(dict.fromkeys(cells))):
            raise self._why_stopped()
        return list(filter(None, map(experiment.result, cells)))

    async def consider(
        self, proposal: ProposedTemplate, aim: Aim, parent: ScoredTemplate | None = None
    ) -> ScoredTemplate | None:
        """Scores it on the validation cases, and gives it the lead if it meets the aim.

        None if it cannot run, or if it was given up part of the way.
        """
        best = max(each.figures.score for each in self.record.kept)
        needed = best - self.request.allowed_loss if aim == "leaner" else 0
        try:
            results = await self._score_unless_hopeless(proposal.template, needed)
        except InvalidTemplate:
            return None
        if len(results) < len(self.validation):
            self.note(proposal.change, f"Could not hold the score after {len(results)} cases")
            return None
        changes = [*(parent or self.leader).changes, proposal.change]
        figures = MeanResults.of(results)
        candidate = ScoredTemplate(number=results[0].cell.variant, changes=changes, figures=figures)
        reason_to_reject = await self._reason_to_reject(results, aim, needed)
        if not reason_to_reject:
            self.record.kept.append(candidate)
        self.note(
            proposal.change, reason_to_reject or "Kept", figures, is_kept=not reason_to_reject
        )
        return candidate

    def note(
        self,
        change: str,
        outcome: str,
        figures: MeanResults | None = None,
        *,
        is_kept: bool = False,
    ) -> None:
        attempt = TriedChange(
            optimiser=self.optimiser,
            change=change,
            figures=figures,
            outcome=outcome,
            is_kept=is_kept,
        )
        if attempt not in self.record.attempts:  # A resumed turn passes the same way again.
            self.record.attempts.append(attempt)
        self._save()

    async def ask(self, purpose: str, prompt: str, schema: dict[str, Any] | None = None) -> Any:
        """The proposer's reply, or None if it gave none. It is a run, and counts in the budget."""
        node = {"kind": "llm", "prompt": "{{ start.text }}", "max_tokens": PROPOSAL_TOKENS}
        reply = {"reply": "{{ work.data }}" if schema else "{{ work.text }}"}
        template = one_step("Propose", {"text": {}}, node | {"schema": schema}, reply)
        model = self.request.proposer or self.original.default_model
        variant = Variant(name=template.name, template=template, default_model=model)
        purpose = f"{purpose}/{hashlib.sha256(prompt.encode()).hexdigest()[:16]}"
        budget = ExperimentBudget(self.experiment)
        try:
            run = await budget.run(purpose, variant, {"text": prompt})
        finally:
            await budget.save_costs()
        if fault := await budget.void_if_unserved(purpose, run):
            raise ProviderFailed(f"{model} could not be asked for a proposal. {fault}")
        if run.status != "succeeded":
            self.note(f"Ask {model} for a proposal", f"It failed. {run.error}"[:300])
        return run.outputs.get("reply")

    async def _score_unless_hopeless(self, template: Template, needed: float) -> list[CellResult]:
        """Ends early once even full marks on the other cases would not be enough."""
        cases, results = self.validation, list[CellResult]()
        stride = max(self.experiment.design.concurrency, 4) if needed > 0 else len(cases)
        for start in range(0, len(cases), stride):
            results += await self.results(template, cases[start : start + stride])
            if 1 - sum(1 - result.score for result in results) / len(cases) < needed - 1e-9:
                break
        return results

    async def _reason_to_reject(
        self, results: Sequence[CellResult], aim: Aim, needed: float
    ) -> str:
        new, old = MeanResults.of(results), self.leader.figures
        if aim == "better":
            return "" if new.score > old.score else "No better"
        if aim == "leaner":
            if not new.score:
                return "Scores nothing"  # Or a workflow with a bad prompt would be pruned away.
            unit = cost_unit(new, old)
            is_leaner = getattr(new, unit) < getattr(old, unit) or new.steps < old.steps
            return "Scores less" if new.score < needed - 1e-9 else "Saves nothing" * (not is_leaner)
        # Every node is given what it was before, so a small loss is a model's own sampling.
        before = await self.results(self.template(self.leader), self.validation)
        change = compare(*({r.cell.case: r.score for r in each} for each in (before, results)))
        is_worse = change and change.verdict == "worse"
        return "Scores less" if is_worse else "Saves nothing" * (new.depth >= old.depth)

    def _why_stopped(self) -> Refusal:
        experiment = self.experiment
        if limit := limit_reached(experiment):
            return OutOfBudget(limit, limits_of(experiment.design.budget)[limit])
        return Refusal(experiment.store.get(experiment.id).reason)


async def run_to_compare(experiment: Experiment, cells: Sequence[Cell]) -> bool:
    """As `run_cells`, but raises ProviderFailed if any is left out even after a second try."""
    store, id = experiment.store, experiment.id
    for _ in range(1 if experiment.design.is_live else 2):  # Or writes might go twice, unasked.
        if not await run_cells(experiment.workspace, id, cells):
            return False
        if not (cells := [cell for cell in cells if not store.cell(id, cell)]):
            return True
    raise ProviderFailed(f"{through_provider(len(cells))} {store.left_out(id, cells[0])[0].error}")


def limits_of(budget: Budget) -> dict[str, float]:
    """Those that are for all runs together."""
    return budget.model_dump(include=set(Cost._fields), exclude_none=True)


def limit_reached(experiment: Experiment) -> str | None:
    """None if it was stopped by anything but its budget."""
    reason, limits = experiment.store.get(experiment.id).reason, limits_of(experiment.design.budget)
    return next((name for name, n in limits.items() if reason == str(OutOfBudget(name, n))), None)


def _key(template: Template) -> str:
    return template.model_dump_json(exclude={"layout", "groups"})
