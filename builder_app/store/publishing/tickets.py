"""Admits runs of a published workflow, within its limits and once for each token.

A run needs a ticket before it starts. Tickets are issued under a lock on the publication's row, so
any number of servers count as one. A ticket stays open until its run is over, and only open ones
are read, so admission costs the same however many runs the day has had.

Under a daily cap, each paid call first holds the most that it can cost, under the same lock.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, delete, insert, select, update
from ulid import ULID

from builder_app.dataclass import dataclass
from builder_app.lazy_model import LazyModel
from builder_app.off_loop import off_loop
from builder_app.records.errors import NotFound, StoreError
from builder_app.records.publishing import Limits, OverLimit, TokenReused
from builder_app.services import JournalError
from builder_app.store.database import Database
from builder_app.store.tables.publishing import publications, tickets
from builder_app.store.tables.runs import runs
from builder_app.template.problems import Refusal
from builder_app.trace.payloads import GOING
from builder_app.values.wording import exact_dollars

TICKET_LIFE = timedelta(seconds=60)
"""A ticket that has no run by then is taken to be that of a server which died."""
REMEMBERED = timedelta(hours=24)
"""How long after its run is over a token still stands for it."""
DAY_SECONDS = 86_400
SPENT = 0.99
"""The share of a cap that counts as all of it.

Calls are cut to fit, so it is never quite reached.
"""
SHARE = 0.1
"""The share of the free budget that one call may reserve, so that others can run too."""
_ROUNDING = 1e-9

_OF = publications.c.workflow == bindparam("of")
_LOCK = (
    update(publications)
    .where(_OF)
    .values(meter=publications.c.meter)
    .returning(publications.c.limits, publications.c.meter)
)
_COUNT = update(publications).where(_OF)
_TICKETS = (
    select(tickets, *runs.c["status", "usd", "updated", "is_interrupted"])
    .outerjoin(runs, runs.c.id == tickets.c.run)
    .where(tickets.c.workflow == bindparam("of"))
)
_OPEN = _TICKETS.where(tickets.c.settled.is_(None))
_WITH_TOKEN = _TICKETS.where(tickets.c.token == bindparam("token"))
_ISSUE = insert(tickets)
_CHANGE = update(tickets).where(tickets.c.run == bindparam("id"))
_DROP = delete(tickets).where(tickets.c.run == bindparam("id"))


@dataclass(frozen=True)
class TicketRequest:
    token: str | None = None
    digest: str = ""
    """A digest of the request, which must be the same whenever the token is."""
    run: str | None = None
    """The id that the run is to have. Its asker is alone, so it never waits for another holder."""


@dataclass(frozen=True)
class Ticket:
    run: str
    is_new: bool
    """Its holder is to start the run. Otherwise someone has, or is about to."""
    is_pending: bool = False
    """Another caller holds the ticket, and has not started the run yet."""


class Meter(LazyModel):
    minute: float = 0
    """When the minute that is being counted began: with the first run after the last one ended."""
    started: int = 0
    day: int = 0
    usd: float = 0
    """The cost of today's finished runs."""


