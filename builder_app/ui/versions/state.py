"""Which version is shown, and against which. Both are in the page's address."""

from typing import Any

import reflex as rx
from reflex.event import EventSpec

from builder_app import workspace
from builder_app.dataclass import dataclass
from builder_app.records.workflows import VersionSummary
from builder_app.template.problems import Refusal
from builder_app.template.schema import Template
from builder_app.ui.editor.state import undoable
from builder_app.ui.page_path import workflow_in
from builder_app.ui.template_diff import DiffView, changes
from builder_app.values.wording import counted

DRAFT = "draft"


@dataclass
class VersionView:
    key: str = ""
    """Its number, or DRAFT for a draft that is no version."""
    label: str = ""
    name: str = ""
    created: str = ""
    runs: str = ""
    is_current: bool = False


class VersionsState(rx.State):
    workflow: rx.Field[str] = rx.field("")
    name: rx.Field[str] = rx.field("")
    missing: rx.Field[str] = rx.field("")
    rows: rx.Field[list[VersionView]] = rx.field(default_factory=list)
    shown: rx.Field[VersionView] = rx.field(default_factory=VersionView)
    against: rx.Field[str] = rx.field("")
    """The key of the row that it is compared with, if any."""
    changes: rx.Field[DiffView] = rx.field(default_factory=DiffView)

    @rx.event
    def load(self) -> None:
        space, url = workspace.current(), self.router.url
        try:
            draft = space.workflows.get(workflow_in(url.path))
        except Refusal as refusal:
            self.workflow, self.missing = "", str(refusal)
            return
        current = space.versions.find_exact(draft)
        rows = [_row(each, current) for each in space.versions.list(draft.id)]
        if current is None:
            rows.insert(0, VersionView(DRAFT, "Draft", is_current=True))
        keys, asked = [row.key for row in rows], url.query_parameters
        place = keys.index(key) if (key := asked.get("version")) in keys else 0
        against = asked.get("against", "")
        self.against = against if against in keys else "".join(keys[place + 1 : place + 2])
        self.workflow, self.name, self.missing = draft.id, draft.template.name, ""
        self.rows, self.shown = rows, rows[place]

        def template(key: str) -> Template:
            kept = draft if key == DRAFT else space.versions.get(draft.id, int(key))
            return kept.template.model_copy(update={"name": ""})  # It is no part of a version.

        after = template(keys[place])
        before = template(self.against) if self.against else after
        self.changes = changes(before, after, space.catalogue)

    @rx.event
    def leave(self) -> None:
        self.workflow, self.missing, self.changes = "", "", DiffView()

    @rx.event
    def compare_with(self, key: str) -> EventSpec:
        address = f"/w/{self.workflow}/versions?version={self.shown.key}&against={key}"
        return rx.redirect(address, replace=True)

    @rx.event
    def give_name(self, form: dict[str, Any]) -> rx.event.EventType[()]:
        number = None if self.shown.key == DRAFT else int(self.shown.key)
        workspace.current().versions.name(self.workflow, str(form.get("name", "")), number)
        return [VersionsState.load()]

    @rx.event
    async def restore(self) -> list[EventSpec]:
        async with undoable(self, self.workflow):
            workspace.current().versions.restore(self.workflow, int(self.shown.key))
        news = f"Restored version {self.shown.key}. What it replaced is kept as a version."
        return [rx.redirect(f"/w/{self.workflow}"), rx.toast(news)]


def _row(version: VersionSummary, current: int | None) -> VersionView:
    return VersionView(
        key=str(version.number),
        label=f"Version {version.number}",
        name=version.name,
        created=version.created.isoformat(),
        runs=counted(version.runs, "run") if version.runs else "Not run",
        is_current=version.number == current,
    )
