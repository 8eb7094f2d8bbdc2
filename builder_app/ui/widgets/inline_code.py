"""A message, with what it has between backticks drawn as code."""

import reflex as rx


class InlineCode(rx.Component):
    library = "$/canvas/widgets/InlineCode.tsx"
    tag = "InlineCode"

    text: rx.Var[str]


def inline_code(text: str | rx.Var[str]) -> rx.Component:
    return InlineCode.create(text=text)
