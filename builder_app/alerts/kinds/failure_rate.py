from pydantic import Field

from builder_app.alerts.kinds.base import period
from builder_app.alerts.kinds.failure import FailureAlert
from builder_app.store.alerts.traffic import Outcomes


class FailureRateAlert(FailureAlert):
    """Too large a share of a workflow's runs fail."""

    name = "failure_rate"
    label = "A rate of failures"
    icon = "percent"
    order = 2

    failures: int = Field(default=3, ge=1, le=1_000_000, title="Failed runs, at least")
    percent: float = Field(default=5, gt=0, le=100, title="Share of runs (%)")

    @property
    def summary(self) -> str:
        least = f", and at least {self.failures:,}," if self.failures > 1 else ""
        return f"{self.percent:g}% of runs{least} fail within {period(self.minutes)}"

    def starts(self, outcomes: Outcomes) -> bool:
        return super().starts(outcomes) and outcomes.failed * 100 >= self.percent * outcomes.runs

    def lasts(self, outcomes: Outcomes) -> bool:
        return outcomes.failed > 0 and outcomes.failed * 200 >= self.percent * outcomes.runs
