"""The Reflex app: wires the pages, the API and the guard together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import reflex as rx

from builder_app import workspace
from builder_app.frontend.sources import stylesheets
from builder_app.server.api import create_api
from builder_app.server.guard import Guard
from builder_app.ui import editor, home, not_found, settings
from builder_app.ui.errors import offline_notice, show_error


@asynccontextmanager
async def close_workspace_at_exit() -> AsyncIterator[None]:
    try:
        yield
    finally:
        await workspace.current().aclose()


app = rx.App(
    api_transformer=[create_api(), Guard],
    stylesheets=stylesheets(),
    head_components=[rx.el.link(rel="icon", type="image/svg+xml", href="/logo.svg")],
    html_lang="en",
    backend_exception_handler=show_error,
)
# In place of Reflex's own notice, which speaks of websockets.
app.app_wraps[5, "Overlay"] = lambda stateful: rx.fragment(offline_notice())
app.register_lifespan_task(close_workspace_at_exit)
home.register(app)
editor.register(app)
settings.register(app)
not_found.register(app)
