"""Lists, searches and rates runs."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Update, exists, func, select, update

from builder_app.off_loop import off_loop
from builder_app.records.monitor import TEAM_RATING, USERS_RATING
from builder_app.records.runs import (
    ANY_CAUSE,
    COMMENTED,
    DELETED,
    LOW_SCORE,
    MAX_FEEDBACK_CHANGES,
    NO_CAUSE,
    UNRATED,
    Rating,
    RunFilter,
    RunSummary,
)
from builder_app.store.database import Database, storable_text
from builder_app.store.monitor.scores import set_score
from builder_app.store.monitor.used import having_used
from builder_app.store.runs import search_words
from builder_app.store.runs.reader import NOT_DELETED, id_starts_with, summary_of
from builder_app.store.tables.monitor import run_scores
from builder_app.store.tables.runs import runs
from builder_app.trace.payloads import GOING

SHORTEST_ID = 8
"""A search for at least this much of the start of a run's id finds that run."""


@off_loop
class RunList:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, wanted: RunFilter, limit: int | None, skip: int = 0) -> list[RunSummary]:
        """The newest first."""
        names = ("version", "status", "origin", "forked_from", "name")
        conditions = [
            runs.c[n] == value for n in names if (value := getattr(wanted, n)) is not None
        ]
        by_use = list(having_used(self._database, wanted))
        # Given the workflow again, SQLite would take its index and pass over all of its runs.
        if wanted.workflow is not None and not by_use:
            conditions.append(runs.c.workflow == (wanted.workflow or None))
        conditions += by_use
        conditions += _place_and_outcome(wanted)
        conditions += _reviews(wanted)
        if wanted.other_than:
            conditions.append(runs.c.origin.not_in(wanted.other_than))
        if wanted.among:
            conditions.append(runs.c.origin.in_(wanted.among))
        if wanted.before:
            place = select(runs.c.number).where(runs.c.id == wanted.before).correlate(None)
            conditions.append(runs.c.number < place.scalar_subquery())
        if wanted.since:
            conditions.append(runs.c.started >= wanted.since)
        if text := wanted.text.strip():
            has_words = search_words.matching(text, is_postgres=self._database.is_postgres)
            conditions.append(id_starts_with(text) if self._is_id(text) else has_words)
        return self._select(*conditions, limit=limit, skip=skip)

    def origins(self) -> list[str]:
        """Hops along the index, since DISTINCT would read every run."""
        found, least = [""], select(func.min(runs.c.origin))
        with self._database.transaction() as connection:
            while following := connection.scalar(least.where(runs.c.origin > found[-1])):
                found.append(following)
        return found[1:]

    def to_recover(self) -> list[RunSummary]:
        """The runs that were interrupted while a server was running them, oldest first."""
        return self._select(runs.c.is_interrupted, runs.c.is_served)[::-1]

    def rate(self, id: str, rating: Rating | None, comment: str) -> None:
        rated = {"rating": rating, "comment": storable_text(comment), "is_counted": False}
        with self._database.transaction() as connection:
            _note(connection, update(runs).where(runs.c.id == id).values(rated))

    def give_feedback(self, id: str, rating: Rating | None, comment: str) -> bool:
        """False if the run's has been changed as often as it may be."""
        changes = runs.c.feedback_changes
        given = {"user_rating": rating, "user_comment": storable_text(comment)}
        giving = update(runs).where(runs.c.id == id, changes < MAX_FEEDBACK_CHANGES)
        with self._database.transaction() as connection:
            if is_taken := _note(connection, giving.values(feedback_changes=changes + 1, **given)):
                score = None if rating is None else float(rating == "up")
                set_score(connection, id, USERS_RATING, score)
        return is_taken

    def count_expired(self, before: datetime) -> int:
        with self._database.transaction() as connection:
            query = select(func.count()).select_from(runs).where(*expired(before))
            return connection.execute(query).scalar_one()

    def _is_id(self, text: str) -> bool:
        is_possible = len(text) >= SHORTEST_ID and text.isascii() and text.isalnum()
        return is_possible and bool(self._select(id_starts_with(text), limit=1))

    def _select(
        self, *conditions: Any, limit: int | None = None, skip: int = 0
    ) -> list[RunSummary]:
        query = select(runs).where(NOT_DELETED, *conditions).order_by(runs.c.number.desc())
        with self._database.transaction() as connection:
            return list(map(summary_of, connection.execute(query.limit(limit).offset(skip))))


def _place_and_outcome(wanted: RunFilter) -> Iterator[ColumnElement[bool]]:
    if wanted.is_traffic:
        yield runs.c.used.is_not(None)
    for name in ("release", "trigger"):
        if (value := getattr(wanted, name)) is not None:
            yield runs.c[name] == (value or None)
    if wanted.failed_at is not None:
        yield runs.c.failed_at == wanted.failed_at
    if wanted.cause:
        # For IS NULL, SQLite would take the index of causes and pass over nearly every run.
        has_none = func.coalesce(runs.c.cause, "") == ""
        special = {ANY_CAUSE: runs.c.cause.is_not(None), NO_CAUSE: has_none}
        yield special.get(wanted.cause, runs.c.cause == wanted.cause)
    if wanted.until:
        yield runs.c.started < wanted.until
    if wanted.until and wanted.since:
        yield _among_numbers_of((runs.c.started >= wanted.since) & (runs.c.started < wanted.until))
    elif wanted.workflow and wanted.release:
        yield _among_numbers_of(
            (runs.c.workflow == wanted.workflow) & (runs.c.release == wanted.release)
        )


def _among_numbers_of(is_wanted: ColumnElement[bool]) -> ColumnElement[bool]:
    """The list is read by number. Without these bounds it would pass over every newer run."""
    # With "+ 0" the database uses the condition's index, and does not walk in from one end.
    ends = (select(end(runs.c.number + 0)).where(is_wanted) for end in (func.min, func.max))
    first, last = (end.correlate(None).scalar_subquery() for end in ends)
    return runs.c.number.between(first, last)


def _reviews(wanted: RunFilter) -> Iterator[ColumnElement[bool]]:
    if wanted.rating:
        yield runs.c.rating == (None if wanted.rating == UNRATED else wanted.rating)
    if wanted.feedback == COMMENTED:
        yield runs.c.user_comment != ""
    elif wanted.feedback:
        yield runs.c.user_rating == wanted.feedback
    if wanted.scored_low:
        is_named = run_scores.c.name == storable_text(wanted.scored_low)
        is_low = exists().where(
            run_scores.c.run == runs.c.id, is_named, run_scores.c.value < LOW_SCORE
        )
        yield runs.c.rating == "down" if wanted.scored_low == TEAM_RATING else is_low


def _note(connection: Connection, change: Update) -> bool:
    """Makes a change to a run's comments, and has the search find both. False if it made none."""
    noted = change.where(NOT_DELETED).returning(*runs.c["id", "comment", "user_comment"])
    if row := connection.execute(noted).first():
        search_words.index(connection, {row.id: {"comment": f"{row.comment} {row.user_comment}"}})
    return bool(row)


def expired(before: datetime) -> list[ColumnElement[bool]]:
    """A run that the team has rated or commented on, or that is not over, never expires."""
    is_over = runs.c.status.not_in((*GOING, DELETED))
    return [runs.c.updated < before, is_over, runs.c.rating.is_(None), runs.c.comment == ""]
