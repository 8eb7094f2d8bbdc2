"""Waits for several tests of one node, and prints how their results differ."""

import asyncio
import textwrap
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import asdict
from typing import Any, NoReturn

import typer

from builder_app.cli.event_loop import work_in
from builder_app.cli.output.run_outcome import outputs_text
from builder_app.cli.output.run_progress import ProgressView, note_delays
from builder_app.cli.output.terminal import FAILED, WAITING, note, say, say_json
from builder_app.cli.output.words import spending
from builder_app.trace.comparing.spread import Range, spread_of
from builder_app.trace.reports.json_report import report
from builder_app.trace.run import Run
from builder_app.trace.writes import remarks_on_writes
from builder_app.values.wording import counted, duration
from builder_app.workspace import Workspace

Launch = Callable[[], Awaitable[dict[str, list[str]]]]
"""Starts the runs, and gives their ids by model."""


def watch_spreads(workspace: Workspace, launch: Launch, *, as_json: bool) -> NoReturn:
    trials = work_in(workspace, lambda: _watch(workspace, launch))
    if as_json:
        say_json({"trials": [_report(model, runs) for model, runs in trials.items()]})
    else:
        say("\n\n".join("\n".join(_lines(model, runs)) for model, runs in trials.items()))
    endings = {run.status for runs in trials.values() for run in runs} - {"succeeded"}
    raise typer.Exit(WAITING if endings == {"waiting"} else FAILED if endings else 0)


async def _watch(workspace: Workspace, launch: Launch) -> dict[str, list[Run]]:
    runs = workspace.runs
    with ProgressView() as view:
        workspace.models.on_progress = view.show_download
        note_delays()
        started = await launch()
        results = {id: asyncio.create_task(runs.wait(id)) for v in started.values() for id in v}
        note(f"Started {counted(len(results), 'run')}.")
        try:
            await asyncio.wait(results.values())
        except asyncio.CancelledError:  # This is how asyncio delivers the first Ctrl+C.
            await asyncio.gather(*map(runs.cancel, results))
        return {model: [await results[id] for id in ids] for model, ids in started.items()}


def _lines(model: str, runs: list[Run]) -> Iterator[str]:
    spread = spread_of(runs)
    facts = [f"{counted(len(spread.alike), 'result')} in {counted(len(runs), 'run')}"]
    facts += [f"median {duration(spread.seconds.median)}"] if spread.seconds else []
    yield (f"{model}: " if model else "") + ", ".join(
        filter(None, [*facts, spending(spread.usage)])
    )
    yield from dict.fromkeys(f"  {line}" for run in runs for line in remarks_on_writes(run))
    if len(runs) > 1:
        yield from (f"  {name}: {words}" for name, words in spread.lines())
    for first, *others in spread.alike:
        yield f"\n  ×{1 + len(others)}  run {first.id}"
        outputs = {name: value for name, value in first.outputs.items() if value not in (None, "")}
        text = outputs_text(outputs) if first.status == "succeeded" else first.error or first.status
        yield textwrap.indent(text, "      ")


def _report(model: str, runs: list[Run]) -> dict[str, Any]:
    spread = spread_of(runs)
    return {
        "model": model or None,
        "alike": [[run.id for run in group] for group in spread.alike],
        "measures": {
            name: asdict(measure) if isinstance(measure, Range) else {"counts": measure}
            for name, measure in spread.measures.items()
        },
        "seconds": spread.seconds and asdict(spread.seconds),
        "usage": spread.usage.model_dump(),
        "runs": list(map(report, runs)),
    }
