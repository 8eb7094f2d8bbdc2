"""The tables. A change here needs a migration, and a new `migrations.HEAD`.

JSON is stored as text, because PostgreSQL's jsonb refuses the NUL that a model may well produce.
"""

# sqlmodel declares __tablename__ as a method, though it documents assigning it.
# pyright: reportAssignmentType=false

from datetime import datetime

from sqlalchemy import BigInteger, Index, Table, Text
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel


class Row(SQLModel, registry=registry()):
    """Has a registry of its own, so as to share no tables with a program that imports Wayline."""


class WorkflowRow(Row, table=True):
    __tablename__ = "workflows"

    id: str = Field(primary_key=True)
    name: str
    description: str
    former_names: str = Field(default="[]", sa_type=Text)
    """A JSON list. Other workflows name this one, and must still find it after a renaming."""
    nodes: int
    document: str = Field(sa_type=Text)
    revision: int
    updated: datetime
    deleted: datetime | None = None
    written: str = Field(default="", sa_type=Text)
    """The YAML that a person last wrote, if any. It lends its comments and style to the draft."""
    unreadable: str | None = Field(default=None, sa_type=Text)
    folder: str | None = None
    file: str | None = None
    file_digest: str | None = None
    """Of the file, as it was last read or written. None while there is no file."""
    file_revision: int | None = None
    """The revision that the file then held."""
    is_from_file: bool = False
    """That revision was read from the file, not written to it."""


class VersionRow(Row, table=True):
    __tablename__ = "versions"
    __table_args__ = (Index("ix_versions_digest", "workflow", "digest", unique=True),)

    workflow: str = Field(primary_key=True, foreign_key="workflows.id", ondelete="CASCADE")
    number: int = Field(primary_key=True)
    digest: str
    name: str
    document: str = Field(sa_type=Text)
    written: str = Field(sa_type=Text)
    created: datetime


class RunRow(Row, table=True):
    """A summary of a run's events, written in the same transaction as they are."""

    __tablename__ = "runs"
    __table_args__ = (
        Index("ix_runs_workflow", "workflow", "number"),
        Index("ix_runs_status", "status", "number"),
        Index("ix_runs_interrupted", "is_interrupted", "is_served"),
    )

    number: int = Field(primary_key=True)
    """In the order in which runs came into this database. The text index knows a run by it."""
    id: str = Field(unique=True)
    name: str
    inputs: str
    """The start of them, on one line."""
    workflow: str | None = None
    version: int | None = None
    origin: str
    forked_from: str | None = Field(default=None, index=True)
    """A run, which may have been deleted since."""
    started: datetime
    status: str
    error: str = ""
    """The start of it, on one line."""
    seconds: float
    calls: int
    input_tokens: int = Field(sa_type=BigInteger)
    output_tokens: int = Field(sa_type=BigInteger)
    usd: float | None
    sequence: int
    """Of its last event."""
    owner: str | None
    """Who alone may add events. None when it is not running."""
    updated: datetime
    is_served: bool = False
    """It was a server that last started or resumed it."""
    is_interrupted: bool
    recoveries: int = 0
    """How often a server has resumed it unasked."""
    rating: str | None = None
    comment: str = Field(default="", sa_type=Text)


class EventRow(Row, table=True):
    __tablename__ = "events"

    run: str = Field(primary_key=True, foreign_key="runs.id", ondelete="CASCADE")
    sequence: int = Field(primary_key=True)
    version: int
    data: str = Field(sa_type=Text)
    large: str | None = Field(default=None, sa_type=Text)
    """Where in `data` each large value belongs, and its hash."""


class LargeValueRow(Row, table=True):
    __tablename__ = "large_values"

    hash: str = Field(primary_key=True)
    data: str = Field(sa_type=Text)


class LargeValueUseRow(Row, table=True):
    """A large value goes when the last run that holds it is deleted."""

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
    ask: str = Field(sa_type=Text)
    asked: datetime
    due: datetime | None = None
    answer: str | None = Field(default=None, sa_type=Text)


