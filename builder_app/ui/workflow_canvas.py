"""A template with a run drawn over it, as Reflex sees it."""

from typing import Any

import reflex as rx
from reflex.event import passthrough_event_spec


class Canvas(rx.NoSSRComponent):
    library = "$/canvas/Canvas.tsx"
    tag = "Canvas"

    subject: rx.Var[str]
    is_locked: rx.Var[bool]
    picture: rx.Var[dict[str, Any]]
    focus: rx.Var[dict[str, Any]]
    offers: rx.Var[list[dict[str, str]]]
    stream_url: rx.Var[str]
    view: rx.Var[str]
    marks: rx.Var[dict[str, dict[str, bool]]]
    selected_step: rx.Var[str]
    on_gesture: rx.EventHandler[passthrough_event_spec(dict)]
    on_select: rx.EventHandler[passthrough_event_spec(list)]
    on_select_step: rx.EventHandler[passthrough_event_spec(str)]
    on_copy: rx.EventHandler[passthrough_event_spec(list)]
    on_run: rx.EventHandler[rx.event.no_args_event_spec]
