"""The markup of a batch's page: its progress, what can be done next, and its grid."""

from typing import Any

import reflex as rx

from builder_app.ui.batch.grid import GridCell, GridRow
from builder_app.ui.batch.layout import batch_frame, notice
from builder_app.ui.batch.progress_state import BatchState
from builder_app.ui.current_user import unless_viewer
from builder_app.ui.lab.fields import budget_fields, form_row
from builder_app.ui.lab.page_layout import SOFT, head, link_button
from builder_app.ui.lab.status import state_mark, stop_or_delete
from builder_app.ui.lab.tables import pager
from builder_app.ui.parts import icon, icon_link
from builder_app.ui.run.details.sections import block_view
from builder_app.ui.widgets.dialogs import close_button, dialog
from builder_app.ui.widgets.heartbeat import Heartbeat
from builder_app.ui.widgets.inline_code import inline_code

STATE: Any = BatchState
STATUS = STATE.status
FORMATS = {"xlsx": "Excel", "csv": "CSV", "json": "JSON"}

SHORT_CHARACTERS = 20


def batch_page() -> rx.Component:
    retry = rx.button(icon("rotate-cw", 14), STATUS.retry, on_click=STATE.retry, **SOFT)
    all_batches = icon_link("arrow-left", "All batches", f"/w/{STATE.workflow}/batch")
    can_run = (STATUS.resume != "") | (STATUS.retry != "") | (STATUS.state == "running")
    return batch_frame(
        "rows",
        rx.el.div(
            rx.cond(STATE.workflow, all_batches),
            head(
                STATUS.name,
                rx.cond(STATUS.retry, unless_viewer(retry)),
                _downloads(),
                stop_or_delete(STATUS, "batch", STATE.stop, STATE.delete),
            ),
            class_name="batch-head",
        ),
        _progress(),
        notice(STATUS.advice),
        rx.cond(can_run, notice(STATE.writes)),
        rx.cond(STATUS.resume, unless_viewer(_rest())),
        rx.el.div(_bar(), _grid(), class_name="panel"),
        _row_dialog(),
        Heartbeat.create(on_beat=STATE.refresh.temporal),
    )


def _downloads() -> rx.Component:
    tables = (
        rx.menu.item(f"The table, as {label}", on_select=STATE.download(format))
        for format, label in FORMATS.items()
    )
    files = rx.menu.item("Files, as ZIP", on_select=STATE.download("zip"))
    button = rx.button(
        icon("download", 14),
        "Download",
        variant=rx.cond(STATUS.state == "finished", "solid", "soft"),
    )
    return rx.menu.root(
        rx.menu.trigger(button),
        rx.menu.content(*tables, rx.cond(STATE.has_files, files), align="end", variant="soft"),
    )


def _progress() -> rx.Component:
    return rx.el.div(
        state_mark(STATUS),
        rx.el.span(STATUS.summary),
        rx.cond(STATUS.spent, rx.el.span(STATUS.spent)),
        rx.cond(STATUS.done < 1, rx.el.progress(value=STATUS.done, aria_label="Progress")),
        role="status",
        class_name="lab-progress",
    )


def _rest() -> rx.Component:
    return rx.el.form(
        rx.el.div(
            rx.el.p(STATUS.pause),
            rx.el.details(rx.el.summary("Set a total budget"), form_row(*budget_fields())),
        ),
        rx.button(icon("play", 14), STATUS.resume, type="submit"),
        on_submit=STATE.resume,
        class_name="panel batch-rest",
    )


def _bar() -> rx.Component:
    which = rx.segmented_control.root(
        rx.segmented_control.item("All", value="all"),
        rx.segmented_control.item(f"Failed {STATUS.failed}", value="failed"),
        rx.segmented_control.item(f"Waiting {STATUS.waiting}", value="waiting"),
        value=STATE.which,
        on_change=STATE.filter_rows,
        size="1",
        aria_label="Rows shown",
    )
    shown = STATE.grid.rows.length()
    go_to = rx.el.form(
        rx.el.input(
            name="row", type="number", min=1, placeholder="Go to row", aria_label="Go to row"
        ),
        on_submit=STATE.go_to_row,
        reset_on_submit=True,
        class_name="batch-go-to",
    )
    return rx.el.div(
        which,
        rx.cond(STATE.count > shown, go_to),
        pager(STATE.skipped, shown, STATE.count, STATE.turn),
        class_name="lab-bar",
    )


def _grid() -> rx.Component:
    heading = rx.el.tr(
        rx.el.th("Row"),
        rx.el.th("Status"),
        rx.foreach(STATE.grid.given, lambda name: rx.el.th(rx.el.bdi(name))),
        rx.foreach(STATE.grid.added, lambda name: rx.el.th(rx.el.bdi(name), data_added=True)),
    )
    whole = rx.el.table(
        rx.el.thead(heading),
        rx.el.tbody(rx.foreach(STATE.grid.rows, _row)),
        aria_label="Rows",
        class_name="lab-table batch-grid",
    )
    return rx.cond(
        STATE.grid.rows,
        rx.el.div(whole, class_name="lab-scroller"),
        rx.el.p("There are none.", class_name="lab-blank"),
    )


def _row(row: GridRow) -> rx.Component:
    def output(cell: GridCell) -> rx.Component:
        file = rx.el.button(
            icon("download", 13),
            rx.el.bdi(cell.text),
            on_click=rx.download(url=cell.address, filename=cell.text),
            class_name="batch-link",
        )
        return rx.el.td(rx.cond(cell.address, file, _text(cell.text)), data_added=True)

    whole = rx.el.button(row.row, on_click=STATE.open_row(row.number), aria_label=f"Row {row.row}")
    replay = icon_link(
        "history", f"Replay row {row.row}", f"/runs/{row.run}", 14, class_name="lab-aside"
    )
    answer = rx.el.a("Answer it", href=f"/runs/{row.run}", class_name="batch-link")
    return rx.el.tr(
        rx.el.td(whole),
        rx.el.td(rx.el.div(state_mark(row), rx.cond(row.run, replay))),
        rx.foreach(row.given, lambda text: rx.el.td(_text(text))),
        rx.foreach(row.outputs, output),
        rx.el.td(
            rx.cond(row.state == "waiting", answer, rx.el.p(inline_code(row.error))),
            data_added=True,
        ),
    )


def _text(text: Any) -> rx.Component:
    """A short one is kept on one line, or a date would break at its hyphens."""
    return rx.el.p(text, dir="auto", data_short=text.length() <= SHORT_CHARACTERS)


def _row_dialog() -> rx.Component:
    replay = link_button("history", "Replay", f"/runs/{STATE.open_run}")
    body = rx.fragment(
        rx.dialog.title(STATE.open_title),
        rx.dialog.description("Its outputs in full, then its cells.", class_name="unseen"),
        rx.el.div(
            rx.foreach(STATE.open_values, lambda each: block_view(each)), class_name="batch-values"
        ),
        rx.el.div(
            close_button("Close"), rx.cond(STATE.open_run, replay), class_name="confirm-actions"
        ),
    )
    is_open = STATE.open_title != ""
    return dialog(is_open, STATE.close_row, body, max_width="720px", class_name="confirm")
