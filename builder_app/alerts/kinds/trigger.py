from collections.abc import Iterator
from urllib.parse import urlencode

from builder_app.alerts.kinds.base import AboutOutage, AlertContext
from builder_app.records.alerts import Trouble
from builder_app.records.triggers import Delivery, TriggerStatus
from builder_app.store.triggers.states import TriggerStates

MIN_REJECTED = 3
"""Anyone can send a webhook a request, so one with a bad signature means little."""


class TriggerAlert(AboutOutage):
    """A live trigger cannot get its events, or start runs for them."""

    name = "trigger"
    label = "A trigger stops working"
    icon = "zap-off"
    order = 5

    def troubles(self, check: AlertContext) -> Iterator[Trouble]:
        triggers, names = check.workspace.triggers, check.traffic().names()
        for id in TriggerStates(check.workspace.database).live_workflows() & names.keys():
            for name, status in triggers.statuses(id).items():
                if fault := _fault(status, triggers.deliveries(id, name, limit=1)):
                    title = f"{names[id]}: the trigger {name} is not working"
                    path = f"/w/{id}?{urlencode({'trigger': name})}"
                    yield Trouble(f"{id} {name}", title, fault, path)


def _fault(status: TriggerStatus, latest: list[Delivery]) -> str:
    """In words of its own, since an error or a refusal may quote an event."""
    if status.state != "live":
        return ""
    if status.error:
        return "It cannot get its events."
    event = next((each for each in latest if each.state not in ("rejected", "answered")), None)
    if event and event.state == "refused":
        return "Its latest event could not start a run."
    if event and latest[0].state == "rejected" and latest[0].count >= MIN_REJECTED:
        return "Its latest requests were rejected. The sender may have another secret."
    return ""
