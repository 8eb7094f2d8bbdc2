"""The page that compares two releases."""

import asyncio
import time
from typing import Any
from urllib.parse import urlencode

import reflex as rx
from reflex.event import EventSpec

from builder_app import workspace
from builder_app.template.problems import Refusal
from builder_app.ui.history.monitor_filters import read_time
from builder_app.ui.monitor.comparison import ComparedRow, Comparison, Side, Value, comparison
from builder_app.ui.monitor.failures import failure_list
from builder_app.ui.monitor.layout import section, table, workflow_page
from builder_app.ui.monitor.state import REFRESH_SECONDS
from builder_app.ui.page_path import workflow_in
from builder_app.ui.parts import empty_state
from builder_app.ui.widgets.heartbeat import Heartbeat


class ReleasesState(rx.State):
    is_loaded: rx.Field[bool] = rx.field(False)
    missing: rx.Field[str] = rx.field("")
    workflow: rx.Field[str] = rx.field("")
    name: rx.Field[str] = rx.field("")
    numbers: rx.Field[list[str]] = rx.field(default_factory=list)
    a: rx.Field[str] = rx.field("")
    b: rx.Field[str] = rx.field("")
    shown: rx.Field[Comparison] = rx.field(default_factory=Comparison)
    _read_at: float = 0

    @rx.event
    async def load(self) -> None:
        await self._read()

    @rx.event
    async def refresh(self) -> None:
        is_here = self.is_loaded and self.router.url.path.rstrip("/").endswith("/monitor/releases")
        if is_here and time.monotonic() - self._read_at > REFRESH_SECONDS:
            await self._read()

    @rx.event
    def leave(self) -> None:
        self.is_loaded, self.missing = False, ""

    @rx.event
    def choose(self, a: str, b: str) -> EventSpec:
        return rx.redirect(f"{self.router.url.path}?{urlencode({'a': a, 'b': b})}", replace=True)

    async def _read(self) -> None:
        space, query = workspace.current(), self.router.url.query_parameters
        self.workflow = workflow = workflow_in(self.router.url.path)
        try:
            self.name = space.workflows.get(workflow).template.name
        except Refusal as refusal:
            self.missing, self.is_loaded = str(refusal), False
            return
        self.numbers = numbers = [str(r.number) for r in space.publishing.releases.list(workflow)]
        if len(numbers) > 1:
            self.b = b if (b := query.get("b", "")) in numbers else numbers[0]
            other = next(number for number in numbers if number != self.b)
            self.a = a if (a := query.get("a", "")) in numbers else other
            pair, since = (int(self.a), int(self.b)), read_time(query.get("since", ""))
            self.shown = await asyncio.to_thread(comparison, space, workflow, pair, since)
        self.missing, self.is_loaded, self._read_at = "", True, time.monotonic()


SHOWN = ReleasesState.shown


def releases_page() -> rx.Component:
    nothing = empty_state(
        "git-compare",
        "It takes two releases to compare",
        "Publish a second, and their failures, cost, latency and scores show side by side.",
    )
    body = rx.cond(
        ReleasesState.numbers.length() > 1, _comparison(), rx.el.div(nothing, class_name="panel")
    )
    return workflow_page(
        ReleasesState.workflow,
        ReleasesState.name,
        ReleasesState.missing,
        "Releases",
        rx.cond(ReleasesState.is_loaded, body),
        on_unmount=ReleasesState.leave,
    )


def _comparison() -> rx.Component:
    a, b = ReleasesState.a, ReleasesState.b
    return rx.fragment(
        rx.el.div(
            _menu("First release", a, lambda number: ReleasesState.choose(number, b)),
            rx.el.span("against", class_name="muted"),
            _menu("Second release", b, lambda number: ReleasesState.choose(a, number)),
            class_name="monitor-choices",
        ),
        table("Both releases", SHOWN.headings, rx.foreach(SHOWN.rows, _row)),
        rx.el.p(SHOWN.note, class_name="monitor-foot"),
        rx.el.div(rx.foreach(SHOWN.sides, _side), class_name="monitor-sides"),
        rx.cond(
            SHOWN.nodes,
            section(
                "By node", table("By node", SHOWN.node_headings, rx.foreach(SHOWN.nodes, _row))
            ),
        ),
        Heartbeat.create(on_beat=ReleasesState.refresh.temporal),
    )


def _menu(label: str, chosen: Any, on_change: Any) -> rx.Component:
    options = rx.foreach(ReleasesState.numbers, lambda n: rx.el.option(f"Release {n}", value=n))
    return rx.el.select(
        options, value=chosen, on_change=on_change, aria_label=label, class_name="plain-menu"
    )


def _row(row: ComparedRow) -> rx.Component:
    def cell(value: Value) -> rx.Component:
        return rx.el.td(rx.cond(value.address, rx.el.a(value.text, href=value.address), value.text))

    return rx.el.tr(
        rx.el.th(rx.el.bdi(row.name), scope="row"),
        rx.foreach(row.cells, cell),
        rx.el.td(row.change, data_verdict=row.verdict),
    )


def _side(side: Side) -> rx.Component:
    title = rx.el.h2(f"Failures of {side.name.lower()}")
    return rx.el.div(title, failure_list(side.failures), class_name="monitor-section")
