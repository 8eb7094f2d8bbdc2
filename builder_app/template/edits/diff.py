"""What differs between two templates: nodes, edges and settings. Positions do not count."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from builder_app.dataclass import dataclass
from builder_app.template.schema import DRAWING, Edge, Location, Node, Template, trigger_card

ChangeType = Literal["added", "removed", "changed"]


@dataclass(frozen=True)
class SettingChange:
    path: Location
    type: ChangeType
    before: Any = None
    after: Any = None


@dataclass(frozen=True)
class NodeChange:
    id: str
    type: ChangeType
    settings: tuple[SettingChange, ...]
    """Its `id`, `kind` and `container` count as settings here."""


@dataclass(frozen=True)
class EdgeChange:
    edge: Edge
    """Its source and target have the ids that they have after any renaming."""
    type: ChangeType
    settings: tuple[SettingChange, ...] = ()


@dataclass(frozen=True)
class TemplateDiff:
    """False if nothing differs."""

    settings: tuple[SettingChange, ...]
    """The template's own, and its notes."""
    nodes: tuple[NodeChange, ...]
    """And its triggers, by their cards."""
    edges: tuple[EdgeChange, ...]
    renamed: Mapping[str, str]
    """Old ids to new ones."""

    def __bool__(self) -> bool:
        return bool(self.settings or self.nodes or self.edges)


def diff(before: Template, after: Template) -> TemplateDiff:
    renamed = renamed_nodes(before, after)
    return TemplateDiff(
        tuple(differences(_header(before), _header(after), ())),
        (*_trigger_changes(before, after), *_node_changes(before, after, renamed)),
        tuple(_edge_changes(_edges(before, renamed), _edges(after, {}))),
        renamed,
    )


def _header(template: Template) -> dict[str, Any]:
    header = template.model_dump(
        exclude={"triggers", "nodes", "edges", *DRAWING}, exclude_none=True
    )
    return header | {"notes": {id: note.text for id, note in template.notes.items()}}


def renamed_nodes(before: Template, after: Template) -> dict[str, str]:
    """A node that is gone and one that is new are one node, if they have the same settings.

    Several that are alike are paired in their order, if as many are new as are gone.
    """
    old, new = ({id: node for id, node, _ in each.walk()} for each in (before, after))
    unmatched = old.keys() ^ new.keys()

    def by_settings(nodes: dict[str, Node]) -> dict[str, list[str]]:
        groups = defaultdict(list)
        for id in (id for id in nodes if id in unmatched):
            text = json.dumps(nodes[id].settings, ensure_ascii=False)
            # References follow a rename, so they must not tell the two apart.
            text = re.sub(r"\w+", lambda word: "" if word[0] in unmatched else word[0], text)
            groups[nodes[id].kind + text].append(id)
        return groups

    added = by_settings(new)
    return {
        was: now
        for key, ids in by_settings(old).items()
        if len(ids) == len(added[key])
        for was, now in zip(ids, added[key], strict=True)
    }


def _trigger_changes(before: Template, after: Template) -> Iterator[NodeChange]:

    for id in after.triggers | before.triggers:
        was, now = (
            t.triggers[id].model_dump() if id in t.triggers else {} for t in (before, after)
        )
        if settings := tuple(differences(was, now, ())):
            type = "changed" if was and now else "added" if now else "removed"
            yield NodeChange(trigger_card(id), type, settings)


def _node_changes(
    before: Template, after: Template, renamed: Mapping[str, str]
) -> Iterator[NodeChange]:
    old = {renamed.get(id, id): (id, node, container) for id, node, container in before.walk()}
    for id, node, container in after.walk():
        if id not in old:
            yield NodeChange(id, "added", tuple(differences({}, node.settings, ())))
            continue
        old_id, was, parent = old.pop(id)
        settings = (
            *differences(
                {
                    "id": old_id,
                    "kind": was.kind,
                    "container": parent and renamed.get(parent, parent),
                },
                {"id": id, "kind": node.kind, "container": container},
                (),
            ),
            *differences(was.settings, node.settings, ()),
        )
        if settings:
            yield NodeChange(id, "changed", settings)
    for id, node, _ in old.values():
        yield NodeChange(id, "removed", tuple(differences(node.settings, {}, ())))


def _edges(template: Template, renamed: Mapping[str, str]) -> dict[str, Edge]:
    edges = (
        edge.model_copy(
            update={
                "source": renamed.get(edge.source, edge.source),
                "target": renamed.get(edge.target, edge.target),
            }
        )
        for _, graph in template.graphs()
        for edge in graph.edges
    )
    return {edge.id: edge for edge in edges}


def _edge_changes(old: dict[str, Edge], new: dict[str, Edge]) -> Iterator[EdgeChange]:
    for id, edge in new.items():
        if id not in old:
            yield EdgeChange(edge, "added")
        elif edge != old[id]:
            was, now = (each.model_dump(exclude_none=True) for each in (old[id], edge))
            yield EdgeChange(edge, "changed", tuple(differences(was, now, ())))
    yield from (EdgeChange(edge, "removed") for id, edge in old.items() if id not in new)


def differences(before: Any, after: Any, path: Location) -> Iterator[SettingChange]:
    if not (isinstance(before, dict) and isinstance(after, dict)):
        if json.dumps(before) != json.dumps(after):  # To Python, 1 equals true.
            yield SettingChange(path, "changed", before, after)
        return
    for key in after | before:
        if key not in before:
            yield SettingChange((*path, key), "added", after=after[key])
        elif key not in after:
            yield SettingChange((*path, key), "removed", before=before[key])
        else:
            yield from differences(before[key], after[key], (*path, key))
    # The order of settings means nothing, but that of the routes or fields inside one does.
    was, now = [key for key in before if key in after], [key for key in after if key in before]
    if path and was != now:
        yield SettingChange(path, "changed", was, now)
