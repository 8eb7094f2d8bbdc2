from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from builder_app.alerts.kinds.base import AlertContext, AlertKind
from builder_app.records.alerts import Trouble
from builder_app.values.wording import counted, dollars, exact_dollars
from builder_app.workspace.monitor.periods import PERIODS

ENDS_UNDER = 0.8
"""Of the limit."""


class SpendingAlert(AlertKind):
    """Runs cost more than a limit."""

    name = "spending"
    label = "Spending"
    icon = "circle-dollar-sign"
    order = 3

    usd: float = Field(default=10, gt=0, le=1e9, title="More than ($)")
    period: Literal["day", "week", "month"] = Field(default="day", title="Within a")

    @property
    def summary(self) -> str:
        return f"Runs cost more than {exact_dollars(self.usd)} in {PERIODS[self.period].label}"

    def troubles(self, check: AlertContext) -> Iterator[Trouble]:
        total = check.workspace.monitor.total(check.workflow, self.period)
        if total.usd <= self.usd * (ENDS_UNDER if check.firing else 1):
            return
        name = check.traffic().names().get(check.workflow or "", "All workflows")
        detail = f"{counted(total.runs, 'run')} cost {dollars(total.usd)}"
        detail += f" in the last {PERIODS[self.period].label}."
        if total.unpriced:
            detail += f" That leaves out {counted(total.unpriced, 'call')} with no known price."
        page = f"/w/{check.workflow}/monitor" if check.workflow else "/monitor"
        title = f"{name}: spending is over {exact_dollars(self.usd)}"
        yield Trouble("", title, detail, f"{page}?period={self.period}")
