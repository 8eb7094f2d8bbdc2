"""The step context: a node kind's only way to the world.

Everything that costs, or could differ next time, goes through here under a key that comes from
structure (`sample3`), never from the order of calls. A later attempt, or a resumed run, is given
what was recorded under that key.
"""

import copy
import uuid
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from builder_app.engine.compiler import PlannedNode
from builder_app.engine.concurrency import gather
from builder_app.engine.errors import StepError, StepFailed
from builder_app.engine.files import StepFiles
from builder_app.engine.frame import Frame, Item
from builder_app.engine.model_calls import ModelQuestion, ModelReply, ask_model
from builder_app.engine.recorder import Recorder
from builder_app.engine.steps.children import run_child
from builder_app.engine.steps.deadline import Deadline
from builder_app.engine.steps.editable_graph import EditableGraph
from builder_app.engine.steps.file_rows import with_rows, without_rows
from builder_app.engine.steps.inner_template import enter
from builder_app.engine.steps.memory import StepMemory
from builder_app.engine.steps.retries import pause, persist
from builder_app.engine.steps.retrieval import Retrieval
from builder_app.engine.steps.setup_time import allowing_delays
from builder_app.engine.steps.variables import variables_in
from builder_app.engine.tool_calls.effects import Effects
from builder_app.off_loop import calls_database
from builder_app.services import Outcome
from builder_app.template.expressions import expression
from builder_app.template.expressions.jinja import ExpressionError
from builder_app.template.json_paths import pick
from builder_app.template.kinds import is_built_in
from builder_app.template.problems import Refusal
from builder_app.template.roles import HasTools, StartsRun, has_role
from builder_app.template.schema import NEXT, Template
from builder_app.template.subflows import find_workflow
from builder_app.template.tools import ApproveWrites, Identity, ToolGuard
from builder_app.template.validation import problems_from
from builder_app.trace.chat import latest
from builder_app.trace.events import StepPruned, ValueRecorded
from builder_app.trace.payloads import Answer, Ask, Message, Part
from builder_app.trace.step import Step
from builder_app.values.files import File, files_in, is_tagged, printed
from builder_app.values.value_type import ANY, ValueType

if TYPE_CHECKING:
    from builder_app.engine.node_kind import NodeKind

RunFrame = Callable[[Frame], Awaitable[None]]
T = TypeVar("T")

_MESSAGES = TypeAdapter(list[Message], config={"defer_build": True})


