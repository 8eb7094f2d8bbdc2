"""The five tables of rows that a browser holds of a run. Times are seconds into the run.

The TypeScript is generated from these. A field that has always been null is never sent.
"""

from typing import Any, Literal, NotRequired, TypedDict

from builder_app.trace.payloads import RunStatus, StepStatus

Table = Literal["run", "nodes", "edges", "steps", "spans"]


class OverlayChange(TypedDict):
    n: int
    """The number of the event that made it, from 1."""
    at: float
    patches: list[tuple[Table, str, dict[str, Any]]]
    """A row's table, its key, and the fields that changed."""


class RowUsage(TypedDict, total=False):
    calls: int
    tokens: int
    usd: float | None
    """Null or absent when a price is not known."""


class CardLine(TypedDict, total=False):
    text: str
    tone: Literal["stream", "reasoning", "retry", "error", "result", "summary", "left-out"]


class RunTotals(RowUsage):
    status: RunStatus
    steps: int
    failedStep: NotRequired[str | None]
    planning: NotRequired[RowUsage | None]
    """The share that went on deciding what to run."""
    criticalPath: NotRequired[list[str] | None]


class NodeRow(RowUsage, CardLine):
    title: str
    icon: str
    family: str
    callsModels: bool
    status: NotRequired[StepStatus]
    seconds: float
    """For how long any of its steps was running, up to `since`."""
    since: NotRequired[float | None]
    """When the time that is still being counted began."""
    choice: NotRequired[str | None]
    """The port taken by the step whose line it shows."""
    rounds: int
    workers: int
    retries: int
    edits: NotRequired[int]
    isRemoved: NotRequired[bool | None]
    """An edit took it out of its planner's graph."""
    abandoned: NotRequired[int | None]
    """How many guesses at it were abandoned. What they cost is in its usage."""
    reused: NotRequired[dict[str, int]]
    """How many of its steps did not have to run, by their provenance."""


class EdgeRow(TypedDict):
    state: Literal["taken", "skipped"]


class StepRow(RowUsage, CardLine):
    node: str
    outermost: NotRequired[str]
    """In a sub-workflow or a plan, the node of the run's own template that it is under."""
    parent: NotRequired[str]
    item: NotRequired[int]
    rounds: list[int]
    loops: NotRequired[list[str] | None]
    """For each of `rounds`, the node at which its loop begins."""
    place: NotRequired[str]
    """Its item and round, in words."""
    after: list[str]
    items: NotRequired[int | None]
    """How many it runs in all, whether or not they have started."""
    status: Literal[StepStatus, "planned", "guessed", "abandoned", "taken"]
    """The last three are a guess's. One that is `taken` has given way to its step."""
    start: NotRequired[float]
    """Absent for a step of a planner's graph that has not started, and may never."""
    end: NotRequired[float | None]
    isRemoved: NotRequired[bool | None]
    verdict: NotRequired[Literal["accepted", "rejected", "pending"] | None]
    """Of a step that proposed a graph."""
    choice: NotRequired[str | None]
    """The port that it left by, unless that is the plain way on."""
    retries: int
    isPruned: NotRequired[bool]
    """A search gave up its branch."""
    score: NotRequired[float | None]
    """How a search rated it, from 0 to 1."""
    provenance: NotRequired[str | None]
    """Why it did not have to run: it was reused, pinned, edited, cached or rehearsed."""
    headStart: NotRequired[float | None]
    """The seconds that a right guess saved it."""
    runs: NotRequired[str]
    """The name of the template that runs inside it."""
    title: NotRequired[str]
    """A child step, such as an agent's turn, has a title and an icon of its own."""
    icon: NotRequired[str]


class SpanRow(TypedDict):
    """A call to a model or a tool, or the wait before another attempt."""

    step: str
    kind: Literal["call", "tool", "retry"]
    label: str
    status: NotRequired[StepStatus]
    start: float
    end: NotRequired[float]


class RowsByTable(TypedDict):
    run: RunTotals
    nodes: NodeRow
    edges: EdgeRow
    steps: StepRow
    spans: SpanRow
