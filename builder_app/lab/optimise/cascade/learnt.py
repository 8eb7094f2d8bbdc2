"""A learnt cascade as an optimisation stores it, and the choice of a point on its curve."""

from builder_app.lab.optimise.cascade.curve import Curve, Point
from builder_app.lab.report.statistics import Z
from builder_app.lazy_model import LazyModel

FEWEST_CASES = 30
"""To learn from."""


class CascadeReport(LazyModel):
    node: str
    cheap: str
    strong: str
    is_better_than_chance: bool
    learnt: Curve
    """On the training and validation cases, each scored by a fit that never saw it."""
    test: Curve | None = None
    """At the same thresholds."""
    picked: int | None = None
    """Among the points. None if no point saves money within the allowed loss."""

    @property
    def change(self) -> str:
        return f"Ask {self.cheap} before {self.strong} for {self.node}"

    def pick(self, allowed_loss: float) -> int | None:
        """The cheapest point that holds with a standard error to spare, by `learnt` alone.

        A scorer that is no better than chance is not used, so only the first point will do.
        """

        def holds(point: Point) -> bool:
            change = point.difference
            error = (change.high - change.low) / (2 * Z)
            return point.score > 0 and error - change.value <= allowed_loss + 1e-9

        points = self.learnt.points[: None if self.is_better_than_chance else 1]
        good = [n for n, each in enumerate(points) if holds(each) and self.learnt.saving(each) > 0]
        return min(good, key=lambda n: points[n].cost, default=None)

    def first_shown(self, allowed_loss: float) -> int:
        """The pick, or else the first point that keeps within the loss with nothing to spare."""
        if self.picked is not None:
            return self.picked
        points = self.learnt.points
        within = (n for n, each in enumerate(points) if -each.difference.value <= allowed_loss)
        return next(within, len(points) - 1)


class LearntCascade(LazyModel):
    report: CascadeReport
    strong_variant: int
    cheap_variant: int
    cascade_variant: int
    """Their numbers among the variants of the search."""
    tested: tuple[int, int] | None = None
    """The cheap and the strong variant's numbers among those of the test."""
    used_loss: float = 0
    """How much of the allowed loss earlier optimisers had used."""
