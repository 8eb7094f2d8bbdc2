"""The rows of a file of CSV or its like."""

import csv

from builder_app.delimiters import (
    DELIMITERS,
    Rows,
    filled_rows,
    likely_delimiters,
    row_reader,
    without_sep_line,
)
from builder_app.knowledge.readers.parts import Unreadable
from builder_app.knowledge.readers.tables.header import most_named
from builder_app.values.json_text import unfenced


def fitting_delimiters(text: str, keys: set[str]) -> list[str]:
    """Several if they fit equally well. `keys` are the wanted columns."""
    return likely_delimiters(text, lambda rows: most_named(rows, keys))


def guessed_rows(text: str, limit: int | None = None) -> Rows:
    """By the likeliest delimiter, for where nobody is there to settle a doubt."""
    text, declared = without_sep_line(unfenced(text))
    delimiter = declared if declared in DELIMITERS else fitting_delimiters(text, set())[0]
    return split_rows(text, delimiter, limit)


def split_rows(text: str, delimiter: str, limit: int | None = None) -> Rows:
    reader = row_reader(text, delimiter, strict=True)
    try:
        return filled_rows(reader, limit)
    except csv.Error as error:
        where = f"Line {reader.line_num} is not valid CSV ({error})"
        raise Unreadable(f"{where}. Check the quotation marks there and above.") from None
