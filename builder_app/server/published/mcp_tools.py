"""Published workflows as MCP tools. No session is kept, so any server can take any request."""

from typing import Any

from fastapi import Response
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from builder_app import workspace
from builder_app.server.published import bodies
from builder_app.server.published.errors import from_refusal
from builder_app.server.published.rest import awaited
from builder_app.server.published.routes import MAX_BODY_BYTES
from builder_app.store.api_keys import ApiKey
from builder_app.template.inputs import as_inputs
from builder_app.template.jinja import to_json, to_text
from builder_app.template.problems import Refusal


class Exchange(Response):
    """One request, answered by the SDK with the tools that its key covers."""

    def __init__(self, key: ApiKey) -> None:
        super().__init__()
        self._key, self._publishing = key, workspace.current().publishing

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        server = Server("wayline", on_list_tools=self._list, on_call_tool=self._call)
        manager = StreamableHTTPSessionManager(
            server, stateless=True, max_request_body_size=MAX_BODY_BYTES
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    async def _list(self, context: Any, params: Any) -> types.ListToolsResult:
        served = self._publishing.releases.served(self._key.workflow)
        tools = [
            types.Tool(
                name=each.name,
                title=each.title,
                description=each.description or each.title,
                input_schema=each.inputs,
            )
            for each in map(bodies.Workflow.of, served)
        ]
        return types.ListToolsResult(tools=tools)

    async def _call(
        self, context: Any, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        """A refusal is the tool's result, so that the calling model can read it and do better."""
        try:
            served = self._publishing.releases.named(params.name, self._key.workflow)
            inputs = as_inputs(served.plan.fields, params.arguments or {})
            entry = await self._publishing.door.start(served, inputs, "mcp")
            run = await awaited(entry.run, None)
        except Refusal as refusal:
            error = from_refusal(refusal)
            pause = (error.headers or {}).get("Retry-After")
            return _result(
                f"{error} Try again in {pause} s." if pause else str(error), is_error=True
            )
        if run.status != "succeeded":
            return _result(run.shortfall(), is_error=True)
        only, *others = run.outputs.values() or [""]
        text = to_json(run.outputs) if others else to_text(only)
        return _result(text, structured_content=run.outputs)


def _result(text: str, **more: Any) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], **more)
