"""Whole OpenAPI descriptions, which are large, and are read only to choose operations."""

import json
import time
import zlib
from dataclasses import field
from typing import Any

from sqlalchemy import delete, insert, or_, select, update
from ulid import ULID

from builder_app.dataclass import dataclass
from builder_app.off_loop import off_loop
from builder_app.store.database import Database
from builder_app.store.tables.connections import api_descriptions as descriptions
from builder_app.store.tables.connections import connections
from builder_app.store.vault import Vault

UNUSED_SECONDS = 86_400
"""How long one is kept that no connection has taken."""


@dataclass(frozen=True)
class StoredDescription:
    document: dict[str, Any]
    address: str = field(repr=False)
    """Where it was fetched from, if it was. It is encrypted, since it may hold a key."""


@off_loop
class DescriptionStore:
    def __init__(self, database: Database) -> None:
        self._database, self._vault = database, Vault(database.home)

    def add(self, stored: StoredDescription) -> str:
        """Gives its id."""
        id, now, row = str(ULID()), time.time(), descriptions.c
        packed = zlib.compress(json.dumps(stored.document, separators=(",", ":")).encode(), 3)
        address = stored.address and self._vault.seal(stored.address)
        is_stale = row.connection.is_(None) & (row.created < now - UNUSED_SECONDS)
        with self._database.transaction() as connection:
            connection.execute(delete(descriptions).where(is_stale))
            values = {"id": id, "created": now, "address": address, "document": packed}
            connection.execute(insert(descriptions).values(values))
        return id

    def get(self, id: str) -> StoredDescription | None:
        with self._database.transaction() as connection:
            row = connection.execute(select(descriptions).filter_by(id=id)).first()
        if not row:
            return None
        address = (row.address and self._vault.unseal(row.address)) or ""
        return StoredDescription(json.loads(zlib.decompress(row.document)), address)

    def attach(self, name: str, id: str, discovered: dict[str, Any]) -> bool:
        """Makes it the connection's only one, together with what is chosen from it.

        False if it has been replaced meanwhile, or is another connection's.
        """
        row = descriptions.c
        is_free = or_(row.connection.is_(None), row.connection == name)
        change = update(connections).filter_by(name=name)
        with self._database.transaction() as connection:
            # First, so that two changes to one connection take turns.
            if not connection.execute(change.values(stamp=str(ULID()))).rowcount:
                return False
            taken = update(descriptions).where(row.id == id, is_free).values(connection=name)
            if not connection.execute(taken).rowcount:
                return False
            connection.execute(delete(descriptions).where(row.connection == name, row.id != id))
            connection.execute(change.values(discovered=json.dumps(discovered)))
        return True
