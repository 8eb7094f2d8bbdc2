"""The page for an address that leads nowhere."""

import reflex as rx

from builder_app.ui.navigation import app_bar
from builder_app.ui.parts import empty_state, page, sheet


def register(app: rx.App) -> None:
    app.add_page(not_found, route="/404", title="Not found · Wayline")


def not_found() -> rx.Component:
    back = rx.button(rx.el.a("Go to your workflows", href="/"), as_child=True, variant="soft")
    text = "Check the address, or start again from your workflows."
    return page(app_bar(), sheet(empty_state("signpost", "There is no such page", text, back)))
