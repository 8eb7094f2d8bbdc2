"""Experiments: what was to be tried, the cells that are finished, and what each run has cost."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Row,
    bindparam,
    delete,
    func,
    insert,
    select,
    tuple_,
    update,
)
from ulid import ULID

from builder_app.dataclass import dataclass
from builder_app.off_loop import off_loop
from builder_app.records.errors import NotFound
from builder_app.records.runs import Rating
from builder_app.store import files
from builder_app.store.database import Database, insert_if_new
from builder_app.store.runs.reader import NOT_DELETED
from builder_app.store.tables.lab import cells, charges, experiments
from builder_app.store.tables.lab import experiment_parts as parts
from builder_app.store.tables.runs import runs

State = Literal["running", "stopped", "finished"]
PartKind = Literal["variant", "case", "search", "record", "batch"]
"""Only an optimisation's test experiment has `search` (an id) and `record` (what was tried), and
only a batch has `batch` (the layout of its table)."""

PAGE = 200
NO_RUN = ""
"""In place of a run's id, for a row of a batch whose failure is no run's."""
ERASED = "It failed, and its run has since been deleted."


class Cell(NamedTuple):
    """One run that an experiment calls for. All count from 0, and condition 0 has no fault."""

    variant: int
    case: int
    repeat: int = 0
    condition: int = 0

    @property
    def purpose(self) -> str:
        """The key under which its run's cost is recorded."""
        return "/".join(map(str, self))


class Cost(NamedTuple):
    calls: int = 0
    tokens: int = 0
    usd: float | None = 0.0


class PendingCell(NamedTuple):
    cell: Cell
    case: str
    new_run: str | None
    """The id for its run, if this is the first time that the cell is started."""


class FinishedCell(NamedTuple):
    cell: Cell
    run: str
    data: str
    providers_fault: str | None


class LeftOut(NamedTuple):
    """The cells of one variant that failed through a provider with the same error."""

    variant: int
    error: str
    runs: int


@dataclass(frozen=True)
class StoredExperiment:
    id: str
    workflow: str | None
    name: str
    design: str
    is_listed: bool
    state: State
    reason: str
    created: datetime
    seen: datetime


_CELL = cells.c["variant", "case_number", "repeat", "condition"]
_IS_SCORED = cells.c.providers_fault.is_(None)
_DROP_LEFT_OUT = delete(cells).where(
    *(column == bindparam(column.name) for column in cells.primary_key), ~_IS_SCORED
)
_SETTLE = update(charges).filter_by(experiment=bindparam("id"), purpose=bindparam("of"))


