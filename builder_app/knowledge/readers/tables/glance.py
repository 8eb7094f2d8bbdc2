"""The likely columns of a value, for a form to offer. It reads no bytes, and refuses nothing."""

import re
from contextlib import suppress
from itertools import islice
from typing import Any

from builder_app.delimiters import TOP_ROWS, Rows, filled_rows
from builder_app.knowledge.readers import Unreadable, suffix
from builder_app.knowledge.readers.tables import delimited
from builder_app.knowledge.readers.tables.header import header_rows
from builder_app.knowledge.readers.tables.json_records import records_in
from builder_app.values.file_rows import JSON_FILES, WORKBOOKS, is_table
from builder_app.values.files import is_file

_CHARACTERS = 50_000


def columns_of(value: Any) -> list[str]:
    """Of records, a file, or a list of files."""
    names: list[str] = []
    for each in value[:TOP_ROWS] if isinstance(value, list) else [value]:
        if is_table(each):
            with suppress(Unreadable):
                names += _of_file(suffix(each["name"]), each.get("text", ""))
        elif isinstance(each, dict) and not is_file(each):
            names += each
    return list(dict.fromkeys(names))


def _of_file(kind: str, text: str) -> list[str]:
    if kind in JSON_FILES:
        return columns_of([record for _, record in islice(records_in(text), TOP_ROWS)])
    start = text[:_CHARACTERS]
    rows = _of_grid(start) if kind in WORKBOOKS else delimited.guessed_rows(start, TOP_ROWS)
    return [" ".join(n.split()) for n in rows[header_rows(rows, set())[0]] if n] if rows else []


def _of_grid(text: str) -> Rows:
    """A workbook's text, of which only the first line of a grid is wanted."""
    lines = (line for line in text.splitlines() if line.startswith("| "))
    bare = (re.sub(r" \[comment: .*?\]", "", line) for line in lines)
    return filled_rows((re.split(r"(?<!\\)\|", line) for line in bare), 1)
