"""`wayline serve`: the app, on one port."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from builder_app.cli.arguments.options import DRAIN_SECONDS, Drain
from builder_app.cli.lean_imports import without_unused_libraries
from builder_app.garbage import uncollected

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 3100


def serve(
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs sign-in.")
    ] = DEFAULT_HOST,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port to listen on. 0 takes any free one.")
    ] = DEFAULT_PORT,
    team: Annotated[bool, typer.Option("--team", help="Require sign-in on loopback too.")] = False,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Do not open the app in a browser.")
    ] = False,
    folder: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep workflows as YAML files in this folder."),
    ] = None,
    drain: Drain = DRAIN_SECONDS,
) -> None:
    """Start the app and open it in the browser."""
    with uncollected(for_good=True):
        with without_unused_libraries():
            import_module("uvicorn")
        from builder_app.cli import web_server  # Slow to import, and no other command needs it.

    web_server.serve(host, port, folder, team=team, open_browser=not no_browser, drain=drain)
