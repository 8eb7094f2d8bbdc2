"""Picks a page up again when its browser reconnects to a server that has restarted.

Reflex would first send the new, empty state, and then take the events that were made meanwhile in
a race with the page's `on_load`. The page would be torn down, and an edit could find nothing open.
"""

import inspect
from contextlib import suppress
from typing import Any

import reflex as rx
from reflex.event import Event
from reflex.state import BaseState
from reflex.utils.format import format_event_handler

from builder_app.template.problems import Refusal
from builder_app.ui.access import may_send

_CONNECTION = format_event_handler(rx.State.event_handlers["hydrate_and_load"])


class Reconnection(rx.Middleware):
    async def preprocess(self, app: Any, state: BaseState, event: Event) -> None:
        is_new_page = "hashes" in event.payload
        if event.name != _CONNECTION or is_new_page or state.get_value("is_hydrated"):
            return
        for load in app.get_load_events(state.router.url.path):
            if may_send(state, format_event_handler(load)):
                # It runs again in its turn, and then what it returns or raises is dealt with.
                with suppress(Refusal):
                    await _finish(load.fn(await state.get_state(load.state)))


async def _finish(handled: Any) -> None:
    """A handler may be a function, a coroutine, or a generator of either kind."""
    if inspect.isawaitable(handled):
        await handled
    elif inspect.isasyncgen(handled):
        async for _ in handled:
            pass
    elif inspect.isgenerator(handled):
        list(handled)
