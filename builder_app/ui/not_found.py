"""The page for an address that leads nowhere."""

import reflex as rx

from builder_app.ui.navigation import app_bar
from builder_app.ui.parts import dead_end, page


def register(app: rx.App) -> None:
    app.add_page(not_found, route="/404", title="Not found · Wayline")


def not_found() -> rx.Component:
    text = "Check the address, or start again from your workflows."
    return page(app_bar(), dead_end("There is no such page", text, "Go to your workflows", "/"))
