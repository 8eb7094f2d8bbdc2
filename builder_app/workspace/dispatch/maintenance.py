"""A server's background work: it resumes interrupted runs, and repeats the periodic actions."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from builder_app.off_loop import calls_database
from builder_app.records.runs import RunSummary
from builder_app.store.database import Database
from builder_app.store.runs.listing import RunList
from builder_app.store.runs.reader import RunStore
from builder_app.template.problems import Refusal
from builder_app.trace.events import RunEnded
from builder_app.trace.run import Run
from builder_app.workspace.dispatch.outages import is_outage
from builder_app.workspace.runs.reader import RunReader
from builder_app.workspace.runs.service import Runs

RECOVERY_SECONDS = 5
"""The server that had a run may still be on its way out when this one starts."""
MAX_FRUITLESS_RECOVERIES = 3
"""The run itself may be what brings the process down."""

PeriodicAction = tuple[Callable[[], Awaitable[None]], float]
"""With its interval in seconds."""
ListsActions = Callable[[], list[PeriodicAction]]

log = logging.getLogger(__name__)


class Maintenance:
    def __init__(
        self, database: Database, reader: RunReader, runs: Runs, actions: ListsActions
    ) -> None:
        self._list, self._store = RunList(database), RunStore(database)
        self._reader, self._runs, self._actions = reader, runs, actions

    @asynccontextmanager
    async def serving(
        self, say: Callable[[str], object], delay: float = 0, more: ListsActions = list
    ) -> AsyncIterator[None]:
        """Makes this process a server: if it dies, the next one takes up the runs that it had.

        The periodic work, with `more`, is imported and begins after `delay` seconds.
        """
        self._runs.are_served = True
        # Before any request, so that a page which reconnects finds its run still going.
        await _attempt(recover := partial(self._recover, say))

        async def work() -> None:
            """Ends only if the actions cannot be listed, and is then tried again."""
            await asyncio.sleep(delay)
            async with asyncio.TaskGroup() as tasks:
                for action in [(recover, RECOVERY_SECONDS), *self._actions(), *more()]:
                    tasks.create_task(_repeat(*action))

        working = asyncio.create_task(_repeat(work, RECOVERY_SECONDS))
        try:
            yield
        finally:
            working.cancel()
            await asyncio.wait([working])

    async def _recover(self, say: Callable[[str], object]) -> None:
        await self._reader.audit()
        for run in self._list.to_recover():
            try:
                await self._resume(run)
            except Refusal as refusal:
                if is_outage(refusal):
                    raise
                error = f"The run was interrupted, and was not resumed. {refusal}"
                # The fence refuses this if another process has taken the run meanwhile.
                if self._store.end(run, RunEnded(at=run.seconds, status="failed", error=error)):
                    say(f"Run {run.id} ({run.name}): {error}")
            else:
                say(f"Resumed run {run.id} ({run.name}), which had been interrupted.")

    async def _resume(self, run: RunSummary) -> None:
        refuse_if_crash_looping(self._reader.fold(run))
        # Shielded: a launch that is cancelled counts as a person's wish to stop the run.
        await asyncio.shield(self._runs.recover(run))


def refuse_if_crash_looping(run: Run) -> None:
    if run.fruitless_recoveries >= MAX_FRUITLESS_RECOVERIES:
        raise Refusal(
            f"It had been resumed {MAX_FRUITLESS_RECOVERIES} times without finishing a step. "
            "You can still resume it yourself."
        )


async def _repeat(action: Callable[[], Awaitable[None]], seconds: float) -> None:
    while True:
        await _attempt(action)
        await asyncio.sleep(seconds)


@calls_database
async def _attempt(action: Callable[[], Awaitable[None]]) -> None:
    try:
        await action()
    except Exception as error:
        log.error("%s", error, exc_info=not isinstance(error, Refusal))
