"""Saved tables of cases. Every value is text, and is given a type only when it is used."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update
from ulid import ULID

from builder_app.off_loop import off_loop
from builder_app.records.datasets import DatasetSummary, Table, Values
from builder_app.records.errors import NotFound
from builder_app.store import files
from builder_app.store.database import Database, insert_if_new, insert_rows
from builder_app.store.tables.lab import dataset_lines as lines
from builder_app.store.tables.lab import dataset_sources, datasets
from builder_app.values.files import TAG, files_in, from_cell

T = TypeVar("T")


@off_loop
class DatasetStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[DatasetSummary]:
        """The one that was changed last comes first."""
        size = select(func.count()).where(lines.c.dataset == datasets.c.id).scalar_subquery()
        query = select(datasets.c.id, datasets.c.name, datasets.c["columns"], size)
        with self._database.transaction() as connection:
            rows = connection.execute(query.order_by(datasets.c.updated.desc()))
            return [DatasetSummary(id, name, json.loads(names), n) for id, name, names, n in rows]

    def create(self, table: Table) -> str:
        id = str(ULID())
        heading = {"name": table.name, "columns": json.dumps(table.columns)}
        heading |= {"id": id, "delimiter": table.delimiter, "updated": datetime.now(UTC)}
        with self._database.transaction() as connection:
            connection.execute(insert(datasets), heading)
            _append(connection, id, table.rows.values())
            _hold_files(connection, id)
        return id

    def get(self, id: str, skip: int = 0, limit: int | None = None) -> Table:
        """A row keeps its number when others are removed."""
        with self._database.transaction() as connection:
            return _read(connection, id, skip, limit)

    def edit(self, id: str, change: Callable[[Table], T]) -> T:
        """Stores the rows and columns that `change` adds or replaces, under one lock."""
        with self._changing(id) as connection:
            table = _read(connection, id)
            before, result = dict(table.rows), change(table)
            columns = json.dumps(table.columns)
            connection.execute(update(datasets).filter_by(id=id).values(columns=columns))
            for number, row in before.items():
                if table.rows[number] is not row:
                    _rewrite(connection, id, number, table.rows[number])
            _append(connection, id, (row for n, row in table.rows.items() if n not in before))
        return result

    def note_sources(self, id: str, workflows: Iterable[str]) -> None:
        """Those whose runs it has taken cases from."""
        with self._changing(id) as connection:
            insert_rows(connection, dataset_sources, [(id, w) for w in workflows], if_new=True)

    def with_sources(self, workflows: Collection[str]) -> set[str]:
        query = select(dataset_sources.c.dataset).where(dataset_sources.c.workflow.in_(workflows))
        with self._database.transaction() as connection:
            return set(connection.scalars(query))

    def rename(self, id: str, name: str) -> None:
        with self._changing(id, name=name):
            pass

    def delete(self, id: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(datasets).filter_by(id=id))
            files.release(connection, id)

    def append(self, id: str, columns: Sequence[str], rows: Iterable[Values]) -> None:
        """`columns` are all that it is to have from now on."""
        with self._changing(id, columns=json.dumps(list(columns))) as connection:
            _append(connection, id, rows)

    def set_value(self, id: str, row: int, column: str, value: str) -> None:
        with self._changing(id) as connection:
            if (data := connection.scalar(select(lines.c.data).where(_line(id, row)))) is None:
                raise NotFound(f"Row {row} has been removed.")
            _rewrite(connection, id, row, json.loads(data) | {column: value})

    def remove_row(self, id: str, row: int) -> Values | None:
        """Returns the row's values, or None if it was already removed."""
        with self._changing(id) as connection:
            data = connection.scalar(select(lines.c.data).where(_line(id, row)))
            connection.execute(delete(lines).where(_line(id, row)))
        return None if data is None else json.loads(data)

    def restore_row(self, id: str, row: int, values: Values) -> None:
        """Puts a row back in its old position, or at the end if that is taken."""
        with self._changing(id) as connection:
            line = {"dataset": id, "position": row, "data": json.dumps(values)}
            if not connection.execute(insert_if_new(lines), line).rowcount:
                _append(connection, id, [values])

    def keep_columns(self, id: str, names: Mapping[str, str]) -> None:
        """`names` has the new name of each column that stays."""
        with self._changing(id, columns=json.dumps(list(names.values()))) as connection:
            for line in connection.execute(select(lines).where(lines.c.dataset == id)).all():
                row = json.loads(line.data)
                kept = {new: row[old] for old, new in names.items() if old in row}
                _rewrite(connection, id, line.position, kept)

    @contextmanager
    def _changing(self, id: str, **values: str) -> Iterator[Connection]:
        """Updates the dataset's own row first, which locks out concurrent changes."""
        touch = update(datasets).filter_by(id=id).values(updated=datetime.now(UTC), **values)
        with self._database.transaction() as connection:
            if not connection.execute(touch).rowcount:
                raise _gone()
            yield connection
            _hold_files(connection, id)


def _read(connection: Connection, id: str, skip: int = 0, limit: int | None = None) -> Table:
    if not (found := connection.execute(select(datasets).filter_by(id=id)).first()):
        raise _gone()
    query = select(lines).where(lines.c.dataset == id).order_by(lines.c.position)
    page = connection.execute(query.offset(skip).limit(limit))
    stored = {line.position: json.loads(line.data) for line in page}
    columns = json.loads(found.columns)
    rows = {n: {name: row.get(name, "") for name in columns} for n, row in stored.items()}
    return Table(found.name, columns, rows, found.delimiter)


def _hold_files(connection: Connection, id: str) -> None:
    tagged = select(lines.c.data).where(lines.c.dataset == id, lines.c.data.contains(TAG))
    cells = [cell for data in connection.scalars(tagged) for cell in json.loads(data).values()]
    files.hold_only(connection, id, files_in(list(map(from_cell, cells))))


def _append(connection: Connection, id: str, rows: Iterable[Values]) -> None:
    last = connection.scalar(select(func.max(lines.c.position)).where(lines.c.dataset == id)) or 0
    numbered = enumerate(rows, last + 1)
    if new := [{"dataset": id, "position": n, "data": json.dumps(row)} for n, row in numbered]:
        connection.execute(insert(lines), new)


def _rewrite(connection: Connection, id: str, row: int, values: Values) -> None:
    connection.execute(update(lines).where(_line(id, row)).values(data=json.dumps(values)))


def _line(id: str, row: int) -> ColumnElement[bool]:
    return (lines.c.dataset == id) & (lines.c.position == row)


def _gone() -> NotFound:
    return NotFound("That dataset has been deleted.")
