"""`wayline kb`: makes, fills, searches and empties knowledge bases."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from builder_app.cli.arguments.options import AsJson, Encoding
from builder_app.cli.confirm_delete import EvenIfUsed, confirm_removal
from builder_app.cli.output.terminal import FAILED, REFUSED, note, say, say_json
from builder_app.off_loop import calls_database

if TYPE_CHECKING:
    from builder_app.workspace import Workspace

T = TypeVar("T")

kb = typer.Typer(name="kb", help="Fill and search knowledge bases.", rich_markup_mode=None)

Base = Annotated[str, typer.Argument(metavar="BASE", help="A knowledge base's name.")]


@kb.command()
def add(
    base: Base,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", readable=False)],
    model: Annotated[
        str | None,
        typer.Option(
            "--embedding-model",
            metavar="MODEL",
            help="Of a new base: local (the default), local/multilingual, or any of litellm's.",
        ),
    ] = None,
    chunk_size: Annotated[
        int | None, typer.Option(metavar="BYTES", help="Of a new base. Default: 800.")
    ] = None,
    encoding: Encoding = None,
    replaces: Annotated[
        bool,
        typer.Option("--replace", help="Also replace a namesake that came from another folder."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Add files or folders, making the base if need be. A file replaces its earlier copy."""
    from builder_app.cli.add_documents import files_at, fill

    files = files_at(paths)
    results = _in_workspace(
        lambda workspace: fill(
            workspace.knowledge,
            base,
            files,
            model=model,
            chunk_size=chunk_size,
            encoding=encoding,
            replaces=replaces,
        )
    )
    if as_json:
        say_json(list(map(asdict, results)))
    if unread := sum(result.outcome == "unreadable" for result in results):
        raise typer.Exit(REFUSED if unread == len(results) else FAILED)


@kb.command("list")
def list_(
    base: Annotated[str | None, typer.Argument(metavar="[BASE]")] = None, as_json: AsJson = False
) -> None:
    """List the bases, or the documents of one."""
    from builder_app.cli.output.words import table
    from builder_app.workspace import Workspace

    knowledge = Workspace().knowledge
    if base is None:
        listed, columns = knowledge.all(), ("name", "documents", "chunks", "embedding_model")
    else:
        listed, columns = knowledge.documents(base), ("name", "chunks", "note")
    rows = [{column: getattr(each, column) for column in columns} for each in listed]
    if as_json:
        say_json(rows)
    elif rows:
        heads = [column.replace("_", " ").upper() for column in columns]
        say(table([heads, *([str(cell) for cell in row.values()] for row in rows)]))
    else:
        note("There is nothing here yet. Try: wayline kb add BASE PATH")


@kb.command()
def chunks(
    base: Base,
    document: Annotated[str, typer.Argument(metavar="DOCUMENT")],
    as_json: AsJson = False,
) -> None:
    """Print the chunks that a document was cut into."""
    from builder_app.workspace import Workspace

    found = Workspace().knowledge.chunks(base, document)
    if as_json:
        say_json(list(map(asdict, found)))
    else:
        say("\n\n".join(f"[{n}] {c.place}".strip() + f"\n{c.text}" for n, c in enumerate(found, 1)))


@kb.command()
def search(
    base: Base,
    query: Annotated[str, typer.Argument(metavar="QUERY")],
    top_k: Annotated[int, typer.Option(min=1, max=100, help="The most passages to give.")] = 3,
    min_similarity: Annotated[float, typer.Option(min=0, max=1)] = 0,
    reranker: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Re-rank with local, or one of litellm's.")
    ] = None,
    sources: Annotated[
        list[str] | None,
        typer.Option(
            "--source", metavar="NAME", help="Search only this document, folder or pattern."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print the passages that a retrieve node would find."""
    from builder_app.services import KnowledgeQuery

    asked = KnowledgeQuery(base, query, top_k, min_similarity, reranker, sources or None)
    found = _in_workspace(lambda workspace: workspace.knowledge.search(asked))
    note(" ".join(found.explain(min_similarity)))
    if as_json:
        say_json([passage.to_json() for passage in found.passages])
        return
    for n, each in enumerate(found.passages, 1):
        figures = f"score {each.score:.2g}, similarity {each.similarity:.2f}"
        say(f"[{n}] {each.citation} ({figures})\n{each.text}\n")


@kb.command()
def remove(
    base: Base, documents: Annotated[list[str], typer.Argument(metavar="DOCUMENT...")]
) -> None:
    """Take documents out of a base."""
    from builder_app.workspace import Workspace

    Workspace().knowledge.remove(base, *documents)
    note(f"Removed {', '.join(documents)}.")


@kb.command()
def delete(base: Base, is_confirmed: EvenIfUsed = False) -> None:
    """Delete a base, with all its documents."""
    from builder_app.workspace import Workspace
    from builder_app.workspace.workflows.usages import users_of_base

    workspace = Workspace()
    confirm_removal(
        base,
        users_of_base(workspace, workspace.knowledge.get(base).name),
        is_confirmed=is_confirmed,
    )
    workspace.knowledge.delete(base)
    note(f"Deleted {base}.")


def _in_workspace(work: Callable[["Workspace"], Awaitable[T]]) -> T:
    import asyncio

    from builder_app.cli.output.run_progress import ProgressView
    from builder_app.services import ModelError
    from builder_app.template.problems import Refusal
    from builder_app.workspace import Workspace

    @calls_database
    async def within() -> T:
        async with aclosing(Workspace()) as workspace:
            workspace.models.on_progress = ProgressView(is_live=False).show_download
            return await work(workspace)

    try:
        return asyncio.run(within())
    except ModelError as error:
        raise Refusal(str(error)) from None
