"""The compiler: turns a checked template into nested scopes, each a DAG.

A loop is one unit of the scope around it, and its body is a scope of its own. So is the body of a
container. All graph theory happens here, never per step.
"""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json

from builder_app.dataclass import dataclass
from builder_app.template.analysis import structure
from builder_app.template.analysis.asked_value import AskedValue, asked_value
from builder_app.template.analysis.connections import connection_revisions, described_tools
from builder_app.template.analysis.overview import Analysis, PlacedNode
from builder_app.template.analysis.reads import chat_paths, paths_read, paths_to_rows, references_in
from builder_app.template.analysis.speculation import SPECULATE, Speculation, speculation_of
from builder_app.template.analysis.structure import Round, Structure
from builder_app.template.analysis.variable_use import variables_written
from builder_app.template.check import check
from builder_app.template.check.connections import check_connections
from builder_app.template.expressions.expression import Reference, is_expression, parse
from builder_app.template.expressions.preparing import ready_to_evaluate
from builder_app.template.expressions.syntax import Path, format_path
from builder_app.template.inputs import InputField, fields_of
from builder_app.template.kinds import Kind, Retry, Settings, markers
from builder_app.template.problems import InvalidTemplate, Problem, errors_in, is_faulty
from builder_app.template.roles import (
    AsksConsent,
    EditsOwnGraph,
    EndsRun,
    HoldsNodes,
    Speculates,
    StartsRun,
    WritesVariables,
)
from builder_app.template.schema import Edge, Node, Template
from builder_app.template.shortcuts import (
    Shortcut,
    ShortcutQuestion,
    question_of,
    shortcut_of,
    why_retired,
)
from builder_app.template.subflows import reached_from, with_snapshot

if TYPE_CHECKING:
    from builder_app.engine.node_kind import NodeKind

_COMMON = frozenset(Kind.model_fields)
_NOT_DECISIVE = _COMMON | {SPECULATE}
_NO_COMMON_SETTINGS = Kind.model_construct()


@dataclass(eq=False)
class Scope:
    members: frozenset[str] = frozenset()
    """Its nodes, with those of its loops but not of its containers."""
    units: list["Unit"] = field(default_factory=list)
    waits: dict["Unit", int] = field(default_factory=dict)
    """How many units each one waits for."""
    followers: dict["Unit", list["Unit"]] = field(default_factory=dict)
    graph: Mapping[str, "PlannedNode"] = field(default_factory=dict, repr=False)
    """All the nodes of its plan."""

    @cached_property
    def speculations(self) -> list[tuple["PlannedNode", Speculation]]:
        nodes = (unit for unit in self.units if isinstance(unit, PlannedNode))
        return [(node, node.speculation) for node in nodes if node.speculation]


@dataclass(frozen=True)
class PlannedShortcut:
    setting: Shortcut
    question: ShortcutQuestion | None
    retired: str
    """Why it does not answer, if so."""


@dataclass(eq=False, slots=True)
class PlannedNode:
    id: str
    kind: "type[NodeKind]"
    settings: Mapping[str, Any]
    common: Kind
    """The settings that every kind has, which hold no expressions."""
    digest: bytes
    may_use_default_model: bool
    is_start: bool
    triggers: list[Edge]
    """The incoming edges that can start it."""
    entries: list[Edge]
    """All incoming edges from nodes that can run, but for loop edges."""
    ports: set[str] = field(default_factory=set)
    """The ports that have an edge."""
    loop_limits: dict[str, tuple[int, int]] = field(default_factory=dict)
    """For a port with a loop edge: the depth of that loop in the node's graph, and max_rounds."""
    evaluated: set[str] = field(default_factory=set)
    """The settings to evaluate before each attempt."""
    paths: dict[str, Path] = field(default_factory=dict)
    """What its expressions read, by how it is written."""
    subscripted: dict[str, list[Reference]] = field(default_factory=dict)
    """The paths that are read only through keys worked out at run time, as in `rows[i].name`."""
    rows: list[Path] = field(default_factory=list)
    """The paths by which it may read a file's `rows`."""
    rows_after_body: list[Path] = field(default_factory=list)
    reads: dict[str, Round | None] = field(default_factory=dict)
    reads_after_body: dict[str, Round | None] = field(default_factory=dict)
    body: Scope | None = None
    holds: set[str] = field(default_factory=set)
    """The nodes inside it, at any depth."""
    runs_workflows: bool = False
    uses_connections: bool = False
    writes: frozenset[str] = frozenset()
    """The variables that it changes."""
    collects_variables: bool = False
    drawn: Node | None = None
    """For `EditsOwnGraph` kinds, the node as it is in the template, with the nodes inside it."""
    asked: AskedValue | None = None
    """For `AsksConsent` kinds."""
    shortcut: PlannedShortcut | None = None
    speculation: Speculation | None = None

    @property
    def retry(self) -> Retry:
        return self.common.retry or Retry()


