"""What all the Monitor's pages share. A new one adds a line to a table of tabs."""

from typing import Any

import reflex as rx

from builder_app.ui.navigation import app_bar, links, workflow_bar
from builder_app.ui.page_path import workflow_address
from builder_app.ui.parts import Text, missing_workflow, page, page_body

WORKFLOW_TABS = {"Overview": "", "Releases": "/releases", "Alerts": "/alerts"}
"""Each one's address, after /w/ID/monitor."""
OVERALL_TABS = {"Overview": "", "Alerts": "/alerts"}
"""After /monitor."""


def workflow_page(
    workflow: Text, name: Text, missing: Text, tab: str, *body: rx.Component, **props: Any
) -> rx.Component:
    """`missing` says why the workflow cannot be opened, if it cannot."""
    address = workflow_address(workflow)
    tabs = {label: f"{address}/monitor{rest}" for label, rest in WORKFLOW_TABS.items()}
    whole = page(
        rx.cond(missing, app_bar(), workflow_bar(workflow, name, "Monitor")),
        rx.cond(missing, missing_workflow(missing), page_body(links("Monitor", tabs, tab), *body)),
    )
    return rx.el.div(whole, class_name="monitor", **props)


def overall_page(tab: str, *body: rx.Component, **props: Any) -> rx.Component:
    tabs = {label: f"/monitor{rest}" for label, rest in OVERALL_TABS.items()}
    head = rx.el.div(
        rx.el.h1("Monitor"),
        *([links("Monitor", tabs, tab)] if len(tabs) > 1 else []),
        class_name="monitor-title",
    )
    return rx.el.div(
        page(app_bar("Monitor"), page_body(head, *body)), class_name="monitor", **props
    )


def section(title: Text, *content: rx.Component) -> rx.Component:
    return rx.el.section(rx.el.h2(title), *content, aria_label=title, class_name="monitor-section")


def table(label: Text, headings: Any, rows: rx.Component) -> rx.Component:
    head = rx.el.thead(rx.el.tr(rx.foreach(headings, lambda text: rx.el.th(text))))
    whole = rx.el.table(head, rx.el.tbody(rows), aria_label=label)
    return rx.el.div(whole, class_name="panel monitor-table")
