"""The one client for addresses that come from a workflow.

The address rules are applied as each socket is made, to the exact address that it connects to. So a
name cannot resolve to one address for the check and another for the request. `proxy.py` keeps that
true where a proxy makes the socket.
"""

import asyncio
import re
import socket
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlsplit

import aiohttp
from w3lib.encoding import html_to_unicode
from yarl import URL

from builder_app.dataclass import dataclass
from builder_app.knowledge.readers import MAX_FILE_BYTES
from builder_app.services import ToolError
from builder_app.tools.addresses import may_reach, not_public
from builder_app.tools.proxy import Proxy, proxy_for
from builder_app.tools.service_address import ServiceAddress, header_key
from builder_app.values.wording import byte_size, duration

MAX_TEXT_BYTES = 5_000_000
MAX_REDIRECTS = 5
MAX_RETRY_AFTER = 300
DEFAULT_SECONDS = 30
_REDIRECTS = (301, 302, 303, 307, 308)
_FRAMING = ("content-length", "transfer-encoding")
"""Never a workflow's to set: with a wrong one, the body is read as a second, unchecked request."""
_NOT_IN_URLS = re.compile(r'[^!-~]|["<>\\]|%(?![0-9A-Fa-f]{2})')


@dataclass(frozen=True)
class OutboundRequest:
    method: str
    url: URL
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | None = None
    service: ServiceAddress | None = None
    """A connection's, which covers `url`. It may be private, and it adds the credentials."""
    max_bytes: int | None = None
    """Of the response, in place of the usual limit for its type."""
    follows_redirects: bool = True


@dataclass(frozen=True)
class OutboundResponse:
    url: URL
    """After any redirects."""
    status: int
    reason: str
    headers: dict[str, str]
    """By their names in lower case."""
    media_type: str
    charset: str | None
    body: bytes
    is_follow_up: bool = False
    """The request was redirected to its result, and this response is from that address."""

    @property
    def text(self) -> str:
        return self.encoding_and_text[1]

    @cached_property
    def encoding_and_text(self) -> tuple[str, str]:
        """As a browser reads it. JSON is UTF-8 by default, whatever markup it quotes."""
        usual = "; charset=utf-8" if self.media_type.endswith("json") else ""
        declared = f"{self.headers.get('content-type', '')}{usual}"
        return html_to_unicode(declared, self.body, url=str(self.url))

    @property
    def retry_after(self) -> float | None:
        seconds = self.headers.get("retry-after", "")
        return min(float(seconds), MAX_RETRY_AFTER) if seconds.isdecimal() else None

    def __str__(self) -> str:
        return f"{self.url.host} answered {self.status} {self.reason}".strip()


Fetch = Callable[[OutboundRequest, Sequence[str], float | None], Awaitable[OutboundResponse]]


def is_reply_type(media_type: str) -> bool:
    """Whether it is that of a page or of an API's reply, as opposed to a document's."""
    return bool(
        re.fullmatch(r".*[/+-](\w*json|html|(?<!svg\+)xml|urlencoded|event-stream)", media_type)
    )


def web_address(text: str, base: URL | None = None) -> URL:
    """Its path and query stay as they are spelt, since a signature may cover that spelling."""
    try:
        parts, tidied = urlsplit(text.strip()), URL(text.strip())
        path, query = (_NOT_IN_URLS.sub(_escaped, each) for each in (parts.path, parts.query))
        url = URL.build(path=path, query_string=query, encoded=True)
        if tidied.scheme or tidied.absolute:
            base = (base.join(tidied) if base else tidied).with_path("/")
        url = base.join(url) if base else url
        if url.scheme in ("http", "https") and url.host and url.port:
            return url
    except ValueError:
        pass
    raise ToolError(f"A web address starts with https:// or http://, then a host, unlike: {text}")


def _escaped(found: re.Match[str]) -> str:
    return quote(found[0], safe="")


@dataclass
class _Progress:
    is_connected: bool = False
    """Whether the current request, which may follow a redirect, has connected."""
    is_answered: bool = False
    """A redirect that may mean "done, see there" has come back."""


async def fetch(
    request: OutboundRequest, allowed: Sequence[str], seconds: float | None = None
) -> OutboundResponse:
    """One attempt, through any redirects. Raises ToolError, but not for the response's status."""
    progress = _Progress()
    try:
        return await _follow(request, allowed, seconds or DEFAULT_SECONDS, progress)
    except ToolError as error:
        error.is_in_doubt = progress.is_connected or progress.is_answered
        raise


async def _follow(
    request: OutboundRequest, allowed: Sequence[str], seconds: float, progress: _Progress
) -> OutboundResponse:
    try:
        async with asyncio.timeout(seconds):
            for _ in range(MAX_REDIRECTS + 1):
                response = await _send(request, allowed, progress)
                is_redirect = response.status in _REDIRECTS and "location" in response.headers
                if not (is_redirect and request.follows_redirects):
                    return replace(response, is_follow_up=progress.is_answered)
                progress.is_connected = False
                progress.is_answered |= response.status in (302, 303)
                request = _redirected(request, response)
    except TimeoutError:
        message = (
            f"{request.url.host} took over {duration(seconds)}. Raise the node's timeout to wait."
        )
        raise ToolError(message) from None
    raise ToolError(f"{request.url.host} redirected more than {MAX_REDIRECTS} times.")


