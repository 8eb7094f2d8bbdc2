import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from builder_app.store.publications import Limits
from tests.published.samples import GREET, NAP, bearer, publish


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_official_client_lists_and_calls_the_tools_of_its_key(workspace, url, mode):
    id, _ = publish(workspace, GREET), publish(workspace, NAP)
    workspace.publishing.releases.limit(id, Limits(per_minute=1))
    headers = bearer(workspace.publishing.keys.create("assistant", id))
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
    ):
        (tool,) = (await client.list_tools()).tools
        assert (tool.name, tool.description) == ("greet", "Says hello.")
        assert tool.input_schema["properties"]["times"] == {"type": "number", "default": 1}
        result = await client.call_tool("greet", {"who": "Ada"})
        assert result.content[0].text == "Hello, Ada"
        assert result.structured_content == {"greeting": "Hello, Ada"}
        for name, arguments, words in (
            ("greet", {}, "'who' (text) is required"),
            ("nap", {}, "No workflow"),
            ("greet", {"who": "Bo"}, "Try again in"),
        ):
            refused = await client.call_tool(name, arguments)
            assert refused.is_error and words in refused.content[0].text
    assert [run.origin for run in workspace.runs.list()] == ["mcp"]
