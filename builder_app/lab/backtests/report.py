"""A backtest's figures, summed over its finished runs. Scripts depend on these names."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from builder_app.lab.backtests.change import Change, WriteVerdict
from builder_app.lab.experiments.experiment import CellResult, Experiment
from builder_app.lab.report.statistics import PairedDifference, compare
from builder_app.lab.scorers.base import Comparison
from builder_app.lazy_model import LazyModel
from builder_app.store.lab.experiments import State
from builder_app.trace.payloads import Usage


class TurnCount(LazyModel):
    node: str
    before: str
    after: str
    runs: int


class WriteCount(LazyModel):
    node: str
    verdict: WriteVerdict
    runs: int


class ScoreChange(LazyModel):
    check: str
    before: float
    after: float
    comparison: PairedDifference
    is_likeness: bool
    """It only says how like the past output the new one is, so lower is not worse."""


class ControlRuns(LazyModel):
    """The same steps asked again without the edit, on the runs that both have finished."""

    runs: int
    changed: int
    other_paths: int
    results: PairedDifference
    paths: PairedDifference
    """Of both, `better` means that the draft changed it and the control did not."""


class Spent(LazyModel):
    calls: int
    tokens: int
    usd: float | None


class BacktestReport(LazyModel):
    backtest: str
    state: State
    reason: str
    total: int
    runs: int
    """Those that are finished."""
    changed: int
    """Runs with another result: other outputs, a failure mended, or a new one."""
    outcomes: dict[str, int]
    outputs: dict[str, int]
    """In how many of the runs that succeed both times each differs."""
    other_paths: int
    turns: list[TurnCount]
    edges_gained: dict[str, int]
    edges_lost: dict[str, int]
    other_writes: int
    """Runs in which any write differs."""
    writes: list[WriteCount]
    mended: dict[str, int]
    broken: dict[str, int]
    not_recorded: dict[str, int]
    """These three count runs by node."""
    before: Usage
    after: Usage
    """What the compared runs spent, and what they would have spent on the draft."""
    usage: Spent
    """What the backtest itself has spent."""
    on_draft: Spent
    """The part of that which the draft's runs spent. A control costs about as much."""
    scores: list[ScoreChange]
    control: ControlRuns | None

    @property
    def compared(self) -> int:
        return self.runs - self.outcomes.get("not_recorded", 0)


def backtest_report(
    experiment: Experiment, results: Sequence[CellResult], controls: Iterable[CellResult]
) -> BacktestReport:
    progress = experiment.progress()
    changes = [result.change for result in results if result.change]

    def nodes(outcome: str) -> dict[str, int]:
        return _counts(each.node for each in changes if each.outcome == outcome)

    turns = Counter((t.node, t.before, t.after) for each in changes for t in each.turns)
    writes = Counter(write for each in changes for write in set(each.writes))
    return BacktestReport(
        backtest=experiment.id,
        state=progress.state,
        reason=progress.reason,
        total=experiment.design.cases,
        runs=len(changes),
        changed=sum(each.has_other_result for each in changes),
        outcomes=_counts(each.outcome for each in changes),
        outputs=_counts(name for c in changes if c.outcome == "changed" for name in c.outputs),
        other_paths=sum(each.took_other_path for each in changes),
        turns=[
            TurnCount(node=n, before=a, after=b, runs=k) for (n, a, b), k in turns.most_common()
        ],
        edges_gained=_counts(edge for each in changes for edge in each.edges_gained),
        edges_lost=_counts(edge for each in changes for edge in each.edges_lost),
        other_writes=sum(bool(each.writes) for each in changes),
        writes=[WriteCount(node=n, verdict=v, runs=k) for (n, v), k in writes.most_common()],
        mended=nodes("mended"),
        broken=nodes("broken"),
        not_recorded=nodes("not_recorded"),
        before=sum((each.before for each in changes), Usage()),
        after=sum((each.after for each in changes), Usage()),
        usage=Spent(**progress.spent._asdict()),
        on_draft=_spent(results),
        scores=list(_scores(experiment, results)),
        control=_control(_compared(results), _compared(controls)),
    )


def _counts(names: Iterable[str]) -> dict[str, int]:
    return dict(Counter(names).most_common())


def _spent(results: Sequence[CellResult]) -> Spent:
    prices = [each.measures.usd for each in results]
    return Spent(
        calls=sum(each.measures.calls for each in results),
        tokens=sum(each.measures.tokens for each in results),
        usd=None if None in prices else sum(filter(None, prices)),
    )


def _scores(experiment: Experiment, results: Sequence[CellResult]) -> Iterator[ScoreChange]:
    for number, check in enumerate(experiment.design.checks):
        scored = [(r, r.change) for r in results if r.change and r.checks]
        if is_likeness := isinstance(check.scorer, Comparison):  # A failed run has no output.
            scored = [(r, c) for r, c in scored if c.outcome not in ("mended", "still_failing")]
        before = {r.cell.case: change.scores_before[number] for r, change in scored}
        after = {r.cell.case: r.checks[number].score for r, _ in scored}
        if comparison := compare(before, after):
            yield ScoreChange(
                check=check.label,
                before=fmean(before.values()),
                after=fmean(after.values()),
                comparison=comparison,
                is_likeness=is_likeness,
            )


def _compared(results: Iterable[CellResult]) -> dict[int, Change]:
    changes = ((result.cell.case, result.change) for result in results)
    return {case: each for case, each in changes if each and each.outcome != "not_recorded"}


def _control(draft: dict[int, Change], control: dict[int, Change]) -> ControlRuns | None:
    both = draft.keys() & control.keys()
    results, paths = (
        compare(*({case: getattr(side[case], fact) for case in both} for side in (control, draft)))
        for fact in ("has_other_result", "took_other_path")
    )
    if not (results and paths):
        return None
    return ControlRuns(
        runs=len(both),
        changed=sum(control[case].has_other_result for case in both),
        other_paths=sum(control[case].took_other_path for case in both),
        results=results,
        paths=paths,
    )
