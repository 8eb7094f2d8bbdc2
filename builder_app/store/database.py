"""The database in the data folder. It is made or migrated when it is first used."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, Insert, Table, create_engine, event
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

from builder_app.store import migrations
from builder_app.template.problems import Refusal

BUSY_SECONDS = 30
"""How long to wait for another process's transaction."""


class StoreError(Refusal):
    def __init__(self, home: Path, cause: object) -> None:
        super().__init__(
            f"Cannot use the data folder {home}: {cause}. Check that it can be written to and "
            "that the disk has room, or set WAYLINE_HOME to another folder."
        )


class Database:
    def __init__(self, home: Path) -> None:
        self.home = home
        self._engine: Engine | None = None
        self._opening = threading.Lock()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Takes SQLite's write lock only at the first write, so readers never wait."""
        try:
            with (self._engine or self._open()).begin() as connection:
                yield connection
        except DBAPIError as error:
            raise StoreError(self.home, error.orig) from error
        except OSError as error:
            raise StoreError(self.home, error.strerror) from error

    def open(self) -> None:
        """Raises now the Refusal that the first use would."""
        if not self._engine:
            with self.transaction():
                pass

    def close(self) -> None:
        if self._engine:
            self._engine.dispose()
            self._engine = None

    def _open(self) -> Engine:
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._opening, FileLock(self.home / "wayline.db.lock"):
            self._engine = self._engine or _migrated(self.home / "wayline.db")
            return self._engine


def _migrated(file: Path) -> Engine:
    url = URL.create("sqlite", database=str(file))
    engine = create_engine(url, connect_args={"timeout": BUSY_SECONDS})
    event.listen(engine, "connect", _configure)
    try:
        with engine.begin() as connection:
            if not migrations.is_current(connection):
                # The driver would commit each CREATE by itself, and a crash leave half the tables.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                migrations.upgrade(connection)
    except BaseException:
        engine.dispose()
        raise
    return engine


def _configure(connection: Any, _: object) -> None:
    # NORMAL loses nothing when a process is killed; a power cut may cost the last commits.
    for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def insert_if_new(table: Table) -> Insert:
    return sqlite.insert(table).on_conflict_do_nothing()


def upsert(table: Table, **values: Any) -> Insert:
    statement = sqlite.insert(table).values(values)
    return statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)
