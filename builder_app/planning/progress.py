"""How far a planner's graph has come, read from its steps."""

from collections.abc import Callable, Mapping, Sequence

from builder_app.planning.rules import NodeHistory, Rules
from builder_app.template.schema import ERROR, Node, Template
from builder_app.trace.step import Step
from builder_app.values.json_text import to_json, to_text

MAX_IDLE_EDITS = 2
"""Editing stops after this many edits in a row that led to no new result."""
MAX_RESULT_CHARACTERS = 1_200
MAX_CAUSE_CHARACTERS = 400


class GraphProgress:
    def __init__(self, graph: Template, rules: Rules, steps: Sequence[Step]) -> None:
        """`steps` are those directly inside the planner's."""
        self._graph, self._rules, self._steps = graph, rules, steps
        self._own = [each for each in steps if not each.part and each.local_node in graph.nodes]
        self.latest = {step.local_node: step for step in self._own}

    def history(self, used: Mapping[str, Node]) -> NodeHistory:
        finished = {step.local_node: step.port for step in self._own if step.is_finished}
        failed = (step.local_node for step in self._steps if _has_failed(step) and not step.part)
        return NodeHistory(finished, frozenset(failed), used)

    def is_dead_end(self, step: Step) -> bool:
        """The step left by a port that has no edge, though another of its ports has one."""
        edges = [e for e in self._graph.edges if e.source == step.local_node and e.port != ERROR]
        return bool(step.port not in (None, ERROR, *(edge.port for edge in edges)) and edges)

    def is_objection(self, step: Step) -> bool:
        """A dead end that no person chose. No model is asked to get around a person's refusal."""
        return self.is_dead_end(step) and not step.answers

    def blockers(self, objects: Callable[[Step], bool]) -> list[Step]:
        return [step for step in self.latest.values() if _has_failed(step) or objects(step)]

    def last_steps(self) -> list[Step]:
        ids = (edge.source for edge in self._graph.edges if edge.target == self._rules.end)
        return [step for id in dict.fromkeys(ids) if (step := self.latest.get(id)) and step.port]

    def has_result(self) -> bool:
        ways = {(e.source, e.port) for e in self._graph.edges if e.target == self._rules.end}
        return any((step.local_node, step.port) in ways for step in self.latest.values())

    def is_stuck(self) -> bool:
        edits = [s for s in self._steps if s.decision and s.decision.act == "edit"]
        edits = [s for s in edits if s.decision and s.decision.verdict == "accepted"]
        if len(edits) < MAX_IDLE_EDITS:
            return False
        since = self._steps.index(edits[-MAX_IDLE_EDITS])
        earlier, later = (
            {to_json(step.output) for step in steps if step.status == "succeeded" and not step.part}
            for steps in (self._steps[:since], self._steps[since:])
        )
        return later <= earlier

    def cause_of(self, step: Step) -> str:
        if step.error:
            return _cut(f"{step.local_node} failed: {step.error}", MAX_CAUSE_CHARACTERS)
        remark = step.output.get("feedback") or step.output.get("comment") or ""
        cause = f"{step.local_node} left by '{step.port}', which leads nowhere. {to_text(remark)}"
        return _cut(cause.strip(), MAX_CAUSE_CHARACTERS)

    def notes(self) -> dict[str, str]:
        """What became of each node, in words for the model."""
        notes = {id: "skipped" for id, step in self.latest.items() if step.status == "skipped"}
        for id, step in self.latest.items():
            if step.port:
                filled = {k: v for k, v in step.output.items() if v not in (None, "", [], {})}
                filled.pop("reasoning", None)
                notes[id] = f"finished with {_cut(to_json(filled), MAX_RESULT_CHARACTERS)}"
        return notes


def _has_failed(step: Step) -> bool:
    return step.status == "failed" and not step.port


def _cut(text: str, length: int) -> str:
    """`truncated` cuts one character sooner, which would change the requests of saved tests."""
    return text if len(text) <= length else f"{text[:length]}…"
