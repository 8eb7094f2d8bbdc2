"""Events as stored text. A large value is taken out of its event, and kept as shared pieces.

Where each belongs is noted beside the event, so no user's text can pass for a reference.
"""

import json
from collections.abc import Iterable
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

from pydantic_core import PydanticSerializationError

from builder_app.template.schema import Location
from builder_app.trace.events import Event
from builder_app.values.sharing import LARGE, NotJson, Piece, Pool, is_large
from builder_app.values.sharing.pieces import OWN_PIECE, fields_of, json_of

_KEPT_WHOLE = ("template", "workflows")
"""Fields that come back unchanged in run after run, so cutting them up would gain nothing."""
_MOST_INLINE_PARTS = _DEEPEST_INLINE = 4

Place = tuple[Location, Piece]


class PackedEvent(NamedTuple):
    data: str
    """JSON, with a null at each of the places."""
    places: tuple[Place, ...] = ()

    @property
    def large(self) -> str | None:
        """The places, as they are stored."""
        return json_of([(at, piece.hash) for at, piece in self.places]) if self.places else None


def pack(event: Event, pool: Pool) -> PackedEvent:
    # Most runs have no large value. For them, writing an event out is the quickest way to size it.
    if not (pool.is_in_use and is_large(event)) and len(data := _serialize(event)) < LARGE:
        return PackedEvent(data)
    try:
        return _pack_fields(fields_of(event), pool)
    except NotJson:
        return _pack_fields(json.loads(_serialize(event)), pool)


def fill(document: Any, places: Iterable[Place], pool: Pool) -> Any:
    """An event's JSON data, with its large values put back."""
    for (*path, key), piece in places:
        reduce(getitem, path, document)[key] = pool.unpack(piece)
    return document


def _serialize(event: Event) -> str:
    try:
        return event.__pydantic_serializer__.to_json(event).decode()
    except PydanticSerializationError:
        # Half of a surrogate pair, as a provider may stream it, is not worth the whole run.
        text = json.dumps(event.model_dump(), ensure_ascii=False, default=str)
        return text.encode(errors="replace").decode()


def _pack_fields(fields: dict[str, Any], pool: Pool) -> PackedEvent:
    places: list[Place] = []
    for name, value in fields.items():
        if is_large(value, OWN_PIECE):
            piece = pool.piece(json_of(value)) if name in _KEPT_WHOLE else pool.pack(value)
            fields[name] = _inline(piece, (name,), places)
    return PackedEvent(json_of(fields), tuple(places))


def _inline(piece: Piece, at: Location, places: list[Place]) -> Any:
    """What is written at `at`. A thin wrapper around large values is not worth a row of its own."""
    is_thin = 0 < len(piece.parts) <= _MOST_INLINE_PARTS and len(piece.data) < OWN_PIECE
    if piece.is_join or not is_thin or len(at) >= _DEEPEST_INLINE:
        places.append((at, piece))
        return None
    wrapper = json.loads(piece.data)
    for key, part in piece.parts:
        assert key is not None, "only a join's parts have no key"
        wrapper[key] = _inline(part, (*at, key), places)
    return wrapper
