"""Finds the nodes that have been renamed since a past run, and gives them their old ids back.

Step ids, fingerprints and recordings all go by node ids. With the old ids, whatever only a rename
has touched is the same as it was in that run.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property

from builder_app.template.analysis.overview import Analysis
from builder_app.template.analysis.reach import inside
from builder_app.template.analysis.writers import Writer, writers
from builder_app.template.edits.diff import renamed_nodes
from builder_app.template.edits.operations import RenameNode, apply_edits
from builder_app.template.kinds import Catalogue
from builder_app.template.problems import Refusal
from builder_app.template.roles import EditsOwnGraph, has_role
from builder_app.template.schema import Template
from builder_app.template.subflows import named_in, reached_from, with_snapshot
from builder_app.trace.ids import NodePath
from builder_app.trace.run import Run
from builder_app.workspace.forks.template_tree import TemplateTree


class Renames:
    def __init__(self, past: Run, draft: Analysis) -> None:
        self._draft, kinds = draft, draft.catalogue
        now = reached_from(named_in(draft.template, kinds), kinds, draft.workflow)
        inner = {
            name: _with_old_ids(each, past.workflows.get(name, each), kinds)
            for name, each in now.items()
        }
        template = _with_old_ids(draft.template, past.template, kinds)
        self.undone = Analysis(template, with_snapshot(kinds, inner))
        """The draft and its sub-workflows, with the old ids."""

    @cached_property
    def writers(self) -> list[tuple[Writer, Writer]]:
        """Each of the draft's, with its old id and with its new one."""
        return list(zip(writers(self.undone), writers(self._draft), strict=True))

    def new_id(self, node: str) -> str:
        """`node` is as `Step.node` has it. One that the draft lacks keeps its id."""
        outer, local = NodePath(node).outer, NodePath(node).local
        new_outer = NodePath(outer and self.new_id(outer))
        old, new = self._trees
        if node in old:
            # Renaming keeps the nodes in their order.
            place = list(old.around(node).nodes).index(local)
            local = list(new.around(new_outer.child(local)).nodes)[place]
        return new_outer.child(local)

    @cached_property
    def _trees(self) -> list[TemplateTree]:
        return [TemplateTree(side.template, side.catalogue) for side in (self.undone, self._draft)]


def _with_old_ids(now: Template, then: Template, kinds: Catalogue) -> Template:
    renamed = renamed_nodes(then, now)
    if not (renamed := renamed | _also_edited(then, now, renamed)):
        return now
    analysis = Analysis(now, kinds)
    planners = (id for id, each in analysis.nodes.items() if has_role(each.kind, EditsOwnGraph))
    # A planner's model reads the ids of the nodes inside it, so a new one is a real edit.
    read = {id for planner in planners for id in inside(analysis, planner)}
    edits = [RenameNode(id=new, to=old) for old, new in renamed.items() if new not in read]
    try:
        return apply_edits(now, edits, kinds)
    except Refusal:  # An expression has since taken an old id for a variable of its own.
        return now


def _also_edited(then: Template, now: Template, renamed: Mapping[str, str]) -> dict[str, str]:
    """A node with another id and other settings is known by its kind and its edges."""
    was = {id: renamed.get(id, id) for id, _, _ in then.walk()}
    ids = {id: id for id, _, _ in now.walk()}
    matched = ids.keys() & was.values()
    gone, new = _unmatched(then, was, matched), _unmatched(now, ids, matched)
    return {old[0]: new[key][0] for key, old in gone.items() if len(old) == len(new[key]) == 1}


def _unmatched(
    template: Template, new_ids: Mapping[str, str], matched: Collection[str]
) -> defaultdict[object, list[str]]:
    """Its other nodes, grouped by their kind and by their edges to the matched ones."""
    known = {id: new for id, new in new_ids.items() if new in matched}
    edges = [edge for _, graph in template.graphs() for edge in graph.edges]
    groups = defaultdict[object, list[str]](list)
    for id, node, _ in template.walk():
        if id not in known:
            own = (each for each in edges if id in (each.source, each.target))
            ends = frozenset((known.get(e.source), e.port, known.get(e.target)) for e in own)
            groups[node.kind, ends].append(id)
    return groups
