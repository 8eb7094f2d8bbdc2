"""A table that is to be given back as it came, with its spaces, empty rows and repeated headers."""

import csv
import io
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from builder_app.dataclass import dataclass
from builder_app.delimiters import row_reader, without_sep_line
from builder_app.knowledge import readers
from builder_app.knowledge.readers import plain
from builder_app.knowledge.readers.parts import Unreadable
from builder_app.knowledge.readers.tables.header import column_key
from builder_app.knowledge.readers.tables.read import (
    JSON_FILES,
    WORKBOOKS,
    Grid,
    GridReader,
    TableOptions,
    refusing,
    sheets_apart,
)
from builder_app.values.json_text import unfenced


@dataclass
class VerbatimTable:
    grid: Grid
    """The rows that hold values, tidied for use."""
    heading: list[str]
    rows: dict[int, list[Any]]
    """Also those that the grid leaves out, unless they are empty."""
    span: range
    """The numbers of all the rows under the header."""


def read_verbatim(
    name: str, file: Path | bytes, options: TableOptions, wanted: Collection[str] = ()
) -> VerbatimTable:
    """Blocks. The `wanted` columns help to find the header and the sheet. Raises Refusal."""
    kind = readers.suffix(name)
    # In CSV, an empty row and then a mistyped number look just like the start of another table.
    reader = GridReader(options, set(map(column_key, wanted)), is_one_table=kind not in WORKBOOKS)
    reader.sheets_in = partial(sheets_apart, keeps_numbers=True)
    with refusing(name):
        data = file if isinstance(file, bytes) else readers.contents(file)
        if not (grid := reader.read(name, data)).rows:
            raise Unreadable("It has no rows of values.")
        if kind in WORKBOOKS:
            return _of_sheet(grid)
        if kind in JSON_FILES:
            return _of_records(grid, reader.json_records(data))
        text = unfenced(plain.decoded(data, options.encoding))
        return _of_text(grid, without_sep_line(text)[0])


def _of_sheet(grid: Grid) -> VerbatimTable:
    """A number with no format is a number. Any other cell is the text that it shows."""
    header, *repeats = grid.header_rows
    rows: dict[int, list[Any]] = {number: list(row) for number, row in grid.rows.items()}
    for row, numbers in grid.numbers.items():
        for column, (value, format, _) in numbers.items():
            plain = int(value) if value % 1 == 0 else value
            if format.lower() == "general" and str(plain) == rows[row][column]:
                rows[row][column] = plain
    rows |= dict.fromkeys(repeats, grid.columns)
    return VerbatimTable(grid, grid.columns, rows, range(header + 1, max(rows) + 1))


def _of_records(grid: Grid, records: dict[int, dict[str, Any]]) -> VerbatimTable:
    """Rows are numbered anew, since a line without a record is no empty row."""
    keys, rows, tidy = list(map(column_key, grid.columns)), {}, {}
    for number, (line, record) in enumerate(records.items(), 1):
        values = {column_key(name): value for name, value in record.items()}
        rows[number] = list(map(values.get, keys))
        if line in grid.rows:
            tidy[number] = grid.rows[line]
    return VerbatimTable(Grid(grid.columns, tidy), grid.columns, rows, range(1, len(rows) + 1))


def _of_text(grid: Grid, text: str) -> VerbatimTable:
    header, heading, rows = grid.header_rows[0], list[str](), dict[int, list[Any]]()
    last = header
    for number, row in enumerate(_with_leading_spaces(text, grid.delimiter), 1):
        if number == header:
            heading = row
        elif number > header and row:
            last = number
            if any(row):
                rows[number] = (row + [""] * len(heading))[: len(heading)]
    return VerbatimTable(grid, heading, rows, range(header + 1, last + 1))


def _with_leading_spaces(text: str, delimiter: str) -> Iterator[list[str]]:
    """The usual reader skips them, so that it can take `a, "b, c"` for two cells."""
    exact = csv.reader(io.StringIO(text), delimiter=delimiter)
    for row in row_reader(text, delimiter):
        spaced = next(exact, [])
        yield spaced if [c.lstrip(" ") for c in spaced] == [c.lstrip(" ") for c in row] else row
