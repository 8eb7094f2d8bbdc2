"""The Reflex app: wires the pages, the API and the guard together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib import import_module

import reflex as rx
from reflex.constants import RouteArgType
from reflex.utils.prerequisites import get_web_dir

from builder_app import workspace
from builder_app.alerts.watcher import Watcher
from builder_app.frontend.sources import stylesheets
from builder_app.lab.experiments.launcher import cancel_launched
from builder_app.server.lazy_api import LazyApi
from builder_app.telemetry.logs import news
from builder_app.ui import (
    alerts,
    batch,
    connections,
    history,
    home,
    inbox,
    knowledge,
    lab,
    memory,
    monitor,
    not_found,
    publish,
    run_diff,
    run_page,
    settings,
    shortcut,
    team,
    versions,
)
from builder_app.ui.access import AccessMiddleware
from builder_app.ui.backtest import report as backtest_report
from builder_app.ui.editor.page import register_editor
from builder_app.ui.errors import log_page_error, offline_notice, show_error
from builder_app.ui.reconnection import Reconnection
from builder_app.ui.widgets.double_clicks import DoubleClickGuard
from builder_app.ui.widgets.text_editor import LeaveFieldOnUnload
from builder_app.ui.widgets.toaster import ToasterWithCode
from builder_app.workspace.dispatch.maintenance import PeriodicAction

HOME_SECONDS = 1
"""Enough for the home page to have been drawn, so that nothing competes with it."""
ADDRESS_PARTS = """
    workflow_id given_run first_run second_run experiment_id optimisation_id batch_id backtest_id
"""


def alerts_and_live_checks() -> list[PeriodicAction]:
    from builder_app.lab.live_checks.scoring import CHECK_SECONDS, score_live_runs

    space = workspace.current()
    return [*Watcher(space).periodic_actions(), (partial(score_live_runs, space), CHECK_SECONDS)]


@asynccontextmanager
async def workspace_lifespan() -> AsyncIterator[None]:
    maintenance = workspace.current().maintenance
    try:
        async with maintenance.serving(news.info, HOME_SECONDS, alerts_and_live_checks):
            yield
    finally:
        await cancel_launched()
        await workspace.current().aclose()


async def prepare_editor() -> None:
    """Imports the kinds of node and YAML, which the editor needs, while a person reads Home."""
    await asyncio.sleep(HOME_SECONDS)
    await asyncio.to_thread(list, workspace.current().catalogue.values())
    await asyncio.to_thread(import_module, "builder_app.template.files.patching")


app = rx.App(
    api_transformer=partial(LazyApi, bundle=get_web_dir()),
    stylesheets=stylesheets(),
    head_components=[rx.el.link(rel="icon", type="image/svg+xml", href="/logo.svg")],
    html_lang="en",
    toaster=ToasterWithCode.create(),
    backend_exception_handler=show_error,
    frontend_exception_handler=log_page_error,
)
# Replaces Reflex's own offline notice, which mentions websockets.
app.app_wraps[5, "Overlay"] = lambda stateful: rx.fragment(offline_notice())
app.app_wraps[6, "DoubleClickGuard"] = lambda stateful: rx.fragment(DoubleClickGuard.create())
app.app_wraps[7, "LeaveField"] = lambda stateful: rx.fragment(LeaveFieldOnUnload.create())
app.add_middleware(AccessMiddleware())
app.add_middleware(Reconnection())
app.register_lifespan_task(workspace_lifespan)
app.register_lifespan_task(prepare_editor)
# Reflex goes through every state for each page that brings a new name, so they are given at once.
rx.State.setup_dynamic_args(dict.fromkeys(ADDRESS_PARTS.split(), RouteArgType.SINGLE))
home.register(app)
inbox.register(app)
register_editor(app)
versions.register(app)
publish.register(app)
history.register(app)
monitor.register(app)
alerts.register(app)
run_page.register(app)
run_diff.register(app)
connections.register(app)
knowledge.register(app)
lab.register(app)
shortcut.register(app)
batch.register(app)
backtest_report.register(app)
memory.register(app)
settings.register(app)
team.register(app)
not_found.register(app)
