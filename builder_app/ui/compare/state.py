"""Which two runs are compared, and which step of them is selected."""

import asyncio
from typing import Any

import reflex as rx

from builder_app import workspace
from builder_app.template.problems import Refusal
from builder_app.trace.diff import Comparison
from builder_app.ui.compare.account import Focus, Overview, focus_on, overview
from builder_app.ui.compare.picture import picture


class CompareState(rx.State):
    missing: rx.Field[str] = rx.field("")
    """Why the runs cannot be compared."""
    overview: rx.Field[Overview] = rx.field(default_factory=Overview)
    picture: rx.Field[dict[str, Any]] = rx.field(default_factory=dict)
    focus: rx.Field[Focus] = rx.field(default_factory=Focus)

    _comparison: Comparison | None = None

    @rx.event
    async def load(self) -> None:
        runs = workspace.current().runs
        ids = self.router.url.path.rstrip("/").split("/")[-2:]
        try:
            a, b = [await asyncio.to_thread(runs.get, id) for id in ids]
        except Refusal as refusal:
            self._comparison, self.overview, self.missing = None, Overview(), str(refusal)
            return
        # Reflex loads a page again at each reconnection, which must not disturb what is shown.
        is_shown = [side.run for side in self.overview.sides] == [a.id, b.id]
        self._comparison = comparison = Comparison(a, b)
        self.overview, self.missing = await asyncio.to_thread(overview, comparison), ""
        await self._show(self.focus.step if is_shown else self.overview.parting)

    @rx.event
    async def select(self, step: str) -> None:
        await self._show(str(step))

    async def _show(self, step: str) -> None:
        if comparison := self._comparison:
            self.focus = await asyncio.to_thread(focus_on, comparison, step)
            catalogue = workspace.current().catalogue
            self.picture = await asyncio.to_thread(picture, comparison, catalogue, step)
