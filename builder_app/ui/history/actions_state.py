"""An action on the ticked runs: first what it would do, and then what it did."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import field

import reflex as rx
from reflex.event import EventSpec

from builder_app import workspace
from builder_app.dataclass import dataclass
from builder_app.lab.datasets.run_cases import is_right
from builder_app.lab.service import Lab
from builder_app.records.runs import Rating
from builder_app.ui.errors import without_flags
from builder_app.ui.history.review.state import ReviewState
from builder_app.ui.history.state import HistoryState
from builder_app.ui.run.writes import WriteRow, write_rows
from builder_app.values.wording import counted
from builder_app.workspace.runs import bulk
from builder_app.workspace.runs.rerun import Rerun, RerunOptions

LINKED_RUNS = 4
RATINGS: dict[str, Rating] = {"up": "up", "down": "down"}
FIRST_CHOICES = {"resume": "", "rerun": "same", "rate": "up", "add": ""}
"""By action, what its menu starts at."""


@dataclass
class LeftRuns:
    reason: str
    count: str
    first: list[str]


@dataclass
class BulkReport:
    count: int = 0
    """Of the runs that it takes."""
    headline: str = ""
    note: str = ""
    left: list[LeftRuns] = field(default_factory=list)
    writes: list[WriteRow] = field(default_factory=list)
    have_written: int = 0
    dataset_address: str = ""


class ActionState(HistoryState):
    choice: rx.Field[str] = rx.field("")
    skips_writers: rx.Field[bool] = rx.field(False)
    datasets: rx.Field[list[tuple[str, str]]] = rx.field(default_factory=list)
    report: rx.Field[BulkReport] = rx.field(default_factory=BulkReport)
    is_busy: rx.Field[bool] = rx.field(False)
    is_done: rx.Field[bool] = rx.field(False)

    _runs: list[str] = []
    """Those that were ticked when the dialog opened. The list behind it moves on."""

    @rx.event
    async def begin(self, action: str) -> AsyncIterator[None]:
        if action not in FIRST_CHOICES or not self.ticked:
            return
        self.action, self.choice, self._runs = action, FIRST_CHOICES[action], list(self.ticked)
        self.report, self.is_done, self.skips_writers, self.is_busy = (
            BulkReport(),
            False,
            False,
            True,
        )
        self.datasets = [(each.id, each.name) for each in Lab(workspace.current()).datasets.all()]
        yield
        await self._preview()

    @rx.event
    async def choose(self, choice: str, skips_writers: bool) -> AsyncIterator[None]:
        if self.action and not self.is_done:
            self.choice, self.skips_writers, self.is_busy = str(choice), bool(skips_writers), True
            yield
            await self._preview()

    @rx.event
    async def confirm(self) -> AsyncIterator[EventSpec | None]:
        if self.is_done or not (self.action and self.report.count):
            return
        self.is_busy = True
        yield
        try:
            report = await self._carry_out()
        finally:
            self.is_busy = False
        if report:
            self.report, self.is_done, self.ticked, self.reach = report, True, [], ""
            await self._list()
        else:
            yield rx.toast("Something has changed meanwhile. Look again before you start.")

    @rx.event
    def close(self) -> None:
        self.action = ""

    @rx.event
    async def review(self) -> EventSpec:
        """The ticked runs, or else those that match."""
        (await self.get_state(ReviewState))._offer(sorted(self.ticked, reverse=True))
        path = f"/w/{self.workflow}/review" if self.workflow else "/review"
        return rx.redirect(path + (self.query and f"?{self.query}"))

    async def _preview(self) -> None:
        space, ids = workspace.current(), list(self._runs)
        try:
            match self.action:
                case "resume":
                    self.report = _report(bulk.to_resume(space, ids), "Resume {}")
                case "rerun":
                    self.report = _preview_of(await self._rerun())
                case "rate":
                    planned = bulk.to_rate(space, ids, RATINGS.get(self.choice))
                    rated = sum(bool(run.rating) for run in planned.taken)
                    note = f"This replaces the rating of {counted(rated, 'run')}." * bool(rated)
                    self.report = _report(planned, "Rate {}", note)
                case _:
                    self.report = BulkReport(len(ids), f"Add {counted(len(ids), 'run')}")
        finally:
            self.is_busy = False

    async def _carry_out(self) -> BulkReport | None:
        """None if it would now send other writes than those that were shown."""
        space, ids = workspace.current(), list(self._runs)
        match self.action:
            case "resume":
                return _report(await bulk.resume(space, ids), "Resumed {}")
            case "rerun":
                if (preview := _preview_of(rerun := await self._rerun())) != self.report:
                    self.report = preview
                    return None
                note = "They are listed as new runs, with the origin 'Run again'."
                return _report(await rerun.start(), "Started {} again", note)
            case "rate":
                return _report(bulk.rate(space, ids, RATINGS.get(self.choice)), "Rated {}")
            case _:
                return await asyncio.to_thread(_add_to_dataset, ids, self.choice)

    async def _rerun(self) -> Rerun:
        options = RerunOptions(self.choice == "release", self.skips_writers)
        return await asyncio.to_thread(Rerun, workspace.current(), list(self._runs), options)


def _add_to_dataset(ids: list[str], chosen: str) -> BulkReport:
    """With none chosen, each run goes to its workflow's own."""
    datasets = Lab(workspace.current()).datasets
    if chosen:
        outcome, used = datasets.add_runs(chosen, ids), [chosen]
    else:
        outcome, used = datasets.add_to_own(ids)
    names = ", ".join(f"'{datasets.get(id, limit=0).name}'" for id in used)
    unanswered = sum(not is_right(run) for run in outcome.taken)
    note = f"No right answer yet for {counted(unanswered, 'case')}. Review the runs to type it."
    report = _report(outcome, "Added {}", note * bool(unanswered))
    report.headline += f" to {names}" * bool(names)
    if len(used) == 1 and outcome.taken and (workflow := outcome.taken[0].workflow):
        report.dataset_address = f"/w/{workflow}/lab/data?dataset={used[0]}"
    return report


def _preview_of(rerun: Rerun) -> BulkReport:
    note = "" if rerun.writes else "It sends no write."
    report = _report(rerun.planned, "Start {} again", note)
    report.writes, report.have_written = write_rows(rerun.writes), rerun.have_written
    return report


def _report(outcome: bulk.BulkOutcome, headline: str, note: str = "") -> BulkReport:
    left = [
        LeftRuns(without_flags(reason), counted(len(ids), "run"), ids[:LINKED_RUNS])
        for reason, ids in sorted(outcome.left.items(), key=lambda each: -len(each[1]))
    ]
    count = len(outcome.taken)
    return BulkReport(count, headline.format(counted(count, "run")), note if count else "", left)
