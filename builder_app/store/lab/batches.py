"""The rows of a batch. A row is in its run's state, whichever process took that run further."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from sqlalchemy import Select, String, case, cast, delete, func, literal, or_, select

from builder_app.off_loop import off_loop
from builder_app.records.batches import RowState, StoredRow
from builder_app.store.database import Database
from builder_app.store.lab.experiments import NO_RUN, Cost
from builder_app.store.runs.reader import NOT_DELETED
from builder_app.store.tables.lab import cells, charges
from builder_app.store.tables.lab import experiment_parts as parts
from builder_app.store.tables.runs import runs

_PURPOSE = literal("0/") + cast(parts.c.number, String) + "/0/0"
_ROWS = (
    parts.outerjoin(
        cells,
        (cells.c.experiment == parts.c.experiment)
        & (cells.c.variant == 0)
        & (cells.c.condition == 0)
        & (cells.c.case_number == parts.c.number),
    )
    .outerjoin(
        charges, (charges.c.experiment == parts.c.experiment) & (charges.c.purpose == _PURPOSE)
    )
    .outerjoin(runs, (runs.c.id == charges.c.run) & NOT_DELETED)
)
_STATE = case(
    (cells.c.run == NO_RUN, "failed"),
    (runs.c.status == "running", "running"),
    (runs.c.status == "succeeded", "done"),
    (runs.c.status == "waiting", "waiting"),
    (cells.c.run.is_(None), "pending"),
    (runs.c.id.is_(None), "deleted"),
    else_="failed",
)


@off_loop
class BatchStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def count(self, id: str) -> Counter[RowState]:
        states = _of(id, select(_STATE.label("state"))).subquery()
        query = select(states.c.state, func.count()).group_by(states.c.state)
        with self._database.transaction() as connection:
            return Counter(dict(connection.execute(query).all()))

    def count_invalid(self, id: str) -> int:
        """The rows that failed before any run was started for them."""
        query = _of(id, select(func.count())).where(cells.c.run == NO_RUN, runs.c.id.is_(None))
        with self._database.transaction() as connection:
            return connection.execute(query).scalar_one()

    def rows(
        self, id: str, limit: int, *, state: RowState | None = None, start: int = 0, skip: int = 0
    ) -> list[StoredRow]:
        """In order. `start` is the least number, and `skip` counts the rows in that state."""
        own_error = case((cells.c.run == NO_RUN, cells.c.data))
        query = _of(id, select(parts.c.number, parts.c.data, _STATE, runs.c.id, own_error))
        query = query.where(_STATE.in_([state])) if state else query
        query = query.where(parts.c.number >= start).order_by(parts.c.number)
        with self._database.transaction() as connection:
            return list(map(StoredRow._make, connection.execute(query.offset(skip).limit(limit))))

    def reopen(self, id: str, states: Collection[RowState], ready: Collection[str]) -> None:
        """Has the rows in these states, and those with these runs, taken up again."""
        wanted = or_(_STATE.in_(states), runs.c.id.in_(ready))
        numbers = _of(id, select(parts.c.number)).where(wanted).correlate(None)
        statement = delete(cells).where(cells.c.experiment == id, cells.c.case_number.in_(numbers))
        with self._database.transaction() as connection:
            connection.execute(statement)

    def spent(self, id: str) -> Cost:
        """A run that waited may have gone on since it was charged for."""
        is_kept = runs.c.id.is_not(None)
        calls, tokens, usd = (
            case((is_kept, own), else_=charged)
            for own, charged in (
                (runs.c.calls, charges.c.calls),
                (runs.c.input_tokens + runs.c.output_tokens, charges.c.tokens),
                (runs.c.usd, charges.c.usd),
            )
        )
        query = (
            select(func.sum(calls), func.sum(tokens), func.sum(usd), func.count() - func.count(usd))
            .select_from(charges.outerjoin(runs, runs.c.id == charges.c.run))
            .where(charges.c.experiment == id, is_kept | charges.c.is_settled)
        )
        with self._database.transaction() as connection:
            calls, tokens, usd, unpriced = (n or 0 for n in connection.execute(query).one())
        return Cost(int(calls), int(tokens), None if unpriced else float(usd))


def _of(id: str, query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    return query.select_from(_ROWS).where(parts.c.experiment == id, parts.c.kind == "case")
