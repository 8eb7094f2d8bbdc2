"""The way from a press of Run to a run: problems, inputs, a model to download, the start."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from typing import Any

import reflex as rx
from pydantic import BaseModel, Field

from builder_app import workspace
from builder_app.dataclass import dataclass
from builder_app.models.local import StageProgress
from builder_app.models.local.names import LARGER
from builder_app.services import ModelError
from builder_app.template.input_form import InputControl, InputFormModel, Submission
from builder_app.template.inputs import InvalidInputs, as_inputs
from builder_app.template.problems import InvalidTemplate, Refusal, errors_in
from builder_app.ui.run.launch import EventLaunch, Launch, PartLaunch
from builder_app.ui.run.watch_state import WatchState
from builder_app.ui.run.writes import WriteRow, write_rows
from builder_app.ui.widgets.find_local_servers import LocalServersState

PROGRESS_SECONDS = 0.2
MAX_PIECES = 1_000


class FormChunk(BaseModel):
    """A piece of a form's JSON, which may be too large for one message."""

    text: str
    index: int = Field(ge=0, lt=MAX_PIECES)
    count: int


@dataclass
class ProviderOffer:
    provider: str
    label: str
    model: str
    variable: str


class RunState(WatchState):
    stage: rx.Field[str] = rx.field("")
    """What the dialog shows: `problems`, `inputs`, `model` or `writes`. Empty when closed."""
    form_title: rx.Field[str] = rx.field("")
    problems: rx.Field[list[tuple[str, str]]] = rx.field(default_factory=list)
    controls: rx.Field[list[InputControl]] = rx.field(default_factory=list)
    faults: rx.Field[dict[str, str]] = rx.field(default_factory=dict)
    refusal: rx.Field[str] = rx.field("")
    missing_model: rx.Field[str] = rx.field("")
    offers: rx.Field[list[ProviderOffer]] = rx.field(default_factory=list)
    writes: rx.Field[list[WriteRow]] = rx.field(default_factory=list)
    takes_another: rx.Field[bool] = rx.field(False)
    progress: rx.Field[str] = rx.field("")
    """Empty unless a download is under way."""
    percent: rx.Field[int] = rx.field(0)
    is_starting: rx.Field[bool] = rx.field(False)

    _launch: Launch | None = None
    _form: InputFormModel | None = None
    _pieces: tuple[str, ...] = ()

    @rx.var
    def first_faulty(self) -> str:
        return next((control.name for control in self.controls if control.name in self.faults), "")

    @rx.event
    async def attach(self, workflow_id: str) -> None:
        """Shows the workflow's unfinished run, or else its most recent."""
        if workflow_id != self._workflow:
            self._close()
        await self._show_newest(str(workflow_id))

    @rx.event
    async def ask(self, workflow_id: str) -> AsyncIterator[None]:
        """Runs the saved draft, after asking for whatever that needs."""
        with starting(self):
            yield
            await self._ask(lambda: Launch(str(workflow_id)))

    @rx.event
    async def ask_with_event(self, workflow_id: str, trigger: str) -> AsyncIterator[None]:
        with starting(self):
            yield
            caught = await workspace.current().triggers.listening(str(workflow_id), str(trigger))
            await self._ask(lambda: EventLaunch(str(workflow_id), caught))

    @rx.event
    async def ask_for_part(self, workflow_id: str, node: str, way: str) -> AsyncIterator[None]:
        checked = "to" if way == "to" else "from"
        with starting(self):
            yield
            await self._ask(lambda: PartLaunch(str(workflow_id), str(node), checked))

    async def _ask(self, prepare: Callable[[], Launch]) -> None:
        self._close()
        self.problems, self.faults, self.refusal = [], {}, ""
        try:
            self._launch = launch = prepare()
        except InvalidTemplate as invalid:
            self.problems = [(e.node or "", e.text) for e in errors_in(invalid.problems)]
            self.stage = "problems"
            return
        except Refusal as refusal:
            self.refusal, self.stage = str(refusal), "problems"
            return
        launch.warm_up()
        fields, last = launch.asked, launch.last_inputs()
        if fields and (launch.asks_again or fields.keys() - last.keys()):
            self._form = InputFormModel(fields, last, launch.kept_note)
            self.form_title = launch.title
            self.controls, self.stage = self._form.controls(), "inputs"
        else:
            launch.inputs = as_inputs(fields, last)
            await self._proceed(launch)

    @rx.event
    async def receive_form(self, sent: dict[str, Any]) -> AsyncIterator[None]:
        piece = FormChunk.model_validate(sent)
        self._pieces = (*self._pieces[: piece.index], piece.text)
        if len(self._pieces) < piece.count:
            return
        whole, self._pieces = "".join(self._pieces), ()
        if self.stage == "inputs" and self._launch and self._form:
            self.faults, self.refusal = {}, ""
            try:
                self._launch.inputs = self._form.read(Submission.model_validate_json(whole))
            except InvalidInputs as invalid:
                self.faults = invalid.faults
                return
            with starting(self):
                yield
                await self._proceed(self._launch)

    @rx.event
    async def use_key(self, provider: str) -> None:
        if launch := self._launch:
            for chosen in (each for each in launch.alternatives() if each.name == provider):
                launch.adopt(chosen.example_model)
                await self._proceed(launch)

    @rx.event
    async def confirm_writes(self) -> AsyncIterator[None]:
        if self.stage == "writes" and (launch := self._launch):
            launch.are_writes_confirmed = True
            with starting(self):
                yield
                await self._proceed(launch)

    @rx.event
    async def use_found(self, form: dict[str, Any]) -> AsyncIterator[None]:
        found = (await self.get_state(LocalServersState)).models
        if (launch := self._launch) and (model := form.get("model")) in found:
            with starting(self):
                yield
                launch.adopt(str(model))
                await self._proceed(launch)

    @rx.event
    def use_larger(self) -> Any:
        """It becomes the default only once it is downloaded."""
        if (launch := self._launch) and self.takes_another and not self.progress:
            launch.model = self.missing_model = LARGER.name
            return RunState.download
        return None

    @rx.event(background=True)
    async def download(self) -> None:
        """Fetches the missing model, then goes on. Closing the dialog calls it off."""
        async with self:
            if not (launch := self._launch) or self.stage != "model" or self.progress:
                return
            model, self.progress, self.percent, self.refusal = self.missing_model, "Starting", 0, ""
        reports = [StageProgress("Starting", 0, None)]
        fetch = asyncio.create_task(workspace.current().models.local.prepare(model, reports.append))
        try:
            while True:
                await asyncio.wait([fetch], timeout=PROGRESS_SECONDS)
                async with self:
                    if self._launch is not launch:
                        return
                    if fetch.done():
                        await self._after_download(launch, fetch)
                        return
                    self.progress, self.percent = reports[-1].in_words(), reports[-1].percent
        finally:
            fetch.cancel()

    @rx.event
    def dismiss(self) -> None:
        self._close()

    async def _after_download(self, launch: Launch, fetch: asyncio.Task[None]) -> None:
        self.progress = ""
        try:
            fetch.result()
        except ModelError as error:
            self.refusal = str(error)
        else:
            if launch.model == LARGER.name:
                launch.adopt(LARGER.name)
            await self._proceed(launch)

    async def _proceed(self, launch: Launch) -> None:
        if missing := launch.missing_models():
            self._launch, self.missing_model, self.stage = launch, missing[0], "model"
            self.takes_another = launch.takes_another()
            self.offers = [
                ProviderOffer(each.name, each.label, each.example_model, each.key_variable)
                for each in launch.alternatives()
            ]
            return
        try:
            if writes := await asyncio.to_thread(launch.unconfirmed_writes):
                self._launch, self.writes, self.stage = launch, write_rows(writes), "writes"
                return
            run_id = await launch.start()
        except Refusal as refusal:
            self.refusal, self.stage = str(refusal), self.stage or "problems"
            return
        self._close()
        if run_id:
            await self._show(run_id)

    def _close(self) -> None:
        self.stage, self.progress, self._launch, self._form = "", "", None, None


@contextmanager
def starting(state: RunState) -> Iterator[None]:
    """Yield inside it, to show a spinner: a server's first run waits seconds for litellm."""
    state.is_starting = True
    try:
        yield
    finally:
        state.is_starting = False
