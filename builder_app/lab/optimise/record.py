"""What an optimisation was asked, and what it has tried. Stored as JSON, so a field stays."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from pydantic import Field

from builder_app.lab.experiments.experiment import CellResult
from builder_app.lab.optimise.cascade.learnt import LearntCascade
from builder_app.lazy_model import LazyModel
from builder_app.template.schema import Budget

Optimiser = Literal["prune", "parallel", "prompts", "examples", "edits", "models", "cascade"]
LABELS: dict[Optimiser, str] = {
    "prune": "Prune",
    "parallel": "Run in parallel",
    "prompts": "Rewrite prompts",
    "examples": "Pick examples",
    "edits": "Search over edits",
    "models": "Cheaper models",
    "cascade": "Cascade",
}
"""In the order of their turns. Pruning makes every later trial cheaper, and a cheaper model has
its best chance once the prompts are good. A cascade is last, since any edit would retire it."""
NEED_MODELS: tuple[Optimiser, ...] = "models", "cascade"


class OptimisationRequest(LazyModel):
    optimisers: list[Optimiser] = Field(default=list(LABELS), min_length=1)
    models: list[str] = []
    """Those that `models` may give a node, and that `cascade` may ask first."""
    node: str | None = None
    """The one to give a cascade, if not the one that costs most."""
    proposer: str | None = None
    """The model that rewrites prompts and chooses edits, if not the workflow's own."""
    rounds: int = Field(default=6, ge=1, le=100)
    """The most proposals of `prompts` and of `edits`, and of `examples` for each node."""
    allowed_loss: float = Field(default=0.02, ge=0, le=1)
    """How far a score may fall and still be said to hold."""
    shares: tuple[int, int, int] = (30, 30, 40)
    """Of the cases, for training, validation and the test."""


class MeanResults(LazyModel):
    """Means over the same cases."""

    score: float
    usd: float | None
    tokens: float
    steps: float
    depth: float

    @classmethod
    def of(cls, results: Sequence[CellResult]) -> "MeanResults":
        def mean(name: str) -> float | None:
            values = [getattr(result.measures, name) for result in results]
            return None if None in values else fmean(values)

        means = {name: mean(name) for name in ("usd", "tokens", "steps", "depth")}
        return cls.model_validate(means | {"score": round(fmean(r.score for r in results), 9)})


def cost_unit(*figures: MeanResults) -> Literal["usd", "tokens"]:
    """Dollars, unless a price is unknown or all are free."""
    dollars = [each.usd for each in figures]
    return "usd" if None not in dollars and any(dollars) else "tokens"


class ScoredTemplate(LazyModel):
    """A template that has been scored on all the validation cases."""

    number: int
    """Its number among the variants of the search."""
    changes: list[str]
    """How it differs from the original, in words."""
    figures: MeanResults


class TriedChange(LazyModel):
    optimiser: Optimiser
    change: str
    figures: MeanResults | None = None
    outcome: str
    is_kept: bool = False


class OptimisationRecord(LazyModel):
    brief: OptimisationRequest
    budget: Budget
    """For the search and the test together."""
    splits: tuple[int, int, int]
    """How many cases each has."""
    attempts: list[TriedChange] = []
    kept: list[ScoredTemplate] = []
    """The original, then each that took the lead."""
    turns: dict[Optimiser, int] = {}
    """The optimisers that have finished, each with the place in `kept` of the leader it left."""
    finalists: dict[int, ScoredTemplate] | None = None
    """By their numbers among the variants of the test. None until the search has ended."""
    cascade: LearntCascade | None = None

    @property
    def waiting(self) -> list[Optimiser]:
        return [name for name in LABELS if name in self.brief.optimisers and name not in self.turns]
