"""A table as a document: a grid of its cells as they stand.

No cell is labelled with its column's name, since a wrong guess at the header would invent facts.
"""

from collections.abc import Iterator
from itertools import groupby

from builder_app.delimiters import Rows
from builder_app.knowledge.readers.tables import delimited
from builder_app.knowledge.readers.tables.header import has_figures, heads_figures


def csv_text(text: str) -> str:
    return table_text(delimited.guessed_rows(text))


def table_text(rows: Rows) -> str:
    """Markdown, in which a title is a line, and each of several tables is a grid of its own."""
    texts, is_first = [], True
    for block in _blocks(rows):
        titles = 0
        while titles < len(block) and _is_lone(block[titles]):
            titles += 1
        texts += ["\n".join(map(_line, block[:titles]))] if titles else []
        if block[titles:]:
            texts.append(_grid(block[titles:], is_first=is_first))
            is_first = False
    return "\n\n".join(texts)


def _blocks(rows: Rows) -> Iterator[list[list[str]]]:
    """An empty row ends a table, unless figures go on under it."""
    block: list[list[str]] = []
    for number, row in rows.items():
        if block and number - 1 not in rows and (_is_lone(row) or not has_figures(row)):
            yield block
            block = []
        block.append(row)
    yield block


def _is_lone(row: list[str]) -> bool:
    return row.count("") >= len(row) - 1


def _line(row: list[str]) -> str:
    text = " ".join("".join(row).split())
    return f"\\{text}" if text.startswith(("#", "```", "~~~", "|")) else text


def _grid(rows: list[list[str]], *, is_first: bool) -> str:
    columns = _columns_to_show(rows)
    width = columns[-1] + 1
    lines = []
    for row in rows:
        if len(row) != width or len(columns) != width:
            row = [row[index] if index < len(row) else "" for index in columns]
        line = " | ".join(row)
        if line.count("|") >= len(row) or not line.isprintable():
            line = " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row)
        lines.append(f"| {line} |")
    # Two columns are as often names beside their values as they are a table with a header.
    if len(rows) > 1 and (heads_figures(*rows[:3]) or (is_first and len(columns) > 2)):
        lines.insert(1, "| --- " * len(columns) + "|")
    return "\n".join(lines)


def _columns_to_show(rows: list[list[str]]) -> list[int]:
    """Those that hold anything, and one for each gap, which may lie between two tables."""
    used: set[int] = set()
    for _, alike in groupby(sorted(rows, key=len), len):
        used.update(i for i, cells in enumerate(zip(*alike, strict=True)) if any(cells))
    return sorted(used | {index + 1 for index in used} - {max(used) + 1})
