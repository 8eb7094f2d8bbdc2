"""Deletes runs, and the copies of their text that Wayline made unasked.

One small transaction hides a run. What is large then goes a little at a time, and last the database
clears up after the rows. Any process can finish a deletion that a crash has cut short.
"""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, delete, select, tuple_, update
from ulid import ULID

from builder_app.off_loop import off_loop
from builder_app.records.errors import StoreError
from builder_app.records.runs import DELETED
from builder_app.store import conversations, files, shortcuts
from builder_app.store.database import Database, upsert
from builder_app.store.lab import experiments
from builder_app.store.publishing.activity import note_activity
from builder_app.store.runs import large_values, search_words
from builder_app.store.runs.listing import expired
from builder_app.store.settings import SettingStore
from builder_app.store.tables.live_checks import checked_runs
from builder_app.store.tables.memory import memories
from builder_app.store.tables.runs import cache, events, notices, questions, runs
from builder_app.store.tables.team import settings
from builder_app.store.triggers import deliveries, listens

RUNS_AT_ONCE = 100
ROWS_AT_ONCE = 250

_UNFINISHED = "unfinished_deletion"
"""The name of a setting that exists from when a run is hidden until it is fully deleted."""
_HIDDEN = {"status": DELETED, "is_interrupted": False, "sequence": -1}
"""No event follows -1, so a resume that read the run before it was hidden cannot write."""


@off_loop
class Deletion:
    def __init__(self, database: Database) -> None:
        self._database = database

    def hide(self, ids: Sequence[str]) -> int:
        """Hides the runs that are not running, and returns how many. Call `finish` next.

        A person asks for this, so the examples that shortcuts took from them go too.
        """
        is_over = runs.c.status.not_in(("running", DELETED))

        def hide_group(group: Sequence[str], connection: Connection) -> int:
            shortcuts.erase_examples(connection, group)
            return _hide(connection, runs.c.id.in_(group), is_over)

        self._database.space.prepare()
        return sum(self._step(partial(hide_group, group)) for group in _groups(ids))

    def erase_examples(self, ids: Sequence[str]) -> None:
        """For runs that have expired, or were made elsewhere. Call `finish` next."""
        self._database.space.prepare()
        for group in _groups(ids):
            self._step(partial(_marking, partial(shortcuts.erase_examples, ids=group)))

    def expire_examples(self, before: datetime) -> None:
        """Those from before that time which nothing uses. Call `finish` next."""
        while self._step(partial(_marking, partial(shortcuts.expire_one_set, before))):
            pass

    def hide_some_expired(self, before: datetime) -> int:
        oldest = select(runs.c.number).where(*expired(before)).order_by(runs.c.number)
        with self._database.transaction() as connection:
            numbers = connection.scalars(oldest.limit(RUNS_AT_ONCE)).all()
        return self._hide(runs.c.number.in_(numbers), *expired(before)) if numbers else 0

    def expire_events(self, before: datetime | None) -> None:
        """Those of triggers: what came before that time, and what is too old to be of use."""
        for step in (partial(deliveries.expire_some, before), listens.expire):
            while self._step(step):
                pass

    def finish(self) -> None:
        """Removes every hidden run, and all trace of it. Uploads that have expired go too."""
        with suppress(StoreError):  # On a full disk, the runs below must still go.
            files.FileStore(self._database).discard_expired_uploads()
        if not (begun := SettingStore(self._database).get(_UNFINISHED)):
            return
        try:
            self._database.space.prepare()
            while self._remove_some():
                pass
            if self._database.space.reclaim():
                with self._database.transaction() as connection:
                    # A deletion that began meanwhile keeps its own marker.
                    note = {"name": _UNFINISHED, "data": json.dumps(begun)}
                    connection.execute(delete(settings).filter_by(**note))
        except StoreError as error:
            raise StoreError(
                f"The deleted runs are not yet cleared from the database. {error} "
                "A server tries again each hour, and so does the next deletion."
            ) from error

    def _hide(self, *conditions: ColumnElement[bool]) -> int:
        self._database.space.prepare()
        return self._step(lambda connection: _hide(connection, *conditions))

    def _remove_some(self) -> int:
        hidden = select(runs.c.id).where(runs.c.status == DELETED).limit(RUNS_AT_ONCE)
        with self._database.transaction() as connection:
            if not (ids := connection.scalars(hidden).all()):
                return 0
        steps = [
            partial(_delete_some, column.table, column.in_(ids))
            for column in (
                cache.c.run,
                memories.c.scratch,
                questions.c.run,
                notices.c.run,
                events.c.run,
            )
        ]
        is_hidden = runs.c.id.in_(ids) & (runs.c.status == DELETED)
        steps += [partial(files.release_one, ids), partial(large_values.release_some, ids)]
        for step in (*steps, partial(_delete_some, runs, is_hidden)):
            while self._step(step):
                pass
        return len(ids)

    def _step(self, work: Callable[[Connection], int]) -> int:
        with self._database.space.step(self._database.transaction()) as connection:
            return work(connection)


def _hide(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    """The runs in which live checks scored these go with them, since they hold their text."""
    hiding = update(runs).where(*conditions).values(_HIDDEN)
    rows = connection.execute(
        hiding.returning(*runs.c["id", "number", "workflow", "release", "started"])
    ).all()
    served = sorted((row.workflow, row.started) for row in rows if row.workflow and row.release)
    for workflow, latest in dict(served).items():
        note_activity(connection, workflow, latest)
    if hidden := {row.id: row.number for row in rows}:
        ids, words = list(hidden), search_words.TABLE
        _mark_unfinished(connection)
        connection.execute(delete(words).where(words.c.rowid.in_(hidden.values())))
        conversations.erase_turns(connection, ids)
        experiments.erase_cells(connection, ids)
        deliveries.erase_for_runs(connection, ids)
        shortcuts.erase_unused_vectors(connection, ids)
        scorers = select(checked_runs.c.verifier).where(checked_runs.c.run.in_(ids))
        _hide(connection, runs.c.id.in_(scorers), runs.c.status != DELETED)
    return len(hidden)


def _mark_unfinished(connection: Connection) -> None:
    connection.execute(upsert(settings, name=_UNFINISHED, data=f'"{ULID()}"'))


def _marking(erase: Callable[[Connection], int], connection: Connection) -> int:
    """If any rows go, `finish` has the database clear up after them."""
    if count := erase(connection):
        _mark_unfinished(connection)
    return count


def _groups(ids: Sequence[str]) -> list[Sequence[str]]:
    return [ids[start : start + RUNS_AT_ONCE] for start in range(0, len(ids), RUNS_AT_ONCE)]


def _delete_some(table: Table, which: ColumnElement[Any], connection: Connection) -> int:
    some = select(*table.primary_key).where(which).limit(ROWS_AT_ONCE).correlate(None)
    return connection.execute(delete(table).where(tuple_(*table.primary_key).in_(some))).rowcount
