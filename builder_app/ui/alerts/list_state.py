"""What the tab of alerts shows."""

import reflex as rx

from builder_app import workspace
from builder_app.alerts.service import Alerts
from builder_app.template.problems import Refusal
from builder_app.ui.alerts.rows import HISTORY_ROWS, AlertRow, IncidentRow, alert_row, incident_rows
from builder_app.ui.current_user import CurrentUser
from builder_app.ui.page_path import workflow_in

FOR_ADMINS = "Only an admin can change the alerts about all workflows."


class AlertListState(rx.State):
    is_loaded: rx.Field[bool] = rx.field(False)
    missing: rx.Field[str] = rx.field("")
    workflow: rx.Field[str] = rx.field("")
    """Empty on the page of all alerts."""
    name: rx.Field[str] = rx.field("")
    alerts: rx.Field[list[AlertRow]] = rx.field(default_factory=list)
    firing: rx.Field[list[IncidentRow]] = rx.field(default_factory=list)
    ended: rx.Field[list[IncidentRow]] = rx.field(default_factory=list)

    @rx.event
    async def load(self) -> None:
        self.workflow = id = workflow_in(self.router.url.path)
        try:
            self.name = workspace.current().workflows.get(id).template.name if id else ""
        except Refusal as refusal:
            self.missing, self.is_loaded = str(refusal), False
            return
        await self._read()
        self.missing, self.is_loaded = "", True

    @rx.event
    async def refresh(self) -> None:
        await self._read()

    @rx.event
    def leave(self) -> None:
        self.is_loaded, self.missing = False, ""

    @rx.event
    async def remove(self, id: str) -> None:
        alerts = Alerts(workspace.current())
        await self._ensure_may_change(alerts.get(str(id)).workflow)
        alerts.remove(str(id))
        await self._read()

    @rx.event
    async def send_again(self, incident: str) -> None:
        Alerts(workspace.current()).send_again(str(incident))
        await self._read()

    async def _is_admin(self) -> bool:
        return (await self.get_state(CurrentUser)).role == "admin"

    async def _ensure_may_change(self, workflow: str | None) -> None:
        """Recipients need no guard, since an editor can already send to anyone from a node."""
        if not (workflow or await self._is_admin()):
            raise Refusal(FOR_ADMINS)

    async def _read(self) -> None:
        service = Alerts(workspace.current())
        is_editor = (await self.get_state(CurrentUser)).role != "viewer"
        workflow = self.workflow or None
        alerts = [
            each for each in service.all() if not workflow or each.workflow in (workflow, None)
        ]
        firing, ended = service.firing(workflow), service.ended(workflow, HISTORY_ROWS)
        shown = {
            "alerts": [alert_row(each, firing) for each in alerts],
            "firing": incident_rows(service, firing, shows_errors=is_editor),
            "ended": incident_rows(service, ended, shows_errors=is_editor),
        }
        for name, rows in shown.items():
            if getattr(self, name) != rows:
                setattr(self, name, rows)
