"""Connections as plain data. Their credentials are encrypted on the way in."""

import json
from dataclasses import field
from typing import Any

from sqlalchemy import delete, select, update
from ulid import ULID

from builder_app.dataclass import dataclass
from builder_app.off_loop import off_loop
from builder_app.store.database import Database, upsert
from builder_app.store.tables.connections import connections
from builder_app.store.vault import Vault


@dataclass(frozen=True)
class StoredConnection:
    kind: str
    settings: dict[str, Any]
    credentials: dict[str, str] = field(repr=False)
    discovered: dict[str, Any]
    lost: tuple[str, ...] = ()
    """The names of the credentials whose key is lost."""
    last_test: dict[str, Any] = field(default_factory=dict)
    revision: str = field(default_factory=lambda: str(ULID()))


@off_loop
class ConnectionStore:
    def __init__(self, database: Database) -> None:
        self._database, self._vault = database, Vault(database.home)

    def stamps(self) -> dict[str, str]:
        """By name, in order. Each changes whenever its row does."""
        query = select(*connections.c["name", "stamp"]).order_by(connections.c.name)
        with self._database.transaction() as connection:
            return {row.name: row.stamp for row in connection.execute(query)}

    def get(self, name: str) -> StoredConnection | None:
        with self._database.transaction() as connection:
            row = connection.execute(select(connections).filter_by(name=name)).first()
        if not row:
            return None
        opened = {k: self._vault.unseal(v) for k, v in json.loads(row.credentials).items()}
        return StoredConnection(
            row.kind,
            json.loads(row.settings),
            {key: value for key, value in opened.items() if value is not None},
            json.loads(row.discovered),
            tuple(key for key, value in opened.items() if value is None),
            json.loads(row.last_test),
            row.revision,
        )

    def put(self, name: str, stored: StoredConnection) -> None:
        sealed = {key: self._vault.seal(value) for key, value in stored.credentials.items()}
        row = upsert(
            connections,
            name=name,
            kind=stored.kind,
            revision=stored.revision,
            stamp=str(ULID()),
            settings=json.dumps(stored.settings),
            credentials=json.dumps(sealed),
            discovered=json.dumps(stored.discovered),
            last_test=json.dumps(stored.last_test),
        )
        with self._database.transaction() as connection:
            connection.execute(row)

    def note(self, name: str, revision: str, **found: dict[str, Any]) -> None:
        """Sets `discovered` or `last_test`, unless the connection has been changed meanwhile."""
        values = {column: json.dumps(value) for column, value in found.items()}
        change = update(connections).filter_by(name=name, revision=revision)
        with self._database.transaction() as connection:
            connection.execute(change.values(stamp=str(ULID()), **values))

    def delete(self, name: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(connections).filter_by(name=name))
