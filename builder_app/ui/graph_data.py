"""A template as the canvas draws it."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Literal, NotRequired, TypedDict

from builder_app.template.analysis.overview import Analysis, PlacedNode
from builder_app.template.analysis.sources import value_sources
from builder_app.template.analysis.structure import Structure
from builder_app.template.cascades import cheap_model
from builder_app.template.cascades import why_retired as why_cascade_retired
from builder_app.template.problems import Problem, errors_in
from builder_app.template.roles import EndsRun, HoldsNodes, StartsRun, Unfinished, has_role
from builder_app.template.schema import ERROR, NEXT, Edge, Position, Template
from builder_app.template.shortcuts import other_model, shortcut_of, why_retired
from builder_app.template.subflows import subflow_name
from builder_app.triggers import trigger_kinds

SUMMARY_LENGTH = 80
TRIGGERS = "Triggers"
"""Their family, and their section of the palette."""


DiffMark = Literal["added", "removed", "changed", "same"]


class CardProblem(TypedDict):
    severity: Literal["error", "warning"]
    text: str


class NodePicture(TypedDict):
    id: str
    parent: str | None
    position: Position | None
    title: str
    label: str
    icon: str
    family: str
    summary: str
    model: str
    """Empty if it calls none, or if it calls the run's and that is not known."""
    isContainer: bool
    isStart: bool
    isUnfinished: bool
    ports: list[str]
    catchesErrors: bool
    problems: list[CardProblem]
    reads: dict[str, list[str]]
    """The values that it reads, by the node that gives them."""
    shortcut: NotRequired[Literal["on", "retired"] | None]
    isTrigger: NotRequired[bool]
    hasTriggers: NotRequired[bool]
    change: NotRequired[DiffMark | None]
    """Only in a picture of two templates."""
    heat: NotRequired[float]
    """From 0 to 1, in a heat map."""


class LoopPicture(TypedDict):
    maxRounds: int
    body: list[str]
    rings: int
    """How many loops are nested inside it."""
    lane: int
    """Tells apart the edges that close the same loop."""


class EdgeHeat(TypedDict):
    level: float
    label: str
    isBelow: NotRequired[bool]
    """Another edge from its port has its label above."""


class EdgePicture(TypedDict):
    id: str
    source: str
    port: str
    target: str
    isFaulty: bool
    loop: LoopPicture | None
    isFixed: NotRequired[bool]
    """It leads from a trigger, and is no edge of the template."""
    change: NotRequired[DiffMark | None]
    heat: NotRequired[EdgeHeat]


class NotePicture(TypedDict):
    id: str
    text: str
    at: Position


class GroupPicture(TypedDict):
    id: str
    title: str
    nodes: list[str]
    isFolded: bool


class Picture(TypedDict):
    nodes: list[NodePicture]
    edges: list[EdgePicture]
    notes: list[NotePicture]
    groups: list[GroupPicture]


class NodeMarks(TypedDict, total=False):
    """What a card says of its pin, and of a result that the draft has moved on from."""

    isPinned: bool
    isPinOutdated: bool
    isResultOutdated: bool
    pinText: str


TriggerBadge = Literal["draft", "live", "changed", "removed", "paused", "failing"]


class TriggerMarks(TypedDict):
    """What a trigger's card says of how it stands."""

    status: TriggerBadge
    label: str
    last: str
    """What became of its last delivery."""
    lastAt: str
    isLastBad: bool


class CanvasFocus(TypedDict):
    """A new `serial` selects these nodes and brings them into view."""

    nodes: list[str]
    serial: int
    isUnknown: NotRequired[bool]
    """The server may have restarted: the canvas keeps what it has selected, and reports it."""


OfferPlace = Literal["rail", "nodes", "patterns"]


class Offer(TypedDict):
    """A palette entry: a kind of node or of trigger, or a whole pattern from the gallery."""

    type: Literal["kind", "trigger", "pattern"]
    name: str
    label: str
    icon: str
    about: str
    words: list[str]
    """Other words that a search finds it by, the most fitting first."""
    family: str
    place: OfferPlace
    """What is on the rail is in the list of nodes too."""
    section: str
    canFollow: bool
    """An edge can lead to it."""


def empty_picture() -> Picture:
    return {"nodes": [], "edges": [], "notes": [], "groups": []}


def picture(
    analysis: Analysis,
    problems: Sequence[Problem] = (),
    model: str = "",
    why_unusable: Callable[[str], str] = lambda examples: "",
) -> Picture:
    """`model` is that of the nodes that name none. `why_unusable` judges a shortcut's examples."""
    by_card: dict[str | None, list[Problem]] = defaultdict(list)
    for problem in problems:
        by_card[problem.card].append(problem)
    faulty = {problem.edge for problem in errors_in(problems)}
    edges: dict[str, EdgePicture] = {}
    wired: dict[str, list[str]] = defaultdict(list)
    for container, graph in analysis.template.graphs():
        for edge in graph.edges:
            if edge.source in analysis.nodes and edge.target in analysis.nodes:
                edges[edge.id] = _edge(edge, analysis.structures.get(container), edge.id in faulty)
                wired[edge.source].append(edge.port)
    reads = value_sources(analysis)
    nodes = [
        _node(analysis, p, wired[id], by_card[id], reads[id], model, why_unusable)
        for id, p in analysis.nodes.items()
    ]
    template = analysis.template
    triggers = [_trigger(template, c, id, by_card[c]) for c, id in template.trigger_cards().items()]
    if triggers and (start := next((n for n in nodes if n["isStart"] and not n["parent"]), None)):
        start["hasTriggers"] = True
        for edge in (Edge(source=each["id"], target=start["id"]) for each in triggers):
            edges[edge.id] = {**_edge(edge, None, is_faulty=False), "isFixed": True}
    return {
        "nodes": [*triggers, *nodes],
        "edges": list(edges.values()),
        "notes": [
            {"id": id, "text": note.text, "at": note.at}
            for id, note in analysis.template.notes.items()
        ],
        "groups": [
            {"id": id, "title": each.title or id, "nodes": [*each.nodes], "isFolded": each.folded}
            for id, each in analysis.template.drawn_groups().items()
        ],
    }


