"""Which backtest is shown, and which group of its runs."""

import asyncio
import time
from contextlib import suppress
from typing import Any

import reflex as rx
from reflex.event import EventSpec

from builder_app import workspace
from builder_app.lab.backtests.backtest import Backtest
from builder_app.lab.backtests.groups import Groups
from builder_app.lab.experiments.experiment import Experiment
from builder_app.lab.experiments.launcher import launch, wait_until_stopped
from builder_app.lab.service import Lab
from builder_app.records.errors import NotFound
from builder_app.template.problems import Refusal
from builder_app.ui.backtest.report.paths import edit_of, with_traffic
from builder_app.ui.backtest.report.rows import PAGE, ComparedRun, compared_runs
from builder_app.ui.backtest.report.summary import FIRST_SHOWN, BacktestSummary, Summariser
from builder_app.ui.backtest.setup.state import BacktestSetupState
from builder_app.ui.graph_data import Picture, empty_picture
from builder_app.ui.lab.page_layout import LabState
from builder_app.ui.lab.report.drawn import Drawn
from builder_app.ui.lab.setup.form import budget_in
from builder_app.ui.lab.status import ExperimentStatus, status_of
from builder_app.ui.page_path import last_part
from builder_app.ui.template_diff import DiffView

SHOW_RUNS = "document.getElementById('backtest-runs').scrollIntoView({behavior: 'smooth'})"


class BacktestState(LabState):
    status: rx.Field[ExperimentStatus] = rx.field(default_factory=ExperimentStatus)
    summary: rx.Field[BacktestSummary] = rx.field(default_factory=BacktestSummary)
    edit: rx.Field[DiffView] = rx.field(default_factory=DiffView)
    paths: rx.Field[Picture] = rx.field(default_factory=empty_picture)
    """Empty unless a run took another edge."""
    has_control: rx.Field[bool] = rx.field(False)
    is_outdated: rx.Field[bool] = rx.field(False)
    """The draft has changed since."""

    group: rx.Field[str] = rx.field("")
    group_label: rx.Field[str] = rx.field("")
    group_size: rx.Field[int] = rx.field(0)
    skipped: rx.Field[int] = rx.field(0)
    rows: rx.Field[list[ComparedRun]] = rx.field(default_factory=list)

    _groups: Groups = {}
    _chosen: str = ""
    _listed: tuple[str, tuple[int, ...]] = ("", ())
    _drawn: Drawn = Drawn()

    @rx.event
    async def load(self) -> None:
        """Coming back from a comparison finds the page as it was left."""
        space, self.loaded, self.workflow, self.missing = workspace.current(), "backtest", "", ""
        id = last_part(self.router.url.path)
        try:
            backtest = Backtest(Experiment(space, id))
        except Refusal:
            self.missing, self.status = "This backtest may have been deleted.", ExperimentStatus()
            return
        with suppress(NotFound):
            draft = space.workflows.get(backtest.experiment.workflow or "")
            self.workflow, self.name = draft.id, draft.template.name
        if id != self.status.id:
            self._chosen, self.skipped = "", 0
            self.edit = await asyncio.to_thread(edit_of, backtest)
        self._listed, self._drawn = ("", ()), Drawn()
        await self._follow(backtest)

    @rx.event
    async def refresh(self) -> None:
        if self.loaded == "backtest" and not self.missing:
            try:
                await self._follow(self._backtest())
            except NotFound:
                self.missing = "This backtest has been deleted."

    @rx.event
    async def choose(self, group: str) -> EventSpec | None:
        if group not in self._groups:
            return None
        self._chosen, self.skipped = group, 0
        await self._list(self._backtest())
        return rx.call_script(SHOW_RUNS)

    @rx.event
    async def turn(self, is_onward: bool) -> EventSpec:
        self._chosen = self.group
        self.skipped = max(0, self.skipped + (PAGE if is_onward else -PAGE))
        await self._list(self._backtest())
        return rx.call_script(SHOW_RUNS)

    @rx.event
    async def stop(self) -> None:
        (backtest := self._backtest()).experiment.stop()
        await self._follow(backtest)

    @rx.event
    async def resume(self, form: dict[str, Any]) -> None:
        await launch((backtest := self._backtest()).experiment, budget_in(form))
        await self._follow(backtest)

    @rx.event
    async def run_control(self) -> None:
        if not (backtest := self._backtest()).has_control and self.status.state == "finished":
            backtest.add_control()
            await launch(backtest.experiment)
        await self._follow(backtest)

    @rx.event
    async def again(self) -> Any:
        """Opens the dialog on the same runs."""
        backtest = self._backtest()
        runs = await asyncio.to_thread(backtest.past_runs, range(backtest.experiment.design.cases))
        setup = await self.get_state(BacktestSetupState)
        return setup._open(self.workflow, runs, "of this backtest")

    @rx.event
    async def delete(self) -> EventSpec:
        await wait_until_stopped(experiment := self._backtest().experiment)
        await asyncio.to_thread(experiment.delete)
        self.loaded = ""
        return rx.redirect(f"/w/{self.workflow}/lab" if self.workflow else "/", replace=True)

    def _backtest(self) -> Backtest:
        return Backtest(Experiment(workspace.current(), self.status.id))

    def _titles(self) -> dict[str, str]:
        return {node["id"]: node["title"] for node in self.get_value("edit").picture["nodes"]}

    async def _follow(self, backtest: Backtest) -> None:
        status = status_of(backtest.experiment)
        self.has_control = backtest.has_control
        self.is_outdated = bool(self.workflow) and not backtest.has_tried(
            Lab(workspace.current()).variant(self.workflow)
        )
        self.status = status
        if not self._drawn.is_due_again(status):
            return
        began = time.monotonic()
        report, groups = await asyncio.to_thread(backtest.report_with_groups)
        self._groups, self.summary = groups, Summariser(report, groups, self._titles()).summary()
        has_edges = report.edges_gained or report.edges_lost
        picture = self.get_value("edit").picture
        self.paths = with_traffic(picture, report) if has_edges else empty_picture()
        await self._list(backtest)
        self._drawn = Drawn.at(status, began)

    async def _list(self, backtest: Backtest) -> None:
        group = next((key for key in (self._chosen, *FIRST_SHOWN) if key in self._groups), "")
        cases = self._groups.get(group, ())
        self.skipped = min(self.skipped, max(0, len(cases) - 1) // PAGE * PAGE)
        self.group, self.group_label, self.group_size = group, self._label(group), len(cases)
        if (listed := (group, cases[self.skipped : self.skipped + PAGE])) != self._listed:
            self.rows = await asyncio.to_thread(compared_runs, backtest, *listed, self._titles())
            self._listed = listed

    def _label(self, key: str) -> str:
        whole, titles = "", self._titles()
        for group in self.summary.groups:
            whole = whole if group.is_part else group.label
            if group.key == key:
                return f"{whole} · {group.label}" if group.is_part else whole
        for verdict in self.summary.verdicts:
            for group in (each for each in verdict.groups if each.key == key):
                return f"{verdict.title} · {group.label}"
        for edge in (each for each in self.paths["edges"] if key == f"edge {each['id']}"):
            return f"Another path · {titles[edge['source']]} → {titles[edge['target']]}"
        return ""
