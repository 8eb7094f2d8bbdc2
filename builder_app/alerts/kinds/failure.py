from collections.abc import Iterator, Mapping
from datetime import timedelta
from urllib.parse import urlencode

from pydantic import Field

from builder_app.alerts.kinds.base import MINUTES_IN_DAY, AboutRuns, AlertContext, period
from builder_app.records.alerts import Trouble
from builder_app.records.runs import ANY_CAUSE
from builder_app.store.alerts.traffic import Outcomes
from builder_app.template.problems import Refusal
from builder_app.values.wording import counted, percent, some_of


class FailureAlert(AboutRuns):
    """A run fails, or its budget stops it."""

    name = "failure"
    label = "A failure"
    icon = "circle-x"
    order = 1

    failures: int = Field(default=1, ge=1, le=1_000_000, title="Failed runs, at least")
    minutes: int = Field(default=60, ge=1, le=MINUTES_IN_DAY, title="Within (minutes)")

    @property
    def summary(self) -> str:
        if self.failures == 1:
            return "A run fails"
        return f"{self.failures:,} runs fail within {period(self.minutes)}"

    def starts(self, outcomes: Outcomes) -> bool:
        return outcomes.failed >= self.failures

    def lasts(self, outcomes: Outcomes) -> bool:
        return outcomes.failed * 2 >= self.failures

    def troubles(self, check: AlertContext) -> Iterator[Trouble]:
        traffic, window = self.traffic(check), timedelta(minutes=self.minutes)
        found = traffic.outcomes(since=check.now - window)
        for id, name in traffic.names().items():
            outcomes = found.get(id, Outcomes())
            # Silence is no recovery: a daily run that fails would be called mended every day.
            is_lasting = (told := check.firing.get(id)) and (
                self.lasts(outcomes) or not traffic.last_run_succeeded(id, told.noticed - window)
            )
            if is_lasting or self.starts(outcomes):
                detail = self._detail(outcomes, _titles(check, id))
                yield Trouble(id, f"{name}: runs are failing", detail, _path(id, outcomes))

    def _detail(self, outcomes: Outcomes, titles: Mapping[str, str]) -> str:
        share = percent(outcomes.failed / max(outcomes.runs, 1))
        places = [
            f"{count:,} at the node {titles.get(node, node)}"
            if node
            else f"{count:,} outside any node"
            for node, count in outcomes.failed_at.most_common()
        ]
        return (
            f"{outcomes.failed:,} of {counted(outcomes.runs, 'run')} failed ({share}) "
            f"within {period(self.minutes)}: {some_of(places)}."
        )


def _titles(check: AlertContext, workflow: str) -> dict[str, str]:
    """The draft's, as in the Monitor. A draft that cannot be read must not silence an alert."""
    try:
        return check.workspace.workflows.get(workflow).template.titles()
    except Refusal:
        return {}


def _path(workflow: str, outcomes: Outcomes) -> str:
    """To the runs that failed at the node where most did."""
    node = next((node for node, _ in outcomes.failed_at.most_common(1)), "")
    return f"/w/{workflow}/runs?{urlencode({'failed_at': node} if node else {'cause': ANY_CAUSE})}"
