"""The results of nodes that have `cache` set, by their fingerprints."""

import asyncio
import json
from contextlib import suppress
from datetime import UTC, datetime

from pydantic_core import to_json
from sqlalchemy import select

from builder_app.services import Outcome
from builder_app.store.database import Database, StoreError, upsert
from builder_app.store.tables import cache


class NodeCache:
    """A cache that cannot be reached is one that misses; the journal reports the fault."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, fingerprint: str, max_age: float | None) -> Outcome | None:
        with suppress(StoreError):
            return await asyncio.to_thread(self._read, fingerprint, max_age)

    async def put(self, fingerprint: str, outcome: Outcome) -> None:
        with suppress(StoreError):
            await asyncio.to_thread(self._write, fingerprint, outcome)

    def _read(self, fingerprint: str, max_age: float | None) -> Outcome | None:
        with self._database.transaction() as connection:
            row = connection.execute(select(cache).filter_by(fingerprint=fingerprint)).first()
        if not row:
            return None
        age = (datetime.now(UTC) - row.stored).total_seconds()
        is_fresh = max_age is None or age <= max_age
        return Outcome(json.loads(row.output), row.port) if is_fresh else None

    def _write(self, fingerprint: str, outcome: Outcome) -> None:
        row = {"port": outcome.port, "output": to_json(outcome.output).decode()}
        with self._database.transaction() as connection:
            connection.execute(
                upsert(cache, fingerprint=fingerprint, stored=datetime.now(UTC), **row)
            )
