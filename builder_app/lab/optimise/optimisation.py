"""An optimisation: a search, and then a test of its finalists beside the original and baselines.

The test is an ordinary experiment, whose id and state are the optimisation's. So its plot, its
diffs and stopping it are those of any other.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress

from builder_app.dataclass import dataclass
from builder_app.engine.model_calls import unknown_price_message
from builder_app.lab.experiments.budget import OutOfBudget
from builder_app.lab.experiments.cells import HEARTBEAT_SECONDS
from builder_app.lab.experiments.design import Variant
from builder_app.lab.experiments.experiment import INTERRUPTED, Experiment
from builder_app.lab.experiments.launcher import keep_running, wait_until_stopped
from builder_app.lab.optimise.cascade.learning import learn_cascade
from builder_app.lab.optimise.cascade.learnt import CascadeReport
from builder_app.lab.optimise.cascade.summary import advice_on_scorer, verdict_on_pick
from builder_app.lab.optimise.cascade.tested import add_each_model_alone, curve_on_test, variant_at
from builder_app.lab.optimise.cheaper_models import cheapen
from builder_app.lab.optimise.examples import pick_examples
from builder_app.lab.optimise.final_results import (
    OptimisationResult,
    best_of,
    finalist_results,
    verdict_on,
)
from builder_app.lab.optimise.parallel import parallelise
from builder_app.lab.optimise.preparation import SEARCH_SHARE, CheckedOptimisation
from builder_app.lab.optimise.prune import prune
from builder_app.lab.optimise.record import (
    LABELS,
    OptimisationRecord,
    Optimiser,
    ScoredTemplate,
    cost_unit,
)
from builder_app.lab.optimise.search import Search, limit_reached, limits_of, run_to_compare
from builder_app.lab.optimise.structure_search import search_edits
from builder_app.lab.report.rehearsed_writes import rehearsed_by
from builder_app.off_loop import calls_database
from builder_app.records.errors import NotFound
from builder_app.services import JournalError
from builder_app.store.lab.experiments import Cost, ExperimentStore, State
from builder_app.template.problems import Refusal
from builder_app.template.schema import Budget
from builder_app.values.wording import counted
from builder_app.workspace import Workspace

FINALISTS = 3


async def _rewrite_prompts(search: Search) -> None:
    from builder_app.lab.optimise.prompts import rewrite_prompts  # gepa is slow to load.

    await rewrite_prompts(search)


OPTIMISERS: dict[Optimiser, Callable[[Search], Awaitable[None]]] = {
    "prune": prune,
    "parallel": parallelise,
    "prompts": _rewrite_prompts,
    "examples": pick_examples,
    "edits": search_edits,
    "models": cheapen,
    "cascade": learn_cascade,
}
FOR_SCORE = ("prompts", "examples", "edits")


@dataclass(frozen=True)
class OptimisationProgress:
    state: State
    reason: str
    doing: str
    done: float
    """From 0 to 1, by turns and then by the test's runs."""
    spent: Cost


