"""A workflow's experiments."""

from dataclasses import dataclass

import reflex as rx

from builder_app import workspace
from builder_app.lab import sheets
from builder_app.lab.experiments import Experiment
from builder_app.ui.heartbeat import Heartbeat
from builder_app.ui.lab.frame import LabState, add_page, head, lab_address, lab_page, link_button
from builder_app.ui.local_time import LocalTime
from builder_app.ui.parts import empty_state, icon

LISTED = 100
STATES = {
    "running": ("Running", "loader-circle", "running"),
    "stopped": ("Stopped", "circle-pause", "stopped"),
    "finished": ("Finished", "circle-check", "succeeded"),
}
"""Each one's word, its icon, and the status of a run whose colour it takes."""


@dataclass
class Standing:
    id: str = ""
    name: str = ""
    created: str = ""
    state: str = ""
    label: str = ""
    icon: str = ""
    tone: str = ""
    reason: str = ""
    done: int = 0
    total: int = 0
    spent: str = ""


def standing_of(experiment: Experiment) -> Standing:
    now = experiment.progress()
    heading = (experiment.id, experiment.name, experiment.created.isoformat(), now.state)
    counts = (now.done, now.total, sheets.spent(now.spent))
    return Standing(*heading, *STATES[now.state], now.reason, *counts)


class ExperimentList(LabState):
    experiments: rx.Field[list[Standing]] = rx.field(default_factory=list)

    @rx.event
    def load(self) -> None:
        if self._open():
            self._list()

    @rx.event
    def refresh(self) -> None:
        if any(each.state == "running" for each in self.experiments):
            self._list()

    def _list(self) -> None:
        space = workspace.current()
        found = space.experiments.listed(self.workflow, LISTED)
        self.experiments = [standing_of(Experiment(space, each.id)) for each in found]


def register(app: rx.App) -> None:
    add_page(app, experiments_page, "", ExperimentList.load)


def state_mark(standing: Standing) -> rx.Component:
    mark = icon(standing.icon, 14)
    return rx.el.span(mark, standing.label, class_name="run-status", data_state=standing.tone)


def experiments_page() -> rx.Component:
    names = ("Status", "Experiment", "Runs", "Spent", "Started")
    table = rx.el.table(
        rx.el.thead(rx.el.tr(*map(rx.el.th, names))),
        rx.el.tbody(rx.foreach(ExperimentList.experiments, _row)),
        aria_label="Experiments",
        class_name="lab-table lab-links",
    )
    nothing = empty_state(
        "flask-conical",
        "No experiments yet",
        "Run this workflow on a table of cases to see its score, its cost and where it fails.",
    )
    return lab_page(
        "Experiments",
        "lab",
        head("Experiments", link_button("plus", "New experiment", lab_address("/new"))),
        rx.el.div(rx.cond(ExperimentList.experiments, table, nothing), class_name="panel"),
        Heartbeat.create(on_beat=ExperimentList.refresh.temporal),
    )


def _row(each: Standing) -> rx.Component:
    return rx.el.tr(
        rx.el.td(state_mark(each)),
        rx.el.td(rx.el.a(rx.el.bdi(each.name), href=f"/experiments/{each.id}")),
        rx.el.td(f"{each.done} of {each.total}"),
        rx.el.td(each.spent),
        rx.el.td(LocalTime.create(iso=each.created)),
    )
