"""Sums over runs: how they are kept, and the figures that are read from them.

A tally is nested dictionaries of whole numbers, so adding runs and taking one out again are exact
and need no schema. Money is in picodollars and time in microseconds. Times are also counted in a
histogram with logarithmic buckets, since percentiles cannot be added up.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import field
from datetime import datetime, timedelta
from itertools import accumulate
from typing import Any, Literal, NamedTuple

from builder_app.dataclass import dataclass

Tally = dict[str, Any]
Grain = Literal["hour", "day", "month"]
GRAINS: tuple[Grain, ...] = ("hour", "day", "month")
HOURS_KEPT = timedelta(days=8)
PICODOLLARS = 10**12
MICROSECONDS = 10**6
BUCKET_RATIO = 1.08
"""So a percentile is within 4% of the true one."""
SHORTEST_SECONDS = 1e-4
TOOLS = ""
"""Stands among the models for paid tools, so that the models' costs add up to the total."""
ALL_WORKFLOWS = "*"
OTHER_CAUSES = "other"
TEAM_RATING = "Team"
"""The name under which the thumbs of the run's page are counted as a score."""
USERS_RATING = "Users"


class TallyKey(NamedTuple):
    """The runs that one stored tally is about."""

    grain: Grain
    workflow: str
    """Empty for runs of no saved workflow."""
    start: datetime
    release: int
    """0 for runs of none."""
    origin: str
    trigger: str

    @property
    def overall(self) -> "TallyKey":
        """Has the models of all workflows, which would be the most work for a view to add up."""
        return TallyKey(self.grain, ALL_WORKFLOWS, self.start, 0, "", "")


@dataclass(frozen=True)
class Score:
    count: int
    mean: float


@dataclass(frozen=True)
class ShortcutFigures:
    """What became of the inputs that reached one shortcut."""

    inputs: int = 0
    answered: int = 0
    audited: int = 0
    """Sure cases that the model answered all the same."""
    disagreed: int = 0
    retired: int = 0
    """Those that found it retired."""
    picodollars: int = 0
    """What the model cost for all that were not answered."""

    def __add__(self, other: "ShortcutFigures") -> "ShortcutFigures":
        return ShortcutFigures(**summed([vars(self), vars(other)]))

    @property
    def sure(self) -> float:
        return (self.answered + self.audited) / self.inputs

    @property
    def saved(self) -> float:
        return self.answered / self.inputs

    @property
    def saved_usd(self) -> float:
        """Had each that it answered cost what the others did."""
        asked = self.inputs - self.answered
        return self.answered * self.picodollars / asked / PICODOLLARS if asked else 0

    @property
    def changed(self) -> float | None:
        """The estimated share of all inputs for which it is sure and the model would disagree."""
        return self.sure * self.disagreed / self.audited if self.audited else None


@dataclass(frozen=True)
class Figures:
    """Of some runs. For a node or a model: of its part in the runs that used it."""

    runs: int = 0
    failed: int = 0
    """For a node, those that failed there. For a model, at a step whose last call was to it."""
    waiting: int = 0
    cancelled: int = 0
    steps: int = 0
    calls: int = 0
    errors: int = 0
    """A node's failed attempts or a model's failed calls, also those that a run survived."""
    tokens: int = 0
    usd: float = 0
    """Without the calls whose price is unknown."""
    unpriced: int = 0
    """Those calls."""
    seconds: float = 0
    p50: float | None = None
    """Of the runs, steps or calls that succeeded."""
    p95: float | None = None
    scores: dict[str, Score] = field(default_factory=dict)
    shortcuts: dict[str, ShortcutFigures] = field(default_factory=dict)
    """By the id of each one's examples, so one that is learnt again starts afresh."""

    @classmethod
    def of(cls, tally: Tally) -> "Figures":
        counts = dict(tally)
        p50, p95 = _percentiles(counts.pop("latency", {}), (0.5, 0.95))
        return cls(
            usd=counts.pop("picodollars", 0) / PICODOLLARS,
            seconds=counts.pop("microseconds", 0) / MICROSECONDS,
            scores={
                name: Score(each["count"], each.get("millionths", 0) / 1e6 / each["count"])
                for name, each in sorted(counts.pop("scores", {}).items())
            },
            shortcuts={
                id: ShortcutFigures(**each) for id, each in counts.pop("shortcuts", {}).items()
            },
            p50=p50,
            p95=p95,
            **counts,
        )

    @property
    def failure_rate(self) -> float:
        return self.failed / self.runs if self.runs else 0


def add(total: Tally, tally: Tally, sign: int = 1) -> None:
    """Changes `total`, and leaves out whatever comes to nothing."""
    for key, value in tally.items():
        if type(value) is dict:
            add(amount := total.get(key) or {}, value, sign)
        else:
            amount = total.get(key, 0) + value * sign
        if amount:
            total[key] = amount
        else:
            total.pop(key, None)


def summed(tallies: Iterable[Tally]) -> Tally:
    total: Tally = {}
    for tally in tallies:
        _add_up(total, tally)
    return total


def _add_up(total: Tally, tally: Tally) -> None:
    """Half the work of `add`, since nothing can come to zero. A view adds thousands of tallies."""
    known = total.get
    for key, value in tally.items():
        if type(value) is dict:
            _add_up(total.setdefault(key, {}), value)
        else:
            total[key] = known(key, 0) + value


def latency(seconds: float) -> Tally:
    """A histogram of one time."""
    ratio = max(seconds, SHORTEST_SECONDS) / SHORTEST_SECONDS
    return {str(round(math.log(ratio, BUCKET_RATIO))): 1}


def start_of(grain: Grain, time: datetime) -> datetime:
    """Of the hour, day or month that holds a time in UTC."""
    hour = time.replace(minute=0, second=0, microsecond=0)
    if grain == "hour":
        return hour
    return hour.replace(hour=0) if grain == "day" else hour.replace(day=1, hour=0)


def end_of(grain: Grain, start: datetime) -> datetime:
    longest = {"hour": 1, "day": 24, "month": 31 * 24}[grain]
    return start_of(grain, start + timedelta(hours=longest))


def _percentiles(histogram: dict[str, int], shares: tuple[float, ...]) -> list[float | None]:
    """By nearest rank."""
    if not histogram:
        return [None] * len(shares)
    buckets = sorted(histogram, key=int)
    seen = list(accumulate(map(histogram.__getitem__, buckets)))
    found = (buckets[bisect_left(seen, share * seen[-1])] for share in shares)
    return [SHORTEST_SECONDS * BUCKET_RATIO ** int(bucket) for bucket in found]
