"""The TypeScript components of `ui/canvas`, as Reflex sees them."""

from typing import Any

import reflex as rx
from reflex.event import passthrough_event_spec


def _address_and_text(address: rx.Var[str], text: rx.Var[str]) -> tuple[rx.Var[str], rx.Var[str]]:
    return address, text


class Canvas(rx.NoSSRComponent):
    library = "$/canvas/Canvas.tsx"
    tag = "Canvas"

    subject: rx.Var[str]
    picture: rx.Var[dict[str, Any]]
    focus: rx.Var[dict[str, Any]]
    offers: rx.Var[list[dict[str, str]]]
    stream_url: rx.Var[str]
    view: rx.Var[str]
    selected_step: rx.Var[str]
    on_gesture: rx.EventHandler[passthrough_event_spec(dict)]
    on_select: rx.EventHandler[passthrough_event_spec(list)]
    on_select_step: rx.EventHandler[passthrough_event_spec(str)]
    on_copy: rx.EventHandler[passthrough_event_spec(list)]
    on_run: rx.EventHandler[rx.event.no_args_event_spec]


class TextEditor(rx.NoSSRComponent):
    library = "$/canvas/TextEditor.tsx"
    tag = "TextEditor"

    address: rx.Var[str]
    value: rx.Var[str]
    mode: rx.Var[str]
    label: rx.Var[str]
    hint: rx.Var[str]
    references: rx.Var[list[dict[str, str]]]
    options: rx.Var[list[str]]
    serial: rx.Var[int]
    on_commit: rx.EventHandler[_address_and_text]
