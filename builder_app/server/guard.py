"""Keeps the app to the person at this machine.

There is no sign-in, so listening on loopback is all that protects the user's keys. Three things get
round that, and each is refused here: a site whose name is made to resolve to 127.0.0.1 (its Host is
foreign), a site that calls us from the user's browser (its Origin is foreign), and a proxy.
"""

import ipaddress
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HOST = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:]+)\]|(?P<name>[\w.-]+))(?::\d+)?")
_PROXY_HEADERS = ("forwarded", "via", "x-real-ip", "x-forwarded-")

_POLICY = (
    "default-src 'self'",
    "script-src 'self' 'unsafe-inline' 'unsafe-eval'",  # Reflex needs both.
    "style-src 'self' 'unsafe-inline'",
    "img-src 'self' data: blob:",
    "font-src 'self' data:",
    "object-src 'none'",
    "base-uri 'none'",
    "form-action 'self'",
    "frame-ancestors 'none'",
)
SECURITY_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(SECURITY_HEADERS)
                # Only the files in /assets change their name with their content.
                if not scope["path"].startswith("/assets/"):
                    headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        objection = None if scope["type"] == "lifespan" else _objection(Headers(scope=scope))
        if objection is None:
            await self.app(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008, "reason": objection})
        else:
            await JSONResponse({"detail": objection}, 403)(scope, receive, send_with_headers)


def _objection(headers: Headers) -> str | None:
    host = headers.get("host", "").lower()
    parts = _HOST.fullmatch(host)
    if not parts or not is_loopback(parts["ipv6"] or parts["name"]):
        return "Wayline answers only at this machine's own address. Open it at 127.0.0.1."
    if any(name.startswith(_PROXY_HEADERS) for name in headers):
        return "Wayline has no sign-in yet, so it does not answer through a proxy."
    if any(origin.lower() != f"http://{host}" for origin in headers.getlist("origin")):
        return "Wayline does not answer requests made by other sites."
    return None
