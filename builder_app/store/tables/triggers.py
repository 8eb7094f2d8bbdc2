"""What the triggers of published workflows have come to, and the events that reached them."""

# sqlmodel declares __tablename__ as a method, though it documents assigning it.
# pyright: reportAssignmentType=false

from datetime import datetime

from sqlalchemy import Index, Text
from sqlmodel import Field

from builder_app.store.tables.row import Row, table_of


class TriggerRow(Row, table=True):
    """A trigger's state. Its settings are in the release, and this outlasts any one of those."""

    __tablename__ = "triggers"
    __table_args__ = (Index("ix_triggers_name", "workflow", "name", unique=True),)

    id: str = Field(primary_key=True)
    workflow: str = Field(foreign_key="workflows.id", ondelete="CASCADE")
    name: str
    kind: str
    source: str
    """A digest of its kind and of where its events come from."""
    is_released: bool
    """The release that is served has it, or the last one that was."""
    is_paused: bool
    revision: int
    """Rises whenever the cursor is set, so that a poll which was overtaken stores nothing."""
    cursor: str | None = Field(sa_type=Text)
    due: datetime | None
    """Of the next poll. None for a webhook."""
    polled: datetime | None
    failures: int
    """Of polls, in a row."""
    error: str = Field(sa_type=Text)


class WebhookAddressRow(Row, table=True):
    """Every address that a webhook has had."""

    __tablename__ = "webhook_addresses"

    path: str = Field(primary_key=True)
    """What follows `/hooks/`."""
    trigger: str = Field(foreign_key="triggers.id", ondelete="CASCADE")


class DeliveryRow(Row, table=True):
    __tablename__ = "deliveries"
    __table_args__ = (
        Index("ix_deliveries_key", "trigger", "key", unique=True),
        Index("ix_deliveries_trigger", "trigger", "state", "number"),
        Index("ix_deliveries_queue", "state", "workflow", "number"),
    )

    number: int = Field(primary_key=True)
    trigger: str = Field(foreign_key="triggers.id", ondelete="CASCADE")
    workflow: str
    key: str
    """A digest of the event's id."""
    run: str | None = Field(index=True)
    """The id that its run has, or will have. None for a request that brought no event."""
    state: str
    received: datetime
    count: int
    size: int
    """Of its event and files, in bytes. 0 once they are gone."""
    summary: str
    reason: str = Field(sa_type=Text)
    event: str | None = Field(sa_type=Text)


class ListenRow(Row, table=True):
    """A draft's trigger that waits for one event, or has caught it."""

    __tablename__ = "listens"

    trigger: str = Field(primary_key=True, foreign_key="triggers.id", ondelete="CASCADE")
    workflow: str
    name: str
    """In the draft, where it may have been renamed."""
    until: datetime
    polled: datetime | None
    cursor: str | None = Field(sa_type=Text)
    note: str = Field(sa_type=Text)
    summary: str
    event: str | None = Field(sa_type=Text)


class LeaseRow(Row, table=True):
    __tablename__ = "leases"

    name: str = Field(primary_key=True)
    holder: str
    until: datetime


triggers = table_of(TriggerRow)
webhook_addresses = table_of(WebhookAddressRow)
deliveries = table_of(DeliveryRow)
listens = table_of(ListenRow)
leases = table_of(LeaseRow)
