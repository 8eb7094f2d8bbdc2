"""`wayline backtest`: runs a workflow on its own past runs, and says what would have changed."""

from typing import Annotated

import typer

from builder_app.cli.arguments import lab_options as lab
from builder_app.cli.arguments.options import AsJson, File, Live
from builder_app.cli.arguments.scorer_options import Scoring, WithScorerOptions, read_checks
from builder_app.cli.output.terminal import note, say_json


@WithScorerOptions
def backtest(
    *,
    file: File,
    last: Annotated[int, typer.Option(metavar="N", help="How many of the latest runs.")] = 100,
    runs: Annotated[
        list[str] | None, typer.Option("--run", metavar="RUN", help="Only these runs.")
    ] = None,
    only_failed: Annotated[bool, typer.Option("--failed", help="Only runs that failed.")] = False,
    model: Annotated[
        str | None, typer.Option(metavar="MODEL", help="For the nodes that name none.")
    ] = None,
    has_control: Annotated[
        bool, typer.Option("--control", help="Also ask the unedited steps again.")
    ] = False,
    scored: Annotated[
        list[str] | None,
        typer.Option("--expect", metavar="OUTPUT", help="Score this output, before and after."),
    ] = None,
    scoring: Scoring,
    concurrency: lab.Concurrency = 8,
    is_live: Live = False,
    limits: lab.TotalLimits = None,
    only_estimate: Annotated[
        bool, typer.Option("--estimate", help="Say what it would cost, and run nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run a workflow on its past runs, paying only for what was edited."""
    import asyncio

    from builder_app.cli.arguments.run_inputs import read_budget
    from builder_app.cli.follow_experiment import report_and_exit, run_to_end
    from builder_app.cli.output.words import spending
    from builder_app.lab.backtests.backtest import Backtest
    from builder_app.lab.backtests.preparation import BacktestRequest, check_backtest
    from builder_app.lab.experiments.design import ExperimentDesign
    from builder_app.records.runs import RunFilter
    from builder_app.values.wording import counted, some_of
    from builder_app.workspace import Workspace

    workspace = Workspace()
    draft = lab.read_variant(workspace, file).model_copy(update={"model": model})
    design = ExperimentDesign(
        checks=read_checks(workspace, scored or (), scoring),
        budget=read_budget(limits or ()),
        concurrency=concurrency,
        is_live=is_live,
    )
    wanted = RunFilter(name=draft.template.name, status="failed" if only_failed else None)
    request = BacktestRequest(draft, runs or wanted, last, design)
    checked = asyncio.run(check_backtest(workspace, request))
    expected = checked.estimate.times(1 + has_control)
    note(f"Nodes that differ from these runs: {some_of(checked.edited, 8) or 'none'}.")
    about = f", about {spent}" if (spent := spending(expected.usage)) else ""
    note(f"{counted(checked.estimate.runs, 'run')}{about}. {expected.basis}")
    for line in filter(None, (checked.experiment.rehearsal_note, *checked.experiment.warnings)):
        note(line)
    if not only_estimate:
        made = Backtest.create(workspace, checked)
        if has_control:
            made.add_control()
        run_to_end(made.experiment)
        report_and_exit(made.experiment, as_json=as_json, min_score=None, export=None)
    elif as_json:
        say_json({"runs": checked.estimate.runs, "usage": expected.usage.model_dump()})
