"""Adds runs to the figures, each exactly once.

Whatever changes a run marks it as not counted. One transaction marks it as counted, takes out what
it added before, and adds what it adds now. So it does not matter who counts, or how often.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    and_,
    bindparam,
    delete,
    func,
    insert,
    select,
    tuple_,
    update,
)

from builder_app.off_loop import off_loop
from builder_app.records.monitor import (
    GRAINS,
    HOURS_KEPT,
    OTHER_CAUSES,
    TEAM_RATING,
    Grain,
    Tally,
    TallyKey,
    add,
    start_of,
)
from builder_app.records.runs import DELETED, NOT_TRAFFIC, RunSummary
from builder_app.store.database import Database, upsert
from builder_app.store.monitor.used import UsedSet, keep_sets
from builder_app.store.runs.reader import summary_of
from builder_app.store.tables.monitor import figures, run_scores
from builder_app.store.tables.runs import runs
from builder_app.store.tables.team import settings

PARTS = ("totals", "failures", "models", "edges", "nodes")
MAX_CAUSES = 50
"""Of one node in one cell's month. Errors that hold a run's text unquoted all differ."""

_IS_DUE = ~runs.c.is_counted & runs.c.status.not_in(("running", DELETED))
_CELL = tuple_(*figures.primary_key)
_NOTE = update(runs).where(runs.c.id == bindparam("run"))


@off_loop
class Counting:
    def __init__(self, database: Database) -> None:
        self._database = database

    def due(self, limit: int, among: Collection[str] | None = None) -> list[RunSummary]:
        """The newest first, so that today is right while older runs are being caught up on."""
        query = select(runs).where(_IS_DUE).order_by(runs.c.number.desc()).limit(limit)
        if among is not None:
            query = query.where(runs.c.id.in_(among))
        with self._database.transaction() as connection:
            return list(map(summary_of, connection.execute(query)))

    def backlog(self, most: int) -> int:
        due = select(runs.c.number).where(_IS_DUE, runs.c.origin.not_in(NOT_TRAFFIC)).limit(most)
        with self._database.transaction() as connection:
            return connection.execute(select(func.count()).select_from(due.subquery())).scalar_one()

    def count(self, read: Sequence[RunSummary], tallies: Mapping[str, Tally]) -> None:
        """A run with no tally is not traffic. One that has moved on since it was read stays due."""
        is_unchanged = tuple_(runs.c.id, runs.c.sequence).in_([(r.id, r.sequence) for r in read])
        claiming = update(runs).where(runs.c.id.in_([r.id for r in read]), is_unchanged, _IS_DUE)
        with self._database.transaction() as connection:
            # Holding this row makes processes take turns at reading and rewriting the figures.
            connection.execute(upsert(settings, name="figures_lock", data="null"))
            claimed = connection.execute(claiming.values(is_counted=True).returning(runs)).all()
            if traffic := [row for row in claimed if row.id in tallies]:
                _add_runs(connection, traffic, tallies)


def figures_row(cell: TallyKey, tally: Tally) -> dict[str, Any]:
    return cell._asdict() | {part: _text(tally.get(part, {})) for part in PARTS}


def _add_runs(connection: Connection, rows: list[Row[Any]], tallies: Mapping[str, Tally]) -> None:
    oldest_hour = datetime.now(UTC) - HOURS_KEPT
    wanted = {_cell(grain, row) for row in rows for grain in GRAINS}
    wanted |= {cell.overall for cell in wanted}
    sums: dict[TallyKey, Tally] = {cell: {} for cell in wanted}
    for stored in connection.execute(select(figures).where(_are(wanted))):
        parts = {part: json.loads(getattr(stored, part)) for part in PARTS}
        sums[TallyKey(*stored[: len(TallyKey._fields)])] = parts
    scores, notes, used = _scores(connection, rows), [], list[UsedSet]()
    for row in rows:
        earlier = json.loads(row.tally or "{}")
        tally = _with_known_steps(tallies[row.id], earlier)
        tally = _with_few_causes(tally, sums[_cell("month", row)])
        scored = {"totals": {"scores": scores[row.id]}} if scores[row.id] else {}
        change: Tally = {}
        add(change, scored)
        add(change, earlier, -1)
        # A run that has succeeded cannot change, so only its scores are kept to be taken out.
        is_added_for_good = row.used is not None and "runs" not in earlier.get("totals", {})
        if not is_added_for_good:
            add(change, tally)
        if row.status != "succeeded":
            add(scored, tally)
        for grain in GRAINS:
            add(sums[cell := _cell(grain, row)], change)
            add(sums[cell.overall], {"models": change.get("models", {})})
        used.append(UsedSet.of(row.workflow, tally))
        notes.append(_note(row.id, tally, kept=scored) | {"used": used[-1].digest})
    keep_sets(connection, used)
    connection.execute(_NOTE, notes)
    connection.execute(delete(figures).where(_are(wanted)))
    connection.execute(insert(figures), [figures_row(*each) for each in sums.items()])
    is_expired = (figures.c.grain == "hour") & (figures.c.start < oldest_hour)
    connection.execute(delete(figures).where(is_expired))


def _are(cells: Collection[TallyKey]) -> ColumnElement[bool]:
    """SQLite uses no index for a list of tuples, so the first columns are also given alone."""
    narrowed = (
        figures.c[name].in_({getattr(c, name) for c in cells}) for name in TallyKey._fields[:3]
    )
    return and_(*narrowed, _CELL.in_(list(cells)))


def _cell(grain: Grain, run: Row[Any]) -> TallyKey:
    start = start_of(grain, run.started)
    return TallyKey(
        grain, run.workflow or "", start, run.release or 0, run.origin, run.trigger or ""
    )


def _scores(connection: Connection, rows: list[Row[Any]]) -> dict[str, Tally]:
    given = select(run_scores).where(run_scores.c.run.in_([row.id for row in rows]))
    rated = ((row.id, TEAM_RATING, row.rating == "up") for row in rows if row.rating)
    scores: dict[str, Tally] = defaultdict(dict)
    for run, name, value in (*connection.execute(given), *rated):
        scores[run][name] = {"count": 1, "millionths": round(value * 1e6)}
    return scores


def _with_known_steps(tally: Tally, earlier: Tally) -> Tally:
    """A run that is counted again without its trace keeps what was known of its steps."""
    if tally.get("nodes"):
        return tally
    parts = ("nodes", "models", "edges", *(["failures"] if "failures" in tally else []))
    return tally | {part: earlier[part] for part in parts if part in earlier}


def _with_few_causes(tally: Tally, month: Tally) -> Tally:
    for node, causes in tally.get("failures", {}).items():
        known = month.get("failures", {}).get(node, {})
        if len(known) >= MAX_CAUSES and not causes.keys() <= known.keys():
            return tally | {"failures": {node: {OTHER_CAUSES: 1}}}
    return tally


def _note(run: str, tally: Tally, kept: Tally) -> dict[str, Any]:
    failures = ((node, cause) for node, each in tally.get("failures", {}).items() for cause in each)
    failed_at, cause = next(failures, (None, None))
    return {
        "run": run,
        "failed_at": failed_at,
        "cause": cause,
        "tally": _text(kept) if kept else None,
    }


def _text(tally: Tally) -> str:
    return json.dumps(tally, separators=(",", ":"))
