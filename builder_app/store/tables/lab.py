"""Datasets and experiments."""

# sqlmodel declares __tablename__ as a method, though it documents assigning it.
# pyright: reportAssignmentType=false

from datetime import datetime

from sqlalchemy import BigInteger, Text
from sqlmodel import Field

from builder_app.store.tables.row import Row, table_of


class DatasetRow(Row, table=True):
    __tablename__ = "datasets"

    id: str = Field(primary_key=True)
    name: str
    columns: str = Field(sa_type=Text)
    delimiter: str
    """The delimiter of the imported file, which hints at its decimal mark."""
    updated: datetime


class DatasetLineRow(Row, table=True):
    __tablename__ = "dataset_lines"

    dataset: str = Field(primary_key=True, foreign_key="datasets.id", ondelete="CASCADE")
    position: int = Field(primary_key=True)
    data: str = Field(sa_type=Text)


class DatasetSourceRow(Row, table=True):
    """A workflow whose runs gave it cases, so that a shortcut finds the corrections among them."""

    __tablename__ = "dataset_sources"

    dataset: str = Field(primary_key=True, foreign_key="datasets.id", ondelete="CASCADE")
    workflow: str = Field(primary_key=True)
    """Its id, or its name if it is not saved."""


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
    """A finished cell. Its figures outlive its run, and its excerpts of text do not."""

    __tablename__ = "cells"

    experiment: str = Field(primary_key=True, foreign_key="experiments.id", ondelete="CASCADE")
    variant: int = Field(primary_key=True)
    condition: int = Field(primary_key=True)
    case_number: int = Field(primary_key=True)
    repeat: int = Field(primary_key=True)
    run: str = Field(index=True)
    data: str = Field(sa_type=Text)
    providers_fault: str | None = Field(default=None, sa_type=Text)
    """If set, the cell is left out: it has no score, and is still to be run."""


class ChargeRow(Row, table=True):
    """What one run has cost an experiment or, while it is going, the most that it may."""

    __tablename__ = "charges"

    experiment: str = Field(primary_key=True, foreign_key="experiments.id", ondelete="CASCADE")
    purpose: str = Field(primary_key=True)
    run: str = Field(index=True)
    calls: int
    tokens: int = Field(sa_type=BigInteger)
    usd: float | None
    is_settled: bool


datasets = table_of(DatasetRow)
dataset_lines = table_of(DatasetLineRow)
dataset_sources = table_of(DatasetSourceRow)
experiments = table_of(ExperimentRow)
experiment_parts = table_of(ExperimentPartRow)
cells = table_of(CellRow)
charges = table_of(ChargeRow)
