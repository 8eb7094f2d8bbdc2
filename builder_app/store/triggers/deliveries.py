"""The events that reached triggers. Each is stored once, with the id that its run is to have.

An event and its files are kept only while it may yet start a run. Its row stays for longer, so that
a redelivery is known.
"""

import hashlib
import json
import threading
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, true, update
from ulid import ULID

from builder_app.dataclass import dataclass
from builder_app.off_loop import off_loop
from builder_app.records.errors import NotFound
from builder_app.records.publishing import OverLimit
from builder_app.records.triggers import Delivery, DeliveryState
from builder_app.store import files
from builder_app.store.database import Database
from builder_app.store.tables.publishing import publications
from builder_app.store.tables.triggers import deliveries, triggers
from builder_app.store.tables.workflows import workflows
from builder_app.values.wording import byte_size

REMEMBERED = timedelta(days=30)
"""Stripe retries for three days, and lets an event be sent again by hand for thirty."""
MAX_WAITING, MAX_WAITING_BYTES = 10_000, 1_000_000_000
EVENTS_KEPT = {"refused": 1_000, "skipped": 100}
"""How many of a trigger's latest deliveries in these states can be run again."""
EVENTLESS_KEPT = 10
SUMMARY_LENGTH, REASON_LENGTH = 160, 1_000
ROWS_AT_ONCE = 250

EventlessState = Literal["rejected", "answered"]
_ERASED = "erased"
"""The state of one whose text has been deleted. Nothing shows it."""
_IS_WAITING = deliveries.c.state == "waiting"
_HAS_EVENT = deliveries.c.size > 0
_QUEUE = (
    deliveries.join(triggers)
    .join(publications, publications.c.workflow == triggers.c.workflow)
    .join(workflows, workflows.c.id == triggers.c.workflow)
)
IS_LIVE = (
    triggers.c.is_released & publications.c.release.is_not(None) & workflows.c.deleted.is_(None)
)
_CAN_START = _IS_WAITING & IS_LIVE & ~triggers.c.is_paused


class BacklogFull(OverLimit):
    def __init__(self) -> None:
        most = f"{MAX_WAITING:,} events, or {byte_size(MAX_WAITING_BYTES)}"
        super().__init__("backlog", f"The trigger has the most that may wait: {most}.", 60)


@dataclass(frozen=True)
class NewDelivery:
    id: str
    """The event's."""
    summary: str
    event: dict[str, Any] | None
    contents: Mapping[str, bytes] = field(default_factory=dict)
    """Of the event's files, by hash."""
    state: DeliveryState = "waiting"
    reason: str = ""


@dataclass(frozen=True)
class StoredDelivery:
    run: str
    state: str
    reason: str


@dataclass(frozen=True)
class WaitingDelivery:
    run: str
    trigger: str
    """Its name."""
    reason: str
    event: dict[str, Any]


