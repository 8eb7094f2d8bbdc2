"""What a run's page adds to WatchState: its own template, its rating, its deletion."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

import reflex as rx
from reflex.event import EventSpec

from builder_app import workspace
from builder_app.dataclass import dataclass
from builder_app.lab.regression_test import ensure_testable
from builder_app.lab.service import Lab
from builder_app.records.errors import NotFound
from builder_app.records.runs import Rating, RunSummary
from builder_app.template.analysis.overview import Analysis
from builder_app.template.problems import Refusal
from builder_app.template.subflows import with_snapshot
from builder_app.ui.graph_data import (
    Picture,
    empty_picture,
    picture,
)
from builder_app.ui.history.listing import started_by
from builder_app.ui.history.review.shown import Remark, remarks_on
from builder_app.ui.page_path import last_part
from builder_app.ui.run.watch_state import WatchState


@dataclass
class Heading:
    run: str = ""
    name: str = ""
    workflow: str = ""
    """Empty if it was not a saved workflow's run, or that has been deleted."""
    started: str = ""
    source: str = ""


class RunPageState(WatchState):
    missing: rx.Field[str] = rx.field("")
    """Why the run cannot be opened."""
    heading: rx.Field[Heading] = rx.field(default_factory=Heading)
    picture: rx.Field[Picture] = rx.field(default_factory=empty_picture)
    deletion_notice: rx.Field[str] = rx.field("")
    rating: rx.Field[str] = rx.field("")
    comment: rx.Field[str] = rx.field("")
    remarks: rx.Field[list[Remark]] = rx.field(default_factory=list)
    is_commenting: rx.Field[bool] = rx.field(False)

    _failed_step: str = ""

    @rx.var
    def test_address(self) -> str:
        if not (self.details.can_test and self.heading.workflow):
            return ""
        query = urlencode({"run": self.run_id, "test": self.details.step})
        return f"/w/{self.heading.workflow}?{query}"

    @rx.event
    async def load(self) -> None:
        url, space = self.router.url, workspace.current()
        try:
            run = space.runs.summary(last_part(url.path))
        except Refusal as refusal:
            gone = "It may have been deleted, or be on another machine."
            self.missing = gone if isinstance(refusal, NotFound) else str(refusal)
            self.heading = Heading()
            return
        self.missing, self.rating, self.comment = "", run.rating or "", run.comment
        self.remarks = remarks_on(run)
        asked = url.query_parameters.get("step", "")
        # Reflex loads a page again at each reconnection, which must not disturb what is shown.
        is_shown = (run.id, run.id, run.status) == (self.heading.run, self.run_id, self.status)
        if is_shown and self.marked in (asked, asked or self._failed_step):
            return
        self._workflow, self.view, self.is_commenting = "", "template", False
        folded = await self._show(run.id)
        self.heading, self._failed_step = _heading(run), folded.failed_step or ""
        catalogue = with_snapshot(space.catalogue, folded.workflows)
        self.picture = picture(Analysis(folded.template, catalogue), model=folded.model)
        self._pick(asked or self._failed_step)

    @rx.event
    def leave(self) -> None:
        self.heading, self.missing = Heading(), ""

    @rx.event
    def select_cards(self, ids: list) -> None:
        if len(ids) < 2:
            self._select_node(str(ids[0]) if ids else "")

    @rx.event
    def rate(self, thumb: str) -> None:
        """The same thumb again takes the rating back."""
        self._save("" if thumb == self.rating else thumb, self.comment)
        self.is_commenting = bool(self.rating) and not self.comment

    @rx.event
    def show_comment_form(self, is_open: bool) -> None:
        self.is_commenting = bool(is_open)

    @rx.event
    def save_comment(self, form: dict[str, Any]) -> None:
        self._save(self.rating, str(form.get("comment", "")))
        self.is_commenting = False

    @rx.event
    def keep_as_case(self) -> EventSpec:
        datasets = Lab(workspace.current()).datasets
        id, outcome = datasets.keep_as_case(self.run_id)
        name = datasets.get(id, limit=0).name
        return rx.toast(
            f"Added to '{name}', in the Lab." if outcome.taken else " ".join(outcome.left)
        )

    @rx.event
    def save_as_test(self) -> EventSpec:
        ensure_testable(workspace.current().runs.summary(self.run_id))
        return rx.download(url=f"/api/runs/{self.run_id}/test")

    @rx.event
    def toggle_deletion(self, is_open: bool) -> None:
        shortcuts = workspace.current().shortcuts
        self.deletion_notice = shortcuts.deletion_notice([self.run_id]) if is_open else ""

    @rx.event
    def delete(self) -> EventSpec:
        workspace.current().history.delete([self.run_id])
        self.stream_url = ""  # Or the editor would ask for it before it has found another run.
        workflow = self.heading.workflow
        return rx.redirect(f"/w/{workflow}/runs" if workflow else "/runs", replace=True)

    def _save(self, thumb: str, comment: str) -> None:
        rating: Rating | None = thumb if thumb in ("up", "down") else None
        workspace.current().history.rate(self.run_id, rating, comment)
        self.rating, self.comment = rating or "", comment.strip()


def _heading(run: RunSummary) -> Heading:
    workflow = ""
    with suppress(NotFound):
        workflow = workspace.current().workflows.get(run.workflow).id if run.workflow else ""
    source = [f"v{run.version}"] if run.version else []
    source.append(started_by(run))
    return Heading(run.id, run.name, workflow, run.started.isoformat(), " · ".join(source))
