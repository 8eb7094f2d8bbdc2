"""Copies every row of one database into another, of either kind. A backup is a SQLite file."""

from sqlalchemy import Connection, Table, TableClause, func, insert, select, update

from builder_app.store import postgres_locks
from builder_app.store.database import Database
from builder_app.store.files import held_files
from builder_app.store.runs import search_words
from builder_app.store.tables import whole_schema
from builder_app.store.tables.alerts import alert_messages
from builder_app.store.tables.files import files, uploads
from builder_app.store.tables.publishing import callers
from builder_app.store.tables.runs import notices, questions, runs
from builder_app.store.tables.team import attempts, invitations, sessions
from builder_app.store.tables.triggers import leases, triggers

ROWS_AT_ONCE = 500
_LEFT_TO_THE_ORIGINAL = {
    "state": "in_doubt",
    "next_try": None,
    "error": "It was still to be sent when the backup was made.",
}


def is_empty(database: Database) -> bool:
    with database.transaction() as connection:
        return not any(connection.execute(select(t).limit(1)).first() for t in _tables())


def copy(source: Database, target: Database) -> dict[str, int]:
    """Copies a consistent snapshot of a source that may be in use.

    Returns each table's row count.
    """
    with source.transaction() as reading, target.transaction() as writing:
        reading.exec_driver_sql(
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ" if source.is_postgres else "BEGIN"
        )
        postgres_locks.allow_idling(reading)
        postgres_locks.allow_idling(writing)
        counts = {table.name: _copy_table(table, reading, writing) for table in _tables()}
        # The original may have gone on, so a server must not resume or trigger the copy unasked.
        is_unfinished = (runs.c.status == "running") | runs.c.is_interrupted
        writing.execute(update(runs).where(is_unfinished).values(owner=None, is_served=False))
        writing.execute(update(triggers).where(triggers.c.is_released).values(is_paused=True))
        writing.execute(update(questions).values(needs_notice=False))
        unsent = update(alert_messages).where(alert_messages.c.next_try.is_not(None))
        writing.execute(unsent.values(_LEFT_TO_THE_ORIGINAL))
        for table in whole_schema().sorted_tables if target.is_postgres else ():
            _move_counter_on(writing, table)
    return counts


def _tables() -> list[TableClause]:
    # A restore must not bring back a session or a link that has since been ended.
    passing = {sessions, invitations, notices, attempts, callers, leases, uploads}
    return [
        *(each for each in whole_schema().sorted_tables if each not in passing),
        search_words.TABLE,
    ]


def _copy_table(table: TableClause, reading: Connection, writing: Connection) -> int:
    count = 0
    # A file may have 50 MB. One that only an upload holds would never be freed in the copy.
    query, at_once = (held_files(), 1) if table is files else (select(table), ROWS_AT_ONCE)
    with reading.execute(query.execution_options(yield_per=at_once)) as rows:
        for page in rows.partitions():
            writing.execute(insert(table), [row._asdict() for row in page])
            count += len(page)
    return count


def _move_counter_on(connection: Connection, table: Table) -> None:
    if (column := table.autoincrement_column) is not None:
        counter = func.pg_get_serial_sequence(table.name, column.name)
        connection.execute(select(func.setval(counter, func.max(column))))
