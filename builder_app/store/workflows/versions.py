"""A workflow's versions: the drafts that were run or named, numbered from 1.

A run's version is known by its content, positions, comments and the workflow's name aside. So
running a draft again, tidying it, or going back to an older one makes no new version. A version
never changes, so a draft that is named or replaced gets one of its own unless one is just like it.
"""

import hashlib
import json
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Connection, func, select, update

from builder_app.off_loop import off_loop
from builder_app.records.errors import NotFound
from builder_app.records.workflows import Version, VersionSummary, Workflow
from builder_app.store.database import Database, insert_if_new
from builder_app.store.tables.runs import runs
from builder_app.store.tables.workflows import versions, workflows
from builder_app.store.workflows.drafts import load_template
from builder_app.template.schema import Template
from builder_app.template.upgrade import as_first_written


@off_loop
class VersionStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def list(self, workflow: str) -> list[VersionSummary]:
        """The newest first."""
        uses = select(runs.c.version, func.count()).where(runs.c.workflow == workflow)
        query = select(*versions.c["number", "name", "created"]).where(_of(workflow))
        with self._database.transaction() as connection:
            counts = {row[0]: row[1] for row in connection.execute(uses.group_by(runs.c.version))}
            rows = connection.execute(query.order_by(versions.c.number.desc()))
            return [VersionSummary(*row, runs=counts.get(row.number, 0)) for row in rows]

    def names(self, workflow: str) -> dict[int, str]:
        """By number, the newest first. Unlike `list`, it does not count their runs."""
        query = select(*versions.c["number", "name"]).where(_of(workflow))
        with self._database.transaction() as connection:
            rows = connection.execute(query.order_by(versions.c.number.desc()))
            return {row.number: row.name for row in rows}

    def get(self, workflow: str, number: int) -> Version:
        with self._database.transaction() as connection:
            row = connection.execute(select(versions).where(_is(workflow, number))).first()
        if not row:
            raise _no_such(number)
        return Version(number, row.name, load_template(row.document), row.written)

    def find(self, workflow: str, template: Template) -> int | None:
        with self._database.transaction() as connection:
            return _find(connection, workflow, content_digest(template))

    def find_exact(self, draft: Workflow) -> int | None:
        """The version that has its positions and comments too."""
        exact = _exact_digest(draft.template, draft.written)
        is_alike = versions.c.digest.in_([content_digest(draft.template), exact])
        with self._database.transaction() as connection:
            for row in connection.execute(select(versions).where(_of(draft.id), is_alike)).all():
                if _exact_digest(load_template(row.document), row.written) == exact:
                    return row.number
        return None

    def keep(self, draft: Workflow, name: str = "") -> int:
        """The number of the draft's version. If it has to be made, it is given the name."""
        return self._ensure(draft, content_digest(draft.template), name)

    def safeguard(self, draft: Workflow, reason: str) -> int:
        """Keeps a draft that is about to be replaced, down to its positions and comments."""
        self.keep(draft, reason)
        exact = _exact_digest(draft.template, draft.written)
        return self.find_exact(draft) or self._ensure(draft, exact, reason)

    def rename(self, workflow: str, number: int, name: str) -> None:
        statement = update(versions).where(_is(workflow, number)).values(name=name.strip())
        with self._database.transaction() as connection:
            if not connection.execute(statement).rowcount:
                raise _no_such(number)

    def for_run(self, workflow: str, template: Template) -> int | None:
        """None for a template that is neither a version nor the draft, such as an edited fork's."""
        if number := self.find(workflow, template):
            return number
        with self._database.transaction() as connection:
            row = connection.execute(select(workflows).where(workflows.c.id == workflow)).first()
        if row and content_digest(load_template(row.document)) == content_digest(template):
            return self.keep(Workflow(workflow, template, row.revision, row.written))
        return None

    def _ensure(self, draft: Workflow, digest: str, name: str) -> int:
        following = select(func.coalesce(func.max(versions.c.number), 0) + 1).where(_of(draft.id))
        statement = insert_if_new(versions).values(
            workflow=draft.id,
            number=following.scalar_subquery(),
            digest=digest,
            name=name,
            created=datetime.now(UTC),
            document=json.dumps(draft.template.to_document()),
            written=draft.written,
        )
        with self._database.transaction() as connection:
            # Another process may take the number, or make this very version, at the same moment.
            while (number := _find(connection, draft.id, digest)) is None:
                connection.execute(statement)
            return number


def _of(workflow: str) -> ColumnElement[bool]:
    return versions.c.workflow == workflow


def _is(workflow: str, number: int) -> ColumnElement[bool]:
    return _of(workflow) & (versions.c.number == number)


def _find(connection: Connection, workflow: str, digest: str) -> int | None:
    query = select(versions.c.number).where(_of(workflow), versions.c.digest == digest)
    return connection.scalar(query)


def _no_such(number: int) -> NotFound:
    return NotFound(f"This workflow has no version {number}.")


def _exact_digest(template: Template, written: str) -> str:
    content = [as_first_written(template.to_document()) | {"name": ""}, written]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def content_digest(template: Template) -> str:
    """What a version is known by: all but its name, positions and comments."""
    notes = [note.text for note in template.notes.values()]
    content = as_first_written(template.to_document()) | {"notes": notes}
    del content["name"]
    content.pop("layout", None)
    content.pop("groups", None)
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
