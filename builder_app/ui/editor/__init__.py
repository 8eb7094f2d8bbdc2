"""The editor: palette, canvas and inspector around one workflow's draft."""

import reflex as rx

from builder_app.ui.editor.page import editor_page
from builder_app.ui.editor.state import EditorState


def register(app: rx.App) -> None:
    title = rx.cond(EditorState.workflow, f"{EditorState.name} · Wayline", "Wayline")
    app.add_page(editor_page, "/w/[workflow_id]", title=title, on_load=EditorState.load)
