"""Which run is on screen, at which moment, and what is selected in it."""

from contextlib import suppress
from itertools import islice
from typing import Any

import reflex as rx
from pydantic import BaseModel, Field
from reflex.event import EventSpec

from builder_app import workspace
from builder_app.records.errors import NotFound
from builder_app.records.runs import IMPORTED, RunSummary
from builder_app.server.addresses import overlay_url
from builder_app.template.problems import Refusal
from builder_app.template.schema import trigger_card
from builder_app.trace.ids import NodePath, StepId
from builder_app.trace.run import Run
from builder_app.ui.graph_data import (
    CanvasFocus,
)
from builder_app.ui.questions import QuestionView, shown
from builder_app.ui.run.details.view_model import Details, describe
from builder_app.ui.run.playhead import Playhead
from builder_app.ui.words import step_url

RECENT_RUNS = 20
MAX_SHOWN_QUESTIONS = 5


class Moment(BaseModel):
    url: str
    shown: int = Field(ge=1)
    """How many of the run's events the canvas shows."""
    latest: int
    """How many it has been sent."""
    is_over: bool = Field(alias="isOver")


class WatchState(rx.State):
    """The canvas follows the run's stream by itself, and says which moment it shows. So a closed
    tab leaves nothing running here, and the panel keeps step with a replay as with a live run.
    """

    run_id: rx.Field[str] = rx.field("")
    stream_url: rx.Field[str] = rx.field("")
    status: rx.Field[str] = rx.field("")
    """The run's status as it is now, whatever moment is shown."""
    view: rx.Field[str] = rx.field("template")
    node: rx.Field[str] = rx.field("")
    step: rx.Field[str] = rx.field("")
    """Empty while a node is selected but none of its steps in particular."""
    as_json: rx.Field[bool] = rx.field(False)
    details: rx.Field[Details] = rx.field(default_factory=Details)
    focused_cards: rx.Field[CanvasFocus] = rx.field(
        default_factory=lambda: CanvasFocus(nodes=[], serial=0)
    )
    """The card for the template's canvas to select, when a step is picked elsewhere."""
    questions: rx.Field[list[QuestionView]] = rx.field(default_factory=list)
    """The open questions of the selected step, or of the whole run."""
    run_questions: rx.Field[list[QuestionView]] = rx.field(default_factory=list)
    """Those of the whole run, whichever step is selected."""
    unanswered: rx.Field[int] = rx.field(0)
    """How many are open in the whole run."""
    started_by: rx.Field[str] = rx.field("")
    """The card of the trigger that started it."""
    is_imported: rx.Field[bool] = rx.field(False)
    dialog: rx.Field[str] = rx.field("")
    """The open dialog. It closes when another run is shown, or it would act on that one."""

    _workflow: str = ""
    _playhead: Playhead | None = None
    _sequence: int = 0
    """The number of the last event that the page has, or is about to have."""
    _has_stream_ended: bool = False
    """The page's stream has ended, so it will hear of no more."""

    @rx.var
    def marked(self) -> str:
        """The step that every view marks: the one picked, or the one that stands for the node."""
        return self.step or self.details.step

    @rx.var
    def card(self) -> str:
        """Of the selected node."""
        return _card_of(self.node)

    @rx.var
    def address(self) -> str:
        return step_url(self.run_id, self.marked)

    @rx.var
    def can_resume(self) -> bool:
        return self.status in ("failed", "stopped", "cancelled") and not self.is_imported

    @rx.event
    async def show_moment(self, reported: dict[str, Any]) -> None:
        moment = Moment.model_validate(reported)
        if self._playhead and moment.url == self.stream_url:
            summary = workspace.current().runs.summary(self.run_id)
            await self._playhead.seek(min(moment.shown, summary.sequence))
            self.status, self._sequence = summary.status, moment.latest
            self._has_stream_ended = moment.is_over
            await self._catch_up()

    @rx.event
    async def catch_up(self) -> None:
        if self.status == "waiting" or self._has_gone_on():
            await self._catch_up()

    @rx.event
    def select_node(self, node_id: str) -> None:
        self._select_node(str(node_id))

    @rx.event
    def select_step(self, step_id: str) -> None:
        self._pick(str(step_id))

    @rx.event
    def show_view(self, view: str | list[str]) -> None:
        self.view = "realized" if view == "realized" else "template"

    @rx.event
    def toggle_json(self) -> None:
        self.as_json = not self.as_json
        self._describe()

    @rx.event
    def close_dialog(self) -> None:
        self.dialog = ""

    @rx.event
    async def stop(self) -> EventSpec | None:
        runs = workspace.current().runs
        try:
            await runs.cancel(self.run_id)
        except Refusal as refusal:
            return rx.toast.error(str(refusal))
        await self._catch_up()
        self.status = runs.summary(self.run_id).status
        return None

    async def _catch_up(self) -> None:
        if self._has_gone_on():
            await self._show(self.run_id)
        self._describe()

    def _has_gone_on(self) -> bool:
        """A run whose stream has ended may have been answered or resumed since, from anywhere."""
        with suppress(NotFound):
            run = workspace.current().runs.summary(self.run_id)
            return self._has_stream_ended and run.sequence != self._sequence
        return False

    def _select_node(self, node: str) -> None:
        # The canvas also reports a card that it was told to select, which must not lose the step.
        if node != _card_of(self.node):
            self.node, self.step = node, ""
            self._describe()

    def _pick(self, step_id: str) -> None:
        run = self._playhead and self._playhead.run
        step = (run.steps.get(step_id) or run.guesses.get(step_id)) if run else None
        self.node, self.step = step.node if step else "", step_id
        cards = [_card_of(self.node)] if step else []
        self.focused_cards = {"nodes": cards, "serial": self.focused_cards["serial"] + 1}
        self._describe()

    async def _show_newest(self, workflow_id: str) -> None:
        if workflow_id != self._workflow:
            self._workflow, self.view, self.node = workflow_id, "template", ""
            self.run_id = self.dialog = ""
        if not (run := run_to_show(workflow_id)):
            self.run_id = self.stream_url = self.status = self.step = self.started_by = ""
            self._playhead, self.questions, self.run_questions, self.unanswered = None, [], [], 0
        # Reflex loads a page again at each reconnection, which must not disturb what is shown.
        elif (run.id, run.status) != (self.run_id, self.status):
            await self._show(run.id)

    async def _show(self, run_id: str) -> Run:
        run = workspace.current().runs.summary(run_id)
        if run.id != self.run_id:
            self.dialog = ""
        self.run_id, self.status, self.step = run.id, run.status, ""
        self.stream_url, self._sequence = overlay_url(run.id), run.sequence
        self._has_stream_ended = run.status != "running"
        self.started_by = trigger_card(run.trigger) if run.trigger else ""
        self.is_imported = run.origin == IMPORTED
        self._playhead = playhead = Playhead(run.id)
        await playhead.seek(run.sequence)
        self._describe()
        return playhead.run

    def _describe(self) -> None:
        if self._playhead:
            run, find_run = self._playhead.run, workspace.current().step_tests.run
            self.details = describe(
                run, self.node, self.step, as_json=self.as_json, find_run=find_run
            )
            self._find_questions(run)

    def _find_questions(self, run: Run) -> None:
        """Only those that are open both at the moment shown and now."""
        asking = {step.id for step in run.steps.values() if step.questions}
        found = []
        if asking and self.status in ("running", "waiting"):
            with suppress(NotFound):
                found = [q for q in workspace.current().inbox.list(run=run.id) if q.step in asking]
        chosen = self.details.step
        inside = (
            q
            for q in found
            if not self.node or q.step == chosen or StepId(q.step).is_inside(chosen)
        )
        self.questions = shown(list(islice(inside, MAX_SHOWN_QUESTIONS)))
        self.run_questions = shown(found[:MAX_SHOWN_QUESTIONS])
        self.unanswered = len(found)


def run_to_show(workflow: str) -> RunSummary | None:
    """One that is going, or else the newest."""
    runs = workspace.current().runs.list(workflow=workflow, limit=RECENT_RUNS, step_tests=False)
    return next((run for run in runs if run.status == "running"), runs[0] if runs else None)


def _card_of(node: str) -> str:
    """A node inside a sub-workflow has no card but that of the node which ran it."""
    return NodePath(node).outermost
