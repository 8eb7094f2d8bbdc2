"""How a backtest's run differs from the past run that it repeats.

A `Change` is stored, so a field once released stays. It holds no user's text: that stays in the two
runs, and goes when they are deleted.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Literal

from builder_app.dataclass import dataclass
from builder_app.lab.report.measures import measure
from builder_app.lazy_model import LazyModel
from builder_app.trace.comparing.diff import ComparedField, RunDiff, compared_fields
from builder_app.trace.ids import NodePath
from builder_app.trace.payloads import Usage
from builder_app.trace.recording import decisive_arguments, tool_call_digest
from builder_app.trace.run import Run
from builder_app.trace.step import Step, ToolCall

Outcome = Literal["same", "changed", "mended", "broken", "still_failing", "not_recorded"]
WriteVerdict = Literal["changed", "added", "dropped"]


class PortChange(LazyModel):
    """A node that was left by another port."""

    node: str
    before: str
    after: str


class Change(LazyModel):
    past: str
    outcome: Outcome
    outputs: list[str] = []
    """The names of those that differ."""
    node: str = ""
    """Where the run failed or lacked a recording. If it was mended, where it used to fail."""
    turns: list[PortChange] = []
    edges_gained: list[str] = []
    edges_lost: list[str] = []
    """As `source:port:target`. Both are empty unless the run took another path."""
    writes: list[tuple[str, WriteVerdict]] = []
    """By node."""
    before: Usage = Usage()
    """Without its abandoned guesses, since a backtest makes none to compare them with."""
    after: Usage = Usage()
    """What the draft would have spent with nothing reused."""
    scores_before: list[float] = []

    @property
    def has_other_result(self) -> bool:
        return self.outcome in ("changed", "mended", "broken")

    @property
    def took_other_path(self) -> bool:
        return bool(self.turns or self.edges_gained or self.edges_lost)

    def with_ids(self, new_id: Callable[[str], str]) -> "Change":
        """With each node under the id that the draft gives it."""

        def edge(id: str) -> str:
            source, *port, target = id.split(":")
            return ":".join([new_id(source), *port, new_id(target)])

        renamed = {
            "node": new_id(self.node),
            "turns": [each.model_copy(update={"node": new_id(each.node)}) for each in self.turns],
            "edges_gained": list(map(edge, self.edges_gained)),
            "edges_lost": list(map(edge, self.edges_lost)),
            "writes": [(new_id(node), verdict) for node, verdict in self.writes],
        }
        return self.model_copy(update=renamed)


@dataclass(frozen=True)
class WriteDiff:
    step: Step
    before: ToolCall | None
    after: ToolCall | None

    @property
    def verdict(self) -> WriteVerdict:
        return "changed" if self.before and self.after else "added" if self.after else "dropped"

    @property
    def fields(self) -> list[ComparedField]:
        a, b = (decisive_arguments(c.arguments) if c else {} for c in (self.before, self.after))
        return list(compared_fields("request", a, b))


def change_between(past: Run, new: Run) -> Change:
    at_fault = new if new.status != "succeeded" else past
    step = at_fault.steps.get(at_fault.failed_step or "")
    node = step.node if step else ""
    if new.status == "stopped" and not new.limit:
        return Change(past=past.id, outcome="not_recorded", node=node)
    outputs = [each.name for each in RunDiff(past, new).outputs if each.differs]
    change = Change(
        past=past.id,
        outcome=_outcome(past, new, is_changed=bool(outputs)),
        outputs=outputs,
        node=node,
        turns=list({each.model_dump_json(): each for each in _turns(past, new)}.values()),
        writes=[(each.step.node, each.verdict) for each in changed_writes(past, new)],
        before=sum((step.usage for step in past.steps.values()), Usage()),
        after=sum(_saved(past, new), new.usage),
    )
    if change.turns or _ran_other_nodes(past, new):
        before, after = measure(past).edges.keys(), measure(new).edges.keys()
        change.edges_gained, change.edges_lost = sorted(after - before), sorted(before - after)
    return change


def changed_writes(past: Run, new: Run) -> list[WriteDiff]:
    """A write that only moved to another step is no change."""
    before = dict(_writes(past))
    kept = {id for id, step in new.steps.items() if step.reused and id in past.steps}
    after = {place: call for place, call in before.items() if place[0] in kept} | dict(_writes(new))
    dropped, added = _unmatched(before, after), _unmatched(after, before)
    for at in dropped.keys() & added.keys():
        # Of a message in several parts, a rehearsal ends at the first that differs.
        part = past.steps[at[0]].last_tool_call(added[at].key)
        if part and decisive_arguments(part.arguments) != decisive_arguments(added[at].arguments):
            dropped[at] = part
    return [
        WriteDiff((new if at in added else past).steps[at[0]], dropped.get(at), added.get(at))
        for at in dropped | added
    ]


Place = tuple[str, str]
"""A call's step and tool."""


def _writes(run: Run) -> Iterator[tuple[Place, ToolCall]]:
    for step in run.steps.values():
        yield from (((step.id, c.tool), c) for c in step.tool_calls if c.effect != "read")


def _unmatched(own: dict[Place, ToolCall], others: dict[Place, ToolCall]) -> dict[Place, ToolCall]:
    spare = Counter(tool_call_digest(call.tool, call.arguments) for call in others.values())
    found: dict[Place, ToolCall] = {}
    for place, call in own.items():
        spare[digest := tool_call_digest(call.tool, call.arguments)] -= 1
        if spare[digest] < 0:
            found[place] = call
    return found


def _outcome(past: Run, new: Run, *, is_changed: bool) -> Outcome:
    if past.status == "succeeded":
        return "broken" if new.status != "succeeded" else "changed" if is_changed else "same"
    return "mended" if new.status == "succeeded" else "still_failing"


def _turns(past: Run, new: Run) -> Iterator[PortChange]:
    for id, step in new.steps.items():
        then = past.steps.get(id)
        if then and then.port and step.port and then.port != step.port and not step.part:
            yield PortChange(node=step.node, before=then.port, after=step.port)


def _ran_other_nodes(past: Run, new: Run) -> bool:
    """As after an edge was moved. A node that was only added or removed is no other path."""
    if past.status != "succeeded" or new.status != "succeeded":
        return False
    before, after = (
        {NodePath(s.node).outermost for s in run.steps.values() if s.status != "skipped"}
        for run in (past, new)
    )
    return bool((before ^ after) & past.template.nodes.keys() & new.template.nodes.keys())


def _saved(past: Run, new: Run) -> Iterator[Usage]:
    """What the past run paid for each step and call that the new one took from it."""
    for id in new.steps.keys() & past.steps.keys():
        step, then = new.steps[id], past.steps[id]
        if step.reused:
            yield then.usage
        taken = {call.key for call in (*step.calls, *step.tool_calls) if call.is_from_recording}
        yield from (call.usage for call in then.calls if call.key in taken)
        yield from (Usage(usd=call.usd) for call in then.tool_calls if call.key in taken)
