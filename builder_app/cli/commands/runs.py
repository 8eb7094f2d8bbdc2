"""`wayline runs`: lists runs, and rates, deletes, exports and imports them."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from builder_app.cli.arguments.options import AsJson, RunId
from builder_app.cli.arguments.paths import ensure_output, trying_to
from builder_app.cli.output.terminal import note, one_line, say, say_json

USUAL_LIMIT = 20

Status = Literal["running", "waiting", "succeeded", "failed", "stopped", "cancelled"]

runs = typer.Typer(name="runs", rich_markup_mode=None)


@runs.callback(invoke_without_command=True)
def list_runs(
    context: typer.Context,
    search: Annotated[
        str, typer.Option(metavar="WORDS", help="In the name, inputs, outputs, error or comment.")
    ] = "",
    status: Annotated[Status | None, typer.Option(help="Only those with this status.")] = None,
    rating: Annotated[
        Literal["up", "down"] | None, typer.Option(help="Only those with this thumb.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(min=1, max=10**9, help=f"How many. Default: {USUAL_LIMIT}; with --json, all."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List runs, the newest first."""
    if context.invoked_subcommand:
        return
    from builder_app.cli.output.words import table
    from builder_app.records.runs import RunFilter
    from builder_app.values.wording import cost_phrase, duration
    from builder_app.workspace import Workspace

    wanted = RunFilter(text=search, status=status, rating=rating)
    listed = Workspace().history.find(wanted, limit or (None if as_json else USUAL_LIMIT))
    if as_json:
        say_json(
            [
                {
                    "run": run.id,
                    "status": run.status,
                    "error": run.error or None,
                    "name": run.name,
                    "workflow": run.workflow,
                    "version": run.version,
                    "origin": run.origin,
                    "trigger": run.trigger,
                    "forked_from": run.forked_from,
                    "rating": run.rating,
                    "comment": run.comment,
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
                cost_phrase(run.usage.usd),
                one_line(run.name, 60),
            )
            for run in listed
        ]
        say(table([("RUN", "STATUS", "STARTED", "TIME", "COST", "WORKFLOW"), *rows]))
        if not limit and len(listed) == USUAL_LIMIT:
            note(f"These are the latest {USUAL_LIMIT}. For more, add --limit.")
    elif wanted != RunFilter():
        note("No run matches.")
    else:
        note("There are no runs yet. Try: wayline run gallery:prompt-chain")


@runs.command()
def rate(
    run: RunId,
    thumb: Annotated[Literal["up", "down", "none"], typer.Argument(metavar="up|down|none")],
    comment: Annotated[str | None, typer.Option(help="Replaces the one that it has.")] = None,
) -> None:
    """Give a run a thumb up or down."""
    from builder_app.workspace import Workspace

    workspace = Workspace()
    comment = workspace.runs.summary(run).comment if comment is None else comment
    workspace.history.rate(run, None if thumb == "none" else thumb, comment)


@runs.command()
def delete(ids: Annotated[list[str], typer.Argument(metavar="RUN...")]) -> None:
    """Delete runs for good."""
    from builder_app.workspace import Workspace

    workspace = Workspace()
    notice = workspace.shortcuts.deletion_notice(workspace.history.whole_ids(ids))
    note(f"Deleted {workspace.history.delete(ids)}. {notice}".rstrip())


@runs.command()
def export(
    run: RunId,
    file: Annotated[
        Path | None, typer.Option("--output", "-o", help="Default: its name and id, here.")
    ] = None,
) -> None:
    """Write a run to one file, which replays on another machine."""
    from builder_app.workspace import Workspace
    from builder_app.workspace.runs import run_file

    workspace = Workspace()
    file = file or Path(run_file.name_for(workspace.runs.summary(run)))
    with trying_to("write", file):
        file.write_bytes(workspace.history.export(run))
    say(str(file))


@runs.command("save-test")
def save_test(
    run: RunId,
    workflow: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Test this file, not the recorded template.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--output", "-o", help="Default: named after the run, here.")
    ] = None,
) -> None:
    """Write a run as a pytest regression test, with its models' and tools' replies recorded."""
    import os

    from builder_app.lab.regression_test import regression_test
    from builder_app.template.files.read_write import read_file
    from builder_app.workspace import Workspace

    if file:
        ensure_output("-o", file, [workflow])
    if workflow:
        read_file(workflow)
        workflow = Path(os.path.relpath(workflow, file.parent if file else None))
    name, text = regression_test(Workspace(), run, workflow)
    file = file or Path(name)
    with trying_to("write", file):
        file.write_text(text, encoding="utf-8")
    say(str(file))


@runs.command("import")
def import_run(file: Path) -> None:
    """Add an exported run to the history, and print its id. Nothing is run."""
    from builder_app.workspace import Workspace
    from builder_app.workspace.runs import run_file

    with trying_to("read", file), file.open("rb") as opened:
        data = opened.read(run_file.MAX_BYTES + 1)
    say(Workspace().history.import_run(data))
