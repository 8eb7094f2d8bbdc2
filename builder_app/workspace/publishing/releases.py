"""Publishing, rolling back and withdrawing, and what is served as a result."""

import logging
import re
import secrets
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

from builder_app.engine.compiler import Plan, compile_template
from builder_app.models import background_loop
from builder_app.records.errors import NotFound
from builder_app.records.publishing import (
    InputChoices,
    Limits,
    NameTaken,
    Overtaken,
    Publication,
    Release,
    ReleaseSummary,
)
from builder_app.records.triggers import RemovesTriggers
from builder_app.records.workflows import Workflow
from builder_app.store.database import Database
from builder_app.store.publishing.publications import Publications, release_digest
from builder_app.store.settings import SettingStore
from builder_app.store.triggers.states import TriggerStates, matched
from builder_app.store.workflows.drafts import WorkflowStore
from builder_app.store.workflows.versions import VersionStore
from builder_app.template.analysis.overview import Analysis
from builder_app.template.analysis.sensitive_inputs import sensitive_inputs
from builder_app.template.problems import InvalidTemplate, Refusal
from builder_app.template.schema import Template
from builder_app.template.subflows import with_snapshot
from builder_app.workspace.chat.fields import message_field
from builder_app.workspace.dispatch.outages import is_outage
from builder_app.workspace.publishing.encoders import hosted_encoders
from builder_app.workspace.publishing.missing_setup import ensure_set_up
from builder_app.workspace.publishing.release_triggers import (
    declared_in,
    refuse_any,
    trigger_faults,
)
from builder_app.workspace.publishing.served import ServedWorkflow
from builder_app.workspace.publishing.traffic_split import gets_candidate, mismatches
from builder_app.workspace.runs.service import RunDependencies

NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
"""What a URL, an MCP tool's name and a model's name can all be."""
PAGE = re.compile(r"[\w-]{32}", re.ASCII)
PLANS_KEPT = 128
PAGE_RUNS_A_MINUTE, PAGE_USD_A_DAY = 30, 5
UNLIMITED_PAGE = "unlimited_page/"
"""With a workflow's id, a setting that migration 0002 leaves. Only a server can tell the prices."""

log = logging.getLogger(__name__)


