"""Published workflows, their releases, and who may call them."""

# sqlmodel declares __tablename__ as a method, though it documents assigning it.
# pyright: reportAssignmentType=false

from datetime import datetime

from sqlalchemy import Index, Text
from sqlmodel import Field

from builder_app.store.tables.row import Row, table_of


class PublicationRow(Row, table=True):
    """How a workflow is offered to others. It outlasts any one release."""

    __tablename__ = "publications"

    workflow: str = Field(primary_key=True, foreign_key="workflows.id", ondelete="CASCADE")
    name: str = Field(unique=True)
    release: int | None
    """The one being served. None while the workflow is withdrawn."""
    limits: str
    page: str | None = Field(default=None, unique=True)
    """The secret part of its page's address."""
    is_chat: bool = False
    """Its page is a chat, not a form."""
    meter: str = "{}"
    """What has been counted against the limits."""
    inputs: str = Field(default="{}", sa_type=Text)
    """Which inputs are fixed, and which are open to callers."""
    is_page_paused: bool = False
    candidate: int | None = None
    """A second release, which `share` percent of callers get."""
    share: int = 0
    shared_since: datetime | None = None
    """When the latest candidate got its share."""
    last_active: datetime | None = None
    """When it last began to be served, or the start of its latest deleted run if that is later."""


class ReleaseRow(Row, table=True):
    __tablename__ = "releases"

    workflow: str = Field(primary_key=True, foreign_key="workflows.id", ondelete="CASCADE")
    number: int = Field(primary_key=True)
    version: int
    digest: str
    document: str = Field(sa_type=Text)
    workflows: str = Field(sa_type=Text)
    """Its sub-workflows, at any depth."""
    created: datetime
    replaced: int | None = None
    """The one that was live before it, which a rollback returns to."""


class TicketRow(Row, table=True):
    """Permission to start one run of a published workflow. It is written before the run is."""

    __tablename__ = "tickets"
    __table_args__ = (
        Index("ix_tickets_token", "workflow", "token", unique=True),
        Index("ix_tickets_settled", "settled", "workflow"),
    )

    run: str = Field(primary_key=True)
    workflow: str = Field(foreign_key="workflows.id", ondelete="CASCADE")
    token: str | None
    """Names a request that must run once: an idempotency key, or a trigger's delivery."""
    digest: str
    issued: datetime
    settled: datetime | None = None
    """When its run was seen to be over, and its cost went onto the meter."""
    held: float = 0
    """Under a daily cap, what its run has spent and what its calls in flight may yet cost."""


class CallerRow(Row, table=True):
    """A request that waits for a published run, or lately did."""

    __tablename__ = "callers"

    id: str = Field(primary_key=True)
    workflow: str = Field(foreign_key="workflows.id", ondelete="CASCADE")
    origin: str
    request: str = Field(index=True)
    """A digest, which a request shares with its retries."""
    attempt: int
    token: str = Field(index=True)
    """With the origin, it names the run's ticket."""
    state: str
    is_followed: bool
    """A retry has been matched with it."""
    until: datetime
    """When a retry is no longer expected, unless its run is still going."""


class ApiKeyRow(Row, table=True):
    __tablename__ = "api_keys"

    id: str = Field(primary_key=True)
    name: str
    hash: str = Field(unique=True)
    ending: str
    workflow: str | None = Field(default=None, foreign_key="workflows.id", ondelete="CASCADE")
    """None for every published workflow."""
    scopes: str
    creator: str | None = None
    """The email address of the person who made it, on a team's server."""
    created: datetime
    used: datetime | None = None


publications = table_of(PublicationRow)
releases = table_of(ReleaseRow)
tickets = table_of(TicketRow)
callers = table_of(CallerRow)
api_keys = table_of(ApiKeyRow)
