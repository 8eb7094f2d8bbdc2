"""A piece of a large value: some JSON, and the other pieces that go into it."""

import hashlib
from base64 import urlsafe_b64encode
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_json

from builder_app.values.files import TAG

LARGE = 2048
"""About how many characters of JSON make a value worth packing."""
OWN_PIECE = 1024
"""And how many make a value inside it worth a piece of its own."""
_SMALL = frozenset({int, float, bool, type(None)})

Parts = tuple[tuple[str | int | None, "Piece"], ...]
"""Each fills the null at its key or index. Those with None are joined end to end instead."""


class NotJson(ValueError):
    """A value cannot be written as JSON."""


class Piece:
    """Immutable. Two with the same hash stand for the same value."""

    __slots__ = ("data", "hash", "height", "may_hold_files", "parts", "size")

    def __init__(self, data: str, parts: Parts, hash: str | None = None) -> None:
        self.data = data
        """JSON. Where the parts are joined, it is the empty text, list or mapping."""
        self.parts = parts
        encoded = data.encode()
        self.hash: str = hash or _hash(encoded + b"\n" + self.links.encode())
        self.size: int = len(encoded) + sum(part.size for _, part in parts)
        """Bytes of the whole value as JSON, to within a few for each piece."""
        self.height: int = 1 + max((part.height for _, part in parts), default=0)
        self.may_hold_files: bool = TAG in data or any(part.may_hold_files for _, part in parts)

    @property
    def is_join(self) -> bool:
        return bool(self.parts) and self.parts[0][0] is None

    @property
    def links(self) -> str:
        """The keys and hashes of its parts, as JSON. Empty if it has none."""
        return json_of([(key, part.hash) for key, part in self.parts]) if self.parts else ""


def _hash(content: bytes) -> str:
    # 168 bits are enough, and a hash is stored several times for each piece.
    return urlsafe_b64encode(hashlib.sha256(content).digest()[:21]).decode()


def json_of(value: Any) -> str:
    try:
        return to_json(value, inf_nan_mode="null").decode()
    except PydanticSerializationError as error:
        raise NotJson(str(error)) from None


def is_large(value: Any, size: int = LARGE) -> bool:
    """Looks at no more of the value than it must, so it is quick for any size."""
    if type(value) is dict:  # As most are. This spares each step several calls.
        return _room_after(value.values(), size - 8 - 8 * len(value)) <= 0
    return _room_after((value,), size) <= 0


def _room_after(items: Any, room: int) -> int:
    for item in items:
        if type(item) in _SMALL:
            room -= 8
        elif isinstance(item, str):
            room -= len(item) + 4
        elif isinstance(item, dict):
            room = _room_after(item.values(), room - 8 - 8 * len(item)) if room > 0 else 0
        elif isinstance(item, (list, tuple)):
            room = _room_after(item, room - 8) if room > 0 else 0
        elif isinstance(item, BaseModel):
            room = _room_after((vars(item),), room)
        else:
            room -= 8
        if room <= 0:
            break
    return room


def fields_of(model: BaseModel) -> dict[str, Any]:
    """Its JSON data, but with each large field as the very object that it holds."""
    large = {name: value for name, value in vars(model).items() if is_large(value, OWN_PIECE)}
    return model.model_dump(exclude=set(large)) | large


def joined(pieces: Sequence[Piece]) -> tuple[str, Parts]:
    """The data and parts of a piece that joins these, which are all of one type."""
    empty = {'"': '""', "[": "[]", "{": "{}"}[pieces[0].data[0]]
    return empty, tuple((None, piece) for piece in pieces)
