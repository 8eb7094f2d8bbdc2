"""One optimisation: its trials as they are made, and then what the test says of its candidates.

The plot, the diff and Adopt are those of an experiment's page, since the test is an experiment.
"""

import asyncio
from typing import Any

import reflex as rx
from reflex.event import EventSpec

from builder_app import workspace
from builder_app.lab.optimise import telling
from builder_app.lab.optimise.optimisation import Optimisation
from builder_app.lab.sheets import Sheet
from builder_app.ui.heartbeat import Heartbeat
from builder_app.ui.lab.frame import head, lab_page, link_button
from builder_app.ui.lab.listing import Standing, state_mark
from builder_app.ui.lab.optimise.listing import with_its_search
from builder_app.ui.lab.report.state import ReportState, budget_in
from builder_app.ui.lab.report.tables import sheet_table
from builder_app.ui.lab.report.view import SOFT, advice, overview, resume_form, section
from builder_app.ui.parts import confirm_delete, empty_state, icon
from builder_app.workspace import NotFound


def _blank() -> Sheet:
    return Sheet("", [], [])


class OptimisationState(ReportState):
    overall: rx.Field[Standing] = rx.field(default_factory=Standing)
    doing: rx.Field[str] = rx.field("")
    trials: rx.Field[Sheet] = rx.field(default_factory=_blank)
    results: rx.Field[Sheet] = rx.field(default_factory=_blank)
    finding: rx.Field[str] = rx.field("")
    is_improved: rx.Field[bool] = rx.field(False)
    counsel: rx.Field[list[str]] = rx.field(default_factory=list)
    account: rx.Field[list[tuple[str, str]]] = rx.field(default_factory=list)

    @rx.event
    async def arrive(self) -> None:
        await self._load()
        self.loaded, self.finding = "optimisation", ""
        try:
            if not self.missing:
                await self._follow()
        except NotFound as refusal:
            self.missing = str(refusal)

    @rx.event
    async def follow(self) -> None:
        if not self.finding:
            await self._follow()

    @rx.event
    async def go_on(self, form: dict) -> None:
        await Optimisation(workspace.current(), self.standing.id).launch(budget_in(form))
        await self._follow()

    @rx.event
    async def discard(self) -> EventSpec:
        await asyncio.to_thread(self._experiment().delete)
        self.loaded = ""
        return rx.redirect(
            f"/w/{self.workflow}/lab/optimise" if self.workflow else "/", replace=True
        )

    async def _follow(self) -> None:
        optimisation = Optimisation(workspace.current(), self.standing.id)
        self.overall, self.doing = with_its_search(optimisation), optimisation.progress().doing
        self.trials = telling.trials(optimisation.record)
        if self.overall.state != "finished":
            return
        # Read again, since it may have named its finalists and finished in the meantime.
        optimisation = Optimisation(workspace.current(), optimisation.id)
        outcome = await asyncio.to_thread(optimisation.outcome)
        self.results, self.account = telling.results(outcome), list(telling.account(outcome))
        self.finding, self.counsel = outcome.verdict, outcome.advice
        self.is_improved, self.selected = bool(outcome.best), outcome.best or 0
        await self._work_out(optimisation.test)


OVERALL: Any = OptimisationState.overall


def result_page() -> rx.Component:
    state = OptimisationState
    bar = rx.el.progress(value=OVERALL.done, max=OVERALL.total, aria_label="Progress")
    waiting = empty_state("hourglass", "No trials yet", "The original is scored first.")
    return lab_page(
        "Optimise",
        "optimisation",
        head(OVERALL.name, *_tools()),
        rx.el.div(
            state_mark(OVERALL),
            rx.cond(OVERALL.state == "running", rx.el.span(state.doing)),
            rx.el.span(OVERALL.spent),
            rx.cond(OVERALL.state != "finished", bar),
            role="status",
            class_name="lab-progress",
        ),
        rx.cond(OVERALL.state == "stopped", resume_form(OVERALL.reason, state.go_on)),
        rx.cond(state.finding, _findings()),
        section(
            "Trials on the validation cases",
            rx.cond(
                state.trials.rows, sheet_table(state.trials), rx.el.div(waiting, class_name="panel")
            ),
        ),
        Heartbeat.create(on_beat=state.follow.temporal),
    )


def _tools() -> list[rx.Component]:
    report = link_button("flask-conical", "Full report", f"/experiments/{OVERALL.id}", **SOFT)
    stop = rx.button(
        icon("square", 12), "Stop", on_click=ReportState.stop, color_scheme="red", variant="soft"
    )
    bin = rx.el.button(
        icon("trash-2"), aria_label="Delete", title="Delete", class_name="quiet-button"
    )
    delete = confirm_delete(
        bin, "Delete this optimisation and its runs?", OptimisationState.discard
    )
    return [
        rx.cond(OptimisationState.finding, report),
        rx.cond(OVERALL.state == "running", stop, delete),
    ]


def _findings() -> rx.Component:
    state = OptimisationState
    account = rx.foreach(
        state.account, lambda pair: rx.fragment(rx.el.dt(pair[0]), rx.el.dd(pair[1]))
    )
    return rx.fragment(
        rx.el.p(
            rx.cond(state.is_improved, icon("trending-up"), icon("equal")),
            state.finding,
            data_improved=state.is_improved,
            class_name="lab-verdict",
        ),
        overview(),
        advice(state.counsel),
        section(
            "On the test cases",
            sheet_table(state.results),
            rx.el.dl(account, class_name="panel lab-method"),
        ),
    )
