"""A file as a table of text. Whatever is ambiguous is refused, naming the option to settle it."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import field
from itertools import islice, zip_longest
from pathlib import Path, PurePath
from typing import Any

from builder_app.dataclass import dataclass
from builder_app.delimiters import DELIMITERS, TOP_ROWS, Rows, without_sep_line
from builder_app.knowledge import readers
from builder_app.knowledge.readers import plain
from builder_app.knowledge.readers.parts import Unreadable
from builder_app.knowledge.readers.tables import delimited
from builder_app.knowledge.readers.tables.cell_formats import StoredNumber
from builder_app.knowledge.readers.tables.header import (
    column_key,
    has_figures,
    header_rows,
    is_total,
    most_named,
    next_table,
)
from builder_app.knowledge.readers.tables.json_records import records_in
from builder_app.knowledge.readers.tables.sheet import SheetData
from builder_app.records.datasets import Table
from builder_app.template.problems import Refusal
from builder_app.values.file_rows import DELIMITED, JSON_FILES, WORKBOOKS
from builder_app.values.json_text import to_text, unfenced
from builder_app.values.messages import describe, did_you_mean

MAX_ROWS = 100_000
MAX_COLUMNS = 200


@dataclass(frozen=True)
class TableOptions:
    """What a person says of a file, where the file itself does not."""

    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    sheet: str | None = None


@dataclass
class Grid:
    columns: list[str]
    rows: Rows
    """Each has a cell for every column."""
    delimiter: str = ","
    number_columns: set[str] | None = None
    """Those that a workbook stores as numbers. None for a format that does not say."""
    notes: list[str] = field(default_factory=list)
    """A sentence for each thing that a person who knows the file might not expect."""
    header_rows: list[int] = field(default_factory=list)
    """The number of the header's last row, and of each row that repeats the header."""
    places: list[int] = field(default_factory=list)
    """Each column's index in the file."""
    numbers: dict[int, dict[int, StoredNumber]] = field(default_factory=dict)
    """A sheet's, by row and column, if they were asked for."""
    sheets: list[str] = field(default_factory=list)
    """Of its workbook: those that are not hidden or empty."""

    @property
    def warnings(self) -> list[str]:
        """Its notes, and a word on a row of totals, which would be counted twice."""
        last = next(reversed(self.rows), None)
        if last is None or not is_total(next(filter(None, self.rows[last]), "")):
            return self.notes
        return [*self.notes, f"Row {last} looks like a total, and is read as any other row."]

    def records(self) -> Iterator[dict[str, str]]:
        return (dict(zip(self.columns, row, strict=True)) for row in self.rows.values())


def sheets_apart(data: bytes, *, keeps_numbers: bool = False) -> list[SheetData]:
    parts = readers.read_apart(
        "tables.workbook:read_data", "Excel", data, keeps_numbers=keeps_numbers
    )
    return [SheetData(*json.loads(part.text)) for part in parts]


def read_table(
    name: str, file: Path | bytes, options: TableOptions | None = None, wanted: Collection[str] = ()
) -> Table:
    """Blocks. The `wanted` columns help to find the header and the sheet. Raises Refusal."""
    grid = read_grid(name, file, options, wanted)
    named = dict(zip(grid.rows, grid.records(), strict=True))
    return Table(PurePath(name).stem, grid.columns, named, grid.delimiter)


def read_grid(
    name: str, file: Path | bytes, options: TableOptions | None = None, wanted: Collection[str] = ()
) -> Grid:
    """As `read_table`, but lighter, since no row repeats the names of the columns."""
    with refusing(name):
        data = file if isinstance(file, bytes) else readers.contents(file)
        reader = GridReader(options or TableOptions(), set(map(column_key, wanted)))
        if not (grid := reader.read(name, data)).rows:
            raise Unreadable("It has no rows of values.")
        return grid


def read_records(name: str, data: bytes, encoding: str | None) -> tuple[list[Any], list[str]]:
    """A file's `rows`, and the notes on them. Blocks. Raises Refusal."""
    reader = GridReader(
        TableOptions(encoding),
        takes_first_sheet=True,
        spell_option=lambda option: f"{option}, under a Table node's reading",
    )
    with refusing(name):
        if readers.suffix(name) in JSON_FILES:
            return list(reader.json_records(data).values()), []
        return list((grid := reader.read(name, data)).records()), grid.warnings


@contextmanager
def refusing(name: str) -> Iterator[None]:
    try:
        yield
    except Unreadable as reason:
        raise Refusal(f"{name} cannot be read as a table. {reason}") from None