@off_loop
class Deliveries:
    def __init__(self, database: Database) -> None:
        self._database = database
        # SQLite's waiting writers sleep and try again, so in a burst one could miss its deadline.
        self._turn = nullcontext() if database.is_postgres else threading.Lock()

    def add(self, trigger: str, new: NewDelivery) -> StoredDelivery:
        """Durable once it returns. For a redelivery, it gives the first. Raises BacklogFull."""
        with self._turn, self._database.transaction(is_synced=True) as connection:
            workflow = _lock(connection, trigger)
            is_new = not _find(connection, trigger, _key(new.id))
            if is_new and new.state == "waiting" and _is_full(connection, trigger):
                raise BacklogFull
            return add(connection, workflow, trigger, new)

    def is_full(self, trigger: str) -> bool:
        with self._database.transaction() as connection:
            return _is_full(connection, trigger)

    def note(
        self, trigger: str, state: EventlessState, summary: str = "", reason: str = ""
    ) -> None:
        """For a request with no event. Anyone can send one, so few are kept, and like ones once."""
        key = _key(f"\0{state} {summary} {reason}")
        like = delete(deliveries).filter_by(trigger=trigger, key=key).returning(deliveries.c.count)
        with self._database.transaction() as connection:
            row = _row(_lock(connection, trigger), trigger, key, state, summary, reason)
            row["count"] += connection.scalar(like) or 0
            connection.execute(insert(deliveries), row)
            connection.execute(delete(deliveries).where(_beyond(EVENTLESS_KEPT, trigger, state)))

    def last_erased(self, workflow: str, name: str) -> int:
        """The number of the trigger's latest event whose outcome has been erased, or 0."""
        own = select(triggers.c.id).filter_by(workflow=workflow, name=name).scalar_subquery()
        query = select(func.max(deliveries.c.number)).filter_by(trigger=own, state=_ERASED)
        with self._database.transaction() as connection:
            return connection.scalar(query) or 0

    def recent(self, trigger: str, limit: int) -> list[Delivery]:
        """The newest first. Requests with no event are beside the limit, and push no event out."""
        columns = deliveries.c["number", "received", "state", "summary", "reason", "run", "count"]
        query = select(*columns, deliveries.c.size).filter_by(trigger=trigger)
        query = query.order_by(deliveries.c.number.desc()).limit(limit)

        def newest(*states: DeliveryState) -> list[Any]:
            found = (row for s in states for row in connection.execute(query.filter_by(state=s)))
            return sorted(found, key=lambda row: -row.number)[:limit]

        with self._database.transaction() as connection:
            rows = newest("waiting", "started", "skipped", "refused")
            rows += newest("rejected", "answered")
        return [
            Delivery(
                id,
                at,
                state,
                summary,
                reason,
                run if state == "started" else None,
                count,
                can_run_again=state in EVENTS_KEPT and size > 0,
            )
            for id, at, state, summary, reason, run, count, size in sorted(rows, reverse=True)
        ]

    def counts(self, trigger: str) -> dict[str, int]:
        """Of those that wait, and of those refused that can be run again."""
        query = select(deliveries.c.state, func.count()).filter_by(trigger=trigger)
        query = query.where(deliveries.c.state.in_(("waiting", "refused")), _HAS_EVENT)
        with self._database.transaction() as connection:
            return {row[0]: row[1] for row in connection.execute(query.group_by("state"))}

    def workflows_with_waiting(self) -> Sequence[str]:
        query = select(deliveries.c.workflow).select_from(_QUEUE).where(_CAN_START).distinct()
        with self._database.transaction() as connection:
            return connection.scalars(query).all()

    def first_waiting(self, workflow: str) -> WaitingDelivery | None:
        """A workflow's limits are shared by its triggers, so they have one queue."""
        query = select(deliveries.c.run, triggers.c.name, *deliveries.c["reason", "event"])
        query = query.select_from(_QUEUE).where(_CAN_START, deliveries.c.workflow == workflow)
        with self._database.transaction() as connection:
            row = connection.execute(query.order_by(deliveries.c.number).limit(1)).first()
        return (
            WaitingDelivery(row.run, row.name, row.reason, json.loads(row.event)) if row else None
        )

    def why_waiting(self, workflow: str) -> str:
        """Only the first in the queue is told why, and it holds up the rest."""
        query = select(deliveries.c.reason).select_from(_QUEUE)
        query = query.where(_CAN_START, deliveries.c.workflow == workflow)
        with self._database.transaction() as connection:
            return connection.scalar(query.order_by(deliveries.c.number).limit(1)) or ""

    def waiting_for(self, run: str) -> str | None:
        """The workflow of the delivery that is to start this run, for as long as it waits."""
        run = plain(run, SUMMARY_LENGTH)
        query = select(deliveries.c.workflow).filter_by(run=run).where(_IS_WAITING)
        with self._database.transaction() as connection:
            return connection.scalar(query)

    def mark_started(self, run: str) -> None:
        """Also one that was discarded while its run was being started."""
        which = (deliveries.c.run == run) & (deliveries.c.state != _ERASED)
        with self._database.transaction() as connection:
            connection.execute(update(deliveries).where(which).values(state="started", reason=""))
            _drop_events(connection, which)

    def mark(self, run: str, state: DeliveryState, reason: str) -> None:
        """Says why one that waits has not started its run."""
        marking = update(deliveries).filter_by(run=run).where(_IS_WAITING)
        with self._database.transaction() as connection:
            connection.execute(marking.values(state=state, reason=plain(reason, REASON_LENGTH)))

    def put_back(self, trigger: str, number: int | None) -> int:
        """Makes one wait again, or with None all that were refused. Gives how many."""
        states = ["refused"] if number is None else list(EVENTS_KEPT)
        which = true() if number is None else deliveries.c.number == number
        putting = update(deliveries).filter_by(trigger=trigger)
        putting = putting.where(which, deliveries.c.state.in_(states), _HAS_EVENT)
        with self._database.transaction() as connection:
            return connection.execute(putting.values(state="waiting", reason="")).rowcount

    def discard(self, trigger: str, state: DeliveryState) -> int:
        which = (deliveries.c.trigger == trigger) & (deliveries.c.state == state) & _HAS_EVENT
        with self._database.transaction() as connection:
            _lock(connection, trigger)
            return _drop_events(connection, which, state="skipped", reason="It was discarded.")


