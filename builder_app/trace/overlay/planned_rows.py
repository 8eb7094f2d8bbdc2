"""The rows of a planner's graph before it has run: what is planned, left out or struck out.

Such a row has the id that its step will have, so the step takes over its card when it starts.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from builder_app.template.analysis.overview import Analysis
from builder_app.template.kinds import Catalogue, Kind
from builder_app.template.roles import RunBoundary, has_role
from builder_app.trace.events import Decided
from builder_app.trace.ids import step_id
from builder_app.trace.overlay.rows import LINE_LENGTH, Row, node_fields
from builder_app.trace.run import Run
from builder_app.trace.step import InnerTemplate, Step

Patch = tuple[Literal["nodes", "steps"], str, Row]


class PlannedRows:
    """The planned rows of one planner's step."""

    def __init__(self, run: Run, planner: Step, catalogue: Catalogue) -> None:
        self._run, self._planner, self._catalogue = run, planner, catalogue
        self._origin = planner.id
        self._rows: dict[str, str] = {}
        """The id of each node's row."""
        self._added_by: dict[str, str] = {}
        self._left_out: dict[str, str] = {}
        self._edits = 0
        self._ends: set[str] = set()
        """The graph's input and output nodes. Nobody drew or planned them, so they get no card."""

    def graph_of(self, decision: Decided) -> InnerTemplate:
        """What a person rejects gives way to the graph that was there before."""
        assert self._planner.inner and decision.template
        is_void = decision.verdict == "rejected"
        return (
            self._planner.inner
            if is_void
            else replace(self._planner.inner, document=decision.template)
        )

    def draw(self, inner: InnerTemplate, decision: Decided | None = None) -> Iterator[Patch]:
        graph = Analysis(inner.template, self._catalogue)
        self._ends |= {id for id in graph.nodes if has_role(graph.nodes[id].kind, RunBoundary)}
        ids = [id for id in inner.template.nodes if id not in self._ends]
        if decision and decision.act != "edit":
            self._origin, self._left_out = decision.step, decision.left_out
        for id in self._rows.keys() - ids:
            yield "steps", self._rows.pop(id), {"isRemoved": True}
            yield "nodes", inner.name_of(id), {"isRemoved": True}
        for id in (id for id in ids if id not in self._rows):
            depth = len(graph.loops_around(id))
            self._rows[id] = step_id(id, self._planner.id, None, [1] * depth)
            if self._rows[id] in self._run.steps:
                yield "steps", self._rows[id], {"isRemoved": None}
                yield "nodes", inner.name_of(id), {"isRemoved": None}
            if decision and decision.act == "edit" and decision.verdict != "rejected":
                self._added_by[id] = decision.step
        for id in (id for id in ids if self._rows[id] not in self._run.steps):
            yield from self._draw_planned(inner, graph, id)
        if decision and (decision.act, decision.verdict) == ("edit", "accepted"):
            self._edits += 1
            yield "nodes", self._planner.node, {"edits": self._edits}

    def hides(self, step: Step) -> bool:
        return not step.part and step.local_node in self._ends

    def after(self, step: Step) -> list[str]:
        """What its card follows."""
        earlier = (self._run.steps[id] for id in step.after)
        shown = [each.id for each in earlier if each is self._planner or not self.hides(each)]
        return (
            shown
            if step.part or step.rounds[-1:] > (1,)
            else self._predecessors(step.local_node, shown)
        )

    def row_of(self, step: Step) -> str | None:
        """The row that was planned for a step's node, if no step has taken it over."""
        row = self._run.steps.get(id := self._rows.get(step.local_node, ""))
        return id if id and (not row or row.status == "skipped") else None

    def _draw_planned(self, inner: InnerTemplate, graph: Analysis, id: str) -> Iterator[Patch]:
        node, kind = graph.nodes[id].node, graph.nodes[id].kind or Kind
        edges = (e for e in inner.template.edges if e.target == id and not e.closes_loop)
        sources = [self._rows[edge.source] for edge in edges if edge.source in self._rows]
        loops = [loop.target for loop in graph.loops_around(id)]
        place = node_fields(inner.name_of(id)) | {"parent": self._planner.id, "retries": 0}
        place |= {"rounds": [1] * len(loops), "loops": loops or None}
        row = place | {"after": self._predecessors(id, sources), "isRemoved": None}
        yield "nodes", inner.name_of(id), {"isRemoved": None}
        if self._left_out and not graph.is_live(id):
            why = self._left_out.get(id, "It follows a branch that was left out.")
            line = {"text": why, "tone": "left-out"}
            yield "steps", self._rows[id], row | line | {"status": "skipped"}
            yield "nodes", inner.name_of(id), line
        else:
            # A prompt ends with its own words, after what it is told of the task.
            summary = " ".join(kind.summary(node.settings).rpartition("\n\n")[2].split())
            line = {"text": summary[:LINE_LENGTH], "tone": "summary"}
            yield "steps", self._rows[id], row | line | {"status": "planned"}

    def _predecessors(self, node: str, sources: list[str]) -> list[str]:
        editor = [self._added_by[node]] if node in self._added_by else []
        between = self._run.steps[editor[0]].after if editor else ()
        return [*(id for id in dict.fromkeys(sources) if id not in between), *editor] or [
            self._origin
        ]
