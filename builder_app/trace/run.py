"""The fold: a run as it stands after any number of its events.

The live overlay, replay, resume and every report use this one fold.
"""

from collections.abc import Iterable, Iterator
from dataclasses import field
from functools import cached_property
from typing import Any

from builder_app.dataclass import dataclass
from builder_app.template.schema import Budget, Node, Template
from builder_app.trace import events
from builder_app.trace.chat import chat_values
from builder_app.trace.estimates import estimate_usage
from builder_app.trace.events import Event
from builder_app.trace.payloads import (
    GOING,
    Alone,
    Ask,
    Chat,
    Extent,
    ForkPoint,
    RunStatus,
    Source,
    StepStatus,
    Trial,
    Usage,
    Write,
)
from builder_app.trace.recording import Recording
from builder_app.trace.step import Attempt, Call, Guess, InnerTemplate, Step, ToolCall, early_key
from builder_app.trace.variables import Variables
from builder_app.values.files import File
from builder_app.values.sharing import Pool, unpacked
from builder_app.values.wording import duration


@dataclass
class Run:
    id: str = ""
    status: RunStatus = "running"
    started: float = 0.0
    """Seconds since the epoch."""
    seconds: float = 0.0
    document: dict[str, Any] = field(default_factory=dict, repr=False)
    """The template that it started with, as plain JSON."""
    inputs: dict[str, Any] = field(default_factory=dict)
    described_tools: dict[str, dict[str, Any]] = field(default_factory=dict, repr=False)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """By input, why some of its files are not among the inputs."""
    model: str = ""
    is_model_imposed: bool = False
    workflow_documents: dict[str, dict[str, Any]] = field(default_factory=dict, repr=False)
    budget: Budget = field(default_factory=Budget)
    reuse: events.Reuse = field(default_factory=events.Reuse, repr=False)
    forked_from: ForkPoint | None = None
    extent: Extent | None = None
    chat: Chat | None = field(default=None, repr=False)
    caller: str = ""
    scratch_from: float | None = None
    last_write: int = 0
    trial: Trial | None = None
    is_watched: bool = True
    rehearsal: dict[str, events.Result] | None = field(default=None, repr=False)
    recording: Recording | None = field(default=None, repr=False)
    outputs: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    failed_step: str | None = None
    limit: str | None = None
    usage: Usage = field(default_factory=Usage)
    steps: dict[str, Step] = field(default_factory=dict, repr=False)
    """By id, in the order in which they first started or were skipped."""
    guesses: dict[str, Guess] = field(default_factory=dict, repr=False)
    """By id. They are not steps, but what they spend is in `usage`."""
    likeliest: dict[str, str] = field(default_factory=dict, repr=False)
    most_spent: dict[str, float] = field(default_factory=dict, repr=False)
    loops: dict[str, events.LoopEnded] = field(default_factory=dict, repr=False)
    warnings: list[str] = field(default_factory=list)
    files: set[str] = field(default_factory=set, repr=False)
    """The hashes of those that it holds."""
    resumed_at: float = 0.0
    """Where on its own clock it was last resumed."""
    recoveries: int = 0
    """How often a server has resumed it unasked."""
    fruitless_recoveries: int = 0
    """The recoveries since a step last finished, or a person resumed it."""
    pool: Pool = field(default_factory=Pool, repr=False, compare=False)
    """Its large values."""

    @cached_property
    def template(self) -> Template:
        return Template.model_validate(self.document)

    @cached_property
    def workflows(self) -> dict[str, Template]:
        """The saved workflows that it may run, as they were when it started."""
        return {name: Template.model_validate(d) for name, d in self.workflow_documents.items()}

    @cached_property
    def variables(self) -> Variables:
        """The variables of its own template. One that runs inside a step has its own."""
        if not self.document.get("vars"):
            return Variables()  # Spares most runs the reading of their template.
        carried = self.template.conversation_vars(self.chat.vars if self.chat else {})
        return Variables(self.template.var_defaults() | carried | self._given("vars"))

    @cached_property
    def chat_values(self) -> dict[str, Any]:
        """What expressions read as `chat`."""
        return chat_values(self.chat, self.caller) | self._given("chat")

    def own_values(self, round: int) -> dict[str, Any]:
        """What expressions read as `run`. In a backtest a new id would count as a change."""
        id = self.recording.run if self.recording else self.id
        return {"id": id, "round": round, "left_out": self._left_out_records}

    @cached_property
    def _left_out_records(self) -> list[dict[str, str]]:
        reasons = self.left_out.items()
        return [{"input": name, "reason": each} for name, why in reasons for each in why]

    @property
    def is_real(self) -> bool:
        """False for a step test, a rehearsal and a run that is made to be measured."""
        return self.rehearsal is None and not self.trial and not isinstance(self.extent, Alone)

    @property
    def questions(self) -> dict[str, Ask]:
        """What it waits for a person to answer, by step."""
        steps = self.steps.values()
        return {step.id: asked.ask for step in steps for asked in step.questions.values()}

    @property
    def spenders(self) -> list[Step]:
        """The steps that ran, and the guesses that hold calls. Together they make up `usage`."""
        ran = [step for step in self.steps.values() if step.status != "skipped"]
        return ran + [guess for guess in self.guesses.values() if guess.calls]

    def holds(self, file: File) -> bool:
        return file["hash"] in self.files

    def variables_around(self, step: Step) -> Variables:
        return step.within.variables if step.within else self.variables

    def _given(self, root: str) -> dict[str, Any]:
        return self.extent.given.get(root, {}) if isinstance(self.extent, Alone) else {}

    @property
    def planning(self) -> Usage:
        """The share of `usage` that went on deciding what to run."""
        steps = (step for step in self.steps.values() if step.part and step.part.is_planning)
        return sum((step.usage for step in steps), Usage())

    @property
    def providers_fault(self) -> str | None:
        """The error of a step that got no model, even if the run went on without that step."""
        return next((step.error for step in self.steps.values() if step.is_providers_fault), None)

    @property
    def omissions(self) -> list[str]:
        return omissions_in(self.left_out)

    def inside(self, container: Step) -> list[Step]:
        """The steps inside a step, at any depth."""
        found = {container.id: container}
        for step in self.steps.values():
            if step.parent in found:
                found[step.id] = step
        return list(found.values())[1:]

    def with_containers(self, step: Step) -> Iterator[Step]:
        """The step, then each that it is inside, innermost first."""
        yield step
        if step.parent:
            yield from self.with_containers(self.steps[step.parent])

    def edges_taken(self) -> Iterator[str]:
        """The id of an edge of its own template, for each time that it was taken."""
        for step in (s for s in self.steps.values() if s.is_own and s.status != "skipped"):
            for before in (self.steps[id] for id in step.after if id != step.parent):
                yield f"{before.node}:{before.port}:{step.node}"

    def source_of(self, step: Step) -> Source:
        """A result that was itself reused still names where it was made."""
        return step.reused_from or Source(kind="run", run=self.id, step=step.id)

    def node_of(self, step: Step) -> Node:
        template = step.within.template if step.within else self.template
        return next(node for id, node, _ in template.walk() if id == step.local_node)

    def title_of(self, step: Step) -> str:
        if step.part:
            return step.part.title
        return str(self.node_of(step).settings.get("title") or step.local_node)

    def label_of(self, step: Step) -> str:
        """Its title after those of the steps around it: `Research / Writer (item 2) / Turn 1`."""
        outermost_first = [*self.with_containers(step)][::-1]
        return " / ".join(
            self.title_of(each) + (f" ({each.place})" if each.place else "")
            for each in outermost_first
        )

    @property
    def titled_error(self) -> str | None:
        """For the screen: it starts with the failed step's label, and not with its id."""
        step = self.steps.get(self.failed_step or "")
        if step and self.error and self.error.startswith(f"{step.id}: "):
            return self.label_of(step) + self.error.removeprefix(step.id)
        return self.error

    def apply(self, event: Event) -> None:
        self.seconds = event.at
        match event:
            case events.StepStarted() | events.StepSkipped():
                self._place_step(event)
            case events.RunStarted():
                self.id, self.started, self.document = event.run, event.time, event.template
                self.inputs, self.model, self.budget = event.inputs, event.model, event.budget
                self.reuse, self.forked_from = event.reuse, event.forked_from
                self.extent, self.workflow_documents = event.extent, event.workflows
                self.is_model_imposed, self.trial = event.is_model_imposed, event.trial
                self.chat, self.caller = event.chat, event.caller
                self.is_watched, self.recording = event.is_watched, event.recording
                self.scratch_from, self.rehearsal = event.scratch_from, event.rehearsal
                self.files.update(event.files)
                self.left_out, self.described_tools = event.left_out, event.described_tools
                self.warnings += self.omissions
                self.likeliest, self.most_spent = event.likeliest, event.most_spent
                kept = (write for writes in event.reuse.writes.values() for write in writes)
                self.last_write = max((write.number for write in kept), default=0)
            case events.RunResumed():
                self._close_open_steps(event.at, ("running",))
                self.status, self.budget, self.resumed_at = "running", event.budget, event.at
                self.outputs, self.error, self.failed_step, self.limit = {}, None, None, None
                self._count_resume(event)
            case events.RunTaken():
                self._close_open_steps(event.at, ("running",))
                self._count_takeover(event)
            case events.RunEnded():
                is_waiting = event.status == "waiting"
                self._close_open_steps(event.at, ("running",) if is_waiting else GOING)
                self.status, self.outputs, self.error = event.status, event.outputs, event.error
                self.failed_step, self.limit = event.step, event.limit
            case events.FilesKept():
                self.files.update(event.files)
            case events.LoopEnded():
                self.loops[event.loop] = event
            case events.StepDelayed():
                self.steps[event.step].set_delay(event.reason, event.at)
            case events.Warned():
                self.warnings.append(
                    f"{event.step}: {event.message}" if event.step else event.message
                )
                if event.step:
                    self.steps[event.step].warnings.append(event.message)
            case _ if step := self.steps.get(event.step):
                self._update_step(step, event)
            case _:
                self._update_guess(event.step, event)

    def _count_resume(self, event: events.RunResumed) -> None:
        if event.is_recovery:
            self._count_recovery(
                f"The server went down {duration(event.at)} into this run, "
                "and resumed it on its return"
            )
        else:
            self.fruitless_recoveries = 0

    def _count_takeover(self, event: events.RunTaken) -> None:
        if event.is_takeover:
            self._count_recovery(
                f"The run lost its worker after {duration(event.at)}, "
                f"and {event.worker} took it over"
            )

    def _count_recovery(self, warning: str) -> None:
        self.recoveries += 1
        self.fruitless_recoveries += 1
        self.warnings.append(f"{warning}. No finished step was repeated.")

    def _place_step(self, event: events.StepStarted | events.StepSkipped) -> None:
        if not (step := self.steps.get(event.step)):
            step = Step(event.step, event.node, event.parent, event.item, event.rounds, event.at)
            self.steps[step.id] = step
        if parent := self.steps.get(event.parent or ""):
            parent.holds_steps = True
            step.within = (
                parent.within
                if event.node == parent.node or event.item is not None
                else parent.inner
            )
        if not step.attempts:
            step.writes_seen = len(self.variables_around(step).writes)
        if isinstance(event, events.StepSkipped):
            step.status, step.end = "skipped", event.at
            return
        if step.status == "waiting":
            step.attempts[-1].end = None  # Waiting for a person is no failure to try again after.
        else:
            step.attempts.append(Attempt(event.at))
        step.status, step.end, step.error, step.kept_output = "running", None, None, {}
        step.after, step.fingerprint = event.after, event.fingerprint
        # A child's values come straight from its kind's code, which may go on changing them.
        step.kept_reads = self.pool.keep(event.reads, is_final=not event.part)
        step.item_values = event.item_values
        step.part, step.is_providers_fault = event.part, False
        self._withdraw_warnings(step)

    def _withdraw_warnings(self, step: Step) -> None:
        """The attempt that follows gives again those that still hold."""
        while step.warnings:
            self.warnings.remove(f"{step.id}: {step.warnings.pop()}")

    def _update_step(self, step: Step, event: Event) -> None:
        match event:
            case events.StepEnded():
                step.port, step.instead_of = event.port, event.instead_of
                step.kept_output = self.pool.keep(event.output, is_final=not step.part)
                step.reused_from = event.reused_from
                step.is_providers_fault = event.is_providers_fault
                self.fruitless_recoveries = 0 if event.port else self.fruitless_recoveries
                _end(step, event.status, event.at, event.error)
                self._write(step, event.write)
            case events.StepPruned():
                step.is_pruned = True
            case events.TemplateEntered():
                self._enter(step, event)
            case events.Decided():
                step.decision = event
            case events.AttemptFailed():
                step.attempts[-1].end, step.attempts[-1].error = event.at, event.error
                step.attempts.append(Attempt(event.at + event.delay))
                step.set_delay("", event.at)
                self._withdraw_warnings(step)
            case events.PersonAsked():
                step.questions[event.key], step.asked[event.key] = event, event.ask
            case events.QuestionClosed():
                if event.recorded_ask:
                    step.asked[event.key] = event.recorded_ask
                else:
                    del step.questions[event.key]
                if event.answer:
                    step.answers[event.key] = event.answer
            case events.ValueRecorded():
                step.recorded[event.key] = event.value
            case _:
                self._update_calls(step, event)

    def _update_guess(self, id: str, event: Event) -> None:
        match event:
            case events.GuessStarted():
                place = (id, event.node, event.parent, event.item, event.rounds, event.at)
                self.guesses[id] = Guess(
                    *place,
                    after=event.after,
                    within=self.steps[event.after[0]].within,
                    by=event.by,
                    guessed_port=event.port,
                    target=event.target,
                )
            case events.GuessEnded():
                self.guesses[id].close(event.outcome, event.at)
            case _:
                guess = self.guesses[id]
                if isinstance(event, events.CallStarted):  # Its earlier calls may have been taken.
                    guess.outcome, guess.status, guess.end = None, "running", None
                self._update_calls(guess, event)

    def _take_call(self, step: Step, event: events.CallTaken) -> None:
        guess = self.guesses[event.guess]
        call = {each.key: each for each in guess.calls}[early_key(step.id, event.key)]
        guess.calls.remove(call)
        call.key, call.attempt = event.key, len(step.attempts)
        call.head_start = (event.at if call.end is None else call.end) - call.start
        step.calls.append(call)
        if not guess.calls:
            guess.close("taken", event.at)

    def _update_calls(self, step: Step, event: Event) -> None:
        match event:
            case events.CallStarted():
                call = Call(event.key, len(step.attempts), self.pool.keep(event.request), event.at)
                call.price, call.left_out = event.price, event.left_out
                call.lowered_by = event.lowered_by
                step.set_delay("", event.at)
                step.calls.append(call)
                if event.is_from_recording:
                    call.is_from_recording, call.usage = True, Usage()
                self.usage += call.usage
            case events.TextStreamed() if call := step.last_call(event.key):
                call.text += event.text
                call.reasoning += event.reasoning
            case events.CallEnded() if call := step.last_call(event.key):
                self._end_call(call, event)
            case events.CallTaken():
                self._take_call(step, event)
            case events.ToolStarted():
                arguments = self.pool.keep(event.arguments)
                begun = (event.key, len(step.attempts), event.tool, arguments, event.at)
                step.tool_calls.append(ToolCall(*begun, effect=event.effect, usd=event.usd))
                step.tool_calls[-1].is_from_recording = event.is_from_recording
                if event.usd:
                    self.usage += Usage(usd=event.usd)
            case events.ToolEnded() if used := step.last_tool_call(event.key):
                used.status, used.end = event.status, event.at
                used.result, used.error = event.result, event.error
                used.may_have_acted = event.may_have_acted
                if used.usd and event.status == "failed":
                    self.usage += Usage(usd=-used.usd)
                    used.usd = 0
            case _:
                pass

    def _end_call(self, call: Call, event: events.CallEnded) -> None:
        call.status, call.end, call.error = event.status, event.at, event.error
        call.text, call.reasoning, call.is_cut = event.text, event.reasoning, event.is_cut
        call.tool_requests, call.signed, call.sent = event.tool_requests, event.signed, event.sent
        call.is_rate_limited = event.is_rate_limited
        usage = Usage(calls=-1) if event.is_rate_limited else event.usage
        call.usage += usage
        self.usage += usage

    def _write(self, step: Step, write: Write | None) -> None:
        if write:
            step.kept_write = self.pool.keep(write, is_final=True)
            self.last_write = max(self.last_write, write.number)
            self.variables_around(step).apply(write, step.kept_write)

    def _enter(self, step: Step, event: events.TemplateEntered) -> None:
        """A planner's graph has the variables of the template around it, however it is edited."""
        earlier = step.inner.variables.writes if step.inner else ()
        prefix, inputs = self._prefix(step), self.pool.keep(event.inputs)
        step.inner = InnerTemplate(step.id, prefix, event.template, inputs, event.drawn)
        if event.drawn is not None:
            step.inner.variables = self.variables_around(step)
            step.inner.vars_owner = step.within.vars_owner if step.within else ""
            return
        step.inner.vars_owner = step.id
        for _, kept in earlier:
            step.inner.variables.apply(unpacked(kept), kept)

    def _prefix(self, step: Step) -> str:
        """Each child of a step may run a template of its own, so its key is part of the name."""
        owner = step
        while owner.part and owner.parent:
            owner = self.steps[owner.parent]
        return f"{step.node}{step.id.removeprefix(owner.id)}/"

    def _close_open_steps(self, at: float, statuses: tuple[str, ...]) -> None:
        """A process that was killed leaves steps and calls without an end."""
        for step in (step for step in self.steps.values() if step.status in statuses):
            _end(step, "cancelled", at, None)
            for used in (used for used in step.tool_calls if used.status == "running"):
                used.status, used.end = "cancelled", at
            self._close_open_calls(step, at)
        for guess in self.guesses.values():
            self._close_open_calls(guess, at)
            if not guess.outcome:
                guess.close("interrupted", at)

    def _close_open_calls(self, step: Step, at: float) -> None:
        for call in (call for call in step.calls if call.status == "running"):
            usage = estimate_usage(call.request, call.text + call.reasoning, call.price)
            call.status, call.end = "cancelled", at
            call.usage += usage
            self.usage += usage


def _end(step: Step, status: StepStatus, at: float, error: str | None) -> None:
    step.status, step.end, step.error = status, at, error
    step.set_delay("", at)
    if status in ("cancelled", "stopped") and step.attempts[-1].start > at:
        step.attempts.pop()  # It was waiting for that attempt's turn, which never came.
    else:
        step.attempts[-1].end, step.attempts[-1].error = at, error


def fold(trace: Iterable[Event], pool: Pool | None = None) -> Run:
    run = Run(pool=pool or Pool())
    for event in trace:
        run.apply(event)
    return run


def omissions_in(left_out: dict[str, list[str]]) -> list[str]:
    """A warning for each file that was left out."""
    return [f"Left out of '{input}': {each}" for input, why in left_out.items() for each in why]
