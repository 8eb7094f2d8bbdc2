"""What the Monitor shows."""

# sqlmodel declares __tablename__ as a method, though it documents assigning it.
# pyright: reportAssignmentType=false

from datetime import datetime

from sqlalchemy import Index, Text
from sqlmodel import Field

from builder_app.store.tables.row import Row, table_of


class FiguresRow(Row, table=True):
    """Sums over the runs of one `Cell`. It outlives them, and holds none of their text.

    Each part of the tally has its own column, so that a view parses only what it shows.
    """

    __tablename__ = "figures"
    __table_args__ = (Index("ix_figures_start", "grain", "start"),)

    grain: str = Field(primary_key=True)
    workflow: str = Field(primary_key=True)
    start: datetime = Field(primary_key=True)
    release: int = Field(primary_key=True)
    origin: str = Field(primary_key=True)
    trigger: str = Field(primary_key=True)
    totals: str = Field(sa_type=Text)
    failures: str = Field(sa_type=Text)
    models: str = Field(sa_type=Text)
    edges: str = Field(sa_type=Text)
    nodes: str = Field(sa_type=Text)


class UsedSetRow(Row, table=True):
    """One node or model of a set that some runs used, as `store/monitor/used.py` digests them."""

    __tablename__ = "used_sets"

    member: str = Field(primary_key=True)
    workflow: str = Field(primary_key=True)
    digest: str = Field(primary_key=True)


class RunScoreRow(Row, table=True):
    __tablename__ = "run_scores"

    run: str = Field(primary_key=True, foreign_key="runs.id", ondelete="CASCADE")
    name: str = Field(primary_key=True)
    value: float


figures = table_of(FiguresRow)
run_scores = table_of(RunScoreRow)
used_sets = table_of(UsedSetRow)
