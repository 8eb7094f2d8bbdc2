"""Publishing, rolling back and withdrawing, and what is served as a result."""

import re
import secrets
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache

from builder_app.engine.node import NodeKind
from builder_app.engine.plan import Plan, compile_template
from builder_app.store.database import Database
from builder_app.store.errors import NotFound
from builder_app.store.publications import (
    Limits,
    Publication,
    Publications,
    Release,
    ReleaseSummary,
    release_digest,
)
from builder_app.store.versions import Versions
from builder_app.store.workflows import Workflows
from builder_app.template.problems import InvalidTemplate, Refusal
from builder_app.template.workflows import with_snapshot
from builder_app.workspace.answers import message_field
from builder_app.workspace.publishing.cron import following

NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
"""What a URL, an MCP tool's name and a model's name can all be."""
PAGE = re.compile(r"[\w-]{32}", re.ASCII)
PLANS_KEPT = 128


@dataclass(frozen=True)
class Served:
    """A published workflow, ready to run."""

    publication: Publication
    version: int
    plan: Plan

    @property
    def name(self) -> str:
        return self.publication.name

    @property
    def workflow(self) -> str:
        return self.publication.workflow

    @property
    def can_chat(self) -> bool:
        return any(field.type == "text" for field in self.plan.fields.values())

    @property
    def has_chat_page(self) -> bool:
        """A release with no input for a message gets the form."""
        return self.publication.is_chat and self.can_chat


class Releases:
    def __init__(self, database: Database, catalogue: Mapping[str, type[NodeKind]]) -> None:
        self._store, self._catalogue = Publications(database), catalogue
        self._workflows, self._versions = Workflows(database), Versions(database)
        # A release never changes, so no other server can make this stale.
        self._compiled = lru_cache(PLANS_KEPT)(self._compile)

    def publish(self, workflow: str) -> Publication:
        """Serves the draft as it now is, with its sub-workflows. Raises InvalidTemplate."""
        draft = self._workflows.get(workflow)
        plan = compile_template(draft.template, self._catalogue)
        release = Release(self._versions.keep(draft), draft.template, plan.workflows)
        self._store.create(workflow, _name_for(draft.template.name))
        return self.serve(workflow, self._store.keep(workflow, release))

    def serve(self, workflow: str, release: int) -> Publication:
        """Goes back, or forward, to a release. Runs under way keep theirs."""
        self._compiled(workflow, release)
        before = self._publication(workflow)
        # What fell due while it was withdrawn is not made up for.
        paused = before.schedule if before.release is None else None
        due = {"due": following(paused, datetime.now(UTC))} if paused else {}
        self._store.change(workflow, release=release, **due)
        return self._publication(workflow)

    def withdraw(self, workflow: str) -> None:
        """Its releases, keys and settings stay, for when it is published again."""
        self._store.change(workflow, release=None)

    def of(self, workflow: str) -> Publication | None:
        return self._store.of(workflow)

    def list(self, workflow: str) -> Sequence[ReleaseSummary]:
        return self._store.releases(workflow)

    def of_draft(self, workflow: str) -> int | None:
        """The release that the draft equals, if any. Raises InvalidTemplate."""
        template = self._workflows.get(workflow).template
        inner = compile_template(template, self._catalogue).workflows
        version = self._versions.find(workflow, template)
        digest = version and release_digest(version, inner)
        return next((each.number for each in self.list(workflow) if each.digest == digest), None)

    def rename(self, workflow: str, name: str) -> None:
        if not NAME.fullmatch(name := name.strip().lower()):
            raise Refusal("A name has up to 64 of a to z, 0 to 9, - and _, such as support-triage.")
        self._publication(workflow)
        if not self._store.rename(workflow, name):
            raise Refusal(f"Another workflow is published as {name}, or was and is in the bin.")

    def limit(self, workflow: str, limits: Limits) -> None:
        self._store.change(workflow, limits=limits)

    def open_page(self, workflow: str, *, is_chat: bool, is_link_new: bool = False) -> None:
        served = self.ready(self._store.of(workflow))
        if is_chat:
            message_field(served.plan.fields)
        page = None if is_link_new else served.publication.page
        self._store.change(workflow, page=page or secrets.token_urlsafe(24), is_chat=is_chat)

    def close_page(self, workflow: str) -> None:
        """Its link never works again."""
        self._store.change(workflow, page=None)

    def named(self, name: str, only: str | None = None) -> Served:
        """`only` is the one workflow that the caller may know of."""
        found = self._store.named(name) if NAME.fullmatch(name) else None
        if not found or only not in (None, found.workflow):
            raise NotFound(f"No workflow is published as {name[:64]!r}, or none for this caller.")
        return self.ready(found)

    def with_page(self, page: str) -> Served:
        if not (found := PAGE.fullmatch(page) and self._store.with_page(page)):
            raise NotFound("This page has been turned off, or its link has been replaced.")
        return self.ready(found)

    def served(self, only: str | None = None) -> Sequence[Served]:
        """Without any that can no longer run, as when a node kind's package has been removed."""
        found = []
        for publication in self._store.served():
            if only in (None, publication.workflow):
                with suppress(InvalidTemplate):
                    found.append(self.ready(publication))
        return found

    def ready(self, publication: Publication | None) -> Served:
        if not (publication and publication.release):
            raise NotFound("This workflow is not published.")
        return Served(publication, *self._compiled(publication.workflow, publication.release))

    def _publication(self, workflow: str) -> Publication:
        if not (publication := self._store.of(workflow)):
            raise NotFound("This workflow has not been published.")
        return publication

    def _compile(self, workflow: str, number: int) -> tuple[int, Plan]:
        release = self._store.release(workflow, number)
        catalogue = with_snapshot(self._catalogue, release.workflows)
        return release.version, compile_template(release.template, catalogue)


def _name_for(title: str) -> str:
    plain = unicodedata.normalize("NFKD", title.casefold()).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", plain.replace("'", "")))[:56].rstrip("-") or "workflow"
