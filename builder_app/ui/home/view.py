"""The home page's markup. Its styles are in assets/home.css."""

import reflex as rx

from builder_app.ui.home.state import GalleryCard, HomeState, WorkflowRow
from builder_app.ui.home.thumbnail import thumbnail
from builder_app.ui.navigation import app_bar
from builder_app.ui.parts import empty_state, icon, page, sheet

DOUBLE_CLICK_MS = 600
"""Two clicks this close together make one workflow."""


def home() -> rx.Component:
    return page(
        app_bar("Workflows"),
        sheet(rx.cond(HomeState.is_loaded, rx.fragment(_workflows(), _gallery()))),
    )


def _workflows() -> rx.Component:
    search = rx.input(
        rx.input.slot(icon("search", 14)),
        type="search",
        placeholder="Search",
        aria_label="Search workflows",
        default_value=HomeState.query,
        on_change=HomeState.search,
        class_name="home-search",
    )
    return rx.el.section(
        rx.el.div(
            rx.el.h1("Workflows"),
            rx.cond(HomeState.has_workflows, search),
            rx.button(
                icon("plus", 14),
                "New workflow",
                on_click=HomeState.create.throttle(DOUBLE_CLICK_MS),
            ),
            class_name="home-head",
        ),
        rx.el.div(rx.cond(HomeState.rows, _rows(), _no_rows()), class_name="panel"),
        aria_label="Workflows",
    )


def _rows() -> rx.Component:
    more = rx.el.button(
        "Show more",
        rx.el.span(HomeState.unlisted, class_name="muted"),
        on_click=HomeState.show_more,
        class_name="workflow-more",
    )
    return rx.fragment(
        rx.el.ul(rx.foreach(HomeState.rows, _row)), rx.cond(HomeState.unlisted, more)
    )


def _no_rows() -> rx.Component:
    return rx.cond(
        HomeState.has_workflows,
        empty_state(
            "search",
            f"Nothing matches “{HomeState.query}”",
            "Search looks in names and descriptions. Try fewer words.",
        ),
        empty_state(
            "workflow",
            "No workflows yet",
            "Start a new one on an empty canvas, or pick a pattern below.",
        ),
    )


def _row(row: WorkflowRow) -> rx.Component:
    return rx.el.li(
        rx.el.a(
            icon("workflow", 15),
            rx.el.bdi(row.name, class_name="workflow-name"),
            rx.el.span(row.description, class_name="workflow-description"),
            rx.el.span(row.size, class_name="workflow-size"),
            rx.el.span(f"Edited {row.edited}", class_name="workflow-edited"),
            href=f"/w/{row.id}",
        ),
        _delete(row),
        class_name="workflow-row",
        key=row.id,
    )


def _delete(row: WorkflowRow) -> rx.Component:
    dialog = rx.alert_dialog
    return dialog.root(
        dialog.trigger(
            rx.el.button(
                icon("trash-2", 15),
                aria_label=f"Delete {row.name}",
                title="Delete",
                class_name="quiet-button",
            )
        ),
        dialog.content(
            dialog.title(f"Delete “{row.name}”?"),
            dialog.description("This cannot be undone.", class_name="muted"),
            rx.el.div(
                dialog.cancel(rx.button("Cancel", variant="soft", color_scheme="gray")),
                dialog.action(
                    rx.button("Delete", color_scheme="red", on_click=HomeState.delete(row.id))
                ),
                class_name="confirm-actions",
            ),
            max_width="400px",
            class_name="confirm",
        ),
    )


def _gallery() -> rx.Component:
    return rx.el.section(
        rx.el.h2("Start from a pattern"),
        rx.el.p("Each one runs as it is, and opens as a copy of your own.", class_name="muted"),
        rx.el.div(rx.foreach(HomeState.gallery, _card), class_name="gallery-cards"),
        aria_label="Gallery",
        class_name="gallery",
    )


def _card(card: GalleryCard) -> rx.Component:
    return rx.el.button(
        thumbnail(card.picture),
        rx.el.span(card.name, class_name="gallery-name"),
        rx.el.span(card.note, class_name="gallery-note"),
        on_click=HomeState.copy_from_gallery(card.key).throttle(DOUBLE_CLICK_MS),
        class_name="panel gallery-card",
    )
