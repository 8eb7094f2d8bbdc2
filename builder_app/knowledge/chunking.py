"""Cuts a document into chunks: at each page and heading, then at paragraphs, sentences or words.

A table is cut between its rows, and each of its chunks names its columns.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest

from builder_app.knowledge.readers import DocumentPart
from builder_app.records.knowledge import Chunk
from builder_app.values.wording import truncated

USUAL_SIZE = 800
SIZES = range(100, 8_001)
MAX_HEADING_CHARACTERS = 80

# Fenced code is matched only so that the comments in it are not taken for headings.
_HEADING = re.compile(r"^(?:(```|~~~).*?(?:^\1|\Z)|(#{1,6})[ \t]+([^\n]+))", re.M | re.S)
_TABLE = re.compile(r"^(\|.*\n\|[:| ]*+-[-:| ]*+\n(?:\|.*(?:\n|\Z))++)", re.M)
_BAR = re.compile(r"(?<!\\)\|")

Split = Callable[[str], list[str]]


def chunks_of(parts: Iterable[DocumentPart], size: int) -> list[Chunk]:
    """`size` is in bytes of UTF-8, which follow a model's tokens more closely than characters."""
    from semantic_text_splitter import TextSplitter

    splitter = TextSplitter.from_callback(_size, size, overlap=size // 8)
    return [
        Chunk(piece, part.page, section)
        for part in parts
        for section, text in _sections(part)
        for piece in _pieces(text, size, splitter.chunks)
    ]


def searched_text(chunk: Chunk) -> str:
    """The chunk's text under its headings, since a paragraph often does not name its subject."""
    return f"{chunk.section}\n{chunk.text}" if chunk.section else chunk.text


def _pieces(text: str, size: int, split: Split) -> list[str]:
    """Tables and the prose between them are cut apart, and their ends joined where they fit."""
    pieces: list[str] = []
    for index, stretch in enumerate(_TABLE.split(text)):
        cut = list(_table_pieces(stretch, size, split)) if index % 2 else split(stretch)
        if pieces and cut and _size(joined := f"{pieces[-1]}\n\n{cut[0]}") <= size:
            pieces[-1], cut = joined, cut[1:]
        pieces += cut
    return pieces


def _table_pieces(table: str, size: int, split: Split) -> Iterator[str]:
    names, divider, *rows = table.rstrip().split("\n")
    piece = header = f"{names}\n{divider}"
    if all(_size(f"{header}\n{row}") > size for row in rows):
        yield from split(names)  # Or the name of an empty column would be in no chunk.
    for row in rows:
        if _size(f"{piece}\n{row}") > size and piece != header:
            yield piece
            piece = header
        if _size(f"{piece}\n{row}") <= size:
            piece += f"\n{row}"
        else:  # Too long to stand under the header, so each value gets its name.
            cells = zip_longest(_BAR.split(names), _BAR.split(row), fillvalue="")
            named = (f"{name.strip()}: {cell.strip()}" for name, cell in cells if cell.strip())
            yield from split("\n".join(each.removeprefix(": ") for each in named))
    if piece != header:
        yield piece


def _size(text: str) -> int:
    return len(text.encode())


def _sections(part: DocumentPart) -> Iterator[tuple[str, str]]:
    """The text under each heading, with the heading's path: `Tickets > Refunds`."""
    headings = (
        [each for each in _HEADING.finditer(part.text) if each[2]] if part.is_markdown else []
    )
    yield part.section, part.text[: headings[0].start() if headings else None]
    above: dict[int, str] = {}
    for heading, following in zip_longest(headings, headings[1:]):
        level, title = len(heading[2]), heading[3].strip("*_ \t").removesuffix(f" {heading[2]}")
        short = truncated(title, MAX_HEADING_CHARACTERS)
        above = {n: each for n, each in above.items() if n < level} | {level: short}
        text = part.text[heading.end() : following and following.start()]
        # A title that was shortened, or has no text under it, goes in the text so that it is
        # searchable.
        is_bare = not text.strip() and not (following and len(following[2]) > level)
        path = " > ".join(filter(None, [part.section, *above.values()]))
        yield path, title + text if is_bare or above[level] != title else text
