"""A node's timeout, as a clock that stands still while its step queues for a model."""

import asyncio
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from builder_app.engine.errors import StepError
from builder_app.values.wording import duration

T = TypeVar("T")


class Deadline:
    def __init__(self, seconds: float | None, *, is_transient: bool) -> None:
        self._seconds, self._is_passing = seconds, is_transient
        self._timeout: asyncio.Timeout | None = None
        self._queued = 0
        self._left = 0.0

    def applied_to(self, work: Awaitable[T]) -> Awaitable[T]:
        return work if self._seconds is None else self._timed(work)

    async def _timed(self, work: Awaitable[T]) -> T:
        try:
            async with asyncio.timeout(self._seconds) as self._timeout:
                return await work
        except TimeoutError:
            if not (self._timeout and self._timeout.expired()):
                raise
            message = f"It took longer than its timeout of {duration(self._seconds or 0)}."
            raise StepError(message, is_transient=self._is_passing) from None

    @contextmanager
    def paused(self) -> Iterator[None]:
        timeout, now = self._timeout, asyncio.get_running_loop().time
        if not timeout or timeout.expired():
            yield
            return
        if (when := timeout.when()) is not None:
            self._left = when - now()
            timeout.reschedule(None)
        self._queued += 1
        try:
            yield
        finally:
            self._queued -= 1
            if not self._queued:
                timeout.reschedule(now() + self._left)
