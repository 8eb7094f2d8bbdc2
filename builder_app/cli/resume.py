"""`wayline resume`: takes up a run again, repeating only what had not finished."""

from typing import Annotated

import typer

from builder_app.cli.options import AsJson, Limits, RunId


def resume(
    run: RunId,
    approve: Annotated[
        list[str] | None, typer.Option(metavar="STEP", help="Say yes to a step that is waiting.")
    ] = None,
    reject: Annotated[
        list[str] | None, typer.Option(metavar="STEP", help="Say no to a step that is waiting.")
    ] = None,
    limits: Limits = None,
    as_json: AsJson = False,
) -> None:
    """Go on with a waiting, failed, stopped or cancelled run."""
    from builder_app.cli.values import read_budget
    from builder_app.cli.watching import watch
    from builder_app.template.problems import Refusal
    from builder_app.workspace import Workspace

    approved, rejected = set(approve or ()), set(reject or ())
    if both := approved & rejected:
        raise Refusal(f"The step '{min(both)}' cannot be both approved and rejected.")
    answers = {step: {"approved": step in approved} for step in approved | rejected}
    budget = read_budget(limits or ())
    workspace = Workspace()
    id = workspace.runs.summary(run).id

    async def launch() -> str:
        await workspace.runs.resume(id, budget=budget, answers=answers)
        return id

    watch(workspace, launch, past=id, as_json=as_json)
