"""What the canvas reports when a gesture is finished. Each is one undo step."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from builder_app.template.analysis.overview import Analysis
from builder_app.template.edits.document import EditableTemplate
from builder_app.template.edits.groups import grouped
from builder_app.template.edits.operations import (
    AddNode,
    Connect,
    Disconnect,
    Edit,
    MoveNode,
    SetSetting,
    UnsetSetting,
)
from builder_app.template.files.read_write import from_document, read_text
from builder_app.template.kinds import Kind
from builder_app.template.names import unused_name
from builder_app.template.problems import Refusal
from builder_app.template.roles import StartsRun, Unfinished, has_role
from builder_app.template.schema import Edge, Frozen, Node, Position, Template
from builder_app.ui.editor.arranging import ChangeGroup, MakeGroup, PlacesByHand, Tidy, Ungroup
from builder_app.ui.editor.clipboard import NOTE_PREFIX, cut_out, ids_once_in, outermost, put_in
from builder_app.ui.editor.palette import presets_of
from builder_app.ui.editor.pasted_curl import curl_piece
from builder_app.ui.editor.rewiring import (
    connect,
    edited,
    insert_on_edge,
    remove_nodes,
    without_new_clashes,
)
from builder_app.ui.editor.triggers.edits import add_trigger, placed, removals
from builder_app.ui.editor.wiring import edits_for_container, wire
from builder_app.workspace.workflows.draft import Draft
from builder_app.workspace.workflows.extract import extract_selection

Selection = list[str] | None
"""The nodes to select afterwards; None leaves the selection alone."""


class DrawnPort(Frozen):
    node: str
    port: str


class AddGesture(PlacesByHand):
    type: Literal["add"]
    kind: str
    position: Position | None = None
    """None leaves it to the automatic layout."""
    container: str | None = None
    group: str | None = None
    after: DrawnPort | None = None
    """The port that it was drawn out of."""
    on_edge: str | None = None
    """The edge that it was dropped on, and goes into the middle of."""

    def perform(self, draft: Draft) -> Selection:
        if not (kind := draft.workspace.catalogue.get(self.kind.partition(":")[0])):
            raise Refusal(f"There is no kind '{self.kind}'.")
        analysis = self.as_shown(draft)
        is_start = has_role(kind, StartsRun)
        split = _edge(analysis, self.on_edge) if self.on_edge and not is_start else None
        preset = presets_of(kind).get(self.kind)
        id = unused_name(preset.name if preset else kind.name, analysis.nodes)
        node = Node(kind=kind.name, **(preset.settings if preset else kind.starter(None)))
        add = AddNode(id=id, node=node, container=self.container, position=self.position)
        analysis = edited(analysis, [add])
        analysis = edited(analysis, list(edits_for_container(analysis, id)))
        if split:
            analysis = insert_on_edge(analysis, id, split)
        elif self.after and not is_start:
            _known(analysis, self.after.node)
            analysis = edited(analysis, wire(analysis, self.after.node, self.after.port, id))
        _save(draft, _joined(analysis, self.group, [id]))
        return [id]


class AddTrigger(PlacesByHand):
    type: Literal["trigger"]
    kind: str
    position: Position | None = None

    def perform(self, draft: Draft) -> Selection:
        setup = draft.workspace.setup
        template, card = add_trigger(self.as_shown(draft), self.kind, self.position, setup)
        draft.replace(template)
        return [card]


class WireGesture(Frozen):
    type: Literal["wire"]
    source: str
    port: str
    target: str

    def perform(self, draft: Draft) -> Selection:
        _known(draft.analysis, self.source, self.target)
        _save(draft, connect(draft.analysis, self.source, self.port, self.target))


class Placement(Frozen):
    id: str
    position: Position
    container: str | None = None


class MoveGesture(PlacesByHand):
    type: Literal["move"]
    nodes: list[Placement]
    notes: dict[str, Position] = {}
    on_edge: str | None = None
    group: str | None = None
    """The one in whose frame they were dropped."""

    def perform(self, draft: Draft) -> Selection:
        before = self.as_shown(draft)
        triggers = before.template.trigger_cards()
        nodes = [each for each in self.nodes if each.id not in triggers]
        _known(before, *(each.id for each in nodes))
        edits: list[Edit] = [MoveNode(**each.model_dump()) for each in nodes]
        # Nodes that cross a border together keep the edges between them.
        homes = {each.id: each.container for each in nodes}
        for edge in (edge for _, graph in before.template.graphs() for edge in graph.edges):
            if {edge.source, edge.target} <= homes.keys() and homes[edge.source] == homes[
                edge.target
            ]:
                edits.append(Connect(edge=edge))
        for id in self.notes.keys() & before.template.notes.keys():
            edits.append(SetSetting(node=None, path=("notes", id, "at"), value=self.notes[id]))
        analysis = edited(before, edits)
        for id in (id for id, home in homes.items() if home != before.nodes[id].container):
            analysis = edited(analysis, list(edits_for_container(analysis, id)))
        if self.on_edge and len(nodes) == 1:
            analysis = insert_on_edge(analysis, nodes[0].id, _edge(analysis, self.on_edge))
        if moved := {each.id: each.position for each in self.nodes if each.id in triggers}:
            analysis = Analysis(placed(analysis.template, moved), analysis.catalogue)
        _save(draft, _joined(analysis, self.group, list(homes)))


class DeleteGesture(Frozen):
    type: Literal["delete"]
    nodes: list[str] = []
    edges: list[str] = []
    notes: list[str] = []

    def perform(self, draft: Draft) -> Selection:
        # Nodes first, since selecting an area also selects the edges that mending goes by.
        analysis = remove_nodes(draft.analysis, outermost(draft.analysis, self.nodes))
        edits: list[Edit] = [Disconnect(edge=id) for id in self.edges]
        edits += [UnsetSetting(node=None, path=("notes", id)) for id in self.notes]
        edits += removals(draft.template, self.nodes)
        draft.replace(edited(analysis, edits).template)
        return [] if self.nodes else None


class LimitRounds(Frozen):
    type: Literal["rounds"]
    edge: str
    rounds: int = Field(ge=1)

    def perform(self, draft: Draft) -> Selection:
        edge = _edge(draft.analysis, self.edge).model_copy(update={"max_rounds": self.rounds})
        draft.edit([Connect(edge=edge)], undo_group=self.edge)


class WriteNote(PlacesByHand):
    type: Literal["note"]
    id: str | None = None
    text: str = ""
    position: Position

    def perform(self, draft: Draft) -> Selection:
        id = self.id or unused_name("note", draft.template.notes)
        note = {"text": self.text, "at": self.position}
        typing = ("note", self.id) if self.id else None
        edit = SetSetting(node=None, path=("notes", id), value=note)
        draft.replace(edited(self.as_shown(draft), [edit]).template, undo_group=typing)


class Paste(Frozen):
    type: Literal["paste"]
    text: str
    position: Position
    container: str | None = None

    def perform(self, draft: Draft) -> Selection:
        if not (piece := curl_piece(self.text)):
            source = read_text(self.text)
            draft.workspace.shortcuts.take_in(source.examples)
            piece = source.template
        return _put(draft, piece, self.position, self.container)


class InsertPattern(Frozen):
    type: Literal["pattern"]
    name: str
    position: Position

    def perform(self, draft: Draft) -> Selection:
        if not (pattern := draft.workspace.gallery().get(self.name)):
            raise Refusal(f"There is no pattern '{self.name}'.")
        ids = ids_once_in(draft.analysis, pattern, None)
        added = _put(draft, pattern, self.position, None)
        draft.workspace.workflows.pin_samples(draft.id, draft.analysis, self.name, ids)
        return added


class Duplicate(Frozen):
    type: Literal["duplicate"]
    nodes: list[str] = Field(min_length=1)
    position: Position

    def perform(self, draft: Draft) -> Selection:
        others = (id for id in self.nodes if id not in draft.template.trigger_cards())
        _known(draft.analysis, *(id for id in others if not id.startswith(NOTE_PREFIX)))
        tops = outermost(draft.analysis, self.nodes)
        container = draft.analysis.nodes[tops[0]].container if tops else None
        return _put(draft, cut_out(draft.analysis, self.nodes), self.position, container)


class Extract(Frozen):
    type: Literal["extract"]
    nodes: list[str]
    name: str = ""

    def perform(self, draft: Draft) -> Selection:
        return [extract_selection(draft, self.nodes, self.name)]


class ReplacePlaceholder(Frozen):
    """Sent by the inspector: puts the node that an import's placeholder stood for in its place."""

    type: Literal["replace"]
    node: str

    def perform(self, draft: Draft) -> Selection:
        _known(draft.analysis, self.node)
        placed, catalogue = draft.analysis.nodes[self.node], draft.analysis.catalogue
        kind, settings = placed.kind or Kind, placed.node.settings
        if successor := issubclass(kind, Unfinished) and kind.successor(settings, catalogue):
            document = EditableTemplate(draft.template, catalogue)
            document.parent(self.node)["nodes"][self.node] = successor.to_document()
            draft.replace(from_document(document.root))


