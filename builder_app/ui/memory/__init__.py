"""The Memory page: what workflows have remembered, to read and to delete."""

import reflex as rx

from builder_app.ui.memory.state import MemoryState
from builder_app.ui.memory.view import memory


def register(app: rx.App) -> None:
    app.add_page(memory, route="/memory", title="Memory · Wayline", on_load=MemoryState.load)
