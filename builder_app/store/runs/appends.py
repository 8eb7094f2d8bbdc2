"""Appends events to runs, so that only a run's owner can (a fenced write).

A batch is written only if it follows the run's last event, and the run is owned by its writer or by
nobody. So taking over a run is one atomic step, and the former owner can write nothing more.
"""

from collections.abc import Mapping, Sequence
from dataclasses import field
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Executable, bindparam, exists, insert, or_, select, update

from builder_app.dataclass import dataclass
from builder_app.records.runs import LINE_LENGTH
from builder_app.store import files
from builder_app.store.database import insert_rows
from builder_app.store.runs import large_values, search_words
from builder_app.store.runs.packing import PackedEvent
from builder_app.store.tables.runs import events, runs
from builder_app.trace.events import VERSION
from builder_app.trace.payloads import RunStatus, Usage
from builder_app.values.files import files_in, is_only_files
from builder_app.values.json_text import to_text
from builder_app.values.sharing import Piece

USAGE_COLUMNS = ("calls", "input_tokens", "output_tokens", "usd")

_INSERT_RUN = insert(runs)
_UPDATE_RUN = update(runs).where(
    runs.c.id == bindparam("run"),
    runs.c.sequence == bindparam("after"),
    or_(runs.c.owner.is_(None), runs.c.owner == bindparam("writer")),
)
_HAS_LAST = exists().where(events.c.run == runs.c.id, events.c.sequence == runs.c.sequence)
_IS_AHEAD = ~_HAS_LAST & (runs.c.sequence > 0)  # A run that is being deleted has -1.


@dataclass
class EventBatch:
    """Events of one run, and the run's status and usage after them."""

    run: str
    writer: str | None
    after: int
    """The sequence number of the event before these."""
    events: list[PackedEvent] = field(default_factory=list)
    status: RunStatus = "running"
    seconds: float = 0.0
    usage: Usage = field(default_factory=Usage)
    heading: dict[str, Any] | None = None
    """For a new run: the columns that never change."""
    also: list[Executable] = field(default_factory=list)
    """Statements that are committed together with the events, or not at all."""
    files: dict[str, bytes | None] = field(default_factory=dict)
    """For the run to hold, by hash. None stands for bytes that are stored already."""
    searchable: dict[str, str] = field(default_factory=dict)
    is_interruption: bool = False
    needs_sync: bool = False
    """Losing it to a power cut would repeat a write or a payment."""
    error: str | None = None

    def summary(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "error": _line(self.error or ""),
            "seconds": self.seconds,
            "sequence": self.after + len(self.events),
            "owner": self.writer if self.status == "running" else None,
            "updated": datetime.now(UTC),
            "is_interrupted": self.is_interruption,
            "is_counted": False,
            **{name: getattr(self.usage, name) for name in USAGE_COLUMNS},
        }


def heading_of(template: Mapping[str, Any], inputs: Mapping[str, Any], at: float) -> dict[str, Any]:
    given = {name: value for name, value in inputs.items() if value is not None}
    return {
        "name": template.get("name") or "Untitled",
        "inputs": line_of(given),
        "started": datetime.fromtimestamp(at, UTC),
    }


def line_of(values: Mapping[str, Any]) -> str:
    """The start of a run's inputs or outputs, on one line."""
    texts = {name: _start_of(value) for name, value in values.items() if value != ""}
    shown = (
        [f"{name}: {text}" for name, text in texts.items()] if len(texts) > 1 else texts.values()
    )
    return _line(" · ".join(shown))


def write(connection: Connection, batches: Sequence[EventBatch]) -> set[str]:
    """Writes at most one batch for each run, and returns the runs whose batch was rejected."""
    new = [{"id": b.run, **b.heading, **b.summary()} for b in batches if b.heading]
    if new:
        connection.execute(_INSERT_RUN, new)
    refused = _apply_fence(connection, [batch for batch in batches if not batch.heading])
    rows: list[tuple[Any, ...]] = []
    held: set[tuple[str, Piece]] = set()
    for batch in batches:
        if batch.run in refused:
            continue
        files.hold(connection, batch.run, batch.files)
        for statement in batch.also:
            connection.execute(statement)
        for sequence, event in enumerate(batch.events, batch.after + 1):
            rows.append((batch.run, sequence, VERSION, event.data, event.large))
            if event.places:
                held.update((batch.run, piece) for _, piece in event.places)
    search_words.index(connection, {b.run: b.searchable for b in batches if b.run not in refused})
    large_values.save(connection, held)
    insert_rows(connection, events, rows)
    return refused


def is_written(connection: Connection, batch: EventBatch) -> bool:
    last = {"run": batch.run, "sequence": batch.after + len(batch.events)}
    stored = connection.scalar(select(events.c.data).filter_by(**last))
    return stored == batch.events[-1].data


def _start_of(value: Any) -> str:
    if is_only_files(value):
        return ", ".join(file["name"] for file in files_in(value))[:LINE_LENGTH]
    return to_text(value)[:LINE_LENGTH]


def _line(text: str) -> str:
    line = " ".join(text.replace("\0", " ").split())[:LINE_LENGTH]
    return line.encode(errors="replace").decode()


def _apply_fence(connection: Connection, batches: Sequence[EventBatch]) -> set[str]:
    """Updates each run's row if its batch passes the fence, and returns the runs that fail."""
    fences = [{"run": b.run, "after": b.after, "writer": b.writer, **b.summary()} for b in batches]
    if not fences or connection.execute(_UPDATE_RUN, fences).rowcount == len(fences):
        return set()
    ids = {batch.run for batch in batches}
    return ids - set(connection.scalars(select(runs.c.id).where(runs.c.id.in_(ids), _IS_AHEAD)))
