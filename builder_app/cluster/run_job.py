"""Executes a run on a worker, until it ends or waits for a person."""

import asyncio
import time

from builder_app.off_loop import calls_database
from builder_app.records.runs import RunSummary
from builder_app.store.runs.appends import EventBatch
from builder_app.store.runs.journal import FenceLost
from builder_app.store.runs.reader import RunStore, note_resume
from builder_app.template.problems import Refusal
from builder_app.trace.events import RunEnded, RunTaken
from builder_app.workspace import Workspace
from builder_app.workspace.dispatch.job_attempt import JobAttempt
from builder_app.workspace.dispatch.maintenance import refuse_if_crash_looping


@calls_database
async def execute_run(workspace: Workspace, id: str, attempt: JobAttempt, worker: str) -> None:
    """Returns when the run ends, waits or is taken over. Raises if Temporal should retry."""
    store = RunStore(workspace.database)
    while (before := store.get(id)) and attempt.succeeds(before.owner):
        # This very worker may still be at it, if it was too busy to send heartbeats.
        await workspace.dispatcher.abandon(before.owner)
        # On a thread, since a frozen owner may hold the row until PostgreSQL cuts it off.
        if run := await asyncio.to_thread(store.hand_over, before, attempt.token):
            is_takeover = before.owner != JobAttempt(attempt.job).token
            taken = RunTaken(
                at=run.seconds, time=time.time(), worker=worker, is_takeover=is_takeover
            )
            await _execute(workspace, run, taken)


async def _execute(workspace: Workspace, run: RunSummary, taken: RunTaken) -> None:
    past = workspace.runs.get(run.id)
    try:
        if taken.is_takeover:
            refuse_if_crash_looping(past)
        plan = workspace.runs.plan_of(past)
    except Refusal as refusal:
        error = f"Worker {taken.worker} could not go on with the run. {refusal}"
        RunStore(workspace.database).end(
            run, RunEnded(at=run.seconds, status="failed", error=error)
        )
        return
    noted = note_resume(run.id, is_served=run.is_served, is_recovery=taken.is_takeover)
    first = EventBatch(run.id, None, run.sequence, also=[noted])
    try:
        # Shielded: a launch that is cancelled counts as a person's wish to stop the run.
        await asyncio.shield(workspace.dispatcher.launch(plan, taken, past, first))
        await workspace.runs.wait(run.id)
    except FenceLost:
        pass
