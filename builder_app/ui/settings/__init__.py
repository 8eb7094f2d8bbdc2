"""The Settings page: providers, the default model, the local model and prices."""

import reflex as rx

from builder_app.ui.settings.state import SettingsState
from builder_app.ui.settings.view import settings


def register(app: rx.App) -> None:
    app.add_page(
        settings, route="/settings", title="Settings · Wayline", on_load=SettingsState.load
    )
