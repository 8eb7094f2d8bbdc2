"""Runs as they stand in the database, whichever process is running them."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from dataclasses import replace

from builder_app.off_loop import calls_database
from builder_app.records.errors import NotFound, StoreError
from builder_app.records.runs import RunSummary
from builder_app.store.database import Database
from builder_app.store.runs.reader import PAGE, RunStore
from builder_app.template.problems import Refusal
from builder_app.trace.events import Event, RunEnded, RunStarted, StepEnded
from builder_app.trace.run import Run, fold
from builder_app.values.sharing import Pool
from builder_app.workspace.dispatch.local import LocalDispatcher, interruption

POLL_SECONDS = 0.1
OWN_RUN_POLL_SECONDS = 1
"""A run of this process signals its events, so polling only has to notice that it was dropped."""
MAX_LISTED_MATCHES = 5


class RunReader:
    def __init__(self, database: Database, dispatcher: LocalDispatcher) -> None:
        self._store, self._dispatcher = RunStore(database), dispatcher
        self.endings, self.short_traces = self._store.endings, self._store.short_traces
        self.started_with, self.outlines = self._store.started_with, self._store.outlines

    def find(self, given: str) -> RunSummary:
        """By its id, or by the start of it."""
        id = given.strip().upper()
        is_possible = id.isascii() and id.isalnum()
        if is_possible and (run := self._store.get(id)):
            return self.reconciled(run)
        matches = self._store.newest(MAX_LISTED_MATCHES, prefix=id) if is_possible else []
        if not matches:
            raise NotFound(f"There is no run '{given}'. `wayline runs` lists them.")
        if len(matches) > 1:
            listed = "".join(f"\n  {run.id}  {run.name}" for run in matches)
            raise Refusal(f"Several runs start with '{given}'. Give more of the id:{listed}")
        return self.reconciled(matches[0])

    def newest(self, limit: int | None, workflow: str | None, step_tests: bool) -> list[RunSummary]:
        found = self._store.newest(limit, workflow=workflow, step_tests=step_tests)
        return list(map(self.reconciled, found))

    def fold(self, summary: RunSummary, events: Iterator[Event] | None = None) -> Run:
        """`events` are the run's own, if `short_traces` has read them."""
        pool = Pool()
        run = fold(events or self._store.events(summary, pool), pool)
        if run.status != summary.status:
            run.apply(interruption(run.seconds))
        return run

    def first_event(self, summary: RunSummary) -> RunStarted:
        (event,) = self._store.events(replace(summary, sequence=1), Pool())
        assert isinstance(event, RunStarted)
        return event

    @calls_database
    async def follow(self, id: str, after: int, pool: Pool) -> AsyncIterator[tuple[int, Event]]:
        run, after = self.find(id), max(after, 0)
        with self._dispatcher.subscribe(run.id) as written:
            while True:
                written.clear()
                run = self.find(run.id)
                for event in self._store.events(run, pool, after):
                    yield (after := after + 1), event
                    if after % PAGE == 0:
                        await asyncio.sleep(0)
                if run.status != "running":
                    return
                with suppress(TimeoutError):
                    is_here = self._dispatcher.result(run.id)
                    async with asyncio.timeout(OWN_RUN_POLL_SECONDS if is_here else POLL_SECONDS):
                        await written.wait()

    def cancel_idle(self, waiting: RunSummary) -> bool:
        """Cancels a run that no process is executing. False if it has moved on meanwhile."""
        at = waiting.seconds
        steps = [step.id for step in self.fold(waiting).steps.values() if step.status == "waiting"]
        ends = (StepEnded(at=at, step=step, status="cancelled") for step in steps)
        return self._store.end(waiting, RunEnded(at=at, status="cancelled"), *ends)

    def end_abandoned(self) -> None:
        for run in self._store.running():
            self.reconciled(run)

    @calls_database
    async def audit(self) -> None:
        self.end_abandoned()
        await self._dispatcher.audit()

    def reconciled(self, run: RunSummary) -> RunSummary:
        """Whoever first sees that a run's owner has died records its end."""
        if run.status != "running" or self._dispatcher.is_alive(run):
            return run
        try:
            cancelled = RunEnded(at=run.seconds, status="cancelled")
            is_unwanted = self._store.is_asked_to_stop(run.id)
            self._store.end(run, cancelled if is_unwanted else interruption(run.seconds))
        except StoreError:
            # The disk may be full, which is no reason to show it as running.
            return replace(run, status="failed")
        return self.reconciled(self._store.get(run.id) or replace(run, status="failed"))
