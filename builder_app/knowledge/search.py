"""Hybrid search: the best chunks by meaning and by words, merged by their scores."""

from __future__ import annotations

import asyncio
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Sequence

from builder_app.knowledge.citations import Citation
from builder_app.knowledge.encoders import Encoder
from builder_app.knowledge.index import Index, MemoryIndex, Ranking, Within
from builder_app.knowledge.sources import documents_in
from builder_app.knowledge.terms import query_terms
from builder_app.lazy_numpy import np
from builder_app.records.knowledge import Base, Document
from builder_app.services import Findings, KnowledgeQuery, Meter, Passage
from builder_app.store.knowledge.bases import ChunkKey, KnowledgeStore, mismatch
from builder_app.store.knowledge.postgres_index import ChunkIndex
from builder_app.template.problems import Refusal

CANDIDATES = 50
"""Taken from each of the two rankings, or `top_k` if that is more."""
RERANKED = 20
MAX_QUERY_CHARACTERS = 10_000
INDEXES_KEPT = 8


class Searcher:
    def __init__(self, store: KnowledgeStore, encoder: Encoder) -> None:
        self._store, self._encoder = store, encoder
        self._indexes = OrderedDict[str, tuple[int, Index]]()
        self._loading = threading.Lock()

    async def search(
        self, base: Base, search: KnowledgeQuery, meter: Meter | None = None
    ) -> Findings:
        if not search.query.strip():
            raise Refusal("The query is empty, so there is nothing to search for.")
        if len(search.query) > MAX_QUERY_CHARACTERS:
            raise Refusal(f"The query is over {MAX_QUERY_CHARACTERS:,} characters. Shorten it.")
        if not base.chunks:
            raise Refusal(
                f"The knowledge base '{base.name}' has no documents. Add some on the Knowledge "
                "page, or with `wayline kb add`."
            )
        chosen, unmatched = await asyncio.to_thread(self._chosen, base, search.sources)
        within = None if chosen is None else [document.id for document in chosen]
        vector = await self._encoder.embed_query(search.query, base.embedding_model, meter)
        count = max(CANDIDATES, search.top_k)
        found = await asyncio.to_thread(self.candidates, base, search.query, vector, count, within)
        least = search.min_similarity or -1
        close = [passage for passage in found if passage.similarity >= least]
        kept = close[: max(RERANKED, search.top_k)] if search.reranker else close
        if search.reranker:
            texts = [passage.text for passage in kept]
            scores = await self._encoder.rerank(search.query, texts, search.reranker, meter)
            for rank, (passage, score) in enumerate(zip(kept, scores, strict=True), 1):
                passage.score, passage.rank_before = round(score, 4), rank
            kept.sort(key=lambda passage: -passage.score)
        return Findings(
            passages=kept[: search.top_k],
            chunks=base.chunks if chosen is None else sum(each.chunks for each in chosen),
            documents=None if chosen is None else len(chosen),
            unmatched=unmatched,
            candidates=len(found),
            too_far=len(found) - len(close),
            best_similarity=max((passage.similarity for passage in found), default=0),
            reranked=len(kept) if search.reranker else 0,
            base_revisions={base.name: base.stamp},
        )

    def candidates(
        self, base: Base, query: str, vector: np.ndarray, count: int, within: Within = None
    ) -> list[Passage]:
        """The merged ranking, best first. A chunk that tops both rankings scores 1. Blocks."""
        if len(vector) != base.dimensions:
            raise Refusal(mismatch(len(vector), base.dimensions))
        index = self.index(base)
        scores = defaultdict[ChunkKey, float](float)
        by_words = index.matching(query_terms(query), count, within)
        for ranking in (by_words, index.nearest(vector, count, within)):
            for key, score in _from_0_to_1(ranking, count).items():
                scores[key] += score / 2
        stored = self._store.look_up(list(scores))
        keys = sorted((key for key in scores if key in stored), key=lambda key: -scores[key])
        return [
            Passage(
                source=stored[key][0].name,
                link=Citation.of(base.name, stored[key][0], key[1]).link,
                **vars(stored[key][1]),
                score=round(scores[key], 4),
                similarity=round(similarity, 4),
            )
            for key, similarity in zip(keys, index.similarities(vector, keys), strict=True)
        ]

    def index(self, base: Base) -> Index:
        """Built again after any change to the base, by whichever process. Blocks."""
        with self._loading:
            revision, index = self._indexes.pop(base.id, (-1, None))
            if index is None or revision < base.revision:
                del index  # The two might not fit in memory together.
                revision, index = base.revision, self._build(base)
            self._indexes[base.id] = revision, index
            if len(self._indexes) > INDEXES_KEPT:
                self._indexes.popitem(last=False)
            return index

    def _chosen(
        self, base: Base, sources: Sequence[str] | None
    ) -> tuple[list[Document] | None, list[str]]:
        """The documents to search, or None for all, and a sentence for each source with none."""
        if sources is None:
            return None, []
        documents = self._store.documents(base.id)
        found = {source: documents_in(source, documents) for source in sources}
        # No other name is suggested, since sources may be what keeps two customers apart.
        unmatched = [f"No document matches the source '{s}'." for s in found if not found[s]]
        chosen = list(dict.fromkeys(each for matches in found.values() for each in matches))
        return chosen, unmatched if sources else ["The list of sources is empty."]

    def _build(self, base: Base) -> Index:
        if self._store.database.is_postgres:
            return ChunkIndex(self._store.database, base)
        return MemoryIndex(self._store.entries(base.id), base.dimensions or 0)


def _from_0_to_1(ranking: Ranking, count: int) -> Ranking:
    """Scaled scores, unlike ranks, still say by how much the best is ahead.

    A truncated ranking is scaled from its last score, since some embedders score every text highly.
    A complete ranking is scaled from 0.
    """
    best, last = max(ranking.values(), default=0), min(ranking.values(), default=0)
    floor = last if len(ranking) == count else min(last, 0)
    return {
        k: (score - floor) / (best - floor) if best > floor else 1 for k, score in ranking.items()
    }
