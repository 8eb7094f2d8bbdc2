"""Tokens that services gave to runs: encrypted like secrets, and deleted with their run."""

from collections.abc import Collection, Mapping

from sqlalchemy import insert, select

from builder_app.off_loop import off_loop
from builder_app.services import KeptToken
from builder_app.store.database import Database
from builder_app.store.tables.memory import turns
from builder_app.store.tables.runs import tokens
from builder_app.store.vault import Vault


@off_loop
class TokenStore:
    def __init__(self, database: Database) -> None:
        self._database, self._vault = database, Vault(database.home)

    def keep(self, run: str, by_id: Mapping[str, str]) -> None:
        rows = [{"id": id, "run": run, "sealed": self._vault.seal(t)} for id, t in by_id.items()]
        with self._database.transaction() as connection:
            connection.execute(insert(tokens), rows)

    def read(self, ids: Collection[str]) -> dict[str, KeptToken]:
        query = select(tokens, turns.c.conversation).outerjoin(turns, turns.c.run == tokens.c.run)
        with self._database.transaction() as connection:
            rows = connection.execute(query.where(tokens.c.id.in_(ids))).all()
        opened = ((row, self._vault.unseal(row.sealed)) for row in rows)
        return {
            row.id: KeptToken(token, row.run, row.conversation) for row, token in opened if token
        }
