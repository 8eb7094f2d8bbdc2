"""A template with its kinds looked up: each node's container, ports, outputs and what it can read.

It works on any draft. The checker reports what it finds wrong, the compiler plans a run from it,
and the canvas asks it for ports, loops and the references that are valid at a node.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import field, replace
from functools import cache, cached_property, partial
from typing import NamedTuple, TypeVar

from builder_app.dataclass import dataclass
from builder_app.template.analysis.certainty import Certainty
from builder_app.template.analysis.coexistence import Coexistence
from builder_app.template.analysis.structure import Loop, Round, Structure, StructureError
from builder_app.template.expressions.builtin_names import builtin_types
from builder_app.template.expressions.expression import strings_in
from builder_app.template.expressions.syntax import Path
from builder_app.template.expressions.types import type_of_setting
from builder_app.template.json_paths import pick
from builder_app.template.kinds import (
    Catalogue,
    Kind,
    OnDemand,
    Settings,
    Verbatim,
    markers,
    read_after_body,
)
from builder_app.template.outputs import Outputs, resolve
from builder_app.template.problems import Problem, Refusal
from builder_app.template.roles import EndsRun, HoldsNodes, RunsWorkflow, StartsRun, has_role
from builder_app.template.schema import ERROR, EXHAUSTED, Graph, Location, Node, Template
from builder_app.template.subflows import find_workflow, outputs_of, subflow_name
from builder_app.template.tools import TOOLS, MayBeTool, kinds_in, verbatim_in
from builder_app.values.value_type import ANY, RECORD, TEXT, ValueType, common_type, record_of

MAX_TYPE_CHAIN = 16
"""How many nodes a type is followed back through at once. Python's stack sets the limit."""

_EVALUATED = OnDemand()

T = TypeVar("T")


@dataclass
class PlacedNode:
    """A node with its id, its kind, its container and its location in the file."""

    id: str
    node: Node
    kind: type[Kind] | None
    container: str | None
    location: Location
    tools: Mapping[str, type[MayBeTool] | None] = field(default_factory=dict)
    """The kind of each of its tools."""
    _expressions: list[tuple[Location, str, OnDemand]] | None = field(
        default=None, init=False, repr=False, compare=False
    )

    @property
    def title(self) -> str:
        return str(self.node.settings.get("title") or self.id)

    def kind_at(self, location: Location) -> type[Kind] | None:
        """The kind whose setting that is: its own, or one of its tools'."""
        return self.tools[str(location[1])] if self._is_in_tool(location) else self.kind

    def expressions(self) -> Sequence[tuple[Location, str, OnDemand]]:
        """Each string that is evaluated, with where it is among the settings and how it is read."""
        if self._expressions is None:
            self._expressions = list(self._find_expressions())
        return self._expressions

    def _find_expressions(self) -> Iterator[tuple[Location, str, OnDemand]]:
        marked = markers(self.kind) if self.kind else {}
        for location, source in strings_in(self.node.settings):
            marker = marked.get(str(location[0])) or _EVALUATED
            if self._is_in_tool(location) and location[2] in verbatim_in(self.kind_at(location)):
                continue
            if not isinstance(marker, Verbatim):
                yield location, source, marker

    def locate(self, problem: Problem, *where: str | int) -> Problem:
        """The problem attached to this node, and to the setting at `where` if one is given."""
        setting, location = ".".join(map(str, where)) or None, (*self.location, *where)
        return replace(problem, node=self.id, setting=setting, location=location)

    def _is_in_tool(self, location: Location) -> bool:
        return len(location) > 2 and location[0] == TOOLS and location[1] in self.tools


class Visibility(NamedTuple):
    """Which of another node's values a node can read."""

    round: Round | None
    """None for a container seen from inside, which gives its item rather than its outputs."""
    via: str
    """The reader, or the container of it that is in the other node's graph."""


class _Inference:
    """The state of working out types, which an analysis shares with those of its sub-workflows."""

    def __init__(self) -> None:
        self.subflows: dict[str | None, Mapping[str, ValueType]] = {}
        self._pending: list[tuple[int, Location]] = []

    def nested(self, placed: PlacedNode, where: Location, infer: Callable[[], T]) -> T | None:
        """None if it depends on itself, as in a loop, or on too long a chain of others."""
        if (key := (id(placed), where)) in self._pending or len(self._pending) >= MAX_TYPE_CHAIN:
            return None
        self._pending.append(key)
        try:
            return infer()
        finally:
            self._pending.pop()


