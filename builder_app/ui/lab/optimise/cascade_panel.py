"""The part of an optimisation's page on which a point of a cascade's curve is picked."""

from typing import Any

import reflex as rx
from reflex.event import EventSpec

from builder_app import workspace
from builder_app.lab.optimise.cascade.learnt import CascadeReport
from builder_app.lab.optimise.cascade.summary import figures_at, verdict_at
from builder_app.lab.optimise.cascade.tested import variant_at
from builder_app.lab.optimise.optimisation import Optimisation
from builder_app.template.problems import Refusal
from builder_app.ui.current_user import unless_viewer
from builder_app.ui.lab.optimise.cascade_curve import CascadeChart, ShownCurve, shown
from builder_app.ui.lab.page_layout import section
from builder_app.ui.lab.report.state import ReportState
from builder_app.ui.lab.tables import figures

LEARNING, TEST = "Learning cases", "Test cases"
OWN_PICK = " A point that you pick by its test figures may do a little worse on new cases."


class CascadeState(ReportState):
    cascade_title: rx.Field[str] = rx.field("")
    """Empty if the optimisation learnt none."""
    curve: rx.Field[ShownCurve] = rx.field(default_factory=ShownCurve)
    curve_cases: rx.Field[str] = rx.field(LEARNING)
    point: rx.Field[int] = rx.field(0)
    point_cases: rx.Field[str] = rx.field("")
    """Which cases the figures are of. The verdict is always of the test cases."""
    point_figures: rx.Field[list[tuple[str, str]]] = rx.field(default_factory=list)
    point_verdict: rx.Field[str] = rx.field("")

    _cascade: CascadeReport | None = None
    _cascade_of: str = ""
    _allowed_loss: float = 0

    @rx.event
    def pick_point(self, point: int) -> None:
        if self._cascade and int(point) in range(len(self._cascade.learnt.points)):
            self.point = int(point)
            self._describe_point(self._cascade)

    @rx.event
    def choose_cases(self, which: str | list[str]) -> None:
        if report := self._cascade:
            self.curve_cases = TEST if which == TEST and report.test else LEARNING
            self.curve = shown(report.test if which == TEST and report.test else report.learnt)
            self._describe_point(report)

    @rx.event
    async def adopt_point(self) -> list[EventSpec]:
        optimisation = Optimisation(workspace.current(), self.status.id)
        if not (learnt := optimisation.record.cascade):
            raise Refusal("This optimisation has learnt no cascade.")
        return await self._adopt(variant_at(learnt, optimisation.search, self.point))

    def _show_cascade(self, report: CascadeReport | None, allowed_loss: float) -> None:
        """A reconnection leaves the point where it was put."""
        if self._cascade_of != self.status.id:
            self._cascade, self._cascade_of = report, self.status.id
            self.cascade_title, self._allowed_loss = report.change if report else "", allowed_loss
            if report:
                self.point, self.curve_cases = report.first_shown(allowed_loss), LEARNING
                self.curve = shown(report.learnt)
                self._describe_point(report)

    def _describe_point(self, report: CascadeReport) -> None:
        curve = report.test if self.curve_cases == TEST and report.test else report.learnt
        self.point_cases = f"On the {curve.cases:,} {self.curve_cases.lower()}"
        self.point_figures = figures_at(curve, self.point)
        verdict = verdict_at(report, self.point, self._allowed_loss)
        self.point_verdict = verdict + OWN_PICK * (self.point != report.picked)


def cascade_panel() -> rx.Component:
    state: Any = CascadeState
    cases = rx.segmented_control.root(
        *(rx.segmented_control.item(name, value=name) for name in (LEARNING, TEST)),
        value=state.curve_cases,
        on_change=state.choose_cases,
        size="1",
        aria_label="Cases that the curve is of",
    )
    key = "Click the curve to pick a point. Cost includes the cheap calls."
    adopt = rx.button("Adopt this point", on_click=state.adopt_point)
    panel = rx.el.div(
        rx.el.div(
            rx.el.div(cases, rx.el.small(key), class_name="lab-subhead"),
            CascadeChart.create(curve=state.curve, picked=state.point, on_pick=state.pick_point),
        ),
        rx.el.aside(
            rx.el.strong(state.point_cases),
            figures(state.point_figures),
            rx.el.p(state.point_verdict, class_name="muted"),
            rx.el.div(unless_viewer(adopt), class_name="lab-actions"),
            aria_label="Picked point",
        ),
        class_name="panel lab-overview",
    )
    titled = rx.el.div(section(state.cascade_title, panel), class_name="cascade-panel")
    return rx.cond(state.cascade_title, titled)
