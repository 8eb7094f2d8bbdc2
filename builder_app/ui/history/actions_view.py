"""The controls that act on listed runs, and the dialog in which an action is confirmed."""

from typing import Any

import reflex as rx

from builder_app.ui.backtest.setup.view import ICON, backtest_button, backtest_dialog
from builder_app.ui.current_user import unless_viewer
from builder_app.ui.history.actions_state import ActionState, LeftRuns
from builder_app.ui.history.backtest_state import ListBacktestState
from builder_app.ui.history.state import HistoryState
from builder_app.ui.lab.fields import fixed_options, options
from builder_app.ui.parts import confirm_delete, icon
from builder_app.ui.run.writes import write_list
from builder_app.ui.widgets.dialogs import close_button, dialog, dialog_footer, dialog_head

SOFT: dict[str, Any] = {"size": "1", "variant": "soft"}
REPORT = ActionState.report
ACTIONS = {
    "resume": (
        "step-forward",
        "Resume",
        "Each goes on with the workflow as it was then, and keeps its finished steps.",
    ),
    "rerun": (
        "rotate-cw",
        "Run again",
        "Each starts afresh on the same inputs, as a new run that is paid for in full.",
    ),
    "rate": ("thumbs-up", "Rate", "Comments stay as they are. A rated run is kept for ever."),
    "add": (
        "table",
        "Add to a dataset",
        "Each becomes a case. Its outputs are expected, unless it failed or has a thumb down.",
    ),
}
"""Each one's icon, name and explanation."""


def list_tools() -> rx.Component:
    """For all the runs that match, beside the filters."""
    review = rx.button(
        icon("list-checks", 14),
        "Review",
        title="Go through these runs one by one, to rate them and type the right answers",
        variant="soft",
        disabled=HistoryState.rows.length() == 0,
        on_click=ActionState.review,
    )
    backtest = backtest_button(
        ListBacktestState.of_listed, disabled=HistoryState.rows.length() == 0
    )
    return unless_viewer(review, rx.cond(HistoryState.workflow, backtest), backtest_dialog())


def selection_bar() -> rx.Component:
    count = HistoryState.ticked.length()
    has_more = (HistoryState.has_older | (HistoryState.skipped > 0)) & ~HistoryState.reach
    widen = rx.button(
        "Select all that match", on_click=HistoryState.tick_matching, color_scheme="gray", **SOFT
    )
    buttons = (
        rx.button(icon(icon_name, 13), label, on_click=ActionState.begin(action), **SOFT)
        for action, (icon_name, label, _) in ACTIONS.items()
    )
    backtest = rx.button(icon(ICON, 13), "Backtest", on_click=ListBacktestState.of_ticked, **SOFT)
    delete = confirm_delete(
        rx.button(icon("trash-2", 13), "Delete", color_scheme="red", **SOFT),
        rx.cond(count == 1, "Delete this run?", f"Delete these {count} runs?"),
        HistoryState.delete_ticked,
        consequence=f"This cannot be undone. {HistoryState.deletion_notice}",
        on_open_change=HistoryState.toggle_deletion,
    )
    compare = rx.el.a(icon("git-compare", 13), "Compare", href=HistoryState.comparison)
    return rx.el.div(
        rx.el.strong(f"{count} selected"),
        rx.cond(has_more, widen),
        rx.cond(
            HistoryState.reach == "newest",
            rx.el.span("These are the newest. More match.", class_name="muted"),
        ),
        unless_viewer(*buttons, backtest, delete),
        rx.cond(
            HistoryState.comparison,
            rx.button(compare, as_child=True, **SOFT),
            rx.cond(count == 1, rx.el.span("Select two to compare them.", class_name="muted")),
        ),
        role="group",
        aria_label="Selected runs",
        class_name="history-actions",
    )


def action_dialog() -> rx.Component:
    body = rx.cond(ActionState.is_done, _outcome(), _preview())
    content = rx.el.div(body, class_name="history-action")
    return dialog(ActionState.action != "", ActionState.close, content, max_width="520px")


def _preview() -> rx.Component:
    heads = (
        rx.cond(ActionState.action == action, dialog_head(label, about))
        for action, (_, label, about) in ACTIONS.items()
    )
    targets = {"same": "The workflow as each run had it", "release": "The live release"}
    ratings = {"up": "Thumbs up", "down": "Thumbs down", "": "No rating"}
    own = fixed_options({"": "The one named after the workflow"})
    start = rx.button(
        rx.cond(REPORT.headline, REPORT.headline, "Start"),
        disabled=(REPORT.count == 0) | ActionState.is_busy,
        loading=ActionState.is_busy,
        on_click=ActionState.confirm,
    )
    return rx.fragment(
        *heads,
        _menu("rerun", "Run on", *fixed_options(targets)),
        _menu("rate", "Rating", *fixed_options(ratings)),
        _menu("add", "Dataset", *own, options(ActionState.datasets)),
        rx.cond(
            REPORT.writes,
            rx.el.div(rx.el.h2("These writes are really sent"), write_list(REPORT.writes)),
        ),
        rx.cond(REPORT.have_written, _skip_writers()),
        _details("Will be left as they are"),
        dialog_footer(close_button(), start),
    )


def _menu(action: str, label: str, *choices: rx.Component) -> rx.Component:
    menu = rx.el.select(
        *choices,
        value=ActionState.choice,
        on_change=lambda choice: ActionState.choose(choice, ActionState.skips_writers),
        class_name="plain-menu",
    )
    return rx.cond(ActionState.action == action, rx.el.label(label, menu))


def _skip_writers() -> rx.Component:
    box = rx.el.input(
        type="checkbox",
        checked=ActionState.skips_writers,
        on_change=lambda _: ActionState.choose(ActionState.choice, ~ActionState.skips_writers),
    )
    return rx.el.label(box, f"Leave the runs that have sent a write ({REPORT.have_written})")


def _outcome() -> rx.Component:
    dataset = rx.el.a("Open the dataset", href=REPORT.dataset_address)
    return rx.fragment(
        dialog_head("Done", f"{REPORT.headline}."),
        _details("Left as they were"),
        dialog_footer(
            rx.cond(REPORT.dataset_address, rx.button(dataset, as_child=True, variant="soft")),
            close_button("Close"),
        ),
    )


def _details(left_heading: str) -> rx.Component:
    def group(runs: LeftRuns) -> rx.Component:
        links = rx.foreach(runs.first, lambda id: rx.el.a(f"…{id[-6:]}", href=f"/runs/{id}"))
        return rx.el.li(rx.el.strong(runs.count), rx.el.span(runs.reason), rx.el.span(links))

    left = rx.el.div(
        rx.el.h2(left_heading),
        rx.el.ul(rx.foreach(REPORT.left, group), aria_label=left_heading),
        class_name="history-left",
    )
    return rx.fragment(rx.cond(REPORT.note, rx.el.p(REPORT.note)), rx.cond(REPORT.left, left))
