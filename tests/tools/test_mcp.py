import asyncio
import os
import shlex
import socket
import sys

import pytest
import uvicorn
from starlette.responses import Response

from builder_app.engine.offered import OfferedTool
from builder_app.template.problems import InvalidTemplate, Refusal
from builder_app.tools.mcp.arguments import coerced, form_schema
from builder_app.tools.mcp.servers import McpServer
from builder_app.ui.editor.forms.shapes import shape_from
from tests.tools.mcp_server import build
from tests.tools.support import MCP_COMMAND, step_of

TOKEN = "tok-0123456789"


def call(tool, server="shop", **arguments):
    return {"kind": "mcp", "server": server, "tool": tool, "arguments": arguments}


async def test_a_stdio_server_from_set_up_to_shut_down(workspace, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    server = await workspace.tool_setup.add_server("shop", MCP_COMMAND, f"SHOP_TOKEN={TOKEN}")
    assert server.variables == {"SHOP_TOKEN": "{{ secrets.MCP_SHOP_SHOP_TOKEN }}"}

    step = await step_of(workspace, call("quote", item="{{ start.n }}", count="3"), n=7)
    assert step.output["data"] == {"item": "7", "total": 12}
    assert "no unicorns" in (await step_of(workspace, call("quote", item="unicorn"))).error
    first = (await step_of(workspace, call("whoami"))).output["data"]
    assert (first["SHOP_TOKEN"], first["OPENAI_API_KEY"]) == ("[secret MCP_SHOP_SHOP_TOKEN]", None)

    assert "0.1" in (await step_of(workspace, call("stall") | {"timeout": 0.1})).error
    assert (await step_of(workspace, call("whoami"))).output["data"] == first
    assert "went away" in (await step_of(workspace, call("stall", crash=True))).error
    second = (await step_of(workspace, call("whoami"))).output["data"]
    assert second["pid"] != first["pid"]

    mistakes = {
        "Did you mean 'shop'": call("quote", server="shp"),
        "Did you mean 'quote'": call("quota"),
        "(?s)needs 'item'.*Did you mean 'item'": call("quote", itme="tea"),
        "no setting 'command'": call("whoami") | {"command": "anything"},
    }
    for message, node in mistakes.items():
        with pytest.raises(InvalidTemplate, match=message):
            await step_of(workspace, node)

    kind = workspace.catalogue["mcp"]
    offered = OfferedTool("quote", kind, call("quote", count=2))
    assert offered.description == "Work out what an order costs."
    assert list(offered.parameters["properties"]) == ["item", "speed", "gift"]
    assert (
        shape_from(kind.form_schemas(call("whoami"))["arguments"], "")
        .fields["tree"]
        .fields["label"]
    )

    await workspace.aclose()
    if sys.platform != "win32":
        with pytest.raises(ProcessLookupError):
            os.getpgid(second["pid"])


@pytest.fixture
async def remote():
    """The URL of the same server over HTTP, which wants a token."""
    app = build().streamable_http_app()

    async def guarded(scope, receive, send):
        is_known = (b"authorization", f"Bearer {TOKEN}".encode()) in scope.get("headers", ())
        answer = app if is_known or scope["type"] != "http" else Response(status_code=401)
        await answer(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        config = uvicorn.Config(guarded, log_config=None, timeout_graceful_shutdown=0.1)
        server = uvicorn.Server(config)
        serving = asyncio.create_task(server.serve([listener]))
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        server.should_exit = True
        await serving


async def test_an_http_server_with_a_token(remote, workspace):
    setup = workspace.tool_setup
    with pytest.raises(Refusal, match="status 401"):
        await setup.add_server("shop", remote, "Authorization: Bearer wrong-token")
    assert not (setup.load().servers or workspace.secrets.names())
    await setup.add_server("shop", remote, f"Authorization: Bearer {TOKEN}")
    assert TOKEN not in setup.load().model_dump_json()
    steps = [step_of(workspace, call("quote", item="tea", count=n)) for n in (1, 2, 3)]
    assert [s.output["data"]["total"] for s in await asyncio.gather(*steps)] == [4, 8, 12]


async def test_a_server_that_cannot_start_says_why(workspace, tmp_path):
    dying = shlex.join([sys.executable, "-c", "import os; exit('Bad ' + os.environ['KEY'])"])
    with pytest.raises(Refusal, match=r"It printed: Bad \[secret MCP_A_KEY\]"):
        await workspace.tool_setup.add_server("a", dying, f"KEY={TOKEN}")
    with pytest.raises(Refusal, match="There is no program"):
        await workspace.tool_setup.add_server("a", shlex.quote(str(tmp_path / "absent")))


def test_variables_are_read_as_people_paste_them():
    typed = '\ufeffexport A="x y"\r\n\r\n# note\r\n X-Team : a=b \r\nEMPTY='
    server = McpServer.typed(" run 'a b' --key={{ secrets.K }} ", typed)
    assert server.variables == {"A": "x y", "X-Team": "a=b", "EMPTY": ""}
    assert server.words() == ["run", "a b", "--key={{secrets.K}}"]
    for target, variables in (("", ""), ("run 'a", ""), ("run", "just words")):
        with pytest.raises(Refusal):
            McpServer.typed(target, variables)


def test_any_schema_gives_a_form():
    odd = {"a": True, "b": {"type": ["integer", "null"]}, "c": {"$ref": "#/nowhere"}}
    odd |= {"d": {"$ref": "#"}, "e": {"type": "array", "items": [1]}, "f": {"description": 3}}
    schema = {"type": "object", "properties": odd}
    widgets = [field.widget for field in shape_from(form_schema(schema), "").fields.values()]
    assert widgets == ["value", "number", "value", "object", "value", "value"]
    given = {"b": "2", "d": {"b": "x"}, "e": "[1]"}
    assert coerced(given, schema) == {"b": 2, "d": {"b": "x"}, "e": [1]}
