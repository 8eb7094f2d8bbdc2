"""How the runs of saved workflows have lately gone, and which of them wait for a person."""

from collections import Counter
from dataclasses import field
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import func, select

from builder_app.dataclass import dataclass
from builder_app.off_loop import off_loop
from builder_app.records.runs import NOT_TRAFFIC
from builder_app.store.database import Database
from builder_app.store.runs.questions import IS_LIVE, is_open
from builder_app.store.tables.publishing import publications, releases
from builder_app.store.tables.runs import questions, runs
from builder_app.store.tables.workflows import workflows
from builder_app.trace.failure_cause import FAILURES

FROM_EDITOR = ("canvas", "fork")

# An interrupted run that a server is about to resume is live, and has not failed.
# With + "" the database does not choose the index of statuses, which would lead to every run.
_HAS_ENDED = (
    runs.c.used.is_not(None) & (runs.c.status + "").in_(("succeeded", *FAILURES)) & ~IS_LIVE
)


@dataclass
class Outcomes:
    """Of the runs of one workflow."""

    runs: int = 0
    failed_at: Counter[str] = field(default_factory=Counter)
    """By node, which is empty where no step was at fault."""

    @property
    def failed(self) -> int:
        return self.failed_at.total()


class WaitingQuestions(NamedTuple):
    workflow: str
    questions: int
    oldest: datetime


@off_loop
class Traffic:
    """Of one workflow, or of all that are not in the bin."""

    def __init__(self, database: Database, workflow: str | None, *, with_editor: bool) -> None:
        self._database = database
        self._workflows = [workflows.c.deleted.is_(None)]
        self._workflows += [workflows.c.id == workflow] if workflow else []
        self._is_wanted = runs.c.origin.not_in(NOT_TRAFFIC + (() if with_editor else FROM_EDITOR))

    def names(self) -> dict[str, str]:
        """Of the workflows, by id."""
        query = select(*workflows.c["id", "name"]).where(*self._workflows)
        with self._database.transaction() as connection:
            return {row.id: row.name for row in connection.execute(query)}

    def outcomes(self, since: datetime) -> dict[str, Outcomes]:
        """By workflow. It goes by a run's end, since one may fail days after it started."""
        groups = runs.c["workflow", "status", "failed_at"]
        query = select(*groups, func.count().label("runs")).group_by(*groups)
        # Naming the workflow would have the database read all its runs, and not only the latest.
        query = query.where(runs.c.updated >= since, _HAS_ENDED, self._is_wanted)
        found = {id: Outcomes() for id in self.names()}
        with self._database.transaction() as connection:
            for row in connection.execute(query):
                if outcomes := found.get(row.workflow):
                    outcomes.runs += row.runs
                    if row.status in FAILURES:
                        outcomes.failed_at[row.failed_at or ""] += row.runs
        return found

    def succeeded_at(self, workflow: str) -> datetime | None:
        """When its last run ended. None unless that run succeeded."""
        query = select(*runs.c["status", "updated"]).filter_by(workflow=workflow)
        query = query.where(_HAS_ENDED, self._is_wanted).order_by(runs.c.number.desc()).limit(1)
        with self._database.transaction() as connection:
            last = connection.execute(query).first()
        return last.updated if last and last.status == "succeeded" else None

    def silent_since(self) -> dict[str, datetime]:
        """For each published workflow, when a release last ran, or it last began to be served."""
        own = publications.c.workflow
        # Release by release, so that an index leads straight to each one's latest run.
        latest = select(runs.c.started).where(runs.c.workflow == own)
        latest = latest.where(runs.c.release == releases.c.number).correlate(publications, releases)
        started = latest.order_by(runs.c.number.desc()).limit(1).scalar_subquery()
        since = func.coalesce(func.max(started), func.min(releases.c.created))
        query = select(own, since, func.max(publications.c.last_active))
        query = query.join_from(publications, workflows)
        query = query.join(releases, releases.c.workflow == own)
        query = query.where(publications.c.release.is_not(None), *self._workflows).group_by(own)
        with self._database.transaction() as connection:
            return {id: max(ran, noted or ran) for id, ran, noted in connection.execute(query)}

    def waiting(self, before: datetime) -> list[WaitingQuestions]:
        """The open questions that were asked by then."""
        workflow = runs.c.workflow + ""  # Or SQLite would read every run, in order of workflow.
        query = select(workflow, func.count(), func.min(questions.c.asked))
        query = query.join_from(questions, runs).where(questions.c.asked <= before, is_open())
        query = query.where(IS_LIVE, self._is_wanted).group_by(workflow)
        wanted = self.names()
        with self._database.transaction() as connection:
            return [WaitingQuestions(*row) for row in connection.execute(query) if row[0] in wanted]