class Optimisation:
    def __init__(self, workspace: Workspace, id: str) -> None:
        """Raises NotFound."""
        self.workspace, self.id, self._store = workspace, id, ExperimentStore(workspace.database)
        self.record = self._stored()
        self.test = Experiment(workspace, id)
        self.search = Experiment(workspace, self._store.part(id, "search", 0))

    @classmethod
    def create(cls, workspace: Workspace, prepared: CheckedOptimisation) -> "Optimisation":
        search, test = (
            Experiment.create(workspace, checked, is_listed=False)
            for checked in (prepared.search, prepared.test)
        )
        test.store.put_part(test.id, "search", search.id)
        test.store.put_part(test.id, "record", prepared.record.model_dump_json())
        return cls(workspace, test.id)

    def progress(self) -> OptimisationProgress:
        record, test = self.record, self.test.progress()
        turns, waiting = len(record.turns) + bool(record.kept), record.waiting
        if record.finalists is not None:
            doing = f"{test.done:,} of {counted(test.total, 'test run')}"
        elif record.kept and waiting:
            doing = f"{LABELS[waiting[0]]}: best so far {record.kept[-1].figures.score:.3f}"
        else:
            doing = "Scoring the original"
        done = (turns + test.done / test.total) / (len(record.turns) + len(waiting) + 2)
        pairs = zip(test.spent, self._store.spent(self.search.id), strict=True)
        spent = Cost._make(None if a is None or b is None else a + b for a, b in pairs)
        return OptimisationProgress(test.state, test.reason, doing, done, spent)

    def outcome(self) -> OptimisationResult:
        """Blocks."""
        record, test = self.record, self.test.progress()
        is_finished = test.state == "finished"
        found, advice = finalist_results(self.test, record, is_finished=is_finished)
        is_judged = any(check.is_model_judged for check in self.test.design.checks)
        verdict = verdict_on(found, record.splits[2]) if is_finished else ""
        if cascade := self._cascade(is_finished=is_finished):
            advice += advice_on_scorer(cascade)
        if cascade and is_finished and not best_of(found):
            verdict += f" {verdict_on_pick(cascade, record.brief.allowed_loss)}"
        return OptimisationResult(
            optimisation=self.id,
            state=test.state,
            reason=test.reason,
            verdict=verdict and verdict + " Scores are model-judged." * is_judged,
            best=best.number if (best := best_of(found)) else None,
            is_model_judged=is_judged,
            is_live=self.test.design.is_live,
            rehearsed=rehearsed_by(self.test, self.search),
            variants=found,
            advice=advice,
            splits=dict(zip(("train", "validation", "test"), record.splits, strict=True)),
            search_spent=self._store.spent(self.search.id)._asdict(),
            test_spent=test.spent._asdict(),
            attempts=record.attempts,
            cascade=cascade,
        )

    def picked_again(
        self, outcome: OptimisationResult, allowed_loss: float
    ) -> tuple[OptimisationResult, Variant | None]:
        """The outcome for another point of its cascade's curve, and that point's variant."""
        if not (learnt := self.record.cascade):
            raise Refusal("The allowed loss can be changed afterwards only for a cascade.")
        picked = learnt.report.pick(allowed_loss - learnt.used_loss)
        report = learnt.report.model_copy(update={"picked": picked})
        verdict = verdict_on_pick(report, allowed_loss)
        variant = None if picked is None else variant_at(learnt, self.search, picked)
        changes = {"cascade": report, "verdict": verdict, "best": None}
        return outcome.model_copy(update=changes), variant

    def _cascade(self, *, is_finished: bool) -> CascadeReport | None:
        """Its curve on the test cases is stored, so that it outlasts their runs."""
        if (learnt := self.record.cascade) and is_finished and not learnt.report.test:
            with suppress(NotFound):
                learnt.report.test = curve_on_test(learnt, self.search, self.test)
                self._save()
        return learnt and learnt.report

    @calls_database
    async def run(self, budget: Budget | None = None) -> None:
        """Begins or resumes it. What was spent counts in a new budget."""
        await self._begin(budget)
        await self._run_to_end()

    @calls_database
    async def launch(self, budget: Budget | None = None) -> None:
        """As `run`, but leaves it running."""
        await self._begin(budget)
        keep_running(self.id, self._run_to_end())

    async def _begin(self, budget: Budget | None) -> None:
        await wait_until_stopped(self.test)
        if self.test.progress().state == "running":
            raise Refusal("This optimisation is already running.")
        self.record = self._stored()  # It may have been added to while it wound down.
        self.record.budget = self.record.budget.overridden_by(budget or Budget())
        for model in () if self.record.budget.usd is None else self._models():
            if await self.workspace.models.price(model) is None:
                raise Refusal(unknown_price_message(model))
        self._save()
        self.test.begin()

    def _models(self) -> set[str]:
        return {m for v in self.test.variants for m in self.test.plan(v).models(v.default_model)}

    @calls_database
    async def _run_to_end(self) -> None:
        work = asyncio.create_task(self._work())
        try:
            # Once the test runs, it notices a stop by itself, and must be left to clean up.
            while not work.done() and (self.record.finalists is not None or self.test.heartbeat()):
                await asyncio.wait([work], timeout=HEARTBEAT_SECONDS)
        finally:
            work.cancel()
            try:
                with suppress(asyncio.CancelledError):
                    await work
            finally:
                self.search.stop(INTERRUPTED)
                self.test.stop(INTERRUPTED)

    @calls_database
    async def _work(self) -> None:
        try:
            if self.record.finalists is None:
                await self._search()
            spent, limits = self._store.spent(self.search.id), limits_of(self.record.budget)
            left = {name: max(0, n - (getattr(spent, name) or 0)) for name, n in limits.items()}
            self.test.design.budget = self.test.design.budget.overridden_by(_budget(left))
            self._store.change(self.id, design=self.test.design.model_dump_json())
            if await run_to_compare(self.test, list(self.test.cells())):
                self._store.change(self.id, state="finished")
            elif limit := limit_reached(self.test):  # Its reason would name only what was left.
                self._store.change(self.id, reason=str(OutOfBudget(limit, limits[limit])))
        except OutOfBudget:
            self.test.stop("Half of its budget was too little to score the original.")
        except (Refusal, JournalError) as error:
            self.test.stop(str(error))

    async def _search(self) -> None:
        record, search = self.record, Search(self.search, self.record, self._save)
        self._allow(1)
        await search.begin()
        while waiting := record.waiting:
            self._allow(1 / len(waiting))
            before = len(record.attempts)
            try:
                await OPTIMISERS[waiting[0]](search)
            except OutOfBudget:
                search.note("", "Its share of the budget ran out")
            if len(record.attempts) == before:
                is_perfect = waiting[0] in FOR_SCORE and search.leader.figures.score == 1
                search.note("", "The score is 1 already" if is_perfect else "Found nothing to try")
            record.turns[waiting[0]] = len(record.kept) - 1
            self._save()
        record.finalists = {}
        for place, each in enumerate(_finalists(record), 1):
            named = {"name": f"Candidate {place}", "template": search.template(each)}
            variant = search.original.model_copy(update=named)
            record.finalists[await self.test.add_variant(variant)] = each
        if record.cascade:
            await add_each_model_alone(record.cascade, self.search, self.test)
        self._save()

    def _allow(self, share: float) -> None:
        """Lets the search spend that share of what it has left."""
        spent, allowed = self._store.spent(self.search.id), {}
        for name, limit in limits_of(self.record.budget).items():
            used = getattr(spent, name) or 0
            allowed[name] = used + max(0, limit * SEARCH_SHARE - used) * share
        self.search.begin(_budget(allowed))

    def _stored(self) -> OptimisationRecord:
        try:
            return OptimisationRecord.model_validate_json(self._store.part(self.id, "record", 0))
        except NotFound:
            raise NotFound(f"There is no optimisation '{self.id}'.") from None

    def _save(self) -> None:
        self._store.put_part(self.id, "record", self.record.model_dump_json())


def _finalists(record: OptimisationRecord) -> list[ScoredTemplate]:
    """The leader after each optimiser, unless a later one is as good and as cheap."""
    leaders = [record.kept[place] for place in sorted(set(record.turns.values()) - {0})]
    unit = cost_unit(*(each.figures for each in leaders))

    def is_matched(one: ScoredTemplate, later: ScoredTemplate) -> bool:
        is_as_cheap = getattr(later.figures, unit) <= getattr(one.figures, unit)
        return is_as_cheap and later.figures.score >= one.figures.score

    left = [c for n, c in enumerate(leaders, 1) if not any(is_matched(c, o) for o in leaders[n:])]
    return left if len(left) <= FINALISTS else [left[0], *left[1 - FINALISTS :]]


def _budget(limits: dict[str, float]) -> Budget:
    whole = {name: n if name == "usd" else math.floor(n) for name, n in limits.items()}
    return Budget.model_validate(whole)
