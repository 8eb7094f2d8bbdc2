"""Draws the outputs, messages and tool calls of a step."""

from typing import Any

import reflex as rx

from builder_app.ui.parts import icon
from builder_app.ui.run.details.blocks import Block
from builder_app.ui.run.details.view_model import Section
from builder_app.ui.run.status_icons import status_mark
from builder_app.ui.values import value_view
from builder_app.ui.widgets.inline_code import inline_code


def section_view(section: Section, on_select: Any = None) -> rx.Component:
    """With `on_select`, each value leads to the step that made it."""
    return rx.el.details(
        rx.el.summary(
            icon("chevron-right", 14),
            rx.el.h3(section.title),
            status_mark(section.mark),
            rx.cond(section.note, rx.el.span(section.note, class_name="run-hint")),
            rx.cond(section.error, rx.el.span(inline_code(section.error), class_name="run-fault")),
        ),
        rx.foreach(section.blocks, lambda block: block_view(block, on_select)),
        open=section.is_open,
        class_name="run-section",
        data_section=section.title,
    )


def block_view(block: Block, on_select: Any = None) -> rx.Component:
    extras = [rx.cond(block.maker, _maker(block, on_select))] if on_select else []
    extras.append(rx.cond(block.link, _source(block)))
    return value_view(block.value, block.label, *extras, tone=block.tone)


def _source(block: Block) -> rx.Component:
    return rx.el.a(
        "Open",
        href=block.link,
        target="_blank",
        title="Show it in its document",
        class_name="run-maker",
    )


def _maker(block: Block, on_select: Any) -> rx.Component:
    return rx.el.button(
        f"From {block.maker_title}",
        title="Show the step that made this value",
        on_click=on_select(block.maker),
        class_name="run-maker",
    )
