"""One sheet of a workbook, in either of Excel's formats."""

from collections.abc import Iterable
from dataclasses import field
from typing import NamedTuple

from builder_app.dataclass import dataclass
from builder_app.delimiters import Rows
from builder_app.knowledge.readers.parts import Unreadable
from builder_app.knowledge.readers.tables.cell_formats import StoredNumber

MAX_CELLS = 10_000_000
"""Of a workbook, with the empty ones between those that hold something."""
MAX_CHARACTERS = 100_000_000
"""A file holds each text once, however many cells show it."""
ONLY_THE_START = "It is so large that its text has only the start. A Table node reads all its rows."

Place = tuple[int, int]
"""A row's number, from 1, and a column's index, from 0."""


class Area(NamedTuple):
    rows: range
    columns: range


class StyledText(NamedTuple):
    """A stretch of a cell's text that has one look."""

    text: str
    is_struck: bool = False
    is_raised: bool = False


class SheetData(NamedTuple):
    """What a table is made from, in a form that JSON can carry out of a child process."""

    name: str
    is_hidden: bool
    rows: list[tuple[int, list[str]]]
    number_columns: list[int]
    notes: list[str]
    numbers: list[tuple[int, int, StoredNumber]]
    """Each with its row and column, if they were asked for."""


class SizeLimit:
    """Counts what a workbook has given so far, since a small file can describe a vast one."""

    def __init__(self) -> None:
        self._cells = self._characters = 0

    def count(self, cells: int, characters: int = 0) -> None:
        self._cells += cells
        self._characters += characters
        if self._cells > MAX_CELLS:
            raise Unreadable(f"It has over {MAX_CELLS:,} cells. Split it up.")
        if self._characters > MAX_CHARACTERS:
            raise Unreadable(f"It has over {MAX_CHARACTERS:,} characters. Split it up.")


@dataclass
class Sheet:
    name: str
    is_hidden: bool = False
    rows: Rows = field(default_factory=dict)
    number_columns: set[int] = field(default_factory=set)
    """Those in which some cell holds a quantity, and not text, a code or a date."""
    numbers: dict[Place, StoredNumber] = field(default_factory=dict)
    """Only if they were asked for."""
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    merged: list[Area] = field(default_factory=list)
    struck: dict[Place, str] = field(default_factory=dict)
    """The text of the cells that have `~~struck~~` words."""
    comments: dict[Place, str] = field(default_factory=dict)
    links: dict[Place, str] = field(default_factory=dict)
    text_boxes: list[str] = field(default_factory=list)
    has_pictures: bool = False
    """Or charts."""
    is_cut: bool = False
    """Only its first rows were read."""
    uncomputed: int = 0
    """The formulas with no stored result."""

    def add_row(self, number: int, cells: list[str], limit: SizeLimit) -> None:
        limit.count(len(cells) or 1, characters := sum(map(len, cells)))
        if characters:
            while not cells[-1]:
                cells.pop()
            self.rows[number] = cells

    def fill_merged(self, limit: SizeLimit) -> None:
        """Repeats a merged cell in each place that it covers. A title stays one cell."""
        width = max(map(len, self.rows.values()), default=0)
        last = max(self.rows, default=0)
        for rows, columns in self.merged:
            top = self.rows.get(rows.start, [])
            if columns.start >= len(top) or not (text := top[columns.start]):
                continue
            limit.count(len(top))
            is_alone = top.count("") == len(top) - 1
            end = columns.start + 1 if is_alone else min(columns.stop, width)
            covered = [text] * (end - columns.start)
            for number in range(rows.start, min(rows.stop, last + 1)):
                limit.count(1)
                if row := self.rows.get(number):
                    limit.count(end, len(text) * len(covered))
                    row += [""] * (end - len(row))
                    row[columns.start : end] = covered


def text_of(runs: Iterable[StyledText], *, marks_struck: bool = False) -> str:
    """A raised run gets a mark, or 10 to the power 6 would read as 106."""
    pieces = []
    for text, is_struck, is_raised in runs:
        if words := text.strip():
            shown = f"^{words}" if is_raised else words
            text = text.replace(words, f"~~{shown}~~" if is_struck and marks_struck else shown)
        pieces.append(text)
    return "".join(pieces).replace("~~~~", "").strip()
