"""Draws a connection's form. Its styles are in assets/pages/connections.css."""

from typing import Any, cast

import reflex as rx

from builder_app.ui.connections import panels
from builder_app.ui.connections.fields import PREFIX, FormField
from builder_app.ui.connections.form_state import ConnectionFormState, KindChoice
from builder_app.ui.connections.list_view import state_mark, user_links
from builder_app.ui.connections.rows import ConnectionRow
from builder_app.ui.navigation import app_bar
from builder_app.ui.parts import Text, for_admins, icon, page, page_body, row_icon
from builder_app.ui.settings.parts import message, plain_button, remove_button
from builder_app.ui.widgets.confirm_delete import removal_dialog
from builder_app.ui.widgets.inline_code import inline_code

STATE = ConnectionFormState


def connection_form() -> rx.Component:
    body = rx.el.div(
        rx.el.a(icon("arrow-left", 14), "All connections", href="/connections", class_name="muted"),
        rx.cond(STATE.is_saved, _saved_head(), _new_head()),
        _panels(panels.ABOVE),
        rx.cond(STATE.kind, _form()),
        rx.cond(STATE.is_saved, _panels(panels.BELOW)),
        class_name="connection-page",
    )
    content = rx.el.div(rx.cond(STATE.is_loaded, body), on_unmount=STATE.leave)
    return page(
        app_bar("Connections"),
        page_body(for_admins(content)),
        removal_dialog(STATE.removal, STATE.close_removal, STATE.remove, "Remove"),
    )


def _saved_head() -> rx.Component:
    row = cast(ConnectionRow, STATE.row)
    return rx.el.div(
        row_icon(row.icon),
        rx.el.div(
            rx.el.div(rx.el.h1(row.name), rx.el.span(row.label), class_name="connection-title"),
            user_links(row),
        ),
        state_mark(row),
        class_name="connection-head",
    )


def _new_head() -> rx.Component:
    def choice(kind: KindChoice) -> rx.Component:
        return rx.el.button(
            row_icon(kind.icon),
            rx.el.span(rx.el.strong(kind.label), rx.el.small(kind.about)),
            aria_pressed=STATE.kind == kind.name,
            on_click=STATE.choose_kind(kind.name),
            class_name="panel",
        )

    return rx.fragment(
        rx.el.h1("Add a connection"),
        rx.el.div(
            rx.foreach(STATE.kinds, choice),
            role="group",
            aria_label="Kind",
            data_chosen=STATE.kind != "",
            class_name="kind-picker connection-kinds",
        ),
    )


def _panels(listed: list[panels.Panel]) -> rx.Component:
    return rx.fragment(
        *(
            rx.cond(
                rx.Var.create(list(kinds)).contains(STATE.kind),
                rx.el.div(
                    draw(), key=f"{STATE.kind} {STATE.revision}", class_name="connection-panel"
                ),
            )
            for kinds, draw in listed
        )
    )


def _form() -> rx.Component:
    name = _labelled(
        "name",
        "Name",
        _line("name", "name", STATE.name_fault, default_value=STATE.name),
        "What workflows call it, such as shop or team_chat.",
        STATE.name_fault,
    )
    advanced = rx.el.button(
        icon("chevron-right", 14),
        "Advanced",
        type="button",
        aria_expanded=STATE.is_advanced_open,
        on_click=STATE.toggle_advanced,
        class_name="connection-fold",
    )
    back = plain_button(rx.el.a("Back to the workflow", href=STATE.workflow_link), as_child=True)
    return rx.el.form(
        rx.cond(~STATE.is_saved, name),
        rx.el.div(
            rx.foreach(STATE.settings, _field),
            rx.cond(STATE.advanced, advanced),
            rx.el.div(rx.foreach(STATE.advanced, _field), hidden=~STATE.is_advanced_open),
            key=f"{STATE.kind} {STATE.redraws}",
        ),
        rx.el.div(
            rx.button("Save and test", type="submit"),
            rx.cond(STATE.is_saved & (STATE.workflow_link != ""), back),
            rx.cond(STATE.is_saved, remove_button(on_click=STATE.ask_to_remove)),
            class_name="settings-line",
        ),
        rx.el.div(
            rx.cond(STATE.notice.text, message(STATE.notice.tone, STATE.notice.text)), role="status"
        ),
        on_submit=STATE.save,
        aria_label="Settings",
        class_name="panel connection-form",
    )


def _field(field: FormField) -> rx.Component:
    id, name = field.name, f"{PREFIX}{field.name}"
    typed = {"default_value": field.value, "placeholder": field.placeholder, "key": field.value}
    menu = rx.el.select(
        rx.foreach(field.options, lambda each: rx.el.option(each[1], value=each[0])),
        value=field.value,
        on_change=lambda option: STATE.choose(field.name, option),
        class_name="plain-menu",
        **_control_props(id, name, field.fault),
    )
    lines = rx.text_area(
        rows="3",
        resize="vertical",
        spell_check=False,
        **typed,
        **_control_props(id, name, field.fault),
    )
    forget = rx.el.label(
        rx.el.input(type="checkbox", name=f"forget.{id}", aria_label=f"Forget {field.label}"),
        "Forget it",
    )
    credential = rx.el.div(
        _line(id, name, field.fault, "new-password", type="password", **typed),
        rx.cond(field.is_saved, forget),
        class_name="settings-line",
    )
    control = rx.match(
        field.control,
        ("select", menu),
        ("lines", lines),
        ("credential", credential),
        _line(id, name, field.fault, **typed),
    )
    return _labelled(id, field.label, control, field.help, field.fault, hidden=~field.is_shown)


def _line(id: Text, name: Text, fault: Text, completion: str = "off", **props: Any) -> rx.Component:
    props |= _control_props(id, name, fault)
    props["custom_attrs"]["autoComplete"] = completion
    return rx.input(spell_check=False, **props)


def _control_props(id: Text, name: Text, fault: Text) -> dict[str, Any]:
    # As a prop, an id makes Reflex look for a ref of that name.
    own = {"id": f"field-{id}", "aria-describedby": f"about-{id}", "aria-invalid": fault != ""}
    return {"name": name, "custom_attrs": own}


def _labelled(
    id: Text, label: Text, control: Any, help: Text, fault: Text, **props: Any
) -> rx.Component:
    return rx.el.div(
        rx.el.label(label, html_for=f"field-{id}"),
        rx.el.div(
            control,
            rx.el.div(
                rx.cond(fault, rx.el.p(inline_code(fault), class_name="connection-fault")),
                rx.cond(help, rx.el.p(help, class_name="settings-detail")),
                custom_attrs={"id": f"about-{id}"},
            ),
        ),
        class_name="connection-field",
        **props,
    )
