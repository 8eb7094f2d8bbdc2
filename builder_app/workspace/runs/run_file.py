"""A run as one JSON file: its whole trace, which holds its template and inputs, and its rating."""

import base64
import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import Base64Bytes, Field, ValidationError
from ulid import ULID

from builder_app.dataclass import dataclass
from builder_app.lazy_model import LazyModel
from builder_app.lazy_regex import regex
from builder_app.records.runs import Rating, RunSummary
from builder_app.store.runs.packing import pack
from builder_app.template.files.read_write import from_document
from builder_app.template.kinds import Catalogue
from builder_app.template.problems import Refusal
from builder_app.trace.events import EVENT, VERSION, Event, RunEnded, RunStarted, StepStarted
from builder_app.trace.overlay import Overlay
from builder_app.trace.payloads import GOING
from builder_app.trace.run import Run
from builder_app.trace.upgrade import ImageUpgrade
from builder_app.values.files import hash_of
from builder_app.values.json_text import parse_json
from builder_app.values.sharing import Packed, Pool
from builder_app.values.wording import byte_size
from builder_app.workspace.runs.packed_json import PieceReader, PieceWriter, StoredPiece

MAX_BYTES = 100_000_000
MAX_COMMENT_LENGTH = 4_000
TOO_LARGE = f"A run's file may be up to {byte_size(MAX_BYTES)}, and this one is larger."
UNFINISHED = "The run had not ended when it was exported."


class _Document(LazyModel):
    wayline_run: Literal[1, 2]
    rating: Rating | None = None
    comment: str = Field(default="", max_length=MAX_COMMENT_LENGTH)
    events: list[dict[str, Any]] = Field(min_length=1)
    large_values: list[StoredPiece] = []
    files: dict[str, Base64Bytes] = {}
    """The bytes of the files that it holds, by hash."""


@dataclass
class RunFile:
    rating: Rating | None
    comment: str
    events: list[Event | Packed[Event]]
    files: dict[str, bytes]


def name_for(run: RunSummary) -> str:
    words = regex.findall(r"\w+", run.name)
    return f"{'-'.join(words)[:60] or 'run'}-{run.id}.json"


def write(
    run: RunSummary, events: Iterable[Event], pool: Pool, files: Iterable[tuple[str, bytes]]
) -> bytes:
    """One event to a line, so that line tools can search it."""
    head = {"wayline_run": VERSION, "rating": run.rating, "comment": run.comment}
    data = bytearray(f'{json.dumps(head, ensure_ascii=False)[:-1]}, "events": ['.encode())
    pieces = PieceWriter()
    for number, event in enumerate(events):
        data += f"{',' if number else ''}\n{pieces.line_of(pack(event, pool))}".encode()
        if len(data) + pieces.characters > MAX_BYTES:
            raise Refusal(TOO_LARGE)
    data += b'\n], "large_values": [\n' + ",\n".join(pieces.lines).encode()
    data += b'\n], "files": {'
    for number, (hash, contents) in enumerate(files):
        data += f'{"," if number else ""}\n"{hash}": "'.encode() + base64.b64encode(contents) + b'"'
        if len(data) > MAX_BYTES:
            raise Refusal(TOO_LARGE)
    if len(data := data + b"\n}}\n") > MAX_BYTES:
        raise Refusal(TOO_LARGE)
    return bytes(data)


def read(data: bytes, catalogue: Catalogue) -> tuple[RunFile, Run]:
    """The file, its last event an end, and the fold of it. Refuses what would not replay."""
    document = _parse(data)
    if any(hash_of(contents) != hash for hash, contents in document.files.items()):
        raise _damaged("one of the files in it does not match its hash")
    file = RunFile(document.rating, document.comment, [], document.files)
    overlay, places = Overlay(catalogue), dict[str, int]()
    run = overlay.run
    events = _events_in(document, run.pool)
    if document.wayline_run == 1:
        images = ImageUpgrade()
        events, file.files = map(images.event, events), images.contents
    for number, event in enumerate(events, 1):
        try:
            _check(event, number, run, places)
            overlay.apply(event)
        except (Refusal, LookupError, ValueError, ArithmeticError, OSError, RecursionError):
            fault = f"event {number} ({event.type}) does not follow from those before it"
            raise _damaged(fault) from None
        file.events.append(run.pool.keep(event))
    if run.status in GOING:
        file.events.append(end := RunEnded(at=run.seconds, status="cancelled", error=UNFINISHED))
        run.apply(end)
    return file, run


def as_plain_json(data: bytes) -> tuple[Iterator[dict[str, Any]], dict[str, str]]:
    """The events of what `write` made, with their large values in place, and its files."""
    document = json.loads(data)
    pieces = PieceReader(document["large_values"], Pool())
    return map(pieces.filled, document["events"]), document["files"]


def _events_in(document: _Document, pool: Pool) -> Iterator[Event]:
    """One at a time, since together they may be far larger than the file."""
    try:
        pieces = PieceReader(document.large_values, pool)
        for index, stored in enumerate(document.events):
            try:
                yield EVENT.validate_python(pieces.filled(stored))
            except ValidationError as invalid:
                raise ValueError(f"events.{index}.{_first_fault(invalid)}") from None
    except ValueError as error:
        raise _damaged(str(error)) from None


def _parse(data: bytes) -> _Document:
    if len(data) > MAX_BYTES:
        raise Refusal(TOO_LARGE)
    try:
        document = parse_json(data.decode("utf-8-sig"))
    except ValueError as error:
        raise Refusal(f"This is not an exported run, or it is damaged: {error}.") from None
    if not isinstance(document, dict) or "wayline_run" not in document:
        raise Refusal("This file is not a run. Make one with Export, on the run's page.")
    if isinstance(version := document["wayline_run"], int) and version > VERSION:
        raise Refusal("This run was exported by a newer Wayline. Upgrade to import it.")
    try:
        return _Document.model_validate(document)
    except ValidationError as invalid:
        raise _damaged(_first_fault(invalid)) from None


def _first_fault(invalid: ValidationError) -> str:
    first = invalid.errors()[0]
    return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"[:300]


def _check(event: Event, number: int, run: Run, places: dict[str, int]) -> None:
    """What the fold and the canvas take for granted of a trace that the engine wrote."""
    if isinstance(event, RunStarted) != (number == 1) or event.at < run.seconds:
        raise ValueError
    if isinstance(event, RunStarted):
        event.run = str(ULID.from_str(event.run))
        datetime.fromtimestamp(event.time, UTC)
        from_document(event.template)
    elif isinstance(event, StepStarted):
        place = places.setdefault(event.step, number)
        if any(places[id] >= place for id in filter(None, (*event.after, event.parent))):
            raise ValueError


def _damaged(fault: str) -> Refusal:
    return Refusal(f"This run's file is damaged: {fault}. Export it again.")
