"""Keeps a run within its budget. A call reserves the most it can cost before it is sent.

Budgets form a tree: a step may open one of its own, and all that it starts counts against both.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import NamedTuple, NoReturn

from builder_app.dataclass import dataclass
from builder_app.engine.daily_cap import DAY_SPENT, DailyCap
from builder_app.engine.errors import LimitReached, NoBudgetToSpare
from builder_app.engine.speculation.allowance import GUESSES_DIVISOR, guesses_budget
from builder_app.services import DailyAllowance, Fitted, RateLimited
from builder_app.template.schema import Budget
from builder_app.trace.estimates import estimate_prompt
from builder_app.trace.payloads import Price, Usage
from builder_app.trace.run import Run
from builder_app.trace.step import Guess, Step

DEFAULT_BUDGET = Budget(calls=5_000, steps=100_000)
DEFAULT_USD = 25
"""Stops a run whose budget bounds no spending. Nothing is reserved against it, so it needs no
prices and shortens no reply, and the calls in flight may pass it."""
USUAL_REPLY = 4_096
"""Tokens that few answers exceed. A call waits for room rather than take a smaller share."""
LONGEST_REPLY = 128_000
"""Tokens that a model is taken to be able to write, if nothing says how many it can."""
SAFE_LIMIT = 8_192
"""Tokens. Such a model might refuse a request with a higher limit."""
_ROUNDING = 1e-9


class Limit(NamedTuple):
    account: "Account"
    name: str


@dataclass(eq=False)
class Reservation:
    limit: int | None
    """The limit on output tokens that the call is to be sent with."""
    lowered_by: Limit | None = None
    """The part of a budget that made this less than was asked for."""
    is_share: bool = False
    """The limit is a share of the budget: run alone, the call could have had more."""
    tokens: int = 0
    usd: float = 0


class Account:
    """One budget, and what has been spent and reserved against it."""

    def __init__(self, budget: Budget, steps: Iterable[Step], owner: str | None = None) -> None:
        """`owner` is the step whose budget it is; None for the run's."""
        self.budget, self.owner = budget, owner
        self.used: dict[str, float] = {"calls": 0, "steps": 0, "tokens": 0, "usd": 0.0}
        self.in_flight: set[Reservation] = set()
        self.pending_calls = 0
        """The calls that are in flight or queued."""
        self.reached = ""
        self.shortfall = ""
        """Explains to the user why a limit counts as reached although some of it is left."""
        for step in steps:
            self.used["steps"] += step.status != "skipped" and not isinstance(step, Guess)
            for call in step.calls:
                self.used["calls"] += call.usage.calls
                self.spend(call.usage)
            self.used["usd"] += sum(call.usd for call in step.tool_calls)

    def spend(self, usage: Usage) -> None:
        self.used["tokens"] += usage.tokens
        self.used["usd"] += usage.usd or 0.0

    def is_full(self, limit: str) -> bool:
        allowed = getattr(self.budget, limit)
        return allowed is not None and self.used[limit] >= allowed

    @property
    def usd_left(self) -> float:
        if self.budget.usd is None:
            return math.inf
        return self.budget.usd - self.used["usd"] - sum(each.usd for each in self.in_flight)

    def room(self, prompt: int, price: Price) -> tuple[float, Limit]:
        """How many tokens a reply to this prompt may have, and the limit that says so."""
        rooms: list[tuple[float, str]] = [(math.inf, "")]
        if self.budget.tokens is not None:
            held = sum(reservation.tokens for reservation in self.in_flight)
            rooms.append((self.budget.tokens - self.used["tokens"] - held - prompt, "tokens"))
        if self.budget.usd is not None and (price.input or price.output):
            left = self.usd_left - prompt * price.input
            tokens = left / price.output if price.output else math.copysign(math.inf, left)
            rooms.append((tokens, "usd"))
        room, name = min(rooms)
        return room, Limit(self, name)


_opened: ContextVar[tuple["Ledger | None", tuple[Account, ...]]] = ContextVar(
    "opened", default=(None, ())
)
"""The budgets of the enclosing steps. A new task inherits them from its creator."""


