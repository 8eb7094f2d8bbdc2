"""Workflows, with their versions and pins."""

# sqlmodel declares __tablename__ as a method, though it documents assigning it.
# pyright: reportAssignmentType=false

from datetime import datetime

from sqlalchemy import Index, Text
from sqlmodel import Field

from builder_app.store.tables.row import Row, table_of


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
    """The YAML that a person last wrote, if any. The draft keeps its comments and style."""
    unreadable: str | None = Field(default=None, sa_type=Text)
    folder: str | None = None
    file: str | None = None
    file_digest: str | None = None
    """The file's hash when it was last read or written. None while there is no file."""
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


class PinRow(Row, table=True):
    __tablename__ = "pins"

    workflow: str = Field(primary_key=True, foreign_key="workflows.id", ondelete="CASCADE")
    node: str = Field(primary_key=True)
    output: str = Field(sa_type=Text)
    port: str
    basis: str


workflows = table_of(WorkflowRow)
versions = table_of(VersionRow)
pins = table_of(PinRow)
