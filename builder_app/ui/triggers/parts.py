"""What the inspector and the Publish tab both show. Styles are in assets/shared/triggers.css."""

from typing import Any

import reflex as rx

from builder_app.ui.current_user import IS_VIEWER, unless_viewer
from builder_app.ui.parts import Text, confirm_delete, icon
from builder_app.ui.triggers.state import TriggersState
from builder_app.ui.triggers.view_model import DeliveryView, TriggerView
from builder_app.ui.widgets.heartbeat import Heartbeat, Whenever
from builder_app.ui.widgets.inline_code import inline_code
from builder_app.ui.widgets.local_time import LocalTime


def following_triggers(cue: Text) -> rx.Component:
    """Draws nothing. `cue` changes when the page itself has changed the triggers."""
    return rx.el.span(
        Whenever.create(cue=cue, on_change=TriggersState.refresh),
        Heartbeat.create(on_beat=TriggersState.refresh),
        on_unmount=TriggersState.leave,
        hidden=True,
    )


def badge(trigger: TriggerView) -> rx.Component:
    return rx.el.span(trigger.label, class_name="run-badge", data_trigger_status=trigger.badge)


def small_action(*children: Text | rx.Component, **props: Any) -> rx.Component:
    look: dict[str, Any] = {
        "size": "1",
        "variant": "surface",
        "color_scheme": "gray",
        "high_contrast": True,
    }
    return rx.button(*children, **look | props)


def pause_button(trigger: TriggerView) -> rx.Component:
    name = trigger.name
    pause = small_action(
        icon("pause", 12), "Pause", aria_label=f"Pause {name}", on_click=TriggersState.pause(name)
    )
    resume = small_action(
        icon("play", 12),
        "Resume",
        aria_label=f"Resume {name}",
        on_click=TriggersState.resume(name, False),
    )
    return rx.cond(trigger.is_published & ~IS_VIEWER, rx.cond(trigger.is_paused, resume, pause))


def troubles(trigger: TriggerView) -> rx.Component:
    """Why it does not work, and the events that have started no run."""
    name = trigger.name
    skip = _discard(
        "Discard and resume", "came while it was paused", TriggersState.resume(name, True)
    )
    discard = _discard("Discard", "wait", TriggersState.discard(name, "waiting"))
    give_up = _discard("Discard", "were refused", TriggersState.discard(name, "refused"))
    again = small_action(
        rx.cond(trigger.refused == 1, "Run it again", "Run them again"),
        on_click=TriggersState.run_refused(name),
    )
    until = rx.cond(
        trigger.is_paused, " until it is resumed.", f" for a run to start. {trigger.why_waiting}"
    )
    waiting = rx.cond(trigger.waiting == 1, "1 event waits", f"{trigger.waiting} events wait")
    refused = rx.cond(trigger.refused == 1, "1 event was", f"{trigger.refused} events were")
    may_act = trigger.is_published & ~IS_VIEWER
    return rx.fragment(
        rx.cond(trigger.error, note("bad", trigger.error)),
        rx.cond(
            trigger.waits_at_source,
            note("plain", "What arrives meanwhile runs when it is resumed.", unless_viewer(skip)),
        ),
        rx.cond(trigger.waiting, note("plain", f"{waiting}{until}", unless_viewer(discard))),
        rx.cond(
            trigger.refused,
            note("bad", f"{refused} refused.", rx.cond(may_act, again), unless_viewer(give_up)),
        ),
    )


def _discard(verb: str, which: str, on_discard: Any) -> rx.Component:
    question = f"Discard the events that {which}?"
    consequence = "They will start no run. This cannot be undone."
    return confirm_delete(small_action(verb), question, on_discard, verb, consequence)


def note(tone: Text, text: Text, *actions: rx.Component) -> rx.Component:
    return rx.el.div(
        rx.el.p(inline_code(text)), *actions, data_tone=tone, class_name="trigger-note"
    )


def deliveries(trigger: TriggerView) -> rx.Component:
    rows = rx.el.ul(
        rx.foreach(trigger.deliveries, lambda each: _delivery(trigger, each)),
        aria_label=f"Deliveries of {trigger.name}",
        tab_index=0,  # It scrolls.
        class_name="deliveries",
    )
    none = rx.cond(
        trigger.is_published, "No deliveries yet.", "Its deliveries are listed once it is live."
    )
    return rx.cond(trigger.deliveries, rows, rx.el.p(none, class_name="deliveries-none"))


def _delivery(trigger: TriggerView, delivery: DeliveryView) -> rx.Component:
    again = rx.el.button(
        "Run again",
        title="Try this event on the release that is live now",
        on_click=TriggersState.run_again(trigger.name, delivery.id),
    )
    return rx.el.li(
        icon(delivery.icon, 14),
        rx.el.div(
            rx.el.p(
                rx.cond(
                    delivery.run,
                    rx.el.a(delivery.label, href=f"/runs/{delivery.run}"),
                    rx.el.span(delivery.label),
                ),
                rx.el.bdi(delivery.summary, title=delivery.summary),
                LocalTime.create(iso=delivery.received, has_seconds=True),
                class_name="delivery-head",
            ),
            rx.cond(delivery.reason, rx.el.p(delivery.reason, class_name="delivery-reason")),
            rx.cond(delivery.can_run_again & trigger.is_published & ~IS_VIEWER, again),
        ),
        data_state=delivery.state,
    )
