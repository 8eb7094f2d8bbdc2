"""Which experiment is shown, which of its variants is open, and which of that one's cases."""

import asyncio
import time
from contextlib import nullcontext, suppress
from typing import Any

import reflex as rx
from reflex.event import EventSpec

from builder_app import workspace
from builder_app.lab.experiments.adopt import adopt, as_tried
from builder_app.lab.experiments.design import Variant
from builder_app.lab.experiments.experiment import Experiment
from builder_app.lab.experiments.launcher import launch, wait_until_stopped
from builder_app.lab.report import tables as report_tables
from builder_app.lab.report.advice import advice_on
from builder_app.lab.report.build import Report, VariantReport, report_of
from builder_app.lab.report.rehearsed_writes import rehearsal_notice
from builder_app.lab.report.tables import ReportTable
from builder_app.records.errors import NotFound
from builder_app.template.analysis.overview import Analysis
from builder_app.ui.editor.state import undoable
from builder_app.ui.lab.page_layout import LabState
from builder_app.ui.lab.report import details
from builder_app.ui.lab.report.details import CaseRow, Matrix, ShapeRow
from builder_app.ui.lab.report.drawn import Drawn
from builder_app.ui.lab.report.pareto import AXES, Plot, default_axis, plot_of
from builder_app.ui.lab.setup.form import budget_in
from builder_app.ui.lab.status import ExperimentStatus, status_of
from builder_app.ui.page_path import last_part
from builder_app.ui.template_diff import DiffView, changes
from builder_app.ui.widgets.heat_map import heat_pictures


