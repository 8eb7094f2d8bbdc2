"""The runs of a pass, and the one that is on show."""

import asyncio
from contextlib import suppress
from typing import Any

import reflex as rx

from builder_app import workspace
from builder_app.lab.datasets.review import InvalidAnswers, RunReview
from builder_app.lab.service import Lab
from builder_app.records.errors import NotFound
from builder_app.template.problems import Refusal
from builder_app.ui.history import listing
from builder_app.ui.history.review.shown import ReviewedRun, ReviewMove, reviewed
from builder_app.ui.page_path import workflow_in
from builder_app.workspace.runs.bulk import MAX_RUNS


class ReviewState(rx.State):
    address: rx.Field[str] = rx.field("")
    """That of the list which the pass is for. Empty until it is loaded."""
    workflow: rx.Field[str] = rx.field("")
    """Empty if the runs are of all workflows."""
    name: rx.Field[str] = rx.field("")
    run: rx.Field[ReviewedRun] = rx.field(default_factory=ReviewedRun)
    """It has no id once the pass is past its last."""
    place: rx.Field[int] = rx.field(0)
    count: rx.Field[int] = rx.field(0)
    datasets: rx.Field[list[tuple[str, str]]] = rx.field(default_factory=list)
    dataset: rx.Field[str] = rx.field("")
    """Empty for the one named after each run's workflow."""
    faults: rx.Field[dict[str, str]] = rx.field(default_factory=dict)
    """By output, and under "" any other."""
    saved: rx.Field[str] = rx.field("")
    """The stamp of the latest move that was saved."""
    rated: rx.Field[int] = rx.field(0)
    kept: rx.Field[int] = rx.field(0)
    lab_address: rx.Field[str] = rx.field("")
    """Sets up an experiment on the dataset of the latest case."""

    _offered: list[str] = []
    _queue: list[str] = []
    """Fixed when the pass begins, since rating a run may take it out of the filter."""
    _rated: set[str] = set()
    _kept: set[tuple[str, int]] = set()

    @rx.event
    async def load(self) -> None:
        """Also runs at every reconnection and reload, which keep their place."""
        space, url = workspace.current(), self.router.url
        address = url.path.rstrip("/").removesuffix("review") + "runs"
        address += url.query and f"?{url.query}"
        workflow = workflow_in(url.path)
        self.workflow = ""
        with suppress(Refusal):
            self.workflow, self.name = workflow, space.workflows.get(workflow).template.name
        if address != self.address:
            wanted = listing.wanted(listing.clean(url.query_parameters), workflow)
            self._queue = list(self._offered) or [
                run.id for run in space.history.find(wanted, MAX_RUNS)
            ]
            self._offered, self._rated, self._kept = [], set(), set()
            self.place = self.rated = self.kept = 0
            self.faults, self.lab_address = {}, ""
        await self._show(self.place)
        self.address = address

    @rx.event
    def leave(self) -> None:
        self.address, self.run = "", ReviewedRun()

    @rx.event
    async def choose_dataset(self, id: str) -> None:
        self.dataset = id if id in dict(self.datasets) else ""
        await self._show(self.place)

    @rx.event
    async def move(self, sent: dict[str, Any]) -> None:
        """It names its run, so a key that is pressed twice never reaches one that nobody saw."""
        move = ReviewMove.model_validate(sent)
        place = self._queue.index(move.run) if move.run in self._queue else len(self._queue)
        try:
            if move.run:
                await self._save(move)
        except Refusal as refusal:
            is_typed = isinstance(refusal, InvalidAnswers)
            self.faults = dict(refusal.faults) if is_typed else {"": str(refusal)}
            await self._show(place)
        else:
            self.faults, self.saved = {}, move.stamp
            await self._show(max(place + move.step, 0), is_back=move.step < 0)

    def _offer(self, runs: list[str]) -> None:
        """For the next pass, in place of those that its address gives."""
        self._offered, self.address = runs, ""

    async def _save(self, move: ReviewMove) -> None:
        space = workspace.current()
        if move.rating is not None or move.comment is not None:
            run = space.runs.summary(move.run)
            rating = run.rating if move.rating is None else move.rating or None
            space.history.rate(
                run.id, rating, run.comment if move.comment is None else move.comment
            )
            if move.rating is not None:
                self._rated = self._rated | {run.id} if rating else self._rated - {run.id}
                self.rated = len(self._rated)
        if move.answers or move.keeps:
            review = await self._review(move.run)
            dataset, row = await asyncio.to_thread(review.keep, move.answers)
            self._kept = self._kept | {(dataset, row)}
            self.kept, workflow = len(self._kept), review.summary.workflow
            self.lab_address = f"/w/{workflow}/lab/new?dataset={dataset}" if workflow else ""

    async def _show(self, place: int, *, is_back: bool = False) -> None:
        """Passes over any run that has been deleted."""
        self.datasets = [(each.id, each.name) for each in Lab(workspace.current()).datasets.all()]
        if self.dataset not in dict(self.datasets):
            self.dataset = ""
        shown = ReviewedRun()
        while not shown.id and place < len(self._queue):
            try:
                shown = await asyncio.to_thread(reviewed, await self._review(self._queue[place]))
            except NotFound:
                del self._queue[place]
                place = max(place - is_back, 0)
        self.run, self.count = shown, len(self._queue)
        self.place = min(place, self.count)

    async def _review(self, run: str) -> RunReview:
        return await asyncio.to_thread(RunReview, workspace.current(), run, self.dataset or None)
