"""Importing files from the home page, and saying why one was refused."""

from typing import NotRequired, TypedDict

import reflex as rx
from reflex.event import EventSpec, passthrough_event_spec

from builder_app.dataclass import dataclass
from builder_app.template.files.read_write import MAX_FILE_BYTES
from builder_app.ui.home.state import HomeState
from builder_app.ui.parts import icon
from builder_app.ui.widgets.inline_code import inline_code
from builder_app.values.wording import counted

MAX_REASONS = 8


class ImportOutcome(TypedDict):
    """What the browser reports of each file that it sent."""

    file: str
    id: NotRequired[str]
    """The new workflow's."""
    detail: NotRequired[str]
    """Why the file was refused."""


@dataclass(frozen=True)
class RefusedFile:
    file: str
    reasons: list[str]


class ImportState(HomeState):
    refused: rx.Field[list[RefusedFile]] = rx.field(default_factory=list)

    @rx.event
    def finish(self, outcomes: list[ImportOutcome]) -> EventSpec | None:
        added = [str(each["id"]) for each in outcomes if "id" in each]
        self.refused = [
            RefusedFile(str(each["file"]), str(each.get("detail")).splitlines()[:MAX_REASONS])
            for each in outcomes
            if "id" not in each
        ]
        self.query, self.shows_bin = "", False
        if len(added) == len(outcomes) == 1:
            return rx.redirect(f"/w/{added[0]}")
        self._list()
        return rx.toast(f"Imported {counted(len(added), 'workflow')}.") if added else None

    @rx.event
    def dismiss(self) -> None:
        self.refused = []


class ImportWorkflows(rx.Component):
    library = "$/canvas/widgets/ImportWorkflows.tsx"
    tag = "ImportWorkflows"

    max_bytes: rx.Var[int]
    on_done: rx.EventHandler[passthrough_event_spec(list[ImportOutcome])]


def import_button() -> rx.Component:
    return ImportWorkflows.create(max_bytes=MAX_FILE_BYTES, on_done=ImportState.finish)


def refusals() -> rx.Component:
    def refusal(each: RefusedFile) -> rx.Component:
        reasons = rx.foreach(each.reasons, lambda reason: rx.el.p(inline_code(reason)))
        return rx.fragment(rx.el.strong(f"{each.file} was not imported"), reasons)

    return rx.cond(
        ImportState.refused,
        rx.el.div(
            icon("triangle-alert", 14),
            rx.el.div(rx.foreach(ImportState.refused, refusal)),
            rx.el.button(icon("x", 14), on_click=ImportState.dismiss, aria_label="Dismiss"),
            role="alert",
            class_name="home-notice",
        ),
    )
