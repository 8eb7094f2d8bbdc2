"""Pieces that the Tools tab's sections share."""

from typing import Any

import reflex as rx

from builder_app.ui.parts import Text
from builder_app.ui.settings.parts import message
from builder_app.ui.settings.tools.state import ToolsState


def notice(place: Text) -> rx.Component:
    shown = ToolsState.notice
    return rx.el.div(rx.cond(shown.place == place, message(shown.tone, shown.text)), role="status")


def text_area(name: str, **props: Any) -> rx.Component:
    return rx.text_area(name=name, spell_check=False, rows="2", resize="vertical", **props)
