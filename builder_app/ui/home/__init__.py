import reflex as rx

from builder_app.ui.parts import page, sheet, top_bar


def register(app: rx.App) -> None:
    app.add_page(page(top_bar(), sheet(rx.el.h1("Workflows"))), route="/", title="Wayline")
