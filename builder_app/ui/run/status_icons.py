"""How a status or a notice looks, wherever a run is spoken of."""

import reflex as rx

from builder_app.ui.parts import icon
from builder_app.ui.run.words import StatusMark
from builder_app.ui.widgets.inline_code import inline_code


def notice(tone: str | rx.Var[str], text: str | rx.Var[str], *more: rx.Component) -> rx.Component:
    return rx.el.div(
        rx.match(
            tone,
            ("error", icon("circle-x", 14)),
            ("warning", icon("triangle-alert", 14)),
            icon("info", 14),
        ),
        rx.el.div(rx.el.p(inline_code(text)), *more),
        role=rx.cond(tone == "error", "alert", "note"),
        class_name="run-notice",
        data_tone=tone,
    )


def status_mark(mark: StatusMark) -> rx.Component:
    return rx.cond(
        mark.status,
        rx.el.span(
            icon(mark.icon, 13), mark.label, class_name="run-status", data_state=mark.status
        ),
    )
