"""The pieces that the Settings page's sections are made of.

Styles are in assets/pages/settings.css.
"""

from typing import Any

import reflex as rx

from builder_app.ui.navigation import settings_tabs
from builder_app.ui.parts import Text, icon
from builder_app.ui.settings.state import SettingsState
from builder_app.ui.widgets.inline_code import inline_code

PRESSED_BUTTON = rx.Var("window.event.submitter.value", _var_type=str)
"""Which button sent a form. Reflex hands over only the fields."""


def heading(current: str) -> rx.Component:
    return rx.el.div(rx.el.h1("Settings"), settings_tabs(current), class_name="settings-heading")


def section(title: str, about: str, *children: rx.Component) -> rx.Component:
    return rx.el.section(
        rx.el.div(rx.el.h2(title), rx.el.p(about, class_name="muted")),
        rx.el.div(*children, class_name="panel"),
        aria_label=title,
        class_name="settings-section",
    )


def text_input(name: Text, **props: Any) -> rx.Component:
    return rx.input(name=name, spell_check=False, custom_attrs={"autoComplete": "off"}, **props)


def field(label: Text, name: Text, **props: Any) -> rx.Component:
    return rx.el.label(rx.el.span(label), text_input(name, **props), class_name="settings-field")


def subject(name: Text) -> rx.Component:
    """Says which row a form is of. Reflex defines `on_submit` outside the loop over the rows."""
    return rx.el.input(type="hidden", name="subject", value=name)


def plain_button(*children: Text | rx.Component, **props: Any) -> rx.Component:
    return rx.button(*children, variant="surface", color_scheme="gray", high_contrast=True, **props)


def folding_row(
    *head: rx.Component, is_open: rx.Var[bool], on_toggle: Any, form: rx.Component
) -> rx.Component:
    button = rx.el.button(
        *head, aria_expanded=is_open, on_click=on_toggle, class_name="settings-row"
    )
    return rx.el.div(button, rx.cond(is_open, form), class_name="provider")


def remove_button(**props: Any) -> rx.Component:
    look: dict[str, Any] = {"variant": "soft", "color_scheme": "red", "margin_left": "auto"}
    return rx.button("Remove", type="button", **props, **look)


def save_and_test(test_hint: str) -> list[rx.Component]:
    return [
        plain_button("Save", type="submit", value="save"),
        plain_button("Test connection", type="submit", value="test", title=test_hint),
    ]


def message(tone: Text, text: Text, *actions: rx.Component) -> rx.Component:
    symbol = rx.match(tone, ("busy", "loader-circle"), ("good", "circle-check"), "circle-alert")
    return rx.el.div(
        icon(f"{symbol}", 14),
        rx.el.p(inline_code(text)),
        *actions,
        data_tone=tone,
        class_name="settings-message",
    )


def notice(place: Text) -> rx.Component:
    shown = SettingsState.notice
    adopt = rx.button(
        "Make it the default", size="1", type="button", on_click=SettingsState.adopt_candidate
    )
    content = message(shown.tone, shown.text, rx.cond(shown.candidate, adopt))
    return rx.el.div(rx.cond((shown.place == place) & (shown.text != ""), content), role="status")
