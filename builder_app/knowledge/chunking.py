"""Cuts a document into chunks, at the largest boundaries that fit: sections, paragraphs, ..."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from builder_app.knowledge.readers import Part
from builder_app.store.knowledge import Chunk

USUAL_SIZE = 800
SIZES = range(100, 8_001)
MAX_SECTION_CHARACTERS = 120

# Fenced code is matched only so that the comments in it are not taken for headings.
_HEADING = re.compile(r"^(?:(```|~~~).*?(?:^\1|\Z)|#{1,6}[ \t]+([^\n]+))", re.MULTILINE | re.DOTALL)


def chunks_of(parts: Iterable[Part], size: int) -> list[Chunk]:
    """`size` is in bytes of UTF-8, which follow a model's tokens more closely than characters."""
    from semantic_text_splitter import MarkdownSplitter, TextSplitter

    found = []
    for part in parts:
        kind = MarkdownSplitter if part.is_markdown else TextSplitter
        splitter = kind.from_callback(lambda text: len(text.encode()), size, overlap=size // 8)
        starts, sections = zip((0, part.section), *_headings(part), strict=True)
        for start, text in splitter.chunk_indices(part.text):
            found.append(Chunk(text, part.page, sections[bisect_right(starts, start) - 1]))
    return found


def searched_text(chunk: Chunk) -> str:
    """With its heading, since the paragraphs under one often leave their subject unsaid."""
    return chunk.text if chunk.section in chunk.text else f"{chunk.section}\n{chunk.text}"


def _headings(part: Part) -> Iterator[tuple[int, str]]:
    for found in _HEADING.finditer(part.text) if part.is_markdown else ():
        if found[2]:
            yield found.start(), found[2].strip("*_ \t")[:MAX_SECTION_CHARACTERS]
