import asyncio
from collections.abc import Iterator

from builder_app.alerts.kinds.base import AboutOutage, AlertContext
from builder_app.records.alerts import Trouble
from builder_app.records.connections import ConnectionState, ConnectionSummary
from builder_app.workspace.workflows.usages import users_of_connections

RETEST_SECONDS = 300

_FAULTS: dict[ConnectionState, str] = {
    "failing": "It fails its test.",
    "broken": "Its settings or its credentials can no longer be read.",
    "sign-in-ended": "Its sign-in has ended. An admin must sign in again.",
}
"""Not the test's own words, which may quote a key."""


class ConnectionAlert(AboutOutage):
    """A connection fails its test, or its sign-in ends."""

    name = "connection"
    label = "A connection stops working"
    icon = "unplug"
    order = 7

    def troubles(self, check: AlertContext) -> Iterator[Trouble]:
        for each in _suspects(check):
            # Changed settings make it untested, which is not yet mended.
            fault = _FAULTS.get("failing" if each.state == "untested" else each.state)
            if fault and (each.state != "untested" or each.name in check.firing):
                title = f"The connection {each.name} is not working"
                yield Trouble(each.name, title, fault, "/connections")

    async def probe(self, check: AlertContext) -> None:
        """A call may fail for its own reasons, so a test decides.

        One that gives no cause for doubt is left alone, since a test may cost money.
        """
        due = check.now.timestamp() - RETEST_SECONDS
        names = [each.name for each in _suspects(check) if (each.tested or 0) <= due]
        await asyncio.gather(*map(check.workspace.connections.retest, names))


def _suspects(check: AlertContext) -> list[ConnectionSummary]:
    found = [
        each
        for name, each in check.workspace.connections.summaries().items()
        if each.state in _FAULTS
        or each.has_failed_call
        or (each.state == "untested" and name in check.firing)
    ]
    if not (found and check.workflow):
        return found
    users = users_of_connections(check.workspace)
    return [
        c for c in found if any(use.workflow == check.workflow for use in users.get(c.name, ()))
    ]
