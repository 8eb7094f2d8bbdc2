"""The list's markup. Its styles are in assets/runs/history.css."""

import reflex as rx
from reflex.event import passthrough_event_spec

from builder_app.ui.current_user import IS_ADMIN, unless_viewer
from builder_app.ui.history.actions_view import action_dialog, list_tools, selection_bar
from builder_app.ui.history.listing import CHOICES, RunView
from builder_app.ui.history.state import HistoryState
from builder_app.ui.navigation import app_bar, workflow_bar
from builder_app.ui.parts import (
    empty_state,
    icon,
    missing_workflow,
    page,
    page_body,
    search_field,
)
from builder_app.ui.widgets.double_clicks import REPEATS
from builder_app.ui.widgets.heartbeat import Heartbeat
from builder_app.ui.widgets.inline_code import inline_code
from builder_app.ui.widgets.local_time import LocalTime
from builder_app.workspace.runs import run_file

TYPING_MS = 150
TICKED = HistoryState.ticked


class ImportRun(rx.Component):
    library = "$/canvas/widgets/ImportRun.tsx"
    tag = "ImportRun"

    max_bytes: rx.Var[int]
    too_large: rx.Var[str]
    on_done: rx.EventHandler[passthrough_event_spec(str, str)]


def all_runs() -> rx.Component:
    bring_in = ImportRun.create(
        max_bytes=run_file.MAX_BYTES, too_large=run_file.TOO_LARGE, on_done=HistoryState.imported
    )
    head = rx.el.div(rx.el.h1("Runs"), unless_viewer(bring_in), class_name="home-head")
    return _page(app_bar("Runs"), head, is_overall=True)


def workflow_runs() -> rx.Component:
    bar = workflow_bar(HistoryState.workflow, HistoryState.name, "Runs")
    return _page(rx.cond(HistoryState.missing, app_bar(), bar), is_overall=False)


def _page(bar: rx.Component, *head: rx.Component, is_overall: bool) -> rx.Component:
    body = rx.fragment(
        *head,
        _filters(is_overall),
        rx.el.div(rx.cond(HistoryState.rows, _table(is_overall), _no_rows()), class_name="panel"),
        _foot(),
        action_dialog(),
        Heartbeat.create(on_beat=HistoryState.refresh.temporal),
    )
    return rx.el.div(
        page(
            bar,
            rx.cond(
                HistoryState.missing,
                missing_workflow(HistoryState.missing),
                page_body(rx.cond(HistoryState.is_loaded, body)),
            ),
        ),
        on_unmount=HistoryState.leave,
        class_name="history",
    )


def _filters(is_overall: bool) -> rx.Component:
    def fixed(name: str, label: str, anything: str) -> rx.Component:
        choices = {"": anything, **CHOICES[name]}
        return _menu(name, label, *(_option(choice) for choice in choices.items()))

    search = search_field(
        "Search runs",
        placeholder="Search inputs, outputs, errors and comments",
        default_value=HistoryState.filters["q"],
        on_change=lambda text: HistoryState.filter_by("q", text).debounce(TYPING_MS),
    )
    versions = (_option(("", "Any version")), rx.foreach(HistoryState.versions, _option))
    return rx.el.div(
        rx.el.div(search, key=HistoryState.resets, class_name="history-search"),
        fixed("status", "Status", "Any status"),
        fixed("rating", "Rating", "Any rating"),
        fixed("feedback", "Users' feedback", "Any feedback"),
        fixed("since", "Started", "Any time"),
        _menu("origin", "Origin", rx.foreach(HistoryState.origins, _option)),
        *([] if is_overall else [_menu("version", "Version", *versions)]),
        rx.foreach(HistoryState.chips, _chip),
        rx.el.div(list_tools(), class_name="history-tools"),
        role="search",
        class_name="history-filters",
    )


def _chip(chip: tuple[str, str]) -> rx.Component:
    return rx.el.button(
        chip[1],
        icon("x", 12),
        on_click=HistoryState.filter_by(chip[0], ""),
        title="Remove this filter",
        class_name="filter-chip",
    )


def _menu(name: str, label: str, *options: rx.Component) -> rx.Component:
    return rx.el.select(
        *options,
        value=HistoryState.filters[name],
        on_change=lambda value: HistoryState.filter_by(name, value),
        aria_label=label,
        data_set=HistoryState.filters[name] != "",
        class_name="plain-menu",
    )


def _option(choice: tuple[str, str]) -> rx.Component:
    return rx.el.option(choice[1], value=choice[0])


