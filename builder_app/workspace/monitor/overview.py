"""Adds up stored cells into what one view shows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

from builder_app.dataclass import dataclass
from builder_app.records.monitor import Figures, Grain, Tally, TallyKey, start_of, summed

Split = Literal["workflow", "model", "node", "trigger", "release"]
Cells = Sequence[tuple[TallyKey, Tally]]


class Series:
    def __init__(self, tallies: Iterable[tuple[datetime, Tally]]) -> None:
        by_start = defaultdict[datetime, list[Tally]](list)
        for start, tally in tallies:
            by_start[start].append(tally)
        self._by_start = {at: summed(t) if len(t) > 1 else t[0] for at, t in by_start.items()}
        self.total = Figures.of(summed(self._by_start.values()))

    @classmethod
    def together(cls, parts: Iterable["Series"]) -> "Series":
        return cls(each for part in parts for each in part._by_start.items())

    @cached_property
    def over_time(self) -> dict[datetime, Figures]:
        """By the start of each hour, day or month that had runs."""
        return {start: Figures.of(tally) for start, tally in self._by_start.items()}


@dataclass(frozen=True)
class FailureGroup:
    workflow: str
    node: str
    cause: str
    runs: int
    error: str
    """That of its latest run. Empty once all of its runs have been deleted."""


class ReleaseMark(NamedTuple):
    start: datetime
    """Of its bar."""
    workflow: str
    number: int


def whole(cells: Cells) -> Series:
    return Series((cell.start, tally["totals"]) for cell, tally in cells)


def split_by(split: Split, cells: Cells) -> dict[str, Series]:
    """By a workflow's or a node's id, a model, a release's number or `origin:trigger`."""
    parts = defaultdict[str, list[tuple[datetime, Tally]]](list)
    for cell, tally in cells:
        for key, share in _shares(split, cell, tally):
            parts[key].append((cell.start, share))
    return {key: Series(tallies) for key, tallies in parts.items()}


def failures_in(cells: Cells) -> Counter[tuple[str, str, str]]:
    """By workflow, node and cause."""
    found = Counter[tuple[str, str, str]]()
    for cell, tally in cells:
        for node, causes in tally["failures"].items():
            for cause, runs in causes.items():
                found[cell.workflow, node, cause] += runs
    return found


def release_marks(
    grain: Grain, made: Iterable[tuple[datetime, str, int]], cells: Cells
) -> list[ReleaseMark]:
    """Where each was made, and where an older one came back after a bar without it."""
    marks = {ReleaseMark(start_of(grain, at), workflow, number) for at, workflow, number in made}
    serving: dict[str, dict[datetime, set[int]]] = defaultdict(lambda: defaultdict(set))
    for cell in (cell for cell, _ in cells if cell.release):
        serving[cell.workflow][cell.start].add(cell.release)
    for workflow, by_start in serving.items():
        for before, start in pairwise(sorted(by_start)):
            older = (each for each in by_start[start] if each < min(by_start[before]))
            marks.update(ReleaseMark(start, workflow, each) for each in older)
    return sorted(marks)


def _shares(split: Split, cell: TallyKey, tally: Tally) -> Iterable[tuple[str, Tally]]:
    match split:
        case "model" | "node":
            return tally[f"{split}s"].items()
        case "trigger":
            return [(f"{cell.origin}:{cell.trigger}", tally["totals"])]
        case "workflow" | "release":
            return [(str(getattr(cell, split)), tally["totals"])]
