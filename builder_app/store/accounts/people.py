"""The people of a team, their invitations and their sessions. Tokens are kept only as hashes."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, Connection, Table, delete, insert, select, update

from builder_app.off_loop import off_loop
from builder_app.records.team import (
    INVITATION_LIFE,
    SESSION_LIFE,
    Invitation,
    Person,
    Role,
    SpentInvitation,
)
from builder_app.store import postgres_locks
from builder_app.store.database import Database, upsert
from builder_app.store.tables.publishing import api_keys
from builder_app.store.tables.team import invitations, people, sessions
from builder_app.store.token_hashes import hashed
from builder_app.template.problems import Refusal

ANYONE = ""
"""In place of an email address, on the invitation for the first admin."""


@off_loop
class People:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> Sequence[Person]:
        query = select(people.c.email, people.c.role).order_by(people.c.email)
        with self._database.transaction() as connection:
            return [Person(*row) for row in connection.execute(query)]

    def has_admin(self) -> bool:
        with self._database.transaction() as connection:
            return _has_admin(connection)

    def password_hash(self, email: str) -> str | None:
        with self._database.transaction() as connection:
            return connection.scalar(select(people.c.password).filter_by(email=email))

    def set_role(self, email: str, role: Role) -> None:
        """Someone who may no longer edit loses the keys with which they could still publish."""
        with self._keeping_an_admin() as connection:
            if not Person(email, role).may_act_as("editor"):
                theirs = delete(api_keys).filter_by(creator=email)
                connection.execute(theirs.where(api_keys.c.scopes.contains("publish")))
            for table in (people, invitations):
                connection.execute(update(table).filter_by(email=email).values(role=role))

    def remove(self, email: str) -> None:
        """Their API keys go too, since they have seen them."""
        with self._keeping_an_admin() as connection:
            connection.execute(delete(api_keys).filter_by(creator=email))
            for table in (people, invitations):
                connection.execute(delete(table).filter_by(email=email))

    def set_password(self, email: str, password_hash: str) -> None:
        """Ends all of the person's sessions, and any link that would set it again."""
        with self._database.transaction() as connection:
            change = update(people).filter_by(email=email).values(password=password_hash)
            connection.execute(change)
            for table in (sessions, invitations):
                connection.execute(delete(table).filter_by(email=email))

    def invite(self, email: str, role: Role) -> str:
        """Replaces the person's earlier link. Links for the first admin coexist, one a server."""
        with self._database.transaction() as connection:
            if email != ANYONE:
                connection.execute(delete(invitations).filter_by(email=email))
            return _issue(connection, invitations, INVITATION_LIFE, email=email, role=role)

    def invitations(self) -> Sequence[Invitation]:
        return self._invitations(invitations.c.email != ANYONE)

    def invitation(self, token: str) -> Invitation:
        if not (found := self._invitations(_opened_by(invitations, token))):
            raise SpentInvitation
        return found[0]

    def withdraw(self, email: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(invitations).filter_by(email=email))

    def accept(self, token: str, email: str, password_hash: str) -> None:
        """Adds the person, or gives one who is there a new password and ends their sessions."""
        spend = delete(invitations).where(_opened_by(invitations, token))
        with self._keeping_an_admin() as connection:
            if not (role := connection.scalar(spend.returning(invitations.c.role))):
                raise SpentInvitation
            connection.execute(upsert(people, email=email, role=role, password=password_hash))
            for table in (sessions, invitations):
                connection.execute(delete(table).filter_by(email=email))

    def open_session(self, email: str) -> str:
        with self._database.transaction() as connection:
            return _issue(connection, sessions, SESSION_LIFE, email=email)

    def in_session(self, token: str) -> Person | None:
        query = select(people.c.email, people.c.role).join(sessions)
        with self._database.transaction() as connection:
            row = connection.execute(query.where(_opened_by(sessions, token))).first()
        return Person(*row) if row else None

    def close_session(self, token: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(sessions).where(_opened_by(sessions, token)))

    def _invitations(self, condition: ColumnElement[bool]) -> Sequence[Invitation]:
        columns = invitations.c
        query = select(columns.email, columns.role, columns.expires).order_by(columns.email)
        with self._database.transaction() as connection:
            rows = connection.execute(query.where(condition, columns.expires > datetime.now(UTC)))
            return [Invitation(*row) for row in rows]

    @contextmanager
    def _keeping_an_admin(self) -> Iterator[Connection]:
        """Rolls back a change that removes the last admin.

        Once there is an admin, it also deletes the invitations for the first admin.
        """
        with self._database.transaction() as connection:
            postgres_locks.hold(connection, "people")
            had_admin = _has_admin(connection)
            yield connection
            if _has_admin(connection):
                connection.execute(delete(invitations).filter_by(email=ANYONE))
            elif had_admin:
                raise Refusal("A team needs an admin. Make someone else an admin first.")


def _has_admin(connection: Connection) -> bool:
    return bool(connection.scalar(select(people.c.email).filter_by(role="admin").limit(1)))


def _issue(connection: Connection, table: Table, life: timedelta, **values: str) -> str:
    token, now = secrets.token_urlsafe(32), datetime.now(UTC)
    connection.execute(delete(table).where(table.c.expires <= now))
    connection.execute(insert(table).values(hash=hashed(token), expires=now + life, **values))
    return token


def _opened_by(table: Table, token: str) -> ColumnElement[bool]:
    return (table.c.hash == hashed(token)) & (table.c.expires > datetime.now(UTC))