@off_loop
class Tickets:
    def __init__(self, database: Database) -> None:
        self._database = database

    def issue(self, workflow: str, requests: Sequence[TicketRequest]) -> list[Ticket | Refusal]:
        """Gives each request a ticket or a refusal, in one transaction."""
        with self._database.transaction() as connection:
            check = _LimitCheck(connection, workflow, lock_publication(connection, workflow))
            verdicts = [check.admit(each) for each in requests]
            check.write()
        return verdicts

    def workflow_of(self, run: str) -> str | None:
        """The run's workflow, or None unless the run has an open ticket."""
        with self._database.transaction() as connection:
            return connection.scalar(select(tickets.c.workflow).filter_by(run=run, settled=None))

    def hold(self, workflow: str, run: str, held: float, least: float, most: float) -> float | None:
        """As `DailyAllowance.hold`."""
        with self._database.transaction() as connection:
            check = _LimitCheck(connection, workflow, lock_publication(connection, workflow))
            granted = check.grant(run, held, least, most)
            connection.execute(_CHANGE, {"id": run, "held": held + (granted or 0)})
        return granted

    def release(self, run: str, held: float) -> None:
        with self._database.transaction() as connection:
            connection.execute(_CHANGE, {"id": run, "held": held})

    def void(self, run: str) -> None:
        """For a run that could not be started, so that its token may be tried again."""
        with self._database.transaction() as connection:
            connection.execute(_DROP, {"id": run})

    def run_of(self, workflow: str, token: str) -> str | None:
        with self._database.transaction() as connection:
            return connection.scalar(_WITH_TOKEN, {"of": workflow, "token": token})

    def spent_today(self, workflow: str) -> float:
        query = select(publications.c.limits, publications.c.meter).where(_OF)
        with self._database.transaction() as connection:
            row = connection.execute(query, {"of": workflow}).first()
            return _LimitCheck(connection, workflow, row).spent if row else 0

    def tidy(self) -> None:
        """Deletes old tickets, and counts finished runs' costs before the runs can be deleted."""
        waiting = select(tickets.c.workflow).where(tickets.c.settled.is_(None)).distinct()
        expired = delete(tickets).where(tickets.c.settled < datetime.now(UTC) - REMEMBERED)
        with self._database.transaction() as connection:
            connection.execute(expired)
            workflows = list(connection.scalars(waiting))
        for workflow in workflows:
            self.issue(workflow, [])


class RunAllowance:
    def __init__(self, database: Database, run: str) -> None:
        self._tickets, self._run = Tickets(database), run
        self._workflow: str | None = None
        """Empty once the run is known to have no ticket, as those of the editor and the Lab."""

    async def hold(self, held: float, least: float, most: float) -> float | None:
        try:
            if self._workflow is None:
                self._workflow = await asyncio.to_thread(self._tickets.workflow_of, self._run) or ""
            if not self._workflow:
                return most
            asked = self._workflow, self._run, held, least, most
            return await asyncio.to_thread(self._tickets.hold, *asked)
        except NotFound:  # The workflow has been deleted, and its cap with it.
            return most
        except StoreError as error:
            raise JournalError(str(error)) from error

    async def release(self, held: float) -> None:
        with suppress(StoreError):  # The run's next call puts it right, and so does its end.
            if self._workflow:
                await asyncio.to_thread(self._tickets.release, self._run, held)


def lock_publication(connection: Connection, workflow: str) -> Row[*tuple[Any, ...]]:
    """Locks the publication until the transaction ends, and returns its limits and meter."""
    if not (row := connection.execute(_LOCK, {"of": workflow}).first()):
        raise NotFound("This workflow is no longer published.")
    return row


class _ActiveRun(NamedTuple):
    usd: float
    in_flight: float
    is_running: bool