@dataclass
class GridReader:
    options: TableOptions
    keys: set[str] = field(default_factory=set)
    """The wanted columns, as `column_key` spells them."""
    max_rows: int = MAX_ROWS
    takes_first_sheet: bool = False
    """With a note, where several would otherwise be refused."""
    sheets_in: Callable[[bytes], list[SheetData]] = sheets_apart
    spell_option: Callable[[str], str] = lambda option: f"--{option.replace('_', '-')}"
    """How a message names one of the options."""
    is_one_table: bool = False
    """Whatever follows an empty row is more of the same table."""

    def read(self, name: str, data: bytes) -> Grid:
        """Blocks. Raises Unreadable."""
        readers.check_size(data)
        if (kind := readers.suffix(name)) in WORKBOOKS:
            grid = self._from_workbook(data)
        elif kind in JSON_FILES:
            grid = _from_records(self.json_records(data))
        elif kind in (*DELIMITED, ".txt", ""):
            grid = self._from_delimited(self._decoded(data))
        else:
            raise Unreadable("Save it as CSV, TSV, XLSX, JSON or JSONL.")
        self._check_length(grid.rows)
        for key, count in Counter(map(column_key, grid.columns)).most_common(1):
            if count > 1:
                raise Unreadable(f"It has {count} columns called '{key}'. Rename all but one.")
        return grid

    def json_records(self, data: bytes) -> dict[int, dict[str, Any]]:
        """By their numbers, and with the types that they have. Raises Unreadable."""
        records = list(islice(records_in(self._decoded(data)), self.max_rows + 1))
        for number, record in records:
            if not isinstance(record, dict):
                raise Unreadable(
                    f"Row {number} is {describe(record)}. Each must be an object, such as "
                    '{"question": "...", "answer": "..."}.'
                )
        self._check_length(records)
        numbered = dict(records)
        if len(numbered) < len(records):  # Several stand on one line.
            return {number: record for number, (_, record) in enumerate(records, 1)}
        return numbered

    def _check_length(self, rows: Collection[Any], spare: int = 0) -> None:
        if len(rows) > self.max_rows + spare:
            raise Unreadable(f"It has over {self.max_rows:,} rows. Split it up.")

    def _decoded(self, data: bytes) -> str:
        return unfenced(plain.decoded(data, self.options.encoding))

    def _from_workbook(self, data: bytes) -> Grid:
        if not (filled := [each for each in self.sheets_in(data) if each.rows]):
            return Grid([], {})
        sheet, *others = self._sheets_meant(filled)
        if others and not self.takes_first_sheet:
            names = ", ".join(each.name for each in (sheet, *others))
            raise Unreadable(f"It has the sheets {names}. Name one ({self.spell_option('sheet')}).")
        grid = self._under_header(dict(sheet.rows), set(sheet.number_columns))
        grid.notes += sheet.notes
        columns = {place: column for column, place in enumerate(grid.places)}
        for row, place, number in sheet.numbers:
            if row in grid.rows and place in columns:
                grid.numbers.setdefault(row, {})[columns[place]] = StoredNumber(*number)
        grid.sheets = [each.name for each in filled if not each.is_hidden]
        if others:
            grid.notes.append(
                f"Read only its first sheet, '{sheet.name}'. To read another, name it "
                f"({self.spell_option('sheet')})."
            )
        return grid

    def _sheets_meant(self, sheets: list[SheetData]) -> list[SheetData]:
        if name := self.options.sheet:
            if not (named := [each for each in sheets if each.name.lower() == name.lower()]):
                hint = did_you_mean(name, (each.name for each in sheets))
                raise Unreadable(f"It has no sheet '{name}' with anything on it. {hint}")
            return named
        if not (seen := [each for each in sheets if not each.is_hidden]):
            raise Unreadable("It has no rows of values on any sheet that is not hidden.")
        found = [most_named(dict(each.rows[:TOP_ROWS]), self.keys)[0] for each in seen]
        return [each for each, named in zip(seen, found, strict=True) if named == max(found)]

    def _from_delimited(self, text: str) -> Grid:
        text, declared = without_sep_line(text)
        if given := self.options.delimiter or declared:
            spelled = {name: mark for mark, name in DELIMITERS.items()} | {"\\t": "\t"}
            delimiter = spelled.get(given, given)
        else:
            delimiter, *others = likely = delimited.fitting_delimiters(text, self.keys)
            if others:
                either = " or ".join(f"{DELIMITERS[each]}s" for each in likely)
                option = self.spell_option("delimiter")
                raise Unreadable(f"Its columns may be separated by {either}. Say which ({option}).")
        if len(delimiter) != 1 or delimiter in '"\r\n':
            raise Unreadable(f"A delimiter is one character, or 'tab', not {describe(delimiter)}.")
        rows = delimited.split_rows(text, delimiter, self.max_rows + TOP_ROWS + 1)
        self._check_length(rows, TOP_ROWS)
        grid = self._under_header(rows, None) if rows else Grid([], {})
        grid.delimiter = delimiter
        return grid

    def _header_row(self, rows: Rows, *, is_sheet: bool) -> int:
        if number := self.options.header_row:
            if number not in rows:
                raise Unreadable(f"Row {number} is empty, so it cannot be the header.")
            return number
        first, *others = header_rows(rows, self.keys)
        if others and not (is_sheet and _stacked(rows, first)):
            raise Unreadable(
                f"The names of its columns may be in row {first} or row {others[0]}. "
                f"Say which ({self.spell_option('header_row')})."
            )
        return first

    def _under_header(self, rows: Rows, number_columns: set[int] | None) -> Grid:
        """`number_columns` is None unless the rows are a sheet's."""
        is_sheet = number_columns is not None
        start = self._header_row(rows, is_sheet=is_sheet)
        header, end = rows[start], max(rows) + 1
        _check_width(list(filter(None, header)))
        if not self.is_one_table and (following := next_table(rows, start)):
            if not self.options.header_row:
                raise Unreadable(
                    f"It has a table under row {start} and another under row {following[1]}. "
                    f"Say which ({self.spell_option('header_row')})."
                )
            end = following[0]
        if is_sheet and (names := _stacked(rows, start)):
            header, start = names, start + 1
        # Tables that were joined end to end repeat their header.
        body = {n: r for n, r in rows.items() if start < n < end and (r != header or len(r) == 1)}
        width, unnamed = len(header), set[int]()
        is_full = all(header)
        for number, row in body.items():
            if is_full and len(row) <= width:
                continue
            if not is_sheet and any(row[width:]):
                raise Unreadable(
                    f"Row {number} has {len(row)} values under {width} headings. Put quotation "
                    "marks around a value that holds the delimiter, or name the header's row "
                    f"({self.spell_option('header_row')}) or the delimiter "
                    f"({self.spell_option('delimiter')})."
                )
            unnamed.update(index for index, cell in enumerate(row) if cell)
        named = {index: " ".join(name.split()) for index, name in enumerate(header) if name}
        _check_width(kept := sorted(unnamed | named.keys()))
        for number, row in body.items():
            if not len(row) == len(kept) == kept[-1] + 1:
                body[number] = [row[index] if index < len(row) else "" for index in kept]
        names = {index: named.get(index) or f"column {index + 1}" for index in kept}
        numbers = {names[index] for index in names.keys() & (number_columns or ())}
        grid = Grid(list(names.values()), body, number_columns=numbers if is_sheet else None)
        grid.places = kept
        grid.header_rows = [start, *(n for n in rows if start < n < end and n not in body)]
        return grid


