"""The events of a trace. They are stored as JSON, so a field once released stays readable."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from builder_app.template.schema import Budget
from builder_app.trace.payloads import (
    Answer,
    Ask,
    CallEffect,
    CallStatus,
    Chat,
    Extent,
    ForkPoint,
    GuessOutcome,
    ModelRequest,
    Part,
    Payload,
    Price,
    RunStatus,
    Source,
    StepStatus,
    ToolRequest,
    Trial,
    Usage,
    Write,
    unless_empty,
)
from builder_app.trace.recording import Recording

VERSION = 2
BY_PIECES = "p"
"""Starts a fingerprint that was made from parts or pieces of values, and not their whole text."""


class _Event(Payload):
    at: float = 0.0
    """Seconds into the run, not counting time in which no process was running it."""


class RunResumed(_Event):
    type: Literal["run_resumed"] = "run_resumed"
    time: float
    budget: Budget
    is_recovery: bool = False
    """Nobody asked for it: a server took the run up again after an interruption."""


class RunTaken(_Event):
    """A cluster's worker begins to execute the run."""

    type: Literal["run_taken"] = "run_taken"
    time: float
    worker: str
    is_takeover: bool = False
    """Another worker had it, and was lost."""


class RunEnded(_Event):
    type: Literal["run_ended"] = "run_ended"
    status: RunStatus
    outputs: dict[str, Any] = Field(default_factory=dict)
    error: str | None = None
    step: str | None = None
    """The step at fault."""
    limit: str | None = None
    """The part of the budget that stopped it."""
    is_interruption: bool = False
    """Its process ended first."""


class _StepPlaced(_Event):
    step: str
    node: str
    """In a template that runs inside a step, under that step's node: `sub/draft`."""
    parent: str | None = None
    """The step that it is inside."""
    item: int | None = None
    rounds: tuple[int, ...] = ()
    """The round of each loop around it, outermost first."""


class StepStarted(_StepPlaced):
    """A step that had not finished starts again under the same id when its run is resumed."""

    type: Literal["step_started"] = "step_started"
    after: list[str] = []
    reads: dict[str, Any] = {}
    """The value of each reference in its settings, but for missing ones."""
    fingerprint: str = ""
    """Equal for two steps with the same kind, settings, model and values read."""
    item_values: dict[str, Any] | None = None
    """On an item's first steps: all that it offers to be read, for testing a node on it later."""
    part: Part | None = None
    """Set for a child step, whose `node` is its parent's, but whose output is not that node's."""


class StepSkipped(_StepPlaced):
    type: Literal["step_skipped"] = "step_skipped"


class TemplateEntered(_Event):
    """A template begins to run inside a step. A later one for that step is an edit of it."""

    type: Literal["template_entered"] = "template_entered"
    step: str
    template: dict[str, Any]
    inputs: dict[str, Any]
    drawn: list[str] | None = None
    """For a planner's graph, the nodes that a person drew inside it. They keep their own names."""


class Decided(_Event):
    """What came of one proposal for a graph: a selection, a plan, an edit, or to finish.

    A proposal that waits for a person is `pending`, and a second event gives their verdict.
    """

    type: Literal["decided"] = "decided"
    step: str
    """The child step that made the proposal. The graph is its parent's."""
    act: Literal["select", "plan", "edit", "finish"]
    verdict: Literal["accepted", "rejected", "pending"]
    cause: str = ""
    """What called for an edit."""
    reason: str = ""
    problems: list[str] = []
    """Why it was rejected."""
    edits: list[dict[str, Any]] = []
    """As `template/edits/operations.py` has them."""
    template: dict[str, Any] | None = None
    """The graph that it gives, if it gives a valid one."""
    left_out: dict[str, str] = {}
    """Why, by node."""
    usage: Usage = Field(default_factory=Usage)


class AttemptFailed(_Event):
    """Another attempt follows. The last one's error is in StepEnded."""

    type: Literal["attempt_failed"] = "attempt_failed"
    step: str
    error: str
    delay: float


class StepDelayed(_Event):
    """It is held up, as by compiling or by a rate limit."""

    type: Literal["step_delayed"] = "step_delayed"
    step: str
    reason: str
    """Empty when the wait is over. The start of a call also ends it."""


class StepEnded(_Event):
    type: Literal["step_ended"] = "step_ended"
    step: str
    status: StepStatus
    port: str | None = None
    """None unless the step has finished for good."""
    instead_of: str | None = None
    """The port that it chose, if its loop was out of rounds."""
    output: dict[str, Any] = {}
    error: str | None = None
    reused_from: Source | None = None
    write: Write | None = None
    """Part of the step's end, so that no crash can come between the two."""
    is_providers_fault: bool = unless_empty(False)
    """It failed since a model could not be had, which says nothing about the workflow."""


