"""Keeps a run within its budget. A call reserves the most it can cost before it is sent."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from builder_app.engine.errors import LimitReached
from builder_app.services import Price
from builder_app.template.schema import Budget
from builder_app.trace.events import ModelRequest, Usage

DEFAULT_BUDGET = Budget(calls=5_000, steps=100_000)
DEFAULT_REPLY_TOKENS = 4_096
"""Reserved, and sent as max_tokens, under a budget of tokens or dollars when a node sets none."""


def estimate_tokens(text: str) -> int:
    # On the high side for English, which has about four bytes a token, and right for Chinese.
    return math.ceil(len(text.encode()) / 3)


def estimate_prompt(request: ModelRequest) -> int:
    framing = 8
    return framing + sum(framing + estimate_tokens(each.content) for each in request.messages)


@dataclass(eq=False)
class _Reservation:
    tokens: int
    usd: float


class Ledger:
    def __init__(self, budget: Budget, spent: Usage, steps: int) -> None:
        self.budget = DEFAULT_BUDGET.overridden_by(budget)
        self._calls, self._tokens, self._usd = spent.calls, spent.tokens, spent.usd or 0.0
        self._steps = steps
        self._in_flight: set[_Reservation] = set()
        self._released = asyncio.Event()
        self._limit: tuple[str, float] | None = None
        self.halted = asyncio.Event()

    def ensure_open(self) -> None:
        """Once any limit is reached, nothing new starts anywhere in the run."""
        if self._limit:
            raise LimitReached(*self._limit)

    def count_step(self) -> None:
        self._ensure_below("steps", self._steps)
        self._steps += 1

    def spend(self, usage: Usage) -> None:
        self._tokens += usage.tokens
        self._usd += usage.usd or 0.0

    @asynccontextmanager
    async def reserve(
        self, request: ModelRequest, price: Price | None
    ) -> AsyncIterator[int | None]:
        """Counts one call, and gives the max_tokens that it may be sent with."""
        prompt, price = estimate_prompt(request), price or Price(0, 0)
        wanted = request.max_tokens or DEFAULT_REPLY_TOKENS
        while True:
            self._ensure_below("calls", self._calls)
            room, limit = self._room(prompt, price)
            if room >= wanted or not self._in_flight:
                break
            await self._released.wait()
        if room < 1:
            self._halt(limit)
        reply = int(min(wanted, room))
        reservation = _Reservation(prompt + reply, prompt * price.input + reply * price.output)
        self._calls += 1
        self._in_flight.add(reservation)
        try:
            yield request.max_tokens if room == math.inf else reply
        finally:
            self._in_flight.remove(reservation)
            self._released.set()
            self._released = asyncio.Event()

    def _room(self, prompt: int, price: Price) -> tuple[float, str]:
        """How many tokens a reply to this prompt may have, and the limit that says so."""
        rooms: list[tuple[float, str]] = [(math.inf, "")]
        if self.budget.tokens is not None:
            held = sum(reservation.tokens for reservation in self._in_flight)
            rooms.append((self.budget.tokens - self._tokens - held - prompt, "tokens"))
        if self.budget.usd is not None and (price.input or price.output):
            held = sum(reservation.usd for reservation in self._in_flight)
            left = self.budget.usd - self._usd - held - prompt * price.input
            rooms.append(
                (left / price.output if price.output else math.copysign(math.inf, left), "usd")
            )
        return min(rooms)

    def _ensure_below(self, limit: str, used: int) -> None:
        self.ensure_open()
        if used >= getattr(self.budget, limit):
            self._halt(limit)

    def _halt(self, limit: str) -> None:
        self._limit = limit, getattr(self.budget, limit)
        self.halted.set()
        self.ensure_open()
