"""What runs did over time, read from sums that outlive the runs."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from builder_app.dataclass import dataclass
from builder_app.off_loop import off_loop
from builder_app.records.errors import StoreError
from builder_app.records.monitor import (
    ALL_WORKFLOWS,
    HOURS_KEPT,
    Figures,
    Grain,
    start_of,
    summed,
)
from builder_app.store.database import Database
from builder_app.store.monitor.reading import FigureStore
from builder_app.workspace.monitor import overview
from builder_app.workspace.monitor.counter import RunCounter
from builder_app.workspace.monitor.drift import History
from builder_app.workspace.monitor.overview import Cells, FailureGroup, ReleaseMark, Series, Split
from builder_app.workspace.monitor.periods import PERIODS, starts_since
from builder_app.workspace.runs.reader import RunReader

COUNTED_WHILE_WAITING = 20
"""The most runs that a view counts before it reads. A server counts the rest within seconds."""
MAX_EVENTS_WHILE_WAITING = 500
MAX_BACKLOG = 10_000
MAX_GROUPS = 30


@dataclass(frozen=True)
class Overview:
    grain: Grain
    starts: list[datetime]
    """Of every bar, also those with no runs."""
    whole: Series
    parts: dict[str, Series]
    """As `split_by` gives them."""
    failures: list[FailureGroup]
    """The largest groups."""
    releases: list[ReleaseMark]
    nodes: dict[str, Figures]
    """Empty for all workflows together, as are the edges."""
    edges: dict[str, int]
    backlog: int
    """Runs that are not in the figures yet, up to MAX_BACKLOG."""


@dataclass(frozen=True)
class ReleaseFigures:
    total: Figures
    nodes: dict[str, Figures]
    failures: list[FailureGroup]


@off_loop
class Monitor:
    def __init__(self, database: Database, reader: RunReader) -> None:
        self._store, self._counter = FigureStore(database), RunCounter(database, reader)
        self.catch_up = self._counter.catch_up
        self.workflow_names = self._store.workflow_names

    def overview(self, workflow: str | None, period: str, split: Split | None = None) -> Overview:
        """Of one workflow, or of all."""
        grain, since = PERIODS[period].grain, PERIODS[period].since()
        parts = ["totals", "failures", *(["nodes", "edges"] if workflow else [])]
        cells = to_split = self._read(grain, since, workflow, parts)
        if split == "model":
            of = ALL_WORKFLOWS if workflow is None else workflow
            to_split = self._store.read(grain, since, of, ["models"])
        now = start_of(grain, datetime.now(UTC))
        first = since or min([now, *(cell.start for cell, _ in cells)])
        made = self._store.releases_since(first, workflow)
        by_part = overview.split_by(split, to_split) if split else {}
        # Where each run is in just one part, those have fewer tallies to add up than the cells.
        is_partition = split in ("workflow", "trigger", "release")
        if split == "node":
            nodes = {id: series.total for id, series in by_part.items()}
        else:
            nodes = _nodes(cells) if workflow else {}
        return Overview(
            grain=grain,
            starts=starts_since(grain, first),
            whole=Series.together(by_part.values()) if is_partition else overview.whole(cells),
            parts=by_part,
            failures=self._failures(cells),
            releases=overview.release_marks(grain, made, cells),
            nodes=nodes,
            edges=summed(tally["edges"] for _, tally in cells) if workflow else {},
            backlog=self._counter.backlog(MAX_BACKLOG),
        )

    def total(self, workflow: str | None, period: str) -> Figures:
        cells = self._read(PERIODS[period].grain, PERIODS[period].since(), workflow, ["totals"])
        return overview.whole(cells).total

    def by_workflow(self, period: str) -> dict[str, Series]:
        cells = self._read(PERIODS[period].grain, PERIODS[period].since(), None, ["totals"])
        return overview.split_by("workflow", cells)

    def nodes(self, workflow: str, period: str) -> dict[str, Figures]:
        return _nodes(
            self._read(PERIODS[period].grain, PERIODS[period].since(), workflow, ["nodes"])
        )

    def shortcut_histories(self, workflow: str | None) -> dict[str, History]:
        """By workflow. Each has today's hours, and then the days of a month."""
        today, read = start_of("day", datetime.now(UTC)), self._store.read
        hours = read("hour", today, workflow, ["totals"], with_total="shortcuts")
        days = read("day", PERIODS["month"].since(), workflow, ["totals"], with_total="shortcuts")
        cells = [*hours, *((cell, tally) for cell, tally in days if cell.start < today)]
        found: dict[str, History] = {}
        for id, series in overview.split_by("workflow", cells).items():
            for start in sorted(series.over_time, reverse=True):
                for examples, figures in series.over_time[start].shortcuts.items():
                    found.setdefault(id, {}).setdefault(examples, []).append(figures)
        return found

    def compare(
        self, workflow: str, releases: Sequence[int], since: datetime | None = None
    ) -> tuple[list[ReleaseFigures], datetime | None]:
        """Also gives when the figures start: with the hour or the day that holds `since`."""
        grain: Grain = "month"
        if since:
            grain = "hour" if datetime.now(UTC) - since < HOURS_KEPT - timedelta(hours=1) else "day"
            since = start_of(grain, since)
        cells = self._read(grain, since, workflow, ["totals", "failures", "nodes"])
        sides = ([each for each in cells if each[0].release == number] for number in releases)
        found = [
            ReleaseFigures(overview.whole(side).total, _nodes(side), self._failures(side))
            for side in sides
        ]
        return found, since

    def _read(
        self, grain: Grain, since: datetime | None, workflow: str | None, parts: list[str]
    ) -> Cells:
        with suppress(StoreError):  # On a full disk, what has been counted can still be shown.
            self._counter.count_some(COUNTED_WHILE_WAITING, MAX_EVENTS_WHILE_WAITING)
        return self._store.read(grain, since, workflow, parts)

    def _failures(self, cells: Cells) -> list[FailureGroup]:
        largest = dict(overview.failures_in(cells).most_common(MAX_GROUPS))
        errors = self._store.latest_errors(largest)
        return [
            FailureGroup(*group, runs, error)
            for (group, runs), error in zip(largest.items(), errors, strict=True)
        ]


def _nodes(cells: Cells) -> dict[str, Figures]:
    return {id: Figures.of(each) for id, each in summed(t["nodes"] for _, t in cells).items()}
