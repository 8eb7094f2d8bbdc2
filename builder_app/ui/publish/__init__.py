"""The Publish tab: a workflow's releases, and each way in which others can reach it."""

import reflex as rx

from builder_app.ui.publish.state import PublishState
from builder_app.ui.publish.view import publish_page


def register(app: rx.App) -> None:
    route = "/w/[workflow_id]/publish"
    app.add_page(publish_page, route, title="Publish · Wayline", on_load=PublishState.load)
