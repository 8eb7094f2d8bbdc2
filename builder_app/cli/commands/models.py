"""`wayline models`: what a provider serves, and what is known of a model."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from builder_app.cli.arguments.options import AsJson
from builder_app.cli.output.terminal import note, say, say_json

if TYPE_CHECKING:
    from builder_app.workspace import Workspace

Result = TypeVar("Result")

models = typer.Typer(name="models", help="List, look up and test models.", rich_markup_mode=None)


@models.command("list")
def list_models(
    provider: Annotated[
        str, typer.Argument(metavar="PROVIDER", help="As in provider/model: ollama_chat.")
    ],
    as_json: AsJson = False,
) -> None:
    """Ask a provider for its chat models. The app's pickers then offer them."""
    from builder_app.cli.output.words import table
    from builder_app.models.facts_in_words import price_in_words
    from builder_app.models.providers import KNOWN
    from builder_app.template.problems import Refusal

    names = [each.name for each in KNOWN]
    if (name := "ollama_chat" if provider == "ollama" else provider) not in names:
        raise Refusal(f"There is no provider '{provider}'. Choose one of {', '.join(names)}.")
    served = _ask(lambda workspace: workspace.model_lists.refresh(name))
    if as_json:
        say_json({model: each.model_dump(exclude_none=True) for model, each in served.items()})
    elif served:
        rows = [
            (
                model,
                f"{each.facts.window:,}" if each.facts.window else "",
                price_in_words(each.price.input, each.price.output) if each.price else "",
            )
            for model, each in served.items()
        ]
        say(table([("Model", "Window", "Price of a million tokens"), *rows]))
    else:
        note("It lists no chat models.")


@models.command("show")
def show_model(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="provider/model, or local.")],
) -> None:
    """Say what a model can do and what it costs, with the source of each fact."""
    from builder_app.cli.output.words import table
    from builder_app.models.facts_in_words import LABELS, facts_in_words

    async def look_up(workspace: "Workspace") -> dict[str, tuple[str, str]]:
        await workspace.models.check_name(model)
        return facts_in_words(await workspace.models.profile(model))

    said = _ask(look_up)
    say(table([(LABELS[name], value, source) for name, (value, source) in said.items() if value]))


@models.command("test")
def test_model(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="provider/model, or local.")],
    as_json: AsJson = False,
) -> None:
    """Try a model on text, streaming, a schema, tools, thinking and an image, for a few cents."""
    from builder_app.cli.output.run_progress import ProgressView, note_delays
    from builder_app.cli.output.terminal import escape_controls
    from builder_app.cli.output.words import spending
    from builder_app.trace.payloads import Usage
    from builder_app.workspace.models.checks import CheckResult, check_model

    async def check(workspace: "Workspace") -> list[CheckResult]:
        note_delays()
        workspace.models.on_progress = ProgressView(is_live=False).show_download
        await workspace.models.check_name(model)
        verdicts = []
        async for each in check_model(workspace.runs, model, await workspace.models.profile(model)):
            verdicts.append(each)
            more = f" See: wayline show {each.run}" if each.result == "failed" else ""
            if not as_json:
                say(
                    escape_controls(
                        f"{each.check:<9} {each.result:<8} {each.remark}{more}".rstrip()
                    )
                )
        return verdicts

    verdicts = _ask(check)
    usage = sum((each.usage for each in verdicts), Usage())
    if as_json:
        checks = [vars(each) | {"usage": each.usage.model_dump()} for each in verdicts]
        say_json({"model": model, "checks": checks, "usage": usage.model_dump()})
    elif usage.calls:
        note(spending(usage))
    raise typer.Exit(1 if any(each.result == "failed" for each in verdicts) else 0)


def _ask(question: Callable[["Workspace"], Awaitable[Result]]) -> Result:
    from contextlib import aclosing

    from builder_app.services import ModelError
    from builder_app.template.problems import Refusal
    from builder_app.workspace import Workspace

    async def ask() -> Result:
        async with aclosing(Workspace()) as workspace:
            return await question(workspace)

    try:
        return asyncio.run(ask())
    except ModelError as error:
        raise Refusal(str(error)) from None
