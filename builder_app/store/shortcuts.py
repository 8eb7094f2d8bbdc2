"""The examples of shortcuts. Everything else holds only a set's id, so a deletion erases here."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, delete, exists, func, or_, select, update

from builder_app.off_loop import off_loop
from builder_app.records.runs import DELETED
from builder_app.store.database import Database, insert_if_new, insert_rows
from builder_app.store.tables.lab import experiment_parts
from builder_app.store.tables.publishing import releases
from builder_app.store.tables.runs import runs
from builder_app.store.tables.shortcuts import deleted_examples, example_sets, examples, run_vectors
from builder_app.store.tables.workflows import versions, workflows
from builder_app.template.files.shortcut_examples import MAX_DELETED_RUNS, ExampleSet

RUNS_AT_ONCE = 500
NO_SET = ""

T = TypeVar("T")
VectorKey = tuple[str, str]
"""A run, and the digest of one of its texts."""


@off_loop
class ShortcutStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, id: str, given: ExampleSet) -> None:
        """Without the examples of deleted runs. A set that is here already stays as it is."""
        about = given.model_dump_json(exclude={"examples", "deleted", "also_deleted"})
        now = datetime.now(UTC)
        with self._database.transaction() as connection:
            row = {"id": id, "about": about, "kept": now}
            if not connection.execute(insert_if_new(example_sets), row).rowcount:
                connection.execute(update(example_sets).filter_by(id=id).values(kept=now))
                return
            gone = set(given.deleted)
            for some in _groups([each.run for each in given.examples]):
                known = select(deleted_examples.c.run).where(deleted_examples.c.run.in_(some))
                gone.update(connection.scalars(known))
            rows = [
                (id, number, each.run, json.dumps(each.model_dump(exclude_defaults=True)))
                for number, each in enumerate(given.examples)
                if each.run not in gone
            ]
            insert_rows(connection, examples, rows)
            insert_rows(connection, deleted_examples, [(run, id) for run in gone], if_new=True)

    def get(self, id: str) -> ExampleSet | None:
        own = select(examples.c.data).filter_by(example_set=id).order_by(examples.c.number)
        gone = select(deleted_examples.c.run).filter_by(example_set=id)
        with self._database.transaction() as connection:
            if not (about := connection.scalar(select(example_sets.c.about).filter_by(id=id))):
                return None
            kept = list(map(json.loads, connection.scalars(own)))
            parts = {"examples": kept, "deleted": sorted(connection.scalars(gone))}
        return ExampleSet.model_validate(json.loads(about) | parts)

    def deleted_runs(self) -> list[str]:
        """The newest of those that were learnt from, and that a person then deleted."""
        run = deleted_examples.c.run
        newest = select(run).distinct().order_by(run.desc()).limit(MAX_DELETED_RUNS)
        with self._database.transaction() as connection:
            return list(connection.scalars(newest))

    def mark_deleted(self, ids: Sequence[str]) -> None:
        """No set that is added from now on has their examples."""
        for some in _groups(ids):
            with self._database.transaction() as connection:
                rows = [(run, NO_SET) for run in some]
                insert_rows(connection, deleted_examples, rows, if_new=True)

    def count(self, id: str) -> int:
        """It only ever falls, so it tells whether a set has changed."""
        with self._database.transaction() as connection:
            query = select(func.count()).select_from(examples).filter_by(example_set=id)
            return connection.execute(query).scalar_one()

    def size(self, id: str) -> int | None:
        """How many examples it was learnt with. None if it is not here."""
        with self._database.transaction() as connection:
            about = connection.scalar(select(example_sets.c.about).filter_by(id=id))
        return json.loads(about)["size"] if about else None

    def with_examples(self, ids: Sequence[str]) -> set[str]:
        """Those of these runs that an example was taken from."""
        return self._among(examples.c.run, ids)

    def counts_from(self, ids: Sequence[str]) -> dict[str, int]:
        """For each set that a draft, version or release names, its examples from these runs."""
        with self._database.transaction() as connection:
            counts = Counter(
                id
                for some in _groups(ids)
                for id in connection.scalars(
                    select(examples.c.example_set).where(examples.c.run.in_(some))
                )
            )
            named = select(example_sets.c.id).where(example_sets.c.id.in_(counts), _is_named())
            return {id: counts[id] for id in connection.scalars(named)}

    def still_here(self, ids: Sequence[str]) -> set[str]:
        return self._among(runs.c.id, ids, runs.c.status != DELETED)

    def of_other_workflows(self, ids: Sequence[str], own: Collection[str]) -> set[str]:
        """Those of these runs that another workflow made, or whose example its shortcut has."""
        with self._database.transaction() as connection:
            sets = connection.scalars(select(example_sets.c.id).where(_is_named(own))).all()
        is_others = runs.c.workflow.not_in(own) | runs.c.workflow.is_(None)
        made = self._among(runs.c.id, ids, is_others)
        return made | self._among(examples.c.run, ids, examples.c.example_set.in_(sets))

    def vectors(self, keys: Collection[VectorKey]) -> dict[VectorKey, bytes]:
        with self._database.transaction() as connection:
            return {
                (run, digest): vector
                for some in _groups(list({run for run, _ in keys}))
                for run, digest, vector in connection.execute(
                    select(run_vectors).where(run_vectors.c.run.in_(some))
                )
            }

    def keep_vectors(self, vectors: Mapping[VectorKey, bytes]) -> None:
        for some in _groups([(*key, vector) for key, vector in vectors.items()]):
            with self._database.transaction() as connection:
                insert_rows(connection, run_vectors, some, if_new=True)
                # A run may have been deleted while its text was being embedded.
                erase_unused_vectors(connection, [run for run, _, _ in some])

    def _among(
        self, column: ColumnElement[str], ids: Sequence[str], *conditions: ColumnElement[bool]
    ) -> set[str]:
        queries = (select(column).where(column.in_(some), *conditions) for some in _groups(ids))
        with self._database.transaction() as connection:
            return {id for query in queries for id in connection.scalars(query)}


def erase_examples(connection: Connection, ids: Sequence[str]) -> int:
    """Those taken from these runs, for good. Gives how many went."""
    erasing = delete(examples).where(examples.c.run.in_(ids))
    gone = connection.execute(erasing.returning(*examples.c["run", "example_set"])).all()
    # A run that was ever learnt from has a vector, and may be in a file though no set here has it.
    embedded = connection.scalars(select(run_vectors.c.run).where(run_vectors.c.run.in_(ids)))
    marks = {*map(tuple, gone), *((run, NO_SET) for run in embedded)}
    insert_rows(connection, deleted_examples, list(marks), if_new=True)
    erase_unused_vectors(connection, ids)
    return len(gone)


def erase_unused_vectors(connection: Connection, ids: Sequence[str]) -> None:
    """Of these runs, where neither the run nor an example of it is left."""
    run = run_vectors.c.run
    has_run = exists().where(runs.c.id == run, runs.c.status != DELETED)
    has_example = exists().where(examples.c.run == run)
    connection.execute(delete(run_vectors).where(run.in_(ids), ~has_run, ~has_example))


def expire_one_set(before: datetime, connection: Connection) -> int:
    """One that has not been read from a file since, and that no stored template names."""
    id, parts = example_sets.c.id, experiment_parts.c
    is_tried = exists().where(parts.kind == "variant", parts.data.contains(id))
    unused = select(id).where(example_sets.c.kept < before, ~_is_named(), ~is_tried).limit(1)
    if not (found := connection.scalar(unused)):
        return 0
    sources = connection.scalars(select(examples.c.run).filter_by(example_set=found)).all()
    connection.execute(delete(example_sets).filter_by(id=found))
    for some in _groups(sources):
        erase_unused_vectors(connection, some)
    return 1


def _is_named(but_by: Collection[str] = ()) -> ColumnElement[bool]:
    """Whether a draft, version or release names the set. Those of these workflows do not count."""
    documents = (
        (workflows.c.document, workflows.c.id),
        (versions.c.document, versions.c.workflow),
        (releases.c.document, releases.c.workflow),
        (releases.c.workflows, releases.c.workflow),
    )
    id = example_sets.c.id
    return or_(*(exists().where(text.contains(id), by.not_in(but_by)) for text, by in documents))


def _groups(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + RUNS_AT_ONCE] for start in range(0, len(items), RUNS_AT_ONCE))
