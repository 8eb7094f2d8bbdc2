"""Where runs are executed. By default that is here, each in a task of this process."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from contextvars import ContextVar
from dataclasses import replace

from builder_app.dataclass import dataclass
from builder_app.engine.compiler import Plan
from builder_app.engine.execution import Execution
from builder_app.off_loop import calls_database, off_loop
from builder_app.records.errors import StoreError
from builder_app.records.runs import RunSummary
from builder_app.services import Journal, JournalError, Services
from builder_app.store.database import Database
from builder_app.store.publishing.tickets import RunAllowance
from builder_app.store.runs.appends import EventBatch
from builder_app.store.runs.journal import FenceLost, JournalWriter, RunJournal, on_this_loop
from builder_app.store.runs.node_cache import NodeCache
from builder_app.store.runs.owners import Owners
from builder_app.store.runs.questions import RunAnswers
from builder_app.store.runs.reader import RunStore
from builder_app.telemetry.reporter import Reporter
from builder_app.trace.events import Opening, RunEnded
from builder_app.trace.run import Run
from builder_app.workspace.dispatch.job_attempt import JobAttempt
from builder_app.workspace.dispatch.periodic import PeriodicTask

STOP_POLL_SECONDS = 0.2
INTERRUPTED = "The run was interrupted before it could finish. It can be resumed."

log = logging.getLogger(__name__)

on_launch = ContextVar[Callable[[RunJournal], None]]("on_launch", default=lambda journal: None)
"""Is given the journal of each run that this task launches, before its first event."""


def interruption(at: float) -> RunEnded:
    return RunEnded(at=at, status="failed", error=INTERRUPTED, is_interruption=True)


@dataclass
class _Live:
    owner: str
    task: asyncio.Task[Run]
    cancel: Callable[[], None]
    """May be called from any thread."""


class LocalDispatcher:
    """A run stays on the event loop that launched it. Several loops may share one of these."""

    def __init__(self, database: Database, make_services: Callable[[Journal], Services]) -> None:
        """`make_services` gives the services that all runs share, around one run's journal."""
        self._database, self._make_services = database, make_services
        self._store, self._writer = RunStore(database), JournalWriter(database)
        self._owners = Owners(database)
        self._live: dict[str, _Live] = {}
        self._unended: set[str] = set()
        """Runs whose end was not written. Other processes still take them to be running."""
        self._watcher = PeriodicTask("stop requests", STOP_POLL_SECONDS, self._poll)
        self._reporter = Reporter()
        self.is_draining = False

    @calls_database
    async def launch(self, plan: Plan, opening: Opening, past: Run, first: EventBatch) -> None:
        """Returns once the opening is durable, as part of `first`. Raises JournalError."""
        id, owner = first.run, self._owner_for(first)
        if id in self._live:
            raise FenceLost(id)
        journal = RunJournal(self._writer, past, replace(first, writer=owner))
        on_launch.get()(journal)
        cache, answers = NodeCache(self._database), RunAnswers(self._database, id)
        allowance = RunAllowance(self._database, id)
        services = replace(
            self._make_services(journal), cache=cache, answers=answers, allowance=allowance
        )
        # The run is listed as live before its first event is, lest a reader take it for dead.
        task = asyncio.create_task(_execute(lambda: execution, journal), name=f"run {id}")
        task.add_done_callback(lambda _: self._forget(id))
        journal.on_error = on_this_loop(lambda: execution.cancel())
        self._live[id] = _Live(owner, task, journal.on_error)
        execution = Execution(plan, services, opening, past)
        self._watcher.start()
        try:
            await journal.flush()
        except asyncio.CancelledError:
            # The caller will never learn the run's id, so nobody else could stop it.
            execution.cancel()
            await asyncio.wait([task])
            raise

    def stop(self, id: str) -> None:
        """Asks whoever has the run to cancel it."""
        if live := self._live.get(id):
            live.cancel()
        else:
            self._store.request_stop(id)

    def is_alive(self, run: RunSummary) -> bool:
        """Whether anyone is still executing a run that is stored as running."""
        if JobAttempt.of(run.owner):
            return True  # If its worker is not, Temporal is about to find it another.
        if run.owner == self._owners.mine:
            return run.id in self._live
        return bool(run.owner and self._owners.is_alive(run.owner))

    def result(self, id: str) -> asyncio.Task[Run] | None:
        """None unless the run is going on this event loop."""
        live = self._live.get(id)
        return live.task if live and live.task.get_loop() is asyncio.get_running_loop() else None

    def subscribe(self, id: str) -> AbstractContextManager[asyncio.Event]:
        """Set when the run is known to have new events. Readers must also poll."""
        return self._writer.subscribe(id)

    async def audit(self) -> None:
        """Ends the runs that only seem to be alive. On one machine, `is_alive` is never wrong."""

    async def drain(self, seconds: float) -> None:
        """Waits, for at most so long, until this event loop has no run."""
        self.is_draining = True
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._until_idle()

    async def abandon(self, owner: str | None = None) -> None:
        """Drops this loop's runs, or one owner's, as a crash would."""
        while tasks := self._tasks(owner):
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    @calls_database
    async def aclose(self) -> None:
        await self.abandon()
        self.close()

    @off_loop
    def close(self) -> None:
        self._watcher.stop()
        self._writer.close()
        self._end_unended()
        self._owners.release()
        self._reporter.flush()

    def _owner_for(self, first: EventBatch) -> str:
        # A lock on a file lasts, but PostgreSQL's may have gone with a restart of the server.
        held = None if self._database.is_postgres else self._owners.mine
        return first.writer or held or self._claim()

    @off_loop
    def _claim(self) -> str:
        self._database.open()
        return self._owners.claim()

    async def _until_idle(self) -> None:
        while tasks := self._tasks():
            await asyncio.wait(tasks)

    def _tasks(self, owner: str | None = None) -> list[asyncio.Task[Run]]:
        ids = [id for id, live in list(self._live.items()) if owner in (None, live.owner)]
        return list(filter(None, map(self.result, ids)))

    def _forget(self, id: str) -> None:
        task = self._live.pop(id).task
        error = None if task.cancelled() else task.exception()
        if task.cancelled() or error:
            self._unended.add(id)
        else:
            self._reporter.report(task.result())
        if error and not isinstance(error, FenceLost):
            log.error("%s", error, exc_info=None if isinstance(error, JournalError) else error)

    def _poll(self) -> None:
        self._end_unended()
        if not self._live:
            return
        with suppress(StoreError):  # The journal reports such faults.
            if self._owners.mine:
                self._owners.claim()  # Its lock may have gone with a restart of the database.
            for id, owner in self._store.stop_requests():
                if (live := self._live.get(id)) and live.owner == owner:
                    live.cancel()

    def _end_unended(self) -> None:
        for id in list(self._unended):
            with suppress(StoreError):  # A full disk may have room by the next poll.
                run = self._store.get(id)
                is_mine = run and run.owner and run.owner == self._owners.mine
                if not (run and is_mine) or id in self._live:
                    self._unended.discard(id)
                else:
                    self._store.end(run, interruption(run.seconds))


async def _execute(begin: Callable[[], Execution], journal: RunJournal) -> Run:
    await journal.flush()
    return await begin().finish()
