"""The charts' data. ui/canvas/monitor/Charts.tsx draws them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import Literal
from urllib.parse import urlencode

import reflex as rx

from builder_app.dataclass import dataclass
from builder_app.records.monitor import Figures, ShortcutFigures, end_of
from builder_app.records.runs import NO_CAUSE
from builder_app.ui.monitor.subjects import Names, Subject
from builder_app.workspace.monitor import Overview
from builder_app.workspace.monitor.overview import Series
from builder_app.workspace.monitor.shortcuts import WatchedShortcut

Unit = Literal["count", "usd", "seconds", "share"]
Shape = Literal["bars", "lines"]
Measure = Callable[[Figures], float | None]
COLOURS = ("indigo", "teal", "amber", "plum", "cyan", "brown")
_TIME_FORMATS = {
    "hour": ("{0:%H:%M}", "{0.day} {0:%b, %H:%M} UTC"),
    "day": ("{0.day} {0:%b}", "{0:%a} {0.day} {0:%b %Y}"),
    "month": ("{0:%b %Y}", "{0:%B %Y}"),
}


@dataclass(frozen=True)
class ChartTime:
    tick: str
    title: str
    query: str
    """Added to an address of runs, it keeps those of this hour, day or month."""
    mark: str
    releases: list[str]


@dataclass(frozen=True)
class ChartSeries:
    name: str
    colour: str
    values: list[float | None]
    address: str


@dataclass(frozen=True)
class Chart:
    title: str
    unit: Unit
    shape: Shape
    series: list[ChartSeries]
    address: str


@dataclass(frozen=True)
class ChartSet:
    times: list[ChartTime]
    charts: list[Chart]
    is_split: bool = False
    """If so, all the charts have the same series."""


class Charts(rx.NoSSRComponent):
    """Without server-side rendering, its library is fetched only by a page that shows it."""

    library = "$/canvas/monitor/Charts.tsx"
    tag = "Charts"

    data: rx.Var[ChartSet]


class ChartMaker:
    def __init__(self, overview: Overview, whole: Subject, names: Names) -> None:
        self._overview, self._whole, self._names = overview, whole, names

    def together(self) -> ChartSet:
        whole, failed = self._whole, self._whole.failed()

        def series(name: str, colour: str, measure: Measure, of: Subject = whole) -> ChartSeries:
            values = self._values(self._overview.whole, measure)
            return ChartSeries(name, colour, values, of.address)

        def alone(title: str, unit: Unit, shape: Shape, only: ChartSeries) -> Chart:
            return Chart(title, unit, shape, [only], only.address)

        runs = [
            series("Failed", "red", lambda f: f.failed, failed),
            series(
                "All others", "indigo", lambda f: f.runs - f.failed, whole.where(cause=NO_CAUSE)
            ),
        ]
        times = [series("p50", "indigo", lambda f: f.p50), series("p95", "amber", lambda f: f.p95)]
        rate = series("Failed", "red", lambda f: f.failure_rate, failed)
        charts = [
            Chart("Runs", "count", "bars", runs, whole.address),
            alone("Failure rate", "share", "lines", rate),
            alone("Cost", "usd", "bars", series("Cost", "teal", lambda f: f.usd)),
            alone("Tokens", "count", "bars", series("Tokens", "cyan", lambda f: f.tokens)),
            Chart("Latency", "seconds", "lines", times, whole.address),
        ]
        for name in self._overview.whole.total.scores:
            score = series(name, "plum", _score(name), whole.where(low=name))
            charts.append(alone(f"Score: {name}", "share", "lines", score))
        return ChartSet(self._times(), charts)

    def apart(self, parts: Sequence[tuple[Subject, Series]], *, share_runs: bool) -> ChartSet:
        """Of the first few parts. Those that share runs, as nodes do, cannot be stacked by runs."""
        shown, rest = parts[: len(COLOURS)], parts[len(COLOURS) :]

        def chart(
            title: str,
            unit: Unit,
            measure: Measure,
            *,
            is_sum: bool,
            runs: Callable[[Subject], Subject] = Subject.where,
        ) -> Chart:
            def address(subject: Subject) -> str:
                return runs(subject).address

            series = [
                ChartSeries(subject.name, colour, self._values(each, measure), address(subject))
                for (subject, each), colour in zip(shown, COLOURS, strict=False)
            ]
            if rest and is_sum:
                columns = zip(*(self._values(each, measure) for _, each in rest), strict=True)
                sums: list[float | None] = [sum(filter(None, column)) for column in columns]
                series.append(ChartSeries(f"{len(rest)} more", "gray", sums, address(self._whole)))
            return Chart(title, unit, "bars" if is_sum else "lines", series, address(self._whole))

        charts = [
            chart("Runs", "count", lambda f: f.runs, is_sum=not share_runs),
            chart(
                "Failure rate", "share", lambda f: f.failure_rate, is_sum=False, runs=Subject.failed
            ),
            chart("Cost", "usd", lambda f: f.usd, is_sum=True),
            chart("Tokens", "count", lambda f: f.tokens, is_sum=True),
            chart("Latency, p50", "seconds", lambda f: f.p50, is_sum=False),
            chart("Latency, p95", "seconds", lambda f: f.p95, is_sum=False),
        ]
        for name in sorted({name for _, each in shown for name in each.total.scores}):
            low = partial(Subject.where, low=name)
            charts.append(chart(f"Score: {name}", "share", _score(name), is_sum=False, runs=low))
        return ChartSet(self._times(), charts, is_split=True)

    def shortcut(self, watched: WatchedShortcut) -> ChartSet:
        address = (self._whole.where(node=watched.node) if watched.node else self._whole).address

        def series(
            name: str, colour: str, measure: Callable[[ShortcutFigures], float | None]
        ) -> ChartSeries:
            def of_runs(figures: Figures) -> float | None:
                return measure(own) if (own := figures.shortcuts.get(watched.examples)) else None

            return ChartSeries(name, colour, self._values(self._overview.whole, of_runs), address)

        limit = ChartSeries(
            "Allowed", "gray", [watched.allowed] * len(self._overview.starts), address
        )
        changed = [series("Estimated", "red", lambda f: f.changed), limit]
        audits = [
            series("Disagreed", "red", lambda f: f.disagreed),
            series("Agreed", "indigo", lambda f: f.audited - f.disagreed),
        ]
        saved = [series("Saved", "teal", lambda f: f.saved)]
        charts = [
            Chart("Calls saved", "share", "lines", saved, address),
            Chart("Results changed", "share", "lines", changed, address),
            Chart("Audits", "count", "bars", audits, address),
        ]
        return ChartSet(self._times(), charts)

    def _values(self, series: Series, measure: Measure) -> list[float | None]:
        found = map(series.over_time.get, self._overview.starts)
        return [measure(figures) if figures else None for figures in found]

    def _times(self) -> list[ChartTime]:
        grain, is_overall = self._overview.grain, self._whole.workflow is None
        tick, title = _TIME_FORMATS[grain]
        marks: dict[datetime, str] = {}
        releases: dict[datetime, list[str]] = defaultdict(list)
        for start, workflow, number in self._overview.releases:
            marks[start] = "" if is_overall else f"R{number}"
            name = f"{self._names.workflow(workflow)}, release" if is_overall else "Release"
            releases[start].append(f"{name} {number}")
        return [
            ChartTime(
                tick.format(start),
                title.format(start),
                urlencode(Subject("", None).between(start, end_of(grain, start)).filters),
                marks.get(start, ""),
                releases[start],
            )
            for start in self._overview.starts
        ]


def _score(name: str) -> Measure:
    return lambda figures: figures.scores[name].mean if name in figures.scores else None
