"""Kernel ridge regression from the embeddings of a shortcut's examples to their answers."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import Any

from builder_app.knowledge.nearest_example import SMOOTHING, kernel
from builder_app.knowledge.shortcuts.texts import answer_key, text_key
from builder_app.lazy_numpy import np
from builder_app.services import Prediction
from builder_app.template.files.shortcut_examples import ShortcutExample

CORRECTION_WEIGHT = 10
UNFAMILIAR = 0.08
"""A text is passed on if it is less familiar than all but this share of the examples are."""
MOST_LONGER = 2
DECIMALS = 4


class Classifier:
    """Fitting inverts one matrix, so only the examples are stored. Blocks."""

    def __init__(self, examples: Sequence[ShortcutExample], vectors: np.ndarray) -> None:
        """`vectors` has a unit vector for each example. Two or more must not be kept apart."""
        # A server keeps this in memory, where a deletion cannot reach, so it holds no text.
        self._by_text = {_digest(e.text): e.model_copy(update={"text": ""}) for e in examples}
        self._longest = max(len(each.text) for each in examples)
        fitted = [each for each in examples if not each.is_kept_apart]
        self._vectors = vectors[[not each.is_kept_apart for each in examples]].astype(float)
        answers = {answer_key(each.answer): each.answer for each in fitted}
        self._answers, columns = list(answers.values()), {k: n for n, k in enumerate(answers)}
        # A last column of zeros is the runner-up where there is only one answer.
        targets = np.eye(len(answers) + 1)[[columns[answer_key(each.answer)] for each in fitted]]
        ridge = [SMOOTHING / (CORRECTION_WEIGHT if each.is_correction else 1) for each in fitted]
        similarities = self._vectors @ self._vectors.T
        inverse = np.linalg.inv(kernel(similarities) + np.diag(ridge))
        self._weights = inverse @ targets
        # Each example is scored as if its run had not been learnt from. That needs no refit, and
        # no case kept apart, which the bound could not use again.
        scores, runs = targets.copy(), np.array([each.run for each in fitted])
        for own in (np.flatnonzero(runs == run) for run in set(runs)):
            scores[own] -= np.linalg.solve(inverse[np.ix_(own, own)], self._weights[own])
            similarities[np.ix_(own, own)] = 0
        self._least_familiarity = np.quantile(_familiarity(similarities, scores), UNFAMILIAR)

    def predict(self, vectors: np.ndarray) -> tuple[list[Any], np.ndarray]:
        """For new texts: each one's answer, and its lead over the runner-up, from 0 to 1."""
        similarities = vectors @ self._vectors.T
        scores = kernel(similarities) @ self._weights
        ranked = np.sort(scores, axis=1)
        is_familiar = _familiarity(similarities, scores) >= self._least_familiarity
        sureness = (np.minimum(ranked[:, -1] - ranked[:, -2], 1) * is_familiar).round(DECIMALS)
        return [self._answers[best] for best in scores[:, :-1].argmax(axis=1)], sureness

    def guess(self, text: str, vector: np.ndarray) -> Prediction:
        """It never goes against what is known of this very text, which may come often."""
        known = self._by_text.get(_digest(text))
        if known and known.is_correction:
            return Prediction(known.answer, 1, is_correction=True)
        if len(text) > MOST_LONGER * self._longest:  # Its vector would blur what it asks.
            return Prediction(obstacle="The text is far longer than any example.")
        (answer,), (sureness,) = self.predict(vector[None])
        if known and (known.is_unsteady or known.answer != answer):
            return Prediction(obstacle="The same text has had another answer, or a bad rating.")
        return Prediction(answer, float(sureness))


def _familiarity(similarities: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """High for a text that is near an example, and whose best answer has much support."""
    return similarities.max(axis=1) * scores.max(axis=1)


def _digest(text: str) -> bytes:
    return hashlib.sha256(text_key(text).encode(errors="replace")).digest()