@off_loop
class ExperimentStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(
        self, variants: Iterable[str], cases: Iterable[str], **heading: str | bool | None
    ) -> str:
        id, now = str(ULID()), datetime.now(UTC)
        row = heading | {"id": id, "state": "stopped", "reason": "", "created": now, "seen": now}
        with self._database.transaction() as connection:
            connection.execute(insert(experiments), row)
            _add(connection, id, "variant", variants)
            _add(connection, id, "case", cases)
        return id

    def get(self, id: str) -> StoredExperiment:
        with self._database.transaction() as connection:
            if row := connection.execute(select(experiments).filter_by(id=id)).first():
                return StoredExperiment(**row._asdict())
        raise NotFound(f"There is no experiment '{id}'. `wayline experiments` lists them.")

    def listed(self, workflow: str | None, limit: int) -> list[StoredExperiment]:
        """The newest first."""
        query = select(experiments).where(experiments.c.is_listed).order_by(experiments.c.id.desc())
        query = query.filter_by(workflow=workflow) if workflow else query
        with self._database.transaction() as connection:
            rows = connection.execute(query.limit(limit))
            return [StoredExperiment(**row._asdict()) for row in rows]

    def change(self, id: str, *, only_if: State | None = None, **values: str) -> bool:
        """Updates the experiment's row, and its heartbeat."""
        statement = update(experiments).filter_by(id=id).values(seen=datetime.now(UTC), **values)
        statement = statement.filter_by(state=only_if) if only_if else statement
        with self._database.transaction() as connection:
            return bool(connection.execute(statement).rowcount)

    def delete(self, id: str) -> list[str]:
        """Deletes the experiment, and returns the ids of its runs, which are not deleted."""
        made = select(charges.c.run).join(runs, runs.c.id == charges.c.run)
        with self._database.transaction() as connection:
            ids = list(connection.scalars(made.where(charges.c.experiment == id, NOT_DELETED)))
            connection.execute(delete(experiments).filter_by(id=id))
            files.release(connection, id)
        return ids

    def add_variant(self, id: str, variant: str) -> int:
        with self._database.transaction() as connection:
            _lock(connection, id)
            return _add(connection, id, "variant", [variant])

    def add_cases(self, id: str, cases: Iterable[str]) -> None:
        with self._database.transaction() as connection:
            _lock(connection, id)
            _add(connection, id, "case", cases)

    def put_part(self, id: str, kind: PartKind, data: str) -> None:
        """Sets a part of a kind that an experiment has only one of."""
        key = {"experiment": id, "kind": kind, "number": 0}
        with self._database.transaction() as connection:
            if not connection.execute(update(parts).filter_by(**key).values(data=data)).rowcount:
                connection.execute(insert(parts), key | {"data": data})

    def with_part(self, kind: PartKind, workflow: str | None, limit: int) -> list[str]:
        """Their ids, the newest first."""
        query = select(experiments.c.id).order_by(experiments.c.id.desc())
        query = query.filter_by(workflow=workflow) if workflow else query
        query = query.join(parts).where(parts.c.kind == kind)
        with self._database.transaction() as connection:
            return list(connection.scalars(query.limit(limit)))

    def part(self, id: str, kind: PartKind, number: int) -> str:
        query = select(parts.c.data).filter_by(experiment=id, kind=kind, number=number)
        with self._database.transaction() as connection:
            if (data := connection.scalar(query)) is None:
                raise NotFound(f"Experiment {id} has no {kind} {number}.")
            return data

    def count_parts(self, id: str, kind: PartKind) -> int:
        with self._database.transaction() as connection:
            return _count_parts(connection, id, kind)

    def pending_cells(self, id: str, wanted: Sequence[Cell]) -> list[PendingCell]:
        """The wanted cells that have no score yet, with what is needed to run them."""
        numbers = {cell.case for cell in wanted}
        scored = select(*_CELL).where(cells.c.experiment == id, tuple_(*_CELL).in_(wanted))
        cases = select(parts.c.number, parts.c.data).filter_by(experiment=id, kind="case")
        with self._database.transaction() as connection:
            done = set(map(Cell._make, connection.execute(scored.where(_IS_SCORED))))
            if not (pending := [cell for cell in wanted if cell not in done]):
                return []
            data = dict(connection.execute(cases.where(parts.c.number.in_(numbers))).all())
            new = _open_charges(connection, id, [cell.purpose for cell in pending])
        return [PendingCell(cell, data[cell.case], new.get(cell.purpose)) for cell in pending]

    def finish_cells(self, id: str, finished: Sequence[FinishedCell]) -> None:
        """Stores results, replacing any left-out ones. Only `left_out` reads left-out cells."""
        places = [
            dict(zip(_CELL.keys(), each.cell, strict=True), experiment=id) for each in finished
        ]
        rows = [
            place | {"run": each.run, "data": each.data, "providers_fault": each.providers_fault}
            for place, each in zip(places, finished, strict=True)
        ]
        ids = {each.run for each in finished} - {NO_RUN}
        with self._database.transaction() as connection:
            connection.execute(_DROP_LEFT_OUT, places)
            connection.execute(insert_if_new(cells), rows)
            kept = connection.scalars(select(runs.c.id).where(runs.c.id.in_(ids), NOT_DELETED))
            if deleted := ids - set(kept):  # While they were being scored.
                erase_cells(connection, deleted)

    def cell(self, id: str, cell: Cell) -> str | None:
        query = select(cells.c.data).where(*_place(id, cell), _IS_SCORED)
        with self._database.transaction() as connection:
            return connection.scalar(query)

    def forget_cell(self, id: str, cell: Cell) -> None:
        """It will be run anew. What it cost still counts."""
        with self._database.transaction() as connection:
            connection.execute(delete(cells).where(*_place(id, cell)))
        self.write_off(id, cell.purpose)

    def count_cells(self, id: str) -> tuple[int, int]:
        """Those that are scored, and those that are left out."""
        query = select(func.count(), func.count(cells.c.providers_fault))
        with self._database.transaction() as connection:
            ended, left_out = connection.execute(query.where(cells.c.experiment == id)).one()
        return ended - left_out, left_out

    def left_out(self, id: str, cell: Cell | None = None) -> list[LeftOut]:
        """Of all its cells, or of that one. By variant, the commonest error first."""
        variant, error = cells.c["variant", "providers_fault"]
        query = (
            select(variant, error, func.count())
            .where(*(_place(id, cell) if cell else [cells.c.experiment == id]), ~_IS_SCORED)
            .group_by(variant, error)
            .order_by(variant, func.count().desc(), error)
        )
        with self._database.transaction() as connection:
            return list(map(LeftOut._make, connection.execute(query)))

    def cells(
        self, id: str, variant: int, condition: int
    ) -> Iterator[tuple[Cell, str, Rating | None, str | None]]:
        """By case and repeat, a page at a time, each with its run's rating and comment."""
        order = cells.c["case_number", "repeat"]
        query = (
            select(*_CELL, cells.c.data, runs.c.rating, runs.c.comment)
            .filter_by(experiment=id, variant=variant, condition=condition)
            .where(_IS_SCORED)
            .outerjoin(runs, runs.c.id == cells.c.run)
            .order_by(*order)
            .limit(PAGE)
        )
        last = (-1, -1)
        while True:
            page = self._rows(query.where(tuple_(*order) > last))
            yield from ((Cell._make(row[:4]), row.data, row.rating, row.comment) for row in page)
            if len(page) < PAGE:
                return
            last = (page[-1].case_number, page[-1].repeat)

    def run_for(self, id: str, purpose: str) -> str:
        """The id of the run for that purpose, the same for all who ask. It may not exist yet."""
        query = select(charges.c.run).filter_by(experiment=id, purpose=purpose)
        with self._database.transaction() as connection:
            _open_charges(connection, id, [purpose])
            return connection.execute(query).scalar_one()

    def reserve(self, id: str, purpose: str, share_of: Callable[[Cost], Cost]) -> Cost:
        """`share_of` gets what other runs have spent or reserved, and gives this one's limit."""
        with self._database.transaction() as connection:
            _lock(connection, id)
            share = share_of(_total(connection, id, charges.c.purpose != purpose))
            _charge(connection, id, purpose, **share._asdict(), is_settled=False)
        return share

    def settle(self, id: str, costs: Mapping[str, Cost]) -> None:
        """What the runs for these purposes have really cost."""
        common = {"id": id, "is_settled": True}
        rows = [common | cost._asdict() | {"of": purpose} for purpose, cost in costs.items()]
        with self._database.transaction() as connection:
            connection.execute(_SETTLE, rows)

    def write_off(self, id: str, purpose: str) -> None:
        """The run's cost still counts, and the purpose gets a new run."""
        with self._database.transaction() as connection:
            _charge(connection, id, purpose, purpose=charges.c.run)

    def spent(self, id: str) -> Cost:
        """The cost of the runs that are not running now."""
        with self._database.transaction() as connection:
            return _total(connection, id, charges.c.is_settled)

    @off_loop
    def _rows(self, query: Executable) -> Sequence[Row[Any]]:
        with self._database.transaction() as connection:
            return connection.execute(query).all()


