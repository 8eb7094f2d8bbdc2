"""Running sums that lay many steps over the one node, and the one edge, of their template."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import field
from typing import Any, Literal

from builder_app.dataclass import dataclass
from builder_app.template.analysis.overview import Analysis
from builder_app.template.kinds import Catalogue, Kind
from builder_app.template.roles import EditsOwnGraph, HoldsNodes, has_role
from builder_app.template.schema import Template
from builder_app.trace.overlay.rows import Row, usage_row
from builder_app.trace.payloads import StepStatus, Usage
from builder_app.trace.step import InnerTemplate, Step

BY_URGENCY: tuple[StepStatus, ...] = (
    "running",
    "waiting",
    "failed",
    "stopped",
    "cancelled",
    "succeeded",
    "skipped",
)

Worker = tuple[str | None, int | None]
"""A container's step and an item of it; (None, None) outside any container."""


@dataclass
class NodeTally:
    title: str
    icon: str
    family: str
    is_container: bool
    calls_models: bool
    loops: list[str] = field(default_factory=list)
    """The node at which each loop around it begins, outermost first."""
    usage: Usage = field(default_factory=Usage)
    workers: set[Worker] = field(default_factory=set)
    """The items that it ran for, or for a container, those that ran inside it."""
    abandoned: set[str] = field(default_factory=set)
    """The guesses at it that came to nothing."""
    _latest: dict[Worker, StepStatus] = field(default_factory=dict)
    _statuses: Counter[StepStatus] = field(default_factory=Counter)
    _reused: dict[str, set[str]] = field(default_factory=dict)
    """Its steps that did not have to run, by their provenance."""
    _retries_by_step: dict[str, int] = field(default_factory=dict)
    _retries: int = 0
    _rounds: int = 0
    _seconds: float = 0.0
    """For which at least one of its steps was running, up to `_since`."""
    _since: float | None = None
    _shown_step: Step | None = None
    _line: Row = field(default_factory=dict)

    def count(self, step: Step, row: Row, now: float) -> None:
        """Takes in the new state of one of its steps, with that step's row."""
        worker = (step.parent, step.item)
        if step.status == "skipped" and worker in self._latest:
            return  # A round that skips a node does not hide the rounds in which it ran.
        if before := self._latest.get(worker):
            self._statuses[before] -= 1
        self._latest[worker] = step.status
        self._statuses[step.status] += 1
        if step.status == "skipped":
            return
        if self._statuses["running"] and self._since is None:
            self._since = now
        elif not self._statuses["running"] and self._since is not None:
            self._seconds, self._since = self._seconds + now - self._since, None
        if step.item is not None and not self.is_container:
            self.workers.add(worker)
        if step.provenance:
            self._reused.setdefault(step.provenance, set()).add(step.id)
        self._rounds = max(self._rounds, *step.rounds[-1:], 0)
        self._retries += row["retries"] - self._retries_by_step.get(step.id, 0)
        self._retries_by_step[step.id] = row["retries"]
        if self._should_show(step):
            self._shown_step = step
            self._line = {name: row[name] for name in ("text", "tone", "choice")}

    def _should_show(self, step: Step) -> bool:
        """Workers that took turns on one line could not be read, so a card follows one of them."""
        shown_step = self._shown_step
        if not shown_step or (shown_step.parent, shown_step.item) == (step.parent, step.item):
            return True
        is_blank = not self._line["text"]
        return is_blank or shown_step.status not in ("running", "failed") or step.status == "failed"

    def row(self) -> Row:
        return {
            "title": self.title,
            "icon": self.icon,
            "family": self.family,
            "callsModels": self.calls_models,
            "status": next((status for status in BY_URGENCY if self._statuses[status]), None),
            "seconds": round(self._seconds, 6),
            "since": self._since,
            "rounds": self._rounds,
            "workers": len(self.workers),
            "retries": self._retries,
            "abandoned": len(self.abandoned) or None,
            "reused": {word: len(steps) for word, steps in self._reused.items()} or None,
            **usage_row(self.usage),
            **self._line,
        }


@dataclass
class EdgeTally:
    id: str
    port: str
    depth: int
    """How many loops hold both its ends. It is settled once in each of their rounds."""
    _taken: set[tuple[Worker, tuple[int, ...]]] = field(default_factory=set)

    def settle(self, source: Step) -> Literal["taken", "skipped"]:
        """Taken if it ever was, but for a loop's exits, which only the last round decides."""
        position = ((source.parent, source.item), source.rounds[: self.depth])
        if source.port == self.port:
            self._taken.add(position)
        else:
            self._taken.discard(position)
        return "taken" if self._taken else "skipped"


class Tallies:
    def __init__(self, template: Template, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self.nodes: dict[str, NodeTally] = {}
        self.edges_from: dict[str, list[EdgeTally]] = defaultdict(list)
        self._latest: dict[str, dict[str, Any]] = {}
        analysis = Analysis(template, catalogue)
        self._add_nodes(analysis, str)
        for shape in analysis.structures.values():
            for edge in shape.edges:
                around = shape.loops_around[edge.source]
                depth = sum(shape.holds(loop, edge.target) for loop in around)
                self.edges_from[edge.source].append(EdgeTally(edge.id, edge.port, depth))

    def enter(self, inner: InnerTemplate) -> list[str]:
        """Takes in a template that runs inside a step, and gives the nodes that it changes."""
        if self._latest.get(inner.prefix) == inner.document:
            return []
        self._latest[inner.prefix] = inner.document
        return self._add_nodes(Analysis(inner.template, self._catalogue), inner.name_of)

    def _add_nodes(self, analysis: Analysis, name_of: Callable[[str], str]) -> list[str]:
        for id, placed in analysis.nodes.items():
            kind, title = placed.kind or Kind, placed.title
            is_planner = has_role(kind, EditsOwnGraph)
            calls_models = bool(kind.models(placed.node.settings)) and not is_planner
            tally = NodeTally(
                title, kind.icon, kind.group, has_role(kind, HoldsNodes), calls_models
            )
            tally = self.nodes.setdefault(name_of(id), tally)
            tally.title, tally.icon, tally.family = title, kind.icon, kind.group
            tally.loops = [loop.target for loop in analysis.loops_around(id)]
        return list(map(name_of, analysis.nodes))
