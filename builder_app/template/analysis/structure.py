"""The structure of one graph: its loops, what is upstream of what, and which nodes can ever run.

Sets of nodes are bit masks, so that "is A upstream of B" stays cheap with 10,000 nodes.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import field
from enum import Enum, auto
from graphlib import CycleError, TopologicalSorter

from builder_app.dataclass import dataclass
from builder_app.template.schema import Edge


@dataclass(eq=False)
class Loop:
    target: str
    edges: list[Edge]
    """The edges that close it."""
    mask: int
    body: list[str] = field(default_factory=list)


Unit = str | Loop
"""What the scheduler starts as a whole: a node, by its id, or a loop."""


class Round(Enum):
    """Which of a node's steps a reader sees."""

    LAST = auto()
    """The one in this round, or in the last round of a loop that has ended."""
    LATEST = auto()
    """The most recent that ran, in a loop that has ended."""
    PREVIOUS = auto()
    """The one in the round before this."""


class StructureError(Exception):
    def __init__(self, code: str, edge: Edge, message: str, suggestion: str) -> None:
        super().__init__(message)
        self.code, self.edge, self.message, self.suggestion = code, edge, message, suggestion


class Structure:
    def __init__(self, nodes: Iterable[str], edges: Sequence[Edge], starts: Iterable[str]) -> None:
        """Raises StructureError if the edges break the rules for cycles and loops."""
        self.edges = edges
        self.bit = {id: 1 << index for index, id in enumerate(nodes)}
        self.incoming: dict[str, list[Edge]] = {id: [] for id in self.bit}
        """Without loop edges."""
        self.outgoing: dict[str, list[Edge]] = {id: [] for id in self.bit}
        self._links: dict[tuple[str, str], None] = {}
        """Each source and target that an edge joins, but for loop edges."""
        for edge in edges:
            source, target = edge.source, edge.target
            self.outgoing[source].append(edge)
            if not edge.closes_loop:
                self.incoming[target].append(edge)
                self._links[source, target] = None
        self.upstream = dict.fromkeys(self.bit, 0)
        self.order = self._follow_links()
        self.loops = self._find_loops()
        self.loops_around: dict[str, list[Loop]] = {id: [] for id in self.bit}
        """Outermost first."""
        self._nest_loops()
        self.waits_for = self._order_units()
        self.starts = frozenset(starts)
        self.live = self._reachable()

    def is_upstream(self, node: str, of: str) -> bool:
        return bool(self.upstream[of] & self.bit[node])

    def holds(self, loop: Loop, node: str) -> bool:
        return bool(loop.mask & self.bit[node])

    def can_start(self, edge: Edge) -> bool:
        """False for an edge that enters a loop anywhere but at its target."""
        if not self.loops_around[edge.target]:
            return True
        entered = (loop for loop in self.loops_around[edge.target] if loop.target != edge.target)
        return all(self.holds(loop, edge.source) for loop in entered)

    def visible_round(self, node: str, reader: str) -> Round | None:
        """How `reader` sees `node`, or None if it may not read it."""
        if self.is_upstream(node, reader):
            return Round.LAST
        shared, unit, _ = self._separate(node, reader)
        if isinstance(unit, Loop) and unit.mask & self.upstream[reader]:
            return Round.LATEST
        return Round.PREVIOUS if shared else None

    def _separate(self, a: str, b: str) -> tuple[Loop | None, Unit, Unit]:
        """The innermost loop that holds both nodes, and the unit of each directly inside it."""
        path_a: list[Unit] = [*self.loops_around[a], a]
        path_b: list[Unit] = [*self.loops_around[b], b]
        shared = [loop for loop in self.loops_around[a] if self.holds(loop, b)]
        return shared[-1] if shared else None, path_a[len(shared)], path_b[len(shared)]

    def _follow_links(self) -> list[str]:
        """Fills in `upstream`, and gives the nodes with each after all that lead to it."""
        followers: dict[str, list[str]] = defaultdict(list)
        waits = dict.fromkeys(self.bit, 0)
        for source, target in self._links:
            followers[source].append(target)
            waits[target] += 1
        order = [id for id, count in waits.items() if not count]
        for id in order:
            for follower in followers[id]:
                self.upstream[follower] |= self.upstream[id] | self.bit[id]
                waits[follower] -= 1
                if not waits[follower]:
                    order.append(follower)
        if len(order) < len(self.bit):
            self._refuse_cycle()
        return order

    def _refuse_cycle(self) -> None:
        sorter = TopologicalSorter[str](dict.fromkeys(self.bit, ()))
        for source, target in self._links:
            sorter.add(target, source)
        try:
            sorter.prepare()
        except CycleError as error:
            cycle = error.args[1][:-1]
            raise StructureError(
                "cycle",
                next(edge for edge in self.incoming[cycle[0]] if edge.source == cycle[-1]),
                f"These nodes form a cycle with no limit: {' → '.join([*cycle, cycle[0]])}.",
                f"To make it a loop, set max_rounds on the edge from {cycle[-1]} to {cycle[0]}.",
            ) from None

    def _find_loops(self) -> list[Loop]:
        by_target: dict[str, Loop] = {}
        for edge in (edge for edge in self.edges if edge.closes_loop):
            source, target = edge.source, edge.target
            if source != target and not self.is_upstream(target, source):
                raise StructureError(
                    "not-a-loop",
                    edge,
                    f"The edge from {source} to {target} has max_rounds, but closes no loop: "
                    f"nothing leads from {target} to {source}.",
                    "Connect them, or remove max_rounds.",
                )
            loop = by_target.setdefault(target, Loop(target, [], 0))
            loop.edges.append(edge)
            loop.mask |= self._between(target, source)
        for loop in by_target.values():
            loop.body = [id for id in self.order if self.holds(loop, id)]
        return sorted(by_target.values(), key=lambda loop: -len(loop.body))

    def _between(self, first: str, last: str) -> int:
        mask, pending = self.bit[first], [last]
        while pending:
            if not mask & self.bit[id := pending.pop()] and self.is_upstream(first, id):
                mask |= self.bit[id]
                pending += (edge.source for edge in self.incoming[id])
        return mask

    def _nest_loops(self) -> None:
        for loop in self.loops:
            for id in loop.body:
                around = self.loops_around[id]
                if around and loop.mask & ~around[-1].mask:
                    raise StructureError(
                        "loops-overlap",
                        loop.edges[0],
                        f"The loops back to {around[-1].target} and to {loop.target} overlap: "
                        f"both hold {id}, but neither is inside the other.",
                        "Put one wholly inside the other, or keep them apart.",
                    )
                around.append(loop)

    def _order_units(self) -> dict[Unit, set[Unit]]:
        waits_for: dict[Unit, set[Unit]] = defaultdict(set)
        for ends in self._links:
            before, after = self._separate(*ends)[1:] if self.loops else ends
            waits_for[after].add(before)
        try:
            TopologicalSorter(waits_for if len(self.loops) > 1 else {}).prepare()
        except CycleError as error:
            stuck = [unit for unit in error.args[1][:-1] if isinstance(unit, Loop)]
            raise StructureError(
                "loops-deadlock",
                stuck[0].edges[0],
                f"The loops back to {' and '.join(loop.target for loop in stuck)} wait for each "
                "other, since a loop starts only when all edges into it are settled.",
                "Remove one of the edges between them.",
            ) from None
        return dict(waits_for)

    def _reachable(self) -> set[str]:
        live = self.bit.keys() & self.starts
        for id in filter(live.__contains__, self.order):
            for edge in self.outgoing[id]:
                if not edge.closes_loop and self.can_start(edge):
                    live.add(edge.target)
        return live
