"""Knowledge bases, their documents, and the chunks of those."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    delete,
    exists,
    func,
    insert,
    select,
    tuple_,
    update,
)
from ulid import ULID

from builder_app.dataclass import dataclass
from builder_app.off_loop import off_loop
from builder_app.records.errors import NotFound
from builder_app.records.knowledge import Base, Chunk, Document
from builder_app.store import files
from builder_app.store.database import Database, insert_if_new
from builder_app.store.knowledge import queue
from builder_app.store.tables.files import file_holders
from builder_app.store.tables.knowledge import chunks, documents, knowledge_bases, queued_documents
from builder_app.template.names import name_key
from builder_app.template.problems import Refusal
from builder_app.values.files import hash_of

ChunkKey = tuple[str, int]
"""A document's id, and a position in it."""
IndexEntry = tuple[str, int, bytes, bytes]
"""A chunk's key, vector and terms."""

_DOCUMENT = (
    *documents.c["id", "name", "digest", "chunks", "note", "added", "origin"],
    exists().where(file_holders.c.holder == documents.c.id),
)


@dataclass(frozen=True)
class NewDocument:
    name: str
    data: bytes
    note: str
    chunks: Sequence[Chunk]
    vectors: Sequence[bytes]
    terms: Sequence[bytes]
    origin: str | None = None


@off_loop
class KnowledgeStore:
    def __init__(self, database: Database) -> None:
        self.database = database

    def bases(self, name: str | None = None) -> list[Base]:
        """All of them by name, or the one that has this name."""
        own = (column for column in knowledge_bases.c if column.name != "key")
        sizes = func.count(documents.c.id), func.coalesce(func.sum(documents.c.chunks), 0)
        query = select(*own, *sizes).outerjoin(documents).group_by(knowledge_bases.c.id)
        if name is not None:
            query = query.where(knowledge_bases.c.key == name_key(name))
        with self.database.transaction() as connection:
            return [Base(*row) for row in connection.execute(query.order_by(knowledge_bases.c.key))]

    def create(
        self, name: str, embedding_model: str, chunk_size: int, first: Iterable[NewDocument] = ()
    ) -> bool:
        """False, changing nothing, if the name is taken."""
        id, settings = str(ULID()), {"embedding_model": embedding_model, "chunk_size": chunk_size}
        row = {"id": id, "name": name, "key": name_key(name), "revision": 0, **settings}
        with self.database.transaction() as connection:
            is_new = bool(connection.execute(insert_if_new(knowledge_bases).values(row)).rowcount)
            for document in first if is_new else ():
                _put(connection, id, document)
        return is_new

    def delete(self, base: str) -> None:
        with self.database.transaction() as connection:
            _revise(connection, base)
            _delete(connection, documents.c.base == base)
            queue.discard(connection, queued_documents.c.base == base)
            connection.execute(delete(knowledge_bases).filter_by(id=base))

    def documents(self, base: str, **equal: str) -> list[Document]:
        query = select(*_DOCUMENT).filter_by(base=base, **equal).order_by(documents.c.name)
        with self.database.transaction() as connection:
            return [Document(*row) for row in connection.execute(query)]

    def put(self, base: str, document: NewDocument, replaced: Sequence[str]) -> bool:
        """Takes the place of these documents at once. False if another has its name."""
        is_namesake = (documents.c.base == base) & (documents.c.name == document.name)
        with self.database.transaction() as connection:
            _revise(connection, base)  # First, since it makes other writers wait.
            if connection.scalar(
                select(exists().where(is_namesake, ~documents.c.id.in_(replaced)))
            ):
                return False
            _delete(connection, documents.c.id.in_(replaced))
            _put(connection, base, document)
        return True

    def amend(self, base: str, document: Document, data: bytes) -> None:
        """Stores its name, note and file. Its chunks stay."""
        if document.has_file and self.documents(base, id=document.id) == [document]:
            return
        values = {"name": document.name, "note": document.note}
        change = update(documents).filter_by(id=document.id).values(values)
        with self.database.transaction() as connection:
            _revise(connection, base)
            if connection.scalar(change.returning(documents.c.id)):
                files.hold(connection, document.id, {document.digest: data})

    def set_origin(self, document: str, origin: str) -> None:
        with self.database.transaction() as connection:
            connection.execute(update(documents).filter_by(id=document).values(origin=origin))

    def remove(self, base: str, ids: Sequence[str]) -> None:
        with self.database.transaction() as connection:
            _revise(connection, base)
            _delete(connection, documents.c.id.in_(ids))

    def chunks(self, document: str, limit: int | None = None, first: int = 0) -> list[Chunk]:
        query = select(*chunks.c["text", "page", "section"]).filter_by(document=document)
        query = query.where(chunks.c.position >= first).order_by(chunks.c.position).limit(limit)
        with self.database.transaction() as connection:
            return [Chunk(*row) for row in connection.execute(query)]

    def look_up(self, keys: Sequence[ChunkKey]) -> dict[ChunkKey, tuple[Document, Chunk]]:
        """Each chunk that is still there, with its document."""
        key = chunks.c["document", "position"]
        query = select(*key, *chunks.c["text", "page", "section"], *_DOCUMENT)
        # SQLite uses no index for a list of pairs, but does for the two lists.
        narrowing = (column.in_({each[part] for each in keys}) for part, column in enumerate(key))
        query = query.join_from(chunks, documents).where(*narrowing, tuple_(*key).in_(keys))
        with self.database.transaction() as connection:
            rows: list[Sequence[Any]] = list(connection.execute(query))
        return {(row[0], row[1]): (Document(*row[5:]), Chunk(*row[2:5])) for row in rows}

    def entries(self, base: str) -> Iterator[IndexEntry]:
        query = select(*chunks.c["document", "position", "vector", "terms"]).join(documents)
        query = query.where(documents.c.base == base).order_by(documents.c.name, chunks.c.position)
        with self.database.transaction() as connection:
            for row in connection.execute(query):
                yield row.document, row.position, row.vector, row.terms


