"""What the test cases say of each finalist. Its JSON is what `wayline optimize --json` prints."""

from collections.abc import Iterator
from typing import Any, Literal

from builder_app.lab.experiments.experiment import Experiment
from builder_app.lab.optimise.cascade.learnt import CascadeReport
from builder_app.lab.optimise.record import (
    MeanResults,
    OptimisationRecord,
    ScoredTemplate,
    TriedChange,
    cost_unit,
)
from builder_app.lab.report import tables
from builder_app.lab.report.advice import advice_on
from builder_app.lab.report.build import VariantReport, report_of
from builder_app.lab.report.rehearsed_writes import Rehearsed
from builder_app.lab.report.statistics import Estimate, PairedDifference, compare
from builder_app.lazy_model import LazyModel
from builder_app.store.lab.experiments import State
from builder_app.values.wording import average

REAL_SAVING = 0.1
NO_IMPROVEMENT = "No real improvement."

Gain = Literal["better", "cheaper", "faster"]


class FinalistResult(LazyModel):
    """One variant of the test."""

    number: int
    name: str
    role: Literal["original", "baseline", "candidate"]
    changes: list[str]
    validation: float | None
    score: Estimate
    comparison: PairedDifference | None
    """Against the original."""
    failed: int
    """Runs that gave no answer."""
    calls: float
    tokens: float
    usd: float | None
    latency_p50: float
    gain: Gain | None = None
    saving: float = 0
    """The share of the cost or the time that `cheaper` or `faster` stands for."""


class OptimisationResult(LazyModel):
    optimisation: str
    state: State
    reason: str
    verdict: str
    """Empty until the test is finished."""
    best: int | None
    """The number of the candidate to take, if any is a real improvement."""
    is_model_judged: bool
    is_live: bool
    rehearsed: list[Rehearsed]
    variants: list[FinalistResult]
    advice: list[str]
    splits: dict[str, int]
    search_spent: dict[str, Any]
    test_spent: dict[str, Any]
    attempts: list[TriedChange]
    cascade: CascadeReport | None


def finalist_results(
    test: Experiment, record: OptimisationRecord, *, is_finished: bool
) -> tuple[list[FinalistResult], list[str]]:
    """Each variant's result, and the advice. An unfinished test claims no gain."""
    variants = report_of(test).variants
    known = {0: record.kept[0], **(record.finalists or {})} if record.kept else {}
    found = [_entry(variant, known.get(variant.number)) for variant in variants]
    if not is_finished:
        return found, []
    for entry in found[1:]:
        entry.gain, entry.saving = _gain(test, entry, record.brief.allowed_loss)
    return found, [*_advice_on_baselines(found), *advice_on(test, variants[0])]


def best_of(found: list[FinalistResult]) -> FinalistResult | None:
    real = [entry for entry in found if entry.role == "candidate" and entry.gain]

    def rank(entry: FinalistResult) -> tuple[float, ...]:
        gained = entry.score.value if entry.gain == "better" else 0
        return gained, entry.gain == "cheaper", entry.saving, -(entry.usd or 0), -entry.tokens

    return max(real, key=rank, default=None)


def verdict_on(found: list[FinalistResult], cases: int) -> str:
    original, best = found[0], best_of(found)
    if best and best.comparison:
        scores = f"{best.score.value:.3f} against the original's {original.score.value:.3f}"
        change = f"a difference of {tables.difference(best.comparison)}"
        by = f" by {best.saving:.0%}" * (best.gain != "better")
        return (
            f"{best.name} is {best.gain}{by}. On {cases} test cases it scores {scores}, {change}."
        )
    if any(entry.role == "candidate" for entry in found):
        return (
            f"{NO_IMPROVEMENT} What led on the validation cases was not clearly better, cheaper "
            f"or faster on the {cases} test cases."
        )
    return f"{NO_IMPROVEMENT} Nothing that was tried beat the original on the validation cases."


def _entry(variant: VariantReport, candidate: ScoredTemplate | None) -> FinalistResult:
    return FinalistResult(
        number=variant.number,
        name=variant.name,
        role="original" if not variant.number else "candidate" if candidate else "baseline",
        changes=candidate.changes if candidate else [],
        validation=candidate.figures.score if candidate else None,
        score=variant.task.score,
        comparison=variant.task.comparison,
        failed=variant.task.failed,
        **variant.graph.model_dump(include={"calls", "tokens", "usd", "latency_p50"}),
    )


def _gain(
    test: Experiment, entry: FinalistResult, allowed_loss: float
) -> tuple[Gain | None, float]:
    change = entry.comparison
    if change and change.verdict == "better":
        return "better", 0
    if not change or change.difference.value < -allowed_loss - 1e-9:
        return None, 0
    sides = [list(test.results(number)) for number in (0, entry.number)]
    old, new = map(MeanResults.of, sides)

    def saving(measure: str) -> float:
        """0 unless it is large, and holds case by case."""
        before, after = ({r.cell.case: getattr(r.measures, measure) for r in s} for s in sides)
        total, moved = sum(before.values()), compare(before, after)
        share = 1 - sum(after.values()) / total if total else 0
        return share if share >= REAL_SAVING and moved and moved.verdict == "worse" else 0

    if not new.score:
        return None, 0  # Failing for less is no improvement.
    unit = cost_unit(old, new)
    if saved := saving(unit):
        return "cheaper", saved
    # Times are noisy, so a saving needs a cause in the graph.
    is_shorter = new.depth < old.depth or new.steps < old.steps
    is_no_dearer = getattr(new, unit) <= getattr(old, unit) * (1 + REAL_SAVING)
    saved = saving("critical_path") if is_shorter and is_no_dearer else 0
    return "faster" if saved else None, saved


def _advice_on_baselines(found: list[FinalistResult]) -> Iterator[str]:
    best = best_of(found) or found[0]
    called = "the original" if best.role == "original" else best.name
    for entry in (entry for entry in found if entry.role == "baseline"):
        is_as_good = entry.score.value >= best.score.value > 0 and entry.tokens < best.tokens
        if is_as_good or (entry.gain == "better" and entry.score.value > best.score.value):
            yield (
                f"{entry.name} scores {entry.score.value:.3f} with {average(entry.tokens)} "
                f"tokens a run, and {called} {best.score.value:.3f} with "
                f"{average(best.tokens)}. Consider the simpler design."
            )
