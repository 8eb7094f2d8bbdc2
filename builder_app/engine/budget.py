"""Keeps a run within its budget. A call reserves the most it can cost before it is sent."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import NoReturn

from builder_app.engine.errors import LimitReached
from builder_app.template.schema import Budget
from builder_app.trace.estimates import estimate_prompt
from builder_app.trace.events import ModelRequest, Price, Usage
from builder_app.trace.run import Run

DEFAULT_BUDGET = Budget(calls=5_000, steps=100_000)
DEFAULT_REPLY_TOKENS = 4_096
"""Reserved, and sent as max_tokens, under a budget of tokens or dollars when a node sets none."""


@dataclass(eq=False)
class Reservation:
    max_tokens: int | None
    """What the call may be sent with."""
    lowered_by: str | None
    """The limit that made this less than was asked for."""
    tokens: int
    usd: float


class Account:
    """One budget, and what has been spent and reserved against it."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.used: dict[str, float] = {"calls": 0, "steps": 0, "tokens": 0, "usd": 0.0}
        self.in_flight: set[Reservation] = set()

    def is_full(self, limit: str) -> bool:
        allowed = getattr(self.budget, limit)
        return allowed is not None and self.used[limit] >= allowed

    def room(self, prompt: int, price: Price) -> tuple[float, str]:
        """How many tokens a reply to this prompt may have, and the limit that says so."""
        rooms: list[tuple[float, str]] = [(math.inf, "")]
        if self.budget.tokens is not None:
            held = sum(reservation.tokens for reservation in self.in_flight)
            rooms.append((self.budget.tokens - self.used["tokens"] - held - prompt, "tokens"))
        if self.budget.usd is not None and (price.input or price.output):
            held = sum(reservation.usd for reservation in self.in_flight)
            left = self.budget.usd - self.used["usd"] - held - prompt * price.input
            tokens = left / price.output if price.output else math.copysign(math.inf, left)
            rooms.append((tokens, "usd"))
        return min(rooms)


class Ledger:
    """Admits steps and calls, and halts the run at a limit. Its account does the sums."""

    def __init__(self, run: Run) -> None:
        self.budget = DEFAULT_BUDGET.overridden_by(run.budget)
        self.halted = asyncio.Event()
        self._account = Account(self.budget)
        self._released = asyncio.Event()
        self._limit = ""
        for step in run.steps.values():
            self._account.used["steps"] += step.status != "skipped"
            self._account.used["calls"] += len(step.calls)
            for call in step.calls:
                self.spend(call.usage)

    def ensure_open(self) -> None:
        """Once any limit is reached, nothing new starts anywhere in the run."""
        if self._limit:
            self.halt(self._limit)

    def halt(self, limit: str) -> NoReturn:
        self._limit = self._limit or limit
        self.halted.set()
        raise LimitReached(self._limit, getattr(self.budget, self._limit))

    def count_step(self) -> None:
        self._ensure_below("steps")
        self._account.used["steps"] += 1

    def spend(self, usage: Usage) -> None:
        self._account.used["tokens"] += usage.tokens
        self._account.used["usd"] += usage.usd or 0.0

    @asynccontextmanager
    async def reserve(
        self, request: ModelRequest, price: Price | None
    ) -> AsyncIterator[Reservation]:
        """Counts one call, once the calls in flight have left all the room that they will."""
        account, prompt, price = self._account, estimate_prompt(request), price or Price(0, 0)
        wanted = request.max_tokens or DEFAULT_REPLY_TOKENS
        while True:
            self._ensure_below("calls")
            room, limit = account.room(prompt, price)
            if room >= wanted or not account.in_flight:
                break
            await self._released.wait()
        if room < 1:
            self.halt(limit)
        reply = int(min(wanted, room))
        reservation = Reservation(
            max_tokens=request.max_tokens if room == math.inf else reply,
            lowered_by=limit if reply < wanted else None,
            tokens=prompt + reply,
            usd=price.of(prompt, reply),
        )
        account.used["calls"] += 1
        account.in_flight.add(reservation)
        try:
            yield reservation
        finally:
            account.in_flight.remove(reservation)
            self._released.set()
            self._released = asyncio.Event()

    def _ensure_below(self, limit: str) -> None:
        if self._limit or self._account.is_full(limit):
            self.halt(limit)