class CacheRow(Row, table=True):
    __tablename__ = "cache"

    fingerprint: str = Field(primary_key=True)
    port: str
    output: str = Field(sa_type=Text)
    run: str
    """Where the result was made. The run may since have been deleted."""
    step: str
    stored: datetime
    expires: datetime = Field(index=True)


class PinRow(Row, table=True):
    __tablename__ = "pins"

    workflow: str = Field(primary_key=True, foreign_key="workflows.id", ondelete="CASCADE")
    node: str = Field(primary_key=True)
    output: str = Field(sa_type=Text)
    port: str
    basis: str


class SettingRow(Row, table=True):
    __tablename__ = "settings"

    name: str = Field(primary_key=True)
    data: str = Field(sa_type=Text)


class KnowledgeBaseRow(Row, table=True):
    __tablename__ = "knowledge_bases"

    id: str = Field(primary_key=True)
    name: str
    key: str = Field(unique=True)
    """The name without its case, by which it is found."""
    embedding_model: str
    dimensions: int | None = None
    """Of its vectors. None until it has some."""
    chunk_size: int
    revision: int
    """Rises with every change to its chunks, so that any process can tell a stale index."""


class DocumentRow(Row, table=True):
    __tablename__ = "documents"
    __table_args__ = (Index("ix_documents_base", "base", "name", unique=True),)

    id: str = Field(primary_key=True)
    base: str = Field(foreign_key="knowledge_bases.id", ondelete="CASCADE")
    name: str
    digest: str
    """Of the file, which is not kept."""
    chunks: int
    note: str
    """What could not be read of it."""
    added: datetime


class ChunkRow(Row, table=True):
    __tablename__ = "chunks"

    document: str = Field(primary_key=True, foreign_key="documents.id", ondelete="CASCADE")
    position: int = Field(primary_key=True)
    page: int | None
    section: str
    text: str = Field(sa_type=Text)
    vector: bytes
    """Little-endian float32, of length one."""
    terms: bytes
    """The hash of each word, as little-endian uint32."""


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
    webhook: str | None = None
    """The signing secret, sealed."""
    schedule: str | None = Field(default=None, sa_type=Text)
    due: datetime | None = None
    missed: str = Field(default="", sa_type=Text)
    """Why the schedule's last firing started no run."""
    meter: str = "{}"
    """What has been counted against the limits."""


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


class TicketRow(Row, table=True):
    """Leave to start one run of a published workflow. It is written before the run is."""

    __tablename__ = "tickets"
    __table_args__ = (
        Index("ix_tickets_token", "workflow", "token", unique=True),
        Index("ix_tickets_settled", "settled", "workflow"),
    )

    run: str = Field(primary_key=True)
    workflow: str = Field(foreign_key="workflows.id", ondelete="CASCADE")
    token: str | None
    """Names a request that must run once: an idempotency key, a delivery or a firing."""
    digest: str
    issued: datetime
    settled: datetime | None = None
    """When its run was seen to be over, and its cost went onto the meter."""


class ApiKeyRow(Row, table=True):
    __tablename__ = "api_keys"

    id: str = Field(primary_key=True)
    name: str
    hash: str = Field(unique=True)
    ending: str
    workflow: str | None = Field(default=None, foreign_key="workflows.id", ondelete="CASCADE")
    """None for every published workflow."""
    scopes: str
    created: datetime
    used: datetime | None = None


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
    run: str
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
    """The run again, if the memory is only a trial's, and goes with it."""
    embedding_model: str
    vector: bytes
    """Little-endian float32, of length one."""


class DatasetRow(Row, table=True):
    __tablename__ = "datasets"

    id: str = Field(primary_key=True)
    name: str
    columns: str = Field(sa_type=Text)
    delimiter: str
    """Of the file that it came from, which says what its numbers may mean."""
    updated: datetime


