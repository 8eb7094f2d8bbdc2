"""Connections to MCP servers. They belong to one event loop, so use this on the background one.

A connection is kept between calls, since servers are slow to start and many hold state.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO, Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from builder_app.services import ToolError
from builder_app.template.json_text import parse_json
from builder_app.tools.mcp.servers import McpServer, McpTool, filled_in

START_SECONDS = 60
"""Long, since a package runner may first download the server."""
CALL_SECONDS = 60
IDLE_SECONDS = 300
TRUSTED_SECONDS = 2
"""After so long unused, a connection is tried out first: a call itself is never sent twice."""
MAX_TOOLS = 500

# The SDK logs what it cannot parse, secrets and all.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)


@dataclass(frozen=True, repr=False)
class Launch:
    """How to reach a server, with the secrets filled in. A change of any makes a new connection."""

    name: str
    is_remote: bool
    words: tuple[str, ...]
    variables: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, name: str, server: McpServer, secrets: Mapping[str, str]) -> "Launch":
        words = tuple(filled_in(word, secrets) for word in server.words())
        variables = tuple((k, filled_in(v, secrets)) for k, v in server.variables.items())
        return cls(name, server.is_remote, words, variables)


class _Connection:
    """The SDK must be entered and left by one task, so a task holds it for the callers."""

    def __init__(self, launch: Launch) -> None:
        self.launch, self.users = launch, 0
        self.is_closing = False
        self._loop = asyncio.get_running_loop()
        self._last_used = self._loop.time()
        self._ready: asyncio.Future[Client | str] = self._loop.create_future()
        self._wake = asyncio.Event()
        self.holder = asyncio.create_task(self._hold())

    async def client(self) -> Client:
        outcome = await asyncio.shield(self._ready)
        if isinstance(outcome, str):
            raise ToolError(f"The MCP server {self.launch.name} cannot be reached. {outcome}")
        return outcome

    async def close_if_lost(self) -> None:
        if self.is_closing or self.users or self._loop.time() - self._last_used < TRUSTED_SECONDS:
            return
        try:
            async with asyncio.timeout(START_SECONDS):
                await (await self.client()).list_tools(cache_mode="bypass")
        except Exception:
            self.close()

    def release(self) -> None:
        self.users -= 1
        self._last_used = self._loop.time()

    def close(self) -> None:
        self.is_closing = True
        self._wake.set()
        if not self._ready.done():
            self.holder.cancel()

    async def _hold(self) -> None:
        statuses, reason = list[int](), "It was stopped."
        with TemporaryFile("w+", errors="replace") as errors:
            try:
                async with (
                    asyncio.timeout(START_SECONDS) as limit,
                    _connected(self.launch, errors, statuses) as client,
                ):
                    limit.reschedule(None)
                    self._ready.set_result(client)
                    await self._until_idle()
                    self.is_closing = True
            except Exception as error:
                errors.seek(0)
                reason = _why(self.launch, error, errors.read(), statuses)
            finally:
                self.is_closing = True
                if not self._ready.done():
                    self._ready.set_result(reason)

    async def _until_idle(self) -> None:
        while not self.is_closing and (
            self.users or self._loop.time() - self._last_used < IDLE_SECONDS
        ):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), IDLE_SECONDS / 10)


class Clients:
    def __init__(self) -> None:
        self._open: dict[Launch, _Connection] = {}

    async def tools(self, launch: Launch) -> dict[str, McpTool]:
        found: dict[str, McpTool] = {}
        async with self._using(launch, CALL_SECONDS) as client:
            cursor = None
            while len(found) <= MAX_TOOLS:
                page = await client.list_tools(cursor=cursor, cache_mode="bypass")
                found |= {tool.name: _described(tool) for tool in page.tools}
                if not (cursor := page.next_cursor):
                    return found
        raise ToolError(f"The MCP server {launch.name} has more than {MAX_TOOLS} tools.")

    async def call(
        self, launch: Launch, tool: str, arguments: dict[str, Any], seconds: float | None
    ) -> dict[str, Any]:
        async with self._using(launch, seconds or CALL_SECONDS) as client:
            result = await client.call_tool(tool, arguments)
        text = "\n\n".join(map(_as_text, result.content))
        if result.is_error:
            raise ToolError(text or f"{tool} failed, and did not say why.")
        data = result.structured_content
        if data is None:
            with suppress(ValueError):
                data = parse_json(text)
        return {"text": text, "data": data}

    async def aclose(self) -> None:
        for connection in self._open.values():
            connection.close()
        await asyncio.gather(*(c.holder for c in self._open.values()), return_exceptions=True)

    @asynccontextmanager
    async def _using(self, launch: Launch, seconds: float) -> AsyncIterator[Client]:
        if known := self._open.get(launch):
            await known.close_if_lost()
        # Looked up again, as another caller may have connected meanwhile.
        if not (connection := self._open.get(launch)) or connection.is_closing:
            connection = self._open[launch] = _Connection(launch)
        connection.users += 1
        try:
            client = await connection.client()
            async with asyncio.timeout(seconds):
                yield client
        except TimeoutError:
            raise ToolError(
                f"The MCP server {launch.name} took over {seconds:g} s. "
                "Raise the node's timeout to wait."
            ) from None
        except MCPError as error:
            if error.code != types.CONNECTION_CLOSED:
                raise ToolError(f"The MCP server {launch.name} refused: {error}") from None
            connection.close()
            raise ToolError(f"The MCP server {launch.name} went away during the call.") from None
        finally:
            connection.release()


@asynccontextmanager
async def _connected(launch: Launch, errors: IO[str], statuses: list[int]) -> AsyncIterator[Client]:
    async def note(response: httpx2.Response) -> None:
        statuses.append(response.status_code)

    (first, *rest), variables = launch.words, dict(launch.variables)
    async with AsyncExitStack() as held:
        if launch.is_remote:
            timeout = httpx2.Timeout(None, connect=10)
            http = httpx2.AsyncClient(
                headers=variables, timeout=timeout, event_hooks={"response": [note]}
            )
            transport = streamable_http_client(
                first, http_client=await held.enter_async_context(http)
            )
        else:
            # Of Wayline's own environment, the SDK passes on only PATH, HOME and the like.
            program = StdioServerParameters(command=first, args=rest, env=variables)
            transport = stdio_client(program, errors)  # pyright: ignore[reportArgumentType]
        yield await held.enter_async_context(Client(transport))


def _why(launch: Launch, error: BaseException, printed: str, statuses: list[int]) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if statuses and statuses[-1] >= 400:
        advice = "Check its key." if statuses[-1] in (401, 403) else "Most addresses end in /mcp."
        return f"It answered with status {statuses[-1]}. {advice}"
    if isinstance(error, FileNotFoundError):
        return f"There is no program {launch.words[0]}. Install it, or give its full path."
    if isinstance(error, httpx2.ConnectError):
        return f"No connection could be made to its address: {error}"
    if isinstance(error, TimeoutError):
        return f"It did not answer in {START_SECONDS} s."
    last = printed.strip()
    return f"It printed: {last}" if last else f"It does not seem to speak MCP: {error}"


def _described(tool: types.Tool) -> McpTool:
    description = (tool.description or "").strip()
    return McpTool(title=tool.title or "", description=description, parameters=tool.input_schema)


def _as_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink(uri=uri):
            return str(uri)
        case _:
            return f"[{block.type} left out]"
