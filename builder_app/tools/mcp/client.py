"""Connections to MCP servers. They belong to one event loop, so use this on the background one.

A connection is kept between calls, since servers are slow to start and many hold state.
"""

import asyncio
import logging
from base64 import b64decode
from collections.abc import Awaitable, Callable
from contextlib import suppress
from tempfile import TemporaryFile
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

from mcp import Client, MCPError, types

from builder_app.knowledge.readers.files import named_for
from builder_app.models import background_loop
from builder_app.services import ToolError
from builder_app.tools.described import DescribedTool
from builder_app.tools.mcp.bearer import TokenRejected, Unauthorized, oauth_token
from builder_app.tools.mcp.transports import ServerAddress, Transport, is_session_gone
from builder_app.values.files import untagged
from builder_app.values.json_text import parse_json
from builder_app.values.tool_files import FileData
from builder_app.values.wording import duration

T = TypeVar("T")

START_SECONDS = 60
"""Long, since a package runner may first download the server."""
CALL_SECONDS = 60
IDLE_SECONDS = 300
TRUSTED_SECONDS = 2
"""A connection that was idle this long is tested first, since a call that breaks may have run."""
MAX_TOOLS = 500
_OUTCOME_UNKNOWN = (
    types.INTERNAL_ERROR,
    types.REQUEST_TIMEOUT,
    types.PARSE_ERROR,
    types.INVALID_REQUEST,
)
"""The SDK also makes these up itself, for a gateway's 5xx or a reply that it cannot read."""

# The SDK logs what it cannot parse, secrets and all.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)


class _Connection:
    """The SDK must be entered and left by one task, so a task holds it for the callers."""

    def __init__(self, address: ServerAddress) -> None:
        self.address, self.users = address, 0
        self.is_closing, self._rejected_token = False, ""
        self._loop = asyncio.get_running_loop()
        self._last_used = self._loop.time()
        self._ready: asyncio.Future[Client | str] = self._loop.create_future()
        self._wake = asyncio.Event()
        self.holder = asyncio.create_task(self._hold())

    async def client(self) -> Client:
        outcome = await asyncio.shield(self._ready)
        if self._rejected_token:
            raise TokenRejected(self.address.name, self._rejected_token)
        if isinstance(outcome, str):
            raise ToolError(f"The MCP server {self.address.name} cannot be reached. {outcome}")
        return outcome

    async def close_if_lost(self) -> None:
        if self.is_closing or self.users or self._loop.time() - self._last_used < TRUSTED_SECONDS:
            return
        try:
            async with asyncio.timeout(START_SECONDS):
                await (await self.client()).list_tools(cache_mode="bypass")
        except Unauthorized:
            pass  # The session may well be alive, and the call itself will renew the token.
        except Exception:
            self.retire()

    def release(self) -> None:
        self.users -= 1
        self._last_used = self._loop.time()
        if self.is_closing:
            self.retire()

    def retire(self) -> None:
        """It takes no new calls, and closes once those under way have their answers."""
        self.is_closing = True
        if not self.users:
            self._wake.set()

    def close(self) -> None:
        self.is_closing = True
        self._wake.set()
        if not self._ready.done():
            self.holder.cancel()

    async def _hold(self) -> None:
        reason = "It was stopped."
        with TemporaryFile("w+", errors="replace") as errors:
            transport = Transport(self.address, errors, on_lost=self.retire)
            try:
                async with asyncio.timeout(START_SECONDS) as limit, transport.connected() as client:
                    limit.reschedule(None)
                    self._ready.set_result(client)
                    await self._until_idle()
                    self.is_closing = True
            except Exception as error:
                reason = transport.explain_failure(error)
                if transport.is_token_rejected and not self._ready.done():
                    self._rejected_token = oauth_token.get()
            finally:
                self.is_closing = True
                if not self._ready.done():
                    self._ready.set_result(reason)

    async def _until_idle(self) -> None:
        while not self._wake.is_set() and (
            self.users or self._loop.time() - self._last_used < IDLE_SECONDS
        ):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), IDLE_SECONDS / 10)


class _SessionGone(ToolError):
    pass


