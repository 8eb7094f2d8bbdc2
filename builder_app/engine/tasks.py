"""Runs work side by side, by two rules: a failure cancels the rest; a pause waits for them.

asyncio.TaskGroup will not do: it loses a cancellation that arrives while a task is failing, so a
container that skips failed items would carry on after Stop.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from builder_app.engine.errors import LimitReached, Paused

Work = Callable[..., Awaitable[None]]


class Team:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()
        self._is_idle = asyncio.Event()
        self._failure: BaseException | None = None
        self._pause: Paused | None = None

    def start(self, work: Work, *arguments: Any) -> None:
        if not self._failure:
            task = asyncio.create_task(self._supervise(work, arguments))
            task.add_done_callback(self._forget)
            self._tasks.add(task)

    async def attend(self, work: Work, *arguments: Any) -> None:
        """Does the work here, keeping a pause for later."""
        try:
            await work(*arguments)
        except Paused as pause:
            if not isinstance(self._pause, LimitReached):
                self._pause = pause

    async def finish(self) -> None:
        """Ends when all work has. Raises a cancellation, else the first failure, else a pause."""
        while self._tasks:
            try:
                await self._is_idle.wait()
            except asyncio.CancelledError as cancellation:
                self._abort(cancellation)
                self._failure = cancellation
        if ending := self._failure or self._pause:
            raise ending

    async def _supervise(self, work: Work, arguments: tuple[Any, ...]) -> None:
        try:
            await self.attend(work, *arguments)
        except (Exception, asyncio.CancelledError) as failure:
            self._abort(failure)

    def _abort(self, failure: BaseException) -> None:
        if not self._failure:
            self._failure = failure
            for task in self._tasks - {asyncio.current_task()}:
                task.cancel()

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._tasks.remove(task)
        if not self._tasks:
            self._is_idle.set()
