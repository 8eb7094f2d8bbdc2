"""A batch's status and a page of its rows, as plain values ready to show."""

from dataclasses import field
from typing import Any
from urllib.parse import urlencode

from builder_app.dataclass import dataclass
from builder_app.knowledge.readers.tables.header import column_key
from builder_app.lab.batches.batch import Batch, BatchProgress, RowResult, TableLayout
from builder_app.lab.batches.columns import OutputColumns
from builder_app.lab.report.tables import spent
from builder_app.ui.lab.status import STATES
from builder_app.values.files import is_file
from builder_app.values.wording import counted, truncated
from builder_app.writers.sheet import cell_text

PAGE = 50
EXCERPT = 160
FEW_COLUMNS = 5
"""Of a table with more, the grid has the first and those that feed inputs."""

_BATCH_STATES = STATES | {
    "tried": ("Tried", "flask-conical", "skipped"),
    "waiting": ("Waiting", "circle-pause", "waiting"),
}
_ROW_STATES = {
    "pending": ("Not run", "circle-dashed", "skipped"),
    "running": ("Running", "loader-circle", "running"),
    "done": ("Done", "circle-check", "succeeded"),
    "waiting": ("Waiting", "circle-pause", "waiting"),
    "failed": ("Failed", "circle-x", "failed"),
    "deleted": ("Deleted", "circle-slash", "skipped"),
}
"""As `STATES`."""


@dataclass
class BatchStatus:
    id: str = ""
    name: str = ""
    created: str = ""
    state: str = ""
    label: str = ""
    icon: str = ""
    tone: str = ""
    summary: str = ""
    spent: str = ""
    done: float = 0
    """From 0 to 1."""
    failed: int = 0
    waiting: int = 0
    pause: str = ""
    """Why the rest is not running."""
    resume: str = ""
    """The label of the button that runs the rest."""
    retry: str = ""
    advice: str = ""
    """What to do about the failed rows that a retry cannot mend."""


@dataclass
class GridCell:
    text: str
    address: str = ""
    """Of a file."""


@dataclass
class GridRow:
    number: int
    row: int
    state: str
    label: str
    icon: str
    tone: str
    run: str
    given: list[str]
    outputs: list[GridCell]
    error: str


@dataclass
class RowGrid:
    given: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    rows: list[GridRow] = field(default_factory=list)


def status_of(batch: Batch, now: BatchProgress) -> BatchStatus:
    experiment, failed = batch.experiment, now.counts["failed"]
    heading = (batch.id, experiment.name, experiment.created.isoformat(), now.state)
    status = BatchStatus(*heading, *_BATCH_STATES[now.state], now.summary)
    status.spent, status.done = spent(now.spent) if now.spent.calls else "", now.ended / now.rows
    status.failed, status.waiting = failed, now.counts["waiting"]
    status.advice = now.invalid_advice
    if now.retriable and now.state != "running":
        status.retry = f"Retry {counted(now.retriable, 'failed row')}"
        status.retry += " and resume" * (now.state == "stopped")
    if now.state == "stopped":
        status.pause, status.resume = now.reason or "It has not begun.", "Resume"
    elif now.state == "tried":
        status.pause = "Look over the first rows. They will not be run again."
        if now.rest and now.rest.calls:
            status.pause += f" Going by them, the rest will take about {spent(now.rest)}."
        status.resume = f"Run the other {counted(now.counts['pending'], 'row')}"
    return status


def grid_of(layout: TableLayout, results: list[RowResult]) -> RowGrid:
    used, is_narrow = set(map(column_key, layout.used)), len(layout.heading) <= FEW_COLUMNS
    places = [
        place
        for place, name in enumerate(layout.heading)
        if is_narrow or place == 0 or column_key(name) in used
    ]
    columns = OutputColumns(layout)
    for result in results:
        columns.note(result.outputs)
    rows = [
        GridRow(
            result.number,
            result.row,
            result.state,
            *_ROW_STATES[result.state],
            run=result.run or "",
            given=[_excerpt(result.cells[place]) for place in places],
            outputs=list(map(_cell, columns.values(result.outputs))),
            error=_excerpt(result.error) if result.state in ("failed", "deleted") else "",
        )
        for result in results
    ]
    return RowGrid([column_name(layout, place) for place in places], columns.names(), rows)


def column_name(layout: TableLayout, place: int) -> str:
    return layout.heading[place].strip() or f"column {place + 1}"


def _cell(value: Any) -> GridCell:
    if not is_file(value):
        return GridCell(_excerpt(value))
    query = urlencode({"name": value["name"]})
    return GridCell(value["name"], f"/api/files/{value['hash']}?{query}")


def _excerpt(value: Any) -> str:
    return truncated(cell_text(value), EXCERPT)
