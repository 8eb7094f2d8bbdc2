"""The tokens that connections obtain, and the sign-ins that are under way."""

# sqlmodel declares __tablename__ as a method, though it documents assigning it.
# pyright: reportAssignmentType=false

from sqlalchemy import Double, Text
from sqlmodel import Field

from builder_app.store.tables.row import Row, table_of


class OAuthTokenRow(Row, table=True):
    __tablename__ = "oauth_tokens"

    connection: str = Field(primary_key=True, foreign_key="connections.name", ondelete="CASCADE")
    sealed: str = Field(sa_type=Text)
    version: str
    """It changes with the tokens."""
    attempt: str
    """It changes whenever an attempt to get tokens ends, well or badly."""
    fault: str = Field(sa_type=Text)
    has_ended: bool
    leased_until: float = Field(sa_type=Double)


class OAuthSignInRow(Row, table=True):
    __tablename__ = "oauth_sign_ins"

    hash: str = Field(primary_key=True)
    """That of its `state`."""
    connection: str = Field(foreign_key="connections.name", ondelete="CASCADE")
    person: str
    sealed: str = Field(sa_type=Text)
    expires: float = Field(sa_type=Double)


oauth_tokens = table_of(OAuthTokenRow)
oauth_sign_ins = table_of(OAuthSignInRow)