class Ledger:
    """Admits steps and calls, and halts at a limit. Its accounts do the sums."""

    def __init__(self, run: Run, allowance: DailyAllowance | None = None) -> None:
        self.halted = asyncio.Event()
        """The run's own budget is spent."""
        self._root = Account(DEFAULT_BUDGET.overridden_by(run.budget), run.spenders)
        self._guessing, self._most_spent = Account(Budget(), run.guesses.values()), run.most_spent
        self._released = asyncio.Event()
        # Every run under a daily cap has a budget in usd, so the others need not ask.
        allowance = allowance if run.budget.usd is not None else None
        self._cap = DailyCap(allowance, lambda: self._root.used["usd"]) if allowance else None
        self._is_day_spent = False
        self._is_unbounded = (run.budget.calls, run.budget.tokens, run.budget.usd) == (None,) * 3

    @property
    def needs_prices(self) -> bool:
        return any(account.budget.usd is not None for account in self._accounts)

    @property
    def is_within_step_budget(self) -> bool:
        return len(self._accounts) > 1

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
        allowed = getattr(account.budget, name)
        reached = LimitReached(name, allowed, account.owner, account.shortfall)
        if self._is_day_spent and account is self._root:
            reached.args = (DAY_SPENT,)
        raise reached

    def count_step(self) -> None:
        self._ensure_below("steps")
        for account in self._accounts:
            account.used["steps"] += 1

    def spend(self, usage: Usage) -> None:
        for account in self._accounts:
            account.spend(usage)

    @contextmanager
    def pending_call(self) -> Iterator[None]:
        """Around a call, from before it queues, so that those ahead of it leave it a share."""
        accounts = self._accounts
        for account in accounts:
            account.pending_calls += 1
        try:
            yield
        finally:
            for account in accounts:
                account.pending_calls -= 1

    @asynccontextmanager
    async def reserve(
        self, fitted: Fitted, price: Price | None, *, shares: bool = True
    ) -> AsyncIterator[Reservation]:
        """Counts one call, once the calls in flight have left all the room that they will.

        A reply with no limit could cost more than a small budget has. Parallel calls then each
        get a share, since giving one call everything would have them take turns.
        """
        accounts, request, price = self._accounts, fitted.request, price or Price(0, 0)
        prompt = estimate_prompt(request)
        wanted = request.limit or fitted.max_output or LONGEST_REPLY
        shares = shares and not request.limit
        least = min(wanted, USUAL_REPLY + fitted.thinking_room) if shares else wanted
        while True:
            self._ensure_below("calls")
            self._ensure_below_default_usd()
            room, limit = min((each.room(prompt, price) for each in accounts), key=lambda r: r[0])
            if room >= least or not limit.account.in_flight:
                break
            await self._released.wait()
        if room < (needed := min(fitted.min_output, wanted)):
            if room >= 1:
                limit.account.shortfall = (
                    f"What is left allows a reply of {int(room):,} tokens, and the model needs "
                    f"{needed:,} to think. Raise the budget, or set reasoning to off."
                )
            self.halt(limit)
        queued = max(limit.account.pending_calls - len(limit.account.in_flight), 1)
        reply = int(min(wanted, room, max(room / queued, least)))
        reservation = Reservation(request.limit)
        if reply < wanted:
            reply = _acceptable(reply, fitted, least if shares else None)
            is_share = shares and (reply < int(room) or bool(limit.account.in_flight))
            reservation = Reservation(reply, limit, is_share)
        reservation.tokens, reservation.usd = prompt + reply, price.of(prompt, reply)
        with self._counting(), self._holding(reservation):
            async with self._within_cap(reservation, fitted, price, least if shares else None):
                yield reservation

    @asynccontextmanager
    async def reserve_spare(
        self, fitted: Fitted, price: Price | None
    ) -> AsyncIterator[Reservation]:
        """Counts a guess's call. It neither waits nor halts the run, but raises NoBudgetToSpare."""
        request, price, guessing = fitted.request, price or Price(0, 0), self._guessing
        taken = {name: used - guessing.used[name] for name, used in self._root.used.items()}
        guessing.budget = guesses_budget(self._root.budget, self._most_spent, taken)
        accounts, prompt = (self._root, guessing), estimate_prompt(request)
        room, limit = min((each.room(prompt, price) for each in accounts), key=lambda r: r[0])
        reply = request.limit or fitted.max_output or LONGEST_REPLY
        reservation = Reservation(request.limit)
        if not request.limit and room < math.inf:
            usual = min(reply, USUAL_REPLY + fitted.thinking_room)
            reply = _acceptable(usual, fitted, usual)
            reservation = Reservation(reply, limit, is_share=True)
        reservation.tokens, reservation.usd = prompt + reply, price.of(prompt, reply)
        usd = max(self._root.used["usd"], guessing.used["usd"] * GUESSES_DIVISOR)
        is_spent = self._root.reached or (self._is_unbounded and usd >= DEFAULT_USD)
        if is_spent or room < reply or any(each.is_full("calls") for each in accounts):
            raise NoBudgetToSpare
        cap, most = self._cap if reservation.usd else None, reservation.usd
        with self.within(guessing), self._counting(), self._holding(reservation):
            async with cap.hold(most, most, waits=False) if cap else nullcontext(most) as granted:
                if granted < most:
                    raise NoBudgetToSpare
                yield reservation

    def guess_was_taken(self, usage: Usage) -> None:
        """The call is the real path's after all, which leaves room for other guesses."""
        self._guessing.used["calls"] -= usage.calls
        self._guessing.spend(-usage)

    def is_lessened_by_guesses(self, limit: Limit) -> bool:
        return limit.account is self._root and self._guessing.used[limit.name] > _ROUNDING

    @asynccontextmanager
    async def reserve_usd(self, usd: float) -> AsyncIterator[None]:
        """For a tool call with a fixed price. It is no model call, so `calls` does not count it."""
        self._ensure_below_default_usd()
        while (
            tightest := min(self._accounts, key=lambda a: a.usd_left)
        ).usd_left < usd - _ROUNDING:
            if not tightest.in_flight:
                self.halt(Limit(tightest, "usd"))
            await self._released.wait()
            self.ensure_open()
        with self._holding(Reservation(None, usd=usd)):
            async with self._cap.hold(usd, usd) if self._cap else nullcontext(usd) as granted:
                if granted < usd:
                    self._is_day_spent = True
                    self.halt(Limit(self._root, "usd"))
                yield

    @contextmanager
    def _counting(self) -> Iterator[None]:
        """A call that is turned away, by its provider or for want of budget, is not counted."""
        accounts = self._accounts
        for account in accounts:
            account.used["calls"] += 1
        try:
            yield
        except (RateLimited, NoBudgetToSpare):
            for account in accounts:
                account.used["calls"] -= 1
            raise

    @contextmanager
    def _holding(self, reservation: Reservation) -> Iterator[None]:
        accounts = self._accounts
        for account in accounts:
            account.in_flight.add(reservation)
        try:
            yield
        finally:
            for account in accounts:
                account.in_flight.remove(reservation)
            self._released.set()
            self._released = asyncio.Event()

    @asynccontextmanager
    async def _within_cap(
        self, reservation: Reservation, fitted: Fitted, price: Price, share: int | None
    ) -> AsyncIterator[None]:
        """Lowers the reservation to what the day has left. `share` is the least that will do."""
        if not (self._cap and reservation.usd):
            yield
            return
        prompt = estimate_prompt(fitted.request)
        reply = reservation.tokens - prompt
        least = price.of(prompt, min(share or reply, reply))
        async with self._cap.hold(least, reservation.usd) as usd:
            self.ensure_open()
            if usd < reservation.usd:
                self._is_day_spent |= usd < least
                room = int((usd - prompt * price.input) / price.output) if price.output else 0
                if room < min(fitted.min_output, reply):
                    self.halt(Limit(self._root, "usd"))
                reservation.limit = _acceptable(room, fitted, share)
                reservation.lowered_by = Limit(self._root, "usd")
                reservation.is_share = bool(share) and usd >= least
            yield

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

    def _ensure_below_default_usd(self) -> None:
        if self._is_unbounded and self._root.used["usd"] >= DEFAULT_USD:
            self._root.budget = self._root.budget.overridden_by(Budget(usd=DEFAULT_USD))
            self.halt(Limit(self._root, "usd"))


def _acceptable(limit: int, fitted: Fitted, share: int | None) -> int:
    """A limit that nobody asked for must not make the provider refuse the request."""
    if share and not fitted.max_output:
        limit = min(limit, max(share, SAFE_LIMIT))
    return min(limit, fitted.window_left or limit)
