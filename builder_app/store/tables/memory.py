"""Conversations and long-term memory."""

# sqlmodel declares __tablename__ as a method, though it documents assigning it.
# pyright: reportAssignmentType=false

from datetime import datetime

from sqlalchemy import Index, Text
from sqlmodel import Field

from builder_app.store.tables.row import Row, table_of


class ConversationRow(Row, table=True):
    __tablename__ = "conversations"
    __table_args__ = (Index("ix_conversations_workflow", "workflow", "updated"),)

    id: str = Field(primary_key=True)
    workflow: str | None = Field(foreign_key="workflows.id", ondelete="CASCADE")
    user: str
    origin: str
    title: str
    updated: datetime


class TurnRow(Row, table=True):
    __tablename__ = "turns"

    conversation: str = Field(primary_key=True, foreign_key="conversations.id", ondelete="CASCADE")
    number: int = Field(primary_key=True)
    run: str = Field(index=True)
    """It may since have been deleted."""
    status: str
    said: str = Field(sa_type=Text)
    """The message, the answer or the error, and the variables."""


class MemoryRow(Row, table=True):
    __tablename__ = "memories"
    __table_args__ = (Index("ix_memories_key", "space", "key"),)

    id: str = Field(primary_key=True)
    """Made from the run and the step, so that writing it again changes nothing."""
    space: str
    key: str
    text: str = Field(sa_type=Text)
    importance: float
    created: float
    recalled: float
    """Seconds since the epoch, as is `created`."""
    run: str
    step: str
    scratch: str | None = Field(foreign_key="runs.id", ondelete="CASCADE", index=True)
    """The run's id, if this is a scratch memory, which is deleted with that run."""
    embedding_model: str
    vector: bytes
    """A unit vector, as little-endian float32."""


conversations = table_of(ConversationRow)
turns = table_of(TurnRow)
memories = table_of(MemoryRow)