class ReportState(LabState):
    status: rx.Field[ExperimentStatus] = rx.field(default_factory=ExperimentStatus)
    tables: rx.Field[dict[str, ReportTable]] = rx.field(default_factory=dict)
    left_out: rx.Field[ReportTable] = rx.field(default_factory=lambda: ReportTable("", [], []))
    """Shown even when no variant has a score."""
    rehearsal: rx.Field[str] = rx.field("")
    method: rx.Field[list[tuple[str, str]]] = rx.field(default_factory=list)
    score_label: rx.Field[str] = rx.field("")
    axis: rx.Field[str] = rx.field("")
    plot: rx.Field[Plot] = rx.field(default_factory=Plot)
    variants: rx.Field[list[tuple[str, str]]] = rx.field(default_factory=list)
    conditions: rx.Field[list[tuple[str, str]]] = rx.field(default_factory=list)

    selected: rx.Field[int] = rx.field(0)
    selected_name: rx.Field[str] = rx.field("")
    figures: rx.Field[list[tuple[str, str]]] = rx.field(default_factory=list)
    verdict: rx.Field[str] = rx.field("")
    advice: rx.Field[list[str]] = rx.field(default_factory=list)
    pictures: rx.Field[dict[str, Any]] = rx.field(default_factory=dict)
    shapes: rx.Field[list[ShapeRow]] = rx.field(default_factory=list)
    matrices: rx.Field[list[Matrix]] = rx.field(default_factory=list)
    is_comparing: rx.Field[bool] = rx.field(False)
    changes: rx.Field[DiffView] = rx.field(default_factory=DiffView)

    which: rx.Field[str] = rx.field("failing")
    condition: rx.Field[str] = rx.field("0")
    cases: rx.Field[list[CaseRow]] = rx.field(default_factory=list)
    case_count: rx.Field[int] = rx.field(0)
    skipped: rx.Field[int] = rx.field(0)

    _report: Report | None = None
    _drawn: Drawn = Drawn()
    _chosen_axis: str = ""
    _chosen_which: str = ""

    @rx.event
    async def load(self) -> EventSpec | None:
        return await self._load()

    async def _load(self) -> EventSpec | None:
        """Coming back from a case's replay finds the page as it was left."""
        space, self.loaded = workspace.current(), "report"
        self.workflow, self.missing, self.is_comparing = "", "", False
        try:
            experiment = Experiment(space, last_part(self.router.url.path))
        except NotFound:
            self.missing = "This experiment may have been deleted."
            return None
        if experiment.design.is_backtest:
            self.loaded = ""
            return rx.redirect(f"/backtests/{experiment.id}", replace=True)
        with suppress(NotFound):
            draft = space.workflows.get(experiment.workflow or "")
            self.workflow, self.name = draft.id, draft.template.name
        if experiment.id != self.status.id:
            self.selected, self.skipped, self._chosen_axis = 0, 0, ""
            self._chosen_which, self.condition = "", "0"
        self.status = status_of(experiment)
        await self._build_report(experiment)
        return None

    @rx.event
    async def refresh(self) -> None:
        if not self.loaded:
            return
        if self.status.state == "finished" and self._report and self._report.state == "finished":
            return
        self.status = status = status_of(experiment := self._experiment())
        if self._drawn.is_due_again(status):
            await self._build_report(experiment)

    @rx.event
    def stop(self) -> None:
        (experiment := self._experiment()).stop()
        self.status = status_of(experiment)

    @rx.event
    async def resume(self, form: dict[str, Any]) -> None:
        await launch(experiment := self._experiment(), budget_in(form))
        self.status = status_of(experiment)

    @rx.event
    async def delete(self) -> EventSpec:
        await wait_until_stopped(experiment := self._experiment())
        listing = f"/w/{self.workflow}/lab" + "/optimise" * experiment.is_optimisation
        await asyncio.to_thread(experiment.delete)
        self.loaded = ""
        return rx.redirect(listing if self.workflow else "/", replace=True)

    @rx.event
    def choose_axis(self, axis: str | list[str]) -> None:
        if self._report and axis in AXES:
            self.axis = self._chosen_axis = str(axis)
            self.plot = plot_of(self._report.variants, self.axis)

    @rx.event
    async def select(self, number: str) -> None:
        self.selected, self.skipped = int(number), 0
        await self._open_variant(self._experiment())

    @rx.event
    async def filter_cases(self, which: str | list[str], condition: str) -> None:
        self._chosen_which, self.condition, self.skipped = str(which), str(int(condition)), 0
        await self._list_cases(self._experiment())

    @rx.event
    async def turn(self, is_onward: bool) -> None:
        self.skipped = max(0, self.skipped + (details.PAGE if is_onward else -details.PAGE))
        await self._list_cases(self._experiment())

    @rx.event
    def show_changes(self, is_open: bool) -> None:
        """Against the draft, which is what adopting it would change."""
        self.is_comparing = bool(is_open)
        if is_open:
            space, experiment = workspace.current(), self._experiment()
            before = (
                space.workflows.get(self.workflow) if self.workflow else experiment.variant(0)
            ).template
            after = as_tried(experiment.variant(self.selected))
            self.changes = changes(
                before, after.model_copy(update={"name": before.name}), space.catalogue
            )

    @rx.event
    async def adopt(self) -> list[EventSpec]:
        return await self._adopt(self._experiment().variant(self.selected))

    async def _adopt(self, variant: Variant) -> list[EventSpec]:
        experiment = self._experiment()
        async with undoable(self, experiment.workflow) if experiment.workflow else nullcontext():
            workflow, self.is_comparing = adopt(experiment, variant), False
        kept = " What it replaced is kept as a version." * bool(self.workflow)
        return [rx.redirect(f"/w/{workflow}"), rx.toast(f"Adopted {variant.name}.{kept}")]

    def _experiment(self) -> Experiment:
        return Experiment(workspace.current(), self.status.id)

    def _variant(self) -> VariantReport | None:
        variants = self._report.variants if self._report else []
        return next(
            (each for each in variants if each.number == self.selected), next(iter(variants), None)
        )

    async def _build_report(self, experiment: Experiment) -> None:
        began = time.monotonic()
        self._report = report = await asyncio.to_thread(report_of, experiment)
        self.tables = {name: make(report) for name, make in report_tables.PARTS.items()}
        self.rehearsal = rehearsal_notice(report.rehearsed)
        self.left_out = report_tables.left_out(report)
        self.method, self.score_label = (
            list(report_tables.method(report)),
            report_tables.score_label(report),
        )
        self.axis = self._chosen_axis or default_axis(report.variants)
        self.plot = plot_of(report.variants, self.axis)
        self.variants = [(str(each.number), each.name) for each in report.variants]
        faults = (each.label.capitalize() for each in experiment.design.conditions)
        self.conditions = [(str(n), label) for n, label in enumerate(("No fault", *faults))]
        await self._open_variant(experiment)
        self._drawn = Drawn.at(self.status, began)

    async def _open_variant(self, experiment: Experiment) -> None:
        if not (self._report and (variant := self._variant())):
            return
        self.selected, self.selected_name = variant.number, variant.name
        self.figures = details.figures_of(variant, self._report)
        self.verdict = details.describe_score(variant, self._report)
        self.advice = await asyncio.to_thread(list, advice_on(experiment, variant))
        self.shapes = details.shape_rows(variant)
        self.matrices = list(map(details.matrix_of, variant.confusion))
        plan = experiment.plan(experiment.variant(variant.number))
        self.pictures = heat_pictures(Analysis(plan.template, plan.catalogue), variant.heat)
        await self._list_cases(experiment)

    async def _list_cases(self, experiment: Experiment) -> None:
        """Until a person chooses, the failing ones, or all of them if none fails."""
        if variant := self._variant():
            for which in [self._chosen_which] if self._chosen_which else ["failing", "all"]:
                asked = (experiment, variant, int(self.condition), which, self.skipped)
                self.which = which
                self.cases, self.case_count = await asyncio.to_thread(details.case_rows, *asked)
                if self.case_count:
                    break
