"""Reads the figures."""

from collections.abc import Collection, Sequence
from datetime import datetime

from pydantic_core import from_json
from sqlalchemy import String, case, column, select, values

from builder_app.off_loop import off_loop
from builder_app.records.monitor import ALL_WORKFLOWS, Grain, Tally, TallyKey
from builder_app.store.database import Database
from builder_app.store.runs.reader import NOT_DELETED
from builder_app.store.tables.monitor import figures
from builder_app.store.tables.publishing import releases
from builder_app.store.tables.runs import runs
from builder_app.store.tables.workflows import workflows


@off_loop
class FigureStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read(
        self,
        grain: Grain,
        since: datetime | None,
        workflow: str | None,
        parts: Sequence[str],
        *,
        with_total: str = "",
    ) -> list[tuple[TallyKey, Tally]]:
        """Each cell with those parts of its tally. With no workflow, those of all.

        `with_total` spares reading the cells that have no total of that name.
        """
        query = select(*figures.c[*TallyKey._fields, *parts]).where(figures.c.grain == grain)
        if since:
            query = query.where(figures.c.start >= since)
        if with_total:
            query = query.where(figures.c.totals.contains(f'"{with_total}":'))
        own = figures.c.workflow
        query = query.where(own != ALL_WORKFLOWS if workflow is None else own == workflow)
        with self._database.transaction() as connection:
            rows = connection.execute(query).all()
        width = len(TallyKey._fields)
        return [
            (TallyKey(*row[:width]), dict(zip(parts, map(from_json, row[width:]), strict=True)))
            for row in rows
        ]

    def latest_errors(self, groups: Collection[tuple[str, str, str]]) -> list[str]:
        """For each workflow, node and cause. Empty if no such run is stored any more."""
        if not groups:
            return []
        columns = (column(name, String) for name in ("workflow", "node", "cause"))
        wanted = values(*columns).data(list(groups)).cte()
        newest = (
            select(runs.c.error)
            .where(NOT_DELETED, runs.c.failed_at == wanted.c.node, runs.c.cause == wanted.c.cause)
            .order_by(runs.c.number.desc())
            .limit(1)
        )
        # One condition that also matches NULL would keep PostgreSQL from using the whole index.
        unsaved = newest.where(runs.c.workflow.is_(None)).scalar_subquery()
        saved = newest.where(runs.c.workflow == wanted.c.workflow).scalar_subquery()
        query = select(wanted, case((wanted.c.workflow == "", unsaved), else_=saved))
        with self._database.transaction() as connection:
            errors = {tuple(group): error for *group, error in connection.execute(query)}
        return [errors[group] or "" for group in groups]

    def releases_since(
        self, since: datetime, workflow: str | None
    ) -> list[tuple[datetime, str, int]]:
        """When each was made, its workflow and its number."""
        query = select(*releases.c["created", "workflow", "number"])
        query = query.where(releases.c.created >= since)
        if workflow:
            query = query.where(releases.c.workflow == workflow)
        with self._database.transaction() as connection:
            return [(row.created, row.workflow, row.number) for row in connection.execute(query)]

    def workflow_names(self) -> dict[str, str]:
        """By id, with those in the bin."""
        with self._database.transaction() as connection:
            return {
                row.id: row.name for row in connection.execute(select(*workflows.c["id", "name"]))
            }
