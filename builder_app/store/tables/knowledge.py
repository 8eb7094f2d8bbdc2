"""Knowledge bases."""

# sqlmodel declares __tablename__ as a method, though it documents assigning it.
# pyright: reportAssignmentType=false

from datetime import datetime

from sqlalchemy import Index, Text
from sqlmodel import Field

from builder_app.store.tables.row import Row, table_of


class KnowledgeBaseRow(Row, table=True):
    __tablename__ = "knowledge_bases"

    id: str = Field(primary_key=True)
    name: str
    key: str = Field(unique=True)
    """The name without its case, by which it is found."""
    embedding_model: str
    dimensions: int | None = None
    """The length of its vectors. None until it has some."""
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
    """The hash of its file, which it holds."""
    chunks: int
    note: str
    """What could not be read of it."""
    added: datetime
    origin: str | None = Field(sa_type=Text)
    """The path that it was read from, or the step that added it. Neither is ever shown."""


class QueuedDocumentRow(Row, table=True):
    """An upload that is not in its base yet. It holds its file."""

    __tablename__ = "queued_documents"

    id: str = Field(primary_key=True)
    base: str = Field(foreign_key="knowledge_bases.id", ondelete="CASCADE")
    name: str
    hash: str
    instead_of: str | None
    if_taken: str
    encoding: str | None
    outcome: str | None
    note: str
    owner: str | None
    """The process that is adding it."""


class ChunkRow(Row, table=True):
    __tablename__ = "chunks"

    document: str = Field(primary_key=True, foreign_key="documents.id", ondelete="CASCADE")
    position: int = Field(primary_key=True)
    page: int | None
    section: str
    text: str = Field(sa_type=Text)
    vector: bytes
    """A unit vector, as little-endian float32."""
    terms: bytes
    """The hash of each word, as little-endian uint32."""


knowledge_bases = table_of(KnowledgeBaseRow)
documents = table_of(DocumentRow)
chunks = table_of(ChunkRow)
queued_documents = table_of(QueuedDocumentRow)
