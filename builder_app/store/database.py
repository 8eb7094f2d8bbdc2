"""The database: SQLite in the data folder, or PostgreSQL. It is made or migrated on first use."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from sqlalchemy import Connection, Engine, Insert, Table
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from builder_app.off_loop import off_loop
from builder_app.records.errors import StoreError
from builder_app.store.sqlite import SqliteFile, syncing

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql

ROWS_AT_ONCE = 256

T = TypeVar("T")


class Space(Protocol):
    """How one kind of database frees the space of deleted rows.

    Each method may raise StoreError.
    """

    def prepare(self) -> None: ...

    def step(
        self, transaction: AbstractContextManager[Connection]
    ) -> AbstractContextManager[Connection]:
        """Wraps one of a deletion's many transactions."""
        ...

    def reclaim(self) -> bool:
        """Clears up after deleted rows. False if some of that must wait for room on the disk."""
        ...


class Backend(Protocol):
    @property
    def space(self) -> Space: ...

    def migrated(self) -> Engine: ...

    def connect(self, engine: Engine) -> Connection: ...

    def fault(self, cause: object) -> StoreError: ...


class Database:
    def __init__(self, home: Path, backend: Backend | None = None) -> None:
        self.home = home
        self._backend = backend or _configured(home)
        self._engine: Engine | None = None
        self._opening = threading.Lock()
        self._joined = threading.local()

    @property
    def is_postgres(self) -> bool:
        return not isinstance(self._backend, SqliteFile)

    @property
    def space(self) -> Space:
        self.open()
        return self._backend.space

    @contextmanager
    def transaction(self, *, is_synced: bool = False) -> Iterator[Connection]:
        """Takes SQLite's write lock only at the first write, so readers never wait.

        If it is synced, it outlasts a power cut, with all before it. In PostgreSQL every one does.
        """
        if shared := getattr(self._joined, "connection", None):
            yield shared
            return
        try:
            with (
                self._backend.connect(self._opened()) as connection,
                syncing(connection) if is_synced and not self.is_postgres else nullcontext(),
                connection.begin(),
            ):
                yield connection
        except DBAPIError as error:
            fault = self._backend.fault(error.orig)
            is_deadlock = getattr(error.orig, "sqlstate", None) == "40P01"
            fault.is_transient = error.connection_invalidated or is_deadlock
            raise fault from error
        except PoolTimeout as error:
            raise self._backend.fault("all of Wayline's connections to it are waiting") from error
        except OSError as error:
            raise self._backend.fault(error.strerror) from error

    @off_loop
    def all_or_nothing(self, work: Callable[[], T]) -> T:
        """Makes one transaction of all that `work` opens on its own thread.

        It holds SQLite's write lock from its first write, so do slow checks before it.
        """
        with self.transaction(is_synced=True) as connection:
            self._joined.connection = connection
            try:
                return work()
            finally:
                self._joined.connection = None

    def session(self) -> Connection:
        """A connection for the caller to keep, on which each statement is committed at once."""
        self.open()
        try:
            return self._opened().connect().execution_options(isolation_level="AUTOCOMMIT")
        except DBAPIError as error:
            raise self._backend.fault(error.orig) from error

    @off_loop
    def open(self) -> None:
        """Raises now the Refusal that the first use would."""
        if not self._engine:
            with self.transaction():
                pass

    @off_loop
    def close(self) -> None:
        if self._engine:
            self._engine.dispose()
            self._engine = None

    def _opened(self) -> Engine:
        if engine := self._engine:
            return engine
        with self._opening:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._engine = self._engine or self._backend.migrated()
            return self._engine


def _configured(home: Path) -> Backend:
    if url := os.environ.get("WAYLINE_DATABASE_URL", "").strip():
        from builder_app.store.postgres import PostgresServer

        return PostgresServer(url)
    return SqliteFile(home / "wayline.db")


def insert_on_conflict(table: Table) -> "postgresql.Insert":
    """SQLite took ON CONFLICT from PostgreSQL, so one spelling of it serves both."""
    from sqlalchemy.dialects import postgresql  # Slow to import, and a plain run needs none.

    return postgresql.insert(table)


def storable_text(text: str) -> str:
    """For a column that is not JSON. PostgreSQL refuses NUL, and both a lone surrogate."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


def insert_if_new(table: Table) -> Insert:
    statement = insert_on_conflict(table).on_conflict_do_nothing()
    return statement.execution_options(preserve_rowcount=True)


def upsert(table: Table, **values: Any) -> Insert:
    statement = insert_on_conflict(table).values(values)
    return statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)


def insert_rows(
    connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]], *, if_new: bool = False
) -> None:
    """For many rows of numbers and text, each in the order of the table's columns.

    With `executemany`, a thread would wait for the interpreter's lock again after every row.
    """
    mark = "?" if connection.dialect.paramstyle == "qmark" else "%s"
    marks = f"({', '.join([mark] * len(table.c))})"
    for start in range(0, len(rows), ROWS_AT_ONCE):
        some = rows[start : start + ROWS_AT_ONCE]
        values = ", ".join([marks] * len(some))
        statement = f"INSERT INTO {table.name} ({', '.join(table.c.keys())}) VALUES {values}"
        statement += " ON CONFLICT DO NOTHING" if if_new else ""
        connection.exec_driver_sql(statement, tuple(chain.from_iterable(some)))
