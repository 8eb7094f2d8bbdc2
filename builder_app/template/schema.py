"""The template as a value, shaped like its file.

A node holds its settings raw, because drafts are saved half-finished. Checking says whether they
suit the node's kind.
"""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    WithJsonSchema,
    model_validator,
)

from builder_app.template.docstrings import Documented
from builder_app.template.upgrade import upgraded

FORMAT = 2
NEXT = "next"
ERROR = "error"
EXHAUSTED = "exhausted"
USUAL_ROUNDS = 3
"""The limit that the editor gives a new loop."""
DRAWING = frozenset({"notes", "groups", "layout"})
"""The parts of a template that only the canvas uses."""
NOT_EXECUTED = DRAWING | {"name", "description", "triggers"}
"""The parts of a template that make no difference to a run once it has its inputs."""

Json = dict[str, Any]
Position = tuple[int | float, int | float]
Location = tuple[str | int, ...]
"""The keys and indexes that lead to something in a template's file."""


def _as_label(value: Any) -> Any:
    return str(value).lower() if isinstance(value, int | float) else value


Label = Annotated[str, BeforeValidator(_as_label)]
"""Text that YAML may have read as something else, such as the name 2024 or the port true."""


class Frozen(Documented):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        validate_by_name=True,
        serialize_by_alias=True,
        defer_build=True,  # A command that uses three kinds of node need not wait for thirty.
    )

    @model_validator(mode="before")
    @classmethod
    def _ignore_bare_keys(cls, given: Any) -> Any:
        """A key with nothing after it, such as `system:`, leaves the default in place."""
        if given is None:
            return {}
        if not isinstance(given, dict) or None not in given.values():
            return given
        fields = cls.model_fields.items()
        optional = {key for key, f in fields if not f.is_required() and f.default is not None}
        return {k: v for k, v in given.items() if v is not None or k not in optional}


class Edge(Frozen):
    source: Annotated[str, Field(alias="from")]
    port: Label = NEXT
    target: Annotated[str, Field(alias="to")]
    max_rounds: int | None = Field(default=None, ge=1)
    """Makes this the edge that closes a loop."""

    @property
    def closes_loop(self) -> bool:
        return self.max_rounds is not None

    @property
    def id(self) -> str:
        return f"{self.source}:{self.port}:{self.target}"


class Budget(Frozen):
    """Hard limits on one run."""

    calls: int | None = Field(default=None, ge=0, title="Model calls")
    tokens: int | None = Field(default=None, ge=0)
    usd: float | None = Field(default=None, ge=0, title="Dollars")
    steps: int | None = Field(default=None, ge=0)
    seconds: float | None = Field(default=None, gt=0)

    def overridden_by(self, other: "Budget") -> "Budget":
        changes = {name: limit for name, limit in vars(other).items() if limit is not None}
        return self.model_copy(update=changes) if changes else self


class Node(Frozen):
    model_config = ConfigDict(extra="allow")

    kind: str
    nodes: dict[str, "Node"] = Field(default_factory=dict)
    edges: tuple[Edge, ...] = ()

    @property
    def settings(self) -> dict[str, JsonValue]:
        return self.__pydantic_extra__ or {}

    def to_document(self) -> dict[str, Any]:
        body = _graph_document(self) if self.nodes or self.edges else {}
        return {"kind": self.kind, **self.settings, **body}


class TriggerSpec(Frozen):
    """A trigger as the file has it. Its settings are raw, as a node's are."""

    model_config = ConfigDict(extra="allow")

    kind: str

    @property
    def settings(self) -> dict[str, JsonValue]:
        return self.__pydantic_extra__ or {}


def trigger_card(id: str) -> str:
    """A trigger's name on the canvas and in `layout`, which no node can have."""
    return f"triggers.{id}"


class Variable(Frozen):
    default: JsonValue = Field(default="", json_schema_extra={"widget": "scalar"})
    """What it holds until a node sets it."""
    scope: Literal["run", "conversation"] = Field(default="run", title="Kept for")
    """With `conversation`, each turn of a chat starts with what the turn before left."""


class Note(Frozen):
    """A sticky note on the canvas."""

    text: Label = ""
    at: Position = (0, 0)


class Group(Frozen):
    """Nodes that the canvas draws in one frame, or folded into one card."""

    title: Label = ""
    nodes: tuple[str, ...] = ()
    folded: bool = False


