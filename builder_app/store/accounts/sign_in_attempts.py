"""Counts attempts to sign in. They are rows, so that all servers share one count."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import delete, update

from builder_app.off_loop import off_loop
from builder_app.records.team import Throttled
from builder_app.store.database import Database, insert_on_conflict
from builder_app.store.tables.team import attempts
from builder_app.store.token_hashes import hashed

WINDOW = timedelta(minutes=15)


@off_loop
class Attempts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def count(self, subject: str, most: int) -> None:
        """Call it before checking the password, so that concurrent attempts all count."""
        now = datetime.now(UTC)
        first = {"subject": _key(subject), "made": 1, "expires": now + WINDOW}
        counted = (
            insert_on_conflict(attempts)
            .values(first)
            .on_conflict_do_update(
                index_elements=[attempts.c.subject], set_={"made": attempts.c.made + 1}
            )
        )
        with self._database.transaction() as connection:
            connection.execute(delete(attempts).where(attempts.c.expires <= now))
            row = connection.execute(counted.returning(attempts)).one()
        if row.made > most:
            raise Throttled(row.expires - now)

    def take_back(self, subject: str) -> None:
        one_less = update(attempts).values(made=attempts.c.made - 1)
        with self._database.transaction() as connection:
            connection.execute(one_less.filter_by(subject=_key(subject)))

    def forget(self, subject: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(attempts).filter_by(subject=_key(subject)))


def _key(subject: str) -> str:
    """Hashed, because people type their password into the wrong field."""
    return hashed(subject)
