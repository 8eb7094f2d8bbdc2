"""Reads stored runs, and keeps the requests to stop them."""

import json
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Any

from sqlalchemy import ColumnElement, Executable, Row, bindparam, delete, or_, select, update

from builder_app.off_loop import off_loop
from builder_app.records.errors import NotFound
from builder_app.records.runs import DELETED, LAB, STEP_TEST, RunSummary
from builder_app.store.database import Database, insert_if_new
from builder_app.store.runs import appends, large_values
from builder_app.store.runs.packing import Place, fill, pack
from builder_app.store.runs.search_words import searchable
from builder_app.store.tables.runs import events, runs, stop_requests
from builder_app.template.problems import Refusal
from builder_app.trace.events import EVENT, VERSION, Event, RunEnded
from builder_app.trace.payloads import Usage
from builder_app.trace.upgrade import ImageUpgrade
from builder_app.values.sharing import Pool

PAGE = 500
"""Events that are read at a time."""
SHORT = 50
"""The most events of a run that is read together with others."""

NOT_DELETED = runs.c.status != DELETED
_RUN = select(runs).where(runs.c.id == bindparam("id"), NOT_DELETED)
_RUNNING = select(runs).where(runs.c.status == "running")
_EVENTS = (
    select(events.c.version, events.c.data, events.c.large)
    .where(events.c.run == bindparam("id"))
    .where(events.c.sequence > bindparam("after"), events.c.sequence <= bindparam("last"))
    .order_by(events.c.sequence)
)
_EVENTS_OF_MANY = (
    select(events.c.run, events.c.data)
    .where(events.c.run.in_(bindparam("ids", expanding=True)), events.c.sequence <= SHORT)
    # An event of an older version holds its large values itself.
    .where(events.c.version == VERSION, events.c.large.is_(None))
    .order_by(events.c.run, events.c.sequence)
)
_LAST_EVENTS = (
    select(events.c.run, events.c.version, events.c.data, events.c.large)
    .join(runs, (runs.c.id == events.c.run) & (runs.c.sequence == events.c.sequence))
    .where(runs.c.id.in_(bindparam("ids", expanding=True)))
)
_STOPS = select(runs.c.id, runs.c.owner).join(stop_requests).where(runs.c.status == "running")


