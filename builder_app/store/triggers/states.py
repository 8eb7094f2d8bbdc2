"""Each trigger's state: whether it is live, how far it has polled, and a webhook's addresses.

A row follows its trigger from release to release, also under another name, and stays when a release
drops it. So its addresses, and what it knows of past events, are there again after a rollback.
"""

import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, exists, insert, select, update
from ulid import ULID

from builder_app.dataclass import dataclass
from builder_app.off_loop import off_loop
from builder_app.store.database import Database, upsert
from builder_app.store.tables.publishing import publications
from builder_app.store.tables.triggers import triggers
from builder_app.store.tables.triggers import webhook_addresses as addresses
from builder_app.store.tables.workflows import workflows
from builder_app.store.triggers import deliveries
from builder_app.store.triggers.deliveries import IS_LIVE, REASON_LENGTH, NewDelivery, plain
from builder_app.template.problems import Refusal

REMOVED = "Its trigger was removed before it could run."
CLOCK_SKEW = timedelta(minutes=1)

_NO_CURSOR = {"cursor": None, "revision": triggers.c.revision + 1}
_NO_ERROR = {"failures": 0, "error": ""}


@dataclass(frozen=True)
class Declared:
    """A trigger of a template."""

    name: str
    kind: str
    source: str
    is_polled: bool


@dataclass(frozen=True)
class TriggerState:
    """`TriggerRow` explains the fields."""

    id: str
    workflow: str
    name: str
    kind: str
    source: str
    is_paused: bool
    revision: int
    cursor: dict[str, Any] | None
    failures: int
    error: str
    is_live: bool


_STATES = (
    select(*triggers.c[*list(TriggerState.__dataclass_fields__)[:-1]], IS_LIVE.label("is_live"))
    .join(publications, publications.c.workflow == triggers.c.workflow)
    .join(workflows, workflows.c.id == triggers.c.workflow)
)


@off_loop
class TriggerStates:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, workflow: str) -> list[TriggerState]:
        with self._database.transaction() as connection:
            return _of(connection, workflow)

    def at(self, path: str) -> TriggerState | None:
        query = _STATES.join(addresses).where(addresses.c.path == path)
        with self._database.transaction() as connection:
            return next(iter(_find(connection, query)), None)

    def due(self, now: datetime, only: str | None = None) -> list[TriggerState]:
        """With those that were last polled before the clock was put back."""
        is_due = (triggers.c.due <= now) | (triggers.c.polled > now + CLOCK_SKEW)
        query = _STATES.where(is_due, IS_LIVE, ~triggers.c.is_paused)
        with self._database.transaction() as connection:
            return _find(connection, query.where(triggers.c.id == only) if only else query)

    def live_workflows(self) -> set[str]:
        """Those with a live trigger."""
        query = _STATES.where(IS_LIVE).with_only_columns(triggers.c.workflow)
        with self._database.transaction() as connection:
            return set(connection.scalars(query))

    def paused_publications(self) -> Sequence[str]:
        query = _STATES.where(IS_LIVE, triggers.c.is_paused).with_only_columns(publications.c.name)
        with self._database.transaction() as connection:
            return connection.scalars(query.distinct().order_by(publications.c.name)).all()

    def reserve(self, workflow: str, draft: Sequence[Declared], name: str) -> str:
        """The id of a row for one of a draft's triggers, with the address that it will have."""
        wanted = next(each for each in draft if each.name == name)
        with self._database.transaction() as connection:
            published = _lock(connection, workflow)
            known = matched(_of(connection, workflow), draft).get(name)
            id = known.id if known else _add(connection, workflow, wanted)
            _follow_draft(connection, id, published, wanted)
        return id

    def follow_draft(self, state: TriggerState, drafted: Declared) -> None:
        """For one that was reserved, and has since been given another name or source."""
        with self._database.transaction() as connection:
            _follow_draft(connection, state.id, _lock(connection, state.workflow), drafted)

    def pause(self, id: str) -> None:
        self._change(triggers.c.id == id, is_paused=True)

    def resume(self, id: str, *, keeps_cursor: bool) -> None:
        with self._database.transaction() as connection:
            changes = _NO_ERROR if keeps_cursor else _NO_ERROR | _NO_CURSOR
            connection.execute(update(triggers).filter_by(id=id).values(is_paused=False, **changes))
            polling = update(triggers).filter_by(id=id).where(triggers.c.due.is_not(None))
            connection.execute(polling.values(due=datetime.now(UTC)))

    def record_poll(
        self,
        before: TriggerState,
        found: Sequence[NewDelivery],
        cursor: dict[str, Any],
        polled: datetime,
        due: datetime,
    ) -> None:
        """The events and the cursor that follows them are stored together, or neither is."""
        advancing = update(triggers).where(_is_unchanged(before))
        advancing = advancing.values(
            cursor=json.dumps(cursor), revision=before.revision + 1, polled=polled, due=due
        )
        with self._database.transaction() as connection:
            if connection.execute(advancing.values(_NO_ERROR)).rowcount:
                for each in found:
                    deliveries.add(connection, before.workflow, before.id, each)

    def record_failure(
        self, before: TriggerState, error: str, polled: datetime, due: datetime
    ) -> None:
        failure = {"error": plain(error, REASON_LENGTH), "failures": before.failures + 1}
        self._change(_is_unchanged(before), polled=polled, due=due, **failure)

    def _change(self, which: ColumnElement[bool], **values: Any) -> None:
        with self._database.transaction() as connection:
            connection.execute(update(triggers).where(which).values(values))


