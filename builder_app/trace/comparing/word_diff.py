"""Which words of one text must go, and which come, to make another."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal, NamedTuple

from builder_app.values.writing_systems import UNSPACED

MAX_ALIGNED = 4_000
"""Aligning is quadratic. Past this many words, lines are aligned; past this many lines, nothing."""

# In a script that puts no spaces between words, each character counts as one.
# It is too slow to compile at import.
_WORD = rf"(?:[^\W{UNSPACED}]+(?:['’.][^\W{UNSPACED}]+)*|\S)\s*|\s+"

Change = Literal["same", "removed", "added"]


class DiffPiece(NamedTuple):
    change: Change
    text: str


def word_diff(a: str, b: str) -> list[DiffPiece]:
    """Without the added pieces they spell `a`, and without the removed ones, `b`."""
    old, new = re.findall(_WORD, a), re.findall(_WORD, b)
    pieces = (piece for piece in _align(old, new) if piece.text)
    groups = (list(group) for _, group in groupby(pieces, key=lambda piece: piece.change))
    return [DiffPiece(group[0].change, "".join(piece.text for piece in group)) for group in groups]


def _align(a: Sequence[str], b: Sequence[str]) -> Iterator[DiffPiece]:
    head = _shared_start(a, b)
    tail = _shared_start(a[head:][::-1], b[head:][::-1])
    old, new = a[head : len(a) - tail], b[head : len(b) - tail]
    if max(len(old), len(new)) > MAX_ALIGNED:
        old, new = ("".join(words).splitlines(keepends=True) for words in (old, new))
    if max(len(old), len(new)) > MAX_ALIGNED:
        old, new = ["".join(old)], ["".join(new)]
    yield DiffPiece("same", "".join(a[:head]))
    # Spaces are left out of the match, so that a word at the end equals itself in the middle.
    matcher = SequenceMatcher(None, [w.rstrip() for w in old], [w.rstrip() for w in new])
    for operation, i, i_end, j, j_end in matcher.get_opcodes():
        if operation == "equal":
            for before, after in zip(old[i:i_end], new[j:j_end], strict=True):
                kept = before if before == after else before.rstrip()
                yield DiffPiece("same", kept)
                yield from _replacement(before[len(kept) :], after[len(kept) :])
        else:
            yield from _replacement("".join(old[i:i_end]), "".join(new[j:j_end]))
    yield DiffPiece("same", "".join(a[len(a) - tail :]))


def _replacement(old: str, new: str) -> Iterator[DiffPiece]:
    space = " " if old.endswith(" ") and new.endswith(" ") else ""
    yield DiffPiece("removed", old.removesuffix(space))
    yield DiffPiece("added", new.removesuffix(space))
    yield DiffPiece("same", space)


def _shared_start(a: Sequence[str], b: Sequence[str]) -> int:
    unequal = (index for index, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(unequal, min(len(a), len(b)))
