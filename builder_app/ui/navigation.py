"""The app's sections and a workflow's tabs. A new page adds one line to one of these tables."""

from collections.abc import Mapping

import reflex as rx

from builder_app import workspace
from builder_app.ui.current_user import IS_APPROVER, IS_VIEWER
from builder_app.ui.page_path import workflow_address
from builder_app.ui.parts import Text, top_bar
from builder_app.ui.widgets.firing_badge import firing_badge
from builder_app.ui.widgets.heartbeat import Heartbeat

SECTIONS = {
    "Workflows": "/",
    "Runs": "/runs",
    "Monitor": "/monitor",
    "Connections": "/connections",
    "Knowledge": "/knowledge",
    "Memory": "/memory",
    "Inbox": "/inbox",
}
WORKFLOW_TABS = {
    "Design": "",
    "Runs": "/runs",
    "Monitor": "/monitor",
    "Lab": "/lab",
    "Versions": "/versions",
    "Publish": "/publish",
}
"""Each one's address, after /w/ID."""
SETTINGS_TABS = {
    "General": "/settings",
    "Tools": "/settings/tools",
    "People": "/settings/people",
}


class InboxCountState(rx.State):
    waiting: rx.Field[int] = rx.field(0)
    """How many questions are in the inbox."""

    @rx.event
    def recount(self) -> None:
        self._recount()

    def _recount(self) -> None:
        if (count := workspace.current().inbox.count()) != self.waiting:
            self.waiting = count


def app_bar(current: str = "", *more: rx.Component) -> rx.Component:
    """The top bar of a page that belongs to no one workflow. `current` is one of SECTIONS."""
    return top_bar(rx.el.span("Wayline", class_name="top-bar-title"), sections(current), *more)


def workflow_bar(workflow: Text, name: Text, current: str, *more: rx.Component) -> rx.Component:
    """The top bar of any tab but the editor, which lets the name be changed."""
    return top_bar(title(name), workflow_tabs(workflow, current), *more)


def title(name: Text) -> rx.Component:
    return rx.el.h1(rx.el.bdi(name), class_name="top-bar-title top-bar-name")


def sections(current: str) -> rx.Component:
    return rx.cond(
        IS_APPROVER,
        links("Sections", {"Inbox": SECTIONS["Inbox"]}, current),
        links("Sections", SECTIONS, current),
    )


def settings_tabs(current: str) -> rx.Component:
    return links("Kinds of settings", SETTINGS_TABS, current)


def workflow_tabs(workflow: Text, current: str) -> rx.Component:
    addresses = {label: workflow_address(workflow) + rest for label, rest in WORKFLOW_TABS.items()}
    readable = {label: address for label, address in addresses.items() if label != "Publish"}
    return rx.cond(
        IS_VIEWER,
        links("This workflow", readable, current),
        links("This workflow", addresses, current),
    )


def _badge(label: str) -> list[rx.Component]:
    if label == "Alerts":
        return [firing_badge()]
    if label != "Inbox":
        return []
    count = rx.cond(
        InboxCountState.waiting, rx.el.span(InboxCountState.waiting, class_name="question-count")
    )
    return [
        rx.el.span(count, on_mount=InboxCountState.recount),
        Heartbeat.create(on_beat=InboxCountState.recount),
    ]


def links(name: str, addresses: Mapping[str, str], current: str) -> rx.Component:
    items = (
        rx.el.a(
            label,
            *_badge(label),
            href=address,
            aria_current="page" if label == current else "false",
        )
        for label, address in addresses.items()
    )
    return rx.el.nav(*items, aria_label=name, class_name="top-bar-links")
