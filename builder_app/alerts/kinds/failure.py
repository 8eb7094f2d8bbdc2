from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from urllib.parse import urlencode

from pydantic import Field

from builder_app.alerts.kinds.base import MINUTES_IN_DAY, AboutRuns, AlertContext, period
from builder_app.records.alerts import Trouble
from builder_app.records.runs import ANY_CAUSE
from builder_app.store.alerts.traffic import Outcomes, Traffic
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
        traffic = self.traffic(check)
        found = traffic.outcomes(since=check.now - timedelta(minutes=self.minutes))
        for id, name in traffic.names().items():
            outcomes = found.get(id, Outcomes())
            is_lasting = (told := check.firing.get(id)) and (
                self.lasts(outcomes) or not self._has_recovered(traffic, id, told.noticed)
            )
            if is_lasting or self.starts(outcomes):
                detail = self._detail(outcomes, _titles(check, id))
                yield Trouble(id, f"{name}: runs are failing", detail, _path(id, outcomes))

    def _has_recovered(self, traffic: Traffic, workflow: str, noticed: datetime) -> bool:
        """Silence is no recovery: a daily run that fails would be called mended every day."""
        start = noticed - timedelta(minutes=self.minutes)
        if not (succeeded := traffic.succeeded_at(workflow)) or succeeded < start:
            return False
        if succeeded >= noticed:
            return True
        # An earlier success may be the last run only because the failures were deleted.
        return self.starts(traffic.outcomes(since=start).get(workflow, Outcomes()))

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
