"""Gives runs the scores that the Monitor charts."""

from sqlalchemy import Connection, delete, update

from builder_app.store.database import upsert
from builder_app.store.tables.monitor import run_scores
from builder_app.store.tables.runs import runs


def set_score(connection: Connection, run: str, name: str, value: float | None) -> None:
    """From 0 to 1, or None to take it back. The name outlives the run, so is none of its text."""
    if not connection.execute(update(runs).filter_by(id=run).values(is_counted=False)).rowcount:
        return
    if value is None:
        connection.execute(delete(run_scores).filter_by(run=run, name=name))
    else:
        connection.execute(upsert(run_scores, run=run, name=name, value=value))
