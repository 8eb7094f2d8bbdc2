"""The open questions of all runs, and the answers that their runs have not yet taken.

A row is created and removed in the same transaction as the event that opens or closes its question.
Any process may fill in its answer, once: the first answer wins, and a timeout counts as one.
"""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Update,
    delete,
    func,
    or_,
    select,
    update,
)

from builder_app.off_loop import off_loop
from builder_app.records.errors import StoreError
from builder_app.records.runs import OpenQuestion
from builder_app.services import JournalError
from builder_app.store.database import Database, upsert
from builder_app.store.tables.runs import notices, questions, runs
from builder_app.trace.events import Event, PersonAsked, QuestionClosed
from builder_app.trace.payloads import GOING, Answer, Ask

IS_LIVE = or_(runs.c.status.in_(GOING), runs.c.is_interrupted & runs.c.is_served)
_TIMED_OUT = Answer(verdict="timed_out").model_dump_json()


def question_statements(run: str, event: Event, *, is_real: bool) -> list[Executable]:
    """Nobody is told of the questions of a run that is not real."""
    match event:
        case PersonAsked():
            asked = datetime.fromtimestamp(event.time, UTC)
            due = datetime.fromtimestamp(event.due, UTC) if event.due else None
            row = {"ask": event.ask.model_dump_json(), "asked": asked, "due": due}
            address = {"run": run, "step": event.step, "key": event.key}
            return [upsert(questions, **address, **row, label=event.label, needs_notice=is_real)]
        case QuestionClosed():
            address = {"run": run, "step": event.step, "key": event.key}
            answer = event.answer
            outcome = answer.model_dump_json(exclude={"value", "comment"}) if answer else ""
            spend = update(notices).filter_by(**address, outcome=None)
            return [
                delete(questions).filter_by(**address),
                spend.values(outcome=outcome, next_try=None),
            ]
        case _:
            return []


def give_answer(run: str, step: str, key: str, answer: Answer) -> Update:
    """Changes nothing unless the question is still open."""
    statement = update(questions).filter_by(run=run, step=step, key=key).where(is_open())
    return statement.values(answer=answer.model_dump_json())


@off_loop
class Questions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def open(
        self,
        *,
        run: str | None = None,
        step: str | None = None,
        name: str | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[OpenQuestion]:
        """The oldest first.

        Those of a failed or cancelled run are listed only if `run` names it.
        """
        conditions = [runs.c.id == run if run else IS_LIVE]
        conditions += [questions.c.step == step] if step else []
        conditions += [runs.c.name == name] if name else []
        with self._database.transaction() as connection:
            return read_questions(connection, *conditions, limit=limit, offset=offset)

    def live(self, run: str, step: str, key: str) -> OpenQuestion | None:
        """None unless it is open, and its run can take an answer."""
        address = questions.c.run == run, questions.c.step == step, questions.c.key == key
        with self._database.transaction() as connection:
            return next(iter(read_questions(connection, IS_LIVE, *address)), None)

    def counts(self) -> dict[str, int]:
        """How many are open, by the name of their workflow."""
        query = select(runs.c.name, func.count()).join_from(questions, runs)
        query = query.where(is_open(), IS_LIVE).group_by(runs.c.name).order_by(runs.c.name)
        with self._database.transaction() as connection:
            return dict(connection.execute(query).all())

    def answer(self, answers: Sequence[tuple[OpenQuestion, Answer]]) -> int:
        """How many were taken. The others had been answered or closed since they were read."""
        statements = (give_answer(*question.address, answer) for question, answer in answers)
        with self._database.transaction() as connection:
            return sum(connection.execute(each).rowcount for each in statements)

    def ready_runs(self) -> list[str]:
        """The waiting runs that can resume, because a question is answered or overdue."""
        query = select(runs.c.id).join_from(questions, runs).where(runs.c.status == "waiting")
        with self._database.transaction() as connection:
            return list(connection.scalars(query.where(~is_open()).distinct()))

    def answers(self, run: str) -> dict[tuple[str, str], Answer]:
        query = select(*questions.c["step", "key", "answer"]).filter_by(run=run).where(~is_open())
        with self._database.transaction() as connection:
            rows = connection.execute(query).all()
        if all(row.answer for row in rows):
            return {(row.step, row.key): Answer.model_validate_json(row.answer) for row in rows}
        # Written, not just inferred, so that an answer given in the last instant is not lost.
        overdue = update(questions).filter_by(run=run, answer=None).where(~is_open())
        with self._database.transaction() as connection:
            connection.execute(overdue.values(answer=_TIMED_OUT))
        return self.answers(run)


class RunAnswers:
    def __init__(self, database: Database, run: str) -> None:
        self._questions, self._run = Questions(database), run

    async def given(self) -> dict[tuple[str, str], Answer]:
        try:
            return await asyncio.to_thread(self._questions.answers, self._run)
        except StoreError as error:
            raise JournalError(str(error)) from error


def read_questions(
    connection: Connection,
    *conditions: ColumnElement[bool],
    limit: int | None = None,
    offset: int = 0,
) -> list[OpenQuestion]:
    """Of those that are open, the oldest first."""
    own = questions.c["run", "step", "key", "label", "ask", "asked", "due"]
    query = select(*own, *runs.c["name", "workflow", "inputs", "origin"]).join_from(questions, runs)
    query = query.where(is_open(), *conditions).order_by(questions.c.asked, *questions.primary_key)
    found = [row._asdict() for row in connection.execute(query.limit(limit).offset(offset))]
    return [OpenQuestion(ask=Ask.model_validate_json(row.pop("ask")), **row) for row in found]


def is_open() -> ColumnElement[bool]:
    is_in_time = or_(questions.c.due.is_(None), questions.c.due > datetime.now(UTC))
    return questions.c.answer.is_(None) & is_in_time
