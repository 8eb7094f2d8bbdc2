"""What the fold keeps of one step: its attempts, its calls and the template that it runs.

A `kept_` field holds a value that may be packed. The property of the same name unpacks it.
"""

from dataclasses import field
from functools import cached_property
from typing import Any

from builder_app.dataclass import dataclass
from builder_app.template.schema import Template
from builder_app.trace import events
from builder_app.trace.ids import NodePath
from builder_app.trace.payloads import (
    Answer,
    Ask,
    CallEffect,
    CallStatus,
    GuessOutcome,
    ModelRequest,
    Part,
    Price,
    Source,
    StepStatus,
    ToolRequest,
    Usage,
    Write,
)
from builder_app.trace.variables import Variables
from builder_app.values.sharing import Packed, unpacked

_PROVENANCES = {"run": "reused", "pin": "pinned", "edit": "edited", "cache": "cached"}

KeptValues = dict[str, Any] | Packed[dict[str, Any]]


@dataclass(slots=True)
class Call:
    key: str
    attempt: int
    kept_request: ModelRequest | Packed[ModelRequest]
    start: float
    end: float | None = None
    status: CallStatus = "running"
    text: str = ""
    reasoning: str = ""
    is_cut: bool = False
    usage: Usage = field(default_factory=lambda: Usage(calls=1))
    error: str | None = None
    price: Price | None = None
    tool_requests: list[ToolRequest] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    lowered_by: str | None = None
    signed: dict[str, Any] = field(default_factory=dict, repr=False)
    sent: dict[str, Any] = field(default_factory=dict, repr=False)
    is_rate_limited: bool = False
    is_from_recording: bool = False
    head_start: float = 0
    """Seconds for which a guess had run it when its step came to ask."""

    @property
    def request(self) -> ModelRequest:
        """A large one is unpacked and validated at each read."""
        return unpacked(self.kept_request)

    @property
    def is_cut_by_budget(self) -> bool:
        if not self.is_cut or self.lowered_by is None:
            return False
        return self.request.could_use_more_room(self.usage.thinking_tokens)


@dataclass
class ToolCall:
    key: str
    attempt: int
    tool: str
    kept_arguments: KeptValues
    start: float
    end: float | None = None
    status: CallStatus = "running"
    result: Any = None
    error: str | None = None
    effect: CallEffect = "read"
    may_have_acted: bool = False
    usd: float = 0
    is_from_recording: bool = False

    @property
    def arguments(self) -> dict[str, Any]:
        return unpacked(self.kept_arguments)

    @property
    def is_in_doubt(self) -> bool:
        """It is a write that may or may not have taken effect, and must not arrive twice."""
        return self.effect == "write" and (self.status == "cancelled" or self.may_have_acted)


@dataclass(slots=True)
class Attempt:
    start: float
    end: float | None = None
    error: str | None = None


@dataclass
class InnerTemplate:
    """A template that runs inside a step."""

    step: str
    prefix: str
    """What its nodes' ids stand under in `Step.node`, such as `sub/`."""
    document: dict[str, Any] = field(repr=False)
    kept_inputs: KeptValues
    drawn: list[str] | None = None
    vars_owner: str = ""
    """The step whose template's variables it has; empty for the run's own."""

    @property
    def inputs(self) -> dict[str, Any]:
        return unpacked(self.kept_inputs)

    @property
    def name(self) -> str:
        return str(self.document.get("name", ""))

    @cached_property
    def template(self) -> Template:
        return Template.model_validate(self.document)

    @cached_property
    def variables(self) -> Variables:
        return Variables(self.template.var_defaults())

    def name_of(self, node: str) -> str:
        """One of its nodes, as `Step.node` has it."""
        if node in (self.drawn or ()):
            return NodePath(self.prefix.removesuffix("/")).outer.child(node)
        return self.prefix + node


