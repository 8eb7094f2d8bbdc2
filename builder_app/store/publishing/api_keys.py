"""API keys. Only a hash of each is kept; a key is 256 random bits, so a fast hash is enough."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Row, bindparam, delete, insert, or_, select, update
from ulid import ULID

from builder_app.off_loop import off_loop
from builder_app.records.publishing import ApiKey
from builder_app.store.database import Database
from builder_app.store.tables.publishing import api_keys
from builder_app.store.token_hashes import hashed

USE_NOTED_EVERY = timedelta(minutes=1)

_WITH_HASH = select(api_keys).where(api_keys.c.hash == bindparam("hash"))


@off_loop
class ApiKeyStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self, key: str, name: str, workflow: str | None, scopes: Sequence[str], creator: str | None
    ) -> None:
        statement = insert(api_keys).values(
            id=str(ULID()),
            name=name,
            hash=hashed(key),
            ending=key[-4:],
            workflow=workflow,
            scopes=" ".join(scopes),
            creator=creator,
            created=datetime.now(UTC),
        )
        with self._database.transaction() as connection:
            connection.execute(statement)

    def covering(self, workflow: str) -> Sequence[ApiKey]:
        """The oldest first."""
        covers = or_(api_keys.c.workflow.is_(None), api_keys.c.workflow == workflow)
        query = select(api_keys).where(covers).order_by(api_keys.c.id)
        with self._database.transaction() as connection:
            return list(map(_key, connection.execute(query)))

    def all(self) -> Sequence[ApiKey]:
        with self._database.transaction() as connection:
            return list(map(_key, connection.execute(select(api_keys).order_by(api_keys.c.id))))

    def revoke(self, id: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(api_keys).filter_by(id=id))

    def check(self, presented: str) -> ApiKey | None:
        with self._database.transaction() as connection:
            row = connection.execute(_WITH_HASH, {"hash": hashed(presented)}).first()
        now = datetime.now(UTC)
        if row and (not row.used or now - row.used > USE_NOTED_EVERY):
            with self._database.transaction() as connection:
                connection.execute(update(api_keys).filter_by(id=row.id).values(used=now))
        return _key(row) if row else None


def _key(row: Row[Any]) -> ApiKey:
    scopes = tuple(row.scopes.split())
    return ApiKey(row.id, row.name, row.ending, row.workflow, scopes, row.created, row.used)
