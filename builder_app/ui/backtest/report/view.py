"""The markup of a backtest's page."""

from typing import Any

import reflex as rx
from reflex.event import passthrough_event_spec

from builder_app.ui.backtest.report.run_list import runs_section
from builder_app.ui.backtest.report.state import BacktestState
from builder_app.ui.backtest.report.summary import RunGroup, Verdict
from builder_app.ui.backtest.setup.view import backtest_button, backtest_dialog
from builder_app.ui.current_user import unless_viewer
from builder_app.ui.graph_data import Picture
from builder_app.ui.lab.page_layout import SMALL, SOFT, head, lab_page, link_button, section
from builder_app.ui.lab.status import progress, stop_or_delete
from builder_app.ui.parts import empty_state, icon
from builder_app.ui.template_diff import changes_list
from builder_app.ui.widgets.heartbeat import Heartbeat

STATE: Any = BacktestState
STATUS, SUMMARY = STATE.status, STATE.summary


class PathsCanvas(rx.NoSSRComponent):
    library = "$/canvas/PathsCanvas.tsx"
    tag = "PathsCanvas"

    picture: rx.Var[Picture]
    on_pick: rx.EventHandler[passthrough_event_spec(str)]


def backtest_page() -> rx.Component:
    waiting = empty_state("hourglass", "No results yet", "The report grows as each run ends.")
    publish = link_button("rocket", "Go on to Publish", f"/w/{STATE.workflow}/publish")
    may_publish = (STATE.workflow != "") & ~STATE.is_outdated & (STATUS.state == "finished")
    report = rx.fragment(
        _summary(),
        _verdicts(),
        rx.cond(STATE.paths["nodes"].length() > 0, _paths()),
        runs_section(),
    )
    return lab_page(
        "Experiments",
        "backtest",
        head(
            STATUS.name,
            _export(),
            unless_viewer(rx.cond(may_publish, publish)),
            stop_or_delete(STATUS, "backtest", STATE.stop, STATE.delete),
        ),
        progress(STATUS, STATE.resume),
        rx.cond(STATE.is_outdated, _outdated()),
        rx.cond(SUMMARY.headline, report, rx.el.div(waiting, class_name="panel")),
        backtest_dialog(),
        Heartbeat.create(on_beat=STATE.refresh.temporal),
    )


def _export() -> rx.Component:
    address = f"/api/experiments/{STATUS.id}/export?format=json"
    return rx.button(icon("download", 14), "Export", on_click=rx.download(url=address), **SOFT)


def _outdated() -> rx.Component:
    return rx.el.div(
        rx.el.p(
            icon("triangle-alert", 14),
            "The draft has changed since. This report is about the draft as it was.",
        ),
        unless_viewer(backtest_button(STATE.again, "Backtest it on the same runs")),
        class_name="lab-notice backtest-outdated",
    )


def _summary() -> rx.Component:
    def share(group: RunGroup) -> rx.Component:
        label = f"{group.label}: {group.figure}"
        return rx.el.button(
            on_click=STATE.choose(group.key),
            aria_label=label,
            title=label,
            data_outcome=group.key,
            style={"flex_grow": group.runs},
        )

    def tile(group: RunGroup) -> rx.Component:
        return rx.el.button(
            rx.el.strong(group.figure),
            rx.el.span(group.label),
            on_click=STATE.choose(group.key),
            disabled=group.runs == 0,
            data_outcome=group.key,
        )

    edit = rx.el.details(
        rx.el.summary("How the draft differs from these runs"), changes_list(STATE.edit)
    )
    return rx.el.section(
        rx.el.h2(SUMMARY.headline, rx.cond(STATUS.state != "finished", rx.el.small("so far"))),
        rx.el.div(rx.foreach(SUMMARY.outcomes, share), class_name="backtest-shares"),
        rx.el.div(rx.foreach(SUMMARY.tiles, tile), class_name="backtest-tiles"),
        rx.cond(STATE.edit.listed, edit),
        aria_label="Summary",
        class_name="panel backtest-summary",
    )


def _verdicts() -> rx.Component:
    def runs(group: RunGroup) -> rx.Component:
        chosen = {"on_click": STATE.choose(group.key), "disabled": group.runs == 0}
        return rx.button(f"{group.label}: {group.figure}", **chosen, **SMALL)

    def verdict(each: Verdict) -> rx.Component:
        return _line(each.title, each.text, rx.foreach(each.groups, runs))

    offer = _line(
        "The edit, or chance?",
        "A model may answer the same question in two ways. A control asks the unedited steps "
        f"again, and counts what changes anyway. It takes about {SUMMARY.control_cost}.",
        unless_viewer(
            rx.button(icon("dices", 14), "Run the control", on_click=STATE.run_control, **SOFT)
        ),
    )
    is_offered = (SUMMARY.control_cost != "") & ~STATE.has_control & (STATUS.state == "finished")
    return rx.el.div(
        rx.foreach(SUMMARY.verdicts, verdict),
        rx.cond(is_offered, offer),
        class_name="panel backtest-verdicts",
    )


def _line(title: str, text: str, actions: rx.Component) -> rx.Component:
    return rx.el.section(rx.el.h2(title), rx.el.p(text), rx.el.div(actions), aria_label=title)


def _paths() -> rx.Component:
    canvas = PathsCanvas.create(
        picture=STATE.paths, on_pick=lambda edge: STATE.choose(f"edge {edge}"), key=STATUS.id
    )
    legend = rx.el.small(
        rx.el.span("+ Runs that would take an edge", data_side="B"),
        rx.el.span("− Runs that no longer would", data_side="A"),
        "Click an edge to see its runs.",
        class_name="backtest-legend",
    )
    return section("Paths", legend, rx.el.div(canvas, class_name="panel backtest-paths"))
