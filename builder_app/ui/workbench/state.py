"""The workbench's view state. It extends the editor's, whose draft and selection it works on."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from dataclasses import field
from typing import Any

import reflex as rx

from builder_app import workspace
from builder_app.dataclass import dataclass
from builder_app.records.errors import NotFound
from builder_app.template.analysis.writers import writers
from builder_app.template.edits.operations import SetSetting
from builder_app.template.expressions.syntax import Path
from builder_app.template.problems import InvalidTemplate, Refusal, errors_in
from builder_app.trace.ids import StepId
from builder_app.trace.overlay.rows import output_line
from builder_app.ui.current_user import CurrentUser
from builder_app.ui.editor.state import EditorState, Events
from builder_app.ui.errors import without_flags
from builder_app.ui.graph_data import NodeMarks
from builder_app.ui.run import RunState
from builder_app.ui.run.details.blocks import Block
from builder_app.ui.run.launch_state import starting
from builder_app.ui.widgets.model_picker import ModelPickerState
from builder_app.ui.workbench.conditions import Conditions, models_used
from builder_app.ui.workbench.inputs import LATEST, ReadsView, StepInputs
from builder_app.ui.workbench.neighbours import Neighbours
from builder_app.ui.workbench.pin_form import PinEditor, PinForm
from builder_app.ui.workbench.readable_tree import ReadableSource
from builder_app.ui.workbench.session import StepTestLaunch, WorkbenchSession, WorkbenchSessions
from builder_app.ui.workbench.tries import Column
from builder_app.values.wording import some_of
from builder_app.workspace.runs.answers import TypedAnswer
from builder_app.workspace.step_tests.service import MAX_MODELS, nodes_tested
from builder_app.workspace.workflows.draft import Draft

FOLLOW_SECONDS = 0.2


@dataclass
class NodeLink:
    id: str
    title: str


@dataclass
class StepTestSetup:
    node: str = ""
    before: list[NodeLink] = field(default_factory=list)
    after: list[NodeLink] = field(default_factory=list)
    has_code: bool = False
    times: int = 1
    models: list[str] = field(default_factory=list)
    can_compare: bool = False
    can_take_model: bool = False
    writes: str = ""
    is_repeated: bool = False
    is_live: bool = False


class WorkbenchState(EditorState):
    marks: rx.Field[dict[str, NodeMarks]] = rx.field(default_factory=dict)
    """By node id, as `canvas/template/cards/Marks.tsx` draws them."""
    outdated: rx.Field[list[str]] = rx.field(default_factory=list)
    """The nodes whose result in the run on screen is not what the draft would give."""
    setup: rx.Field[StepTestSetup] = rx.field(default_factory=StepTestSetup)
    reads: rx.Field[ReadsView] = rx.field(default_factory=ReadsView)
    tree: rx.Field[list[ReadableSource]] = rx.field(default_factory=list)
    whole_value: rx.Field[list[Block]] = rx.field(default_factory=list)
    """The one that was asked for in the tree, if any."""
    pin: rx.Field[PinForm] = rx.field(default_factory=PinForm)
    columns: rx.Field[list[Column]] = rx.field(default_factory=list)
    """Of the latest try. The others are apart, so that they are not sent with each new word."""
    earlier_columns: rx.Field[list[Column]] = rx.field(default_factory=list)
    latest_test: rx.Field[str] = rx.field("")
    is_testing: rx.Field[bool] = rx.field(False)
    outdated_tries: rx.Field[list[int]] = rx.field(default_factory=list)
    """The numbers of those since which the node or its values have changed."""
    restorable_tries: rx.Field[list[int]] = rx.field(default_factory=list)
    start_error: rx.Field[str] = rx.field("")
    """Why the test could not start."""

    _sessions: WorkbenchSessions = WorkbenchSessions()
    _shown_run: tuple[str, str] = ("", "")
    _marked: tuple[Any, ...] = ()
    _shown_path: Path = ()
    _refused_at: tuple[str, int] = ("", 0)
    _link: tuple[str, ...] = ()
    _last_press: tuple[str, str] = ("", "")
    """The test that was on screen when Test step was last pressed, and the one that it began."""

    @rx.event
    async def catch_up(self) -> None:
        """The page asks for this after each edit, selection and run."""
        if not (draft := self._draft):
            return
        if (await self.get_state(CurrentUser)).role != "viewer":
            self._follow_link()
        runs = await self.get_state(RunState)
        if self._shown_run != (runs.run_id, runs.status):
            self._shown_run = (runs.run_id, runs.status)
            self._inspect()  # For the last values in its completions.
        if self._marked != (cue := (draft.id, draft.revision, self.dependencies, self._shown_run)):
            self._marked = cue
            self._mark(draft)
        for each in self._session(self.inspection.node).tries:
            await each.catch_up()
        # The edit that a test was refused for asks for this only after the refusal.
        is_same = self._refused_at == (self.inspection.node, draft.revision)
        error = self.start_error if is_same else ""
        self._show_session()
        self.start_error = error

    @rx.event
    def open(self, node: str) -> Events:
        self._open_on(str(node))
        return [ModelPickerState.load] if self.setup.can_compare else []

    @rx.event
    def close_innermost(self) -> None:
        if self.whole_value:
            self._shown_path, self.whole_value = (), []
        elif self.tab == "workbench":
            self.tab = "settings"

    @rx.event
    def show_value(self, path: list) -> None:
        self._shown_path = tuple(key if isinstance(key, int) else str(key) for key in path)
        self._show_session()

    @rx.event
    def take_values_from(self, run: str, step: str) -> None:
        choices = self._session(self.setup.node).choices
        choices.run, choices.step, choices.typed = str(run), str(step), {}
        self._show_session()

    @rx.event
    def open_on_step(self, run: str, step: str) -> None:
        self._open_on_step(str(run), str(step))

    @rx.event
    def change_value(self, address: str, action: str, text: str) -> None:
        node, path = json.loads(address)
        if (draft := self._draft) and node in draft.analysis.nodes:
            StepInputs(draft, node, self._session(node).choices).change(
                tuple(path), action, str(text)
            )
            self._show_session()

    @rx.event
    def repeat(self, times: str) -> None:
        self._session(self.setup.node).times = int(times)
        self._show_session()

    @rx.event
    def go_live(self, is_live: bool) -> None:
        self._session(self.setup.node).is_live = bool(is_live)
        self._show_session()

    @rx.event
    def add_model(self) -> None:
        session, node = self._session(self.setup.node), self.setup.node
        if (draft := self._draft) and not session.models:
            own = next(iter(models_used(draft.analysis, node)), None)
            session.models = [own or draft.workspace.model_for(draft.template)]
        session.models = [*session.models, ""][:MAX_MODELS]
        self._show_session()

    @rx.event
    def name_model(self, address: str, name: str) -> None:
        node, _, index = str(address).rpartition(" ")
        if int(index) < len(models := self._session(node).models):
            models[int(index)] = str(name).strip()
        self._show_session()

    @rx.event
    def drop_model(self, index: int) -> None:
        session = self._session(self.setup.node)
        kept = [name for place, name in enumerate(session.models) if place != index]
        session.models = kept if len(kept) > 1 else []
        self._show_session()

    @rx.event
    def take_model(self, name: str) -> Events:
        edit = SetSetting(node=self.setup.node, path=("model",), value=str(name))
        self._session(self.setup.node).models = []
        refused = self._edit(lambda draft: draft.edit([edit]))
        self._show_session()
        return refused or [rx.toast(f"{self.setup.node} now uses {name}.", position="top-center")]

    @rx.event
    def restore_settings(self, number: int) -> Events:
        node = self.setup.node
        if not (then := {each.number: each for each in self._session(node).results}.get(number)):
            return []
        self.refusals += 1  # A field may still have the focus.
        restore = then.conditions.edits_to_restore
        return self._edit(lambda draft: draft.edit(restore(draft.analysis, node)))

    @rx.event
    async def test(self, last_seen: str) -> AsyncIterator[Events]:
        if refused := self._refuse_if_behind():
            yield refused
            return
        if last_seen != self.latest_test and (last_seen, self.latest_test) == self._last_press:
            self._show_session()
            latest = self._session(self.setup.node).latest
            if latest and latest.number not in self.outdated_tries:
                return  # Pressed again before the test that it started was shown.
        with starting(await self.get_state(RunState)):
            yield []
            events = await self._start_test()
        self._last_press = last_seen, self.latest_test
        yield events

    async def _start_test(self) -> Events:
        node, runs = self.inspection.node, await self.get_state(RunState)
        if not (self._draft and node):
            return []
        try:
            self._show_session()  # The first try is compared with the past result that is shown.
            launch = StepTestLaunch(self._draft, node, self._session(node))
            if launch.missing_models():
                await runs._proceed(launch)
            else:
                await launch.start()
        except Refusal as refusal:
            self.start_error, self._refused_at = _in_words(refusal), (node, self.revision)
            return []
        self._show_session()
        return [WorkbenchState.follow(node)]

    @rx.event(background=True)
    async def follow(self, node: str) -> None:
        """Until the test has ended, or the download that it waits for has been called off."""
        async with self:
            session = self._session(str(node))  # The node may be renamed meanwhile.
        while True:
            async with self:
                if latest := session.latest:
                    await latest.catch_up()
                if session is self._session(self.setup.node):
                    self._show_results()
                is_asking = isinstance((await self.get_state(RunState))._launch, StepTestLaunch)
                if not (is_asking or (latest and latest.is_running)):
                    self._show_session()
                    return
            await asyncio.sleep(FOLLOW_SECONDS)

    @rx.event
    async def stop_test(self) -> None:
        if latest := self._session(self.setup.node).latest:
            await latest.stop()
        self._show_session()

    @rx.event
    async def clear_results(self) -> None:
        session = self._session(self.setup.node)
        if session.latest:
            await session.latest.stop()
        session.tries = []
        self._show_session()

    @rx.event
    async def answer(self, run: str, step: str, approves: bool) -> Events:
        await workspace.current().runs.resume(run, answers={step: TypedAnswer(bool(approves))})
        return [WorkbenchState.follow(self.setup.node)]

    @rx.event
    def run_part(self, way: str) -> Events:
        if refused := self._refuse_if_behind():
            return refused
        if way == "to":  # Its values and its result show here.
            choices = self._session(self.setup.node).choices
            choices.run, choices.step = LATEST, ""
        else:
            self.tab = "run"
        return [RunState.ask_for_part(self.workflow, self.inspection.node, way)]

    @rx.event
    def pin_result(self, run: str, step: str) -> None:
        found = workspace.current().step_tests.run(str(run)).steps.get(str(step))
        self._change_pin(self.setup.node, lambda pinning: pinning.pin(found))

    @rx.event
    def act_on_pin(self, action: str) -> None:
        actions = (PinEditor.pin, PinEditor.unpin, PinEditor.confirm, PinEditor.restore)
        self._change_pin(self.setup.node, {each.__name__: each for each in actions}[action])

    @rx.event
    def change_pin(self, address: str, action: str, text: str) -> None:
        node, name = json.loads(address)
        self._change_pin(node, lambda pinning: pinning.change(name, action, str(text)))

    @rx.event
    def change_pin_port(self, port: str) -> None:
        self._change_pin(self.setup.node, lambda pinning: pinning.leave_by(str(port)))

    def _change_pin(self, node: str, change: Callable[[PinEditor], None]) -> None:
        if (draft := self._draft) and node in draft.analysis.nodes:
            change(PinEditor(draft, node, self._session(node).unsaved))
            self.dependencies = draft.dependencies()
            self._mark(draft)
            self._inspect()
            self._show_session()

    def _session(self, node: str) -> WorkbenchSession:
        return self._sessions.of(self._draft, node) if self._draft else WorkbenchSession()

    def _follow_link(self) -> None:
        """A run's page links here with `?run=RUN&test=STEP`."""
        query = self.router.url.query_parameters
        link = (query.get("run", ""), query.get("test", ""))
        is_new, self._link = link != self._link, link
        if is_new and all(link):
            self._open_on_step(*link)

    def _open_on_step(self, run: str, step: str) -> None:
        node = StepId(step).node
        if self._draft and node in self._draft.analysis.nodes:
            choices = self._session(node).choices
            choices.run, choices.step, choices.typed = run, step, {}
            self._open_on(node)

    def _open_on(self, node: str) -> None:
        self._focus([node])
        self._inspect()
        self.tab, self._shown_path = "workbench", ()
        self._show_session()

    def _mark(self, draft: Draft) -> None:
        pins, analysis = draft.workspace.pins, draft.analysis
        try:
            run = draft.workspace.step_tests.run(self._shown_run[0]) if self._shown_run[0] else None
        except NotFound:
            run = None
        marks: dict[str, NodeMarks] = {
            node: {"isPinned": True, "pinText": output_line(pin.output)}
            for node, pin in pins.all(draft.id, analysis).items()
        }
        for node in pins.outdated(draft.id, analysis):
            marks[node]["isPinOutdated"] = True
        outdated = draft.outdated_in(run) if run else []
        for node in outdated:
            marks.setdefault(node, {})["isResultOutdated"] = True
        self.marks, self.outdated = marks, outdated

    def _show_session(self) -> None:
        node, draft, self.start_error = self.inspection.node, self._draft, ""
        if not (draft and node and self.tab == "workbench"):
            self.setup = StepTestSetup()
            if self.tab == "workbench":  # Its node has been deleted.
                self.tab = "settings"
            return
        analysis, session = draft.analysis, self._session(node)
        kind, reading = analysis.nodes[node].kind, StepInputs(draft, node, session.choices)
        pinned = (id for id, marks in self.marks.items() if "isPinned" in marks)
        neighbours = Neighbours(analysis)
        self.setup = StepTestSetup(
            node=node,
            before=[NodeLink(id, analysis.nodes[id].title) for id in neighbours.before(node)],
            after=[NodeLink(id, analysis.nodes[id].title) for id in neighbours.after(node)],
            has_code=any(each.mode == "python" for each in self.inspection.controls),
            times=session.times,
            models=list(session.models),
            can_compare=bool(models_used(analysis, node)),
            can_take_model=bool(kind and "model" in kind.model_fields),
            writes=some_of(list(map(str, writers(analysis, nodes_tested(analysis, node, pinned))))),
            is_repeated=session.is_repeated,
            is_live=session.is_live,
        )
        if self.setup.can_compare:
            draft.workspace.models.warm_up()
        self.reads = reading.reads()
        if (tree := reading.tree()) != self.tree:
            self.tree = tree
        whole = reading.whole_value(self._shown_path) if self._shown_path else None
        self.whole_value = [whole] if whole else []
        is_outdated = "isPinOutdated" in self.marks.get(node, {})
        self.pin = PinEditor(draft, node, session.unsaved).form(is_outdated=is_outdated)
        session.show_past(reading.past_step())
        self._compare_with_now(draft, session, reading)
        self._show_results()

    def _compare_with_now(
        self, draft: Draft, session: WorkbenchSession, reading: StepInputs
    ) -> None:
        node, model = self.setup.node, draft.workspace.model_for(draft.template)
        now = Conditions.of(draft.analysis, node, model, reading.usable())
        outdated = [t.number for t in session.tries if not t.conditions.give_the_same_as(now)]
        if (past := session.past) and node in draft.outdated_in(past.run):
            outdated.append(past.number)
        self.outdated_tries = outdated
        self.restorable_tries = [
            each.number for each in session.results if each.conditions.can_be_restored_over(now)
        ]

    def _show_results(self) -> None:
        session = self._session(self.setup.node)
        latest = session.latest
        self.latest_test = next(iter(latest.runs), "") if latest else ""
        self.is_testing = bool(latest and latest.is_running)
        if (columns := latest.columns() if latest else []) != self.columns:
            self.columns = columns
        earlier = [column for each in session.tries[1:] for column in each.columns()]
        earlier += [session.past.column] if session.past else []
        if earlier != self.earlier_columns:
            self.earlier_columns = earlier


def _in_words(refusal: Refusal) -> str:
    if not isinstance(refusal, InvalidTemplate):
        return without_flags(refusal)
    return "\n".join(each.text for each in errors_in(refusal.problems))
