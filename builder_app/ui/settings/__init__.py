"""The Settings page: models and retention on one tab, and tools on another."""

import reflex as rx

from builder_app.ui.settings.state import SettingsState
from builder_app.ui.settings.tools.state import ToolsState
from builder_app.ui.settings.tools.view import tool_settings
from builder_app.ui.settings.view import settings


def register(app: rx.App) -> None:
    app.add_page(
        settings, route="/settings", title="Settings · Wayline", on_load=SettingsState.load
    )
    app.add_page(
        tool_settings, route="/settings/tools", title="Tools · Wayline", on_load=ToolsState.load
    )