def _redirected(request: OutboundRequest, response: OutboundResponse) -> OutboundRequest:
    old, new = request.url, web_address(response.headers["location"], request.url)
    if response.status == 303 or (response.status < 303 and request.method == "POST"):
        headers = {k: v for k, v in request.headers.items() if k.lower() != "content-type"}
        method = "HEAD" if request.method == "HEAD" else "GET"
        request = replace(request, method=method, headers=headers, body=None)
    if (service := request.service) and not service.covers(new):
        if service.is_quoted_in(new):
            raise ToolError(
                f"{old.host} redirected to {new.with_query(None)} with the connection's key, "
                f"which goes only to {service.url}."
            )
        request = replace(request, service=None)  # For good, even if a later redirect leads back.
    is_upgrade = old.host == new.host and (old.port, new.port, new.scheme) == (80, 443, "https")
    if is_upgrade or (old.scheme, old.host, old.port) == (new.scheme, new.host, new.port):
        return replace(request, url=new)
    # Any header may hold a key, as may the body, and they were meant for the first site alone.
    if request.body:
        raise ToolError(
            f"{old.host} redirected to another site, {new.origin()}, and a body is not sent on. "
            "If you trust that site, use its address."
        )
    return OutboundRequest(request.method, new, max_bytes=request.max_bytes)


async def _send(
    request: OutboundRequest, allowed: Sequence[str], progress: _Progress
) -> OutboundResponse:
    host, verdicts = request.url.host or "", dict[str, bool]()
    url = request.url
    headers = {k: v for k, v in request.headers.items() if header_key(k) not in _FRAMING}
    if service := request.service:
        url, headers = service.added_to_query(url), service.added_to_headers(headers)
        allowed = [*allowed, service.host_and_port]

    def guarded_socket(target: Any) -> socket.socket:
        family, type, protocol, _, (address, port, *_) = target
        verdicts[address] = may_reach(host, address, port, allowed)
        if not verdicts[address]:
            raise PermissionError
        return socket.socket(family, type, protocol)

    def explained(error: aiohttp.ClientError) -> ToolError:
        if verdicts and not any(verdicts.values()):
            return ToolError(not_public(url, min(verdicts)))
        if proxy and isinstance(error, aiohttp.ClientHttpProxyError):
            return proxy.refusal(url, error.status)
        return ToolError(_fault(host, proxy, error))

    async def once(sent: Any, handler: Any) -> aiohttp.ClientResponse:
        """Left to itself, aiohttp sends some requests again when the connection drops."""
        try:
            return await handler(sent)
        except aiohttp.ClientError as error:
            raise explained(error) from None

    async def note_connection(*_: object) -> None:
        progress.is_connected = True

    if proxy := proxy_for(url):
        connector, route = await proxy.route(url, headers, allowed)
    else:
        connector = aiohttp.TCPConnector(socket_factory=guarded_socket)
        route: dict[str, Any] = {"url": url, "headers": headers}
    tracing = aiohttp.TraceConfig()
    tracing.on_connection_create_end.append(note_connection)
    async with aiohttp.ClientSession(
        connector=connector,
        headers={"User-Agent": "Wayline"},
        timeout=aiohttp.ClientTimeout(),
        middlewares=[once],
        trace_configs=[tracing],
        max_field_size=65_536,
    ) as session:
        try:
            async with session.request(
                request.method,
                **route,
                data=request.body,
                allow_redirects=False,
                skip_auto_headers=["Content-Type"],
            ) as reply:
                if proxy and reply.status == 407:
                    progress.is_connected = False
                    raise proxy.refusal(url, reply.status)
                return await _read(reply, request.url, request.max_bytes)
        except aiohttp.ClientError as error:
            raise explained(error) from None


async def _read(reply: aiohttp.ClientResponse, url: URL, most: int | None) -> OutboundResponse:
    usual = MAX_TEXT_BYTES if is_reply_type(reply.content_type) else MAX_FILE_BYTES
    body, most = bytearray(), most or usual
    async for piece in reply.content.iter_chunked(65_536):  # Counted after decompression.
        body += piece
        if len(body) > most:
            raise ToolError(f"The response is larger than {byte_size(most)}.")
    # aiohttp keeps bytes that are not UTF-8 as surrogates, which JSON cannot hold.
    headers = {
        name.lower(): _plain(", ".join(reply.headers.getall(name))) for name in reply.headers
    }
    reason, media_type = _plain(reply.reason or ""), reply.content_type
    charset = reply.charset
    return OutboundResponse(url, reply.status, reason, headers, media_type, charset, bytes(body))


def _plain(text: str) -> str:
    return text.encode(errors="replace").decode()


def _fault(host: str, proxy: Proxy | None, error: aiohttp.ClientError) -> str:
    match error:
        case aiohttp.ClientProxyConnectionError() | aiohttp.ClientConnectorDNSError() if proxy:
            return f"The {proxy} cannot be reached."
        case aiohttp.ClientConnectorDNSError():
            return f"There is no host called {host}, or its name cannot be looked up from here."
        case aiohttp.ClientConnectorCertificateError():
            return f"The certificate of {host} cannot be trusted: {error.certificate_error}"
        case aiohttp.ClientSSLError():
            return f"{host} did not set up a secure connection. Does it speak https on that port?"
        case aiohttp.ClientConnectorError():
            return f"Nothing answers at {host}, port {error.port}."
        case aiohttp.InvalidURL():
            return f"{host} is not a valid host."
        case aiohttp.ClientResponseError():
            return f"What {host} sent back is not HTTP."
        case _:
            return f"The connection to {host} broke before the whole response had come."