class DatasetLineRow(Row, table=True):
    __tablename__ = "dataset_lines"

    dataset: str = Field(primary_key=True, foreign_key="datasets.id", ondelete="CASCADE")
    position: int = Field(primary_key=True)
    data: str = Field(sa_type=Text)


class ExperimentRow(Row, table=True):
    __tablename__ = "experiments"

    id: str = Field(primary_key=True)
    workflow: str | None = None
    name: str
    design: str = Field(sa_type=Text)
    is_listed: bool
    state: str
    reason: str = Field(sa_type=Text)
    created: datetime
    seen: datetime
    """When a process last said that it was working on it."""


class ExperimentPartRow(Row, table=True):
    """A variant or a case, as it was when it joined the experiment."""

    __tablename__ = "experiment_parts"

    experiment: str = Field(primary_key=True, foreign_key="experiments.id", ondelete="CASCADE")
    kind: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    data: str = Field(sa_type=Text)


class CellRow(Row, table=True):
    """A finished cell. It has all that reports need, so it outlives its run."""

    __tablename__ = "cells"

    experiment: str = Field(primary_key=True, foreign_key="experiments.id", ondelete="CASCADE")
    variant: int = Field(primary_key=True)
    condition: int = Field(primary_key=True)
    case_number: int = Field(primary_key=True)
    repeat: int = Field(primary_key=True)
    run: str
    data: str = Field(sa_type=Text)


class ChargeRow(Row, table=True):
    """What one run has cost an experiment or, while it is going, the most that it may."""

    __tablename__ = "charges"

    experiment: str = Field(primary_key=True, foreign_key="experiments.id", ondelete="CASCADE")
    purpose: str = Field(primary_key=True)
    run: str
    calls: int
    tokens: int = Field(sa_type=BigInteger)
    usd: float | None
    is_settled: bool


class PersonRow(Row, table=True):
    __tablename__ = "people"

    email: str = Field(primary_key=True)
    role: str
    password: str
    """Its argon2 hash."""


class SessionRow(Row, table=True):
    __tablename__ = "sessions"

    hash: str = Field(primary_key=True)
    email: str = Field(foreign_key="people.email", ondelete="CASCADE")
    expires: datetime


class InvitationRow(Row, table=True):
    __tablename__ = "invitations"

    hash: str = Field(primary_key=True)
    email: str
    role: str
    expires: datetime


class AttemptRow(Row, table=True):
    """How often a password has been tried for one person, or from one address."""

    __tablename__ = "attempts"

    subject: str = Field(primary_key=True)
    made: int
    expires: datetime


def _table(row: type[Row]) -> Table:
    return Row.metadata.tables[str(row.__tablename__)]


# Queries use these rather than the ORM, which costs several times as much for each row.
workflows = _table(WorkflowRow)
versions = _table(VersionRow)
runs = _table(RunRow)
events = _table(EventRow)
large_values = _table(LargeValueRow)
large_value_uses = _table(LargeValueUseRow)
stop_requests = _table(StopRequestRow)
questions = _table(QuestionRow)
cache = _table(CacheRow)
pins = _table(PinRow)
settings = _table(SettingRow)
knowledge_bases = _table(KnowledgeBaseRow)
documents = _table(DocumentRow)
chunks = _table(ChunkRow)
publications = _table(PublicationRow)
releases = _table(ReleaseRow)
tickets = _table(TicketRow)
api_keys = _table(ApiKeyRow)
people = _table(PersonRow)
sessions = _table(SessionRow)
invitations = _table(InvitationRow)
attempts = _table(AttemptRow)
conversations = _table(ConversationRow)
turns = _table(TurnRow)
memories = _table(MemoryRow)
datasets = _table(DatasetRow)
dataset_lines = _table(DatasetLineRow)
experiments = _table(ExperimentRow)
experiment_parts = _table(ExperimentPartRow)
cells = _table(CellRow)
charges = _table(ChargeRow)