@dataclass(eq=False)
class PlannedLoop:
    target: PlannedNode
    edges: list[Edge]
    body: Scope


Unit = PlannedNode | PlannedLoop


@dataclass
class Plan:
    template: Template
    root: Scope
    nodes: dict[str, PlannedNode]
    fields: dict[str, InputField]
    ends: list[str]
    """The output nodes, in file order."""
    warnings: list[Problem]
    catalogue: Mapping[str, "type[NodeKind]"]
    """Of the saved workflows, it offers only those in `workflows`."""
    workflows: dict[str, Template]
    """The saved workflows that it may run, at any depth."""
    surroundings: list[str] = field(default_factory=list)
    """The containers around a node that is to run alone."""
    _inner: dict[bytes, "Plan"] = field(default_factory=dict, repr=False)

    def inner(self, template: Template) -> "Plan":
        """The plan of a template that runs inside a step, compiled once for all items."""
        if (key := to_json(template.to_document())) not in self._inner:
            self._inner[key] = compile_template(template, self.catalogue)
        return self._inner[key]

    def models(self, default: str, pinned: Collection[str] = ()) -> set[str]:
        """The models that a run may call, as far as that is known before it starts."""
        inner = (
            self.inner(each)._own_models(each.model or default) for each in self.workflows.values()
        )
        return self._own_models(default, pinned).union(*inner)

    @cached_property
    def speculations(self) -> list[tuple[str, Speculation]]:
        """Each with its node's id, also of the saved workflows that it may run."""
        inner = (
            self.inner(template)
            for template in self.workflows.values()
            if any(node.settings.get(SPECULATE) for _, node, _ in template.walk())
        )
        nodes = (node for plan in (self, *inner) for node in plan.nodes.values())
        return [(node.id, node.speculation) for node in nodes if node.speculation]

    def ensure_connected(self, pinned: Collection[str] = ()) -> None:
        """Raises InvalidTemplate, with every connection that a run needs and cannot use now."""
        if needy := {node.id for node in self._unpinned(pinned) if node.uses_connections}:
            problems = dict.fromkeys(check_connections(self._analysis))
            if missing := [each for each in errors_in(problems) if each.node in needy]:
                raise InvalidTemplate(missing)

    def described_tools(self) -> dict[str, Any]:
        if not any(node.uses_connections for node in self.nodes.values()):
            return {}
        return described_tools([self.template, *self.workflows.values()], self.catalogue)

    @cached_property
    def _analysis(self) -> Analysis:
        return Analysis(self.template, self.catalogue)

    def _unpinned(self, pinned: Collection[str]) -> list[PlannedNode]:
        spared = {id for pin in pinned if pin in self.nodes for id in (pin, *self.nodes[pin].holds)}
        return [node for id, node in self.nodes.items() if id not in spared]

    def _own_models(self, default: str, pinned: Collection[str] = ()) -> set[str]:
        nodes = self._unpinned(pinned)
        named = (name for node in nodes for name in node.kind.models(node.settings))
        return {name or default for name in named if not parse(name)}


def compile_template(template: Template, catalogue: Mapping[str, "type[NodeKind]"]) -> Plan:
    """Raises InvalidTemplate, with every problem, if any of them is an error."""
    analysis = Analysis(template, catalogue)
    return plan_nodes(analysis, catalogue, check(analysis), analysis.nodes)


