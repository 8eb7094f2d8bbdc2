"""The Reflex app: wires the pages, the API and the guard together."""

import reflex as rx

from builder_app.frontend.sources import stylesheets
from builder_app.server.api import create_api
from builder_app.server.guard import Guard
from builder_app.ui import home, not_found, settings

app = rx.App(
    api_transformer=[create_api(), Guard],
    stylesheets=stylesheets(),
    head_components=[rx.el.link(rel="icon", type="image/svg+xml", href="/logo.svg")],
    html_lang="en",
)
home.register(app)
settings.register(app)
not_found.register(app)
