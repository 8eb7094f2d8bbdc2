"""Conversations and their turns. A turn holds a copy of its text, which is erased with its run."""

import json
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, delete, exists, select, update

from builder_app.off_loop import off_loop
from builder_app.records.chat import Conversation, Turn
from builder_app.records.runs import DELETED
from builder_app.store.database import Database, insert_if_new
from builder_app.store.tables.memory import conversations, turns
from builder_app.store.tables.runs import runs

ERASED = "This turn went when its run was deleted."
STARTING = "starting"
"""The status of a turn that has been claimed, and whose run may not exist yet."""
CLAIM_LIFE = timedelta(seconds=60)
"""A claim that has no run by then was made by a process that died."""
_SAID = (
    *("message", "attached", "left_out"),
    *("answer", "error", "vars", "files", "is_answer_file", "sources"),
)
_IS_CLAIM = (turns.c.status == STARTING) & ~exists().where(runs.c.id == turns.c.run)


@off_loop
class Conversations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, id: str) -> Conversation | None:
        with self._database.transaction() as connection:
            row = connection.execute(select(conversations).filter_by(id=id)).first()
        return Conversation(**row._mapping) if row else None

    def newest(self, limit: int, **equal: str | None) -> list[Conversation]:
        query = select(conversations).filter_by(**equal).order_by(conversations.c.updated.desc())
        with self._database.transaction() as connection:
            return [Conversation(**row._mapping) for row in connection.execute(query.limit(limit))]

    def turns(self, id: str) -> list[Turn]:
        query = select(turns).filter_by(conversation=id).where(~_IS_CLAIM).order_by(turns.c.number)
        with self._database.transaction() as connection:
            return [
                Turn(id, row.number, row.run, status=row.status, **json.loads(row.said))
                for row in connection.execute(query)
            ]

    def claim(self, conversation: Conversation, turn: Turn) -> bool:
        """Reserves the turn's number before its run starts. False if another turn took it."""
        now, id = datetime.now(UTC), conversation.id
        is_idle = exists().where(
            conversations.c.id == id, conversations.c.updated < now - CLAIM_LIFE
        )
        claim = insert_if_new(turns).values(_row(turn) | {"status": STARTING})
        with self._database.transaction() as connection:
            connection.execute(insert_if_new(conversations), vars(conversation))
            connection.execute(delete(turns).filter_by(conversation=id).where(_IS_CLAIM, is_idle))
            if not connection.execute(claim.returning(turns.c.number)).first():
                return False
            connection.execute(update(conversations).filter_by(id=id), {"updated": now})
        return True

    def release(self, turn: Turn) -> None:
        """Undoes the claim of a turn whose run could not be started."""
        id = turn.conversation
        is_empty = ~exists().where(turns.c.conversation == id)
        with self._database.transaction() as connection:
            connection.execute(delete(turns).filter_by(run=turn.run).where(_IS_CLAIM))
            connection.execute(delete(conversations).filter_by(id=id).where(is_empty))

    def update(self, turn: Turn) -> None:
        """Does nothing if it has been erased meanwhile."""
        mine = update(turns).filter_by(conversation=turn.conversation, number=turn.number)
        with self._database.transaction() as connection:
            connection.execute(mine.where(turns.c.status != DELETED).values(_row(turn)))

    def delete(self, id: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(conversations).filter_by(id=id))


def erase_turns(connection: Connection, runs: Collection[str]) -> None:
    """Empties the turns of these runs, and deletes any conversation that has no other turn."""
    said = json.dumps({"message": "", "error": ERASED})
    erasing = update(turns).where(turns.c.run.in_(runs)).values(status=DELETED, said=said)
    erased = connection.execute(erasing.returning(turns.c.conversation, turns.c.number)).all()
    if not erased:
        return
    id = conversations.c.id
    has_turns = exists().where(turns.c.conversation == id, turns.c.status != DELETED)
    connection.execute(delete(conversations).where(id.in_({c for c, _ in erased}), ~has_turns))
    # A title is the start of the first message.
    untitled = {conversation for conversation, number in erased if number == 1}
    connection.execute(update(conversations).where(id.in_(untitled)).values(title="Untitled"))


def _row(turn: Turn) -> dict[str, Any]:
    row = dict(vars(turn))
    said = {name: row.pop(name) for name in _SAID}
    return row | {"said": json.dumps(said)}
