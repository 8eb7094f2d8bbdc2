"""The ways to outside services that an admin has set up."""

# sqlmodel declares __tablename__ as a method, though it documents assigning it.
# pyright: reportAssignmentType=false

from sqlalchemy import Text
from sqlmodel import Field

from builder_app.store.tables.row import Row, table_of


class ConnectionRow(Row, table=True):
    __tablename__ = "connections"

    name: str = Field(primary_key=True)
    kind: str
    revision: str
    """Changes with its settings and its credentials."""
    stamp: str
    """Changes with any column."""
    settings: str = Field(sa_type=Text)
    credentials: str = Field(sa_type=Text)
    """By their settings' names, each encrypted."""
    discovered: str = Field(sa_type=Text)
    last_test: str = Field(sa_type=Text)


class ApiDescriptionRow(Row, table=True):
    __tablename__ = "api_descriptions"

    id: str = Field(primary_key=True)
    connection: str | None = Field(foreign_key="connections.name", ondelete="CASCADE")
    """None until a connection has taken it."""
    created: float
    address: str = Field(sa_type=Text)
    """Encrypted."""
    document: bytes
    """JSON, compressed."""


connections = table_of(ConnectionRow)
api_descriptions = table_of(ApiDescriptionRow)
