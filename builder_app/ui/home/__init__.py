"""The home page: the user's workflows, and the gallery to start one from."""

import reflex as rx

from builder_app.ui.home.state import HomeState
from builder_app.ui.home.view import home


def register(app: rx.App) -> None:
    app.add_page(home, route="/", title="Workflows · Wayline", on_load=HomeState.load)
