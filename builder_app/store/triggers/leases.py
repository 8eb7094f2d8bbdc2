"""Lets one process at a time do a job. A lease that is not renewed passes to another."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import delete, update

from builder_app.off_loop import off_loop
from builder_app.store.database import Database, insert_if_new
from builder_app.store.tables.triggers import leases

LEASE_LIFE = timedelta(seconds=10)


@off_loop
class Leases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def take(self, name: str, holder: str) -> bool:
        now = datetime.now(UTC)
        mine = {"holder": holder, "until": now + LEASE_LIFE}
        # One that ends far ahead was taken before the clock was put back.
        is_over = ~leases.c.until.between(now, now + LEASE_LIFE * 10)
        taking_over = update(leases).where(leases.c.name == name, is_over).values(mine)
        with self._database.transaction() as connection:
            return bool(
                connection.execute(insert_if_new(leases), {"name": name, **mine}).rowcount
                or connection.execute(taking_over).rowcount
            )

    def renew(self, name: str, holder: str) -> None:
        renewing = update(leases).filter_by(name=name, holder=holder)
        with self._database.transaction() as connection:
            connection.execute(renewing.values(until=datetime.now(UTC) + LEASE_LIFE))

    def release(self, name: str, holder: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(leases).filter_by(name=name, holder=holder))
