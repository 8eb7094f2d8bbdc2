"""Live checks. A run is claimed under a lock on the check's row, so all servers count as one."""

from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, delete, exists, select, update
from ulid import ULID

from builder_app.off_loop import off_loop
from builder_app.records.errors import NotFound
from builder_app.records.live_checks import Claim, LiveCheck, Meter, Sampling, Verdict
from builder_app.store.database import Database, insert_if_new, storable_text
from builder_app.store.monitor.scores import set_score
from builder_app.store.runs.reader import NOT_DELETED
from builder_app.store.tables.live_checks import checked_runs, live_checks
from builder_app.store.tables.runs import runs
from builder_app.store.tables.workflows import workflows
from builder_app.template.problems import Refusal

LATELY = timedelta(minutes=15)
"""A run that ended before that is passed over, so that no backlog eats a new day's budget."""
LONGEST_RUN = timedelta(days=1)
"""Runs are indexed by their start, so this bounds the search for those that ended lately."""


@off_loop
class LiveCheckStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, workflow: str, name: str, definition: str, sampling: Sampling) -> str:
        row = {"id": str(ULID()), "workflow": workflow, "name": name, "definition": definition}
        state = {"sampling": sampling.model_dump_json(), "meter": Meter().model_dump_json()}
        with self._database.transaction() as connection:
            new = {**row, **state, "on_since": datetime.now(UTC)}
            if not connection.execute(insert_if_new(live_checks), new).rowcount:
                raise Refusal(f"This workflow has a check '{name}' already.")
        return row["id"]

    def of(self, workflow: str) -> list[LiveCheck]:
        query = select(live_checks).filter_by(workflow=workflow).order_by(live_checks.c.id)
        with self._database.transaction() as connection:
            return list(map(_check, connection.execute(query)))

    def outside_the_bin(self) -> list[LiveCheck]:
        query = select(live_checks).join(workflows).where(workflows.c.deleted.is_(None))
        with self._database.transaction() as connection:
            return list(map(_check, connection.execute(query)))

    def switch(self, id: str, *, is_on: bool) -> None:
        with self._database.transaction() as connection:
            _set(connection, id, on_since=datetime.now(UTC) if is_on else None)

    def set_sampling(self, id: str, sampling: Sampling) -> None:
        with self._database.transaction() as connection:
            if not (check := _locked(connection, id)):
                raise NotFound("That check has been removed.")
            meter = check.meter.model_copy(update={"is_short": False}).model_dump_json()
            _set(connection, id, sampling=sampling.model_dump_json(), meter=meter)

    def remove(self, id: str) -> None:
        """The scores that it gave stay."""
        with self._database.transaction() as connection:
            connection.execute(delete(live_checks).filter_by(id=id))

    def unclaimed(self, check: LiveCheck) -> list[str]:
        """Its workflow's runs that have succeeded lately, and since it was switched on."""
        now = datetime.now(UTC)
        is_claimed = exists().where(
            checked_runs.c.live_check == check.id, checked_runs.c.run == runs.c.id
        )
        query = select(runs.c.id).where(
            runs.c.started >= now - LONGEST_RUN,
            # Joined to "", these cannot use their indexes, which would lead through all of time.
            runs.c.workflow + "" == check.workflow,
            runs.c.status + "" == "succeeded",
            runs.c.updated >= max(now - LATELY, check.on_since or now),
            runs.c.used.is_not(None),  # The Monitor has counted it, so it is no test or rehearsal.
            ~is_claimed,
        )
        with self._database.transaction() as connection:
            return sorted(connection.scalars(query))

    def claim(self, id: str, run: str) -> Claim | None:
        """None if the run is taken, or the check is busy, paused or has spent today's budget."""
        with self._database.transaction(is_synced=True) as connection:
            if not (check := _locked(connection, id)) or not check.on_since:
                return None
            meter, cap = check.meter.today(), check.sampling.usd_per_day
            if meter.claim or meter.is_spent(check.sampling):
                return None
            usd = cap and cap - meter.usd
            claim = Claim(run=run, verifier=str(ULID()), made=datetime.now(UTC), usd=usd)
            row = {"live_check": id, "run": run, "verifier": claim.verifier, "note": ""}
            is_there = connection.scalar(select(runs.c.id).where(runs.c.id == run, NOT_DELETED))
            if not (is_there and connection.execute(insert_if_new(checked_runs), row).rowcount):
                return None
            meter.runs, meter.claim = meter.runs + 1, claim
            _set(connection, id, meter=meter.model_dump_json())
        return claim

    def settle(self, id: str, claim: Claim, verdict: Verdict) -> None:
        """Does nothing if the claim has been settled already."""
        with self._database.transaction() as connection:
            if not (check := _locked(connection, id)) or check.meter.claim != claim:
                return
            meter = check.meter
            meter.usd, meter.is_short, meter.claim = meter.usd + verdict.usd, verdict.is_short, None
            _set(connection, id, meter=meter.model_dump_json())
            if verdict.score is not None:
                set_score(connection, claim.run, check.name, verdict.score)
            noting = update(checked_runs).filter_by(live_check=id, run=claim.run)
            connection.execute(noting.values(score=verdict.score, note=storable_text(verdict.note)))

    def latest(self, id: str, limit: int) -> list[tuple[str, Verdict]]:
        """By run, the newest first. One that is being scored has neither score nor note."""
        query = select(checked_runs).join(runs).where(checked_runs.c.live_check == id, NOT_DELETED)
        with self._database.transaction() as connection:
            rows = connection.execute(query.order_by(checked_runs.c.run.desc()).limit(limit))
            return [(row.run, Verdict(row.score, row.note)) for row in rows]

    def verdicts_on(self, run: str) -> dict[str, Verdict]:
        """By the check's name."""
        columns = live_checks.c.name, *checked_runs.c["score", "note"]
        query = select(*columns).where(
            checked_runs.c.live_check == live_checks.c.id, checked_runs.c.run == run
        )
        with self._database.transaction() as connection:
            return {row.name: Verdict(row.score, row.note) for row in connection.execute(query)}


def _locked(connection: Connection, id: str) -> LiveCheck | None:
    touch = update(live_checks).filter_by(id=id).values(meter=live_checks.c.meter)
    row = connection.execute(touch.returning(live_checks)).first()
    return _check(row) if row else None


def _set(connection: Connection, id: str, **values: Any) -> None:
    connection.execute(update(live_checks).filter_by(id=id).values(values))


def _check(row: Row[Any]) -> LiveCheck:
    parsed = {
        "sampling": Sampling.model_validate_json(row.sampling),
        "meter": Meter.model_validate_json(row.meter),
    }
    return LiveCheck(**row._asdict() | parsed)
