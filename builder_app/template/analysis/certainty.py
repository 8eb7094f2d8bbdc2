"""What must have happened by the time a node runs. The warnings about missing values rest on it."""

from collections.abc import Callable
from functools import reduce
from operator import and_, or_

from builder_app.template.analysis.structure import Structure
from builder_app.template.schema import Edge


class Certainty:
    def __init__(
        self,
        structure: Structure,
        joins_all: Callable[[str], bool],
        has_one_port: Callable[[str], bool],
    ) -> None:
        self._structure, self._joins_all, self._has_one_port = structure, joins_all, has_one_port
        self._port_bit: dict[tuple[str, str], int] = {}
        self._facts: dict[str | None, int] = {None: 0}
        """For each node, the nodes that ran and the ports that were taken whenever it runs."""
        for id in filter(structure.live.__contains__, structure.order):
            ways = [self._facts[edge.source] | self._bit(edge) for edge in self._entries(id)]
            known = reduce(or_ if joins_all(id) else and_, ways) if len(ways) > 1 else sum(ways)
            self._facts[id] = known | structure.bit[id]

    def has_run(self, node: str, when: str | None) -> bool:
        """Whether `node` has run whenever `when` runs, or for None whenever its graph has run."""
        if node not in self._structure.live:
            return False
        facts = self._facts[when]
        pending, seen = [node], {node}
        while pending:
            id = pending.pop()
            if facts & self._structure.bit[id] or id in self._structure.starts:
                return True
            entries = self._entries(id)
            if self._joins_all(id) and len(entries) > 1:
                if all(self.is_taken(edge, when) for edge in entries):
                    return True
                continue
            for edge in entries:
                if facts & self._bit(edge):
                    return True
                if self._has_one_port(edge.source) and edge.source not in seen:
                    seen.add(edge.source)
                    pending.append(edge.source)
        return False

    def is_taken(self, edge: Edge, when: str | None) -> bool:
        if self._facts[when] & self._bit(edge):
            return True
        return self._has_one_port(edge.source) and self.has_run(edge.source, when)

    def _entries(self, id: str) -> list[Edge]:
        structure = self._structure
        return [
            edge
            for edge in structure.incoming[id]
            if edge.source in structure.live and (structure.can_start(edge) or self._joins_all(id))
        ]

    def _bit(self, edge: Edge) -> int:
        if self._has_one_port(edge.source):
            return self._structure.bit[edge.source] if edge.source in self._structure.live else 0
        fresh = 1 << (len(self._structure.bit) + len(self._port_bit))
        return self._port_bit.setdefault((edge.source, edge.port), fresh)
