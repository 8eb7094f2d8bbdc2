from collections.abc import Iterator

from builder_app.alerts.kinds.base import AlertContext, AlertKind
from builder_app.records.alerts import Trouble
from builder_app.workspace.monitor.shortcuts import watched_shortcuts


class DriftAlert(AlertKind):
    """A shortcut clearly changes more results than was allowed."""

    name = "drift"
    label = "A shortcut drifts"
    icon = "fast-forward"
    order = 8

    @property
    def summary(self) -> str:
        return "A shortcut changes more results than was allowed"

    def troubles(self, check: AlertContext) -> Iterator[Trouble]:
        names = check.traffic().names()
        for each in watched_shortcuts(check.workspace, check.workflow):
            subject = f"{each.workflow} {each.examples}"
            lasts = subject in check.firing and each.drift.verdict == "above" and not each.retired
            if (each.is_drifting or lasts) and each.workflow in names:
                title = f"{names[each.workflow]}: the shortcut of {each.title} has drifted"
                yield Trouble(subject, title, each.finding, f"/w/{each.workflow}/monitor")
