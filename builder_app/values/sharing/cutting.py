"""Where a long text, list or mapping is cut, and how the pieces are joined into a tree.

Content decides every cut, never position. So a change in one place changes the piece there and the
few joins above it, and all the others stay as they were.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import field, replace

from pyfastcdc import FastCDC

from builder_app.dataclass import dataclass
from builder_app.values.sharing.pieces import Piece

SHORTEST_CUT_TEXT = 4_096
LONG_TEXT = 500_000
"""Characters. Beyond this, a text is cut more coarsely, so that it is not too many rows."""

_LEAST_GROUP, _MOST_GROUP = 512, 4_096
_PART_WEIGHT = 128
"""What an item that is a piece of its own counts for in its group."""
_MOST_JOINED = 16

Entry = tuple[str, Piece | None]
"""An item as JSON, with its key in a mapping. A large one has a null there, and its piece."""
Join = Callable[[Sequence[Piece]], Piece]


def cut_text(text: str, tree: "Tree") -> Iterator[tuple[str, int]]:
    """Each passage after those that the tree has, and its `overhang`."""
    data, start, begin = text[tree.done :].encode(), tree.overhang, 0
    cutter = FastCDC(8_192 if len(text) > LONG_TEXT else 1_024)
    for chunk in cutter.cut_buf(memoryview(data)[start:]):
        offset = start + chunk.offset + chunk.length
        end = _character_start(data, offset)
        yield data[begin:end].decode(), offset - end
        begin = end


def _character_start(data: bytes, offset: int) -> int:
    while offset < len(data) and data[offset] & 0xC0 == 0x80:
        offset -= 1
    return offset


def cut_entries(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    """Groups of about a kilobyte."""
    group, weight = list[Entry](), 0
    for entry in entries:
        text, piece = entry
        group.append(entry)
        weight += (own := len(text) + (_PART_WEIGHT if piece else 0))
        if weight >= _LEAST_GROUP and (
            weight >= _MOST_GROUP or _dice(piece.hash if piece else text) % _LEAST_GROUP < own
        ):
            yield group
            group, weight = [], 0
    if group:
        yield group


def _dice(text: str) -> int:
    return zlib.crc32(text.encode())


@dataclass
class Tree:
    """The pieces of a value so far. A copy can go on with a longer value that starts the same."""

    done: int = 0
    """The items, or the characters of text, that it covers."""
    overhang: int = 0
    """How many bytes into the next character its last cut fell. Cutting goes on from there."""
    head: list[Piece] = field(default_factory=list)
    """A text's first passage. It is kept out of the joins, since prompts differ at their ends."""
    _levels: list[tuple[Piece, ...]] = field(default_factory=list)
    """The pieces that await their join, from the lowest level up."""

    def copy(self) -> "Tree":
        return replace(self, head=list(self.head), _levels=list(self._levels))

    def add(self, piece: Piece, join: Join, level: int = 0) -> None:
        if level == len(self._levels):
            self._levels.append(())
        waiting = self._levels[level] = (*self._levels[level], piece)
        if len(waiting) == _MOST_JOINED or (len(waiting) > 1 and _dice(piece.hash) % 4 == 0):
            self._levels[level] = ()
            self.add(join(waiting), join, level + 1)

    def root(self, last: Piece, join: Join) -> Piece:
        """Joined from the top level down, so that most appends change only the lowest join."""
        body: list[Piece] = []
        for waiting in filter(None, reversed(self._levels)):
            body = [join([*body, *waiting])]
        return join([*self.head, *body, last])
