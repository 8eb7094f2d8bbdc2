"""Alerts, the troubles that they found, and the messages about those."""

# sqlmodel declares __tablename__ as a method, though it documents assigning it.
# pyright: reportAssignmentType=false

from datetime import datetime

from sqlalchemy import Index, Text
from sqlmodel import Field

from builder_app.store.tables.row import Row, table_of


class AlertRow(Row, table=True):
    __tablename__ = "alerts"

    id: str = Field(primary_key=True)
    kind: str
    workflow: str | None = Field(foreign_key="workflows.id", ondelete="CASCADE")
    settings: str = Field(sa_type=Text)
    audience: str = Field(sa_type=Text)


class IncidentRow(Row, table=True):
    __tablename__ = "incidents"
    __table_args__ = (Index("ix_incidents_open", "alert", "is_open", "subject", unique=True),)

    id: str = Field(primary_key=True)
    alert: str = Field(foreign_key="alerts.id", ondelete="CASCADE")
    is_open: bool | None
    """None once it has ended, since a unique index takes any number of those."""
    subject: str
    title: str = Field(sa_type=Text)
    detail: str = Field(sa_type=Text)
    path: str = Field(sa_type=Text)
    noticed: datetime
    fired: datetime | None
    cleared: datetime | None
    ended: datetime | None


class AlertMessageRow(Row, table=True):
    __tablename__ = "alert_messages"

    id: str = Field(primary_key=True)
    incident: str = Field(foreign_key="incidents.id", ondelete="CASCADE", index=True)
    is_end: bool
    connection: str
    to: str = Field(sa_type=Text)
    state: str
    attempts: int
    error: str = Field(sa_type=Text)
    next_try: datetime | None = Field(index=True)


alerts = table_of(AlertRow)
incidents = table_of(IncidentRow)
alert_messages = table_of(AlertMessageRow)
