"""What an alert's messages say."""

from builder_app.alerts.kinds.base import AlertKind
from builder_app.records.alerts import Incident
from builder_app.values.wording import duration, truncated
from builder_app.workspace.outbox import MessageContent

MAX_DETAIL_CHARACTERS = 1_000


def start_content(incident: Incident) -> MessageContent:
    trouble = incident.trouble
    lines = [
        truncated(trouble.detail, MAX_DETAIL_CHARACTERS),
        f"Noticed at {incident.noticed:%Y-%m-%d %H:%M} UTC. One more message follows when it ends.",
    ]
    return MessageContent(
        f"Alert: {trouble.title}", "\n\n".join(lines), "Open in Wayline", trouble.path
    )


def end_content(incident: Incident) -> MessageContent:
    """It stands alone, since the message about the start may not have arrived."""
    trouble, lasted = incident.trouble, (incident.cleared or incident.noticed) - incident.noticed
    lines = [
        f"This has ended, after {duration(lasted.total_seconds())}.",
        f"At {incident.noticed:%Y-%m-%d %H:%M} UTC: "
        f"{truncated(trouble.detail, MAX_DETAIL_CHARACTERS)}",
    ]
    return MessageContent(
        f"Resolved: {trouble.title}", "\n\n".join(lines), "Open in Wayline", trouble.path
    )


def trial_content(kind: AlertKind, path: str) -> MessageContent:
    text = f"Nothing is wrong. This is how you will hear of it when: {kind.summary}."
    return MessageContent("A test of a Wayline alert", text, "Open the alerts", path)
