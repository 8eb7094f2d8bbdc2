"""Which runs are listed, and which of them are ticked."""

import asyncio
from urllib.parse import urlencode

import reflex as rx
from pydantic_core import to_json
from reflex.event import EventSpec

from builder_app import workspace
from builder_app.template.problems import Refusal
from builder_app.ui.history import listing, monitor_filters
from builder_app.ui.history.listing import RunView
from builder_app.ui.page_path import workflow_in
from builder_app.values.wording import counted
from builder_app.workspace.runs.bulk import MAX_RUNS

PAGE = 50


class HistoryState(rx.State):
    is_loaded: rx.Field[bool] = rx.field(False)
    missing: rx.Field[str] = rx.field("")
    """Why the workflow's runs cannot be listed."""
    workflow: rx.Field[str] = rx.field("")
    """Empty for the runs of all workflows."""
    name: rx.Field[str] = rx.field("")
    filters: rx.Field[dict[str, str]] = rx.field(default_factory=lambda: listing.clean({}))
    resets: rx.Field[int] = rx.field(0)
    """Counts up to put new text in the search field."""
    origins: rx.Field[list[tuple[str, str]]] = rx.field(default_factory=list)
    versions: rx.Field[list[tuple[str, str]]] = rx.field(default_factory=list)
    rows: rx.Field[list[RunView]] = rx.field(default_factory=list)
    skipped: rx.Field[int] = rx.field(0)
    has_older: rx.Field[bool] = rx.field(False)
    ticked: rx.Field[list[str]] = rx.field(default_factory=list)
    reach: rx.Field[str] = rx.field("")
    """Set while the selection goes beyond this page: "all" that matched, or the "newest"."""
    action: rx.Field[str] = rx.field("")
    """The one on the ticked runs whose dialog is open."""
    deletion_notice: rx.Field[str] = rx.field("")
    retention: rx.Field[str] = rx.field("")

    _titles: dict[str, str] = {}

    @rx.var
    def is_filtered(self) -> bool:
        return any(self.filters.values())

    @rx.var
    def chips(self) -> list[tuple[str, str]]:
        return monitor_filters.labels(self.filters, self._titles)

    @rx.var
    def is_page_ticked(self) -> bool:
        return {row.id for row in self.rows} <= set(self.ticked)

    @rx.var
    def query(self) -> str:
        """The filters, for the address of a page that works on the same runs."""
        return urlencode({name: value for name, value in self.filters.items() if value})

    @rx.var
    def comparison(self) -> str:
        """Its address, if two runs are ticked."""
        return "/".join(["/compare", *sorted(self.ticked)]) if len(self.ticked) == 2 else ""

    @rx.event
    async def load(self) -> None:
        """Also runs at every reconnection, which must not disturb what is shown."""
        space, url = workspace.current(), self.router.url
        workflow = workflow_in(url.path)
        filters = listing.clean(url.query_parameters)
        # A reloaded page starts from 0, so leaving that behind makes it take the text again.
        if (workflow, filters) != (self.workflow, self.filters) or not self.resets:
            self.workflow, self.filters, self.skipped = workflow, filters, 0
            self.reach = ""
            self.resets += 1
        try:
            draft = space.workflows.get(workflow).template if workflow else None
        except Refusal as refusal:
            self.missing, self.is_loaded = str(refusal), False
            return
        self.name, self._titles = (draft.name, draft.titles()) if draft else ("", {})
        self.origins = listing.origin_choices(space.history.origins())
        names = space.versions.names(workflow) if workflow else {}
        self.versions = [(str(n), f"v{n} {name}".strip()) for n, name in names.items()]
        days = space.history.retention()
        self.retention = f"for {counted(days, 'day')}" if days else "for ever"
        await self._list()
        self.missing, self.is_loaded = "", True

    @rx.event
    def leave(self) -> None:
        self.is_loaded, self.missing, self.action = False, "", ""
        self.ticked, self.reach = [], ""

    @rx.event
    async def refresh(self) -> None:
        await self._list()

    @rx.event
    async def filter_by(self, name: str, value: str) -> EventSpec | None:
        if not self.is_loaded:
            return None  # Typing is reported late, perhaps after the page has been left.
        return await self._filter(listing.clean({**self.filters, str(name): value}))

    @rx.event
    async def clear_filters(self) -> EventSpec:
        self.resets += 1
        return await self._filter(listing.clean({}))

    @rx.event
    async def turn(self, is_older: bool) -> None:
        self.skipped = max(0, self.skipped + (PAGE if is_older else -PAGE))
        await self._list()

    @rx.event
    def tick(self, id: str) -> None:
        if id in self.ticked:
            self.ticked = [each for each in self.ticked if each != id]
        elif any(row.id == id for row in self.rows) and len(self.ticked) < MAX_RUNS:
            self.ticked = [*self.ticked, id]

    @rx.event
    def tick_all(self) -> None:
        self.ticked, self.reach = [] if self.is_page_ticked else [row.id for row in self.rows], ""

    @rx.event
    def tick_matching(self) -> None:
        """Those that match now, so that nothing is done to a run which comes later."""
        wanted = listing.wanted(self.filters, self.workflow)
        found = workspace.current().history.find(wanted, MAX_RUNS + 1)
        self.ticked = [run.id for run in found[:MAX_RUNS]]
        self.reach = "newest" if len(found) > MAX_RUNS else "all"

    @rx.event
    async def toggle_deletion(self, is_open: bool) -> None:
        notice, runs = workspace.current().shortcuts.deletion_notice, list(self.ticked)
        self.deletion_notice = await asyncio.to_thread(notice, runs) if is_open else ""

    @rx.event
    async def delete_ticked(self) -> EventSpec:
        count = await asyncio.to_thread(workspace.current().history.delete, list(self.ticked))
        self.ticked, self.reach = [], ""
        await self._list()
        return rx.toast(f"Deleted {counted(count, 'run')}")

    @rx.event
    def imported(self, run: str, refusal: str) -> EventSpec:
        return rx.toast.error(str(refusal)) if refusal else rx.redirect(f"/runs/{run}")

    async def _filter(self, filters: dict[str, str]) -> EventSpec:
        self.filters, self.skipped, self.reach = filters, 0, ""
        await self._list()
        path, query = self.router.url.path, self.query
        here, address = to_json(path).decode(), to_json(path + (query and f"?{query}")).decode()
        # By the time that this arrives, a click may have led to another page.
        return rx.call_script(
            f"location.pathname === {here} && history.replaceState(history.state, '', {address})"
        )

    async def _list(self) -> None:
        wanted = listing.wanted(self.filters, self.workflow)
        find = workspace.current().history.find
        while not (found := await asyncio.to_thread(find, wanted, PAGE + 1, self.skipped)):
            if not self.skipped:
                break
            self.skipped -= PAGE  # The last page has been deleted.
        self.has_older = len(found) > PAGE
        # A run that has succeeded never changes, so its outputs are read once.
        outputs = {row.id: row.outputs for row in self.rows if row.status == "succeeded"}
        unread = [r.id for r in found[:PAGE] if r.status == "succeeded" and r.id not in outputs]
        outputs |= workspace.current().history.output_lines(unread)
        rows = [listing.row(run, outputs.get(run.id, "")) for run in found[:PAGE]]
        if rows != self.rows:
            self.rows = rows
        shown = {row.id for row in rows}
        if not self.reach and not shown.issuperset(self.ticked):
            self.ticked = [id for id in self.ticked if id in shown]
