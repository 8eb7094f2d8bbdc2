"""A backtest's report in sentences, for the page and the command line."""

from collections.abc import Iterator, Mapping

from builder_app.lab.backtests.report import BacktestReport, ControlRuns, ScoreChange
from builder_app.lab.report.statistics import PairedDifference
from builder_app.trace.payloads import Usage
from builder_app.values.wording import cost, counted, percent, some_of

WRITES = {"changed": "would differ", "added": "would be new", "dropped": "would not be sent"}


def headline(report: BacktestReport) -> str:
    if not report.compared:
        return "No run could be compared."
    # Without those, "Nothing changes" would clear an edit that most runs could not try.
    untried = report.outcomes.get("not_recorded")
    return _outcome(report) + (f" {untried:,} more could not be tried." if untried else "")


def _outcome(report: BacktestReport) -> str:
    among = counted(report.compared, "run")
    if report.changed:
        return f"{report.changed:,} of {among} would have another result."
    if report.other_paths or report.other_writes:
        return f"The outputs are the same in {among}."
    return f"Nothing changes in {among}."


def findings(report: BacktestReport) -> Iterator[str]:
    if report.broken:
        yield f"New failures: {_by_node(report.broken)}."
    if report.mended:
        yield f"Failures mended: {_by_node(report.mended)}."
    if failing := report.outcomes.get("still_failing"):
        yield f"Still failing: {counted(failing, 'run')}."
    for name, runs in report.outputs.items():
        yield f"The output '{name}' differs in {counted(runs, 'run')}."
    if report.other_paths:
        turns = [f"{t.node}: {t.before} to {t.after} ({t.runs:,})" for t in report.turns]
        yield f"Another path in {counted(report.other_paths, 'run')}. {some_of(turns)}".strip()
    for write in report.writes:
        yield f"The write of {write.node} {WRITES[write.verdict]} in {counted(write.runs, 'run')}."
    if report.not_recorded:
        yield f"Not compared, for want of a recording: {_by_node(report.not_recorded)}."
    yield from (f"{each.check}: {score_finding(each)}." for each in report.scores)
    if report.control:
        yield control_finding(report.control)
    if change := cost_change(report):
        yield change


def score_finding(score: ScoreChange) -> str:
    if score.is_likeness:
        return f"{score.after:.3f} against the past outputs"
    return f"{score.before:.3f} to {score.after:.3f}, {score.comparison.verdict}"


def control_finding(control: ControlRuns) -> str:
    def verdict(each: PairedDifference, what: str) -> str:
        if each.verdict == "better":
            return f"The edit changes clearly more {what}."
        return f"The edit does not clearly change more {what}."

    told = (
        f"Asked again without the edit, {control.changed:,} of {counted(control.runs, 'run')} "
        f"have another result by chance. {verdict(control.results, 'results')}"
    )
    if control.other_paths or control.paths.better:
        told += f" {control.other_paths:,} take another path. {verdict(control.paths, 'paths')}"
    return told


def cost_change(report: BacktestReport) -> str:
    """Empty if no model is called."""
    if not (report.before.calls or report.after.calls):
        return ""
    was, now, change = cost_a_run(report.before, report.after, report.compared)
    return f"It would cost {now} a run, where it was {was}{change and ': '}{change}."


def cost_a_run(before: Usage, after: Usage, runs: int) -> tuple[str, str, str]:
    """Before, after, and any change. In tokens, where a price is not known."""
    if before.usd and after.usd is not None:
        was, now = before.usd, after.usd
        figures = cost(was / runs), cost(now / runs)
    else:
        was, now = before.tokens, after.tokens
        figures = counted(round(was / runs), "token"), counted(round(now / runs), "token")
    share = now / was - 1 if was else 0
    change = f"{percent(abs(share))} {'more' if share > 0 else 'less'}"
    return *figures, change if abs(share) >= 0.005 else ""


def _by_node(runs: Mapping[str, int]) -> str:
    places = [f"{count:,} at {node}" for node, count in runs.items() if node]
    total = counted(sum(runs.values()), "run")
    return f"{total} ({some_of(places)})" if places else total
