"""A frame is one pass through a scope: the whole run, one round of a loop, or one item."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import field
from typing import Any

from builder_app.dataclass import dataclass
from builder_app.engine.compiler import Scope
from builder_app.engine.errors import StepFailed
from builder_app.template.analysis.structure import Round
from builder_app.template.schema import Edge
from builder_app.trace.ids import step_id
from builder_app.trace.step import InnerTemplate, Step


@dataclass(slots=True)
class Item:
    """One pass through a container's nodes."""

    container: Step
    index: int
    values: dict[str, Any]
    """What the nodes read under the container's id."""


@dataclass(frozen=True)
class Nesting:
    """One pass through a template that runs inside a step."""

    inner: InnerTemplate
    model: str | None
    """For its nodes that name none; None for the run's own."""
    depth: int


@dataclass
class Stage:
    """A pass through a scope that stops wherever an edit may be wanted, and leaves the rest unrun.

    What follows a failed step is held back, while the branches beside it go on.
    """

    holds_back: Callable[[Step], bool]
    """Whether what follows this finished step is to be held back too."""
    unrun: Collection[str]
    failures: list[StepFailed] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Frame:
    scope: Scope
    outer: "Frame | None" = None
    item: Item | None = None
    rounds: tuple[int, ...] = ()
    """Of the loops around it, within its container."""
    opened_by: list[str] = field(default_factory=list)
    """The steps that lead to its first nodes."""
    last: dict[str, Step] = field(default_factory=dict)
    """Each settled node's step; for a node in a loop, that of the last round."""
    latest: dict[str, Step] = field(default_factory=dict)
    """Each node's most recent step that was not skipped."""
    previous: Mapping[str, Step] = field(default_factory=dict)
    """`latest` of the round before."""
    earlier: Mapping[str, Step] = field(default_factory=dict)
    """`latest` over all the rounds before."""
    nesting: Nesting | None = None
    """Given to the outermost frame of a template that runs inside a step; the others inherit it."""
    stage: Stage | None = None

    def __post_init__(self) -> None:
        if self.outer:
            self.nesting = self.outer.nesting

    def name_of(self, node: str) -> str:
        """The node as the trace knows it."""
        return nesting.inner.name_of(node) if (nesting := self.nesting) else node

    def step_id(self, node: str) -> str:
        if self.item:
            return step_id(node, self.item.container.id, self.item.index, self.rounds)
        return step_id(node, self.nesting.inner.step if self.nesting else None, None, self.rounds)

    @property
    def round(self) -> int:
        """Of the innermost loop, also from inside a container; 1 outside any."""
        if self.rounds:
            return self.rounds[-1]
        return self.outer.round if self.outer else 1

    def settle(self, node: str, step: Step) -> None:
        self.last[node] = step
        if step.status != "skipped":
            self.latest[node] = step

    def settled(self, node: str) -> Step | None:
        """The node's step in this pass, if it has finished or been skipped."""
        return self._holding(node).last.get(node)

    def reached(self, nodes: list[str]) -> list[Step]:
        """The steps of those of these nodes that succeeded."""
        steps = (self.latest[id] for id in nodes if id in self.latest)
        return [step for step in steps if step.status == "succeeded"]

    def taken(self, edges: list[Edge]) -> list[str]:
        """The ids of the steps that left by these edges."""
        return [
            step.id
            for edge in edges
            if (step := self._holding(edge.source).last[edge.source]).port == edge.port
        ]

    def read(self, reads: Mapping[str, Round | None]) -> dict[str, Any]:
        """The outputs of these nodes as a reader in this frame sees them, but for missing ones."""
        values: dict[str, Any] = {}
        for node, round in reads.items():
            if round is None:
                values[node] = self._item_of(node).values
                continue
            step = self._holding(node)._steps_of(round).get(node)
            if step and step.status != "skipped":
                values[node] = step.output
        return values

    def _steps_of(self, round: Round) -> Mapping[str, Step]:
        if round is Round.LAST:
            return self.last
        return self.latest if round is Round.LATEST else self.previous

    def _holding(self, node: str) -> "Frame":
        frame = self
        while node not in frame.scope.members:
            assert frame.outer, "the checker allows no reference out of scope"
            frame = frame.outer
        return frame

    def _item_of(self, container: str) -> Item:
        if self.item and self.item.container.local_node == container:
            return self.item
        assert self.outer, "the checker allows no reference out of scope"
        return self.outer._item_of(container)
