"""Embedding and reranking, by a local model or any of litellm's. Each request is sent once."""

from __future__ import annotations

import asyncio
from collections import OrderedDict, defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from builder_app.knowledge import hosted_encoder
from builder_app.knowledge.hosted_limits import BatchLimit
from builder_app.knowledge.local_encoder import LocalEncoder
from builder_app.knowledge.nearest_example import best_example
from builder_app.lazy_numpy import np
from builder_app.models import background_loop
from builder_app.models.gateway import Gateway
from builder_app.models.local import StageProgress
from builder_app.models.local.names import LocalFile, is_local, locate_encoder
from builder_app.services import Meter, ModelError, RateLimited
from builder_app.trace.payloads import Usage

EMBEDDERS = {
    "local": "local/sentence-transformers/all-MiniLM-L6-v2",
    "local/multilingual": "local/sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
RERANKERS = {"local": "local/cross-encoder/ms-marco-MiniLM-L6-v2"}

LOCAL_BATCH = BatchLimit(bytes=4_000)
"""Small, since a search waits for the batch ahead of it, and so does Stop."""
CACHED_TEXTS = 20_000


class Encoder:
    """May be used from any event loop. Raises ModelError. A model of None is the local default."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._worker = ThreadPoolExecutor(1, "wayline-encoder")
        self._loaded: dict[Path, LocalEncoder] = {}
        self._cache: OrderedDict[tuple[str, bool, str], np.ndarray] = OrderedDict()
        self._cache_locks = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def prepare(
        self, model: str | None, on_progress: Callable[[StageProgress], None]
    ) -> None:
        """Downloads an embedder if need be, for a caller that wants to show it."""
        if is_local(model := embedder(model)):
            await self._fetch(locate_encoder(model), on_progress)

    async def embed(
        self,
        texts: Sequence[str],
        model: str | None = None,
        meter: Meter | None = None,
        *,
        are_queries: bool = False,
    ) -> np.ndarray:
        """A float32 unit vector for each text, so that a dot product is a cosine."""
        coming = self.embed_in_batches(texts, model, meter, are_queries=are_queries)
        batches = [batch async for batch in coming]
        return np.concatenate(batches) if batches else np.empty((0, 0), np.float32)

    async def embed_query(
        self, query: str, model: str | None = None, meter: Meter | None = None
    ) -> np.ndarray:
        """Some models embed a query differently from the documents that it searches."""
        return (await self.embed([query], model, meter, are_queries=True))[0]

    async def embed_in_batches(
        self,
        texts: Sequence[str],
        model: str | None = None,
        meter: Meter | None = None,
        *,
        are_queries: bool = False,
    ) -> AsyncIterator[np.ndarray]:
        model = embedder(model)
        for batch in _batches(texts, await _limit(model)):
            vectors = await self._encode(model, batch, None, meter, are_queries)
            yield vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)

    async def read_whole(self, texts: Sequence[str], model: str) -> list[str]:
        """Those that this local embedder neither cuts short nor lacks the characters of."""
        file = locate_encoder(embedder(model))
        await self._fetch(file, self._gateway.report)
        work = self._worker.submit(lambda: list(filter(self._local(file.path).reads_whole, texts)))
        return await asyncio.wrap_future(work)

    async def similarities(
        self, query: str, texts: Sequence[str], model: str | None = None, meter: Meter | None = None
    ) -> list[float]:
        if not texts:
            return []
        vector = await self.embed_query(query, model, meter)
        return (await self._embed_cached(texts, embedder(model), meter) @ vector).tolist()

    async def classify(
        self,
        query: str,
        examples: Sequence[tuple[str, str]],
        model: str | None = None,
        meter: Meter | None = None,
    ) -> tuple[int, float]:
        labels, texts = zip(*examples, strict=True)
        vector = await self.embed_query(query, model, meter)
        # The examples are of the same kind as the query, and are not answers to it.
        vectors = await self._embed_cached(texts, embedder(model), meter, are_queries=True)
        index = await asyncio.to_thread(best_example, vector, vectors, labels)
        return index, float(vectors[index] @ vector)

    async def rerank(
        self, query: str, texts: Sequence[str], model: str | None = None, meter: Meter | None = None
    ) -> list[float]:
        model = RERANKERS.get(model or "local", model or "")
        scores: list[float] = []
        for batch in _batches(texts, await _limit(model)):
            given = (await self._encode(model, batch, query, meter))[:, 0]
            # A cross-encoder gives log odds, where providers give a number from 0 to 1.
            scores += (1 / (1 + np.exp(-given)) if is_local(model) else given).tolist()
        return scores

    def close(self) -> None:
        self._loaded.clear()

    async def _embed_cached(
        self, texts: Sequence[str], model: str, meter: Meter | None, are_queries: bool = False
    ) -> np.ndarray:
        # Parallel steps bring the same texts, which only the first of them should pay for.
        async with background_loop.holding(self._cache_locks[model]):
            kind = model, are_queries
            known = {text: self._cache.pop((*kind, text), None) for text in set(texts)}
            try:
                new = [text for text in dict.fromkeys(texts) if known[text] is None]
                vectors = await self.embed(new, model, meter, are_queries=are_queries)
                known.update(zip(new, vectors, strict=True))
            finally:
                self._cache |= {(*kind, t): v for t, v in known.items() if v is not None}
            while len(self._cache) > CACHED_TEXTS:
                self._cache.popitem(last=False)
        return np.array([known[text] for text in texts])

    async def _encode(
        self,
        model: str,
        texts: Sequence[str],
        query: str | None,
        meter: Meter | None,
        are_queries: bool = False,
    ) -> np.ndarray:
        if is_local(model):
            file = locate_encoder(model, is_reranker=query is not None)
            await self._fetch(file, self._gateway.report)
            work = self._worker.submit(self._encode_locally, model, file.path, texts, query)
            return await asyncio.wrap_future(work)

        async def request() -> tuple[np.ndarray, Usage]:
            return await hosted_encoder.encode(
                *await self._gateway.find(model), texts, query, are_queries
            )

        sent = texts if query is None else [query, *texts]
        while True:
            with suppress(RateLimited):
                async with (meter or self._unmetered)(model, sent) as bill:
                    rows, usage = await background_loop.run(request())
                    bill.input_tokens, bill.usd = usage.input_tokens, usage.usd
                return rows

    @asynccontextmanager
    async def _unmetered(self, model: str, texts: Sequence[str]) -> AsyncIterator[Usage]:
        """Outside a run there is no budget, but a request still obeys its model's rate limit."""
        async with self._gateway.turn(model, lambda waits_for: None):
            yield Usage()

    async def _fetch(self, file: LocalFile, on_progress: Callable[[StageProgress], None]) -> None:
        if not file.path.exists():
            await self._gateway.local.fetch(file, on_progress)

    def _local(self, file: Path) -> LocalEncoder:
        if file not in self._loaded:
            self._loaded[file] = LocalEncoder(file)
        return self._loaded[file]

    def _encode_locally(
        self, model: str, file: Path, texts: Sequence[str], query: str | None
    ) -> np.ndarray:
        loaded = self._local(file)
        if loaded.is_reranker != (query is not None):
            job = "rerank" if loaded.is_reranker else "embed"
            raise ModelError(f"{model} can only {job}. Choose another model, such as local.")
        return loaded.encode(texts, query)


def embedder(model: str | None) -> str:
    """The model's full name, which stays valid if the defaults change."""
    return EMBEDDERS.get(model or "local", model or "")


async def _limit(model: str) -> BatchLimit:
    return (
        LOCAL_BATCH
        if is_local(model)
        else await background_loop.run(hosted_encoder.batch_limit(model))
    )


def _batches(texts: Sequence[str], limit: BatchLimit) -> Iterator[list[str]]:
    batch, used = list[str](), 0
    for text in texts:
        size = len(text.encode(errors="replace"))
        if batch and (used + size > limit.bytes or len(batch) == limit.texts):
            yield batch
            batch, used = [], 0
        batch.append(text)
        used += size
    if batch:
        yield batch
