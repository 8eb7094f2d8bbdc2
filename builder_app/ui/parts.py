"""Small pieces that every page shares. Their styles are in assets/shared/theme.css."""

from typing import Any

import reflex as rx
from reflex.style import toggle_color_mode

from builder_app.ui.current_user import IS_ADMIN, IS_APPROVER, IS_VIEWER, CurrentUser
from builder_app.ui.widgets.dialogs import cancel_button

Text = str | rx.Var[str]


def icon(name: Text, size: int = 16) -> rx.Component:
    """A Lucide icon, by name. It is decoration: label the control that holds it."""
    return rx.el.i(class_name=f"icon-{name}", style={"font_size": f"{size}px"}, aria_hidden="true")


def row_icon(name: Text) -> rx.Component:
    return rx.el.span(icon(name, 16), class_name="row-icon")


def icon_button(icon_name: str, label: Text, size: int = 16, **props: Any) -> rx.Component:
    props = {"title": label, "class_name": "quiet-button"} | props
    return rx.el.button(icon(icon_name, size), aria_label=label, **props)


def icon_link(icon_name: str, label: str, href: Text, size: int = 16, **props: Any) -> rx.Component:
    props = {"title": label, "class_name": "quiet-button"} | props
    return rx.el.a(icon(icon_name, size), aria_label=label, href=href, **props)


def search_field(label: str, **props: Any) -> rx.Component:
    props = {"placeholder": label, "type": "search"} | props
    return rx.input(rx.input.slot(icon("search", 14)), aria_label=label, **props)


def show_more(count: rx.Var[int], on_click: Any) -> rx.Component:
    """The last row of a panel, while it leaves any out."""
    button = rx.el.button(
        "Show more",
        rx.el.span(count, class_name="muted"),
        on_click=on_click,
        class_name="show-more",
    )
    return rx.cond(count, button)


def top_bar(*children: rx.Component) -> rx.Component:
    return rx.el.header(
        rx.el.a(
            rx.el.img(src="/logo.svg", alt="", width=22, height=22),
            href=rx.cond(IS_APPROVER, "/inbox", "/"),
            aria_label="Wayline home",
            title=rx.cond(IS_APPROVER, "Inbox", "All workflows"),
            class_name="quiet-button",
        ),
        rx.el.div(*children, class_name="top-bar-middle"),
        rx.cond(IS_VIEWER, rx.el.span("View only", class_name="view-only")),
        rx.el.button(
            rx.color_mode_cond(icon("moon"), icon("sun")),
            on_click=toggle_color_mode,
            aria_label="Switch between light and dark",
            title="Switch between light and dark",
            class_name="quiet-button",
        ),
        rx.cond(
            IS_ADMIN,
            icon_link("settings", "Settings", "/settings"),
        ),
        rx.cond(CurrentUser.email, _account_menu()),
        class_name="top-bar",
    )


def for_admins(content: rx.Component) -> rx.Component:
    return rx.cond(IS_ADMIN, content, _closed("admins"))


def for_editors(content: rx.Component) -> rx.Component:
    return rx.cond(IS_VIEWER, _closed("editors"), content)


def _closed(whom: str) -> rx.Component:
    return empty_state(
        "lock", f"This page is for {whom}", "Ask an admin if you need the role.", heading=rx.el.h1
    )


def page(*children: rx.Component) -> rx.Component:
    """A column that fills the window exactly: the top bar, then whatever takes the rest."""
    return rx.el.div(*children, class_name="page")


def page_body(*children: rx.Component) -> rx.Component:
    """The scrolling, centred body of a page that reads like a document."""
    return rx.el.main(rx.el.div(*children, class_name="page-body"), class_name="page-body-scroller")


def empty_state(
    icon_name: Text, title: Text, text: Text, *actions: rx.Component, heading: Any = rx.el.p
) -> rx.Component:
    return rx.el.div(
        rx.el.span(icon(icon_name, 18), class_name="empty-state-icon"),
        heading(title, class_name="empty-state-title"),
        rx.el.p(text, class_name="empty-state-text"),
        *([rx.el.div(*actions, class_name="empty-state-actions")] if actions else []),
        class_name="empty-state",
    )


def dead_end(title: str, reason: Text, way_out: str, address: str) -> rx.Component:
    """The body of a page whose subject is not there."""
    link = rx.button(rx.el.a(way_out, href=address), as_child=True, variant="soft")
    return page_body(empty_state("file-question", title, reason, link, heading=rx.el.h1))


def missing_workflow(reason: Text) -> rx.Component:
    return dead_end("This workflow cannot be opened", reason, "All workflows", "/")


def confirm_delete(
    trigger: rx.Component,
    question: Text,
    on_delete: Any,
    verb: str = "Delete",
    consequence: Text = "This cannot be undone.",
    **props: Any,
) -> rx.Component:
    content = confirmation(question, on_delete, verb, consequence)
    return rx.alert_dialog.root(rx.alert_dialog.trigger(trigger), content, **props)


def confirmation(
    question: Text, on_confirm: Any, verb: str, consequence: Text, *details: rx.Component
) -> rx.Component:
    """The content of an alert dialog."""
    dialog = rx.alert_dialog
    return dialog.content(
        dialog.title(question),
        dialog.description(consequence, class_name="muted"),
        *details,
        rx.el.div(
            dialog.cancel(cancel_button()),
            dialog.action(rx.button(verb, color_scheme="red", on_click=on_confirm)),
            class_name="confirm-actions",
        ),
        max_width="400px",
        class_name="confirm",
    )


def more_menu(label: Text, *items: rx.Component) -> rx.Component:
    button = icon_button("ellipsis", label)
    return rx.menu.root(
        rx.menu.trigger(button), rx.menu.content(*items, align="end", variant="soft"), modal=False
    )


def menu_item(icon_name: str, label: str, on_select: Any) -> rx.Component:
    return rx.menu.item(icon(icon_name, 14), label, on_select=on_select)


@rx.memo
def _account_menu() -> rx.Component:
    mark = rx.el.span(CurrentUser.email[0], class_name="account-mark")
    sign_out = "fetch('/sign-out', {method: 'POST'}).then(() => location.assign('/sign-in'))"
    return rx.menu.root(
        rx.menu.trigger(rx.el.button(mark, aria_label="Account", class_name="quiet-button")),
        rx.menu.content(
            rx.el.div(
                rx.el.p(CurrentUser.email, class_name="settings-name"),
                rx.el.p(CurrentUser.role.capitalize(), class_name="settings-detail"),
                class_name="account-about",
            ),
            rx.menu.separator(),
            menu_item(
                "key-round", "Change password", rx.call_script("location.assign('/password')")
            ),
            menu_item("log-out", "Sign out", rx.call_script(sign_out)),
            align="end",
            variant="soft",
        ),
        modal=False,
    )
