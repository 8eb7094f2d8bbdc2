"""Named JSON values."""

import json
from typing import Any

from sqlalchemy import bindparam, delete, select

from builder_app.off_loop import off_loop
from builder_app.store.database import Database, insert_if_new, upsert
from builder_app.store.tables.team import settings

_SETTING = select(settings.c.data).where(settings.c.name == bindparam("name"))


@off_loop
class SettingStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, name: str) -> Any:
        """None if it was never set."""
        with self._database.transaction() as connection:
            return json.loads(connection.scalar(_SETTING, {"name": name}) or "null")

    def put(self, name: str, value: Any) -> None:
        with self._database.transaction() as connection:
            connection.execute(upsert(settings, name=name, data=json.dumps(value)))

    def get_or_put(self, name: str, value: Any) -> Any:
        """Processes that race to do this all get the same value."""
        with self._database.transaction() as connection:
            connection.execute(insert_if_new(settings), {"name": name, "data": json.dumps(value)})
        return self.get(name)

    def under(self, prefix: str) -> dict[str, Any]:
        """All whose names start so, by the rest of the name."""
        query = select(settings).where(settings.c.name.startswith(prefix, autoescape=True))
        with self._database.transaction() as connection:
            rows = connection.execute(query).all()
        return {row.name.removeprefix(prefix): json.loads(row.data) for row in rows}

    def delete(self, name: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(settings).filter_by(name=name))