def _stacked(rows: Rows, number: int) -> list[str] | None:
    """The names in a header of two rows, where a merged `2024` stands over `Q1` and `Q2`."""
    top, below = rows[number], rows.get(number + 1, [])
    is_merged = any(name and name == top[index + 1] for index, name in enumerate(top[:-1]))
    if not (is_merged and below) or has_figures([cell for cell in below if cell not in top]):
        return None
    pairs = list(zip_longest(top, below, fillvalue=""))
    if any(upper != lower and lower and top.count(upper) == 1 for upper, lower in pairs if upper):
        return None  # Under a name that spans nothing, that is a value.
    return [upper if upper == lower else f"{upper} {lower}".strip() for upper, lower in pairs]


def _check_width(columns: Collection[Any]) -> None:
    if len(columns) > MAX_COLUMNS:
        raise Unreadable(f"It has over {MAX_COLUMNS} columns.")


def _from_records(records: dict[int, dict[str, Any]]) -> Grid:
    names: dict[str, str] = {}
    filled: dict[int, dict[str, str]] = {}
    for number, record in records.items():
        row = {column_key(k): "" if v is None else _storable(v) for k, v in record.items()}
        if len(row) < len(record):
            raise Unreadable(f"Row {number} spells one name in two ways. Rename one.")
        for name in record:
            names.setdefault(column_key(name), _storable(name.strip()))
        _check_width(names)
        if any(row.values()):
            filled[number] = row
    rows = {number: [row.get(key, "") for key in names] for number, row in filled.items()}
    return Grid(list(names.values()), rows)


def _storable(value: Any) -> str:
    return to_text(value).encode(errors="replace").decode()
