from collections.abc import Iterator
from urllib.parse import urlencode

from builder_app.alerts.kinds.base import AboutOutage, AlertContext
from builder_app.records.alerts import Incident, Trouble
from builder_app.records.triggers import TriggerStatus
from builder_app.store.triggers.deliveries import Deliveries
from builder_app.store.triggers.states import TriggerStates

MIN_REJECTED = 3
"""Anyone can send a webhook a request, so one with a bad signature means little."""

_REFUSED = "Its latest event could not start a run."
_REJECTED = "Its latest requests were rejected. The sender may have another secret."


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
                subject = f"{id} {name}"
                if fault := _fault(check, id, status, check.firing.get(subject)):
                    title = f"{names[id]}: the trigger {name} is not working"
                    path = f"/w/{id}?{urlencode({'trigger': name})}"
                    yield Trouble(subject, title, fault, path)


def _fault(check: AlertContext, workflow: str, status: TriggerStatus, told: Incident | None) -> str:
    """In words of its own, since an error or a refusal may quote an event."""
    if status.state != "live":
        return ""
    if status.error:
        return "It cannot get its events."
    # What came before an event that has been erased is not the latest, whatever is left.
    erased = Deliveries(check.workspace.database).last_erased(workflow, status.name)
    listed = check.workspace.triggers.deliveries(workflow, status.name, limit=1)
    latest = [each for each in listed if each.id > erased]
    event = next((each for each in latest if each.state not in ("rejected", "answered")), None)
    if event and event.state == "refused":
        return _REFUSED
    is_rejecting = latest and latest[0].state == "rejected" and latest[0].count >= MIN_REJECTED
    if is_rejecting and (event or erased):
        return _REJECTED
    # That the evidence has expired is no recovery.
    earlier = told.trouble.detail if told and not (event or told.cleared) else ""
    return earlier if earlier in (_REFUSED, _REJECTED) else ""
