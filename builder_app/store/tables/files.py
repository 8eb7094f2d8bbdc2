"""The bytes of files, and what holds them."""

# sqlmodel declares __tablename__ as a method, though it documents assigning it.
# pyright: reportAssignmentType=false

from datetime import datetime

from sqlalchemy import Text
from sqlmodel import Field

from builder_app.store.tables.row import Row, table_of


class FileRow(Row, table=True):
    __tablename__ = "files"

    hash: str = Field(primary_key=True)
    data: bytes


class FileHolderRow(Row, table=True):
    __tablename__ = "file_holders"

    holder: str = Field(primary_key=True)
    """The id of a run, dataset, experiment or document, or a workflow for pins or publishing."""
    hash: str = Field(primary_key=True, foreign_key="files.hash", index=True)


class UploadRow(Row, table=True):
    """A file that has been sent for a run which has not started yet."""

    __tablename__ = "uploads"

    token: str = Field(primary_key=True)
    hash: str = Field(foreign_key="files.hash", ondelete="CASCADE", index=True)
    value: str = Field(sa_type=Text)
    expires: datetime


files = table_of(FileRow)
file_holders = table_of(FileHolderRow)
uploads = table_of(UploadRow)
