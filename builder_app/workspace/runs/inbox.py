"""The questions that runs have put to people, whichever process has those runs."""

import asyncio
import logging
from collections.abc import Collection
from contextlib import suppress

from builder_app.off_loop import calls_database
from builder_app.records.runs import OpenQuestion, QuestionAddress
from builder_app.store.database import Database
from builder_app.store.runs.questions import Questions
from builder_app.store.runs.reader import RunStore
from builder_app.template.problems import Refusal
from builder_app.trace.events import RunEnded
from builder_app.trace.payloads import Answer
from builder_app.workspace.dispatch.outages import is_outage
from builder_app.workspace.runs.answers import TypedAnswer, open_questions
from builder_app.workspace.runs.service import AlreadyRunning, Runs

ANSWER_SECONDS = 1
"""How often a server looks for runs that have been answered."""

log = logging.getLogger(__name__)


class TooLate(Refusal):
    def __init__(self) -> None:
        super().__init__("That question has just been answered by someone else, or has timed out.")


def is_yes_or_no(question: OpenQuestion) -> bool:
    """Not a question in words, nor a write in doubt, which approving would send again."""
    return question.ask.form in ("review", "confirm")


class Inbox:
    def __init__(self, database: Database, runs: Runs) -> None:
        self._questions, self._store, self._runs = Questions(database), RunStore(database), runs
        self.live, self.counts = self._questions.live, self._questions.counts

    def list(
        self,
        *,
        run: str | None = None,
        step: str | None = None,
        name: str | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[OpenQuestion]:
        """The oldest first. `name` is that of a workflow."""
        id = self._runs.summary(run).id if run else None
        return self._questions.open(run=id, step=step, name=name, limit=limit, offset=offset)

    def count(self) -> int:
        return sum(self.counts().values())

    def answer(self, run: str, step: str, reply: TypedAnswer, *, key: str | None = None) -> None:
        """Only stores it. A run that is going sees it at once; see also `wake`. Raises Refusal."""
        asked = open_questions(self._questions, self._runs.summary(run).id, step)
        if not (question := next((each for each in asked if key in (None, each.key)), None)):
            raise TooLate
        self.give(question, reply.to(question.ask))

    def give(self, question: OpenQuestion, answer: Answer) -> None:
        """As `answer`, for one that has been read already. Raises TooLate."""
        if not self._questions.answer([(question, answer)]):
            raise TooLate

    def answer_many(self, addresses: Collection[QuestionAddress], reply: TypedAnswer) -> int:
        """Gives how many it answered: those that are still open, and `is_yes_or_no`."""
        wanted = set(addresses)
        asked = (each for each in self.list() if each.address in wanted and is_yes_or_no(each))
        return self._questions.answer([(each, reply.to(each.ask)) for each in asked])

    @calls_database
    async def wake(self, only: str | None = None) -> None:
        """Resumes, in this process, each waiting run with a question answered or overdue."""
        for id in self._questions.ready_runs():
            if only not in (None, id) or (run := self._runs.summary(id)).status != "waiting":
                continue
            try:
                with suppress(AlreadyRunning):
                    # Shielded: a launch that is cancelled counts as a wish to stop the run.
                    await asyncio.shield(self._runs.resume_from(run))
            except Refusal as refusal:
                if is_outage(refusal):
                    log.error("%s", refusal)
                    return  # The runs keep their answers, for the next call.
                error = f"The run has its answer, but could not go on. {refusal}"
                self._store.end(run, RunEnded(at=run.seconds, status="failed", error=error))
