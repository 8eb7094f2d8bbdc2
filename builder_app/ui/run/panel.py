"""The inspector's "Last run" tab."""

from typing import Any, cast

import reflex as rx

from builder_app.ui.current_user import IS_VIEWER
from builder_app.ui.parts import empty_state, icon
from builder_app.ui.run.answer_state import questions
from builder_app.ui.run.details.sections import section_view
from builder_app.ui.run.details.view_model import Details, DetailsNotice
from builder_app.ui.run.fork import ForkState, fork_dialog, lineage, run_actions
from builder_app.ui.run.freeze_state import freeze_button, freeze_dialog
from builder_app.ui.run.launch_state import RunState
from builder_app.ui.run.resume_state import resume_button
from builder_app.ui.run.status_icons import notice, status_mark

_details = cast(Details, RunState.details)


def run_panel(
    *actions: rx.Component,
    caution: rx.Component | None = None,
    on_keep: Any = ForkState.keep,
    on_select: Any = RunState.select_step,
) -> rx.Component:
    """The editor holds the draft and the selection itself, so it gives handlers of its own."""
    return rx.cond(
        RunState.run_id,
        rx.el.div(
            lineage(on_keep),
            _head(on_select),
            rx.fragment() if caution is None else caution,
            rx.foreach(_details.notices, lambda each: _notice_with_step(each, on_select)),
            rx.cond(_details.choices, _picker()),
            questions(),
            rx.el.dl(
                rx.foreach(
                    _details.facts, lambda fact: rx.el.div(rx.el.dt(fact[0]), rx.el.dd(fact[1]))
                ),
                class_name="run-figures",
            ),
            run_actions(*actions, freeze_button()),
            rx.foreach(_details.sections, lambda each: section_view(each, on_select)),
            fork_dialog(),
            freeze_dialog(),
            class_name="run-panel",
            data_step=_details.step,
        ),
        empty_state(
            "play", "No run yet", "Press Run. Results, messages and costs will appear here."
        ),
    )


def _notice_with_step(item: DetailsNotice, on_select: Any) -> rx.Component:
    look = rx.el.button("Show that step", on_click=on_select(item.step))
    return notice(item.tone, item.text, rx.cond(item.step, look))


def _head(on_select: Any) -> rx.Component:
    has_selection = (RunState.node != "") | (RunState.step != "")
    return rx.el.div(
        rx.el.div(
            rx.el.h2(_details.title),
            status_mark(_details.mark),
            rx.cond(RunState.can_resume & ~IS_VIEWER, resume_button()),
            rx.el.a(
                icon("link", 13),
                href=RunState.address,
                aria_label="Open on its own page",
                title="Open on its own page, to rate, export or link to it",
                class_name="run-toggle run-address",
            ),
            rx.el.button(
                "JSON",
                aria_pressed=RunState.as_json,
                title="Show the raw JSON",
                on_click=RunState.toggle_json,
                class_name="run-toggle",
            ),
        ),
        rx.el.div(
            rx.cond(
                has_selection,
                rx.el.button(icon("arrow-left", 12), "Whole run", on_click=on_select("")),
            ),
            rx.el.span(_details.subtitle, title=_details.subtitle),
        ),
        class_name="run-head",
    )


def _picker() -> rx.Component:
    return rx.el.select(
        rx.foreach(_details.choices, lambda choice: rx.el.option(choice[1], value=choice[0])),
        value=_details.step,
        on_change=RunState.select_step,
        aria_label="Round or item",
        class_name="run-picker",
    )
