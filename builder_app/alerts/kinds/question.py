from collections.abc import Iterator
from datetime import timedelta

from pydantic import Field

from builder_app.alerts.kinds.base import MINUTES_IN_DAY, AboutRuns, AlertContext, period
from builder_app.records.alerts import Trouble
from builder_app.values.wording import counted


class QuestionAlert(AboutRuns):
    """A run has waited too long for a person."""

    name = "question"
    label = "A question left waiting"
    icon = "hourglass"
    order = 4

    minutes: int = Field(default=240, ge=1, le=90 * MINUTES_IN_DAY, title="Waiting for (minutes)")

    @property
    def summary(self) -> str:
        return f"A question waits for {period(self.minutes)}"

    def troubles(self, check: AlertContext) -> Iterator[Trouble]:
        traffic = self.traffic(check)
        names = traffic.names()
        for id, count, oldest in traffic.waiting(check.now - timedelta(minutes=self.minutes)):
            yield Trouble(
                id,
                f"{names.get(id, id)}: a question is left waiting",
                f"Nobody has answered {counted(count, 'question')} in {period(self.minutes)}. "
                f"The oldest was asked at {oldest:%Y-%m-%d %H:%M} UTC.",
                "/inbox",
            )
