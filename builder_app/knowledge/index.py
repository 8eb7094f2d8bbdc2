"""Finds a base's chunks by their vectors and by their words."""

import math
from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from builder_app.store.knowledge import ChunkKey, IndexEntry

# BM25's usual constants: how soon repeats stop counting, and how much length counts against.
SATURATION, LENGTH_WEIGHT = 1.2, 0.75

Ranking = dict[ChunkKey, float]
"""Chunks with their scores, the best first."""


class Index(Protocol):
    """All that a search needs of one base. The methods block."""

    def nearest(self, vector: np.ndarray, count: int) -> Ranking: ...

    def matching(self, terms: np.ndarray, count: int) -> Ranking: ...

    def similarities(self, vector: np.ndarray, keys: Sequence[ChunkKey]) -> list[float]: ...


class MemoryIndex:
    """Exact search, in numpy."""

    def __init__(self, entries: Iterable[IndexEntry], dimensions: int) -> None:
        vectors, terms, lengths = bytearray(), bytearray(), list[int]()
        self._keys: list[ChunkKey] = []
        for document, position, vector, words in entries:
            self._keys.append((document, position))
            vectors += vector
            terms += words
            lengths.append(len(words) // 4)
        self._rows = {key: row for row, key in enumerate(self._keys)}
        self._vectors = np.frombuffer(vectors, "<f4").reshape(len(lengths), dimensions)
        # A word's number above its chunk's row, so that sorting makes an inverted index.
        self._postings = np.frombuffer(terms, "<u4").astype(np.uint64)
        self._postings <<= 32
        self._postings |= np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)
        self._postings.sort()
        relative = np.array(lengths) * len(lengths) / max(sum(lengths), 1)
        self._damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * relative)

    def nearest(self, vector: np.ndarray, count: int) -> Ranking:
        scores = self._vectors @ vector
        return {self._keys[row]: float(scores[row]) for row in _best(scores, count)}

    def matching(self, terms: np.ndarray, count: int) -> Ranking:
        scores, chunks = np.zeros(len(self._keys)), len(self._keys)
        for lowest in np.unique(terms).astype(np.uint64) << 32:
            start = self._postings.searchsorted(lowest)
            end = self._postings.searchsorted(lowest | 0xFFFF_FFFF)
            repeats = np.bincount((self._postings[start:end] - lowest).astype(np.intp))
            rows = np.flatnonzero(repeats)
            rarity = math.log(1 + (chunks - len(rows) + 0.5) / (len(rows) + 0.5))
            scores[rows] += rarity * repeats[rows] / (repeats[rows] + self._damping[rows])
        return {self._keys[row]: float(scores[row]) for row in _best(scores, count) if scores[row]}

    def similarities(self, vector: np.ndarray, keys: Sequence[ChunkKey]) -> list[float]:
        return (self._vectors[[self._rows[key] for key in keys]] @ vector).tolist()


def _best(scores: np.ndarray, count: int) -> np.ndarray:
    rows = np.argpartition(-scores, count)[:count] if count < len(scores) else range(len(scores))
    rows = np.sort(rows).astype(np.intp)
    return rows[np.argsort(-scores[rows], kind="stable")]
