"""Checks every alert, and turns what it finds into incidents and their messages."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from builder_app.alerts.kinds import kind_called
from builder_app.alerts.kinds.base import AlertContext, AlertKind
from builder_app.alerts.message_content import end_content, start_content
from builder_app.off_loop import calls_database, off_loop
from builder_app.records.alerts import Alert, AlertMessage, Incident
from builder_app.store.alerts.alerts import AlertStore
from builder_app.store.alerts.incidents import AlertMessages, IncidentStore
from builder_app.template.problems import Refusal
from builder_app.workspace import Workspace
from builder_app.workspace.outbox import MessageContent, Outbox

CHECK_SECONDS = 15
SEND_SECONDS = 2
PRUNE_SECONDS = 3600
SETTLE = timedelta(minutes=5)
"""How long a trouble must stay away to have ended. One that comes back sooner is the same one."""
HISTORY = timedelta(days=90)

log = logging.getLogger(__name__)


class Watcher:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, database = workspace, workspace.database
        self._alerts, self._incidents = AlertStore(database), IncidentStore(database)
        self._messages = AlertMessages(database)
        self._outbox = Outbox(self._messages, workspace.connections, workspace.public_address)

    def periodic_actions(self) -> list[tuple[Callable[[], Awaitable[None]], float]]:
        """Apart, so that a slow service holds up neither the checks nor the messages."""
        return [
            (self.check, CHECK_SECONDS),
            (self.probe, CHECK_SECONDS),
            (self.send_due, SEND_SECONDS),
            (self._prune, PRUNE_SECONDS),
        ]

    @calls_database
    async def check(self, now: datetime | None = None) -> None:
        for alert in self._alerts.all():
            with _contained(alert):
                self.check_one(alert, now or datetime.now(UTC))

    @off_loop
    def check_one(self, alert: Alert, now: datetime) -> None:
        kind, incidents = kind_of(alert), self._incidents.open(alert.id)
        found = {each.subject: each for each in kind.troubles(self._check(alert, incidents, now))}
        known = {each.trouble.subject: each for each in incidents}
        for subject, trouble in found.items():
            incident = known.get(subject) or self._incidents.notice(alert.id, trouble, now)
            if incident and incident.cleared:
                self._incidents.set_cleared(incident.id, None)
            elif incident and not incident.fired and now - incident.noticed >= kind.patience:
                self._incidents.fire(incident.id, trouble, alert.audience, now)
        for incident in (known[subject] for subject in known.keys() - found.keys()):
            if not incident.fired:
                self._incidents.forget(incident.id)
            elif not incident.cleared:
                self._incidents.set_cleared(incident.id, now)
            elif now - incident.cleared >= SETTLE:
                self._incidents.end(incident, alert.audience, now)

    @calls_database
    async def probe(self, now: datetime | None = None) -> None:
        for alert in self._alerts.all():
            with _contained(alert):
                incidents = self._incidents.open(alert.id)
                await kind_of(alert).probe(self._check(alert, incidents, now or datetime.now(UTC)))

    @calls_database
    async def send_due(self) -> None:
        await self._outbox.send(self._messages.due(), self._write)

    def _write(self, message: AlertMessage, address: str) -> MessageContent | None:
        incident = self._incidents.get(message.incident)
        return incident and (end_content if message.is_end else start_content)(incident)

    def _check(self, alert: Alert, incidents: list[Incident], now: datetime) -> AlertContext:
        firing = {each.trouble.subject: each for each in incidents if each.fired}
        return AlertContext(self._workspace, alert.workflow, now, firing)

    async def _prune(self) -> None:
        await asyncio.to_thread(self._incidents.delete_ended, datetime.now(UTC) - HISTORY)


def kind_of(alert: Alert) -> AlertKind:
    return kind_called(alert.kind).model_validate(alert.settings)


@contextmanager
def _contained(alert: Alert) -> Iterator[None]:
    """One alert that cannot be checked must not silence the others."""
    try:
        yield
    except Exception as error:
        is_bug = not isinstance(error, Refusal)
        log.error("The alert %s was not checked. %s", alert.id, error, exc_info=is_bug)
