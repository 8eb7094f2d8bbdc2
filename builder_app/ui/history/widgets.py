"""The list's TypeScript components, as Reflex sees them."""

import reflex as rx
from reflex.event import passthrough_event_spec

from builder_app.ui.heartbeat import Heartbeat as Heartbeat


class ImportRun(rx.Component):
    library = "$/canvas/history/ImportRun.tsx"
    tag = "ImportRun"

    max_bytes: rx.Var[int]
    too_large: rx.Var[str]
    on_done: rx.EventHandler[passthrough_event_spec(str, str)]
