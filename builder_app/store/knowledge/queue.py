"""Uploads on their way into a knowledge base. Each holds its bytes until it leaves the queue."""

from dataclasses import asdict
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from builder_app.off_loop import off_loop
from builder_app.records.errors import NotFound
from builder_app.records.knowledge import QueuedDocument
from builder_app.store import files
from builder_app.store.database import Database
from builder_app.store.tables.knowledge import knowledge_bases
from builder_app.store.tables.knowledge import queued_documents as queue


@off_loop
class QueueStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, upload: QueuedDocument, data: bytes | None) -> None:
        """In place of any failure of that name."""
        base = select(knowledge_bases.c.id).filter_by(id=upload.base).with_for_update(read=True)
        is_earlier = (queue.c.base == upload.base) & (queue.c.name == upload.name)
        with self._database.transaction() as connection:
            if not connection.scalar(base):
                raise NotFound("The knowledge base has been deleted.")
            discard(connection, is_earlier & (queue.c.outcome != "name_taken"))
            connection.execute(insert(queue), asdict(upload))
            files.hold(connection, upload.id, {} if data is None else {upload.hash: data})

    def find(self, **equal: str | None) -> list[QueuedDocument]:
        """The oldest first."""
        with self._database.transaction() as connection:
            rows = connection.execute(select(queue).filter_by(**equal).order_by(queue.c.id))
            return [QueuedDocument(**row._mapping) for row in rows]

    def change(self, upload: QueuedDocument, **values: Any) -> bool:
        """False, changing nothing, if it has been taken, settled or removed since it was read."""
        as_read = {"id": upload.id, "owner": upload.owner, "outcome": upload.outcome}
        with self._database.transaction() as connection:
            statement = update(queue).filter_by(**as_read).values(values).returning(queue.c.id)
            return connection.scalar(statement) is not None

    def remove(self, id: str) -> None:
        with self._database.transaction() as connection:
            discard(connection, queue.c.id == id)


def discard(connection: Connection, which: ColumnElement[bool]) -> None:
    for id in connection.scalars(delete(queue).where(which).returning(queue.c.id)).all():
        files.release(connection, id)