def _place(id: str, cell: Cell) -> list[ColumnElement[bool]]:
    within = (column == value for column, value in zip(_CELL, cell, strict=True))
    return [cells.c.experiment == id, *within]


def erase_cells(connection: Connection, ids: Collection[str]) -> None:
    """Takes the text of these runs out of the cells that they ran or scored. The figures stay."""
    # A verifier's run is charged under the id of the run that it scored.
    purposes = connection.scalars(select(charges.c.purpose).where(charges.c.run.in_(ids)))
    scored = {purpose.partition("/")[0] for purpose in purposes}
    for row in connection.execute(select(cells).where(cells.c.run.in_({*ids, *scored}))).all():
        result, is_own = json.loads(row.data), row.run in ids
        if is_own:
            result |= {"error": result["error"] and ERASED, "is_erased": True}
        for check in result["checks"]:
            if is_own or check["run"] in ids:  # Feedback may quote the output.
                check |= {"feedback": "", "error": check["error"] and ERASED}
            if is_own:
                check["output"] = ""
        place = {column.name: row._mapping[column] for column in cells.primary_key}
        erased = {"data": json.dumps(result), "providers_fault": row.providers_fault and ERASED}
        connection.execute(update(cells).filter_by(**place).values(erased))


def _lock(connection: Connection, id: str) -> None:
    connection.execute(update(experiments).filter_by(id=id).values(id=id))


def _count_parts(connection: Connection, id: str, kind: PartKind) -> int:
    query = select(func.count()).where(parts.c.experiment == id, parts.c.kind == kind)
    return connection.execute(query).scalar_one()


def _add(connection: Connection, id: str, kind: PartKind, texts: Iterable[str]) -> int:
    first = _count_parts(connection, id, kind)
    key = {"experiment": id, "kind": kind}
    if rows := [{**key, "number": n, "data": text} for n, text in enumerate(texts, first)]:
        connection.execute(insert(parts), rows)
    return first


def _open_charges(connection: Connection, id: str, purposes: Sequence[str]) -> dict[str, str]:
    """Gives a run's id to each purpose that has none, and returns those."""
    common = {"experiment": id, **Cost()._asdict(), "is_settled": True}
    rows = [common | {"purpose": purpose, "run": str(ULID())} for purpose in purposes]
    statement = insert_if_new(charges).returning(charges.c.purpose, charges.c.run)
    return dict(connection.execute(statement, rows).all())


def _charge(connection: Connection, id: str, purpose: str, /, **values: Any) -> None:
    connection.execute(update(charges).filter_by(experiment=id, purpose=purpose).values(values))


def _total(connection: Connection, id: str, which: Any) -> Cost:
    sums = (func.coalesce(func.sum(column), 0) for column in charges.c["calls", "tokens", "usd"])
    query = select(*sums, func.count() - func.count(charges.c.usd))
    row = connection.execute(query.where(charges.c.experiment == id, which)).one()
    calls, tokens, usd, unpriced = list[Any](row)
    return Cost(int(calls), int(tokens), None if unpriced else float(usd))