def _node(
    analysis: Analysis,
    placed: PlacedNode,
    wired: list[str],
    problems: list[Problem],
    reads: dict[str, list[str]],
    default_model: str,
    why_unusable: Callable[[str], str],
) -> NodePicture:
    kind, settings = placed.kind, placed.node.settings
    ports = [port for port in analysis.ports(placed.id) if port != ERROR]
    if has_role(kind, EndsRun):
        ports.remove(NEXT)
    shows_body = kind and issubclass(kind, HoldsNodes) and kind.shows_body(settings)
    summary = kind.summary(settings) if kind else f"Unknown kind: {placed.node.kind}"
    name = subflow_name(kind, settings)
    if name and (inner := analysis.subflow_of(placed.id)):
        summary = summary.replace(name, inner.name)  # One of two that share a name is set by id.
    models = kind.models(settings) if kind else []
    model = (models[0] or default_model or analysis.template.model or "") if models else ""
    cheap = cheap_model(settings) if models and not why_cascade_retired(settings) else ""
    return {
        "id": placed.id,
        "parent": placed.container,
        "position": analysis.template.layout.get(placed.id),
        "title": placed.title,
        "label": kind.label if kind else placed.node.kind,
        "icon": kind.icon if kind else "circle-help",
        "family": kind.group if kind else "",
        "summary": _in_brief(summary),
        "model": _in_brief(" → ".join(map(_model_name, filter(None, (cheap, model))))),
        "isContainer": bool(shows_body or placed.node.nodes),
        "isUnfinished": has_role(kind, Unfinished),
        "isStart": has_role(kind, StartsRun),
        # An edge from a port that does not exist is still drawn, so that it can be mended.
        "ports": [port for port in dict.fromkeys([*ports, *wired]) if port != ERROR],
        "catchesErrors": ERROR in wired,
        "problems": [{"severity": each.severity, "text": each.text} for each in problems],
        "reads": reads,
        "shortcut": _shortcut(analysis, placed, model, why_unusable),
    }


def _model_name(model: str) -> str:
    return model if "{{" in model else model.rpartition("/")[2]


def _shortcut(
    analysis: Analysis, placed: PlacedNode, model: str, why_unusable: Callable[[str], str]
) -> Literal["on", "retired"] | None:
    if not (shortcut := shortcut_of(placed.node.settings)):
        return None
    asks_another = "{{" not in model and other_model(shortcut, model)
    reason = asks_another or why_retired(analysis, placed.id) or why_unusable(shortcut.examples)
    return "retired" if reason else "on"


def _trigger(template: Template, card: str, id: str, problems: list[Problem]) -> NodePicture:
    spec = template.triggers[id]
    kind = trigger_kinds().get(spec.kind)
    summary = kind.summary(spec.settings) if kind else f"Unknown kind: {spec.kind}"
    if isinstance(when := spec.settings.get("when"), str):
        summary = f"{summary}, if {when.strip().removeprefix('{{').removesuffix('}}')}"
    return {
        "id": card,
        "parent": None,
        "position": template.layout.get(card),
        "title": str(spec.settings.get("title") or id),
        "label": kind.label if kind else spec.kind,
        "icon": kind.icon if kind else "circle-help",
        "family": TRIGGERS,
        "summary": _in_brief(summary),
        "model": "",
        "isContainer": False,
        "isUnfinished": False,
        "isStart": False,
        "isTrigger": True,
        "ports": [NEXT],
        "catchesErrors": False,
        "problems": [{"severity": each.severity, "text": each.text} for each in problems],
        "reads": {},
    }


def _in_brief(summary: str) -> str:
    words = re.sub(r"\{%.*?%\}", " ", summary[: SUMMARY_LENGTH * 4]).split()
    return " ".join(words)[:SUMMARY_LENGTH]


def _edge(edge: Edge, shape: Structure | None, is_faulty: bool) -> EdgePicture:
    return {
        "id": edge.id,
        "source": edge.source,
        "port": edge.port,
        "target": edge.target,
        "isFaulty": is_faulty,
        "loop": _loop(edge, shape) if edge.closes_loop else None,
    }


def _loop(edge: Edge, shape: Structure | None) -> LoopPicture:
    loop = next((loop for loop in shape.loops if edge in loop.edges), None) if shape else None
    body, rings, lane = [edge.source, edge.target], 0, 0
    if shape and loop:
        deepest = max(len(shape.loops_around[id]) for id in loop.body)
        rings = deepest - 1 - shape.loops_around[loop.target].index(loop)
        body, lane = loop.body, loop.edges.index(edge)
    return {"maxRounds": edge.max_rounds or 0, "body": body, "rings": rings, "lane": lane}