class _LimitCheck:
    """One workflow's usage, checked against its limits. Nothing is stored until `write`."""

    def __init__(self, connection: Connection, workflow: str, row: Row[*tuple[Any, ...]]) -> None:
        self._connection, self._workflow, self._now = connection, workflow, datetime.now(UTC)
        self._limits = Limits.model_validate_json(row.limits)
        self._meter = meter = Meter.model_validate_json(row.meter)
        if meter.day != (today := _day(self._now)):
            meter.day, meter.usd = today, 0
        if abs(self._now.timestamp() - meter.minute) >= 60:  # The clock may have been put back.
            meter.started = 0
        self._running = 0
        self._active: dict[str, _ActiveRun] = {}
        self._finished: list[Row[*tuple[Any, ...]]] = []
        self._issued: list[dict[str, Any]] = []
        self._issued_for: dict[str, tuple[str, str]] = {}
        for ticket in connection.execute(_OPEN, {"of": workflow}).all():
            self._count(ticket)

    @property
    def spent(self) -> float:
        return self._meter.usd + sum(each.usd for each in self._active.values())

    def admit(self, request: TicketRequest) -> Ticket | Refusal:
        token, digest = request.token, request.digest
        if token in self._issued_for:
            run, first = self._issued_for[token]
            return Ticket(run, is_new=False, is_pending=True) if first == digest else TokenReused()
        named = {"of": self._workflow, "token": token}
        earlier = self._connection.execute(_WITH_TOKEN, named).first() if token else None
        if earlier and not self._has_lapsed(earlier):
            is_pending = not (earlier.status or earlier.settled)
            if is_pending and request.run:
                return Ticket(earlier.run, is_new=True)
            return (
                Ticket(earlier.run, False, is_pending)
                if earlier.digest == digest
                else TokenReused()
            )
        if refusal := self._limit_reached():
            return refusal
        # With the same id, the first holder cannot start a second run if it was only frozen.
        run = earlier.run if earlier else request.run or str(ULID())
        if earlier:
            self._connection.execute(_DROP, {"id": run})
        if token:
            self._issued_for[token] = run, digest
        self._issued.append({"run": run, "token": token, "digest": digest})
        if not self._meter.started:
            self._meter.minute = self._now.timestamp()
        self._meter.started += 1
        self._running += 1
        return Ticket(run, is_new=True)

    def grant(self, run: str, held: float, least: float, most: float) -> float | None:
        if not (cap := self._limits.usd_per_day):
            return most
        others = [each for id, each in self._active.items() if id != run]
        free = cap - self._meter.usd - held - sum(each.usd + each.in_flight for each in others)
        if free < least and any(each.is_running and each.in_flight > _ROUNDING for each in others):
            return None
        return max(min(most, free, max(least, free * SHARE)), 0)

    def write(self) -> None:
        common = {"workflow": self._workflow, "issued": self._now}
        for statement, rows in (
            (
                _DROP,
                [{"id": each.run} for each in self._finished if not each.token or not each.status],
            ),
            (_CHANGE, [{"id": t.run, "settled": self._now} for t in self._finished if t.token]),
            (_ISSUE, [each | common for each in self._issued]),
            (_COUNT, [{"of": self._workflow, "meter": self._meter.model_dump_json()}]),
        ):
            if rows:
                self._connection.execute(statement, rows)

    def _count(self, ticket: Row[*tuple[Any, ...]]) -> None:
        if not ticket.status:
            self._running += not self._has_lapsed(ticket)
            if self._now - ticket.issued > REMEMBERED:
                self._finished.append(ticket)
            return
        usd = (ticket.usd or 0) if _day(ticket.updated) == self._meter.day else 0
        if ticket.status in GOING or ticket.is_interrupted:
            self._running += ticket.status == "running"
            in_flight = max(ticket.held - (ticket.usd or 0), 0)
            self._active[ticket.run] = _ActiveRun(usd, in_flight, ticket.status == "running")
        else:
            self._meter.usd += usd
            self._finished.append(ticket)

    def _has_lapsed(self, ticket: Row[*tuple[Any, ...]]) -> bool:
        return not (ticket.status or ticket.settled) and self._now - ticket.issued > TICKET_LIFE

    def _limit_reached(self) -> OverLimit | None:
        """The limit that is reached, if any.

        The longest wait wins, so that Retry-After is right.
        """
        limits, now = self._limits, self._now.timestamp()
        if (cap := limits.usd_per_day) and self.spent >= cap * SPENT:
            allowed = exact_dollars(cap)
            message = f"This workflow has spent its {allowed} for today, which ends at 00:00 UTC."
            return OverLimit("usd_per_day", message, DAY_SECONDS - now % DAY_SECONDS)
        if (most := limits.per_minute) and self._meter.started >= most:
            message = f"This workflow has reached its limit of runs a minute ({most})."
            return OverLimit("per_minute", message, self._meter.minute + 60 - now)
        if (most := limits.at_once) and self._running >= most:
            message = f"This workflow has reached its limit of runs at once ({most})."
            return OverLimit("at_once", message, 1)
        return None


def _day(moment: datetime) -> int:
    return int(moment.timestamp() // DAY_SECONDS)
