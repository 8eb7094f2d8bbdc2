"""Finds the row that names a table's columns, under whatever title or notes come before it."""

import re
import unicodedata
from itertools import islice

from builder_app.delimiters import TOP_ROWS, Rows

_FIGURE = re.compile(r"\W*\d[\d\W]*")
"""A number, an amount or a date."""


def column_key(name: str) -> str:
    """Equal for two spellings of one column: `Order ID ` is `order_id`."""
    plain = unicodedata.normalize("NFKC", name).casefold().replace("_", " ").replace("-", " ")
    return " ".join(plain.split())


def most_named(rows: Rows, keys: set[str]) -> tuple[int, int]:
    """The most wanted columns that a row near the top names, and that row's number."""
    top = dict(islice(rows.items(), TOP_ROWS))
    named = {n: len(keys.intersection(map(column_key, row))) for n, row in top.items()}
    # A title may well be the name of a column, but it stands alone in its row.
    best = max(top, key=lambda n: (named[n], sum(map(bool, top[n])) > 1), default=0)
    return (named[best], best) if named.get(best) else (0, 0)


def header_rows(rows: Rows, keys: set[str]) -> list[int]:
    """The header's number or, where two rows could be it, both. `keys` are the wanted columns."""
    filled = {n: sum(map(bool, row)) for n, row in islice(rows.items(), TOP_ROWS)}
    named, number = most_named(rows, keys)
    # One name, right under a row as full as its own, is more likely a value that is spelled so.
    if named and not (named == 1 < len(keys) and filled.get(number - 1) == filled[number]):
        return [number]
    first, *later = (n for n in filled if filled[n] * 2 > max(filled.values()))
    is_in_doubt = later and (
        filled[first] < filled[later[0]]
        or filled[first] == 1 < later[0] - first
        or number == later[0]  # Right under the top row, though, it may be a header's second row.
    )
    return [first, later[0]] if is_in_doubt else [first]


def is_total(first_cell: str) -> bool:
    """Whether a last row that starts so is likely to sum up the others."""
    return column_key(first_cell).rstrip(":") in ("total", "totals", "grand total", "sum")


def has_figures(row: list[str]) -> bool:
    return any(map(_FIGURE.fullmatch, row))


def heads_figures(row: list[str], *below: list[str]) -> bool:
    """Whether it is all words, and has one above a column of figures."""
    columns = zip(row, *below, strict=False)
    found = (name and all(map(_FIGURE.fullmatch, cells)) for name, *cells in columns)
    return bool(below) and not has_figures(row) and any(found)


def next_table(rows: Rows, header: int) -> tuple[int, int] | None:
    """The first row and the header of another table, which stands below an empty row."""
    for first in (n for n in rows if n > header + 2 and n - 1 not in rows):
        number = first
        while sum(map(bool, rows.get(number, ()))) == 1:  # Its title.
            number += 1
        row, below = rows.get(number), rows.get(number + 1)
        if row and below and row != rows[header] and heads_figures(row, below):
            return first, number
    return None