def plan_nodes(
    analysis: Analysis,
    catalogue: Mapping[str, "type[NodeKind]"],
    problems: list[Problem],
    covered: Collection[str],
) -> Plan:
    """A plan in which only the covered nodes run.

    A missing connection is left to `ensure_connected`: a plan outlasts it, and a pin gets past it.
    """
    if is_faulty(problems):
        raise InvalidTemplate(problems)
    problems = [each for each in problems if each.severity == "warning"]
    nodes = {
        id: _plan_node(analysis, placed, catalogue[placed.node.kind])
        for id, placed in analysis.nodes.items()
        if id in covered
    }
    scopes = {
        container: _plan_scopes(shape, nodes) for container, shape in analysis.structures.items()
    }
    for node in _having(HoldsNodes, analysis, nodes):
        node.body = scopes.get(node.id, Scope())
    _plan_roles(analysis, nodes)
    for id, placed in reversed(analysis.nodes.items()):
        if id in nodes and placed.container and placed.container in nodes:
            nodes[placed.container].holds |= {id, *nodes[id].holds}
    fields = fields_of(analysis.template, catalogue) if _having(StartsRun, analysis, nodes) else {}
    ends = [node.id for node in _having(EndsRun, analysis, nodes)]
    workflows: dict[str, Template] = {}
    for id in (id for id, node in nodes.items() if node.runs_workflows):
        workflows |= _workflows_below(analysis, analysis.nodes[id])
    snapshot = with_snapshot(catalogue, workflows)
    return Plan(analysis.template, scopes[None], nodes, fields, ends, problems, snapshot, workflows)


def _having(role: type, analysis: Analysis, nodes: Mapping[str, PlannedNode]) -> list[PlannedNode]:
    return [nodes[placed.id] for placed in analysis.with_role(role) if placed.id in nodes]


def _trimmed(node: Node, covered: Collection[str]) -> Node:
    nodes = {id: _trimmed(each, covered) for id, each in node.nodes.items() if id in covered}
    edges = tuple(edge for edge in node.edges if {edge.source, edge.target} <= nodes.keys())
    return node.model_copy(update={"nodes": nodes, "edges": edges})


def _workflows_below(analysis: Analysis, placed: PlacedNode) -> dict[str, Template]:
    """The saved workflows that a node may run, at any depth."""
    named = list(placed.kind.workflows(placed.node.settings)) if placed.kind else []
    if not named:
        return {}
    return reached_from((name for _, name in named), analysis.catalogue, analysis.workflow)


def _plan_node(analysis: Analysis, placed: PlacedNode, kind: "type[NodeKind]") -> PlannedNode:
    """All that any node has. What goes with a role is added by `_plan_roles`."""
    id, settings = placed.id, placed.node.settings
    shape = analysis.structures[placed.container]
    entries = [edge for edge in shape.incoming[id] if edge.source in shape.live]
    workflows = _workflows_below(analysis, placed)
    revisions = connection_revisions(kind, settings, analysis.catalogue)
    common = {name: settings[name] for name in settings if name in _COMMON}
    learnt = shortcut_of(settings)
    shortcut = learnt and PlannedShortcut(
        learnt, question_of(analysis, id), why_retired(analysis, id)
    )
    # What retires a shortcut may lie outside its node, and its answers must not be reused then.
    retired = [shortcut.retired] if shortcut and shortcut.retired else []
    node = PlannedNode(
        id=id,
        kind=kind,
        settings=ready_to_evaluate(kind, settings),
        common=Kind.model_validate(common) if common else _NO_COMMON_SETTINGS,
        digest=_digest(placed, workflows.values(), [*revisions, *retired]),
        may_use_default_model=may_use_default_model(kind, settings),
        runs_workflows=bool(workflows),
        uses_connections=bool(revisions),
        shortcut=shortcut,
        is_start=id in shape.starts,
        triggers=list(filter(shape.can_start, entries)),
        entries=entries,
    )
    for edge in shape.outgoing[id]:
        node.ports.add(edge.port)
        if edge.max_rounds:
            depth = [loop.target for loop in shape.loops_around[id]].index(edge.target)
            node.loop_limits[edge.port] = depth, edge.max_rounds
    _plan_reads(analysis, placed, node)
    return node


