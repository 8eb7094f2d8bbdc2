"""Drafts' triggers that wait for one event. They are rows, since any server may get that event."""

import json
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, select, update

from builder_app.dataclass import dataclass
from builder_app.off_loop import off_loop
from builder_app.store import files
from builder_app.store.database import Database, upsert
from builder_app.store.tables.triggers import listens
from builder_app.store.triggers.deliveries import REASON_LENGTH, SUMMARY_LENGTH, NewDelivery, plain

LISTENS_FOR = timedelta(minutes=15)
CAUGHT_KEPT = timedelta(hours=12)


@dataclass(frozen=True)
class Listen:
    """`ListenRow` explains the fields."""

    trigger: str
    workflow: str
    name: str
    until: datetime
    polled: datetime | None
    cursor: dict[str, Any] | None
    note: str
    summary: str
    event: dict[str, Any] | None

    @property
    def is_open(self) -> bool:
        return self.event is None and self.until > datetime.now(UTC)


@off_loop
class Listens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, trigger: str, workflow: str, name: str) -> Listen:
        """In place of any earlier one, and of what that caught."""
        until = datetime.now(UTC) + LISTENS_FOR
        listen = Listen(trigger, workflow, name, until, None, None, "", "", None)
        with self._database.transaction() as connection:
            _remove(connection, (listens.c.trigger == trigger) | _is(workflow, name))
            connection.execute(upsert(listens, **vars(listen)))
        return listen

    def named(self, workflow: str, name: str) -> Listen | None:
        return self._first(_is(workflow, name))

    def names(self, workflow: str) -> dict[str, str]:
        """The name under which each trigger listens, by its id."""
        query = select(*listens.c["trigger", "name"]).filter_by(workflow=workflow)
        with self._database.transaction() as connection:
            return {row.trigger: row.name for row in connection.execute(query)}

    def rename(self, trigger: str, name: str) -> None:
        self._change(listens.c.trigger == trigger, name=name)

    def open_on(self, trigger: str) -> Listen | None:
        return self._first(_is_open(trigger))

    def claim_poll(self, listen: Listen) -> bool:
        """False if another page has polled since it was read."""
        is_same = listens.c.polled.is_not_distinct_from(listen.polled)
        return self._change(_is_open(listen.trigger) & is_same, polled=datetime.now(UTC))

    def advance(self, trigger: str, cursor: dict[str, Any]) -> None:
        self._change(_is_open(trigger), cursor=json.dumps(cursor), note="")

    def note(self, trigger: str, note: str) -> None:
        self._change(_is_open(trigger), note=plain(note, REASON_LENGTH))

    def catch(self, listen: Listen, new: NewDelivery) -> None:
        """Only the first is kept."""
        catching = update(listens).where(_is_open(listen.trigger))
        catching = catching.values(
            event=json.dumps(new.event),
            summary=plain(new.summary, SUMMARY_LENGTH),
            note="",
            until=datetime.now(UTC) + CAUGHT_KEPT,
        )
        with self._database.transaction() as connection:
            if connection.execute(catching).rowcount:
                files.hold(
                    connection, files.event_of(listen.workflow, listen.trigger), new.contents
                )

    def stop(self, workflow: str, name: str) -> None:
        """What has been caught stays."""
        with self._database.transaction() as connection:
            _remove(connection, _is(workflow, name) & listens.c.event.is_(None))

    def _change(self, which: ColumnElement[bool], **values: Any) -> bool:
        with self._database.transaction() as connection:
            return bool(connection.execute(update(listens).where(which).values(values)).rowcount)

    def _first(self, which: ColumnElement[bool]) -> Listen | None:
        with self._database.transaction() as connection:
            if not (row := connection.execute(select(listens).where(which)).first()):
                return None
        decoded = {name: json.loads(getattr(row, name) or "null") for name in ("cursor", "event")}
        return Listen(**row._asdict() | decoded)


def expire(connection: Connection) -> int:
    is_over = listens.c.until < datetime.now(UTC)
    is_any = connection.scalar(select(listens.c.trigger).where(is_over).limit(1))
    return _remove(connection, is_over) if is_any else 0


def _remove(connection: Connection, which: ColumnElement[bool]) -> int:
    removing = delete(listens).where(which).returning(*listens.c["workflow", "trigger"])
    rows = connection.execute(removing).all()
    for row in rows:
        files.release(connection, files.event_of(row.workflow, row.trigger))
    return len(rows)


def _is(workflow: str, name: str) -> ColumnElement[bool]:
    return (listens.c.workflow == workflow) & (listens.c.name == name)


def _is_open(trigger: str) -> ColumnElement[bool]:
    is_waiting = listens.c.event.is_(None) & (listens.c.until > datetime.now(UTC))
    return (listens.c.trigger == trigger) & is_waiting
