"""A workflow's optimisations."""

from dataclasses import replace

import reflex as rx

from builder_app import workspace
from builder_app.lab import sheets
from builder_app.lab.optimise.optimisation import Optimisation
from builder_app.ui.heartbeat import Heartbeat
from builder_app.ui.lab.frame import LabState, head, lab_address, lab_page, link_button
from builder_app.ui.lab.listing import LISTED, Standing, standing_of, state_mark
from builder_app.ui.local_time import LocalTime
from builder_app.ui.parts import empty_state


def with_its_search(optimisation: Optimisation) -> Standing:
    """Its test's standing, but with progress in percent and all that was spent."""
    now = optimisation.progress()
    figures = {"done": round(100 * now.done), "total": 100, "spent": sheets.spent(now.spent)}
    return replace(standing_of(optimisation.test), **figures)


class OptimisationList(LabState):
    optimisations: rx.Field[list[Standing]] = rx.field(default_factory=list)

    @rx.event
    def load(self) -> None:
        if self._open():
            self._list()

    @rx.event
    def refresh(self) -> None:
        if any(each.state == "running" for each in self.optimisations):
            self._list()

    def _list(self) -> None:
        space = workspace.current()
        ids = space.experiments.optimisations(self.workflow, LISTED)
        self.optimisations = [with_its_search(Optimisation(space, id)) for id in ids]


def list_page() -> rx.Component:
    table = rx.el.table(
        rx.el.thead(rx.el.tr(*map(rx.el.th, ("Status", "Optimisation", "Spent", "Started")))),
        rx.el.tbody(rx.foreach(OptimisationList.optimisations, _row)),
        aria_label="Optimisations",
        class_name="lab-table lab-links",
    )
    nothing = empty_state(
        "wand-sparkles",
        "Nothing has been optimised yet",
        "Search for better prompts, cheaper models or a leaner graph. What is found is tested on "
        "cases kept aside, and your draft changes only if you adopt it.",
    )
    return lab_page(
        "Optimise",
        "optimise",
        head("Optimise", link_button("plus", "New optimisation", lab_address("/optimise/new"))),
        rx.el.div(rx.cond(OptimisationList.optimisations, table, nothing), class_name="panel"),
        Heartbeat.create(on_beat=OptimisationList.refresh.temporal),
    )


def _row(each: Standing) -> rx.Component:
    return rx.el.tr(
        rx.el.td(state_mark(each)),
        rx.el.td(rx.el.a(rx.el.bdi(each.name), href=f"/optimisations/{each.id}")),
        rx.el.td(each.spent),
        rx.el.td(LocalTime.create(iso=each.created)),
    )
