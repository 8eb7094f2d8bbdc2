"""Saved workflows. Each has one draft, which is kept whether or not it is valid."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, insert, select, update
from ulid import ULID

from builder_app.store.database import Database
from builder_app.store.tables import workflows
from builder_app.template.problems import Refusal
from builder_app.template.schema import Template


class NotFound(Refusal):
    """Nothing has that id or name."""


class StaleDraft(Refusal):
    def __init__(self) -> None:
        super().__init__(
            "This workflow has been changed elsewhere, perhaps in another tab. "
            "Reload it to see the newer version."
        )


@dataclass(frozen=True)
class Workflow:
    id: str
    template: Template
    revision: int
    written: str = ""
    """The YAML that a person last wrote, if any. It lends its comments and style to the draft."""


@dataclass(frozen=True)
class WorkflowSummary:
    id: str
    name: str
    description: str
    updated: datetime
    nodes: int


class Workflows:
    def __init__(self, database: Database) -> None:
        self._database = database

    def list(self) -> list[WorkflowSummary]:
        """The most recently changed first."""
        columns = workflows.c["id", "name", "description", "updated", "nodes"]
        query = select(*columns).where(workflows.c.deleted.is_(None))
        with self._database.transaction() as connection:
            rows = connection.execute(query.order_by(workflows.c.updated.desc()))
            return [WorkflowSummary(*row) for row in rows]

    def create(self, template: Template) -> Workflow:
        created = Workflow(str(ULID()), template, revision=1)
        with self._database.transaction() as connection:
            connection.execute(insert(workflows).values(id=created.id, **_columns(created)))
        return created

    def get(self, id: str) -> Workflow:
        with self._database.transaction() as connection:
            row = connection.execute(select(workflows).where(_is(id))).first()
        if not row:
            raise _no_such(id)
        return Workflow(id, load_template(row.document), row.revision, row.written)

    def save(self, id: str, template: Template, revision: int) -> Workflow:
        """Raises StaleDraft unless `revision`, the one that was edited, is still the stored one."""
        saved = Workflow(id, template, revision + 1)
        statement = update(workflows).where(_is(id), workflows.c.revision == revision)
        with self._database.transaction() as connection:
            if connection.execute(statement.values(_columns(saved))).rowcount:
                return saved
            exists = connection.scalar(select(workflows.c.id).where(_is(id)))
        raise StaleDraft() if exists else _no_such(id)

    def delete(self, id: str) -> None:
        """Only marks it, and keeps its runs."""
        statement = update(workflows).where(_is(id)).values(deleted=datetime.now(UTC))
        with self._database.transaction() as connection:
            if not connection.execute(statement).rowcount:
                raise _no_such(id)


def load_template(document: str) -> Template:
    return Template.model_validate(json.loads(document))


def _is(id: str) -> ColumnElement[bool]:
    return (workflows.c.id == id) & workflows.c.deleted.is_(None)


def _no_such(id: str) -> NotFound:
    return NotFound(f"There is no workflow {id}. It may have been deleted.")


def _columns(workflow: Workflow) -> dict[str, Any]:
    template = workflow.template
    return {
        "name": template.name,
        "description": template.description,
        "nodes": sum(1 for _ in template.walk()),
        "document": json.dumps(template.to_document()),
        "revision": workflow.revision,
        "updated": datetime.now(UTC),
    }
