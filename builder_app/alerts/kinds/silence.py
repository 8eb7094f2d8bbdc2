from collections.abc import Iterator
from datetime import timedelta

from pydantic import Field

from builder_app.alerts.kinds.base import AlertContext, AlertKind, period
from builder_app.records.alerts import Trouble


class SilenceAlert(AlertKind):
    """A published workflow has had no run for too long, as when a webhook's sender stops."""

    name = "silence"
    label = "No runs arrive"
    icon = "bell-off"
    order = 6

    hours: int = Field(default=24, ge=1, le=90 * 24, title="No run for (hours)")

    @property
    def summary(self) -> str:
        return f"No run for {period(self.hours * 60)}"

    def troubles(self, check: AlertContext) -> Iterator[Trouble]:
        traffic = check.traffic()
        names = traffic.names()
        for id, since in traffic.silent_since().items():
            if check.now - since >= timedelta(hours=self.hours):
                yield Trouble(
                    id,
                    f"{names.get(id, id)}: no runs are arriving",
                    f"No caller or trigger has started a run since {since:%Y-%m-%d %H:%M} UTC.",
                    f"/w/{id}/monitor",
                )
