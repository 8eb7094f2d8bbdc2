"""Who a request is from. It depends on the headers alone, which Reflex's events carry too.

Nobody signs in at this machine's own address. Anything else must: a proxy, and also a site whose
name is made to resolve to 127.0.0.1, since its Host is foreign.
"""

import ipaddress
import re
from collections.abc import Mapping

from starlette.requests import cookie_parser
from starlette.types import ASGIApp, Receive, Scope, Send

from builder_app import workspace
from builder_app.store.people import Person

COOKIE = "wayline_session"
AT_THIS_MACHINE = Person("", "admin")

_HOST = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:]+)\]|(?P<name>[\w.-]+))(?::\d+)?")
_TEAM_HEADER = "x-wayline-team"
_FROM_ELSEWHERE = (_TEAM_HEADER, "forwarded", "via", "x-real-ip", "x-forwarded-")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def needs_sign_in(headers: Mapping[str, str]) -> bool:
    host = _HOST.fullmatch(headers.get("host", "").lower())
    is_own = host and is_loopback(host["ipv6"] or host["name"])
    return not is_own or any(name.startswith(_FROM_ELSEWHERE) for name in headers)


def person_behind(headers: Mapping[str, str]) -> Person | None:
    if not needs_sign_in(headers):
        return AT_THIS_MACHINE
    token = cookie_parser(headers.get("cookie", "")).get(COOKIE)
    return workspace.current().team.people.in_session(token) if token else None


def for_team(app: ASGIApp) -> ASGIApp:
    """Makes every request need sign-in. A client that sends the header gains only that."""

    async def marked(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            scope["headers"] = [*scope["headers"], (_TEAM_HEADER.encode(), b"1")]
        await app(scope, receive, send)

    return marked


def needs_role(role: str) -> str:
    """What someone with a lower one is told."""
    return f"Only an {role} can do that. Ask an admin if you need the role."
