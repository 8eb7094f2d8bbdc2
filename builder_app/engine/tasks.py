"""Runs work side by side, by two rules: a failure cancels the rest; a pause waits for them."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from builder_app.engine.errors import LimitReached, Paused


class Team:
    def __init__(self, group: asyncio.TaskGroup) -> None:
        self._group = group
        self.pause: Paused | None = None

    def start(self, work: Callable[..., Awaitable[None]], *arguments: Any) -> None:
        self._group.create_task(self.attend(work, *arguments))

    async def attend(self, work: Callable[..., Awaitable[None]], *arguments: Any) -> None:
        """Does the work here, keeping a pause for later."""
        try:
            await work(*arguments)
        except Paused as pause:
            if not isinstance(self.pause, LimitReached):
                self.pause = pause


@asynccontextmanager
async def teamwork() -> AsyncIterator[Team]:
    """Ends when all work has, raising the first failure, or else a pause if there was one."""
    failure: BaseException | None = None
    team: Team | None = None
    try:
        async with asyncio.TaskGroup() as group:
            yield (team := Team(group))
    except BaseExceptionGroup as failures:
        failure = failures.exceptions[0]
    if failure := failure or (team and team.pause):
        raise failure
