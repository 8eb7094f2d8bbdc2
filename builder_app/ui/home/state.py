"""What the home page shows, and what can be done from it."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import reflex as rx
from reflex.event import EventSpec

from builder_app import workspace
from builder_app.template.schema import Template
from builder_app.ui.home.listing import ago, counted, matches
from builder_app.ui.home.thumbnail import Thumbnail, sketch

FIRST_ROWS = 6
MORE_ROWS = 50


@dataclass(frozen=True)
class WorkflowRow:
    id: str
    name: str
    description: str
    size: str
    edited: str


@dataclass(frozen=True)
class GalleryCard:
    key: str
    name: str
    note: str
    picture: Thumbnail


class HomeState(rx.State):
    is_loaded: rx.Field[bool] = rx.field(False)
    has_workflows: rx.Field[bool] = rx.field(False)
    query: rx.Field[str] = rx.field("")
    rows: rx.Field[list[WorkflowRow]] = rx.field(default_factory=list)
    unlisted: rx.Field[int] = rx.field(0)
    gallery: rx.Field[list[GalleryCard]] = rx.field(default_factory=list)
    _limit: int = FIRST_ROWS

    @rx.event
    def load(self) -> None:
        space = workspace.current()
        self.gallery = [
            GalleryCard(key, each.name, each.description, sketch(each, space.catalogue))
            for key, each in space.gallery().items()
        ]
        self._list()
        self.is_loaded = True

    @rx.event
    def search(self, query: str) -> None:
        self.query = str(query)
        self._list()

    @rx.event
    def show_more(self) -> None:
        self._limit += MORE_ROWS
        self._list()

    @rx.event
    def create(self) -> EventSpec:
        return self._open_new(Template())

    @rx.event
    def copy_from_gallery(self, key: str) -> EventSpec | None:
        template = workspace.current().gallery().get(str(key))
        return self._open_new(template) if template else None

    @rx.event
    def delete(self, id: str) -> None:
        with suppress(workspace.NotFound):  # Another tab got there first.
            workspace.current().workflows.delete(str(id))
        self._list()

    def _open_new(self, template: Template) -> EventSpec:
        self.query = ""
        return rx.redirect(f"/w/{workspace.current().workflows.create(template).id}")

    def _list(self) -> None:
        workflows = workspace.current().workflows.list()
        self.has_workflows = bool(workflows)
        if not workflows:
            self.query = ""
        found = [
            each for each in workflows if matches(self.query, f"{each.name} {each.description}")
        ]
        now = datetime.now(UTC)
        self.rows = [
            WorkflowRow(
                id=each.id,
                name=each.name.strip() or "Untitled",
                description=each.description,
                size=counted(each.nodes, "node"),
                edited=ago(now - each.updated),
            )
            for each in found[: self._limit]
        ]
        self.unlisted = len(found[self._limit :])