class StepPruned(_Event):
    """A search gave up the branch that this step is on."""

    type: Literal["step_pruned"] = "step_pruned"
    step: str


class GuessStarted(_StepPlaced):
    """A node's model calls start before the decision that leads to it. They name it as their step.

    It is placed beside the step that decides.
    """

    type: Literal["guess_started"] = "guess_started"
    by: str
    """The step that decides, which may not have started yet."""
    port: str
    target: str
    """The step that may take the calls."""
    after: list[str] = []
    """The steps that are making the decision."""


class GuessEnded(_Event):
    """Its calls in flight are cancelled. A guess whose calls are all taken needs no such end."""

    type: Literal["guess_ended"] = "guess_ended"
    step: str
    outcome: GuessOutcome


class CallTaken(_Event):
    """A guess's call, finished or in flight, becomes this step's."""

    type: Literal["call_taken"] = "call_taken"
    step: str
    key: str
    guess: str


class CallStarted(_Event):
    type: Literal["call_started"] = "call_started"
    step: str
    key: str
    """Names the call within its step, the same in every attempt."""
    request: ModelRequest
    price: Price | None = None
    """From which the cost is estimated, should the process die before the call ends."""
    left_out: dict[str, str] = unless_empty({})
    """Why, for each setting that the model does not take."""
    lowered_by: str | None = unless_empty()
    """The part of a budget that made the request's limit lower than was asked for."""
    is_from_recording: bool = unless_empty(False)
    """In a backtest, it is not sent, and does not count as a call."""


class TextStreamed(_Event):
    type: Literal["text_streamed"] = "text_streamed"
    step: str
    key: str
    text: str = ""
    reasoning: str = ""


class CallEnded(_Event):
    type: Literal["call_ended"] = "call_ended"
    step: str
    key: str
    status: CallStatus
    text: str = ""
    reasoning: str = ""
    is_cut: bool = False
    """The reply reached max_tokens."""
    tool_requests: list[ToolRequest] = []
    usage: Usage
    """Tokens and cost. The call itself was counted when it started."""
    error: str | None = None
    signed: dict[str, Any] = unless_empty({})
    """As in `Thoughts`."""
    sent: dict[str, Any] = unless_empty({})
    """The request's body in the provider's own terms, without the messages and tools."""
    is_rate_limited: bool = unless_empty(False)
    """The provider did not take it, so it does not count as a call."""


class ToolStarted(_Event):
    type: Literal["tool_started"] = "tool_started"
    step: str
    key: str
    """Names the call within its step, the same in every attempt."""
    tool: str
    arguments: dict[str, Any]
    effect: CallEffect = "read"
    usd: float = 0
    """Its price, which counts unless the call fails."""
    is_from_recording: bool = unless_empty(False)


class ToolEnded(_Event):
    """A write that is `cancelled` is in doubt. If a person says that it arrived, it ends again."""

    type: Literal["tool_ended"] = "tool_ended"
    step: str
    key: str
    status: CallStatus
    result: Any = None
    """After a failure, what there was to show of it, such as printed output."""
    error: str | None = None
    may_have_acted: bool = False
    """A write that failed so fails its step, but is sent again only if a person says so."""


class PersonAsked(_Event):
    type: Literal["person_asked"] = "person_asked"
    step: str
    key: str
    ask: Ask
    label: str = ""
    """The step, by its titles."""
    time: float
    """Seconds since the epoch, as is `due`: the run's own clock stops while it waits."""
    due: float | None = None


class QuestionClosed(_Event):
    type: Literal["question_closed"] = "question_closed"
    step: str
    key: str
    answer: Answer | None = None
    """None if it was withdrawn, since nothing waits for it any more."""
    recorded_ask: Ask | None = unless_empty()
    """In a backtest, what would have been asked. The question was never open."""


class ValueRecorded(_Event):
    """Something that could differ next time, such as the time."""

    type: Literal["value_recorded"] = "value_recorded"
    step: str
    key: str
    value: Any


class FilesKept(_Event):
    """The run holds these files from now on, as it does those that it started with."""

    type: Literal["files_kept"] = "files_kept"
    files: list[str]
    """Their hashes."""


class LoopEnded(_Event):
    type: Literal["loop_ended"] = "loop_ended"
    loop: str
    """The step id of the loop's target, without this loop's round."""
    target: str
    rounds: int
    reason: Literal["condition", "max_rounds"]


class Warned(_Event):
    type: Literal["warned"] = "warned"
    step: str | None = None
    message: str


