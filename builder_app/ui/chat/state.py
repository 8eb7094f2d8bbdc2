"""The conversation in the Chat tab. Its turns are read from the workspace, never kept here."""

from contextlib import suppress

import reflex as rx
from reflex.event import EventCallback, EventSpec

from builder_app import workspace
from builder_app.dataclass import dataclass
from builder_app.records.chat import Turn
from builder_app.records.errors import NotFound
from builder_app.template.input_form import InputControl
from builder_app.template.problems import Refusal
from builder_app.trace.run import omissions_in
from builder_app.ui.chat.launch import ChatLaunch, file_controls
from builder_app.ui.run import RunState
from builder_app.ui.run.details.blocks import Block, blocks_of
from builder_app.ui.run.launch import CANVAS
from builder_app.ui.values import ShownValue, show, show_files
from builder_app.values.wording import cost, duration, some_of
from builder_app.workspace.chat.service import variables_after

DEFAULT_USER = "me"
SHOWN_TURNS = 50
SHOWN_CHARACTERS = 20_000
Events = list[EventSpec | EventCallback]


@dataclass(frozen=True)
class TurnView:
    run: str
    message: str
    attached: str
    answer: ShownValue | None
    status: str
    note: str
    """Why there is no answer."""
    figures: str
    """Empty if its run is gone."""
    files: ShownValue | None
    sources: list[dict[str, str]]


class ChatState(rx.State):
    user: rx.Field[str] = rx.field(DEFAULT_USER)
    conversation: rx.Field[str] = rx.field("")
    """Empty until the first message of a new one."""
    conversations: rx.Field[list[tuple[str, str]]] = rx.field(default_factory=list)
    exchanges: rx.Field[list[TurnView]] = rx.field(default_factory=list)
    earlier: rx.Field[int] = rx.field(0)
    variables: rx.Field[list[Block]] = rx.field(default_factory=list)
    unfinished: rx.Field[str] = rx.field("")
    """The run of the last turn, while it runs or waits."""
    reply: rx.Field[ShownValue | None] = rx.field(None)
    """As far as it has come."""
    accepted: rx.Field[int] = rx.field(0)
    attachable: rx.Field[list[InputControl]] = rx.field(default_factory=list)

    _workflow: str = ""
    _shown: int = SHOWN_TURNS
    _launch: ChatLaunch | None = None
    _followed: str = ""
    _attached: tuple[tuple[str, str], ...] = ()

    @rx.event
    def attach(self, workflow: str) -> Events:
        """Comes when the tab opens, and whenever the run on the canvas changes."""
        if workflow != self._workflow:
            self._workflow, self._launch, self.user = str(workflow), None, DEFAULT_USER
            self._list()
            self.conversation = self.conversations[0][0] if self.conversations else ""
        self.attachable = file_controls(self._workflow)
        return self._refresh()

    @rx.event
    def attach_files(self, tokens: dict[str, str]) -> None:
        """For the next message, by input."""
        self._attached = tuple((str(name), str(words)) for name, words in tokens.items())

    @rx.event
    async def send(self, message: str) -> Events:
        def prepare() -> ChatLaunch:
            self._launch = ChatLaunch(self._workflow, str(message), self.conversation, self.user)
            self._launch.attach(dict(self._attached))
            return self._launch

        self._refresh()
        if not self.unfinished:
            await (await self.get_state(RunState))._ask(prepare)
        return self._refresh()

    @rx.event
    def refresh(self) -> Events:
        return self._refresh()

    @rx.event(background=True)
    async def follow(self) -> Events:
        async with self:
            if not (run := self.unfinished) or run == self._followed:
                return []
            self._followed = run
        try:
            with suppress(NotFound):
                async for text in workspace.current().chats.follow(run):
                    async with self:
                        if self.unfinished != run:
                            break
                        self.reply = show(text, "markdown") if text else None
        finally:
            async with self:
                self._followed = "" if self._followed == run else self._followed
        return [ChatState.refresh]

    @rx.event
    async def stop(self) -> Events:
        try:
            if self.unfinished:
                await workspace.current().runs.cancel(self.unfinished)
        except Refusal as refusal:
            return [rx.toast.error(str(refusal))]
        return [*self._refresh(), RunState.catch_up]

    @rx.event
    def open(self, conversation: str) -> Events:
        self.conversation, self._shown, self._launch = str(conversation), SHOWN_TURNS, None
        return self._refresh()

    @rx.event
    def speak_as(self, user: str) -> Events:
        if not self.conversation:
            self.user = " ".join(str(user).split()) or DEFAULT_USER
        return []

    @rx.event
    def show_earlier(self) -> Events:
        self._shown += SHOWN_TURNS
        return self._refresh()

    @rx.event
    def delete(self) -> Events:
        workspace.current().chats.delete(self.conversation)
        self.conversation = ""
        return self._refresh()

    @rx.event
    async def show_run(self, run: str) -> Events:
        try:
            await (await self.get_state(RunState))._show(str(run))
        except NotFound as gone:
            return [rx.toast.error(str(gone))]
        return []

    def _list(self) -> None:
        held = workspace.current().chats.newest(self._workflow, origin=CANVAS.origin)
        self.conversations = [
            (each.id, each.title if each.user == DEFAULT_USER else f"{each.user}: {each.title}")
            for each in held
        ]
        current = next((each for each in held if each.id == self.conversation), None)
        self.conversation, self.user = (current.id, current.user) if current else ("", self.user)

    def _refresh(self) -> Events:
        # The turn may have started after a dialog, which is no part of this tab.
        if self._launch and self._launch.turn:
            self.conversation, self._launch = self._launch.turn.conversation, None
            self.accepted += 1
        self._list()
        turns = workspace.current().chats.turns(self.conversation)
        self.exchanges = list(map(_exchange, turns[-self._shown :]))
        self.earlier = len(turns) - len(self.exchanges)
        self.variables = blocks_of(variables_after(turns))
        unfinished = turns[-1].run if turns and turns[-1].is_unfinished else ""
        if unfinished != self.unfinished:
            self.unfinished, self.reply = unfinished, None
        return [ChatState.follow] if turns and turns[-1].status == "running" else []


_NOTES = {"waiting": "It waits for a person.", "cancelled": "Stopped."}


def _exchange(turn: Turn) -> TurnView:
    try:
        run = workspace.current().runs.summary(turn.run)
        figures = "Running" if run.status == "running" else duration(run.seconds)
        figures += f" · {cost(run.usage.usd)}" if run.usage.usd and not turn.is_unfinished else ""
    except NotFound:
        figures = ""
    is_silent = turn.status == "succeeded" and not turn.answer
    note = "The run gave no answer." if is_silent else turn.error or _NOTES.get(turn.status, "")
    answer = show(turn.answer, "markdown") if turn.answer and not turn.is_answer_file else None
    files = show_files(turn.files)
    note = " ".join(filter(None, [note, *omissions_in(turn.left_out)]))
    said = (_cut(turn.message), some_of(turn.attached))
    return TurnView(turn.run, *said, answer, turn.status, note, figures, files, turn.sources)


def _cut(text: str) -> str:
    more = "… (the rest is in its run)" if len(text) > SHOWN_CHARACTERS else ""
    return text[:SHOWN_CHARACTERS] + more
