"""Listen, for the trigger that the inspector shows: one real event, caught as test input."""

from collections.abc import Awaitable

import reflex as rx
from reflex.event import EventCallback

from builder_app import workspace
from builder_app.dataclass import dataclass
from builder_app.records.triggers import Listening
from builder_app.template.problems import Refusal
from builder_app.ui.editor.state import EditorState
from builder_app.ui.triggers.state import TriggersState
from builder_app.ui.values.shown import ShownValue, show

Subject = tuple[str, str]
"""A workflow, and one of its triggers."""


@dataclass
class ListenView:
    state: str = ""
    """That of a `Listening`, or else `starting`, `refused` or empty."""
    note: str = ""
    fault: str = ""
    summary: str = ""
    event: ShownValue | None = None
    inputs: ShownValue | None = None


class ListenState(rx.State):
    """Whatever may poll does so in the background, so that a slow mail server holds up no edit."""

    trigger: rx.Field[str] = rx.field("")
    view: rx.Field[ListenView] = rx.field(default_factory=ListenView)

    _subject: Subject = ("", "")
    _last: Listening | None = None
    _turn: int = 0
    """Counts up with each question to the workspace. Only the newest one's answer is shown."""
    _is_asking: bool = False

    @rx.event(background=True)
    async def listen(self) -> EventCallback:
        async with self:
            subject, turn = await self._begin()
            self.view = ListenView("starting")
        await self._ask(workspace.current().triggers.listen(*subject), turn)
        return TriggersState.refresh  # A webhook may have been given its address.

    @rx.event(background=True)
    async def follow(self) -> None:
        async with self:
            if self._is_asking and self._subject == await self._inspected():
                return
            subject, turn = await self._begin()
        await self._ask(workspace.current().triggers.listening(*subject), turn)

    @rx.event
    async def stop(self) -> None:
        subject, _ = await self._begin()
        self.view, self._last, self._is_asking = ListenView(), None, False
        workspace.current().triggers.stop_listening(*subject)

    async def _inspected(self) -> Subject:
        editor = await self.get_state(EditorState)
        return editor.workflow, editor.inspection.trigger

    async def _begin(self) -> tuple[Subject, int]:
        if (subject := await self._inspected()) != self._subject:
            self._subject, self.trigger = subject, subject[1]
            self.view, self._last = ListenView(), None
        self._turn, self._is_asking = self._turn + 1, True
        return subject, self._turn

    async def _ask(self, question: Awaitable[Listening | None], turn: int) -> None:
        answer: Listening | Refusal | None = None
        try:
            answer = await question
        except Refusal as refusal:
            answer = refusal
        finally:
            async with self:
                if turn == self._turn:
                    self._is_asking = False
                    await self._show(answer)

    async def _show(self, answer: Listening | Refusal | None) -> None:
        if isinstance(answer, Refusal):
            self.view, self._last = ListenView("refused", fault=str(answer)), None
        elif answer != self._last or self.view.state in ("starting", "refused"):
            self.view, self._last = _view(answer), answer
        if isinstance(answer, Listening) and answer.event is not None:
            (await self.get_state(EditorState))._offer_event(*self._subject, answer.event)


def _view(listening: Listening | None) -> ListenView:
    if not listening:
        return ListenView()
    view = ListenView(listening.state, listening.note, listening.fault, listening.summary)
    if listening.event is not None:
        view.event = show(listening.event)
        view.inputs = show(listening.inputs) if listening.inputs else None
    return view
