"""Keeps a run within its budget. A call reserves the most it can cost before it is sent.

Budgets form a tree: a step may open one of its own, and all that it starts counts against both.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from builder_app.engine.errors import LimitReached
from builder_app.template.schema import Budget
from builder_app.trace.estimates import estimate_prompt
from builder_app.trace.run import Run
from builder_app.trace.step import Step
from builder_app.trace.values import ModelRequest, Price, Usage

DEFAULT_BUDGET = Budget(calls=5_000, steps=100_000)
DEFAULT_REPLY_TOKENS = 4_096
"""Reserved, and sent as max_tokens, under a budget of tokens or dollars when a node sets none."""


class Limit(NamedTuple):
    account: "Account"
    name: str


@dataclass(eq=False)
class Reservation:
    max_tokens: int | None
    """What the call may be sent with."""
    lowered_by: Limit | None
    """The limit that made this less than was asked for."""
    tokens: int
    usd: float


class Account:
    """One budget, and what has been spent and reserved against it."""

    def __init__(self, budget: Budget, steps: Iterable[Step], owner: str | None = None) -> None:
        """`owner` is the step whose budget it is; None for the run's."""
        self.budget, self.owner = budget, owner
        self.used: dict[str, float] = {"calls": 0, "steps": 0, "tokens": 0, "usd": 0.0}
        self.in_flight: set[Reservation] = set()
        self.reached = ""
        for step in steps:
            self.used["steps"] += step.status != "skipped"
            self.used["calls"] += len(step.calls)
            for call in step.calls:
                self.spend(call.usage)

    def spend(self, usage: Usage) -> None:
        self.used["tokens"] += usage.tokens
        self.used["usd"] += usage.usd or 0.0

    def is_full(self, limit: str) -> bool:
        allowed = getattr(self.budget, limit)
        return allowed is not None and self.used[limit] >= allowed

    def room(self, prompt: int, price: Price) -> tuple[float, Limit]:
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
        room, name = min(rooms)
        return room, Limit(self, name)


_opened: ContextVar[tuple["Ledger | None", tuple[Account, ...]]] = ContextVar(
    "opened", default=(None, ())
)
"""The budgets of the steps around the present task, which inherits them as it is made."""


class Ledger:
    """Admits steps and calls, and halts at a limit. Its accounts do the sums."""

    def __init__(self, run: Run) -> None:
        self.halted = asyncio.Event()
        """The run's own budget is spent."""
        self._root = Account(DEFAULT_BUDGET.overridden_by(run.budget), run.steps.values())
        self._released = asyncio.Event()

    @property
    def needs_prices(self) -> bool:
        return any(account.budget.usd is not None for account in self._accounts)

    @contextmanager
    def within(self, account: Account) -> Iterator[None]:
        token = _opened.set((self, (*self._accounts, account)))
        try:
            yield
        finally:
            _opened.reset(token)

    def ensure_open(self) -> None:
        """Once any limit is reached, nothing new starts anywhere under that budget."""
        for account in self._accounts:
            if account.reached:
                self.halt(Limit(account, account.reached))

    def halt(self, limit: Limit) -> NoReturn:
        account = limit.account
        account.reached = name = account.reached or limit.name
        if account is self._root:
            self.halted.set()
        raise LimitReached(name, getattr(account.budget, name), account.owner)

    def count_step(self) -> None:
        self._ensure_below("steps")
        for account in self._accounts:
            account.used["steps"] += 1

    def spend(self, usage: Usage) -> None:
        for account in self._accounts:
            account.spend(usage)

    @asynccontextmanager
    async def reserve(
        self, request: ModelRequest, price: Price | None
    ) -> AsyncIterator[Reservation]:
        """Counts one call, once the calls in flight have left all the room that they will."""
        accounts, prompt, price = self._accounts, estimate_prompt(request), price or Price(0, 0)
        wanted = request.max_tokens or DEFAULT_REPLY_TOKENS
        while True:
            self._ensure_below("calls")
            room, limit = min((each.room(prompt, price) for each in accounts), key=lambda r: r[0])
            if room >= wanted or not limit.account.in_flight:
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
        for account in accounts:
            account.used["calls"] += 1
            account.in_flight.add(reservation)
        try:
            yield reservation
        finally:
            for account in accounts:
                account.in_flight.remove(reservation)
            self._released.set()
            self._released = asyncio.Event()

    @property
    def _accounts(self) -> tuple[Account, ...]:
        """Outermost first."""
        ledger, accounts = _opened.get()
        return accounts if ledger is self else (self._root,)

    def _ensure_below(self, name: str) -> None:
        self.ensure_open()
        for account in self._accounts:
            if account.is_full(name):
                self.halt(Limit(account, name))
