"""The markup of a report's tables."""

from typing import Any

import reflex as rx

from builder_app.ui.lab.frame import options, pager
from builder_app.ui.lab.report.details import CaseRow, Count, Matrix, MatrixRow, ShapeRow
from builder_app.ui.lab.report.state import ReportState
from builder_app.ui.parts import Text, icon

FILTERS = {"failing": "Failing", "worse": "Worse", "better": "Better", "all": "All"}


def _table(label: Text, headings: Any, rows: rx.Component, class_name: str = "") -> rx.Component:
    table = rx.el.table(
        rx.el.thead(rx.el.tr(rx.foreach(headings, lambda text: rx.el.th(text)))),
        rx.el.tbody(rows),
        aria_label=label,
        class_name=f"lab-table {class_name}",
    )
    return rx.el.div(table, class_name="lab-scroller")


def sheet_table(sheet: Any) -> rx.Component:
    rows = rx.foreach(
        sheet.rows, lambda row: rx.el.tr(rx.foreach(row, lambda text: rx.el.td(text)))
    )
    return rx.el.div(_table(sheet.title, sheet.headings, rows), class_name="panel")


def cases() -> rx.Component:
    state = ReportState
    which = rx.segmented_control.root(
        *(rx.segmented_control.item(label, value=name) for name, label in FILTERS.items()),
        value=state.which,
        on_change=lambda name: state.filter_cases(name, state.condition),
        size="1",
        aria_label="Cases shown",
    )
    condition = rx.el.select(
        options(state.conditions),
        value=state.condition,
        on_change=lambda number: state.filter_cases(state.which, number),
        aria_label="Fault",
        class_name="plain-menu",
    )
    headings = ["Row", "Inputs", "Expected", "Output", "Score", ""]
    none = rx.cond(
        (state.which == "better") | (state.which == "worse"),
        f"No case is {state.which} than in the baseline.",
        "There are none.",
    )
    return rx.el.div(
        rx.el.div(
            which,
            rx.cond(state.conditions.length() > 1, condition),
            pager(state.skipped, state.cases.length(), state.case_count, state.turn),
            class_name="lab-bar",
        ),
        rx.cond(
            state.cases,
            _table("Cases", headings, rx.foreach(state.cases, _case), "lab-links lab-cases"),
            rx.el.p(none, class_name="lab-blank"),
        ),
        class_name="panel",
    )


def _case(case: CaseRow) -> rx.Component:
    compare = rx.el.a(
        icon("git-compare", 14),
        href=f"/compare/{case.baseline_run}/{case.run}",
        aria_label="Compare with the baseline's run",
        title="Compare with the baseline's run",
        class_name="lab-aside",
    )
    return rx.el.tr(
        rx.el.td(case.row),
        rx.el.td(rx.el.a(rx.el.bdi(case.given), href=f"/runs/{case.run}", title="Replay this run")),
        rx.el.td(rx.el.bdi(case.expected)),
        rx.el.td(rx.el.bdi(case.output), rx.cond(case.remark, rx.el.small(case.remark))),
        rx.el.td(
            rx.el.span(
                icon(rx.cond(case.is_success, "check", "x"), 13),
                case.score,
                class_name="run-status",
                data_state=rx.cond(case.is_success, "succeeded", "failed"),
            )
        ),
        rx.el.td(rx.cond(case.baseline_run, compare)),
    )


def shapes() -> rx.Component:
    def row(shape: ShapeRow) -> rx.Component:
        steps = rx.foreach(shape.steps, lambda step: rx.el.span(step))
        bar = rx.el.span(rx.el.span(style={"width": f"{shape.share}%"}), class_name="lab-share")
        return rx.el.tr(
            rx.el.td(
                rx.el.a(steps, href=f"/runs/{shape.run}", title="Replay a run with this graph")
            ),
            rx.el.td(bar, shape.runs),
            rx.el.td(shape.score),
        )

    rows = rx.foreach(ReportState.shapes, row)
    table = _table("Realized graphs", ["Steps", "Runs", "Score"], rows, "lab-links lab-shapes")
    return rx.el.div(table, class_name="panel")


def matrix(shown: Matrix) -> rx.Component:
    def cell(count: Count) -> rx.Component:
        return rx.el.td(count.text, data_right=count.is_right, style={"--share": count.share})

    def row(each: MatrixRow) -> rx.Component:
        return rx.el.tr(rx.el.th(each.label, scope="row"), rx.foreach(each.counts, cell))

    chosen = rx.foreach(shown.chosen, lambda route: rx.el.th(route, scope="col"))
    table = rx.el.table(
        rx.el.thead(rx.el.tr(rx.el.td("Expected ↓   Chosen →"), chosen)),
        rx.el.tbody(rx.foreach(shown.rows, row)),
        aria_label=f"Confusion matrix of {shown.router}",
        class_name="lab-matrix",
    )
    return rx.fragment(
        rx.el.div(
            rx.el.h3(f"Routes of {shown.router}"),
            rx.el.small(shown.about),
            class_name="lab-subhead",
        ),
        rx.el.div(rx.el.div(table, class_name="lab-scroller"), class_name="panel"),
    )