class StepContext:
    _effects: Effects
    _has_rows = False

    def __init__(
        self,
        recorder: Recorder,
        step: Step,
        node: PlannedNode,
        frame: Frame,
        values: expression.Values,
        run_frame: RunFrame,
    ) -> None:
        self._recorder, self._node, self._frame = recorder, node, frame
        self._values = {**values, "secrets": recorder.placeholders}
        self._run_frame = run_frame
        self.id, self._step = step.id, step
        calls_models = bool(node.common.timeout and node.kind.models(node.settings))
        # Trying again unasked would repeat a tool call that the timeout had cut off.
        is_transient = calls_models and not has_role(node.kind, HasTools)
        self.deadline = Deadline(node.common.timeout, is_transient=is_transient)

    @property
    def inputs(self) -> dict[str, Any]:
        """The inputs of the template that its node is in."""
        return (
            nesting.inner.inputs if (nesting := self._frame.nesting) else self._recorder.run.inputs
        )

    @property
    def catalogue(self) -> Mapping[str, "type[NodeKind]"]:
        """What `run_template` checks a template against."""
        return self._recorder.plan.catalogue

    def workflow(self, name: str) -> Template:
        """A workflow that the kind declares in `workflows`, as it was when the run started."""
        try:
            return find_workflow(self.catalogue, name)
        except Refusal as refusal:
            raise StepError(str(refusal)) from None

    @property
    def previous(self) -> dict[str, Any]:
        """This node's most recent output in the earlier rounds of its loop; empty at first."""
        step = self._frame.earlier.get(self._node.id)
        return step.output if step else {}

    @property
    def knowledge(self) -> Retrieval:
        """Embeds texts, finds the nearest of some, and searches knowledge bases."""
        return Retrieval(self._recorder, self.id, self._once, self.deadline)

    @property
    def files(self) -> StepFiles:
        """Saves and reads the run's files."""
        return StepFiles(self._recorder.files)

    def memory(self, space: str, key: str | None) -> StepMemory:
        """With no key it is the chat's user's, so the kind must declare `user` in `chat_reads`."""
        return StepMemory(self._recorder, self.id, self.knowledge, space, key)

    def history(self, turns: int | None = None) -> list[Message]:
        """The conversation before this run. The kind must declare `history` in `chat_reads`."""
        try:
            messages = _MESSAGES.validate_python(self._values["chat"]["history"])
        except ValidationError:  # In a step test, a person has typed it.
            raise StepError("chat.history must be a list of {role, content}.") from None
        return latest(messages, turns=turns)

    @property
    def editable_graph(self) -> EditableGraph:
        """For `EditsOwnGraph` kinds: runs a graph a stage at a time, under a budget of its own."""
        place = (self._node, self._frame, self._step)
        return EditableGraph(self._recorder, *place, self._values, self._run_frame)

    @property
    def default_model(self) -> str:
        """That of a node here which names none."""
        return ((nesting := self._frame.nesting) and nesting.model) or self._recorder.run.model

    def is_wired(self, port: str) -> bool:
        return port in self._node.ports

    def render(self, setting: Any, *, missing_as_null: bool = False) -> Any:
        """Evaluates an `OnDemand` setting. Never pass it text that came from elsewhere."""
        value = expression.render(setting, self._values, missing_as_null=missing_as_null)
        return without_rows(value) if self._has_rows else value

    async def load_rows(self) -> None:
        """Reads the `rows` of the files whose rows its expressions name. Raises StepError."""
        loaded = await with_rows(self._values, self._node.rows, self._recorder.files, self.warn)
        self._has_rows |= loaded is not self._values
        self._values = loaded

    def is_missing(self, setting: Any) -> bool:
        return expression.is_missing(setting, self._values)

    def holds(self, condition: bool | str) -> bool:
        return expression.holds(condition, self._values)

    def warn(self, message: str) -> None:
        self._recorder.warn(self._step, message)

    async def complete(self, question: ModelQuestion, key: str = "reply") -> ModelReply:
        """Asks a model, within the run's budget, streaming the reply into the trace."""
        question = self._as_sent(question)
        return await ask_model(self._recorder, self._step, key, question, self.deadline)

    def _as_sent(self, question: ModelQuestion) -> ModelQuestion:
        if not question.model and (nesting := self._frame.nesting):
            question = replace(question, model=nesting.model)
        # Secrets first, since an image's place is counted in the text that the trace keeps.
        if self._recorder.run.files:
            messages = map(self._recorder.placeholders.without, question.messages)
            images = self._recorder.files.images
            question = replace(question, messages=list(map(images.in_message, messages)))
        return question

    async def persist(self, work: Callable[[], Awaitable[T]]) -> T:
        """Gives one of a step's many calls the node's attempts, for transient faults of a model."""
        return await persist(self._recorder, self._node, self.id, work)

    async def calls_tools(self, model: str | None) -> bool:
        """Whether the model, or for None the run's own, is known to take a question's `tools`."""
        return await self._recorder.services.models.calls_tools(model or self.default_model)

    async def call_tool(self, key: str, tool: str, arguments: dict[str, Any]) -> Any:
        """A tool's result. A call that has succeeded is not made again. Raises StepError."""
        with allowing_delays(self._recorder, self._step, self.deadline):
            return await self._effects.call_tool(self._step, key, tool, arguments)

    async def perform(self, node: "NodeKind", deadline: Deadline) -> Outcome:
        """One attempt of a node or a tool in this step, under the rule for reads and writes."""
        self._effects = Effects(self._recorder, node)
        given = await self._effects.around(self._step, lambda: deadline.applied_to(node.run(self)))
        files = self._recorder.files
        if isinstance(node, StartsRun):
            await files.keep_typed(self.inputs)
        given = _copied_for_plugin(type(node), given)
        output, port = (given.output, given.port) if isinstance(given, Outcome) else (given, NEXT)
        return Outcome(files.checked(output, self.warn), port)

    def own_settings(self) -> "NodeKind":
        """Its node, with the expressions evaluated. Raises StepError or ExpressionError."""
        node = self._node
        settings = dict(node.settings)
        for name in node.evaluated:
            settings[name] = self.render(settings[name])
        try:
            return self.configured(node.kind, settings)
        except ValidationError as error:
            problems = problems_from(error.errors(), node.kind, settings)
            raise StepError(" ".join(problem.text for problem in problems)) from None

    def configured(self, kind: "type[NodeKind]", settings: Mapping[str, Any]) -> "NodeKind":
        """A node with these evaluated settings, whose text is printed. Raises ValidationError."""
        with self._recorder.files.images.printing():
            texts = {
                name: printed(value)
                for name, value in settings.items()
                if is_tagged(value) and (field := kind.model_fields.get(name))
                if field.annotation in (str, str | None)
            }
            return kind.model_validate(_copied_for_plugin(kind, {**settings, **texts}))

    def write_policy(self, wanted: ApproveWrites) -> ApproveWrites:
        """A rehearsal sends no write, so nobody need approve one. A backtest has their answers."""
        run = self._recorder.run
        return wanted if run.rehearsal is None or run.recording else "none"

    def guard(self, guards: Mapping[Identity, ToolGuard]) -> None:
        """Applies these guards to every call that is made inside this step."""
        if guards:
            self._recorder.guards[self.id] = guards

    @property
    def idempotency_key(self) -> str:
        """The same in every attempt and resume of this step, and in no other step or run."""
        return str(uuid.uuid5(uuid.NAMESPACE_URL, f"wayline:{self._recorder.run.id}/{self.id}"))

    async def child(
        self,
        key: str,
        part: Part,
        work: Callable[["StepContext"], Awaitable[dict[str, Any]]],
        *,
        after: Sequence[str] = (),
        keeps_failure: bool = False,
        reads: dict[str, Any] | None = None,
    ) -> dict[str, Any]:
        """The output of `work`, done as the step `ID/key`, with a card in the realized graph.

        `after` has the keys of the children that led to it. With `keeps_failure`, a failure is the
        output `error`, and is as final as a success. `reads` is what to show of its input.
        """

        def begin(id: str) -> Awaitable[dict[str, Any]]:
            inner = copy.copy(self)
            inner.id, inner._step = id, self._recorder.run.steps[id]
            return work(inner)

        return await run_child(
            self._recorder, self._step, key, part, begin, after, keeps_failure, reads or {}
        )

    async def show(
        self, key: str, part: Part, output: dict[str, Any], *, after: Sequence[str] = ()
    ) -> dict[str, Any]:
        """A child that does no work, so that a decision has a card. Gives what it recorded."""

        async def work(_: StepContext) -> dict[str, Any]:
            return output

        return await self.child(key, part, work, after=after)

    def prune(self, key: str) -> None:
        """Marks a child as given up, which fades its card."""
        if not self._recorder.run.steps[id := f"{self.id}/{key}"].is_pruned:
            self._recorder.emit(StepPruned(step=id))

    async def once(self, key: str, work: Callable[[], Awaitable[T]]) -> T:
        """Does work that has effects, or could differ next time, and records its JSON result."""
        if self._effects.are_writes and key not in self._step.recorded:
            self.record(key, await self._effects.write(self._step, key, work))
        return await self._once(key, work)

    async def _once(self, key: str, work: Callable[[], Awaitable[T]]) -> T:
        if key not in self._step.recorded:
            self._recorder.ledger.ensure_open()
            await self._recorder.services.journal.flush()
            self.record(key, await work())
        return self._step.recorded[key]

    def record(self, key: str, value: Any) -> None:
        """Settles something for good: later attempts, and resumed runs, find it with `recall`."""
        self._recorder.emit(ValueRecorded(step=self.id, key=key, value=value))

    def recall(self, key: str) -> Any:
        return self._step.recorded.get(key)

    async def ask_human(self, key: str, ask: Ask, *, within: float | None = None) -> Answer:
        """A person's answer, or `timed_out` after `within` seconds. A key is asked only once.

        Until then it raises Waiting, which must not be caught: the step holds nothing, and is run
        again from its start when the answer comes.
        """
        return self._recorder.ask(self._step, key, ask, within)

    def about_value(self) -> tuple[ValueType, list[File]]:
        """For `AsksConsent` kinds: the type of `value`, and the files that it was made from."""
        if not (asked := self._node.asked):
            return ANY, []
        values = self._frame.read(asked.reads)
        return asked.type, list(files_in([pick(values, path) for path in asked.files]))

    async def sleep(self, seconds: float) -> None:
        """Ends early, stopping the step, if the run reaches a limit meanwhile."""
        await pause(self._recorder, 0 if self._recorder.recording else seconds)

    async def run_body(self, index: int, values: dict[str, Any], collect: Any) -> Any:
        """One pass through this container's nodes, then `collect`. Raises StepFailed."""
        assert self._node.body, f"{self._node.kind.name} lacks the role HoldsNodes"
        item = Item(self._step, index, values)
        frame = Frame(self._node.body, self._frame, item, opened_by=[self.id])
        await self._run_frame(frame)
        seen = frame.read(self._node.reads_after_body)
        seen |= {"run": self._values["run"], "chat": self._values["chat"]}
        seen["vars"] = self._variables_after(index)
        try:
            files = self._recorder.files
            loaded = await with_rows(seen, self._node.rows_after_body, files, self.warn)
            value = expression.render(collect, loaded, missing_as_null=True)
            return value if loaded is seen else without_rows(value)
        except (ExpressionError, StepError) as error:
            raise StepFailed(self.id, f"Collecting item {index} failed. {error}") from None

    def _variables_after(self, index: int) -> dict[str, Any]:
        """Recorded, since a resumed container collects its finished items again."""
        if not self._node.collects_variables:
            return {}
        variables, key = variables_in(self._recorder.run, self._frame), f"writes{index}"
        if self.recall(key) is None:
            self.record(key, len(variables.writes))
        return variables.after(self.recall(key))

    @calls_database
    async def run_template(self, template: Template, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """The outputs of a template, whose steps are `ID/node`. The trace keeps the template.

        Calling it again, even with an edited template, keeps the steps that have finished. To run
        several, give each a `child`. Raises StepError if the template or the inputs are not valid,
        and StepFailed if one of its steps fails.
        """
        plan, frame = enter(self._recorder, self._step, self._frame, template, inputs)
        await self._run_frame(frame)
        if not (reached := frame.reached(plan.ends)):
            self.warn(f"No output node of {template.name} ran, so there are no outputs.")
        return {name: value for step in reached for name, value in step.output.items()}

    async def gather(
        self, work: Callable[[int], Awaitable[T]], count: int, concurrency: int
    ) -> list[T]:
        """`work(i)` for each index, a few at a time, in index order whatever finishes first."""
        return await gather(work, count, concurrency)


def _copied_for_plugin(kind: type, values: T) -> T:
    """Steps share their values, which a plugin may not know to leave unchanged."""
    return values if is_built_in(kind) else copy.deepcopy(values)