@dataclass(slots=True)
class Step:
    """One execution of a node, or the decision to skip it."""

    id: str
    node: str
    parent: str | None
    item: int | None
    rounds: tuple[int, ...]
    start: float
    end: float | None = None
    status: StepStatus = "running"
    port: str | None = None
    instead_of: str | None = None
    after: list[str] = field(default_factory=list)
    kept_reads: KeptValues = field(default_factory=dict)
    fingerprint: str = ""
    item_values: dict[str, Any] | None = None
    kept_output: KeptValues = field(default_factory=dict)
    error: str | None = None
    is_providers_fault: bool = False
    reused_from: Source | None = None
    attempts: list[Attempt] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    part: Part | None = None
    """Set for a child step, such as an agent's turn. Its output is not its node's."""
    inner: InnerTemplate | None = None
    """The template that it runs, if any."""
    decision: events.Decided | None = None
    """What came of it, for a child step that proposed a graph."""
    within: InnerTemplate | None = None
    """The template that its node is in; None for the run's own."""
    recorded: dict[str, Any] = field(default_factory=dict)
    questions: dict[str, events.PersonAsked] = field(default_factory=dict)
    """What a person has been asked and has not yet answered."""
    asked: dict[str, Ask] = field(default_factory=dict)
    answers: dict[str, Answer] = field(default_factory=dict)
    kept_write: Write | Packed[Write] | None = None
    writes_seen: int = 0
    """How many writes its template's variables had had when it first started."""
    holds_steps: bool = False
    is_pruned: bool = False
    delay: str = ""
    """What it is waiting for just now, in words."""
    delayed_at: float = 0
    delays: tuple[tuple[float, float], ...] = ()
    """The start and end of each that is over."""
    warnings: list[str] = field(default_factory=list)
    """Of its latest attempt."""

    @property
    def reads(self) -> dict[str, Any]:
        return unpacked(self.kept_reads)

    @property
    def output(self) -> dict[str, Any]:
        return unpacked(self.kept_output)

    @property
    def write(self) -> Write | None:
        return self.kept_write and unpacked(self.kept_write)

    @property
    def local_node(self) -> str:
        """Its node's id in the template that the node is in."""
        return NodePath(self.node).local

    @property
    def is_own(self) -> bool:
        """It is the step of a node that the run's template shows."""
        return not self.part and not NodePath(self.node).outer

    @property
    def place(self) -> str:
        """Such as `item 2, round 3`. Items count from 0, as they do in its id and in `index`."""
        parts = [] if self.item is None else [f"item {self.item}"]
        parts += [f"round {'.'.join(map(str, self.rounds))}"] if self.rounds else []
        return ", ".join(parts)

    @property
    def retries(self) -> int:
        """Attempts that followed a failure. Going on after a stop is none."""
        return sum(bool(attempt.error) for attempt in self.attempts[:-1])

    @property
    def reused(self) -> bool:
        return self.reused_from is not None

    @property
    def provenance(self) -> str:
        """One word for why it did not have to run. Empty if it ran."""
        if self.tool_calls and self.is_rehearsed:
            return "rehearsed"
        return _PROVENANCES[self.reused_from.kind] if self.reused_from else ""

    @property
    def is_rehearsed(self) -> bool:
        return any(call.effect == "rehearsed" for call in self.tool_calls)

    @property
    def writes_in_doubt(self) -> list[ToolCall]:
        latest = {call.key: call for call in self.tool_calls}
        return [call for call in latest.values() if call.is_in_doubt]

    @property
    def is_finished(self) -> bool:
        """Its way out is decided, so no resume repeats it."""
        return self.port is not None or self.status == "skipped"

    @property
    def usage(self) -> Usage:
        """Of its own calls, without those of the steps inside it."""
        tools = Usage(usd=sum(call.usd for call in self.tool_calls))
        return sum((call.usage for call in self.calls), tools)

    @property
    def head_start(self) -> float:
        """The seconds that a right guess saved it."""
        return max((call.head_start for call in self.calls), default=0)

    def set_delay(self, reason: str, at: float) -> None:
        if self.delay:
            self.delays += ((self.delayed_at, at),)
        self.delay, self.delayed_at = reason, at

    def last_call(self, key: str) -> Call | None:
        return next((call for call in reversed(self.calls) if call.key == key), None)

    def last_tool_call(self, key: str) -> ToolCall | None:
        return next((call for call in reversed(self.tool_calls) if call.key == key), None)


@dataclass(slots=True, kw_only=True)
class Guess(Step):
    """Holds a node's early calls until its step takes them. Their keys are `early_key`s."""

    by: str
    guessed_port: str
    target: str
    outcome: GuessOutcome | None = None

    @property
    def is_own(self) -> bool:
        """What it spends counts for its node, but it is no step of that node."""
        return False

    @property
    def is_abandoned(self) -> bool:
        """It is over, and is left with calls that no step took."""
        return bool(self.outcome and self.calls)

    def close(self, outcome: GuessOutcome, at: float) -> None:
        self.outcome, self.end = outcome, at
        self.status = "succeeded" if outcome == "taken" else "cancelled"


def early_key(step: str, key: str) -> str:
    """How a guess names the call that this step would make under this key."""
    return f"{step}/{key}"