@off_loop
class RunStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, id: str) -> RunSummary | None:
        with self._database.transaction() as connection:
            row = connection.execute(_RUN, {"id": id}).first()
        return summary_of(row) if row else None

    def newest(
        self,
        limit: int | None,
        *,
        workflow: str | None = None,
        prefix: str = "",
        step_tests: bool = True,
    ) -> list[RunSummary]:
        query = select(runs).where(NOT_DELETED).order_by(runs.c.number.desc()).limit(limit)
        if workflow:
            query = query.where(runs.c.workflow == workflow)
        if not step_tests:
            query = query.where(runs.c.origin.not_in((STEP_TEST, LAB)))
        if prefix:
            query = query.where(id_starts_with(prefix))
        with self._database.transaction() as connection:
            return list(map(summary_of, connection.execute(query)))

    def running(self, quiet_since: datetime | None = None) -> list[RunSummary]:
        query = _RUNNING.where(runs.c.updated < quiet_since) if quiet_since else _RUNNING
        with self._database.transaction() as connection:
            return list(map(summary_of, connection.execute(query)))

    def events(self, run: RunSummary, pool: Pool, after: int = 0) -> Iterator[Event]:
        """The events up to the summary's last one, so that the two always agree.

        Their large values come through `pool`. A fold that uses the same one packs none again.
        """
        for start in range(after, run.sequence, PAGE):
            page = {"id": run.id, "after": start, "last": min(start + PAGE, run.sequence)}
            for version, data, places in self._page(page, pool):
                yield _event(run.id, version, fill(json.loads(data), places, pool))

    def short_traces(self, summaries: Collection[RunSummary]) -> dict[str, Iterator[Event]]:
        """In one query, the events of those runs that have few, and no large value among them."""
        counts = {run.id: run.sequence for run in summaries if run.sequence <= SHORT}
        with self._database.transaction() as connection:
            rows = connection.execute(_EVENTS_OF_MANY, {"ids": list(counts)}).all()
        by_run = {id: list(own) for id, own in groupby(rows, attrgetter("run"))}
        return {
            id: (_event(row.run, VERSION, json.loads(row.data)) for row in own)
            for id, own in by_run.items()
            if len(own) == counts[id]
        }

    def started_with(self, id: str) -> set[str]:
        """The fields of a run's first event that are not None. It reads no large value."""
        with self._database.transaction() as connection:
            row = connection.execute(_EVENTS, {"id": id, "after": 0, "last": 1}).first()
        if not row:
            raise NotFound(f"Run {id} has just been deleted.")
        small = {name for name, value in json.loads(row.data).items() if value is not None}
        return small | {at[0] for at, _ in json.loads(row.large or "[]")}

    def outlines(self, run: RunSummary, types: Collection[str]) -> Iterator[dict[str, Any]]:
        """Its events of these types, as JSON data with a null for each large value."""
        # This only narrows the rows down, since a user's value may hold the same words.
        query = _EVENTS.where(or_(*(events.c.data.contains(f'"{each}"') for each in types)))
        for start in range(0, run.sequence, PAGE):
            page = {"id": run.id, "after": start, "last": min(start + PAGE, run.sequence)}
            found = (json.loads(row.data) for row in self._rows(query, page))
            yield from (event for event in found if event["type"] in types)

    def endings(self, ids: Collection[str]) -> dict[str, RunEnded]:
        """The last event of each run, but for those that are running or have been deleted."""
        found, pool = dict[str, RunEnded](), Pool()
        with self._database.transaction() as connection:
            rows = connection.execute(_LAST_EVENTS, {"ids": list(ids)}).all()
            for id, version, data, large in rows:
                hashes = json.loads(large) if large else ()
                if not large_values.load(connection, [hash for _, hash in hashes], pool):
                    continue
                places = [(at, pool.by_hash[hash]) for at, hash in hashes]
                event = _event(id, version, fill(json.loads(data), places, pool))
                if isinstance(event, RunEnded):
                    found[id] = event
        return found

    def end(self, run: RunSummary, ending: RunEnded, *before: Event) -> bool:
        """Ends a run that nobody is running. False if it has moved on since `run` was read."""
        packed = [pack(event, Pool()) for event in (*before, ending)]
        batch = appends.EventBatch(
            run.id, run.owner, run.sequence, packed, ending.status, ending.at, run.usage
        )
        batch.error = ending.error
        batch.searchable, batch.is_interruption = searchable(ending), ending.is_interruption
        with self._database.transaction() as connection:
            return not appends.write(connection, [batch])

    def request_stop(self, id: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(insert_if_new(stop_requests), {"run": id})

    def is_asked_to_stop(self, id: str) -> bool:
        with self._database.transaction() as connection:
            return bool(connection.scalar(select(stop_requests).where(stop_requests.c.run == id)))

    def stop_requests(self) -> list[tuple[str, str]]:
        """Each running run that has been asked to stop, and its owner."""
        with self._database.transaction() as connection:
            return [(run, owner) for run, owner in connection.execute(_STOPS)]

    def hand_over(self, run: RunSummary, owner: str) -> RunSummary | None:
        """Changes the run's owner and returns its summary, or None if it changed hands since."""
        statement = update(runs).filter_by(id=run.id, owner=run.owner).values(owner=owner)
        with self._database.transaction() as connection:
            row = connection.execute(statement.returning(runs)).first()
        return summary_of(row) if row else None

    @off_loop
    def _rows(self, query: Executable, page: dict[str, Any]) -> Sequence[Row[Any]]:
        with self._database.transaction() as connection:
            return connection.execute(query, page).all()

    @off_loop
    def _page(self, page: dict[str, Any], pool: Pool) -> list[tuple[int, str, list[Place]]]:
        """Each event's version, its data and the places of its large values."""
        with self._database.transaction() as connection:
            rows = connection.execute(_EVENTS, page).all()
            large = [json.loads(row.large) if row.large else () for row in rows]
            hashes = {hash for places in large for _, hash in places}
            is_short = len(rows) < page["last"] - page["after"]
            if is_short or not large_values.load(connection, hashes, pool):
                raise NotFound(f"Run {page['id']} has just been deleted.")
        return [
            (row.version, row.data, [(at, pool.by_hash[hash]) for at, hash in places])
            for row, places in zip(rows, large, strict=True)
        ]


def _event(run: str, version: int, document: Any) -> Event:
    if version > VERSION:
        raise Refusal(f"Run {run} was made by a newer Wayline. Upgrade to read it.")
    event = EVENT.validate_python(document)
    return ImageUpgrade().event(event) if version == 1 else event


def id_starts_with(start: str) -> ColumnElement[bool]:
    """A range, which unlike LIKE uses the index in both databases."""
    return runs.c.id.between(start.upper(), start.upper().ljust(26, "Z"))


def forget_stop_request(id: str) -> Executable:
    return delete(stop_requests).where(stop_requests.c.run == id)


def note_resume(id: str, *, is_served: bool, is_recovery: bool) -> Executable:
    recoveries = runs.c.recoveries + int(is_recovery)
    return update(runs).where(runs.c.id == id).values(is_served=is_served, recoveries=recoveries)


def summary_of(row: Row[Any]) -> RunSummary:
    columns = row._asdict()
    for name in ("number", "updated", "is_counted", "failed_at", "cause", "used", "tally"):
        del columns[name]
    usage = Usage(**{name: columns.pop(name) for name in appends.USAGE_COLUMNS})
    return RunSummary(usage=usage, **columns)
