"""The queue of requests that wait for one model's rate limit, in order. For one event loop."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from builder_app.models.pacing.pace import Pace, SendSlot
from builder_app.services import ModelError, RateLimited
from builder_app.values.wording import duration

PATIENCE_SECONDS = 600
"""After this long with no successful reply, a run fails, and can be resumed, instead of hanging."""


class Queue:
    def __init__(self, limit_name: str, patience: float = PATIENCE_SECONDS) -> None:
        """`limit_name` is what a request waits for, such as "OpenAI's rate limit"."""
        self.pace = Pace()
        self._name, self._patience = limit_name, patience
        self._head = asyncio.Lock()
        self._changed = asyncio.Event()
        self._to_notify: set[Callable[[str], None]] = set()
        self._is_limited = False
        self._refusal = ""

    async def wait(
        self, least_interval: float, on_wait: Callable[[str], None], is_patient: bool
    ) -> SendSlot:
        self._to_notify.add(on_wait)
        try:
            self._raise_if_hopeless(is_patient)
            self._notify_waiters()
            async with self._head:
                await self._until_due(least_interval, is_patient)
                return self.pace.take(_now())
        finally:
            self._to_notify.discard(on_wait)

    def end(self, turn: SendSlot, error: BaseException | None) -> None:
        if isinstance(error, RateLimited):
            self._refusal = str(error)
            self.pace.refuse(turn, _now(), error.retry_after)
        else:
            self.pace.end(turn, is_answered=not error or bool(getattr(error, "billed", None)))
        self._changed.set()

    async def _until_due(self, least_interval: float, is_patient: bool) -> None:
        try:
            while (due := self.pace.due(least_interval)) > _now():
                self._raise_if_hopeless(is_patient)
                self._is_limited = self.pace.limited_until(least_interval) > _now()
                self._notify_waiters()
                self._changed.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(min(due, _now() + self._patience / 10)):
                        await self._changed.wait()
        finally:
            self._is_limited = False

    def _notify_waiters(self) -> None:
        while self._is_limited and self._to_notify:
            self._to_notify.pop()(self._name)

    def _raise_if_hopeless(self, is_patient: bool) -> None:
        if not self.pace.is_held(now := _now()):
            return
        if not is_patient:
            raise RateLimited(self._refusal)
        if (since := self.pace.stuck_since) is not None and now - since > self._patience:
            raise ModelError(
                f"{self._refusal} It has answered nothing for {duration(self._patience)}. "
                "Resume the run later, raise the account's limits, or add a fallback model.",
                is_providers_fault=True,
            )


def _now() -> float:
    return asyncio.get_running_loop().time()
