"""Draws the list of connections. Its styles are in assets/pages/connections.css."""

import reflex as rx

from builder_app.ui.connections.list_state import ConnectionListState
from builder_app.ui.connections.rows import ConnectionRow, UserLink
from builder_app.ui.current_user import IS_ADMIN
from builder_app.ui.navigation import app_bar
from builder_app.ui.parts import empty_state, icon, page, page_body, row_icon
from builder_app.ui.settings.parts import plain_button
from builder_app.ui.widgets.inline_code import inline_code


def connection_list() -> rx.Component:
    add = rx.button(
        rx.el.a(icon("plus", 14), "Add a connection", href="/connections/setup"), as_child=True
    )
    nothing = empty_state(
        "plug",
        "No connections yet",
        "A connection is a way to a web service, a database, a mailbox or a chat. An admin sets it "
        "up once, and workflows use it by its name without seeing its credentials.",
    )
    rows = rx.el.ul(rx.foreach(ConnectionListState.rows, _row), aria_label="Connections")
    body = rx.fragment(
        rx.el.div(rx.el.h1("Connections"), rx.cond(IS_ADMIN, add), class_name="home-head"),
        rx.el.div(rx.cond(ConnectionListState.rows, rows, nothing), class_name="panel"),
    )
    return page(app_bar("Connections"), page_body(rx.cond(ConnectionListState.is_loaded, body)))


def state_mark(row: ConnectionRow) -> rx.Component:
    return rx.el.span(
        row.state_label, data_state=row.state, class_name="status-dot connection-state"
    )


def user_links(row: ConnectionRow) -> rx.Component:
    def link(user: UserLink) -> rx.Component:
        return rx.el.a(rx.el.bdi(user.text), href=user.link)

    return rx.el.p(
        rx.cond(row.users, "Used by", "No workflow uses it"),
        rx.foreach(row.users, link),
        class_name="connection-users",
    )


def _row(row: ConnectionRow) -> rx.Component:
    is_testing = ConnectionListState.testing.contains(row.name)
    test = plain_button(
        rx.cond(is_testing, "Testing…", "Test"),
        aria_label=f"Test {row.name}",
        disabled=is_testing | (row.state == "broken"),
        on_click=ConnectionListState.test(row.name),
    )
    edit = plain_button(
        rx.el.a("Edit", href=row.link, aria_label=f"Edit {row.name}"), as_child=True
    )
    has_fault = (row.detail != "") & (row.state != "working")
    return rx.el.li(
        row_icon(row.icon),
        rx.el.div(
            rx.el.p(
                rx.el.strong(row.name),
                rx.el.span(row.label),
                rx.el.bdi(row.place, title=row.place),
                class_name="connection-title",
            ),
            user_links(row),
            rx.cond(has_fault, rx.el.p(inline_code(row.detail), class_name="connection-fault")),
        ),
        state_mark(row),
        rx.cond(IS_ADMIN, rx.fragment(test, edit)),
        key=row.name,
        class_name="connection-row",
    )
