"""Long-term memory, ranked as in Generative Agents: by relevance, recency and importance."""

from __future__ import annotations

import asyncio
import hashlib
import time
from collections.abc import Sequence

from pydantic_core import to_json

from builder_app.knowledge.encoders import Encoder, embedder
from builder_app.lazy_numpy import np
from builder_app.records.knowledge import Memory
from builder_app.services import MemoryQuery, MemoryScope, Meter, ModelError, Recalled
from builder_app.store.memories import MemoryStore

HOURLY_DECAY = 0.995
MAX_IMPORTANCE = 10
MIN_SPREAD = 0.2
"""A smaller range of similarities is mostly noise, so it is not stretched to the full scale."""


class LongTermMemory:
    def __init__(self, store: MemoryStore, encoder: Encoder) -> None:
        self._store, self._encoder = store, encoder
        self.holders, self.forget = store.holders, store.forget

    def held(self, space: str, key: str) -> list[Memory]:
        """The real ones, the newest first, with each text once."""
        return distinct(self._store.real(space, key))

    async def remember(
        self,
        scope: MemoryScope,
        step: str,
        text: str,
        importance: float,
        model: str | None,
        meter: Meter,
    ) -> str:
        (vector,) = await self._encoder.embed([text], model, meter)
        now = time.time()
        memory = Memory(
            id=hashlib.sha256(to_json([scope.run, step])).hexdigest()[:26],
            space=scope.space,
            key=scope.key,
            text=text.replace("\0", ""),  # PostgreSQL refuses it.
            importance=importance,
            created=now,
            recalled=now,
            run=scope.run,
            step=step,
            scratch=None if scope.scratch_from is None else scope.run,
            embedding_model=embedder(model),
            vector=vector.astype("<f4").tobytes(),
        )
        await asyncio.to_thread(self._store.add, memory)
        return memory.id

    async def recall(self, scope: MemoryScope, wanted: MemoryQuery, meter: Meter) -> list[Recalled]:
        held = distinct(await asyncio.to_thread(self._visible, scope))
        similarities, now = await self._similarities(wanted.query, held, meter), time.time()
        best = await asyncio.to_thread(ranked, held, similarities, wanted, now)
        if best and scope.scratch_from is None:
            await asyncio.to_thread(self._store.mark_recalled, [each.id for each in best], now)
        return best

    def _visible(self, scope: MemoryScope) -> list[Memory]:
        """A step test, fork or Lab case sees earlier memories, its own, and reused steps'."""
        if (before := scope.scratch_from) is None:
            return self._store.real(scope.space, scope.key)
        runs = {scope.run, *(run for run, _ in scope.reused)}
        return [
            each
            for each in self._store.for_trial(scope.space, scope.key, before, runs)
            if each.run == scope.run
            or (each.run, each.step) in scope.reused
            or (each.created < before and not each.scratch)
        ]

    async def _similarities(self, query: str, held: Sequence[Memory], meter: Meter) -> np.ndarray:
        """Each memory is compared by the model that it was kept with."""
        similarities = np.zeros(len(held))
        for model in sorted({each.embedding_model for each in held}) if query.strip() else ():
            vector = await self._encoder.embed_query(query, model, meter)
            own = [index for index, each in enumerate(held) if each.embedding_model == model]
            if any(len(held[index].vector) != 4 * len(vector) for index in own):
                raise ModelError(
                    f"{model} now gives vectors of another length than these memories have. "
                    "Restore that model, or delete them on the Memory page."
                )
            vectors = np.frombuffer(b"".join(held[index].vector for index in own), "<f4")
            similarities[own] = vectors.reshape(len(own), -1) @ vector
        return similarities


def distinct(newest_first: Sequence[Memory]) -> list[Memory]:
    """What was remembered twice counts once, as its latest."""
    latest: dict[str, Memory] = {}
    for memory in newest_first:
        latest.setdefault(memory.text, memory)
    return list(latest.values())


def ranked(
    newest_first: Sequence[Memory], similarities: np.ndarray, wanted: MemoryQuery, now: float
) -> list[Recalled]:
    """Only relevance is rescaled. If recency were too, a second's age would outweigh meaning."""
    if not newest_first:
        return []
    relevance = (similarities - similarities.min()) / max(np.ptp(similarities), MIN_SPREAD)
    hours = np.array([max(now - each.recalled, 0) for each in newest_first]) / 3600
    importance = np.array([each.importance for each in newest_first]) / MAX_IMPORTANCE
    weights = np.array(wanted.weights)
    scores = weights @ [relevance, HOURLY_DECAY**hours, importance] / weights.sum()
    order = np.argsort(-scores.round(4), kind="stable")
    if wanted.min_similarity and wanted.query.strip():
        order = order[similarities[order] >= wanted.min_similarity]
    return [
        Recalled(
            id=newest_first[index].id,
            text=newest_first[index].text,
            score=round(float(scores[index]), 4),
            similarity=round(float(similarities[index]), 4),
            recency=round(HOURLY_DECAY ** float(hours[index]), 4),
            importance=newest_first[index].importance,
        )
        for index in order[: wanted.top_k]
    ]
