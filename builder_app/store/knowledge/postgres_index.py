"""Searches a base inside PostgreSQL, with pgvector and full-text search, holding none of it here.

The index table is filled from `chunks` by whichever process first searches a new document. So
nothing else has to maintain it, and a backup leaves it out.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from pydantic_core import to_json
from sqlalchemy import Connection, TextClause, text

from builder_app.lazy_numpy import np
from builder_app.records.knowledge import Base
from builder_app.store import postgres_locks
from builder_app.store.database import Database
from builder_app.store.knowledge.bases import ChunkKey
from builder_app.store.tables.knowledge import chunks

_UNINDEXED = text("""
    SELECT id FROM documents WHERE base = :base
    AND NOT EXISTS (SELECT FROM chunk_index WHERE document = documents.id)""")
_KEEP = text("SELECT id FROM documents WHERE id = :document FOR KEY SHARE")
_ADD = text("""
    INSERT INTO chunk_index VALUES
    (:document, :position, :base, CAST(:vector AS vector), to_tsvector('simple', :words))
    ON CONFLICT DO NOTHING""")
_SIMILARITY = "SELECT document, position, -(embedding <#> CAST(:vector AS vector)) AS score"
_IS_CHOSEN = "(CAST(:within AS text[]) IS NULL OR document = ANY(CAST(:within AS text[])))"
_NEAREST = text(f"""
    {_SIMILARITY} FROM chunk_index WHERE base = :base AND {_IS_CHOSEN}
    ORDER BY score DESC, document, position LIMIT :count""")
_OF_KEYS = text(f"""
    {_SIMILARITY} FROM chunk_index
    JOIN unnest(CAST(:documents AS text[]), CAST(:positions AS int[])) keys (document, position)
    USING (document, position)""")
# ts_rank takes no account of how rare a word is, so each word is weighted as BM25 would.
_MATCHING = text(f"""
    SELECT document, position, sum(rank * ln(1 + (:chunks - hits + 0.5) / (hits + 0.5))) AS score
    FROM (
        SELECT document, position, ts_rank(words, word, 1) AS rank,
            count(*) OVER (PARTITION BY number) AS hits
        FROM unnest(CAST(:words AS tsquery[])) WITH ORDINALITY query (word, number)
        JOIN chunk_index ON words @@ word AND base = :base
    ) found WHERE {_IS_CHOSEN}
    GROUP BY document, position ORDER BY score DESC, document, position LIMIT :count""")


class ChunkIndex:
    def __init__(self, database: Database, base: Base) -> None:
        self._database, self._base = database, base
        with database.transaction() as connection:
            new = list(connection.scalars(_UNINDEXED, {"base": base.id}))
        for document in new:
            with database.transaction() as connection:
                self._add(connection, document)

    def nearest(
        self, vector: np.ndarray, count: int, within: Collection[str] | None = None
    ) -> dict[ChunkKey, float]:
        return self._ranking(_NEAREST, within, vector=_literal(vector), count=count)

    def matching(
        self, terms: np.ndarray, count: int, within: Collection[str] | None = None
    ) -> dict[ChunkKey, float]:
        words = _words(np.unique(terms))
        return self._ranking(_MATCHING, within, words=words, chunks=self._base.chunks, count=count)

    def similarities(self, vector: np.ndarray, keys: Sequence[ChunkKey]) -> list[float]:
        documents, positions = [key[0] for key in keys], [key[1] for key in keys]
        scores = self._ranking(
            _OF_KEYS, vector=_literal(vector), documents=documents, positions=positions
        )
        return [scores.get(key, 0) for key in keys]  # One may have been deleted just now.

    def _ranking(
        self, query: TextClause, within: Collection[str] | None = None, **values: object
    ) -> dict[ChunkKey, float]:
        values["within"] = None if within is None else list(within)
        with self._database.transaction() as connection:
            rows = connection.execute(query, {"base": self._base.id, **values})
            return {(document, position): score for document, position, score in rows}

    def _add(self, connection: Connection, document: str) -> None:
        postgres_locks.allow_idling(connection)
        if not connection.scalar(_KEEP, {"document": document}):
            return
        query = chunks.select().filter_by(document=document).order_by(chunks.c.position)
        for page in connection.execute(query).partitions(1000):
            rows = [
                {
                    "document": document,
                    "position": chunk.position,
                    "base": self._base.id,
                    "vector": _literal(np.frombuffer(chunk.vector, "<f4")),
                    "words": " ".join(_words(np.frombuffer(chunk.terms, "<u4"))),
                }
                for chunk in page
            ]
            connection.execute(_ADD, rows)


def _literal(vector: np.ndarray) -> str:
    return to_json(vector.tolist()).decode()


def _words(terms: np.ndarray) -> list[str]:
    """The words' hashes as text, so that the server's language settings cannot split them."""
    return [str(term) for term in terms.tolist()]
