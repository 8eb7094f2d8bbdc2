"""A trigger's inspector, in the order of the work: set it up, listen, fill the inputs, watch."""

from collections.abc import Callable
from typing import Any

import reflex as rx

from builder_app.ui.current_user import IS_ADMIN, IS_VIEWER, unless_viewer
from builder_app.ui.editor.fields import field
from builder_app.ui.editor.state import EditorState
from builder_app.ui.editor.triggers.listen_state import ListenState
from builder_app.ui.editor.triggers.secret_state import WebhookSecretState
from builder_app.ui.parts import icon
from builder_app.ui.triggers.parts import (
    badge,
    deliveries,
    note,
    pause_button,
    small_action,
    troubles,
)
from builder_app.ui.triggers.state import TriggersState
from builder_app.ui.triggers.view_model import TriggerView
from builder_app.ui.values.view import value_view
from builder_app.ui.widgets.copyable import copyable
from builder_app.ui.widgets.heartbeat import Heartbeat, Whenever

SHOWN, HEARD = EditorState.inspection, ListenState.view
_STATE = rx.cond(ListenState.trigger == SHOWN.trigger, HEARD.state, "")


def trigger_status() -> rx.Component:
    def status(trigger: TriggerView) -> rx.Component:
        publish = rx.el.a(
            rx.cond(trigger.is_published, "Publish the changes", "Publish to make it live"),
            href=f"/w/{EditorState.workflow}/publish",
            class_name="field-link",
        )
        is_behind = (trigger.badge == "draft") | (trigger.badge == "changed")
        return rx.fragment(
            badge(trigger), rx.cond(is_behind & ~IS_VIEWER, publish), pause_button(trigger)
        )

    return rx.fragment(
        rx.el.div(_of_shown(status), class_name="trigger-status"), _of_shown(troubles)
    )


def trigger_sections() -> rx.Component:
    """Those that follow its kind's own settings."""
    return rx.fragment(
        unless_viewer(_secret()),
        rx.cond(SHOWN.has_address, _address()),
        rx.cond(SHOWN.instructions, rx.el.p(SHOWN.instructions, class_name="field-help")),
        rx.cond(SHOWN.firings, _firings()),
        unless_viewer(_listen()),
        rx.foreach(SHOWN.event_controls, field),
        unless_viewer(rx.cond(_STATE == "caught", _trial())),
    )


def trigger_deliveries() -> rx.Component:
    return _section("Recent deliveries", _of_shown(deliveries))


def _of_shown(draw: Callable[[TriggerView], rx.Component]) -> rx.Component:
    return rx.foreach(
        TriggersState.views, lambda each: rx.cond(each.name == SHOWN.trigger, draw(each))
    )


def _section(
    title: str, *children: rx.Component, action: rx.Component | None = None
) -> rx.Component:
    heading = rx.el.div(
        rx.el.h3(title, class_name="field-label"), action, class_name="field-heading"
    )
    return rx.el.section(heading, *children, aria_label=title, class_name="trigger-section")


def _address() -> rx.Component:
    def address(trigger: TriggerView) -> rx.Component:
        none = rx.el.p(
            "Press Listen to get one, even if there is no secret yet.", class_name="field-help"
        )
        return rx.cond(trigger.address, copyable("the address", trigger.address), none)

    return rx.el.div(
        rx.el.p("Address", class_name="field-label"), _of_shown(address), class_name="field"
    )


def _secret() -> rx.Component:
    state = WebhookSecretState
    paste = rx.el.form(
        rx.input(
            name="value",
            type="password",
            size="1",
            placeholder="Paste the sender's secret",
            aria_label="The sender's secret",
            custom_attrs={"autoComplete": "new-password"},
        ),
        small_action("Save", type="submit"),
        on_submit=state.save,
    )
    ask = rx.el.p(
        "If the sender gives the secret, ask an admin to add it.", class_name="field-help"
    )

    def ways_to_set(on_make: Any) -> rx.Component:
        make = small_action(icon("key-round", 12), "Make a secret", on_click=on_make)
        return rx.el.div(
            rx.cond(SHOWN.can_make_secret, make),
            rx.cond(IS_ADMIN, paste, ask),
            class_name="trigger-secret",
        )

    replace = rx.el.button(
        "Replace the secret", on_click=state.offer_to_replace, class_name="field-link"
    )
    replacement = rx.fragment(
        note(
            "plain",
            f"The old one stops working at once, for: {state.users}",
            small_action("Cancel", on_click=state.forget),
        ),
        ways_to_set(state.make_another),
    )
    made = rx.fragment(
        note("good", "Give this secret to the sender now. It will not be shown again."),
        copyable("the secret", state.made),
    )
    present = rx.cond(
        state.replacing == SHOWN.secret,
        replacement,
        rx.cond(state.made, made, rx.cond(IS_ADMIN, replace)),
    )
    return rx.el.div(
        rx.cond(SHOWN.secret, rx.cond(SHOWN.lacks_secret, ways_to_set(state.make), present)),
        on_mount=state.forget,  # An unmount is not heard on a reload.
        on_unmount=state.forget,
    )


def _firings() -> rx.Component:
    def row(firing: tuple[str, str]) -> rx.Component:
        return rx.el.li(rx.el.span(firing[0]), rx.el.span(firing[1], class_name="muted"))

    return _section(
        "Next times",
        rx.el.p(SHOWN.summary, class_name="field-help"),
        rx.el.ul(rx.foreach(SHOWN.firings, row), class_name="trigger-firings"),
    )


def _listen() -> rx.Component:
    start = small_action(
        icon("ear", 12),
        rx.cond(_STATE == "caught", "Listen again", "Listen"),
        loading=_STATE == "starting",
        on_click=ListenState.listen,
    )
    stop = small_action(icon("square", 12), "Stop", on_click=ListenState.stop)
    run = rx.button(icon("play", 12), "Run with it", size="1", on_click=EditorState.run_with_event)
    said = rx.match(
        _STATE,
        ("listening", note("busy", f"Listening. {SHOWN.listening_hint}")),
        (
            "caught",
            note("good", f"Caught {rx.cond(HEARD.summary, HEARD.summary, 'an event')}", run),
        ),
        ("expired", note("plain", "Nothing came, so it has stopped listening.")),
        ("refused", note("bad", HEARD.fault)),
        rx.el.p("Catch one real event to build with. It starts no run.", class_name="field-help"),
    )
    event = rx.el.details(rx.el.summary("The whole event"), value_view(HEARD.event, "event"))
    cue = f"{SHOWN.trigger} {EditorState.revision}"
    return _section(
        "Test event",
        rx.el.div(said, rx.cond(_STATE & HEARD.note, note("plain", HEARD.note)), role="status"),
        rx.cond(_STATE == "caught", event),
        Whenever.create(cue=cue, on_change=ListenState.follow),
        rx.cond(_STATE == "listening", Heartbeat.create(on_beat=ListenState.follow)),
        action=rx.cond(_STATE == "listening", stop, start),
    )


def _trial() -> rx.Component:
    """Below the fields that it follows, which would otherwise move as they are typed in."""
    return _section(
        "With the test event",
        rx.cond(HEARD.fault, note("bad", HEARD.fault), note("good", "It would start a run.")),
        value_view(HEARD.inputs, "Inputs"),
    )
