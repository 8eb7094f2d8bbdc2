"""Where links lead, and who is told of a question that names nobody."""

from typing import Any

import reflex as rx

from builder_app import workspace
from builder_app.template.problems import Refusal
from builder_app.ui.settings.parts import field, message, plain_button, section
from builder_app.workspace.public_address import VARIABLE


class QuestionSettingsState(rx.State):
    address: rx.Field[str] = rx.field("")
    is_address_fixed: rx.Field[bool] = rx.field(False)
    connections: rx.Field[list[str]] = rx.field(default_factory=list)
    connection: rx.Field[str] = rx.field("")
    to: rx.Field[str] = rx.field("")
    is_loaded: rx.Field[bool] = rx.field(False)
    fault: rx.Field[str] = rx.field("")
    is_saved: rx.Field[bool] = rx.field(False)

    @rx.event
    def load(self) -> None:
        space = workspace.current()
        default = space.notices.default()
        self.address = space.public_address.get()
        self.is_address_fixed = space.public_address.is_from_environment
        self.connection, self.to = (
            (default.connection, ", ".join(default.to)) if default else ("", "")
        )
        offered = [*space.setup.connections_with("send"), self.connection]
        self.connections = list(dict.fromkeys(filter(None, offered)))
        self.fault, self.is_saved, self.is_loaded = "", False, True

    @rx.event
    def leave(self) -> None:
        self.is_loaded = False

    @rx.event
    def save(self, fields: dict[str, Any]) -> None:
        address, connection, to = (str(fields[name]) for name in ("address", "connection", "to"))
        try:
            workspace.current().notices.set_up(address, connection, to)
        except Refusal as refusal:
            self.fault, self.is_saved = str(refusal), False
        else:
            self.fault, self.is_saved = "", True


def question_settings() -> rx.Component:
    state = QuestionSettingsState
    connection = rx.el.select(
        rx.el.option("Tell nobody", value=""),
        rx.foreach(state.connections, lambda name: rx.el.option(name, value=name)),
        name="connection",
        default_value=state.connection,
        class_name="plain-menu",
    )
    form = rx.el.form(
        field(
            rx.cond(
                state.is_address_fixed, f"Wayline's address, from {VARIABLE}", "Wayline's address"
            ),
            "address",
            default_value=state.address,
            read_only=state.is_address_fixed,
            placeholder="https://wayline.example.com",
        ),
        rx.el.label(rx.el.span("Send questions through"), connection, class_name="settings-field"),
        field("To", "to", default_value=state.to, placeholder="Mail addresses. A chat needs none."),
        rx.el.div(plain_button("Save", type="submit"), class_name="settings-line"),
        rx.el.div(
            rx.cond(state.fault, message("bad", state.fault)),
            rx.cond(state.is_saved, message("good", "Saved.")),
            role="status",
        ),
        on_submit=state.save,
        class_name="settings-form question-settings",
    )
    return section(
        "Questions",
        "Who is sent a link when a run waits for a person, unless its Approval node names someone.",
        rx.el.div(rx.cond(state.is_loaded, form), on_mount=state.load, on_unmount=state.leave),
    )
