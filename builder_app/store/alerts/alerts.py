"""The alerts that people have set up."""

import json
from typing import Any

from sqlalchemy import delete, insert, select, update
from ulid import ULID

from builder_app.off_loop import off_loop
from builder_app.records.alerts import Alert
from builder_app.store.database import Database
from builder_app.store.tables.alerts import alerts
from builder_app.store.tables.workflows import workflows
from builder_app.trace.payloads import Audience


@off_loop
class AlertStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Alert]:
        """The oldest first, without those of a workflow that is in the bin."""
        query = select(alerts, workflows.c.name).outerjoin(workflows)
        query = query.where(workflows.c.deleted.is_(None)).order_by(alerts.c.id)
        with self._database.transaction() as connection:
            return [
                Alert(
                    row.id,
                    row.kind,
                    row.workflow,
                    row.name or "",
                    json.loads(row.settings),
                    Audience.model_validate_json(row.audience),
                )
                for row in connection.execute(query)
            ]

    def add(
        self, kind: str, workflow: str | None, settings: dict[str, Any], audience: Audience
    ) -> str:
        row = {"id": (id := str(ULID())), "kind": kind, "workflow": workflow}
        with self._database.transaction() as connection:
            connection.execute(insert(alerts), row | _columns(settings, audience))
        return id

    def change(self, id: str, settings: dict[str, Any], audience: Audience) -> None:
        with self._database.transaction() as connection:
            connection.execute(update(alerts).filter_by(id=id).values(_columns(settings, audience)))

    def delete(self, id: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(alerts).filter_by(id=id))


def _columns(settings: dict[str, Any], audience: Audience) -> dict[str, str]:
    return {"settings": json.dumps(settings), "audience": audience.model_dump_json()}