def _plan_reads(analysis: Analysis, placed: PlacedNode, node: PlannedNode) -> None:
    has_keys = False
    for path in chat_paths(placed):
        node.paths[format_path(path)] = path
    for location, source, marker in placed.expressions():
        if location[0] not in markers(node.kind):
            node.evaluated.add(str(location[0]))
        is_late = marker.reads_body
        (node.rows_after_body if is_late else node.rows).extend(paths_to_rows(source))
        for reference in expression.references if (expression := parse(source)) else ():
            root = reference.root
            if root in analysis.nodes and (
                visibility := analysis.visibility(root, node.id, after_body=is_late)
            ):
                (node.reads_after_body if is_late else node.reads)[root] = visibility.round
            if is_late:
                node.collects_variables |= root == "vars"
            else:
                node.paths[str(reference)] = reference.path
            has_keys |= bool(reference.keys)
    if has_keys:
        node.subscripted = _subscripted(placed)


def _plan_roles(analysis: Analysis, nodes: Mapping[str, PlannedNode]) -> None:
    for node in _having(WritesVariables, analysis, nodes):
        node.writes = frozenset(variables_written(analysis.nodes[node.id]))
    for node in _having(AsksConsent, analysis, nodes):
        node.asked = asked_value(analysis, node.id)
    for node in _having(Speculates, analysis, nodes):
        node.speculation = speculation_of(analysis, node.id)
    for node in _having(EditsOwnGraph, analysis, nodes):
        node.drawn, node.subscripted = _trimmed(analysis.nodes[node.id].node, nodes), {}
        for path in paths_read(analysis, node.id):
            if (root := str(path[0])) in analysis.nodes and (
                visibility := analysis.visibility(root, node.id)
            ):
                node.paths[format_path(path)], node.reads[root] = path, visibility.round


def _subscripted(placed: PlacedNode) -> dict[str, list[Reference]]:
    by_name: dict[str, list[Reference]] = {}
    for reference, marker in references_in(placed):
        if not marker.reads_body:
            by_name.setdefault(str(reference), []).append(reference)
    for path in chat_paths(placed):
        by_name.pop(format_path(path), None)
    return {name: found for name, found in by_name.items() if all(each.keys for each in found)}


def may_use_default_model(kind: type[Kind], settings: Settings) -> bool:
    """If so, a change of that model changes the node's fingerprint, and its digest in a draft."""
    models = kind.models(settings)
    return any(kind.workflows(settings)) or None in models or any(map(is_expression, models))


def decisive_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those that decide a node's result, so not its title, timeout or `speculate`.

    Both reuse and the editor's out-of-date marks go by these.
    """
    return {name: settings[name] for name in sorted(settings) if name not in _NOT_DECISIVE}


def _digest(placed: PlacedNode, workflows: Iterable[Template], revisions: list[str]) -> bytes:
    decisive = decisive_settings(placed.node.to_document())
    inner = [each.executable_parts() for each in workflows]
    return hashlib.sha256(to_json([*decisive.items(), *inner, *revisions])).digest()


def _plan_scopes(shape: Structure, nodes: Mapping[str, PlannedNode]) -> Scope:
    root = Scope(frozenset(shape.bit), graph=nodes)
    loops = {
        loop: PlannedLoop(nodes[loop.target], loop.edges, Scope(frozenset(loop.body), graph=nodes))
        for loop in shape.loops
        if loop.target in nodes
    }
    homes: dict[structure.Unit, tuple[Unit, Scope]] = {}
    for id in filter(nodes.__contains__, shape.bit):
        scope = root
        for loop in filter(loops.__contains__, shape.loops_around[id]):
            homes[loop], scope = (loops[loop], scope), loops[loop].body
        homes[id] = nodes[id], scope
    for unit, (planned, scope) in homes.items():
        scope.units.append(planned)
        earlier = [homes[each][0] for each in shape.waits_for.get(unit, ()) if each in homes]
        scope.waits[planned] = len(earlier)
        for each in earlier:
            scope.followers.setdefault(each, []).append(planned)
    return root
