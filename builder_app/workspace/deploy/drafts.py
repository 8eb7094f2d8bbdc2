"""Which saved workflow each file of a bundle is, and what publishing does to its draft.

A draft follows its file only while it holds nothing that was never published. So the editor shows
what is live, and work that someone has begun there is not lost to a deployment.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from builder_app.dataclass import dataclass
from builder_app.records.workflows import Workflow
from builder_app.store.publishing.publications import Publications
from builder_app.store.workflows.drafts import WorkflowStore
from builder_app.store.workflows.versions import VersionStore, content_digest
from builder_app.template.files.read_write import TemplateFile
from builder_app.template.problems import Refusal
from builder_app.template.schema import Template
from builder_app.template.subflows import named_in, reached_from
from builder_app.workspace import Workspace
from builder_app.workspace.deploy.bundle import Bundle
from builder_app.workspace.publishing.releases import name_for
from builder_app.workspace.workflows.lookup import ids_called

REPLACED = "Before a file was published"


@dataclass(frozen=True)
class DraftChange:
    source: TemplateFile
    draft: Workflow | None
    """None if no saved workflow is this file's yet."""
    title: str
    """The file's own name, unless another workflow has that."""
    aliases: Sequence[str] = ()
    """Names that nodes give it, and by which the editor cannot find it yet."""
    is_replaced: bool = False
    conflict: str = ""
    """Why it may be replaced only on request."""
    is_spared: bool = False
    """It has unpublished changes, and the file brings nothing new."""


class Saved(NamedTuple):
    workflow: str
    version: int
    """The one that the file is."""
    notes: list[str]


class Drafts:
    """For one request. Nothing is stored until `apply`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._workflows = workspace, workspace.workflows
        self._publications = Publications(workspace.database)
        self._versions = VersionStore(workspace.database)
        self._saved = self._workflows.list()

    def find_main(self, title: str, name: str | None) -> str | None:
        """With a name, a workflow that is published under another is left as it is."""
        publications = self._publications
        if name and (holder := publications.holder(name)):
            return holder if publications.of(holder) else None
        found = ids_called(title, self._saved) if title != Template().name else []
        if name:
            found = [id for id in found if not publications.of(id)]
        elif (holder := publications.holder(name_for(title))) and holder in found:
            return holder
        return _only([id for id in found if publications.of(id)] or found, title)

    def of_main(self, source: TemplateFile, id: str | None, name: str) -> DraftChange:
        change = self._change(source, id, ())
        if not id and ids_called(change.title, self._saved):
            return replace(change, title=self._workflows.unused_name(f"{change.title} ({name})"))
        return change

    def of_inner(self, bundle: Bundle) -> Iterator[DraftChange]:
        """One for each sub-workflow, under however many names it is reached."""
        names_of: dict[tuple[str, str], list[str]] = {}
        for name, source in bundle.inner.items():
            identity = source.template.name, content_digest(source.template)
            names_of.setdefault(identity, []).append(name)
        for (title, _), names in names_of.items():
            known = [id for name in names for id in ids_called(name, self._saved)]
            by_title = ids_called(title, self._saved) if title != Template().name else []
            id = _only(list(dict.fromkeys(known or by_title)), title)
            change = self._change(bundle.inner[names[0]], id, names)
            if change.draft and change.is_replaced and id not in by_title:
                other = change.draft.template.name
                # Two projects may each have a reply.yaml.
                conflict = f"Here {names[0]} is the workflow {other}, and not {title}."
                change = change if other == title else replace(change, conflict=conflict)
            yield change

    def belongs_to(self, workflow: str, change: DraftChange) -> bool:
        """Whether the change can reach no other workflow."""
        if not change.draft or not (change.is_replaced or change.aliases):
            return True
        return change.draft.id in self.used_only_by(workflow)

    def used_only_by(self, workflow: str) -> set[str]:
        """Its sub-workflows that no other uses, and that are not published themselves."""
        own = self._reached_by(workflow)
        others = (each.id for each in self._saved if own and each.id not in (workflow, *own))
        shared = {id for other in others for id in self._reached_by(other)}
        return {id for id in own - shared if not self._publications.of(id)}

    def apply(self, change: DraftChange) -> Saved:
        """Raises StaleDraft if someone has edited the draft since it was looked at."""
        source, notes = change.source, list[str]()
        template = source.template.model_copy(update={"name": change.title})
        draft = change.draft or self._workflows.create(template, source.text)
        from_file = replace(draft, template=template, written=source.text)
        called = draft.template.name
        if change.is_replaced:
            is_untouched = self._versions.find_exact(draft) and not change.conflict
            kept = self._versions.safeguard(draft, REPLACED)
            self._workflows.update(from_file)
            if not is_untouched:
                notes.append(f"The earlier draft of {called} is kept as its version {kept}.")
            if called != change.title:
                notes.append(f"{called} is now named {change.title}, as in its file.")
        elif change.is_spared:
            notes.append(f"The draft of {called} keeps its unpublished changes.")
        if change.aliases:
            WorkflowStore(self._workspace.database).add_names(draft.id, change.aliases)
        return Saved(draft.id, self._versions.keep(from_file), notes)

    def _change(self, source: TemplateFile, id: str | None, names: Sequence[str]) -> DraftChange:
        title = source.template.name
        aliases = [n for n in names if n != title and not ids_called(n, self._saved)]
        if not id:
            return DraftChange(source, None, title, aliases)
        draft = self._workflows.get(id)
        called = draft.template.name
        is_taken = set(ids_called(title, self._saved)) - {id} or title == Template().name
        change = DraftChange(source, draft, called if is_taken else title, aliases)
        known_as = [id, *names, *next((each.names for each in self._saved if each.id == id), ())]
        is_same = content_digest(draft.template) == content_digest(source.template)
        if draft.unreadable is None:
            if is_same:
                return replace(change, is_replaced=called != change.title)
            if self._publications.has_released(id, known_as, draft.template):
                return replace(change, is_replaced=True)
        if is_same or self._publications.has_released(id, known_as, source.template):
            return replace(change, is_spared=True)
        conflict = f"The draft of {called} has changes that were never published."
        return replace(change, is_replaced=True, conflict=conflict)

    def _reached_by(self, workflow: str) -> set[str]:
        catalogue = self._workspace.catalogue
        names = named_in(self._workflows.get(workflow).template, catalogue)
        reached = reached_from(names, catalogue, lambda n: self._workspace.subworkflow(n, None))
        return {id for name in reached for id in ids_called(name, self._saved)}


def _only(ids: Sequence[str], title: str) -> str | None:
    if len(ids) > 1:
        raise Refusal(f"{len(ids)} saved workflows are named '{title}'. Rename all but one.")
    return ids[0] if ids else None
