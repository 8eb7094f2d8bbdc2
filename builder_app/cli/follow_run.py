"""Starts or resumes a run, shows its progress, prints its result and exits."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NoReturn

import typer

from builder_app.cli.event_loop import work_in
from builder_app.cli.output.run_outcome import outputs_text, verdict
from builder_app.cli.output.run_progress import REFRESHES_A_SECOND, ProgressView
from builder_app.cli.output.saved_files import make_folder, save_files
from builder_app.cli.output.terminal import FAILED, WAITING, note, say, say_json
from builder_app.cli.send_notices import send_notices
from builder_app.off_loop import calls_database
from builder_app.trace.reports.json_report import report
from builder_app.trace.run import Run
from builder_app.workspace import Workspace

Launch = Callable[[], Awaitable[str]]
"""Starts or resumes a run, and gives its id."""

ENDINGS = {"succeeded": (0, "green"), "waiting": (WAITING, "yellow")}


def watch(
    workspace: Workspace,
    launch: Launch,
    *,
    past: str | None,
    as_json: bool,
    then: Callable[[Run], None] | None = None,
    out: Path | None = None,
) -> NoReturn:
    """`past` is the id of the run, if it is being resumed. `then` gets the ended run.

    The files among its outputs are saved in `out`.
    """
    make_folder(out)
    run = work_in(workspace, lambda: _watch(workspace, launch, past))
    status, colour = ENDINGS.get(run.status, (FAILED, "red"))
    note("\n".join(verdict(run)), colour)
    if then:
        then(run)
    if as_json:
        say_json(report(run))
    elif run.outputs:
        say(outputs_text(run.outputs))
    save_files(workspace, run, out)
    raise typer.Exit(status)


async def _watch(workspace: Workspace, launch: Launch, past: str | None) -> Run:
    runs = workspace.runs
    with ProgressView() as view:
        workspace.models.on_progress = view.show_download
        progress = runs.watch(view.lines_for, past)
        id = await launch()
        result = asyncio.create_task(runs.wait(id))
        note(f"Run {id}")

        @calls_database  # Once for the task, which is cheaper than once for each event.
        async def follow() -> None:
            async for lines in progress.follow(id, pause=1 / REFRESHES_A_SECOND):
                view.show(lines)

        following = asyncio.create_task(follow())
        try:
            await asyncio.wait([following, result])
        except asyncio.CancelledError:  # This is how asyncio delivers the first Ctrl+C.
            await runs.cancel(id)
        await following
        run = await result
    if run.status == "waiting":
        await send_notices(workspace, [id])
    return run
