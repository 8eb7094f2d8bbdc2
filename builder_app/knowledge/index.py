"""Finds a base's chunks by their vectors and by their words."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Protocol

from builder_app.lazy_numpy import np
from builder_app.store.knowledge.bases import ChunkKey, IndexEntry

# BM25's usual constants: how soon repeats stop counting, and how much length counts against.
SATURATION, LENGTH_WEIGHT = 1.2, 0.75

Ranking = dict[ChunkKey, float]
"""Chunks with their scores, the best first."""
Within = Collection[str] | None


class Index(Protocol):
    """All that a search needs of one base. The methods block.

    `within` has the ids of the only documents to rank.
    """

    def nearest(self, vector: np.ndarray, count: int, within: Within = None) -> Ranking: ...

    def matching(self, terms: np.ndarray, count: int, within: Within = None) -> Ranking: ...

    def similarities(self, vector: np.ndarray, keys: Sequence[ChunkKey]) -> list[float]: ...


class MemoryIndex:
    """Exact search, in numpy."""

    def __init__(self, entries: Iterable[IndexEntry], dimensions: int) -> None:
        vectors, terms, lengths = bytearray(), bytearray(), list[int]()
        self._keys: list[ChunkKey] = []
        self._rows_of = defaultdict[str, list[int]](list)
        for document, position, vector, words in entries:
            self._rows_of[document].append(len(self._keys))
            self._keys.append((document, position))
            vectors += vector
            terms += words
            lengths.append(len(words) // 4)
        self._rows = {key: row for row, key in enumerate(self._keys)}
        self._vectors = np.frombuffer(vectors, "<f4").reshape(len(lengths), dimensions)
        self._words = _Words(np.frombuffer(terms, "<u4"), np.array(lengths, np.intp))

    def nearest(self, vector: np.ndarray, count: int, within: Within = None) -> Ranking:
        # Not `@`: this is memory-bound, and BLAS's threads only wait for each other on busy cores.
        return self._ranked(np.einsum("ij,j->i", self._vectors, vector), count, within)

    def matching(self, terms: np.ndarray, count: int, within: Within = None) -> Ranking:
        ranking = self._ranked(self._words.scores(terms), count, within)
        return {key: score for key, score in ranking.items() if score}

    def similarities(self, vector: np.ndarray, keys: Sequence[ChunkKey]) -> list[float]:
        return (self._vectors[[self._rows[key] for key in keys]] @ vector).tolist()

    def _ranked(self, scores: np.ndarray, count: int, within: Within) -> Ranking:
        if within is None:
            best = _best(scores, count)
        else:
            rows = np.array(sorted(r for id in within for r in self._rows_of.get(id, ())), np.intp)
            best = rows[_best(scores[rows], count)]
        return {self._keys[row]: float(scores[row]) for row in best}


class _Words:
    """An inverted index, with all of BM25 that does not depend on the query worked out."""

    def __init__(self, terms: np.ndarray, lengths: np.ndarray) -> None:
        """`terms` has the words of one chunk after another, and `lengths` how many each has."""
        self._chunks = len(lengths)
        # A word's number above its chunk's row, so that sorting groups the chunks by word.
        pairs = terms.astype(np.uint64)
        pairs <<= 32
        pairs |= np.repeat(np.arange(self._chunks, dtype=np.uint32), lengths)
        pairs.sort()
        pairs, bounds = _runs(pairs)
        self._weights = np.diff(bounds).astype(np.float32)
        self._rows = pairs.astype(np.uint32)
        pairs >>= 32
        self._terms, self._bounds = _runs(pairs)
        relative = lengths * self._chunks / max(len(terms), 1)
        damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * relative)
        self._weights /= self._weights + damping.astype(np.float32)[self._rows]

    def scores(self, terms: np.ndarray) -> np.ndarray:
        scores, terms = np.zeros(self._chunks), np.unique(terms).astype(np.uint64)
        # For a word that no chunk has, the two bounds are the same.
        starts = self._bounds[self._terms.searchsorted(terms)]
        ends = self._bounds[self._terms.searchsorted(terms, "right")]
        for start, end in zip(starts, ends, strict=True):
            rarity = math.log(1 + (self._chunks - (end - start) + 0.5) / (end - start + 0.5))
            scores[self._rows[start:end]] += rarity * self._weights[start:end]
        return scores


def _runs(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values of a sorted array, and where each run starts, plus the array's end."""
    is_bound = np.ones(len(ordered) + 1, bool)
    is_bound[1:-1] = ordered[1:] != ordered[:-1]
    return ordered[is_bound[:-1]], np.flatnonzero(is_bound)


def _best(scores: np.ndarray, count: int) -> np.ndarray:
    rows = np.argpartition(-scores, count)[:count] if count < len(scores) else range(len(scores))
    rows = np.sort(rows).astype(np.intp)
    return rows[np.argsort(-scores[rows], kind="stable")]
