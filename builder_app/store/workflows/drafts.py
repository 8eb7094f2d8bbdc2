"""Saved workflows. Each has one draft, which is kept whether or not it is valid."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Executable, delete, insert, select, true, update
from ulid import ULID

from builder_app.off_loop import off_loop
from builder_app.records.errors import NotFound
from builder_app.records.workflows import StaleDraft, Workflow, WorkflowSummary
from builder_app.store import files
from builder_app.store.database import Database
from builder_app.store.tables.workflows import workflows
from builder_app.template.schema import Template


@off_loop
class WorkflowStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.folder: str | None = None
        """The folder being served. New workflows belong to it, and other folders' are hidden."""

    def list(self) -> list[WorkflowSummary]:
        """The most recently changed first."""
        return [*self._summaries(workflows.c.deleted.is_(None), workflows.c.updated)]

    def binned(self) -> Sequence[WorkflowSummary]:
        return self._summaries(workflows.c.deleted.is_not(None), workflows.c.deleted)

    def create(
        self, template: Template, written: str = "", unreadable: str | None = None
    ) -> Workflow:
        created = Workflow(str(ULID()), template, 1, written, unreadable)
        values = {"id": created.id, "folder": self.folder, **draft_columns(created)}
        with self._database.transaction() as connection:
            connection.execute(insert(workflows).values(values))
        return created

    def get(self, id: str) -> Workflow:
        with self._database.transaction() as connection:
            row = connection.execute(select(workflows).where(_is(id))).first()
        if not row:
            raise _no_such(id)
        return Workflow(id, load_template(row.document), row.revision, row.written, row.unreadable)

    def revision(self, id: str) -> int | None:
        with self._database.transaction() as connection:
            return connection.scalar(select(workflows.c.revision).where(_is(id)))

    def update(self, edited: Workflow) -> Workflow:
        """Raises StaleDraft unless its revision is still the stored one."""
        saved = replace(edited, revision=edited.revision + 1)
        statement = update(workflows).where(_is(saved.id), workflows.c.revision == edited.revision)
        with self._database.transaction() as connection:
            values = draft_columns(saved) | _renaming(connection, saved)
            if connection.execute(statement.values(values)).rowcount:
                return saved
        raise StaleDraft() if self.revision(saved.id) else _no_such(saved.id)

    def add_names(self, id: str, names: Sequence[str]) -> None:
        """Other workflows may then name it so, as they may by a name that it once had."""
        with self._database.transaction() as connection:
            known = connection.scalar(select(workflows.c.former_names).where(_is(id))) or "[]"
            all_names = json.dumps([*dict.fromkeys([*json.loads(known), *names])])
            connection.execute(update(workflows).where(_is(id)).values(former_names=all_names))

    def delete(self, id: str) -> None:
        """Moves it to the bin."""
        self._change(id, update(workflows).where(_is(id)).values(deleted=datetime.now(UTC)))

    def restore(self, id: str) -> None:
        # Imported here, since a plain run needs none of these tables.
        from builder_app.store.publishing.activity import note_activity
        from builder_app.store.triggers.states import forget_cursors

        restoring = update(workflows).where(workflows.c.id == id).values(deleted=None)
        with self._database.transaction() as connection:
            if connection.execute(restoring.where(workflows.c.deleted.is_not(None))).rowcount:
                note_activity(connection, id, datetime.now(UTC))
                forget_cursors(connection, id)
            elif not connection.scalar(select(workflows.c.id).where(_is(id))):
                raise _no_such(id)

    def erase(self, id: str) -> None:
        """Takes it out of the bin for ever, with its versions. Its runs stay."""
        is_binned = workflows.c.deleted.is_not(None)
        erasing = delete(workflows).where(workflows.c.id == id, is_binned)
        with self._database.transaction() as connection:
            if not connection.execute(erasing).rowcount:
                raise _no_such(id)
            files.release(connection, id)
            files.release(connection, files.publication_of(id))
            files.release_events(connection, id)

    def _change(self, id: str, statement: Executable) -> None:
        with self._database.transaction() as connection:
            if not connection.execute(statement).rowcount:
                raise _no_such(id)

    def _summaries(
        self, condition: ColumnElement[bool], latest: ColumnElement[Any]
    ) -> Sequence[WorkflowSummary]:
        folder = workflows.c.folder
        is_here = folder.is_(None) | (folder == self.folder) if self.folder else true()
        columns = workflows.c[*WorkflowSummary.__dataclass_fields__]
        query = select(*columns).where(condition, is_here).order_by(latest.desc())
        with self._database.transaction() as connection:
            return [WorkflowSummary(*row) for row in connection.execute(query)]


def load_template(document: str) -> Template:
    return Template.model_validate(json.loads(document))


def draft_columns(workflow: Workflow) -> dict[str, Any]:
    template = workflow.template
    return {
        "name": template.name,
        "description": template.description,
        "nodes": sum(1 for _ in template.walk()),
        "document": json.dumps(template.to_document()),
        "written": workflow.written,
        "unreadable": workflow.unreadable,
        "revision": workflow.revision,
        "updated": datetime.now(UTC),
    }


def _renaming(connection: Connection, new: Workflow) -> dict[str, str]:
    old = connection.execute(
        select(*workflows.c["name", "former_names"]).where(_is(new.id))
    ).first()
    if not old or old.name in (new.template.name, Template().name):
        return {}
    return {"former_names": json.dumps([*dict.fromkeys([*json.loads(old.former_names), old.name])])}


def _is(id: str) -> ColumnElement[bool]:
    return (workflows.c.id == id) & workflows.c.deleted.is_(None)


def _no_such(id: str) -> NotFound:
    return NotFound(f"There is no workflow {id}. If it was deleted, look in the bin.")