class Releases:
    """A change that would leave a live workflow unable to run is refused."""

    def __init__(self, database: Database, dependencies: RunDependencies) -> None:
        self._store, self._dependencies = Publications(database), dependencies
        self._workflows, self._versions = WorkflowStore(database), VersionStore(database)
        self._settings, self._triggers = SettingStore(database), TriggerStates(database)
        # A release never changes, so no other server can make this stale.
        self._compiled = lru_cache(PLANS_KEPT)(self._compile)

    def publish(
        self, workflow: str, removing: Collection[str] = (), share: int | None = None
    ) -> Publication:
        """Serves the draft as it now is, with its sub-workflows, to all or to `share` percent.

        It raises RemovesTriggers unless `removing` names each live trigger that the draft lacks.
        """
        draft = self._workflows.get(workflow)
        coming = self._preview(draft)
        ensure_set_up(coming.plan, self._dependencies.setup)
        for refusal in self.refusals(coming, removing, share):
            raise refusal
        release = Release(self._versions.keep(draft), draft.template, coming.plan.workflows)
        self.reserve_name(workflow)
        number = self._store.keep(workflow, release)
        if share is None:
            return self.serve(workflow, number, removing)
        return self.share(workflow, number, share)

    def refusals(
        self, coming: ServedWorkflow, removing: Collection[str], share: int | None
    ) -> Iterator[Refusal]:
        """Each reason why this cannot be served."""
        checks = [
            coming.fixed,
            partial(self._ensure_cap_holds, coming),
            partial(self._ensure_triggers_work, coming),
            partial(self._ensure_triggers_stay, coming, removing)
            if share is None
            else partial(self._ensure_can_share, coming, share),
        ]
        for check in checks:
            try:
                check()
            except Refusal as refusal:
                if is_outage(refusal):
                    raise
                yield refusal

    def reserve_name(self, workflow: str) -> None:
        """Gives it the name that it will be published under, if it has none."""
        self._store.create(workflow, name_for(self._workflows.get(workflow).template.name))

    def preview(self, workflow: str) -> ServedWorkflow:
        """The draft as it would be served. Raises InvalidTemplate."""
        return self._preview(self._workflows.get(workflow))

    def serve(
        self,
        workflow: str,
        release: int,
        removing: Collection[str] = (),
        *,
        is_rollback: bool = False,
    ) -> Publication:
        """Gives all callers this release. Runs under way keep theirs."""
        self._compiled(workflow, release)
        coming = self.ready(replace(self._publication(workflow), release=release))
        ensure_set_up(coming.plan, self._dependencies.setup)
        self._ensure_cap_holds(coming)
        self._ensure_triggers_work(coming)
        self._ensure_triggers_stay(coming, removing)
        triggers = declared_in(coming.plan.template)
        self._store.serve(workflow, release, triggers, is_rollback=is_rollback)
        return self._publication(workflow)

    def share(self, workflow: str, release: int, percent: int) -> Publication:
        """Makes a release the candidate, in place of any other, or changes its share."""
        self._compiled(workflow, release)
        publication = self._publication(workflow)
        if release == publication.release:
            raise Refusal(f"Release {release} is the live one, so it needs no share.")
        coming = self.ready(replace(publication, release=release))
        ensure_set_up(coming.plan, self._dependencies.setup)
        for refusal in self.refusals(coming, (), percent):
            raise refusal
        if not self._store.share(workflow, publication.release or 0, release, percent):
            raise Overtaken
        return self._publication(workflow)

    def withdraw_candidate(self, workflow: str) -> Publication:
        self._store.change(workflow, candidate=None, share=0)
        return self._publication(workflow)

    def withdraw(self, workflow: str) -> None:
        """Its releases, keys and settings stay, for when it is published again."""
        self._store.change(workflow, release=None, candidate=None, share=0)

    def for_caller(self, live: ServedWorkflow, caller: str) -> ServedWorkflow:
        """The candidate if this caller is in its share, and it can still run."""
        publication = live.publication
        if gets_candidate(publication, caller):
            with suppress(InvalidTemplate):
                return self.ready(replace(publication, release=publication.candidate))
        return live

    def of(self, workflow: str) -> Publication | None:
        return self._store.of(workflow)

    def list(self, workflow: str) -> Sequence[ReleaseSummary]:
        return self._store.releases(workflow)

    def live(self, workflow: str) -> tuple[Template, ServedWorkflow | None]:
        """The served release's template, or an empty one. It comes alone if it cannot run."""
        if not ((publication := self._store.of(workflow)) and publication.release):
            return Template(), None
        try:
            served = self.ready(publication)
        except InvalidTemplate:
            return self._store.release(workflow, publication.release).template, None
        return served.plan.template, served

    def of_draft(self, workflow: str) -> int | None:
        """The release that the draft equals, if any. Raises InvalidTemplate."""
        plan = self.preview(workflow).plan
        ensure_set_up(plan, self._dependencies.setup)
        return self.number_of(workflow, plan)

    def number_of(self, workflow: str, plan: Plan) -> int | None:
        """The release that has this content, if any."""
        version = self._versions.find(workflow, plan.template)
        digest = version and release_digest(version, plan.workflows)
        return next((each.number for each in self.list(workflow) if each.digest == digest), None)

    def rename(self, workflow: str, name: str) -> None:
        name = checked_name(name)
        self._publication(workflow)
        if not self._store.rename(workflow, name):
            raise NameTaken(name)

    def limit(self, workflow: str, limits: Limits) -> None:
        for served in self._sides(replace(self._publication(workflow), limits=limits)):
            self._ensure_cap_holds(served)
        self._store.change(workflow, limits=limits)

    def choose_inputs(self, workflow: str, choices: InputChoices) -> None:
        """Also before the first release, so that no caller ever finds an input open."""
        if (publication := self._store.of(workflow)) and publication.release:
            coming, *candidates = self._sides(replace(publication, inputs=choices))
            self.ensure_usable(coming)
            for candidate in candidates:
                self.ensure_usable(candidate)
                _ensure_alike(coming, candidate)
            setup = self._dependencies.setup
            before, after = (trigger_faults(s, setup) for s in (self.ready(publication), coming))
            refuse_any({name: fault for name, fault in after.items() if fault != before.get(name)})
        self.reserve_name(workflow)
        self._store.change(workflow, inputs=choices)

    def open_page(self, workflow: str, *, is_chat: bool, is_link_new: bool = False) -> None:
        """A page that was paused has its old link. A new one brings the limits that are unset."""
        served = self.ready(self._store.of(workflow))
        if is_chat and not served.can_chat:
            message = message_field(served.plan.fields)
            raise Refusal(f"A chat's message goes to the input '{message}', which is fixed.")
        page, limits = served.publication.page, served.publication.limits
        if not page:
            limits = _for_page(limits)
            for side in self._sides(replace(served.publication, limits=limits)):
                self._ensure_cap_holds(side)
        page = page if page and not is_link_new else secrets.token_urlsafe(24)
        self._store.change(
            workflow, page=page, is_chat=is_chat, is_page_paused=False, limits=limits
        )

    def limit_earlier_pages(self) -> None:
        """Gives the pages that an upgrade found with no limits those of a new page, once."""
        for workflow in self._settings.under(UNLIMITED_PAGE):
            if publication := self._store.of(workflow):
                limits = _for_page(publication.limits)
                try:
                    self.limit(workflow, limits)
                except Refusal as refusal:
                    if is_outage(refusal):
                        raise
                    log.warning("The page of %s has no daily cap. %s", publication.name, refusal)
                    self._store.change(
                        workflow, limits=limits.model_copy(update={"usd_per_day": None})
                    )
                self._settings.delete(UNLIMITED_PAGE + workflow)

    def pause_page(self, workflow: str) -> None:
        self._store.change(workflow, is_page_paused=True)

    def ensure_usable(self, served: ServedWorkflow) -> None:
        """Raises the Refusal that every caller would meet, as after a change in Settings."""
        served.fixed()
        self._ensure_cap_holds(served)

    def named(self, name: str, only: str | None = None) -> ServedWorkflow:
        """`only` is the one workflow that the caller may know of."""
        found = self._store.named(name) if NAME.fullmatch(name) else None
        if not found or only not in (None, found.workflow):
            raise NotFound(f"No workflow is published as {name[:64]!r}, or none for this caller.")
        return self.ready(found)

    def with_page(self, page: str) -> ServedWorkflow:
        if not (found := PAGE.fullmatch(page) and self._store.with_page(page)):
            raise NotFound("This page has been turned off, or its link has been replaced.")
        return self.ready(found)

    def served(self, only: str | None = None) -> Sequence[ServedWorkflow]:
        """Without any that can no longer run, as when a node kind's package has been removed."""
        found = []
        for publication in self._store.served():
            if only in (None, publication.workflow):
                with suppress(InvalidTemplate):
                    found.append(self.ready(publication))
        return found

    def ready(self, publication: Publication | None) -> ServedWorkflow:
        if not (publication and publication.release):
            raise NotFound("This workflow is not published.")
        return ServedWorkflow(
            publication, *self._compiled(publication.workflow, publication.release)
        )

    def _publication(self, workflow: str) -> Publication:
        if not (publication := self._store.of(workflow)):
            raise NotFound("This workflow has not been published.")
        return publication

    def _sides(self, publication: Publication) -> Sequence[ServedWorkflow]:
        return [self.ready(replace(publication, release=each)) for each in publication.serving]

    def _preview(self, draft: Workflow) -> ServedWorkflow:
        plan = compile_template(draft.template, self._dependencies.catalogue)
        plan.ensure_connected()
        publication = self._store.of(draft.id) or Publication(draft.id, name="")
        return unreleased(publication, plan)

    def _compile(self, workflow: str, number: int) -> tuple[int, Plan, dict[str, str]]:
        release = self._store.release(workflow, number)
        catalogue = with_snapshot(self._dependencies.catalogue, release.workflows)
        plan = compile_template(release.template, catalogue)
        return release.version, plan, _sensitive(plan)

    def _ensure_can_share(self, coming: ServedWorkflow, percent: int) -> None:
        if not 0 < percent < 100:
            raise Refusal("A share is a whole percentage from 1 to 99, such as 10.")
        if not ((publication := self._store.of(coming.workflow)) and publication.release):
            raise Refusal("No release is live to take the other callers. Publish it with no share.")
        _ensure_alike(self.ready(replace(publication, inputs=coming.publication.inputs)), coming)

    def _ensure_triggers_work(self, coming: ServedWorkflow) -> None:
        refuse_any(trigger_faults(coming, self._dependencies.setup))

    def _ensure_triggers_stay(self, coming: ServedWorkflow, removing: Collection[str]) -> None:
        states = self._triggers.of(coming.workflow)
        template = coming.plan.template
        known = matched(states, declared_in(template))
        kept = [
            state for name, state in known.items() if state.kind == template.triggers[name].kind
        ]
        dropped = [state.name for state in states if state.is_live and state not in kept]
        if not set(dropped) <= set(removing):
            raise RemovesTriggers(dropped)

    def _ensure_cap_holds(self, served: ServedWorkflow) -> None:
        if not served.publication.limits.usd_per_day:
            return
        models = served.models(self._dependencies.model_for(served.plan.template))
        for model in sorted(models | hosted_encoders(served.plan, self._dependencies.knowledge)):
            if background_loop.wait(self._dependencies.models.price(model)) is None:
                raise Refusal(
                    f"The price of {model} is not known, so a limit on dollars a day would stop "
                    "every run. Set its price on the Settings page first: 0 if it is free."
                )


