"""Published workflows: the releases of each, which one is served, and how it is offered."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import count
from typing import Any

from pydantic import BaseModel
from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Select,
    bindparam,
    exists,
    func,
    or_,
    select,
    update,
)

from builder_app.off_loop import off_loop
from builder_app.records.errors import NotFound
from builder_app.records.publishing import (
    InputChoices,
    Limits,
    Publication,
    Release,
    ReleaseSummary,
)
from builder_app.store import files
from builder_app.store.database import Database, insert_if_new
from builder_app.store.publishing.activity import note_activity
from builder_app.store.tables.publishing import publications, releases
from builder_app.store.tables.workflows import versions, workflows
from builder_app.store.triggers import states
from builder_app.store.workflows.versions import content_digest
from builder_app.template.schema import DRAWING, Template
from builder_app.values.files import files_in

_ALL = select(publications).join(workflows).where(workflows.c.deleted.is_(None))
_SERVED = _ALL.where(publications.c.release.is_not(None))
_NAMED = _SERVED.where(publications.c.name == bindparam("name"))


def release_digest(version: int, inner: Mapping[str, Template]) -> str:
    """A version does not cover its sub-workflows, so one version may have several releases."""
    aside = {"name", *DRAWING}
    content = [version, {name: inner[name].model_dump(exclude=aside) for name in sorted(inner)}]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


@off_loop
class Publications:
    """A workflow in the bin is not served, and is again when it is restored."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, workflow: str) -> Publication | None:
        """The workflow's publication, even if it is unpublished now."""
        return self._first(_ALL.where(publications.c.workflow == workflow))

    def named(self, name: str) -> Publication | None:
        return self._first(_NAMED, name=name)

    def with_page(self, page: str) -> Publication | None:
        return self._first(
            _SERVED.where(publications.c.page == page, ~publications.c.is_page_paused)
        )

    def served(self) -> list[Publication]:
        return self._find(_SERVED.order_by(publications.c.name))

    def holder(self, name: str) -> str | None:
        """The workflow that has this name, even if it is unpublished or in the bin."""
        with self._database.transaction() as connection:
            return connection.scalar(select(publications.c.workflow).filter_by(name=name))

    def is_free(self, name: str, workflow: str) -> bool:
        with self._database.transaction() as connection:
            return bool(connection.scalar(select(_is_free(name, workflow))))

    def create(self, workflow: str, name: str) -> None:
        """Creates the workflow's publication if it has none. A name that is taken gets a number."""
        row = {"workflow": workflow, "limits": Limits().model_dump_json()}
        names = (name if n == 1 else f"{name}-{n}" for n in count(1))
        with self._database.transaction() as connection:
            while not connection.scalar(select(publications).filter_by(workflow=workflow)):
                row["name"] = next(names)
                if not connection.scalar(
                    select(states.is_in_others_addresses(row["name"], workflow))
                ):
                    connection.execute(insert_if_new(publications), row)

    def change(self, workflow: str, **values: Any) -> None:
        columns = {
            name: value.model_dump_json() if isinstance(value, BaseModel) else value
            for name, value in values.items()
        }
        statement = update(publications).filter_by(workflow=workflow).values(columns)
        with self._database.transaction() as connection:
            if not connection.execute(statement).rowcount:
                raise NotFound("This workflow has not been published.")
            if "inputs" in values:
                held = files_in([values["inputs"]])
                files.hold_only(connection, files.publication_of(workflow), held)

    def rename(self, workflow: str, name: str) -> bool:
        """False if another has that name, or had it and still has webhooks there."""
        is_free = _is_free(name, workflow)
        statement = update(publications).filter_by(workflow=workflow).where(is_free)
        with self._database.transaction() as connection:
            if is_renamed := bool(connection.execute(statement.values(name=name)).rowcount):
                states.follow_renaming(connection, workflow, name)
        return is_renamed

    def serve(
        self, workflow: str, release: int, triggers: Sequence[states.Declared], *, is_rollback: bool
    ) -> None:
        """A release and its triggers become live together, and any candidate is withdrawn."""
        with self._database.transaction() as connection:
            states.follow_release(connection, workflow, triggers)
            before = connection.scalar(select(publications.c.release).filter_by(workflow=workflow))
            if before is None:
                note_activity(connection, workflow, datetime.now(UTC))
            if not is_rollback and before not in (None, release):
                noting = update(releases).filter_by(workflow=workflow, number=release)
                connection.execute(noting.values(replaced=before))
            serving = update(publications).filter_by(workflow=workflow)
            connection.execute(serving.values(release=release, candidate=None, share=0))

    def share(self, workflow: str, live: int, candidate: int, percent: int) -> bool:
        """False if `live`, against which the candidate was checked, is no longer served."""
        sharing = update(publications).filter_by(workflow=workflow, release=live)
        is_new = publications.c.candidate.is_distinct_from(candidate)
        with self._database.transaction() as connection:
            connection.execute(sharing.where(is_new).values(shared_since=datetime.now(UTC)))
            changed = connection.execute(sharing.values(candidate=candidate, share=percent))
            return bool(changed.rowcount)

    def releases(self, workflow: str) -> Sequence[ReleaseSummary]:
        """The newest first."""
        columns = releases.c[*ReleaseSummary.__dataclass_fields__]
        query = select(*columns).filter_by(workflow=workflow).order_by(releases.c.number.desc())
        with self._database.transaction() as connection:
            return [ReleaseSummary(*row) for row in connection.execute(query)]

    def release(self, workflow: str, number: int) -> Release:
        query = select(releases).filter_by(workflow=workflow, number=number)
        with self._database.transaction() as connection:
            row = connection.execute(query).first()
        if not row:
            raise NotFound(f"This workflow has no release {number}.")
        inner = {name: Template.model_validate(d) for name, d in json.loads(row.workflows).items()}
        return Release(row.version, Template.model_validate(json.loads(row.document)), inner)

    def has_released(self, workflow: str, names: Sequence[str], template: Template) -> bool:
        """Whether a release holds this content: its own, or another's under one of these names."""
        digest = content_digest(template)
        own = select(releases.c.number).where(
            releases.c.workflow == workflow,
            versions.c.workflow == workflow,
            versions.c.number == releases.c.version,
            versions.c.digest == digest,
        )
        has_name = (releases.c.workflows.contains(json.dumps(n), autoescape=True) for n in names)
        others = select(releases.c.workflows).where(or_(*has_name))
        with self._database.transaction() as connection:
            if connection.scalar(own.limit(1)):
                return True
            copies = (
                Template.model_validate(document)
                for held in connection.scalars(others.order_by(releases.c.created.desc())).all()
                for name, document in json.loads(held).items()
                if name in names
            )
            return digest in map(content_digest, copies)

    def keep(self, workflow: str, release: Release) -> int:
        """Stores a release and returns its number. An identical earlier release is reused."""
        digest = release_digest(release.version, release.workflows)
        last = select(func.coalesce(func.max(releases.c.number), 0)).filter_by(workflow=workflow)
        statement = insert_if_new(releases).values(
            workflow=workflow,
            number=last.scalar_subquery() + 1,
            version=release.version,
            digest=digest,
            document=json.dumps(release.template.to_document()),
            workflows=json.dumps({name: t.to_document() for name, t in release.workflows.items()}),
            created=datetime.now(UTC),
        )
        with self._database.transaction() as connection:
            while (number := _number(connection, workflow, digest)) is None:
                connection.execute(statement)
            return number

    def _first(self, query: Select[Any], **parameters: str) -> Publication | None:
        return next(iter(self._find(query, **parameters)), None)

    def _find(self, query: Select[Any], **parameters: str) -> list[Publication]:
        with self._database.transaction() as connection:
            return list(map(_publication, connection.execute(query, parameters)))


def _is_free(name: str, workflow: str) -> ColumnElement[bool]:
    other = publications.alias()
    is_taken = exists().where(other.c.name == name, other.c.workflow != workflow)
    return ~is_taken & ~states.is_in_others_addresses(name, workflow)


def _number(connection: Connection, workflow: str, digest: str) -> int | None:
    return connection.scalar(select(releases.c.number).filter_by(workflow=workflow, digest=digest))


def _publication(row: Row[Any]) -> Publication:
    columns = row._asdict()
    del columns["meter"], columns["last_active"]
    columns["limits"] = Limits.model_validate_json(row.limits)
    columns["inputs"] = InputChoices.model_validate_json(row.inputs)
    return Publication(**columns)