def matched(
    states: Sequence[TriggerState], declared: Sequence[Declared]
) -> dict[str, TriggerState]:
    """By their declared names. One that has gone is a new one with its source, renamed."""
    names = {each.name for each in declared}
    found = {state.name: state for state in states if state.name in names}
    gone = sorted((s for s in states if s.name not in names), key=lambda state: not state.is_live)
    for new in (each for each in declared if each.name not in found):
        if state := next((state for state in gone if state.source == new.source), None):
            found[new.name] = state
            gone.remove(state)
    return found


def follow_release(connection: Connection, workflow: str, declared: Sequence[Declared]) -> None:
    """Makes these the workflow's live triggers."""
    published, states = _lock(connection, workflow), _of(connection, workflow)
    known = matched(states, declared)
    for gone in (state for state in states if state not in known.values()):
        ending = {"is_released": False, "due": None, "polled": None, **_NO_CURSOR}
        connection.execute(update(triggers).filter_by(id=gone.id).values(ending))
        deliveries.refuse_waiting(connection, gone.id, REMOVED)
    for each in declared:
        state = known.get(each.name)
        id = state.id if state else _add(connection, workflow, each)
        if state and state.kind != each.kind:
            deliveries.refuse_waiting(connection, id, REMOVED)
        values = {"name": each.name, "kind": each.kind, "source": each.source}
        values |= {"is_released": True, "polled": None}
        values |= {"due": datetime.now(UTC) if each.is_polled else None, **_NO_ERROR}
        if not (state and state.is_live and state.source == each.source):
            values |= _NO_CURSOR
        connection.execute(update(triggers).filter_by(id=id).values(values))
        if not each.is_polled:
            _give_address(connection, id, f"{published}/{each.name}")


def follow_renaming(connection: Connection, workflow: str, name: str) -> None:
    """Gives each of a publication's addresses under its new name too."""
    query = select(addresses).join(triggers).where(triggers.c.workflow == workflow)
    for path, trigger in connection.execute(query.order_by(triggers.c.is_released)).all():
        _give_address(connection, trigger, "".join((name, *path.partition("/")[1:])))


def forget_cursors(connection: Connection, workflow: str) -> None:
    """What arrives while a workflow is in the bin is not new when it comes back."""
    connection.execute(update(triggers).filter_by(workflow=workflow).values(_NO_CURSOR))


def is_in_others_addresses(name: str, workflow: str) -> ColumnElement[bool]:
    """Another workflow was once published under this name, and its webhooks still answer there."""
    is_under = (addresses.c.path == name) | addresses.c.path.startswith(f"{name}/", autoescape=True)
    is_others = (triggers.c.workflow != workflow) & triggers.c.is_released
    return exists().where(is_under, addresses.c.trigger == triggers.c.id, is_others)


def _lock(connection: Connection, workflow: str) -> str:
    """Gives the published name."""
    locking = update(publications).filter_by(workflow=workflow).values(meter=publications.c.meter)
    return connection.execute(locking.returning(publications.c.name)).scalar_one()


def _add(connection: Connection, workflow: str, new: Declared) -> str:
    id = str(ULID())
    row = {"id": id, "workflow": workflow, "name": new.name, "source": new.source}
    row |= {"kind": new.kind, "is_released": False, "is_paused": False, "revision": 0, **_NO_ERROR}
    connection.execute(insert(triggers), row)
    return id


def _follow_draft(connection: Connection, id: str, published: str, drafted: Declared) -> None:
    is_idle = (triggers.c.id == id) & ~triggers.c.is_released
    connection.execute(update(triggers).where(is_idle).values(source=drafted.source))
    if not drafted.is_polled:
        _ensure_free(connection, id, f"{published}/{drafted.name}")
        _give_address(connection, id, f"{published}/{drafted.name}")


def _ensure_free(connection: Connection, trigger: str, path: str) -> None:
    """A draft must not take an address from a trigger whose senders may still use it."""
    others = select(triggers.c.name).join(addresses).where(addresses.c.path == path)
    if other := connection.scalar(others.where(triggers.c.is_released, triggers.c.id != trigger)):
        raise Refusal(f"/hooks/{path} is still an address of {other}. Give this one another name.")


def _give_address(connection: Connection, trigger: str, path: str) -> None:
    connection.execute(upsert(addresses, path=path, trigger=trigger))


def _is_unchanged(state: TriggerState) -> ColumnElement[bool]:
    return (triggers.c.id == state.id) & (triggers.c.revision == state.revision)


def _of(connection: Connection, workflow: str) -> list[TriggerState]:
    query = _STATES.where(triggers.c.workflow == workflow)
    return _find(connection, query.order_by(triggers.c.id))


def _find(connection: Connection, query: Select[Any]) -> list[TriggerState]:
    return [
        TriggerState(**row._asdict() | {"cursor": json.loads(row.cursor or "null")})
        for row in connection.execute(query)
    ]
