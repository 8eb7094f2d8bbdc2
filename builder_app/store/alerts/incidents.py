"""Incidents and their messages.

Every server checks every alert. An incident fires or ends by an update that only one of them can
make, and its messages are stored in the same transaction, so they are stored once.
"""

from collections.abc import Collection
from dataclasses import asdict, fields
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Select, Update, delete, exists, insert, select, update
from ulid import ULID

from builder_app.off_loop import off_loop
from builder_app.records.alerts import AlertMessage, Incident, Trouble
from builder_app.store.database import Database, insert_if_new
from builder_app.store.outbox import OutboxStore, new_messages
from builder_app.store.tables.alerts import alert_messages as messages
from builder_app.store.tables.alerts import alerts, incidents
from builder_app.store.tables.workflows import workflows
from builder_app.trace.payloads import Audience

_TROUBLE = [each.name for each in fields(Trouble)]
_TIMES = ("noticed", "fired", "cleared", "ended")


@off_loop
class IncidentStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def open(self, alert: str) -> list[Incident]:
        return self._read(select(incidents).filter_by(alert=alert, is_open=True))

    def get(self, id: str) -> Incident | None:
        return next(iter(self._read(select(incidents).filter_by(id=id))), None)

    def firing(self, workflow: str | None) -> list[Incident]:
        """The newest first."""
        query = _about(workflow).where(incidents.c.is_open, incidents.c.fired.is_not(None))
        return self._read(query.order_by(incidents.c.fired.desc(), incidents.c.id))

    def ended(self, workflow: str | None, limit: int) -> list[Incident]:
        """The newest first."""
        query = _about(workflow).where(incidents.c.is_open.is_(None))
        return self._read(query.order_by(incidents.c.ended.desc(), incidents.c.id).limit(limit))

    def notice(self, alert: str, trouble: Trouble, now: datetime) -> Incident | None:
        """None if another server has just done so."""
        row = {"id": (id := str(ULID())), "alert": alert, "is_open": True, "noticed": now}
        with self._database.transaction() as connection:
            is_new = connection.execute(insert_if_new(incidents), row | _columns(trouble)).rowcount
        return Incident(id, alert, trouble, now, None, None, None) if is_new else None

    def forget(self, id: str) -> None:
        """One that passed before it fired."""
        with self._database.transaction() as connection:
            connection.execute(delete(incidents).filter_by(id=id, fired=None))

    def fire(self, id: str, trouble: Trouble, audience: Audience, now: datetime) -> None:
        firing = update(incidents).filter_by(id=id, fired=None)
        self._tell(firing.values(fired=now, **_columns(trouble)), id, audience, is_end=False)

    def set_cleared(self, id: str, cleared: datetime | None) -> None:
        change = update(incidents).filter_by(id=id, is_open=True).values(cleared=cleared)
        with self._database.transaction() as connection:
            connection.execute(change)

    def end(self, incident: Incident, audience: Audience, now: datetime) -> None:
        """Unless another server has found it again meanwhile."""
        ending = update(incidents).filter_by(id=incident.id, is_open=True, cleared=incident.cleared)
        self._tell(ending.values(is_open=None, ended=now), incident.id, audience, is_end=True)

    def delete_ended(self, before: datetime) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(incidents).where(incidents.c.ended < before))

    def _tell(self, change: Update, id: str, audience: Audience, *, is_end: bool) -> None:
        with self._database.transaction() as connection:
            if connection.execute(change).rowcount:
                rows = new_messages(audience, incident=id, is_end=is_end)
                connection.execute(insert(messages), rows)

    def _read(self, query: Select[Any]) -> list[Incident]:
        with self._database.transaction() as connection:
            rows = connection.execute(query).mappings().all()
        return [
            Incident(
                row["id"],
                row["alert"],
                Trouble(*(row[name] for name in _TROUBLE)),
                *(row[name] for name in _TIMES),
            )
            for row in rows
        ]


@off_loop
class AlertMessages(OutboxStore):
    def __init__(self, database: Database) -> None:
        super().__init__(database, messages)

    def due(self) -> list[AlertMessage]:
        """Nobody hears of an end while the message about its start may yet come after it."""
        start = messages.alias()
        is_early = messages.c.is_end & exists().where(
            *(start.c[name] == messages.c[name] for name in ("incident", "connection", "to")),
            ~start.c.is_end,
            start.c.next_try.is_not(None),
        )
        return self._read(messages.c.next_try <= datetime.now(UTC), ~is_early)

    def of(self, incidents: Collection[str]) -> list[AlertMessage]:
        return self._read(messages.c.incident.in_(incidents))

    def readdress(self, alert: str, audience: Audience) -> None:
        """An alert's messages that are still to go, go now to those of these who have had none."""
        own = messages.c.incident.in_(select(incidents.c.id).filter_by(alert=alert))
        taking = delete(messages).where(own).filter_by(state="waiting")
        with self._database.transaction() as connection:
            taken = connection.execute(taking.returning(*messages.c["incident", "is_end"])).all()
            for which in (row._asdict() for row in set(taken)):
                others = select(messages.c.to).filter_by(**which, connection=audience.connection)
                told = set(connection.scalars(others))
                if rows := [
                    row for row in new_messages(audience, **which) if row["to"] not in told
                ]:
                    connection.execute(insert(messages), rows)

    def _read(self, *conditions: ColumnElement[bool]) -> list[AlertMessage]:
        query = select(messages).where(*conditions).order_by(messages.c.id)
        with self._database.transaction() as connection:
            return [AlertMessage(**row._asdict()) for row in connection.execute(query)]


def _about(workflow: str | None) -> Select[Any]:
    """Of one workflow, also if an alert about all found them, or of all that are not in the bin."""
    tables = incidents.join(alerts).outerjoin(workflows)
    query = select(incidents).select_from(tables).where(workflows.c.deleted.is_(None))
    if not workflow:
        return query
    is_subject = incidents.c.subject.startswith(workflow, autoescape=True)
    return query.where((alerts.c.workflow == workflow) | is_subject)


def _columns(trouble: Trouble) -> dict[str, str]:
    return {name: text.replace("\0", "") for name, text in asdict(trouble).items()}