class Template(Frozen):
    format: Annotated[Literal[2], WithJsonSchema({"enum": [1, FORMAT]})] = FORMAT
    name: Label = "Untitled"
    description: Label = ""
    model: str | None = None
    budget: Budget = Budget()
    vars: dict[str, Variable] = {}
    triggers: dict[str, TriggerSpec] = Field(default={}, exclude_if=lambda triggers: not triggers)
    nodes: dict[str, Node] = {}
    edges: tuple[Edge, ...] = ()
    notes: dict[str, Note] = {}
    # Left out when empty, so that stored digests of templates with no groups still match.
    groups: dict[str, Group] = Field(default={}, exclude_if=lambda groups: not groups)
    layout: dict[str, Position] = {}
    """Top-left corners on the canvas. A node in a container is placed relative to it."""

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, given: Any) -> Any:
        """For one that was stored, as in a draft, a release or a run."""
        return upgraded(given) if isinstance(given, dict) and given.get("format") == 1 else given

    def walk(self) -> Iterator[tuple[str, Node, str | None]]:
        """Every node at any depth, in file order, with its container's id."""
        return _walk(self, None)

    def titles(self) -> dict[str, str]:
        """What the canvas calls each node, by its id."""
        return {id: str(node.settings.get("title") or id) for id, node, _ in self.walk()}

    def graphs(self) -> Iterator[tuple[str | None, "Graph"]]:
        """The template itself, then each container that has nodes or edges, with its id."""
        yield None, self
        yield from ((id, node) for id, node, _ in self.walk() if node.nodes or node.edges)

    def trigger_cards(self) -> dict[str, str]:
        """Each trigger's id, by its card."""
        return {trigger_card(id): id for id in self.triggers}

    def cards(self) -> dict[str, Node | TriggerSpec]:
        """Its triggers and all its nodes, by their names on the canvas."""
        triggers = {trigger_card(id): each for id, each in self.triggers.items()}
        return triggers | {id: node for id, node, _ in self.walk()}

    def drawn_groups(self) -> dict[str, Group]:
        """Each with those of its nodes that exist, share a graph and are in no earlier group."""
        free = {id: container for id, _, container in self.walk()} if self.groups else {}
        drawn: dict[str, Group] = {}
        for id, group in self.groups.items():
            if known := [node for node in dict.fromkeys(group.nodes) if node in free]:
                nodes = tuple(node for node in known if free[node] == free[known[0]])
                drawn[id] = group.model_copy(update={"nodes": nodes})
                for node in nodes:
                    del free[node]
        return drawn

    def executable_parts(self) -> Json:
        """The parts that affect its results as a sub-workflow: not its name, notes or layout."""
        return self.model_dump(include={"model", "vars", "nodes", "edges"})

    def var_defaults(self) -> dict[str, Any]:
        return {name: variable.default for name, variable in self.vars.items()}

    def conversation_vars(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Those of these values that pass from one turn to the next."""
        kept = (name for name, each in self.vars.items() if each.scope == "conversation")
        return {name: values[name] for name in kept if name in values}

    def to_document(self) -> dict[str, Any]:
        """Plain JSON in the file's order, with nothing that a reader would assume anyway."""
        settings = {"description", "model", "budget", "vars", "triggers"}
        header = self.model_dump(include=settings, exclude_defaults=True)
        layout = {id: list(self.layout[id]) for id in self.cards() if id in self.layout}
        groups = {
            id: group.model_dump(mode="json", exclude_defaults=True)
            for id, group in self.drawn_groups().items()
        }
        return {
            "format": self.format,
            "name": self.name,
            **header,
            **_graph_document(self),
            **(self.model_dump(mode="json", include={"notes"}) if self.notes else {}),
            **({"groups": groups} if groups else {}),
            **({"layout": layout} if layout else {}),
        }


Graph = Template | Node
"""Anything that holds nodes and edges."""


def _walk(graph: Graph, container: str | None) -> Iterator[tuple[str, Node, str | None]]:
    for id, node in graph.nodes.items():
        yield id, node, container
        if node.nodes:
            yield from _walk(node, id)


def _graph_document(graph: Graph) -> dict[str, Any]:
    edges = graph.model_dump(include={"edges"}, exclude_defaults=True).get("edges", ())
    return {
        "nodes": {id: node.to_document() for id, node in graph.nodes.items()},
        "edges": list(edges),
    }
