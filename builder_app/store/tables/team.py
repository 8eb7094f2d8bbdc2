"""The operator's settings, and the people who may sign in."""

# sqlmodel declares __tablename__ as a method, though it documents assigning it.
# pyright: reportAssignmentType=false

from datetime import datetime

from sqlalchemy import Text
from sqlmodel import Field

from builder_app.store.tables.row import Row, table_of


class SettingRow(Row, table=True):
    __tablename__ = "settings"

    name: str = Field(primary_key=True)
    data: str = Field(sa_type=Text)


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


settings = table_of(SettingRow)
people = table_of(PersonRow)
sessions = table_of(SessionRow)
invitations = table_of(InvitationRow)
attempts = table_of(AttemptRow)
