"""A connection's OAuth tokens and unfinished sign-ins, each as one encrypted text."""

import time
from dataclasses import field
from typing import Any

from sqlalchemy import ColumnElement, delete, insert, select, update
from ulid import ULID

from builder_app.dataclass import dataclass
from builder_app.off_loop import off_loop
from builder_app.store.database import Database, insert_if_new, upsert
from builder_app.store.tables.oauth import oauth_sign_ins, oauth_tokens
from builder_app.store.token_hashes import hashed
from builder_app.store.vault import Vault


@dataclass(frozen=True)
class StoredTokens:
    text: str = field(default="", repr=False)
    """Empty if there are none, or if their key file is lost."""
    version: str = ""
    attempt: str = ""
    fault: str = ""
    """Why the last attempt to get new ones failed."""
    has_ended: bool = False
    """That failure was for good."""
    leased_until: float = 0


@off_loop
class OAuthStore:
    def __init__(self, database: Database) -> None:
        self._database, self._vault = database, Vault(database.home)

    def tokens(self, name: str) -> StoredTokens:
        with self._database.transaction() as connection:
            row = connection.execute(select(oauth_tokens).filter_by(connection=name)).first()
        if not row:
            return StoredTokens()
        text = self._vault.unseal(row.sealed) or ""
        return StoredTokens(
            text, row.version, row.attempt, row.fault, row.has_ended, row.leased_until
        )

    def put(self, name: str, text: str) -> None:
        """Those of a new sign-in. A renewal that is under way can no longer change anything."""
        row = upsert(oauth_tokens, connection=name, **_new_row(self._vault.seal(text)))
        with self._database.transaction(is_synced=True) as connection:
            connection.execute(row)

    def drop(self, name: str) -> None:
        with self._database.transaction() as connection:
            for table in (oauth_tokens, oauth_sign_ins):
                connection.execute(delete(table).filter_by(connection=name))

    def lease(self, name: str, seen: StoredTokens, seconds: float) -> StoredTokens | None:
        """The sole right to renew them, unless another has it or has used it since `seen`."""
        now, row = time.time(), oauth_tokens.c
        until = now + seconds
        if seen.version:
            is_free = (row.attempt == seen.attempt) & (row.leased_until <= now)
            is_taken = self._change(name, is_free, leased_until=until)
            return StoredTokens(version=seen.version, leased_until=until) if is_taken else None
        first = _new_row("") | {"connection": name, "leased_until": until}
        with self._database.transaction() as connection:
            is_taken = connection.execute(insert_if_new(oauth_tokens).values(first)).rowcount
        return StoredTokens(version=first["version"], leased_until=until) if is_taken else None

    def renewed(self, name: str, lease: StoredTokens, text: str) -> None:
        """Also if the lease has run out, since the server may now accept no other refresh token."""
        is_unchanged = oauth_tokens.c.version == lease.version
        self._change(name, is_unchanged, **_new_row(self._vault.seal(text)))

    def failed(self, name: str, lease: StoredTokens, fault: str, *, has_ended: bool) -> None:
        row = oauth_tokens.c
        is_held = (row.version == lease.version) & (row.leased_until == lease.leased_until)
        outcome = {"attempt": str(ULID()), "fault": fault, "has_ended": has_ended}
        self._change(name, is_held, leased_until=0, **outcome)

    def add_sign_in(self, state: str, name: str, person: str, text: str, seconds: float) -> None:
        now, sealed = time.time(), self._vault.seal(text)
        row = {"hash": hashed(state), "connection": name, "person": person, "sealed": sealed}
        with self._database.transaction() as connection:
            connection.execute(delete(oauth_sign_ins).where(oauth_sign_ins.c.expires < now))
            connection.execute(insert(oauth_sign_ins).values(**row, expires=now + seconds))

    def take_sign_in(self, state: str, name: str, person: str) -> str | None:
        """Gives it once, and only to the person who began it."""
        taken = (
            delete(oauth_sign_ins)
            .filter_by(hash=hashed(state), connection=name, person=person)
            .where(oauth_sign_ins.c.expires >= time.time())
            .returning(oauth_sign_ins.c.sealed)
        )
        with self._database.transaction() as connection:
            sealed = connection.execute(taken).scalar()
        return self._vault.unseal(sealed) if sealed else None

    def _change(self, name: str, condition: ColumnElement[bool], **values: Any) -> bool:
        change = update(oauth_tokens).filter_by(connection=name).where(condition).values(values)
        with self._database.transaction(is_synced=True) as connection:
            return bool(connection.execute(change).rowcount)


def _new_row(sealed: str) -> dict[str, Any]:
    ids = {"version": str(ULID()), "attempt": str(ULID())}
    return {"sealed": sealed, **ids, "fault": "", "has_ended": False, "leased_until": 0}
