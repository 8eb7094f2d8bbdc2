"""Setting alerts up, and seeing what they have found."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError

from builder_app.alerts.kinds import kind_called
from builder_app.alerts.kinds.base import AlertKind
from builder_app.alerts.message_content import trial_content
from builder_app.alerts.watcher import Watcher
from builder_app.off_loop import calls_database
from builder_app.records.alerts import Alert, alerts_path
from builder_app.records.errors import NotFound
from builder_app.services import ToolError
from builder_app.store.alerts.alerts import AlertStore
from builder_app.store.alerts.incidents import AlertMessages, IncidentStore
from builder_app.template.problems import Refusal
from builder_app.template.validation import problems_from
from builder_app.trace.payloads import Audience
from builder_app.workspace import Workspace
from builder_app.workspace.outbox import Outbox

MAX_ALERTS = 200


class Alerts:
    """`to` is recipients as a person types them. A setting that is left out has its default."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._store = workspace, AlertStore(workspace.database)
        self._messages = AlertMessages(workspace.database)
        self._outbox = Outbox(self._messages, workspace.connections, workspace.public_address)
        incidents = IncidentStore(workspace.database)
        self.all, self.messages = self._store.all, self._messages.of
        self.firing, self.ended = incidents.firing, incidents.ended

    def get(self, id: str) -> Alert:
        if not (alert := next((each for each in self.all() if each.id == id), None)):
            raise NotFound(f"There is no alert {id}.")
        return alert

    def usual_audience(self) -> Audience | None:
        """For a new alert: that of the newest one, or else whoever is sent questions."""
        return alerts[-1].audience if (alerts := self.all()) else self._workspace.notices.default()

    def add(
        self,
        kind: str,
        connection: str,
        to: str = "",
        *,
        workflow: str | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Alert:
        """It is checked at once. Raises Refusal."""
        if workflow:
            self._workspace.workflows.get(workflow)
        if len(others := self.all()) >= MAX_ALERTS:
            raise Refusal(f"There are {MAX_ALERTS} alerts, which is the most. Remove one first.")
        whole = configured(kind, settings or {}).model_dump()
        audience = self._outbox.audience(connection, to)
        _refuse_twin(Alert("", kind, workflow, "", whole, audience), others)
        return self._checked(self._store.add(kind, workflow, whole, audience))

    def change(self, id: str, connection: str, to: str, settings: Mapping[str, Any]) -> Alert:
        """What is firing goes on, and what could not be sent goes to the new recipients."""
        old = self.get(id)
        whole = configured(old.kind, settings).model_dump()
        audience = self._outbox.audience(connection, to)
        _refuse_twin(Alert(id, old.kind, old.workflow, "", whole, audience), self.all())
        self._store.change(id, whole, audience)
        self._messages.readdress(id, audience)
        return self._checked(id)

    def remove(self, id: str) -> None:
        """With its history. Nobody is told that what was firing has ended."""
        self._store.delete(self.get(id).id)

    def send_again(self, incident: str) -> None:
        """Its messages that went wrong, also those that may have arrived."""
        self._outbox.start_afresh([each for each in self.messages([incident]) if each.error])

    @calls_database
    async def send_test(
        self, kind: AlertKind, connection: str, to: str, workflow: str | None = None
    ) -> None:
        """Raises Refusal."""
        content = trial_content(kind, alerts_path(workflow))
        for recipient in self._outbox.audience(connection, to).to or [""]:
            try:
                await self._outbox.send_now(connection, recipient, content)
            except ToolError as error:
                raise Refusal(str(error)) from None

    def _checked(self, id: str) -> Alert:
        Watcher(self._workspace).check_one(alert := self.get(id), datetime.now(UTC))
        return alert


def configured(kind: str, settings: Mapping[str, Any]) -> AlertKind:
    """Raises Refusal."""
    known = kind_called(kind)
    try:
        return known.model_validate(settings)
    except ValidationError as error:
        problems = problems_from(error.errors(), known, dict(settings))
        raise Refusal("\n".join(each.text for each in problems)) from None


def _refuse_twin(new: Alert, alerts: Sequence[Alert]) -> None:
    def essence(alert: Alert) -> tuple[Any, ...]:
        to = alert.audience.connection, set(alert.audience.to)
        return alert.kind, alert.workflow, alert.settings, to

    if any(each.id != new.id and essence(each) == essence(new) for each in alerts):
        raise Refusal("There is an alert just like this already.")
