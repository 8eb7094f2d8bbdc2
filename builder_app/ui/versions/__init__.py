"""A workflow's versions: what changed in each, and the way back to one."""

import reflex as rx

from builder_app.ui.versions.state import VersionsState
from builder_app.ui.versions.view import versions_page


def register(app: rx.App) -> None:
    route = "/w/[workflow_id]/versions"
    app.add_page(versions_page, route, title="Versions · Wayline", on_load=VersionsState.load)
