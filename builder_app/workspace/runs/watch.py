"""Describes a run's events to the one who starts it, as they happen."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Generic, TypeVar

from builder_app.services import JournalError
from builder_app.store.runs.journal import RunJournal
from builder_app.trace.events import Event
from builder_app.trace.run import Run
from builder_app.workspace.dispatch.local import LocalDispatcher, on_launch
from builder_app.workspace.runs.reader import RunReader

T = TypeVar("T")

Describe = Callable[[Run, Event], Iterable[T]]
"""Is given each event with the fold just after it, which it must not change."""


class RunWatch(Generic[T]):
    """For the next run that this task starts or resumes. One that goes on here is not read back."""

    def __init__(
        self, reader: RunReader, dispatcher: LocalDispatcher, describe: Describe[T], after: int
    ) -> None:
        """`after` is the number of events that the run has already."""
        self._reader, self._dispatcher = reader, dispatcher
        self._describe, self._after = describe, after
        self._journal: RunJournal | None = None
        self._pending: list[T] = []
        on_launch.set(self._attach)

    def follow(self, id: str, pause: float) -> AsyncIterator[list[T]]:
        """The descriptions of events that are stored, until the run is not running.

        Those of a run that goes on here are gathered for `pause` seconds at a time.
        """
        return self._from_journal(self._journal, pause) if self._journal else self._from_store(id)

    def _attach(self, journal: RunJournal) -> None:
        if not self._journal:  # A step's code may start runs of its own.
            self._journal = journal
            journal.on_append = lambda run, event: self._pending.extend(self._describe(run, event))

    async def _from_journal(self, journal: RunJournal, pause: float) -> AsyncIterator[list[T]]:
        is_going = True
        while is_going:
            if task := self._dispatcher.result(journal.id):
                await asyncio.wait([task], timeout=pause)
            is_going = task and not task.done()
            described, self._pending = self._pending, []
            try:
                await journal.flush()
            except JournalError:
                return  # The run's result raises it.
            yield described

    async def _from_store(self, id: str) -> AsyncIterator[list[T]]:
        run = Run()
        async for number, event in self._reader.follow(id, 0, run.pool):
            run.apply(event)
            if number > self._after:
                yield list(self._describe(run, event))
