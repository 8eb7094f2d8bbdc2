"""Which batch is shown, which page of its rows, and which row in full."""

import asyncio
from contextlib import suppress
from typing import Any

import reflex as rx
from reflex.event import EventSpec

from builder_app import workspace
from builder_app.lab.batches.batch import Batch
from builder_app.lab.batches.export import BatchExport
from builder_app.lab.experiments.launcher import launch, wait_until_stopped
from builder_app.lab.service import Lab
from builder_app.records.batches import RowState
from builder_app.records.errors import NotFound
from builder_app.template.problems import Refusal
from builder_app.ui.batch.grid import PAGE, BatchStatus, RowGrid, column_name, grid_of, status_of
from builder_app.ui.batch.layout import writes_warning
from builder_app.ui.lab.page_layout import LabState
from builder_app.ui.lab.setup.form import budget_in
from builder_app.ui.page_path import last_part
from builder_app.ui.run.details.blocks import Block
from builder_app.ui.values import show
from builder_app.values.files import has_files

FILTERS: dict[str, RowState | None] = {"all": None, "failed": "failed", "waiting": "waiting"}


class BatchState(LabState):
    status: rx.Field[BatchStatus] = rx.field(default_factory=BatchStatus)
    writes: rx.Field[str] = rx.field("")
    grid: rx.Field[RowGrid] = rx.field(default_factory=RowGrid)
    which: rx.Field[str] = rx.field("all")
    skipped: rx.Field[int] = rx.field(0)
    count: rx.Field[int] = rx.field(0)
    """Of the rows that the filter lets through."""
    has_files: rx.Field[bool] = rx.field(False)
    open_title: rx.Field[str] = rx.field("")
    open_run: rx.Field[str] = rx.field("")
    open_values: rx.Field[list[Block]] = rx.field(default_factory=list)

    @rx.event
    def load(self) -> None:
        """Coming back from a row's replay finds the page as it was left."""
        space, self.loaded = workspace.current(), "rows"
        self.workflow, self.missing, self.open_title = "", "", ""
        try:
            batch = Batch(space, last_part(self.router.url.path))
        except NotFound:
            self.missing = "This batch may have been deleted."
            return
        with suppress(NotFound):
            draft = space.workflows.get(batch.experiment.workflow or "")
            self.workflow, self.name = draft.id, draft.template.name
        if batch.id != self.status.id:
            self.which, self.skipped, self.has_files = "all", 0, False
        self.writes = ""
        with suppress(Refusal):  # Its results can be had even if it can no longer run.
            self.writes = writes_warning(Lab(space).writers(batch.experiment.variant(0)))
        self._show(batch)

    @rx.event
    def refresh(self) -> None:
        try:
            self._show(self._batch())
        except NotFound:
            self.missing = "This batch has been deleted."

    @rx.event
    def filter_rows(self, which: str | list[str]) -> None:
        if which in tuple(FILTERS):
            self.which, self.skipped = str(which), 0
            self._show(self._batch())

    @rx.event
    def turn(self, is_onward: bool) -> None:
        self.skipped += PAGE if is_onward else -PAGE
        self._show(self._batch())

    @rx.event
    def go_to_row(self, form: dict[str, Any]) -> None:
        if (row := str(form.get("row", ""))[:9]).isdecimal():
            batch = self._batch()
            self.which, self.skipped = "all", batch.rows_before(int(row))
            self._show(batch)

    @rx.event
    def open_row(self, number: int) -> None:
        batch = self._batch()
        for result in batch.page(1, max(int(number), 0)):
            given = ((column_name(batch.layout, n), cell) for n, cell in enumerate(result.cells))
            self.open_values = [
                *([Block("Error", show(result.error), "fault")] * (result.state == "failed")),
                *(Block(name, show(v), "result") for name, v in result.outputs.items()),
                *(Block(name, show(cell)) for name, cell in given if cell not in ("", None)),
            ]
            self.open_title, self.open_run = f"Row {result.row}", result.run or ""

    @rx.event
    def close_row(self) -> None:
        self.open_title, self.open_values = "", []

    @rx.event
    async def download(self, format: str) -> EventSpec:
        """A browser would show no reason for a download that the server refused."""
        if format == "xlsx":
            await asyncio.to_thread(lambda: BatchExport(self._batch()).ensure_fits_workbook())
        return rx.download(url=f"/api/batches/{self.status.id}/export?format={format}")

    @rx.event
    def stop(self) -> None:
        (batch := self._batch()).experiment.stop()
        self._show(batch)

    @rx.event
    async def resume(self, form: dict[str, Any]) -> None:
        await (batch := self._batch()).reopen()
        await launch(batch.experiment, budget_in(form))
        self._show(batch)

    @rx.event
    async def retry(self) -> None:
        await (batch := self._batch()).reopen(retries=True)
        await launch(batch.experiment)
        self._show(batch)

    @rx.event
    async def delete(self) -> EventSpec:
        await wait_until_stopped(experiment := self._batch().experiment)
        await asyncio.to_thread(experiment.delete)
        self.loaded = ""
        return rx.redirect(f"/w/{self.workflow}/batch" if self.workflow else "/", replace=True)

    def _batch(self) -> Batch:
        return Batch(workspace.current(), self.status.id)

    def _show(self, batch: Batch) -> None:
        """Sends the browser only what has changed."""
        now, state = batch.progress(), FILTERS[self.which]
        count = now.counts[state] if state else now.rows
        skipped = max(self.skipped if self.skipped < count else count - PAGE, 0)
        results = batch.page(PAGE, skipped, state)
        fresh = {
            "status": status_of(batch, now),
            "grid": grid_of(batch.layout, results),
            "count": count,
            "skipped": skipped,
            "has_files": self.has_files or has_files([each.outputs for each in results]),
        }
        for name, value in fresh.items():
            if getattr(self, name) != value:
                setattr(self, name, value)