class Clients:
    def __init__(self) -> None:
        self._current: dict[ServerAddress, _Connection] = {}
        self._open: set[_Connection] = set()
        """Also those that have been replaced, and are finishing their calls."""

    async def tools(self, address: ServerAddress) -> dict[str, DescribedTool]:
        """Lists the tools on a new connection, since a running program still has its old code."""

        async def read(client: Client) -> dict[str, DescribedTool]:
            found, cursor = dict[str, DescribedTool](), None
            while len(found) <= MAX_TOOLS:
                page = await client.list_tools(cursor=cursor, cache_mode="bypass")
                found |= {tool.name: _described(tool) for tool in page.tools}
                if not (cursor := page.next_cursor):
                    return found
            raise ToolError(f"The MCP server {address.name} has more than {MAX_TOOLS} tools.")

        if known := self._current.get(address):
            known.retire()
            if not known.users:  # It may hold a port or a file that the next one needs.
                await asyncio.wait([known.holder])
        return await self._ask(address, CALL_SECONDS, read)

    async def call(
        self, address: ServerAddress, tool: str, arguments: dict[str, Any], seconds: float | None
    ) -> dict[str, Any]:
        async def send(client: Client) -> types.CallToolResult:
            result = await client.call_tool(tool, untagged(arguments))
            if not result.is_error:
                await _check_result(client, tool, result)
            return result

        result = await self._ask(address, seconds or CALL_SECONDS, send)
        content = [_content(block, tool) for block in result.content]
        text = "\n\n".join(each for each in content if isinstance(each, str))
        if result.is_error:
            raise ToolError(text or f"{tool} failed, and did not say why.")
        data = result.structured_content
        if data is None:
            with suppress(ValueError):
                data = parse_json(text)
        files = [each for each in content if isinstance(each, FileData)]
        return {"text": text, "data": data, "files": files}

    async def aclose(self) -> None:
        """From any event loop."""
        await background_loop.run(self._close_all())

    async def _close_all(self) -> None:
        for connection in self._open:
            connection.close()
        await asyncio.gather(*(each.holder for each in self._open), return_exceptions=True)

    async def _ask(
        self, address: ServerAddress, seconds: float, request: Callable[[Client], Awaitable[T]]
    ) -> T:
        """Sends a request again only if the server rejected it because its session was gone."""
        with suppress(_SessionGone):
            return await self._ask_once(address, seconds, request)
        return await self._ask_once(address, seconds, request)

    async def _ask_once(
        self, address: ServerAddress, seconds: float, request: Callable[[Client], Awaitable[T]]
    ) -> T:
        connection, server = await self._connection(address), f"The MCP server {address.name}"
        connection.users += 1
        try:
            client = await connection.client()
            async with asyncio.timeout(seconds):
                return await request(client)
        except TimeoutError:
            raise ToolError(
                f"{server} took over {duration(seconds)}. Raise the node's timeout to wait.",
                is_in_doubt=True,
            ) from None
        except Unauthorized:
            raise TokenRejected(address.name, oauth_token.get()) from None
        except MCPError as error:
            if is_session_gone(error):
                connection.retire()
                raise _SessionGone(f"{server} forgets each session as soon as it starts.") from None
            if error.code != types.CONNECTION_CLOSED:
                is_in_doubt = error.code in _OUTCOME_UNKNOWN
                raise ToolError(f"{server} refused: {error}", is_in_doubt=is_in_doubt) from None
            connection.retire()
            raise ToolError(f"{server} went away during the call.", is_in_doubt=True) from None
        finally:
            connection.release()

    async def _connection(self, address: ServerAddress) -> _Connection:
        if known := self._current.get(address):
            await known.close_if_lost()
        # Looked up again, as another caller may have connected meanwhile.
        if not (connection := self._current.get(address)) or connection.is_closing:
            connection = self._current[address] = new = _Connection(address)
            self._open.add(new)
            new.holder.add_done_callback(lambda _: self._open.discard(new))
        return connection


async def _check_result(client: Client, tool: str, result: types.CallToolResult) -> None:
    try:
        # The tool has run, so its result stands even if its schema can no longer be fetched.
        with suppress(MCPError):
            await client.session.validate_tool_result(tool, result)
    except RuntimeError as error:
        if not isinstance(error.__cause__, Unauthorized):
            raise ToolError(str(error), is_in_doubt=True) from None


def _described(tool: types.Tool) -> DescribedTool:
    description = (tool.description or "").strip()
    return DescribedTool(
        title=tool.title or "",
        description=description,
        parameters=tool.input_schema,
        result_schema=tool.output_schema,
        is_read_only=bool(tool.annotations and tool.annotations.read_only_hint),
    )


def _content(block: types.ContentBlock, tool: str) -> str | FileData:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.EmbeddedResource(resource=types.BlobResourceContents() as blob):
            name = unquote(urlsplit(blob.uri).path.rpartition("/")[2]) or tool
            return FileData(named_for(name, blob.mime_type or ""), b64decode(blob.blob))
        case types.ImageContent() | types.AudioContent():
            return FileData(named_for(tool, block.mime_type), b64decode(block.data))
        case types.ResourceLink(uri=uri):
            return str(uri)
        case _:
            return f"[{block.type} left out]"