def _put(connection: Connection, base: str, new: NewDocument) -> None:
    dimensions = len(new.vectors[0]) // 4
    if (before := _revise(connection, base)) not in (None, dimensions):
        raise Refusal(mismatch(dimensions, before))
    connection.execute(update(knowledge_bases).filter_by(id=base).values(dimensions=dimensions))
    id, digest = str(ULID()), hash_of(new.data)
    facts = {"digest": digest, "chunks": len(new.chunks), "added": datetime.now(UTC)}
    given = {"name": new.name, "note": new.note, "origin": new.origin}
    connection.execute(insert(documents).values(id=id, base=base, **facts, **given))
    files.hold(connection, id, {digest: new.data})
    parts = enumerate(zip(new.chunks, new.vectors, new.terms, strict=True))
    rows = [
        {"document": id, "position": n, "vector": vector, "terms": terms, **vars(chunk)}
        for n, (chunk, vector, terms) in parts
    ]
    connection.execute(insert(chunks), rows)


def _delete(connection: Connection, which: ColumnElement[bool]) -> None:
    for id in connection.scalars(delete(documents).where(which).returning(documents.c.id)).all():
        files.release(connection, id)


def _revise(connection: Connection, base: str) -> int | None:
    """Marks the base as changed, and gives its dimensions."""
    statement = update(knowledge_bases).filter_by(id=base).returning(knowledge_bases.c.dimensions)
    row = connection.execute(statement.values(revision=knowledge_bases.c.revision + 1)).first()
    if not row:
        raise NotFound("The knowledge base has been deleted.")
    return row.dimensions


def mismatch(given: int, held: int | None) -> str:
    return (
        f"The base's embedding model now gives {given} numbers for a text, and gave {held} when "
        "the base was filled. Point its name at the same model again, or make a new base."
    )
