"""The markup of an experiment's page."""

from typing import Any, cast

import reflex as rx

from builder_app.ui.changes import changes_canvas, changes_list
from builder_app.ui.heartbeat import Heartbeat
from builder_app.ui.lab.frame import SOFT, head, lab_page, options
from builder_app.ui.lab.heat import heat_map
from builder_app.ui.lab.listing import state_mark
from builder_app.ui.lab.report.pareto import AXES, pareto_plot
from builder_app.ui.lab.report.state import ReportState
from builder_app.ui.lab.report.tables import cases, matrix, shapes, sheet_table
from builder_app.ui.lab.setup.view import budget_fields, figures
from builder_app.ui.parts import confirm_delete, empty_state, icon

STANDING: Any = ReportState.standing


def report_page() -> rx.Component:
    waiting = empty_state("hourglass", "No results yet", "The report grows as each run is scored.")
    return lab_page(
        "Experiments",
        "report",
        head(STANDING.name, *_tools()),
        _progress(),
        rx.cond(ReportState.variants, _report(), rx.el.div(waiting, class_name="panel")),
        Heartbeat.create(on_beat=ReportState.refresh.temporal),
    )


def _tools() -> list[rx.Component]:
    address = f"/api/experiments/{STANDING.id}/export?format="
    export = rx.menu.root(
        rx.menu.trigger(rx.button(icon("download", 14), "Export", **SOFT)),
        rx.menu.content(
            rx.menu.item("Every run, as CSV", on_select=rx.download(url=f"{address}csv")),
            rx.menu.item(
                "The report and every run, as JSON", on_select=rx.download(url=f"{address}json")
            ),
            align="end",
            variant="soft",
        ),
    )
    delete = rx.el.button(
        icon("trash-2"), aria_label="Delete", title="Delete", class_name="quiet-button"
    )
    stop = rx.button(
        icon("square", 12), "Stop", on_click=ReportState.stop, color_scheme="red", variant="soft"
    )
    question = "Delete this experiment and its runs?"
    return [
        export,
        rx.cond(
            STANDING.state == "running", stop, confirm_delete(delete, question, ReportState.delete)
        ),
    ]


def resume_form(reason: Any, on_submit: Any) -> rx.Component:
    return rx.el.form(
        rx.el.p(
            icon("circle-pause", 14),
            f"{reason} Resume it, with a new total budget if need be.",
        ),
        rx.el.div(
            budget_fields(),
            rx.button(icon("play", 14), "Resume", type="submit"),
            class_name="lab-row",
        ),
        on_submit=on_submit,
        class_name="lab-notice",
    )


def _progress() -> rx.Component:
    bar = rx.el.progress(value=STANDING.done, max=STANDING.total, aria_label="Runs done")
    return rx.fragment(
        rx.el.div(
            state_mark(STANDING),
            rx.el.span(f"{STANDING.done} of {STANDING.total} runs"),
            rx.el.span(STANDING.spent),
            rx.cond(STANDING.state != "finished", bar),
            role="status",
            class_name="lab-progress",
        ),
        rx.cond(STANDING.state == "stopped", resume_form(STANDING.reason, ReportState.resume)),
    )


def _report() -> rx.Component:
    tables = cast(Any, ReportState.tables)
    no_faults = rx.el.p(
        "No faults were injected. Tick some under Robustness in a new experiment.",
        class_name="panel lab-blank",
    )
    method = rx.foreach(
        ReportState.method, lambda pair: rx.fragment(rx.el.dt(pair[0]), rx.el.dd(pair[1]))
    )
    return rx.fragment(
        overview(),
        advice(ReportState.advice),
        section(
            "Task",
            sheet_table(tables["task"]),
            rx.cond(tables["errors"].rows, sheet_table(tables["errors"])),
            _about_variant("Cases"),
            cases(),
            rx.foreach(ReportState.matrices, matrix),
        ),
        section(
            "Graph and cost",
            _about_variant("Heat map"),
            heat_map(ReportState.pictures, f"{STANDING.id}/{ReportState.selected}"),
            sheet_table(tables["graph"]),
        ),
        section(
            "Robustness",
            rx.cond(tables["robustness"].rows, sheet_table(tables["robustness"]), no_faults),
        ),
        section(
            "Structural variation",
            sheet_table(tables["variation"]),
            _about_variant("Realized graphs"),
            shapes(),
        ),
        section("Method", rx.el.dl(method, class_name="panel lab-method")),
    )


def section(title: str, *children: rx.Component) -> rx.Component:
    return rx.el.section(rx.el.h2(title), *children, aria_label=title, class_name="lab-section")


def advice(lines: Any) -> rx.Component:
    each = rx.foreach(lines, lambda line: rx.el.li(icon("lightbulb", 14), line))
    return rx.cond(lines, rx.el.ul(each, aria_label="Advice", class_name="panel lab-advice"))


def _about_variant(title: str) -> rx.Component:
    chooser = rx.el.select(
        options(ReportState.variants),
        value=ReportState.selected.to_string(),
        on_change=ReportState.select,
        aria_label=f"{title} of",
        class_name="plain-menu",
    )
    return rx.el.div(
        rx.el.h3(title),
        rx.cond(ReportState.variants.length() > 1, chooser),
        class_name="lab-subhead",
    )


def overview() -> rx.Component:
    axes = rx.segmented_control.root(
        *(rx.segmented_control.item(label, value=axis) for axis, (label, _, _) in AXES.items()),
        value=ReportState.axis,
        on_change=ReportState.choose_axis,
        size="1",
        aria_label="Plot the score against",
    )
    key = "Bars are 95% intervals. No other variant beats a filled dot on both counts."
    return rx.el.div(
        rx.el.div(
            rx.el.div(
                rx.el.h2(f"{ReportState.score_label} against"),
                axes,
                rx.el.small(key),
                class_name="lab-subhead",
            ),
            pareto_plot(ReportState.plot, ReportState.selected, ReportState.select),
        ),
        rx.el.aside(
            rx.el.h2(rx.el.bdi(ReportState.selected_name)),
            figures(ReportState.figures),
            rx.el.p(ReportState.verdict, class_name="muted"),
            rx.el.div(
                rx.button(
                    icon("git-compare", 14), "Open", on_click=ReportState.show_changes(True), **SOFT
                ),
                rx.button(
                    "Adopt", on_click=ReportState.adopt, title="Make it the workflow's draft"
                ),
                class_name="lab-actions",
            ),
            _changes(),
            aria_label="Selected variant",
        ),
        class_name="panel lab-overview",
    )


def _changes() -> rx.Component:
    dialog, shown = rx.dialog, ReportState.changes
    about = rx.cond(shown.listed, "How it differs from the draft.", "It is the same as the draft.")
    return dialog.root(
        dialog.content(
            dialog.title(ReportState.selected_name),
            dialog.description(about, class_name="muted"),
            rx.el.div(
                rx.el.div(changes_canvas(shown), class_name="panel"),
                rx.cond(shown.listed, changes_list(shown)),
                class_name="lab-changes",
            ),
            rx.el.div(
                dialog.close(rx.button("Close", **SOFT)),
                rx.button("Adopt", on_click=ReportState.adopt),
                class_name="confirm-actions",
            ),
            max_width="1180px",
            class_name="confirm lab-dialog",
        ),
        open=ReportState.is_comparing,
        on_open_change=ReportState.show_changes,
    )
