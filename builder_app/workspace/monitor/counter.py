"""Brings the figures up to date from stored traces, so that the engine spends nothing on them."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from builder_app.off_loop import off_loop
from builder_app.records.errors import NotFound, StoreError
from builder_app.records.monitor import Tally, add
from builder_app.records.runs import NOT_TRAFFIC, RunSummary
from builder_app.store.database import Database
from builder_app.store.monitor.counting import Counting
from builder_app.trace.events import Event
from builder_app.trace.run import Run
from builder_app.workspace.monitor.run_tally import (
    COST_EVENTS,
    is_traffic,
    known_cost,
    spending,
    starts_as_traffic,
    tally_of,
)
from builder_app.workspace.runs.reader import RunReader

COUNT_SECONDS = 2
RUNS_AT_ONCE = 200
PAUSE_SECONDS = 0.02
"""Between transactions, so that a long backlog leaves room for other writers."""

log = logging.getLogger(__name__)


class RunCounter:
    def __init__(self, database: Database, reader: RunReader) -> None:
        self._counting, self._reader = Counting(database), reader
        self.backlog = self._counting.backlog

    async def catch_up(self) -> None:
        while await asyncio.to_thread(self.count_some, RUNS_AT_ONCE) == RUNS_AT_ONCE:
            await asyncio.sleep(PAUSE_SECONDS)

    def count_before_deleting(self, ids: Sequence[str]) -> None:
        """Reads only short traces, since deleting must take little memory whatever a run's size."""
        for start in range(0, len(ids), RUNS_AT_ONCE):
            if due := self._counting.due(RUNS_AT_ONCE, among=ids[start : start + RUNS_AT_ONCE]):
                self._count(due, if_long=self._without_steps)

    @off_loop
    def count_some(self, limit: int, max_events: int | None = None) -> int:
        """Gives how many it took. It leaves the runs that have more than `max_events`."""
        due = self._counting.due(limit)
        if due := [run for run in due if not max_events or run.sequence <= max_events]:
            self._count(due, if_long=self._tally)
        return len(due)

    def _count(self, due: list[RunSummary], if_long: Callable[[RunSummary], Tally | None]) -> None:
        traffic = [run for run in due if run.origin not in NOT_TRAFFIC]
        short, tallies = self._reader.short_traces(traffic), dict[str, Tally]()
        for run in traffic:
            with suppress(NotFound):
                if tally := self._tally(run, short[run.id]) if run.id in short else if_long(run):
                    tallies[run.id] = tally
        self._counting.count(due, tallies)

    def _tally(self, summary: RunSummary, events: Iterator[Event] | None = None) -> Tally | None:
        try:
            run = self._reader.fold(summary, events)
            return tally_of(run) if is_traffic(run) else None
        except (NotFound, StoreError):
            raise
        except Exception:
            # One trace that cannot be read must not hold up all the runs before it.
            log.exception("Run %s is counted without its steps.", summary.id)
            return self._without_steps(summary)

    def _without_steps(self, summary: RunSummary) -> Tally | None:
        spent = spending(summary.usage)
        with suppress(ValueError, LookupError):  # With a damaged event, the summary must do.
            if not starts_as_traffic(self._reader.started_with(summary.id)):
                return None
            if summary.usage.usd is None:
                spent |= known_cost(self._reader.outlines(summary, COST_EVENTS))
        tally = tally_of(Run(status=summary.status, seconds=summary.seconds))
        add(tally["totals"], spent)
        return tally
