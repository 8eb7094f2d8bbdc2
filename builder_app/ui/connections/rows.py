"""A connection as both of its pages show it."""

import re
from dataclasses import field
from urllib.parse import urlencode

from builder_app.connections import connection_kind
from builder_app.dataclass import dataclass
from builder_app.records.connections import ConnectionSummary
from builder_app.workspace.workflows.usages import UsedBy

_STATES = {
    "untested": "Not tested",
    "working": "Working",
    "failing": "Failing",
    "broken": "Needs attention",
    "signed-out": "Not signed in",
    "sign-in-ended": "Sign in again",
}


@dataclass
class UserLink:
    text: str
    link: str


@dataclass
class ConnectionRow:
    name: str = ""
    label: str = ""
    icon: str = "plug"
    place: str = ""
    state: str = ""
    state_label: str = ""
    detail: str = ""
    link: str = ""
    users: list[UserLink] = field(default_factory=list)


def connection_row(
    summary: ConnectionSummary, usages: list[UsedBy], *, is_for_admin: bool
) -> ConnectionRow:
    """Others are shown no path and no test's words: a path may be a key, and an error quote one."""
    kind = connection_kind(summary.kind)
    return ConnectionRow(
        summary.name,
        kind.label if kind else summary.kind,
        kind.icon if kind else "circle-help",
        summary.place if is_for_admin else _without_paths(summary.place),
        summary.state,
        _STATES[summary.state],
        summary.detail if is_for_admin else "",
        setup_address(name=summary.name),
        [UserLink(str(each), each.path) for each in usages],
    )


def setup_address(**query: str) -> str:
    return f"/connections/setup?{urlencode(query)}"


def _without_paths(place: str) -> str:
    hosts = re.sub(r"(\w+://[^/\s]+)\S*", r"\1", place)
    return re.sub(r"(?<!\S)(?:[A-Z]:|~)?[/\\].*[/\\]", "", hosts)
