"""The results of nodes that have `cache` set, by their fingerprints."""

import asyncio
import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from pydantic_core import to_json
from sqlalchemy import delete, func, select

from builder_app.off_loop import off_loop
from builder_app.records.errors import StoreError
from builder_app.services import Cached, Outcome
from builder_app.store.database import Database, upsert
from builder_app.store.tables.runs import cache
from builder_app.trace.payloads import Source

_FOR_GOOD = timedelta(days=100 * 365).total_seconds()


@off_loop
class NodeCache:
    """A cache that cannot be reached is one that misses; the journal reports the fault."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, fingerprint: str, max_age: float | None) -> Cached | None:
        with suppress(StoreError):
            return await asyncio.to_thread(self._read, fingerprint, max_age)

    async def put(self, fingerprint: str, entry: Cached, lifetime: float | None) -> None:
        with suppress(StoreError):
            await asyncio.to_thread(self._write, fingerprint, entry, lifetime)

    def count(self) -> int:
        query = select(func.count()).where(cache.c.expires > datetime.now(UTC))
        with self._database.transaction() as connection:
            return connection.scalar(query) or 0

    def clear(self) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(cache))

    def _read(self, fingerprint: str, max_age: float | None) -> Cached | None:
        with self._database.transaction() as connection:
            row = connection.execute(select(cache).filter_by(fingerprint=fingerprint)).first()
        now = datetime.now(UTC)
        if not row or row.expires <= now:
            return None
        age = (now - row.stored).total_seconds()
        source = Source(kind="cache", run=row.run, step=row.step, age=round(age, 3))
        is_fresh = max_age is None or age <= max_age
        return Cached(Outcome(json.loads(row.output), row.port), source) if is_fresh else None

    def _write(self, fingerprint: str, entry: Cached, lifetime: float | None) -> None:
        now = datetime.now(UTC)
        expires = now + timedelta(seconds=min(lifetime or _FOR_GOOD, _FOR_GOOD))
        row = {"port": entry.outcome.port, "output": to_json(entry.outcome.output).decode()}
        row |= {"run": entry.source.run, "step": entry.source.step}
        with self._database.transaction() as connection:
            connection.execute(delete(cache).where(cache.c.expires <= now))
            connection.execute(
                upsert(cache, fingerprint=fingerprint, stored=now, expires=expires, **row)
            )
