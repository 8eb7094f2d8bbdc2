"""Which labelled example a text should follow: the nearest, unless that is a close call."""

from __future__ import annotations

from collections.abc import Sequence

from builder_app.lazy_numpy import np

CLOSE_CALL = 0.05
"""Labels with an example within this of the best similarity are all still in the running."""
NEIGHBOURS = 200
SHARPNESS, SMOOTHING = 2, 0.1


def best_example(query: np.ndarray, examples: np.ndarray, labels: Sequence[str]) -> int:
    """The index of the winning label's nearest example. All vectors are unit vectors."""
    similarities = examples @ query
    near = np.argsort(-similarities, kind="stable")[:NEIGHBOURS]
    rivals: dict[str, int] = {}
    for index in map(int, near[similarities[near] >= similarities[near[0]] - CLOSE_CALL]):
        rivals.setdefault(labels[index], index)
    if len(rivals) == 1:
        return int(near[0])
    # Kernel ridge regression: the neighbours vote by nearness, and those that are alike share a
    # vote, so that one stray example does not decide, nor does a crowd of copies.
    alike = kernel(examples[near] @ examples[near].T) + SMOOTHING * np.eye(len(near))
    votes = np.linalg.solve(alike, kernel(similarities[near]))
    voters = np.array([labels[index] for index in near])
    return rivals[max(rivals, key=lambda label: votes[voters == label].sum())]


def kernel(similarities: np.ndarray) -> np.ndarray:
    return np.exp(SHARPNESS * (similarities - 1))
