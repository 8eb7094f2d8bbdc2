"""The list's TypeScript components, as Reflex sees them."""

import reflex as rx
from reflex.event import no_args_event_spec, passthrough_event_spec


class Heartbeat(rx.Component):
    library = "$/canvas/history/Heartbeat.tsx"
    tag = "Heartbeat"

    on_beat: rx.EventHandler[no_args_event_spec]


class ImportRun(rx.Component):
    library = "$/canvas/history/ImportRun.tsx"
    tag = "ImportRun"

    max_bytes: rx.Var[int]
    too_large: rx.Var[str]
    on_done: rx.EventHandler[passthrough_event_spec(str, str)]
