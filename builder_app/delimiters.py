"""Finds the delimiter of CSV and its like, and splits the text, for the readers and the writers."""

import csv
import io
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

DELIMITERS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
TOP_ROWS = 30
"""How far down a header is looked for."""

Rows = dict[int, list[str]]
"""The rows that hold anything, by their number in the file."""


def filled_rows(table: Iterable[list[str]], limit: int | None = None) -> Rows:
    stripped = ((n, list(map(str.strip, row))) for n, row in enumerate(table, 1))
    return dict(islice(((n, row) for n, row in stripped if any(row)), limit))


def without_sep_line(text: str) -> tuple[str, str]:
    """Excel may begin with `sep=;`, which is no row. Gives the rest, and that delimiter."""
    if text[:4].lower() != "sep=":
        return text, ""
    first, _, rest = text.partition("\n")
    return rest, first[4:5]


def likely_delimiters(text: str, find_header: Callable[[Rows], tuple[int, int]]) -> list[str]:
    """Several if they fit equally well.

    `find_header` gives how many wanted columns the header names and its number, or two zeros.
    csv.Sniffer gives up at a title above the header, so each is tried on the top rows.
    """

    def fit(delimiter: str) -> tuple[int, int]:
        rows = filled_rows(row_reader(text, delimiter), TOP_ROWS)
        named, header = find_header(rows)
        widths = [len(row) for number, row in rows.items() if number >= header]
        usual = widths[0] if named else max(widths, key=widths.count, default=0)
        return named, widths.count(usual) if usual > 1 else 0

    fits = {delimiter: fit(delimiter) for delimiter in DELIMITERS}
    best = [delimiter for delimiter in fits if fits[delimiter] == max(fits.values())]
    has_one_column = not fits[best[0]][1]
    return best[:1] if has_one_column else best


def row_reader(text: str, delimiter: str, *, strict: bool = False) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    # Tab-separated text is seldom quoted, so a cell may well begin with a quotation.
    is_quoted = delimiter != "\t" or _is_valid(text, delimiter)
    return csv.reader(
        io.StringIO(text, newline=""),
        delimiter=delimiter,
        skipinitialspace=delimiter != " ",
        strict=strict,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
    )


def _is_valid(text: str, delimiter: str) -> bool:
    try:
        for _ in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True):
            pass
    except csv.Error:
        return False
    return True
