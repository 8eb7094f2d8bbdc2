"""What workflows have remembered, by space and key."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, and_, delete, func, or_, select, update

from builder_app.off_loop import off_loop
from builder_app.records.knowledge import Holder, Memory
from builder_app.store.database import Database, insert_if_new
from builder_app.store.tables.memory import memories

_IS_REAL = memories.c.scratch.is_(None)


@off_loop
class MemoryStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, memory: Memory) -> None:
        """Does nothing if its id is there already."""
        with self._database.transaction() as connection:
            connection.execute(insert_if_new(memories), vars(memory))

    def real(self, space: str, key: str) -> list[Memory]:
        return self._where(space, key, _IS_REAL)

    def for_trial(self, space: str, key: str, before: float, runs: Collection[str]) -> list[Memory]:
        """For a run with scratch memory: the stored memories from before that time, and these
        runs'.
        """
        earlier = and_(_IS_REAL, memories.c.created < before)
        return self._where(space, key, or_(earlier, memories.c.run.in_(runs)))

    def mark_recalled(self, ids: Collection[str], now: float) -> None:
        with self._database.transaction() as connection:
            connection.execute(update(memories).where(memories.c.id.in_(ids)), {"recalled": now})

    def holders(self) -> list[Holder]:
        """The one that was last added to comes first."""
        both = (memories.c.space, memories.c.key)
        query = (
            select(*both, func.count(memories.c.text.distinct())).where(_IS_REAL).group_by(*both)
        )
        with self._database.transaction() as connection:
            rows = connection.execute(query.order_by(func.max(memories.c.created).desc()))
            return [Holder(*row) for row in rows]

    def forget(self, space: str, key: str, id: str | None = None) -> None:
        """One memory with every copy of its text, or with no id all under the key."""
        statement = delete(memories).filter_by(space=space, key=key)
        if id is not None:
            text = select(memories.alias().c.text).filter_by(id=id).scalar_subquery()
            statement = statement.where(memories.c.text == text)
        with self._database.transaction() as connection:
            connection.execute(statement)

    def _where(self, space: str, key: str, condition: ColumnElement[Any]) -> list[Memory]:
        """The newest first."""
        query = select(memories).filter_by(space=space, key=key).where(condition)
        with self._database.transaction() as connection:
            rows = connection.execute(query.order_by(memories.c.created.desc()))
            return [Memory(**row._mapping) for row in rows]
