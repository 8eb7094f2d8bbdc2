"""The notices of questions, and their links. Only the hash of a link's token is kept."""

import secrets
from collections import Counter
from collections.abc import Collection
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Select, insert, select, true, update

from builder_app.off_loop import off_loop
from builder_app.records.notices import LINK_LIFE, TOKEN_BYTES, TOKEN_PREFIX, Link, Notice
from builder_app.records.runs import BATCH, DELETED, LAB, OpenQuestion
from builder_app.store.database import Database
from builder_app.store.outbox import OutboxStore, new_messages
from builder_app.store.runs.questions import IS_LIVE, is_open, read_questions
from builder_app.store.tables.runs import notices, questions, runs
from builder_app.store.token_hashes import hashed
from builder_app.trace.payloads import Answer, Audience

BATCH_ANSWER_TIME = timedelta(seconds=5)
"""A batch that approves for itself does so once a row's run has come to wait."""

_COLUMNS = [notices.c[each.name] for each in fields(Notice)]
_OF_QUESTION = (
    (notices.c.run == questions.c.run)
    & (notices.c.step == questions.c.step)
    & (notices.c.key == questions.c.key)
    & notices.c.outcome.is_(None)
)


@off_loop
class NoticeStore(OutboxStore):
    def __init__(self, database: Database) -> None:
        super().__init__(database, notices)

    def new_questions(self, run: str | None, limit: int) -> list[OpenQuestion]:
        """The open questions whose recipients are not yet settled.

        Whoever names a run has finished with it, so no batch is about to answer for it.
        """
        has_waited = true() if run else runs.c.updated < datetime.now(UTC) - BATCH_ANSWER_TIME
        is_for_person = (runs.c.origin != BATCH) | ((runs.c.status == "waiting") & has_waited)
        conditions = [questions.c.needs_notice, IS_LIVE, runs.c.origin != LAB, is_for_person]
        with self._database.transaction() as connection:
            return read_questions(connection, *conditions, *_only(run), limit=limit)

    def add(self, question: OpenQuestion, audience: Audience | None, series: str) -> None:
        """One for each address, so that an answer says who gave it, unless another process has."""
        address = {"run": question.run, "step": question.step, "key": question.key}
        settle = update(questions).filter_by(**address, needs_notice=True)
        with self._database.transaction() as connection:
            if connection.execute(settle.values(needs_notice=False)).rowcount and audience:
                rows = new_messages(audience, **address, series=series)
                connection.execute(insert(notices), rows)

    def due(self, run: str | None) -> list[Notice]:
        """In the order of their questions. One that is `sending` has been so for too long."""
        is_due = notices.c.next_try <= datetime.now(UTC)
        return self._read(_of_open(is_due, IS_LIVE, *_only(run)).order_by(questions.c.asked))

    def of(self, ids: Collection[str]) -> list[Notice]:
        """Those of these runs' open questions."""
        return self._read(_of_open(notices.c.run.in_(ids)).order_by(notices.c.to))

    def get(self, id: str) -> Notice | None:
        """None once its question is closed."""
        return next(iter(self._read(_of_open(notices.c.id == id))), None)

    def unanswered(self, series: Collection[str]) -> Counter[tuple[str, str, str]]:
        """How many working links are out, by series, connection and recipient."""
        is_out = notices.c.expires > datetime.now(UTC)
        found = self._read(_of_open(is_out, IS_LIVE, notices.c.series.in_(series)))
        return Counter((each.series, each.connection, each.to) for each in found)

    def unsent(self) -> list[Notice]:
        """Those of open questions whose last try went wrong."""
        return self._read(_of_open(notices.c.error != "", IS_LIVE).order_by(questions.c.asked))

    def link(self, token: str) -> Link | None:
        more = runs.c.status, notices.c.outcome, questions.c.answer, is_open().label("is_open")
        tables = notices.join(runs).outerjoin(questions, _OF_QUESTION)
        query = select(*_COLUMNS, *more).select_from(tables)
        query = query.where(notices.c.link == hashed(token), runs.c.status != DELETED)
        with self._database.transaction() as connection:
            if not (row := connection.execute(query).first()):
                return None
        is_closed = row.outcome is not None or not row.is_open
        if stored := row.outcome or row.answer:
            answer = Answer.model_validate_json(stored)
        else:
            answer = None if row.is_open else Answer(verdict="timed_out")
        return Link(Notice(*row[: len(_COLUMNS)]), row.status, is_closed, answer)

    def _read(self, query: Select[Any]) -> list[Notice]:
        with self._database.transaction() as connection:
            return [Notice(*row) for row in connection.execute(query)]


def new_link() -> tuple[str, dict[str, Any]]:
    """A token, and the columns that make it a notice's link in place of any older one."""
    token = TOKEN_PREFIX + secrets.token_urlsafe(TOKEN_BYTES)
    return token, {"link": hashed(token), "expires": datetime.now(UTC) + LINK_LIFE}


def _of_open(*conditions: ColumnElement[bool]) -> Select[Any]:
    tables = notices.join(questions, _OF_QUESTION).join(runs, runs.c.id == notices.c.run)
    return select(*_COLUMNS).select_from(tables).where(is_open(), *conditions)


def _only(run: str | None) -> list[ColumnElement[bool]]:
    return [runs.c.id == run] if run else []
