"""Runs, their events, and what they wait for."""

# sqlmodel declares __tablename__ as a method, though it documents assigning it.
# pyright: reportAssignmentType=false

from datetime import datetime

from sqlalchemy import BigInteger, Index, Text
from sqlmodel import Field

from builder_app.store.tables.row import Row, table_of


class RunRow(Row, table=True):
    """A summary of a run's events, written in the same transaction as they are."""

    __tablename__ = "runs"
    __table_args__ = (
        Index("ix_runs_workflow", "workflow", "number"),
        Index("ix_runs_status", "status", "number"),
        Index("ix_runs_interrupted", "is_interrupted", "is_served"),
        # Its migration makes it partial. Saying so here would load PostgreSQL's dialect at start.
        Index("ix_runs_traffic", "updated"),
        Index("ix_runs_origin", "origin", "number"),
        Index("ix_runs_release", "workflow", "release", "number"),
        Index("ix_runs_started", "started", "number"),
        Index("ix_runs_counted", "is_counted", "number"),
        Index("ix_runs_cause", "cause", "failed_at", "workflow", "number"),
        Index("ix_runs_used", "used", "number"),
    )

    number: int = Field(primary_key=True)
    """Rises with each run that is added to this database. The search index's key for a run."""
    id: str = Field(unique=True)
    name: str
    inputs: str
    """The start of its inputs, on one line."""
    workflow: str | None = None
    version: int | None = None
    release: int | None = None
    """The number of the one that served it."""
    origin: str
    trigger: str | None = None
    """The name of the one that started it. `origin` is then its kind."""
    forked_from: str | None = Field(default=None, index=True)
    """A run, which may have been deleted since."""
    started: datetime
    status: str
    error: str = ""
    """The start of its error, on one line."""
    seconds: float
    calls: int
    input_tokens: int = Field(sa_type=BigInteger)
    output_tokens: int = Field(sa_type=BigInteger)
    usd: float | None
    sequence: int
    """The sequence number of its last event."""
    owner: str | None
    """Who alone may add events. None when it is not running."""
    updated: datetime
    is_served: bool = False
    """Whether a server, and not a shell or a script, last started or resumed it."""
    is_interrupted: bool
    recoveries: int = 0
    """How often a server has resumed it unasked."""
    rating: str | None = None
    comment: str = Field(default="", sa_type=Text)
    user_rating: str | None = None
    """From whoever the run was for. Unlike the team's own, it keeps no run past retention."""
    user_comment: str = Field(default="", sa_type=Text)
    feedback_changes: int = 0
    is_counted: bool = False
    """The Monitor's figures have it as it is now. Counting it fills in the next four columns."""
    failed_at: str | None = None
    cause: str | None = None
    used: str | None = None
    """The digest of its set of nodes and models. None if it is not traffic."""
    tally: str | None = Field(default=None, sa_type=Text)
    """What it has added to the figures that a resume or a new score may change."""


class EventRow(Row, table=True):
    __tablename__ = "events"

    run: str = Field(primary_key=True, foreign_key="runs.id", ondelete="CASCADE")
    sequence: int = Field(primary_key=True)
    version: int
    data: str = Field(sa_type=Text)
    large: str | None = Field(default=None, sa_type=Text)
    """Where in `data` each large value belongs, and its hash."""


class LargeValueRow(Row, table=True):
    """A piece of a large value, as `values/sharing` makes them."""

    __tablename__ = "large_values"

    hash: str = Field(primary_key=True)
    data: str = Field(sa_type=Text)
    parts: str | None = Field(default=None, sa_type=Text)
    """The key and hash of each piece that goes into it."""


class LargeValuePartRow(Row, table=True):
    """Finds whether a piece is still part of another."""

    __tablename__ = "large_value_parts"
    __table_args__ = ({"sqlite_with_rowid": False},)

    part: str = Field(primary_key=True)
    whole: str = Field(primary_key=True)


class LargeValueUseRow(Row, table=True):
    """A piece that one of a run's events names."""

    __tablename__ = "large_value_uses"

    run: str = Field(primary_key=True, foreign_key="runs.id", ondelete="CASCADE")
    hash: str = Field(primary_key=True, index=True)


class StopRequestRow(Row, table=True):
    __tablename__ = "stop_requests"

    run: str = Field(primary_key=True, foreign_key="runs.id", ondelete="CASCADE")


class QuestionRow(Row, table=True):
    __tablename__ = "questions"

    run: str = Field(primary_key=True, foreign_key="runs.id", ondelete="CASCADE")
    step: str = Field(primary_key=True)
    key: str = Field(primary_key=True)
    label: str = Field(default="", sa_type=Text)
    ask: str = Field(sa_type=Text)
    asked: datetime
    due: datetime | None = None
    answer: str | None = Field(default=None, sa_type=Text)
    needs_notice: bool = False
    """Someone may have to be told of it, and nobody has yet worked out who."""


class NoticeRow(Row, table=True):
    """Outlives its question, so that its link can say what became of that."""

    __tablename__ = "notices"
    __table_args__ = (Index("ix_notices_question", "run", "step", "key"),)

    id: str = Field(primary_key=True)
    run: str = Field(foreign_key="runs.id", ondelete="CASCADE")
    step: str
    key: str
    connection: str
    to: str = Field(sa_type=Text)
    series: str
    state: str
    attempts: int
    error: str = Field(sa_type=Text)
    next_try: datetime | None = Field(default=None, index=True)
    link: str | None = Field(default=None, index=True)
    """The hash of its token."""
    expires: datetime | None = None
    outcome: str | None = Field(default=None, sa_type=Text)
    """Set when its question is closed: the answer with no value, or "" if there was none."""


class CacheRow(Row, table=True):
    __tablename__ = "cache"

    fingerprint: str = Field(primary_key=True)
    port: str
    output: str = Field(sa_type=Text)
    run: str = Field(index=True)
    """Where the result was made. It goes with that run."""
    step: str
    stored: datetime
    expires: datetime = Field(index=True)


class TokenRow(Row, table=True):
    """A credential that a service gave a run. The trace holds only its id."""

    __tablename__ = "tokens"

    id: str = Field(primary_key=True)
    run: str = Field(foreign_key="runs.id", ondelete="CASCADE", index=True)
    sealed: str = Field(sa_type=Text)


runs = table_of(RunRow)
events = table_of(EventRow)
large_values = table_of(LargeValueRow)
large_value_parts = table_of(LargeValuePartRow)
large_value_uses = table_of(LargeValueUseRow)
stop_requests = table_of(StopRequestRow)
questions = table_of(QuestionRow)
notices = table_of(NoticeRow)
cache = table_of(CacheRow)
tokens = table_of(TokenRow)
