"""Finds runs by the nodes and models that they used.

A workflow's runs use few different sets of them. So a run's row has only the digest of its set, in
the indexed column `used`, and each set is listed once.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from builder_app.records.monitor import Tally
from builder_app.records.runs import RunFilter
from builder_app.store.database import Database, insert_rows
from builder_app.store.tables.monitor import used_sets
from builder_app.store.tables.runs import runs

MOST_NAMED = 500
"""Of sets in one query. A node that is in more of them is common, and any plan soon finds it."""


class UsedSet(NamedTuple):
    workflow: str
    members: frozenset[tuple[str, str]]
    """Each is one of `RunFilter`'s fields, with a value of it that finds the run."""

    @classmethod
    def of(cls, workflow: str | None, tally: Tally) -> "UsedSet":
        models = tally.get("models", {})
        members = [("node", id) for id in tally.get("nodes", ())]
        members += [("model", name) for name in models]
        members += [("failed_model", name) for name, each in models.items() if each.get("failed")]
        return cls(workflow or "", frozenset(members))

    @property
    def digest(self) -> str:
        return _digest(self.workflow, sorted(self.members))


def keep_sets(connection: Connection, sets: Iterable[UsedSet]) -> None:
    rows = []
    for each in set(sets):
        digest = each.digest
        rows += [(_digest(*member), each.workflow, digest) for member in each.members]
    insert_rows(connection, used_sets, rows, if_new=True)


def having_used(database: Database, wanted: RunFilter) -> Iterator[ColumnElement[bool]]:
    """Each condition also holds the runs to the wanted workflow."""
    for field in ("node", "model", "failed_model"):
        if (name := getattr(wanted, field)) is None:
            continue
        sets = select(used_sets.c.digest).where(used_sets.c.member == _digest(field, name))
        if wanted.workflow is not None:
            sets = sets.where(used_sets.c.workflow == wanted.workflow)
        # PostgreSQL knows how rare a set is only if the query names it.
        with database.transaction() as connection:
            named = connection.scalars(sets.limit(MOST_NAMED + 1)).all()
        yield runs.c.used.in_(named if len(named) <= MOST_NAMED else sets)


def _digest(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=10).hexdigest()
