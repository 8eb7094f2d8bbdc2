"""A run's page. Its styles are in assets/runs/history.css."""

import reflex as rx

from builder_app.ui.current_user import unless_viewer
from builder_app.ui.history.review.shown import Remark
from builder_app.ui.navigation import app_bar, sections, title, workflow_tabs
from builder_app.ui.parts import confirm_delete, dead_end, icon, icon_button, page, top_bar
from builder_app.ui.run import RunState, run_bar, run_panel, view_switch
from builder_app.ui.run.controls import stop_button
from builder_app.ui.run_page.state import RunPageState
from builder_app.ui.widgets.local_time import LocalTime
from builder_app.ui.widgets.side_panel import SidePanel
from builder_app.ui.widgets.workflow_canvas import Canvas
from builder_app.workspace.runs.run_file import MAX_COMMENT_LENGTH

HEADING = RunPageState.heading


def run_page() -> rx.Component:
    missing = dead_end("There is no such run", RunPageState.missing, "All runs", "/runs")
    body = rx.el.div(_stage(), _inspector(), class_name="replay")
    return rx.el.div(
        page(
            rx.cond(HEADING.run, _top_bar(), rx.cond(RunPageState.missing, app_bar(), top_bar())),
            rx.cond(RunPageState.missing, missing),
            rx.cond(HEADING.run, body),
        ),
        on_unmount=RunPageState.leave,
    )


def _top_bar() -> rx.Component:
    started = LocalTime.create(iso=HEADING.started)
    return top_bar(
        title(HEADING.name),
        rx.cond(HEADING.workflow, workflow_tabs(HEADING.workflow, "Runs"), sections("Runs")),
        rx.el.p(started, f" · {HEADING.source}", class_name="replay-source"),
        _tools(),
    )


def _tools() -> rx.Component:
    export = rx.download(url=f"/api/runs/{HEADING.run}/export")
    delete = icon_button("trash-2", "Delete", title="Delete this run")
    return rx.el.div(
        unless_viewer(_thumb("up"), _thumb("down"), _comment_form()),
        icon_button("download", "Export", title="Export this run as one file", on_click=export),
        unless_viewer(
            icon_button(
                "table", "Add to the workflow's dataset", on_click=RunPageState.keep_as_case
            ),
            icon_button(
                "file-check", "Save as a pytest regression test", on_click=RunPageState.save_as_test
            ),
            rx.cond(
                RunState.status == "running",
                stop_button(),
                confirm_delete(
                    delete,
                    "Delete this run?",
                    RunPageState.delete,
                    consequence=f"This cannot be undone. {RunPageState.deletion_notice}",
                    on_open_change=RunPageState.toggle_deletion,
                ),
            ),
        ),
        class_name="replay-tools",
    )


def _thumb(way: str) -> rx.Component:
    return icon_button(
        f"thumbs-{way}",
        f"Thumbs {way}",
        on_click=RunPageState.rate(way),
        aria_pressed=RunPageState.rating == way,
        data_rating=way,
    )


def _comment_form() -> rx.Component:

    form = rx.el.form(
        rx.text_area(
            name="comment",
            default_value=RunPageState.comment,
            placeholder="What was good, or what went wrong?",
            aria_label="Your comment",
            max_length=MAX_COMMENT_LENGTH,
            rows="4",
        ),
        rx.button("Save", type="submit", size="1"),
        on_submit=RunPageState.save_comment,
        class_name="replay-comment-form",
    )
    return rx.popover.root(
        rx.popover.trigger(icon_button("message-square-text", "Comment")),
        rx.popover.content(form, align="end", size="1", width="320px", aria_label="Rate this run"),
        open=RunPageState.is_commenting,
        on_open_change=RunPageState.show_comment_form,
    )


def _stage() -> rx.Component:
    canvas = Canvas.create(
        subject=HEADING.run,
        picture=RunPageState.picture,
        focus=RunState.focused_cards,
        stream_url=RunState.stream_url,
        view=RunState.view,
        started_by=RunState.started_by,
        selected_step=RunState.marked,
        on_select=RunPageState.select_cards,
        on_select_step=RunState.select_step,
    )
    return rx.el.main(
        rx.el.div(
            canvas, rx.el.div(view_switch(), class_name="stage-switch"), class_name="stage-canvas"
        ),
        run_bar(is_own_page=True),
        class_name="stage",
    )


def _remark(remark: Remark) -> rx.Component:
    parts = rx.el.strong(remark.heading), rx.el.p(remark.text, dir="auto")
    return rx.el.blockquote(*parts, tab_index=0, class_name="replay-comment")


def _inspector() -> rx.Component:
    comment = rx.el.blockquote(RunPageState.comment, dir="auto", class_name="replay-comment")
    test = rx.el.a(
        icon("flask-conical", 13),
        "Test this step",
        href=RunPageState.test_address,
        title="Open its node in the editor, with the values that it read here",
    )
    return SidePanel.create(
        rx.el.div(
            rx.cond(RunPageState.comment, comment),
            rx.foreach(RunPageState.remarks, _remark),
            run_panel(
                rx.cond(
                    RunPageState.test_address,
                    unless_viewer(rx.button(test, as_child=True, size="1", variant="soft")),
                )
            ),
        ),
        label="Inspector",
        class_name="replay-inspector",
    )
