"""The columns of the tables that a query is given, from records or from files."""

import base64
from collections.abc import Callable, Iterator, Sequence
from dataclasses import field
from functools import partial
from typing import Any

from builder_app.dataclass import dataclass
from builder_app.knowledge.readers import suffix
from builder_app.knowledge.readers.tables import workbook
from builder_app.knowledge.readers.tables.read import (
    Grid,
    GridReader,
    TableOptions,
    refusing,
)
from builder_app.template.problems import Refusal
from builder_app.tools.tables.columns import Column
from builder_app.tools.tables.operations import ROW
from builder_app.tools.tables.usage import ColumnUsage
from builder_app.values.file_rows import JSON_FILES

MAX_ROWS = 1_000_000
MAX_COLUMNS = 1_000


@dataclass
class Sources:
    columns: dict[str, list[Column]] = field(default_factory=dict)
    """By table."""
    notes: list[str] = field(default_factory=list)

    def add(self, table: str, given: dict[str, Any]) -> None:
        """`given` has `records`, or `files` and the `options` to read them by. Raises Refusal."""
        if "records" in given:
            records = given["records"]
            self.columns[table] = _of_records(table, records, range(1, len(records) + 1))
        else:
            parts = [self._of_file(table, file, given["options"]) for file in given["files"]]
            self.columns[table] = parts[0] if len(parts) == 1 else _stacked(parts)

    def name_empty(self, usage: ColumnUsage) -> None:
        """An empty list names no columns, so it gets those that the query finds nowhere else."""
        known = {column.key for column in self.all()} | {"rowid"}
        made = {name for name, _ in usage.aliases if name not in usage.computed or name == ROW}
        homeless = usage.named.keys() - known - made
        homeless |= {one for one, other in usage.equated if one == other}
        for table in (name for name, columns in self.columns.items() if not columns):
            own = {key for at, key in usage.qualified if usage.tables.get(at) == table.lower()}
            names = [usage.named[key] for key in usage.named if key in homeless | own - {"rowid"}]
            self.columns[table] = [Column(table, name, [], []) for name in names or ["value"]]

    def all(self) -> list[Column]:
        return [column for columns in self.columns.values() for column in columns]

    def _of_file(self, table: str, file: dict[str, Any], options: dict[str, Any]) -> list[Column]:
        name, data = file["name"], base64.b64decode(file.pop("data"))
        reader = GridReader(
            TableOptions(file["encoding"], **options),
            max_rows=MAX_ROWS,
            takes_first_sheet=True,
            sheets_in=partial(workbook.data_of, is_exact=True),
            spell_option=_under_reading(table),
        )
        with refusing(name):
            if suffix(name) in JSON_FILES:
                records = reader.json_records(data)
                return _of_records(table, list(records.values()), list(records))
            grid = reader.read(name, data)
        self.notes += [f"{name}: {note}" for note in grid.warnings]
        return list(_of_grid(table, grid))


def _under_reading(table: str) -> Callable[[str], str]:
    return lambda option: f"reading.{table}.{option}"


def _of_grid(table: str, grid: Grid) -> Iterator[Column]:
    numbers = list(grid.rows)
    for index, name in enumerate(grid.columns):
        values = [row[index] or None for row in grid.rows.values()]
        is_untyped = grid.number_columns is None or name in grid.number_columns
        usual_mark = None if grid.delimiter == ";" else "point"
        yield Column(table, name, values, numbers, is_untyped, usual_mark)


def _of_records(table: str, records: list[dict[str, Any]], numbers: Sequence[int]) -> list[Column]:
    names = dict.fromkeys(name for record in records for name in record)
    if len(names) > MAX_COLUMNS:
        raise Refusal(f"The records of {table} have over {MAX_COLUMNS:,} names.")
    spelled: dict[str, str] = {}
    for name in names:
        if (other := spelled.setdefault(name.lower(), name)) != name:
            raise Refusal(f"{table} has both '{other}' and '{name}', which SQL takes for one.")
    return [Column(table, n or "column", [each.get(n) for each in records], numbers) for n in names]


def _stacked(parts: list[list[Column]]) -> list[Column]:
    """Several files as one table, with every column that any of them has."""
    lengths = [len(columns[0].values) if columns else 0 for columns in parts]
    numbers, start = range(1, sum(lengths) + 1), 0
    whole: dict[str, Column] = {}
    for columns, length in zip(parts, lengths, strict=True):
        for each in columns:
            if each.key not in whole:
                whole[each.key] = Column(each.table, each.name, [None] * len(numbers), numbers)
            column = whole[each.key]
            column.values[start : start + length] = each.values
            column.is_untyped |= each.is_untyped
            column.usual_mark = column.usual_mark and each.usual_mark
        start += length
    return list(whole.values())