def add(connection: Connection, workflow: str, trigger: str, new: NewDelivery) -> StoredDelivery:
    """With the trigger's row locked. An event that was refused may be sent again, put right."""
    key = _key(new.id)
    if (earlier := _find(connection, trigger, key)) and earlier.state != "refused":
        return earlier
    run = earlier.run if earlier else str(ULID())
    if earlier:
        is_still_refused = (deliveries.c.run == run) & (deliveries.c.state == "refused")
        if not connection.execute(delete(deliveries).where(is_still_refused)).rowcount:
            return StoredDelivery(run, "waiting", "")
        files.release(connection, files.event_of(workflow, run))
    event = None if new.event is None else json.dumps(new.event)
    size = len(event) + sum(map(len, new.contents.values())) if event else 0
    row = _row(workflow, trigger, key, new.state, new.summary, new.reason)
    connection.execute(insert(deliveries), row | {"run": run, "event": event, "size": size})
    files.hold(connection, files.event_of(workflow, run), new.contents)
    if most := EVENTS_KEPT.get(new.state):
        _drop_events(connection, _beyond(most, trigger, new.state) & _HAS_EVENT)
    return StoredDelivery(run, new.state, new.reason)


def refuse_waiting(connection: Connection, trigger: str, reason: str) -> None:
    refusing = update(deliveries).filter_by(trigger=trigger).where(_IS_WAITING)
    connection.execute(refusing.values(state="refused", reason=reason))


def erase_for_runs(connection: Connection, runs: Sequence[str]) -> None:
    """Their rows stay, or a redelivery would bring a deleted run back."""
    _erase(connection, deliveries.c.run.in_(runs))


def expire_some(retention: datetime | None, connection: Connection) -> int:
    """Erases those from before `retention`, and forgets the old. Gives 0 once none is left."""
    forgotten = datetime.now(UTC) - REMEMBERED
    is_expired = deliveries.c.received < forgotten
    if retention:
        is_expired |= (deliveries.c.received < retention) & (deliveries.c.state != _ERASED)
    query = select(deliveries.c.number).where(is_expired, ~_IS_WAITING).limit(ROWS_AT_ONCE)
    if numbers := connection.scalars(query).all():
        which = deliveries.c.number.in_(numbers) & ~_IS_WAITING
        _erase(connection, which)
        is_useless = (deliveries.c.received < forgotten) | deliveries.c.run.is_(None)
        connection.execute(delete(deliveries).where(which, is_useless))
    return len(numbers)


def plain(text: str, length: int) -> str:
    """Outside text on one line, as either database can hold it."""
    return " ".join(text[:length].replace("\0", " ").split()).encode(errors="replace").decode()


def _lock(connection: Connection, trigger: str) -> str:
    """Gives its workflow."""
    locking = update(triggers).filter_by(id=trigger).values(revision=triggers.c.revision)
    if not (workflow := connection.scalar(locking.returning(triggers.c.workflow))):
        raise NotFound("This workflow has been deleted.")
    return workflow


def _key(id: str) -> str:
    return hashlib.sha256(id.encode(errors="surrogatepass")).hexdigest()


def _find(connection: Connection, trigger: str, key: str) -> StoredDelivery | None:
    query = select(*deliveries.c["run", "state", "reason"]).filter_by(trigger=trigger, key=key)
    return StoredDelivery(*row) if (row := connection.execute(query).first()) else None


def _row(
    workflow: str, trigger: str, key: str, state: DeliveryState, summary: str, reason: str
) -> dict[str, Any]:
    return {
        "workflow": workflow,
        "trigger": trigger,
        "key": key,
        "state": state,
        "summary": plain(summary, SUMMARY_LENGTH),
        "reason": plain(reason, REASON_LENGTH),
        "received": datetime.now(UTC),
        "count": 1,
        "size": 0,
    }


def _is_full(connection: Connection, trigger: str) -> bool:
    query = select(func.count(), func.coalesce(func.sum(deliveries.c.size), 0))
    query = query.where(deliveries.c.trigger == trigger, _IS_WAITING)
    count, size = connection.execute(query).one()
    return count >= MAX_WAITING or size >= MAX_WAITING_BYTES


def _beyond(most: int, trigger: str, state: str) -> ColumnElement[bool]:
    """The newest of those that come after a trigger's latest `most` in that state."""
    query = select(deliveries.c.number).filter_by(trigger=trigger, state=state).correlate(None)
    query = query.order_by(deliveries.c.number.desc()).offset(most).limit(ROWS_AT_ONCE)
    return deliveries.c.number.in_(query)


def _erase(connection: Connection, which: ColumnElement[bool]) -> None:
    _drop_events(connection, which, state=_ERASED, summary="", reason="")


def _drop_events(connection: Connection, which: ColumnElement[bool], **also: str) -> int:
    dropping = update(deliveries).where(which).values(event=None, size=0, **also)
    rows = connection.execute(dropping.returning(*deliveries.c["workflow", "run"])).all()
    for row in rows:
        files.release(connection, files.event_of(row.workflow, row.run))
    return len(rows)
