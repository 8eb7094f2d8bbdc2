"""Acts on many runs at once. One that an action does not suit is left, with the reason."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import field

from builder_app.dataclass import dataclass
from builder_app.off_loop import calls_database, off_loop
from builder_app.records.errors import NotFound
from builder_app.records.runs import IMPORTED, LAB, Rating, RunSummary
from builder_app.template.problems import Refusal
from builder_app.workspace import Workspace

MAX_RUNS = 1_000
GONE = "Deleted meanwhile."
NOT_OVER = {"running": "Still running.", "waiting": "Waiting for a person. See the Inbox."}
_NOT_TO_RESUME = NOT_OVER | {
    "succeeded": "Succeeded, so there is nothing to resume.",
    "stopped": "Stopped at a limit. Raise it on the run's own page.",
}


@dataclass
class BulkOutcome:
    """What an action did, or is about to do."""

    taken: list[RunSummary] = field(default_factory=list)
    left: dict[str, list[str]] = field(default_factory=dict)
    """The ids of the other runs, by the reason."""

    def leave(self, id: str, reason: str) -> None:
        self.left.setdefault(reason, []).append(id)

    def include(self, other: "BulkOutcome") -> None:
        self.taken += other.taken
        for reason, ids in other.left.items():
            self.left.setdefault(reason, []).extend(ids)

    @contextmanager
    def trying(self, run: RunSummary) -> Iterator[None]:
        """Takes the run, or leaves it if the block is refused."""
        try:
            yield
        except Refusal as refusal:
            self.leave(run.id, GONE if isinstance(refusal, NotFound) else str(refusal))
        else:
            self.taken.append(run)


@off_loop
def sort_out(
    workspace: Workspace, ids: Sequence[str], reason_to_leave: Callable[[RunSummary], str | None]
) -> BulkOutcome:
    """Takes the runs that there is no reason to leave, the oldest first."""
    if len(ids) > MAX_RUNS:
        raise Refusal(f"An action takes up to {MAX_RUNS:,} runs.")
    outcome = BulkOutcome()
    for id in sorted(set(ids)):
        try:
            run = workspace.runs.summary(id)
            reason = reason_to_leave(run)
        except Refusal as refusal:
            outcome.leave(id, GONE if isinstance(refusal, NotFound) else str(refusal))
            continue
        if reason:
            outcome.leave(id, reason)
        else:
            outcome.taken.append(run)
    return outcome


def to_resume(workspace: Workspace, ids: Sequence[str]) -> BulkOutcome:
    elsewhere = {
        IMPORTED: "Imported, so only its original can go on.",
        LAB: "Part of an experiment, which is resumed in the Lab.",
    }
    return sort_out(
        workspace, ids, lambda run: _NOT_TO_RESUME.get(run.status) or elsewhere.get(run.origin)
    )


@calls_database
async def resume(workspace: Workspace, ids: Sequence[str]) -> BulkOutcome:
    """Leaves them running."""
    planned = to_resume(workspace, ids)
    outcome = BulkOutcome(left=planned.left)
    for run in planned.taken:
        with outcome.trying(run):
            await workspace.runs.resume_from(run)
    return outcome


def to_rate(workspace: Workspace, ids: Sequence[str], rating: Rating | None) -> BulkOutcome:
    same = "Rated so already." if rating else "Not rated."
    return sort_out(workspace, ids, lambda run: same if run.rating == rating else None)


@off_loop
def rate(workspace: Workspace, ids: Sequence[str], rating: Rating | None) -> BulkOutcome:
    """Each run keeps its comment."""
    planned = to_rate(workspace, ids, rating)
    outcome = BulkOutcome(left=planned.left)
    for run in planned.taken:
        with outcome.trying(run):
            workspace.history.rate(run.id, rating, run.comment)
    return outcome
