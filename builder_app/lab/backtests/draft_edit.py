"""What differs between the template that a past run had and the draft, by the templates alone."""

from functools import cached_property

from builder_app.template.analysis.overview import Analysis
from builder_app.template.analysis.reach import inside
from builder_app.template.analysis.reads import references_in
from builder_app.template.analysis.variable_use import variables_written
from builder_app.template.cascades import CASCADE
from builder_app.template.edits.operations import UnsetSetting, apply_edits
from builder_app.template.shortcuts import SHORTCUT
from builder_app.workspace.forks.template_tree import TemplateTree
from builder_app.workspace.step_tests.draft_digest import DraftDigests, decisive_parts


class DraftEdit:
    def __init__(self, then: Analysis, then_model: str, now: Analysis, now_model: str) -> None:
        """The models are those for the nodes that name none. A renamed node has its old id."""
        self.then, self.now, self.model = then, now, now_model
        self._sides = ((then, then_model), (now, now_model))

    @cached_property
    def edited(self) -> set[str]:
        """The draft's nodes that are new, or have other settings."""
        before, after = (
            {id: decisive_parts(n, side.catalogue, model, {}) for id, n in side.nodes.items()}
            for side, model in self._sides
        )
        return {id for id in after if before.get(id) != after[id]}

    @cached_property
    def reading_edited(self) -> set[str]:
        """Those, and the nodes that read them, however indirectly."""
        before, after = (DraftDigests(side, {}, model, {}) for side, model in self._sides)
        return {id for id in self.now.nodes if before.made(id) != after.made(id)}

    @cached_property
    def asking_anew(self) -> set[str]:
        """Of those, the ones whose own model may get a request that the run did not record.

        A shortcut or a cascade changes who answers a node's request, and not the request. A cheap
        model words its answer otherwise, so the readers of a cascade do ask anew.
        """
        with_cascades = self._without(SHORTCUT)
        only_cascaded = with_cascades.edited - self._without(SHORTCUT, CASCADE).reading_edited
        return {
            id
            for id in with_cascades.reading_edited
            if id not in only_cascaded
            or any(
                reference.root in with_cascades.reading_edited
                for reference, _ in references_in(self.now.nodes[id])
            )
        }

    @cached_property
    def untouched(self) -> set[str]:
        """The outermost nodes that the edit cannot reach, by a value, a route or a variable.

        Their results are reused whole, which also keeps the order in which parallel steps wrote.
        """
        before, after = (
            DraftDigests(side, {}, model, {}, with_routing=True) for side, model in self._sides
        )

        def is_untouched(id: str) -> bool:
            written = variables_written(self.now.nodes[id])
            return (
                before.made(id) == after.made(id)
                and inside(self.then, id) == inside(self.now, id)
                and all(before.variable(name) == after.variable(name) for name in written)
            )

        shared = self.now.template.nodes.keys() & self.then.template.nodes.keys()
        return {
            id for id in shared if is_untouched(id) and all(map(is_untouched, inside(self.now, id)))
        }

    def is_tried_otherwise(self, node: str) -> bool:
        """Whether its `retry` or `timeout` differs, which no fingerprint covers.

        `node` is as `Step.node` has it.
        """
        before, after = (
            [tree[node].node.settings.get(name) for name in ("retry", "timeout")]
            if node in tree
            else None
            for tree in self._trees
        )
        return before != after

    def _without(self, *names: str) -> "DraftEdit":
        """The same edit, had no node these settings."""

        def plain(side: Analysis) -> Analysis:
            edits = [
                UnsetSetting(node=id, path=(name,))
                for id, placed in side.nodes.items()
                for name in names
                if name in placed.node.settings
            ]
            if not edits:
                return side
            return Analysis(apply_edits(side.template, edits, side.catalogue), side.catalogue)

        (then, then_model), (now, now_model) = self._sides
        return DraftEdit(plain(then), then_model, plain(now), now_model)

    @cached_property
    def _trees(self) -> list[TemplateTree]:
        return [TemplateTree(side.template, side.catalogue) for side, _ in self._sides]
