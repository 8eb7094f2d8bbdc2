"""`wayline runs`: the latest runs."""

from typing import Annotated

import typer

from builder_app.cli.options import AsJson
from builder_app.cli.terminal import note, one_line, say, say_json

USUAL_LIMIT = 20


def runs(
    limit: Annotated[
        int | None,
        typer.Option(min=1, max=10**9, help=f"How many. Default: {USUAL_LIMIT}; with --json, all."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List runs, the newest first."""
    from builder_app.cli.words import cost, duration, table
    from builder_app.workspace import Workspace

    listed = Workspace().runs.list(limit=limit or (None if as_json else USUAL_LIMIT))
    if as_json:
        say_json(
            [
                {
                    "run": run.id,
                    "status": run.status,
                    "name": run.name,
                    "workflow": run.workflow,
                    "origin": run.origin,
                    "started": run.started.isoformat(),
                    "seconds": round(run.seconds, 4),
                    "usage": run.usage.model_dump(),
                }
                for run in listed
            ]
        )
    elif listed:
        rows = [
            (
                run.id,
                run.status,
                f"{run.started.astimezone():%Y-%m-%d %H:%M}",
                duration(run.seconds),
                cost(run.usage.usd),
                one_line(run.name, 60),
            )
            for run in listed
        ]
        say(table([("RUN", "STATUS", "STARTED", "TIME", "COST", "WORKFLOW"), *rows]))
        if not limit and len(listed) == USUAL_LIMIT:
            note(f"These are the latest {USUAL_LIMIT}. For more, add --limit.")
    else:
        note("There are no runs yet. Try: wayline run gallery:prompt-chain")