Inner = Annotated[
    StepStarted | StepSkipped | StepEnded | StepPruned | LoopEnded | TemplateEntered | Decided,
    Field(discriminator="type"),
]


class Result(Payload):
    """What a step gives in place of running."""

    output: dict[str, Any]
    source: Source
    port: str | None = None
    """None stands for the node's first."""
    error: str | None = None
    """The step failed, and left by `error`."""
    fingerprint: str = ""
    """Of the step that made it. Empty if a person did."""
    write: Write | None = None
    warnings: list[str] = []
    inside: list[Inner] = []
    """What happened inside a container, to be recorded again."""


class Reuse(Payload):
    """The results that a run starts with. The first of these that has one for a step wins."""

    steps: dict[str, Result] = Field(default_factory=dict)
    """By step id, whatever the step reads now."""
    nodes: dict[str, Result] = Field(default_factory=dict)
    """By node id, for every step of that node."""
    if_unchanged: dict[str, Result] = Field(default_factory=dict)
    """By step id, for a step that still has the result's fingerprint.

    The fingerprint alone would give three like samples one answer.
    """
    older: dict[str, list[Result]] = Field(default_factory=dict)
    """Like `if_unchanged`, and tried after it: what a step gave with other settings or values."""

    writes: dict[str, list[Write]] = Field(default_factory=dict)
    """All that `steps` will make, by the step that their template runs in; "" for the run's own."""

    def find(self, step: str, node: str, is_current: Callable[[str], bool]) -> Result | None:
        """`is_current` says whether the step still has a fingerprint."""
        if result := self.steps.get(step) or self.nodes.get(node):
            return result
        for candidate in self.candidates(step):
            if is_current(candidate.fingerprint):
                return candidate
        return None

    def candidates(self, step: str) -> list[Result]:
        """The results that a step takes if it has the fingerprint of one."""
        newest = self.if_unchanged.get(step)
        return [newest, *self.older.get(step, ())] if newest else []


class RunStarted(_Event):
    type: Literal["run_started"] = "run_started"
    run: str
    time: float
    """Seconds since the epoch."""
    template: dict[str, Any]
    inputs: dict[str, Any]
    model: str
    """For the nodes that name none."""
    is_model_imposed: bool = False
    """It was chosen for this run, so it also wins over a sub-workflow's own."""
    workflows: dict[str, dict[str, Any]] = {}
    """The saved workflows that it may run, at any depth, as they were when it started."""
    described_tools: dict[str, dict[str, Any]] = unless_empty({})
    """The MCP tools and API operations that it may call, by connection. A replay has no others."""
    budget: Budget
    reuse: Reuse = Field(default_factory=Reuse)
    forked_from: ForkPoint | None = None
    extent: Extent | None = None
    """None for the whole template."""
    chat: Chat | None = None
    caller: str = ""
    """Outside a chat, who called a published workflow. It is read as `chat.user`."""
    scratch_from: float | None = None
    """Set if what it remembers is not kept: it sees the real memories from before this time."""
    trial: Trial | None = None
    is_watched: bool = True
    """Someone may read its replies as they arrive."""
    rehearsal: dict[str, Result] | None = None
    """Set if it sends no write: what each gives instead, by `Writer.key`."""
    recording: Recording | None = unless_empty()
    """Set in a backtest."""
    files: list[str] = unless_empty([])
    """The hashes of the files among its inputs, its variables and the results that it reuses."""
    left_out: dict[str, list[str]] = unless_empty({})
    """By input: for each of its many files that could not be read, its name and the reason."""
    likeliest: dict[str, str] = unless_empty({})
    """For `speculate: likeliest`: the port that recent runs took most, by unnumbered step id."""
    most_spent: dict[str, float] = unless_empty({})
    """For guesses: the most that a recent run spent, by the name of the budget's limit."""


Opening = RunStarted | RunResumed | RunTaken
"""What a process journals as it begins to execute a run."""

Event = (
    RunStarted
    | RunResumed
    | RunTaken
    | RunEnded
    | StepStarted
    | StepSkipped
    | TemplateEntered
    | Decided
    | AttemptFailed
    | StepDelayed
    | StepEnded
    | StepPruned
    | GuessStarted
    | GuessEnded
    | CallTaken
    | CallStarted
    | TextStreamed
    | CallEnded
    | ToolStarted
    | ToolEnded
    | PersonAsked
    | QuestionClosed
    | ValueRecorded
    | FilesKept
    | LoopEnded
    | Warned
)

EVENT = TypeAdapter[Event](
    Annotated[Event, Field(discriminator="type")], config={"defer_build": True}
)
