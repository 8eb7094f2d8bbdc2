"""Any value as sheets: records, names with their records, rows, or a table in text."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from builder_app.delimiters import DELIMITERS, likely_delimiters, row_reader, without_sep_line
from builder_app.template.problems import Refusal
from builder_app.values.json_text import parse_json, unfenced
from builder_app.values.wording import counted
from builder_app.writers.documents.blocks import Paragraph, Table
from builder_app.writers.documents.from_markdown import read_markdown
from builder_app.writers.sheet import Sheet, cell_text, is_record, is_records

_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}|(?=.{3,16}$)-?(0|[1-9][0-9]*)\.[0-9]*[1-9]")
"""Written just as a spreadsheet would show it, unlike 007 or 1.50."""


def sheets_of(content: Any) -> list[Sheet]:
    """At least one. Raises Refusal."""
    if isinstance(content, str):
        return _in_text(unfenced(content).lstrip("\n"))
    if is_record(content) and _names_sheets(list(content.values())):
        return [_sheet(value, name) for name, value in content.items()]
    return [_sheet(content)]


def _names_sheets(values: list[Any]) -> bool:
    return any(map(is_records, values)) and all(is_records(v) or is_record(v) for v in values)


def _sheet(value: Any, name: str = "") -> Sheet:
    items = value if isinstance(value, list) else [value]
    if is_records(items):
        sheet = Sheet.of((item or {} for item in items), name=name)
        if empty := items.count(None):
            sheet.notes.append(f"{counted(empty, 'row')} had no record, and so no values.")
        return sheet
    if all(isinstance(item, list) for item in items):
        return _under_header(items, name)
    return Sheet(["value"], ([item] for item in items), name)


def _under_header(rows: Sequence[list[Any]], name: str) -> Sheet:
    width = max(map(len, rows), default=0)
    header, *body = [[*row, *[None] * (width - len(row))] for row in rows] or [[]]
    return Sheet(list(map(cell_text, header)), body, name)


def _in_text(text: str) -> list[Sheet]:
    """As a model writes a table: JSON, Markdown or CSV."""
    with suppress(ValueError):
        if isinstance(parsed := parse_json(text), dict | list):
            return sheets_of(parsed)
    return _in_markdown(text) or [_typed(_csv_rows(text), "")]


def _in_markdown(text: str) -> list[Sheet]:
    if not re.search(r"\|\s*:?-+:?\s*\||-\s*\|\s*:?-", text):
        return []
    sheets, heading, has_more = list[Sheet](), "", False
    for block in read_markdown(text).blocks:
        if isinstance(block, Table):
            sheets.append(_typed([list(map(_with_links, row)) for row in block.rows], heading))
        elif isinstance(block, Paragraph) and block.level:
            heading = block.text
        else:
            has_more = True
    if sheets and has_more:
        sheets[0].notes.append("Only the tables of the text were written.")
    return sheets


def _with_links(cell: Paragraph) -> str:
    links = dict.fromkeys(span.link for span in cell.spans if span.link not in cell.text)
    return " ".join([cell.text, *(f"({link})" for link in links)])


def _csv_rows(text: str) -> list[list[str]]:
    text, delimiter = without_sep_line(text.removeprefix("\ufeff"))
    if delimiter not in DELIMITERS:
        # The header is the first row, and it settles a tie, since nobody is there to ask.
        likely = likely_delimiters(text, lambda rows: (1, min(rows)) if rows else (0, 0))
        delimiter = max(likely, key=text.partition("\n")[0].count)
    reader = row_reader(text, delimiter, strict=True)
    try:
        return list(reader)
    except csv.Error as error:
        raise Refusal(f"Line {reader.line_num} of the text is not CSV: {error}.") from None


def _typed(rows: list[list[str]], name: str) -> Sheet:
    """A column holds numbers only if every one of its cells is one."""
    body: list[list[Any]] = rows[1:]
    worded = {n for row in body for n, c in enumerate(row) if c and not _NUMBER.fullmatch(c)}
    body = [[c if n in worded or not c else parse_json(c) for n, c in enumerate(r)] for r in body]
    return _under_header([*rows[:1], *body], name)