def unreleased(publication: Publication, plan: Plan) -> ServedWorkflow:
    """How a plan would be served."""
    return ServedWorkflow(publication, 0, plan, _sensitive(plan))


def checked_name(typed: str) -> str:
    if not NAME.fullmatch(name := typed.strip().lower()):
        raise Refusal("A name has up to 64 of a to z, 0 to 9, - and _, such as support-triage.")
    return name


def _ensure_alike(live: ServedWorkflow, candidate: ServedWorkflow) -> None:
    if found := "; ".join(mismatches(live, candidate)):
        raise Refusal(
            f"A release that differs so from release {live.publication.release} cannot share its "
            f"callers: {found}. Give it all of them, or make that change in a release of its own."
        )


def _for_page(limits: Limits) -> Limits:
    return Limits(
        per_minute=limits.per_minute or PAGE_RUNS_A_MINUTE,
        at_once=limits.at_once,
        usd_per_day=limits.usd_per_day or PAGE_USD_A_DAY,
    )


def _sensitive(plan: Plan) -> dict[str, str]:
    return sensitive_inputs(Analysis(plan.template, plan.catalogue))


def name_for(title: str) -> str:
    plain = unicodedata.normalize("NFKD", title.casefold()).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", plain.replace("'", "")))[:56].rstrip("-") or "workflow"
