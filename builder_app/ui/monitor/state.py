"""Which figures the overview shows. The address holds the choice, so that it can be shared."""

import asyncio
import time
from urllib.parse import urlencode

import reflex as rx
from reflex.event import EventCallback, EventSpec

from builder_app import workspace
from builder_app.template.problems import Refusal
from builder_app.ui.monitor.suggestions import SuggestionState
from builder_app.ui.monitor.view_model import (
    OVERALL_SPLITS,
    WORKFLOW_SPLITS,
    MonitorView,
    PartRow,
    monitor_view,
)
from builder_app.ui.page_path import workflow_in
from builder_app.workspace.monitor.periods import PERIODS

DEFAULT_PERIOD = "month"
REFRESH_SECONDS = 10


class MonitorState(rx.State):
    is_loaded: rx.Field[bool] = rx.field(False)
    missing: rx.Field[str] = rx.field("")
    workflow: rx.Field[str] = rx.field("")
    """Empty for all."""
    name: rx.Field[str] = rx.field("")
    period: rx.Field[str] = rx.field(DEFAULT_PERIOD)
    split: rx.Field[str] = rx.field("")
    shown: rx.Field[MonitorView] = rx.field(default_factory=MonitorView)
    node: rx.Field[str] = rx.field("")
    """The one that is selected in the heat map."""
    _read_at: float = 0

    @rx.var
    def selected(self) -> PartRow:
        return self.shown.nodes.get(self.node, PartRow())

    @rx.event
    async def load(self) -> EventCallback:
        url = self.router.url
        self.workflow = workflow_in(url.path)
        period = url.query_parameters.get("period", "")
        self.period = period if period in PERIODS else DEFAULT_PERIOD
        self.split = url.query_parameters.get("by", "")
        await self._read()
        return SuggestionState.load(self.workflow)

    @rx.event
    async def refresh(self) -> None:
        if self.is_loaded and time.monotonic() - self._read_at > REFRESH_SECONDS:
            await self._read()

    @rx.event
    async def leave(self) -> None:
        self.is_loaded, self.missing, self.node = False, "", ""
        (await self.get_state(SuggestionState)).rows = []

    @rx.event
    def choose(self, period: str, split: str) -> EventSpec:
        query = {"period": str(period)} | ({"by": str(split)} if split else {})
        return rx.redirect(f"{self.router.url.path}?{urlencode(query)}", replace=True)

    @rx.event
    def select(self, nodes: list[str]) -> None:
        self.node = str(nodes[0]) if nodes else ""

    async def _read(self) -> None:
        space, workflow = workspace.current(), self.workflow
        splits = WORKFLOW_SPLITS if workflow else OVERALL_SPLITS
        split = splits[splits.index(self.split)] if self.split in splits else None
        try:
            self.name = space.workflows.get(workflow).template.name if workflow else ""
        except Refusal as refusal:
            self.missing, self.is_loaded = str(refusal), False
            return
        shown = await asyncio.to_thread(monitor_view, space, workflow, self.period, split)
        if shown != self.shown:
            self.shown = shown
        self.split, self.missing, self.is_loaded = split or "", "", True
        self._read_at = time.monotonic()
