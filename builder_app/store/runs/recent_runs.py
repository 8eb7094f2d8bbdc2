"""What speculation takes from a workflow's latest runs: their ports, and their spending."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection

from sqlalchemy import Subquery, func, or_, select

from builder_app.off_loop import off_loop
from builder_app.records.runs import LAB, STEP_TEST
from builder_app.store.database import Database
from builder_app.store.tables.runs import events, runs
from builder_app.trace.ids import StepId

RECENT_RUNS = 20
_RUNS_SEARCHED = _EVENTS_SEARCHED = 500
"""A run's start waits for this, so it must not grow with the history or with a run's length."""


@off_loop
class RecentRuns:
    def __init__(self, database: Database) -> None:
        self._database = database

    def likeliest(self, workflow: str | None, name: str, nodes: Collection[str]) -> dict[str, str]:
        """For these nodes, by unnumbered step id. A tie goes to the port that was taken last."""
        recent = _recent(workflow, name, "succeeded")
        # This only narrows the rows down. Each is read properly below.
        ends = (f'%"type":"step_ended","step":"%{node}%' for node in nodes)
        query = (
            select(events.c.data)
            .join(recent, recent.c.id == events.c.run)
            .where(events.c.sequence <= _EVENTS_SEARCHED, or_(*map(events.c.data.like, ends)))
            .order_by(recent.c.number.desc(), events.c.sequence.desc())
        )
        with self._database.transaction() as connection:
            found = connection.scalars(query).all()
        taken = defaultdict[str, Counter[str]](Counter)
        for event in map(json.loads, found):
            is_decision = event["type"] == "step_ended" and event["port"]
            if is_decision and (step := StepId(event["step"])).node in nodes:
                taken[step.unnumbered][event["port"]] += 1
        return {step: ports.most_common(1)[0][0] for step, ports in taken.items()}

    def most_spent(self, workflow: str | None, name: str) -> dict[str, float]:
        """By the name of a budget's limit. A run that its budget stopped counts too."""
        recent = _recent(workflow, name, "succeeded", "stopped")
        tokens = runs.c.input_tokens + runs.c.output_tokens
        spent = {"calls": runs.c.calls, "tokens": tokens, "usd": runs.c.usd}
        query = select(*map(func.max, spent.values())).join(recent, recent.c.id == runs.c.id)
        with self._database.transaction() as connection:
            found = connection.execute(query).one()
        return {limit: most for limit, most in zip(spent, found, strict=True) if most}


def _recent(workflow: str | None, name: str, *statuses: str) -> Subquery:
    """Runs of no saved workflow are matched by their name."""
    latest = (
        select(runs.c.id, runs.c.number, runs.c.name, runs.c.origin, runs.c.status)
        .where(runs.c.workflow == workflow)
        .order_by(runs.c.number.desc())
        .limit(_RUNS_SEARCHED)
        .subquery()
    )
    return (
        select(latest.c.id, latest.c.number)
        .where(latest.c.status.in_(statuses), latest.c.origin.not_in((STEP_TEST, LAB)))
        .where(*([] if workflow else [latest.c.name == name]))
        .order_by(latest.c.number.desc())
        .limit(RECENT_RUNS)
        .subquery()
    )
