"""What the inspector shows of the workbench: the ways into it, and that a result is old."""

from typing import cast

import reflex as rx

from builder_app.ui.editor.state import EditorState
from builder_app.ui.parts import icon
from builder_app.ui.run import RunState
from builder_app.ui.run.details.view_model import Details
from builder_app.ui.run.status_icons import notice
from builder_app.ui.workbench.state import WorkbenchState


def open_workbench() -> rx.Component:
    return rx.button(
        icon("flask-conical", 13),
        "Workbench",
        size="1",
        variant="soft",
        title="Edit and test it, with real values (W, or a double click on its card)",
        on_click=WorkbenchState.open(EditorState.inspection.node),
    )


def test_this_step() -> rx.Component:
    details = cast(Details, RunState.details)
    button = rx.button(
        icon("flask-conical", 13),
        "Test this step",
        size="1",
        variant="soft",
        title="Open its workbench with the values that it read here",
        on_click=WorkbenchState.open_on_step(RunState.run_id, details.step),
    )
    return rx.cond(details.can_test, button)


def outdated_notice() -> rx.Component:
    outdated, card = WorkbenchState.outdated, RunState.card
    of_run = "Out of date: the draft would not give the results that are marked."
    of_node = "Out of date: this node, or something before it, has changed since this run."
    return rx.cond(
        rx.cond(RunState.node, outdated.contains(card), outdated.length() > 0),
        notice("warning", rx.cond(RunState.node, of_node, of_run)),
    )
