"""Finds out whether the database takes writes, by making one that leaves no row."""

from sqlalchemy import delete, insert
from ulid import ULID

from builder_app.store.database import Database
from builder_app.store.tables.team import settings

PROBE_CHARACTERS = 32_000
"""About what a small run takes. A full disk may yet have room for less."""


def probe(database: Database) -> None:
    """Raises StoreError."""
    name = f"probe:{ULID()}"
    with database.transaction() as connection:
        connection.execute(insert(settings), {"name": name, "data": "0" * PROBE_CHARACTERS})
        connection.execute(delete(settings).filter_by(name=name))