class Analysis:
    def __init__(self, template: Template, catalogue: Catalogue) -> None:
        self.template, self.catalogue = template, catalogue
        self.builtins = builtin_types(template)
        self.nodes: dict[str, PlacedNode] = {}
        self.duplicates: list[PlacedNode] = []
        for id, node, container in template.walk():
            base = self.nodes[container].location if container else ()
            kind = catalogue.get(node.kind)
            tools = kinds_in(kind, node.settings, catalogue)
            placed = PlacedNode(id, node, kind, container, (*base, "nodes", id), tools)
            if self.nodes.setdefault(id, placed) is not placed:
                self.duplicates.append(placed)
        self.graphs = list(template.graphs())
        self._kinds = {placed.kind for placed in self.nodes.values()}
        self.structures: dict[str | None, Structure] = {}
        """By container, for each graph whose edges keep the rules."""
        self.structure_errors: dict[str | None, StructureError] = {}
        for container, graph in [] if self.duplicates else self.graphs:
            try:
                self.structures[container] = self._structure(container, graph)
            except StructureError as fault:
                self.structure_errors[container] = fault
        self._certainties: dict[str | None, Certainty] = {}
        self._coexistence: dict[str | None, Coexistence] = {}
        self._workflows: dict[str, Template] = {}
        self._declared: dict[tuple[str, bool], Outputs | None] = {}
        self._outputs: dict[tuple[str, bool], Mapping[str, ValueType] | None] = {}
        self._inference = _Inference()

    def workflow(self, name: str) -> Template:
        """Read once, so that what is checked is what runs. Raises Refusal."""
        if name not in self._workflows:
            self._workflows[name] = find_workflow(self.catalogue, name)
        return self._workflows[name]

    def subflow_of(self, id: str) -> Template | None:
        """The saved workflow that a sub-workflow node runs, if it can be found."""
        return self.subflow_for(self.nodes[id].kind, self.nodes[id].node.settings)

    def subflow_for(self, kind: type[Kind] | None, settings: Settings) -> Template | None:
        with suppress(Refusal):
            if name := subflow_name(kind, settings):
                return self.workflow(name)
        return None

    def with_role(self, role: type) -> list[PlacedNode]:
        kinds = {kind for kind in self._kinds if has_role(kind, role)}
        return [placed for placed in self.nodes.values() if placed.kind in kinds]

    def ports(self, id: str) -> tuple[str, ...]:
        """The kind's ports, then `exhausted` if the node closes a loop, then `error`."""
        extra = (EXHAUSTED, ERROR) if id in self._loop_sources else (ERROR,)
        return (*self.own_ports(id), *extra)

    def own_ports(self, id: str) -> tuple[str, ...]:
        """The ports that its kind declares, without `error` and `exhausted`."""
        placed = self.nodes[id]
        return placed.kind.ports(placed.node.settings) if placed.kind else ()

    def declared_outputs(self, id: str, *, from_inside: bool = False) -> Outputs | None:
        """With their types not yet worked out. None if any name may turn out to be right."""
        if (id, from_inside) not in self._declared:
            declared = self._own_outputs(self.nodes[id], from_inside)
            if declared is not None and not from_inside:
                declared = {**declared, ERROR: declared.get(ERROR, TEXT)}
            self._declared[id, from_inside] = declared
        return self._declared[id, from_inside]

    def outputs(self, id: str, *, from_inside: bool = False) -> Mapping[str, ValueType] | None:
        """Each output's type by its name, or None if any name may turn out to be right."""
        if (id, from_inside) not in self._outputs:
            declared = self.declared_outputs(id, from_inside=from_inside)
            types = None if declared is None else self._resolved(self.nodes[id], declared)
            self._outputs[id, from_inside] = types
        return self._outputs[id, from_inside]

    def run_outputs(self) -> dict[str, ValueType]:
        """The type of each output of a run, whichever output node gives it."""
        types: dict[str, list[ValueType]] = {}
        for end in self.with_role(EndsRun):
            for name, type in self._resolved(end, self._own_outputs(end, False) or {}).items():
                types.setdefault(name, []).append(type)
        return {name: common_type(each) for name, each in types.items()}

    def type_at(self, reader: str, path: Path, *, after_body: bool = False) -> ValueType:
        """The type of what a node reads by this path. `any` if the path leads nowhere."""
        root = str(path[0])
        values = self.builtins.get(root)
        if root in self.nodes and (seen := self.visibility(root, reader, after_body=after_body)):
            values = self.outputs(root, from_inside=seen.round is None)
        if len(path) == 1:
            return record_of(values, ANY) if values else RECORD
        type = (values or {}).get(str(path[1]), ANY)
        for key in path[2:]:
            type = type.at(key) or ANY
        return type

    def visibility(self, id: str, reader: str, *, after_body: bool = False) -> Visibility | None:
        """How `reader` sees the node `id`, or None if it may not read it.

        With `after_body`, the reader is a container, looking back at one pass through its nodes.
        """
        parent = self.nodes[id].container
        if after_body and reader in (id, parent):
            return Visibility(None if reader == id else Round.LATEST, reader)
        via = reader
        while (container := self.nodes[via].container) != parent:
            if container is None:
                return None
            via = container
        if via == id and via != reader:
            return Visibility(None, via)
        structure = self.structures.get(parent)
        # While the edges are broken nothing is known to be upstream, so every read is allowed.
        round = structure.visible_round(id, via) if structure else Round.LAST
        return Visibility(round, via) if round else None

    def readable(self, reader: str, *, after_body: bool = False) -> dict[Path, ValueType]:
        """Every reference that is valid at a node, the fields of records included."""
        roots: dict[str, Mapping[str, ValueType]] = {}
        for id in self.nodes:
            if visibility := self.visibility(id, reader, after_body=after_body):
                roots[id] = self.outputs(id, from_inside=visibility.round is None) or {}
        return {
            (root, name, *path): type
            for root, values in (roots | self.builtins).items()
            for name, whole in values.items()
            for path, type in [((), whole), *whole.paths()]
            if 0 not in path
        }

    def loops_around(self, id: str) -> list[Loop]:
        """Outermost first, and only those inside its own container."""
        structure = self.structures.get(self.nodes[id].container)
        return structure.loops_around[id] if structure else []

    def is_live(self, id: str) -> bool:
        container = self.nodes[id].container
        structure = self.structures.get(container)
        return (not structure or id in structure.live) and (
            not container or self.is_live(container)
        )

    def certainty(self, container: str | None) -> Certainty:
        if container not in self._certainties:
            structure = self.structures[container]
            may_fail = {edge.source for edge in structure.edges if edge.port == ERROR}

            @cache
            def has_one_port(id: str) -> bool:
                return len(self.ports(id)) == 2 and id not in may_fail

            self._certainties[container] = Certainty(structure, self.joins_all, has_one_port)
        return self._certainties[container]

    def can_both_run(self, one: str, other: str) -> bool:
        """For two nodes of one graph. False if they need different ports of some node."""
        container = self.nodes[one].container
        if container not in self._coexistence:
            self._coexistence[container] = Coexistence(self.structures[container], self.joins_all)
        return self._coexistence[container].can_both_run(one, other)

    def joins_all(self, id: str) -> bool:
        return self.nodes[id].node.settings.get("join") == "all"

    @cached_property
    def _loop_sources(self) -> set[str]:
        edges = (edge for _, graph in self.graphs for edge in graph.edges)
        return {edge.source for edge in edges if edge.closes_loop}

    def _own_outputs(self, placed: PlacedNode, from_inside: bool) -> Outputs | None:
        """Without the `error` that every node has."""
        kind, settings = placed.kind, placed.node.settings
        if not kind:
            return None
        if from_inside:
            return kind.body_values(settings) if issubclass(kind, HoldsNodes) else {}
        is_subflow = has_role(kind, RunsWorkflow)
        return self._subflow_outputs(placed) if is_subflow else kind.outputs(settings)

    def _resolved(self, placed: PlacedNode, declared: Outputs) -> dict[str, ValueType]:
        def type_at(after_body: bool, path: Path) -> ValueType:
            if path[0] == "vars":  # A node may set one to a value of any type.
                return ANY
            return self.type_at(placed.id, path, after_body=after_body)

        def type_of(where: Location) -> ValueType:
            setting = pick(placed.node.settings, where)
            after_body = where[0] in read_after_body(placed.kind or Kind)
            infer = partial(type_of_setting, setting, partial(type_at, after_body))
            return self._inference.nested(placed, where, infer) or ANY

        return resolve(declared, type_of)

    def _subflow_outputs(self, placed: PlacedNode) -> Mapping[str, ValueType] | None:
        if not (template := self.subflow_of(placed.id)):
            return None
        known, name = self._inference.subflows, subflow_name(placed.kind, placed.node.settings)
        if name not in known:
            # Set first, since a draft may run itself.
            known[name] = dict.fromkeys(outputs_of(template, self.catalogue), ANY)
            inner = Analysis(template, self.catalogue)
            inner._inference = self._inference
            known[name] = self._inference.nested(placed, (), inner.run_outputs) or known[name]
        return known[name]

    def _structure(self, container: str | None, graph: Graph) -> Structure:
        edges = [e for e in graph.edges if e.source in graph.nodes and e.target in graph.nodes]
        if container is None:
            starts = {placed.id for placed in self.with_role(StartsRun)}
        else:
            starts = graph.nodes.keys() - {edge.target for edge in edges if not edge.closes_loop}
        return Structure(graph.nodes, edges, starts)