def _table(is_overall: bool) -> rx.Component:
    names = [
        "Status",
        *["Workflow"] * is_overall,
        "Inputs",
        "Outputs",
        "Rating",
        "User",
        "Version",
        "Origin",
    ]
    names += ["Time", "Cost", "Started"]
    tick_all = rx.el.input(
        type="checkbox",
        checked=HistoryState.is_page_ticked,
        on_change=lambda _: HistoryState.tick_all,
        aria_label="Select all",
    )
    return rx.el.div(
        rx.el.table(
            rx.el.thead(
                rx.el.tr(
                    rx.el.th(rx.el.label(tick_all), data_column="tick"),
                    *(rx.el.th(name, data_column=name.lower()) for name in names),
                )
            ),
            rx.el.tbody(rx.foreach(HistoryState.rows, lambda run: _row(run, is_overall))),
            aria_label="Runs",
        ),
        rx.cond(TICKED, selection_bar()),
        class_name="history-table",
    )


def _row(run: RunView, is_overall: bool) -> rx.Component:
    tick = rx.el.input(
        type="checkbox",
        checked=TICKED.contains(run.id),
        on_change=lambda _: HistoryState.tick(run.id),
        aria_label=f"Select run {run.id}",
    )
    recovered = rx.el.span(
        "Resumed", title="The server went down, and resumed this run", class_name="run-badge"
    )
    inputs = rx.cond(run.inputs, rx.el.bdi(run.inputs), rx.el.span("No inputs", class_name="muted"))
    said = rx.el.p("User: ", rx.el.bdi(run.user_comment), class_name="history-feedback")
    cells = {
        "tick": [rx.el.label(tick)],
        "status": [
            rx.el.span(
                icon(run.icon, 14), run.label, class_name="run-status", data_state=run.status
            )
        ],
        **({"workflow": [rx.el.bdi(run.name)]} if is_overall else {}),
        "inputs": [
            rx.cond(run.is_recovered, recovered),
            rx.el.a(inputs, href=f"/runs/{run.id}"),
            rx.cond(run.user_comment, said),
        ],
        "outputs": [
            rx.cond(
                run.error,
                rx.el.p(inline_code(run.error), class_name="history-error"),
                rx.el.p(run.outputs, dir="auto", class_name="history-outputs"),
            )
        ],
        "rating": [_rating(run.rating, run.comment, "Thumbs")],
        "user": [_rating(run.user_rating, "", "User's thumbs")],
        "version": [run.version],
        "origin": [run.origin],
        "time": [run.time],
        "cost": [run.cost],
        "started": [LocalTime.create(iso=run.started)],
    }
    return rx.el.tr(
        *(rx.el.td(*content, data_column=name) for name, content in cells.items()),
        key=run.id,
        data_run=run.id,
    )


def _rating(rating: str, comment: str, called: str) -> rx.Component:
    def mark(name: str, label: str) -> rx.Component:
        return rx.el.span(icon(name, 14), role="img", aria_label=label, title=label)

    return rx.el.div(
        rx.cond(rating, mark(f"thumbs-{rating}", f"{called} {rating}")),
        rx.cond(comment, mark("message-square-text", comment)),
        data_rating=rating,
    )


def _no_rows() -> rx.Component:
    return rx.cond(
        HistoryState.is_filtered,
        empty_state(
            "search",
            "No run matches",
            "Search finds whole words, and words by their first three letters or more.",
            rx.button("Clear the filters", variant="soft", on_click=HistoryState.clear_filters),
        ),
        empty_state("history", "No runs yet", "Press Run on a workflow, and it will appear here."),
    )


def _foot() -> rx.Component:
    def turn(label: str, is_possible: rx.Var[bool], *, is_older: bool) -> rx.Component:
        return rx.button(
            label,
            disabled=~is_possible,
            on_click=HistoryState.turn(is_older),
            size="1",
            variant="soft",
            color_scheme="gray",
            **REPEATS,
        )

    skipped = HistoryState.skipped
    pages = rx.fragment(
        rx.el.span(f"{skipped + 1} to {skipped + HistoryState.rows.length()}"),
        turn("Newer", skipped > 0, is_older=False),
        turn("Older", HistoryState.has_older, is_older=True),
    )
    return rx.el.div(
        rx.el.p(
            f"Runs are kept {HistoryState.retention}. ",
            rx.cond(IS_ADMIN, rx.el.a("Change", href="/settings")),
        ),
        rx.cond((skipped > 0) | HistoryState.has_older, pages),
        class_name="history-foot",
    )
