"""What shortcuts have learnt. No run is a foreign key, since an example outlives retention."""

# sqlmodel declares __tablename__ as a method, though it documents assigning it.
# pyright: reportAssignmentType=false

from datetime import datetime

from sqlalchemy import Text
from sqlmodel import Field

from builder_app.store.tables.row import Row, table_of


class ExampleSetRow(Row, table=True):
    __tablename__ = "example_sets"

    id: str = Field(primary_key=True)
    about: str = Field(sa_type=Text)
    kept: datetime
    """When it was last learnt, or read from a file."""


class ExampleRow(Row, table=True):
    __tablename__ = "examples"

    example_set: str = Field(primary_key=True, foreign_key="example_sets.id", ondelete="CASCADE")
    number: int = Field(primary_key=True)
    run: str = Field(index=True)
    data: str = Field(sa_type=Text)


class DeletedExampleRow(Row, table=True):
    """Keeps an old file from bringing back the example of a run that a person deleted."""

    __tablename__ = "deleted_examples"

    run: str = Field(primary_key=True)
    example_set: str = Field(primary_key=True, index=True)


class RunVectorRow(Row, table=True):
    """The embedding of a text of a run, kept so that it is worked out only once."""

    __tablename__ = "run_vectors"

    run: str = Field(primary_key=True)
    digest: str = Field(primary_key=True)
    """Of the text and the embedding model."""
    vector: bytes
    """A unit vector as little-endian float32, or empty if the model cannot read the text."""


example_sets = table_of(ExampleSetRow)
examples = table_of(ExampleRow)
deleted_examples = table_of(DeletedExampleRow)
run_vectors = table_of(RunVectorRow)
