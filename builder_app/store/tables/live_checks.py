"""Checks that score live runs, and the runs that they have taken."""

# sqlmodel declares __tablename__ as a method, though it documents assigning it.
# pyright: reportAssignmentType=false

from datetime import datetime

from sqlalchemy import Index, Text
from sqlmodel import Field

from builder_app.store.tables.row import Row, table_of


class LiveCheckRow(Row, table=True):
    __tablename__ = "live_checks"
    __table_args__ = (Index("ix_live_checks_name", "workflow", "name", unique=True),)

    id: str = Field(primary_key=True)
    workflow: str = Field(foreign_key="workflows.id", ondelete="CASCADE")
    name: str
    definition: str = Field(sa_type=Text)
    sampling: str = Field(sa_type=Text)
    on_since: datetime | None = None
    meter: str = Field(sa_type=Text)


class CheckedRunRow(Row, table=True):
    """Written before the run is scored, so that no server scores it again."""

    __tablename__ = "checked_runs"

    live_check: str = Field(primary_key=True)
    """No foreign key: the row outlives its check, so that the scorer's run still goes with this."""
    run: str = Field(primary_key=True, foreign_key="runs.id", ondelete="CASCADE", index=True)
    verifier: str
    """The id for the scorer's own run, if it makes one. That holds a copy of this run's text."""
    score: float | None = None
    note: str = Field(sa_type=Text)


live_checks = table_of(LiveCheckRow)
checked_runs = table_of(CheckedRunRow)
