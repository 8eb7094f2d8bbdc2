"""One run's large values: packs them into shared pieces, and unpacks them again."""

import json
import threading
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, Generic, TypeVar, cast

from pydantic import BaseModel

from builder_app.garbage import reuse_large_blocks
from builder_app.values.sharing.cutting import (
    LONG_TEXT,
    SHORTEST_CUT_TEXT,
    Entry,
    cut_entries,
    cut_text,
)
from builder_app.values.sharing.pieces import (
    OWN_PIECE,
    NotJson,
    Parts,
    Piece,
    fields_of,
    is_large,
    joined,
    json_of,
)
from builder_app.values.sharing.recent import RecentValues

MAX_HEIGHT = 64
"""Of a tree of pieces. A value that nests deeper is kept whole, which spares Python's stack."""
_UNPACKED_TOGETHER = 64_000
"""Bytes. A join up to this size is remembered as one, so a long value takes few steps to unpack."""

T = TypeVar("T")


class Pool:
    """Has each piece once. Safe to use from any thread."""

    def __init__(self) -> None:
        self.by_hash: dict[str, Piece] = {}
        self._by_content: dict[tuple[str, Parts], Piece] = {}
        self._recent = RecentValues()
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[type["Pool"], tuple[()]]:
        """A copy starts empty: pieces need no pool to be whole, and ids do not carry over."""
        return Pool, ()

    @property
    def is_in_use(self) -> bool:
        return bool(self._recent)

    def keep(self, value: T, *, is_final: bool = False) -> "T | Packed[T]":
        """The form in which to hold a value for long: packed if it is large, else as it is."""
        if not is_large(value):
            return value
        try:
            piece = self.pack(value, is_final=is_final)
        except NotJson:
            return value
        return Packed(self, piece, type(value) if isinstance(value, BaseModel) else None)

    def pack(self, value: Any, *, is_final: bool = False) -> Piece:
        """Raises NotJson.

        `is_final` promises that nothing in the value will change. Packing it again, alone, inside
        another value or with more at its end, then costs only what is new.
        """
        with self._lock:
            return self._pack(value, is_final, MAX_HEIGHT)

    def unpack(self, piece: Piece) -> Any:
        """Plain JSON data, which others may be given too, so it must not be changed."""
        with self._lock:
            if (value := self._recent.value_of(piece)) is not None:
                return value
            if piece.is_join:
                value = _concatenated(list(map(self.unpack, _spans(piece))))
            else:
                value = json.loads(piece.data)
                for key, part in piece.parts:
                    value[key] = self.unpack(part)
            self._recent.add(value, piece, 0 if isinstance(value, str) else len(piece.data))
            return value

    def piece(self, data: str, parts: Parts = (), hash: str | None = None) -> Piece:
        """Hashes it only if it is new here, and its hash is not given."""
        if not (piece := self._by_content.get((data, parts))) or (hash and hash != piece.hash):
            piece = self._by_content[data, parts] = Piece(data, parts, hash)
            self.by_hash[piece.hash] = piece
        return piece

    def _pack(self, value: Any, is_final: bool, depth: int) -> Piece:
        if piece := self._recent.piece_of(value):
            return piece
        if isinstance(value, str):
            return self._pack_text(value)
        if not depth:
            return self.piece(json_of(value))
        if isinstance(value, BaseModel):
            return self._pack(fields_of(value), is_final, depth)
        tree, sizes = self._recent.tree_for(value), 0
        last: list[Entry] = []
        piece = self.piece("{}" if isinstance(value, dict) else "[]")
        for group in cut_entries(self._entries(value, tree.done, is_final, depth - 1)):
            if last:
                tree.add(piece, self._join)
                tree.done += len(last)
            last, piece = group, self._group(group, is_mapping=isinstance(value, dict))
            sizes += len(piece.data)
        piece = tree.root(piece, self._join)
        if piece.height > MAX_HEIGHT:
            piece = self.piece(json_of(value))
        if is_final:
            self._recent.add(value, piece, sizes, tree if isinstance(value, list) else None)
        return piece

    def _pack_text(self, text: str) -> Piece:
        if len(text) < SHORTEST_CUT_TEXT:
            self._recent.add(text, piece := self.piece(json_of(text)), 0)
            return piece
        tree = self._recent.tree_for(text)
        if tree.done > LONG_TEXT:
            reuse_large_blocks()
        try:
            *passages, (last, _) = cut_text(text, tree)
        except UnicodeEncodeError as error:
            raise NotJson(str(error)) from None
        for passage, tree.overhang in passages:
            tree.done += len(passage)
            if tree.head:
                tree.add(self.piece(json_of(passage)), self._join)
            else:
                tree.head.append(self.piece(json_of(passage)))
        self._recent.add(text, piece := tree.root(self.piece(json_of(last)), self._join), 0, tree)
        return piece

    def _entries(self, value: Any, start: int, is_final: bool, depth: int) -> Iterator[Entry]:
        is_mapping = isinstance(value, dict)
        for key, item in value.items() if is_mapping else enumerate(value[start:]):
            part = self._pack(item, is_final, depth) if is_large(item, OWN_PIECE) else None
            inline = None if part else item
            yield json_of({key: inline})[1:-1] if is_mapping else json_of(inline), part

    def _group(self, entries: list[Entry], *, is_mapping: bool) -> Piece:
        data = ",".join(text for text, _ in entries)
        parts = tuple(
            # As JSON spells the key, which in Python may be a number.
            (next(iter(json.loads(f"{{{text}}}"))) if is_mapping else index, part)
            for index, (text, part) in enumerate(entries)
            if part
        )
        return self.piece(f"{{{data}}}" if is_mapping else f"[{data}]", parts)

    def _join(self, pieces: Sequence[Piece]) -> Piece:
        return pieces[0] if len(pieces) == 1 else self.piece(*joined(pieces))


def _spans(join: Piece) -> Iterator[Piece]:
    for _, part in join.parts:
        if part.is_join and part.size > _UNPACKED_TOGETHER:
            yield from _spans(part)
        else:
            yield part


def _concatenated(values: list[Any]) -> Any:
    if isinstance(values[0], str):
        return "".join(values)
    if isinstance(values[0], list):
        return list(chain.from_iterable(values))
    return dict(chain.from_iterable(each.items() for each in values))


class Packed(Generic[T]):
    """A large value at rest. It takes memory of its own only while it is being used."""

    __slots__ = ("_model", "_pool", "piece")

    def __init__(self, pool: Pool, piece: Piece, model: type[BaseModel] | None) -> None:
        self._pool, self.piece, self._model = pool, piece, model

    def value(self) -> T:
        data = self._pool.unpack(self.piece)
        return cast(T, self._model.model_validate(data) if self._model else data)

    def __eq__(self, other: object) -> bool:
        return self.value() == unpacked(other)

    def __repr__(self) -> str:
        return repr(self.value())


def unpacked(kept: T | Packed[T]) -> T:
    """The value that `Pool.keep` was given."""
    return cast(T, kept.value()) if isinstance(kept, Packed) else kept
