"""Pinned outputs. They are stored apart from the draft, so no version or export can hold one."""

import json

from sqlalchemy import delete, insert, select

from builder_app.off_loop import off_loop
from builder_app.records.workflows import Pin
from builder_app.store import files
from builder_app.store.database import Database
from builder_app.store.tables.workflows import pins
from builder_app.values.files import files_in


@off_loop
class PinStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self, workflow: str) -> dict[str, Pin]:
        with self._database.transaction() as connection:
            rows = connection.execute(select(pins).where(pins.c.workflow == workflow))
            return {row.node: Pin(json.loads(row.output), row.port, row.basis) for row in rows}

    def change(self, workflow: str, changes: dict[str, Pin | None]) -> None:
        """All at once. None removes a node's pin."""
        with self._database.transaction() as connection:
            mine = (pins.c.workflow == workflow, pins.c.node.in_(changes))
            connection.execute(delete(pins).where(*mine))
            for node, pin in changes.items():
                if pin:
                    row = {"output": json.dumps(pin.output), "port": pin.port, "basis": pin.basis}
                    connection.execute(insert(pins), {"workflow": workflow, "node": node, **row})
            outputs = connection.scalars(select(pins.c.output).filter_by(workflow=workflow))
            files.hold_only(connection, workflow, files_in(list(map(json.loads, outputs))))
