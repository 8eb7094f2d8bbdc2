"""A template with the workflows that it runs, whose nodes go by the names that steps give them."""

from collections.abc import Sequence

from builder_app.template.analysis import Analysis, Placed
from builder_app.template.edits import Edit, apply_edits
from builder_app.template.kinds import Catalogue, Kind
from builder_app.template.schema import Template
from builder_app.template.workflows import MAX_DEPTH, WithWorkflows, find_workflow, with_snapshot
from builder_app.trace.run import Run


class Design:
    """`sub/draft` is the node `draft` of the workflow that the node `sub` runs."""

    def __init__(self, template: Template, catalogue: Catalogue) -> None:
        self.template, self.catalogue = template, catalogue
        self.root = Analysis(template, catalogue)
        self._inside: dict[str, Analysis | None] = {"": self.root}

    @classmethod
    def of(cls, run: Run, kinds: Catalogue) -> "Design":
        return cls(run.template, with_snapshot(kinds, run.workflows))

    def __contains__(self, node: str) -> bool:
        analysis = self._analysis_inside(node.rpartition("/")[0])
        return analysis is not None and node.rpartition("/")[2] in analysis.nodes

    def __getitem__(self, node: str) -> Placed:
        return self.around(node).nodes[node.rpartition("/")[2]]

    def around(self, node: str) -> Analysis:
        """Of the template that holds it."""
        if not (analysis := self._analysis_inside(node.rpartition("/")[0])):
            raise KeyError(node)
        return analysis

    def edited(self, node: str, edits: Sequence[Edit]) -> "Design":
        """With the edits made to the template that holds the node. No saved workflow changes."""
        template = apply_edits(self.around(node).template, edits, self.catalogue)
        if not (outer := node.rpartition("/")[0]):
            return Design(template, self.catalogue)
        ((_, edited_name),) = (self[outer].kind or Kind).workflows(self[outer].node.settings)

        def find(name: str) -> Template:
            return template if name == edited_name else find_workflow(self.catalogue, name)

        return Design(self.template, WithWorkflows(self.catalogue, find))

    def runs_like(self, other: "Design") -> bool:
        aside = {"name", "description", "layout", "notes"}
        own, others = (each.template.model_dump(exclude=aside) for each in (self, other))
        ids = self.template.nodes
        return own == others and all(self.substance(id) == other.substance(id) for id in ids)

    def substance(self, node: str) -> object:
        """What decides a node's result: its title or its timeout does not."""
        placed, holder = self[node], self.around(node).template
        own, prefix = placed.node, node.removesuffix(placed.id)
        settings = {name: own.settings[name] for name in own.settings.keys() - Kind.model_fields}
        model = holder.model if None in (placed.kind or Kind).models(own.settings) else None
        inside, edges = [prefix + id for id in own.nodes], set(own.edges)
        if inner := self._analysis_inside(node):
            inside = [f"{node}/{id}" for id in inner.template.nodes]
            edges = set(inner.template.edges)
        return own.kind, settings, model, {id: self.substance(id) for id in inside}, edges

    def _analysis_inside(self, node: str) -> Analysis | None:
        if node not in self._inside:
            # A draft may be one that runs itself.
            is_there = node.count("/") < MAX_DEPTH and node in self
            inner = self.around(node).stood_for(self[node].id) if is_there else None
            self._inside[node] = inner and Analysis(inner, self.catalogue)
        return self._inside[node]
