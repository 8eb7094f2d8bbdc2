"""Saves and releases a file. Everything is checked first, and then stored in one transaction."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from builder_app.engine.compiler import compile_template
from builder_app.records.deploy import Released, ReleaseRequest
from builder_app.records.publishing import NameTaken, OutOfReach, Overtaken, Publication, Release
from builder_app.records.triggers import RemovesTriggers
from builder_app.store.publishing.publications import Publications
from builder_app.template.analysis.overview import Analysis
from builder_app.template.problems import InvalidTemplate, Refusal, errors_in
from builder_app.template.schema import Template
from builder_app.triggers.check import check_triggers
from builder_app.values.messages import did_you_mean
from builder_app.values.wording import counted
from builder_app.workspace import Workspace
from builder_app.workspace.deploy.bundle import unpack
from builder_app.workspace.deploy.drafts import DraftChange, Drafts
from builder_app.workspace.deploy.faults import faults_in
from builder_app.workspace.deploy.traffic import with_removal_hint
from builder_app.workspace.publishing.release_triggers import declared_in
from builder_app.workspace.publishing.releases import checked_name, name_for, unreleased
from builder_app.workspace.publishing.served import ServedWorkflow, UndecidedInput

_one_at_a_time = threading.Lock()
"""Or two jobs that bring the same new file would each save a workflow for it."""


def publish(workspace: Workspace, request: ReleaseRequest, only: str | None = None) -> Released:
    """`only` is the one workflow that the caller may change. A Refusal names every cause."""
    with _one_at_a_time:
        return _Publish(workspace, request, only).run()


class _Publish:
    def __init__(self, workspace: Workspace, request: ReleaseRequest, only: str | None) -> None:
        self._workspace, self._request, self._only = workspace, request, only
        self._releases = workspace.publishing.releases
        self._store, self._drafts = Publications(workspace.database), Drafts(workspace)
        self._bundle = unpack(workspace, request)
        self._name = None if request.name is None else checked_name(request.name)
        title = self._bundle.main.template.name
        if title == Template().name and not self._name:
            raise Refusal(f"{request.file} has no name. Give it one, or give --name.")
        self._id = self._drafts.find_main(title, self._name)
        if only and self._id != only:
            raise OutOfReach(f"publish {self._name or title}")
        existing = self._releases.of(self._id) if self._id else None
        self._before = existing or Publication(self._id or "", self._name or name_for(title))

    def run(self) -> Released:
        request, before = self._request, self._before
        main = self._drafts.of_main(self._bundle.main, self._id, before.name)
        changes = [*self._drafts.of_inner(self._bundle), main]
        coming = self._coming()
        number = coming and self._releases.number_of(before.workflow, coming.plan)
        # A job that is run again after its release was promoted has nothing to share.
        share = None if number and number == before.release else request.share
        causes = [
            *faults_in(self._bundle, request.file, self._workspace.setup),
            *(self._release_faults(coming, share) if coming else self._trigger_faults()),
            *self._draft_faults(changes),
        ]
        if self._name and not self._store.is_free(self._name, before.workflow):
            causes.append(str(NameTaken(self._name)))
        if causes or not coming:
            raise Refusal("\n".join([*dict.fromkeys(causes), "Nothing was published."]))
        if request.dry_run:
            return _released(before, number, not number, [])
        spared = self._take_in_examples()
        storing = partial(self._save_and_serve, changes, coming, share)
        after, kept, notes = self._workspace.database.all_or_nothing(storing)
        notes += _traffic_notes(before, after, kept) if number else []
        if before.candidate not in (None, kept):
            notes.append(f"Release {before.candidate} no longer has a share.")
        if spared:
            notes.append(
                f"It erased nothing for {counted(len(spared), 'deleted run')} that other workflows "
                "have. Only a key for all workflows can."
            )
        return _released(after, kept, not number, notes)

    def _take_in_examples(self) -> set[str]:
        """Also erases those of deleted runs. Gives the runs that were not the caller's to erase."""
        shortcuts, deleted = self._workspace.shortcuts, self._request.deleted_runs
        carried = [source.examples for source in (self._bundle.main, *self._bundle.inner.values())]
        sets = (each for by_id in carried for each in by_id.values())
        named = {*deleted, *(run for each in sets for run in (*each.deleted, *each.also_deleted))}
        spared = set[str]()
        if self._only and named:
            own = {self._only, *self._drafts.used_only_by(self._only)}
            spared = shortcuts.of_other_workflows(list(named), own)
        shortcuts.forget([run for run in deleted if run not in spared])
        for by_id in carried:
            shortcuts.take_in(by_id, spared)
        return spared

    def _save_and_serve(
        self, changes: Sequence[DraftChange], coming: ServedWorkflow, share: int | None
    ) -> tuple[Publication, int, list[str]]:
        """Not through `Releases`, which would cache the plan of a release that may be undone."""
        store, before, plan = self._store, self._before, coming.plan
        saved = [self._drafts.apply(each) for each in changes]
        id, version = saved[-1].workflow, saved[-1].version
        store.create(id, before.name)
        number = store.keep(id, Release(version, plan.template, plan.workflows))
        if coming.publication.inputs != before.inputs:
            store.change(id, inputs=coming.publication.inputs)
        if number == before.release:
            store.change(id, candidate=None, share=0)
        elif not share:
            store.serve(id, number, declared_in(plan.template), is_rollback=False)
        elif not store.share(id, before.release or 0, number, share):
            raise Overtaken
        after = store.of(id)
        assert after, "it has just been served"
        return after, number, [note for each in saved for note in each.notes]

    def _coming(self) -> ServedWorkflow | None:
        """None if its files have errors."""
        try:
            plan = compile_template(self._bundle.main.template, self._bundle.catalogue)
        except InvalidTemplate:
            return None
        choices = self._before.inputs
        opened = list(dict.fromkeys([*choices.opened, *self._request.open]))
        choices = choices.model_copy(update={"opened": opened})
        return unreleased(replace(self._before, inputs=choices), plan)

    def _release_faults(self, coming: ServedWorkflow, share: int | None) -> Iterator[str]:
        for name in self._request.open:
            if name not in coming.plan.fields:
                hint = did_you_mean(name, coming.plan.fields)
                yield f"There is no input '{name}' to open. {hint}".strip()
            elif name in coming.chosen:
                yield f"The input '{name}' was fixed in the Publish tab. Open it there."
        for refusal in self._releases.refusals(coming, self._request.remove_triggers, share):
            if isinstance(refusal, RemovesTriggers):
                yield str(with_removal_hint(refusal))
            elif isinstance(refusal, UndecidedInput):
                yield f"{refusal} Or give --open {refusal.name}."
            else:
                yield str(refusal)

    def _trigger_faults(self) -> Iterator[str]:
        main = self._bundle.main
        analysis = Analysis(main.template, self._bundle.catalogue)
        for problem in main.locate(errors_in(check_triggers(analysis, self._workspace.setup))):
            yield problem.in_file(self._request.file)

    def _draft_faults(self, changes: Sequence[DraftChange]) -> Iterator[str]:
        ids = [each.draft.id for each in changes if each.draft]
        for change in changes:
            title, draft = change.source.template.name, change.draft
            is_inner = change is not changes[-1]
            if self._only and is_inner and not self._drafts.belongs_to(self._only, change):
                yield str(OutOfReach(f"change {title}, which is not that workflow's alone"))
            elif draft and ids.count(draft.id) > 1:
                yield f"Several of these files are the workflow {draft.template.name} here."
            elif draft and change.is_replaced and draft.unreadable is not None:
                yield f"Someone has left the YAML of {title} unfinished. Mend it in the editor."
            elif change.conflict and not self._request.overwrite:
                yield f"{change.conflict} --overwrite replaces it, and keeps it as a version."
        titles = [each.source.template.name for each in changes]
        for title in titles:
            if titles.count(title) > 1 and title != Template().name:
                yield f"Several of these files are named {title}. Give each a name of its own."


def _traffic_notes(before: Publication, after: Publication, release: int) -> Iterator[str]:
    """A job that is run again makes no release, but may undo a rollback or a larger share."""
    if before.release not in (None, after.release):
        yield f"Release {release} is now live, in place of release {before.release}."
    elif after.candidate and before.candidate != release:
        yield f"Release {release} had no share, and now has one."
    elif after.candidate and before.share != after.share:
        yield f"Its share was {before.share}%."


def _released(now: Publication, number: int | None, is_new: bool, notes: Sequence[str]) -> Released:
    return Released(
        name=now.name,
        release=number,
        is_new=is_new,
        live=now.release,
        candidate=now.candidate,
        share=now.share,
        notes=list(notes),
    )