class UndoOrRedo(Frozen):
    type: Literal["undo", "redo"]

    def perform(self, draft: Draft) -> Selection:
        (draft.undo if self.type == "undo" else draft.redo)()


Gesture = (
    AddGesture
    | AddTrigger
    | WireGesture
    | MoveGesture
    | Tidy
    | MakeGroup
    | Ungroup
    | ChangeGroup
    | DeleteGesture
    | LimitRounds
    | WriteNote
    | Paste
    | InsertPattern
    | Duplicate
    | Extract
    | ReplacePlaceholder
    | UndoOrRedo
)
GESTURE = TypeAdapter[Gesture](
    Annotated[Gesture, Field(discriminator="type")], config={"defer_build": True}
)


def _save(draft: Draft, after: Analysis) -> None:
    draft.replace(without_new_clashes(draft.analysis, after).template)


def _joined(analysis: Analysis, group: str | None, nodes: list[str]) -> Analysis:
    if group is None or group not in analysis.template.drawn_groups():
        return analysis
    return Analysis(grouped(analysis.template, group, nodes), analysis.catalogue)


def _put(draft: Draft, piece: Template, at: Position, container: str | None) -> Selection:
    template, added = put_in(draft.analysis, piece, at, container)
    _save(draft, Analysis(template, draft.analysis.catalogue))
    return added


def _edge(analysis: Analysis, id: str) -> Edge:
    edges = (edge for _, graph in analysis.template.graphs() for edge in graph.edges)
    if not (edge := next((edge for edge in edges if edge.id == id), None)):
        raise Refusal("That edge is no longer there.")
    return edge


def _known(analysis: Analysis, *ids: str) -> None:
    if gone := set(ids) - analysis.nodes.keys():
        raise Refusal(f"The node '{min(gone)}' is no longer there.")
