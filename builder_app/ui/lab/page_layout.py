"""What the Lab's pages share. A new section adds a line to SECTIONS, and uses `lab_page`."""

from collections.abc import Callable
from typing import Any

import reflex as rx

from builder_app import workspace
from builder_app.records.workflows import Workflow
from builder_app.template.problems import Refusal
from builder_app.ui.navigation import app_bar, workflow_bar
from builder_app.ui.page_path import last_part, workflow_address, workflow_in
from builder_app.ui.parts import Text, empty_state, icon, page, page_body
from builder_app.ui.widgets.inline_code import inline_code

SOFT: dict[str, Any] = {"variant": "soft", "color_scheme": "gray"}
SMALL: dict[str, Any] = SOFT | {"size": "1"}

SECTIONS = {
    "Experiments": ("flask-conical", ""),
    "Optimise": ("wand-sparkles", "/optimise"),
    "Datasets": ("table", "/data"),
    "Live checks": ("activity", "/live"),
}
"""Each one's icon, and its address after /w/ID/lab."""


class LabState(rx.State):
    """Each page's state derives from this one."""

    workflow: rx.Field[str] = rx.field("")
    name: rx.Field[str] = rx.field("")
    missing: rx.Field[str] = rx.field("")
    """Why the page cannot be shown."""
    loaded: rx.Field[str] = rx.field("")
    """The page that is ready to be shown: the last part of its address."""

    @rx.event
    def leave_page(self, page: str) -> None:
        if self.loaded == page:
            self.loaded = ""

    def _open(self) -> Workflow | None:
        """The workflow in the page's address."""
        path = self.router.url.path
        self.loaded = last_part(path)
        try:
            found = workspace.current().workflows.get(workflow_in(path))
        except Refusal as refusal:
            self.workflow, self.missing = "", str(refusal)
            return None
        self.workflow, self.name, self.missing = found.id, found.template.name, ""
        return found


def add_page(app: rx.App, view: Callable[[], rx.Component], rest: str, on_load: Any) -> None:
    app.add_page(view, f"/w/[workflow_id]/lab{rest}", title="Lab · Wayline", on_load=on_load)


def lab_address(rest: Text = "") -> str:
    return f"{workflow_address(LabState.workflow)}/lab{rest}"


def lab_page(section: str, name: str, *children: rx.Component) -> rx.Component:
    """The children are shown once `LabState.loaded` is `name`."""
    links = (
        rx.el.a(
            icon(icon_name, 14),
            label,
            href=lab_address(rest),
            aria_current="page" if label == section else "false",
        )
        for label, (icon_name, rest) in SECTIONS.items()
    )
    sections = rx.el.nav(*links, aria_label="Lab", class_name="lab-sections")
    missing = empty_state(
        "file-question", "There is nothing here", LabState.missing, heading=rx.el.h1
    )
    return rx.el.div(
        page(
            rx.cond(
                LabState.workflow, workflow_bar(LabState.workflow, LabState.name, "Lab"), app_bar()
            ),
            page_body(
                rx.cond(LabState.workflow, sections),
                rx.cond(
                    LabState.loaded == name,
                    rx.cond(LabState.missing, missing, rx.fragment(*children)),
                ),
            ),
        ),
        on_unmount=LabState.leave_page(name),
        class_name="lab",
    )


def head(title: Text, *tools: rx.Component) -> rx.Component:
    return rx.el.div(rx.el.h1(rx.el.bdi(title)), *tools, class_name="home-head")


def link_button(icon_name: str, label: str, address: Text, **look: Any) -> rx.Component:
    return rx.button(rx.el.a(icon(icon_name, 14), label, href=address), as_child=True, **look)


def section(title: str, *children: rx.Component) -> rx.Component:
    return rx.el.section(rx.el.h2(title), *children, aria_label=title, class_name="lab-section")


def warning(text: Text) -> rx.Component:
    return rx.el.p(icon("triangle-alert", 14), rx.el.span(inline_code(text)), role="alert")
