import asyncio
import os
import shlex
import sys

import pytest

from builder_app.connections.mcp import McpServer
from builder_app.engine.tool_calls.model_tools import OfferedTool
from builder_app.template.problems import InvalidTemplate, Refusal
from builder_app.tools.described import coerced, form_fields
from builder_app.tools.mcp import client
from builder_app.tools.mcp.servers import read_variables, words_of
from builder_app.ui.editor.forms.shapes import shape_from
from builder_app.values.value_type import TEXT, record_of
from tests.tools.mcp_remote import TOKEN
from tests.tools.mcp_remote import remote as remote
from tests.tools.support import MCP_COMMAND, add_server, step_of


def call(tool, server="shop", **arguments):
    return {"kind": "mcp", "server": server, "tool": tool, "arguments": arguments}


async def test_a_stdio_server_from_set_up_to_shut_down(workspace, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    server = await add_server(workspace, MCP_COMMAND, f"SHOP_TOKEN={TOKEN}")
    assert server.variables == "SHOP_TOKEN={{ saved.SHOP_TOKEN }}"

    step = await step_of(workspace, call("quote", item="{{ start.n }}", count="3"), n=7)
    assert step.output["data"] == {"item": "7", "total": 12}
    assert workspace.catalogue["mcp"].outputs(call("stall"))["data"] == record_of({"result": TEXT})
    assert "no unicorns" in (await step_of(workspace, call("quote", item="unicorn"))).error
    first = (await step_of(workspace, call("whoami"))).output["data"]
    assert (first["SHOP_TOKEN"], first["OPENAI_API_KEY"]) == ("[secret of shop]", None)

    assert "100 ms" in (await step_of(workspace, call("stall") | {"timeout": 0.1})).error
    assert (await step_of(workspace, call("whoami"))).output["data"] == first
    assert "went away" in (await step_of(workspace, call("stall", crash=True))).error
    second = (await step_of(workspace, call("whoami"))).output["data"]
    assert second["pid"] != first["pid"]
    # Saving it again starts the program anew, whose code may have gained a tool.
    await add_server(workspace, MCP_COMMAND, f"SHOP_TOKEN={TOKEN}")
    third = (await step_of(workspace, call("whoami"))).output["data"]
    assert third["pid"] != second["pid"]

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
        for gone in (second, third):
            with pytest.raises(ProcessLookupError):
                os.getpgid(gone["pid"])


async def test_an_http_server_with_a_token(remote, workspace):
    with pytest.raises(Refusal, match="status 401"):
        await add_server(workspace, remote.url, "Authorization: Bearer wrong-token")
    with pytest.raises(Refusal, match=r"status 404\. Most addresses end in /mcp or /sse"):
        await add_server(workspace, f"{remote.url}x", f"Authorization: Bearer {TOKEN}")
    assert not workspace.connections.summaries()
    await add_server(workspace, remote.url, f"Authorization: Bearer {TOKEN}")
    assert TOKEN not in str(workspace.connections.summaries())
    steps = [step_of(workspace, call("quote", item="tea", count=n)) for n in (1, 2, 3)]
    assert [s.output["data"]["total"] for s in await asyncio.gather(*steps)] == [4, 8, 12]


async def test_a_lost_session_is_begun_again_and_each_call_is_made_once(
    remote, workspace, monkeypatch
):
    monkeypatch.setattr(client, "TRUSTED_SECONDS", 600)
    await add_server(workspace, remote.url, f"Authorization: Bearer {TOKEN}")
    remote.forget_sessions()
    steps = [step_of(workspace, call("quote", item="tea", count=n)) for n in (1, 2, 3)]
    assert [s.output["data"]["total"] for s in await asyncio.gather(*steps)] == [4, 8, 12]
    remote.is_forgetful = True
    assert "forgets each session" in (await step_of(workspace, call("whoami"))).error
    assert remote.calls == 3


async def test_a_server_that_cannot_start_says_why(workspace, tmp_path):
    dying = shlex.join([sys.executable, "-c", "import os; exit('Bad ' + os.environ['KEY'])"])
    with pytest.raises(Refusal, match=r"It printed: Bad \[secret of shop\]"):
        await add_server(workspace, dying, f"KEY={TOKEN}")
    with pytest.raises(Refusal, match="There is no program"):
        await add_server(workspace, shlex.quote(str(tmp_path / "absent")))


def test_variables_are_read_as_people_paste_them(workspace):
    typed = '\ufeffexport A="x y"\r\n\r\n# note\r\n X-Team : a=b \r\nEMPTY='
    server = McpServer(target=" run 'a b' --key={{ secrets.K }} ", variables=typed)
    assert read_variables(server.variables) == {"A": "x y", "X-Team": "a=b", "EMPTY": ""}
    assert words_of(server.target) == ["run", "a b", "--key={{secrets.K}}"]
    for target, variables in (("", ""), ("run 'a", ""), ("run", "just words")):
        with pytest.raises(Refusal):
            workspace.connections.save("a", "mcp", {"target": target, "variables": variables})


def test_a_key_in_an_address_or_a_command_is_encrypted_and_kept_only_for_that_one(workspace):
    connections = workspace.connections
    for target, name in {
        "https://example.com/mcp?team=sales-team&api_key=%s#top": "API_KEY",
        "https://me:%s@example.com/mcp": "URL_PASSWORD",
        "run --key-file=/etc/long/path --token %s --use-key --verbosely": "TOKEN",
    }.items():
        connections.save("a", "mcp", {"target": target % TOKEN})
        shown = connections.summary("a").settings["target"]
        assert shown == target % f"{{{{ saved.{name} }}}}"
        assert connections.change("a", {"target": shown}).connection.hidden_values() == [TOKEN]
        with pytest.raises(Refusal, match="Type the key again"):
            connections.change("a", {"target": f"{shown}2"})


def test_any_schema_gives_a_form():
    odd = {"a": True, "b": {"type": ["integer", "null"]}, "c": {"$ref": "#/nowhere"}}
    odd |= {"d": {"$ref": "#"}, "e": {"type": "array", "items": [1]}, "f": {"description": 3}}
    schema = {"type": "object", "properties": odd}
    form = shape_from({"properties": form_fields(schema)}, "")
    widgets = [field.widget for field in form.fields.values()]
    assert widgets == ["value", "number", "value", "object", "value", "value"]
    given = {"b": "2", "d": {"b": "x"}, "e": "[1]"}
    assert coerced(given, schema) == {"b": 2, "d": {"b": "x"}, "e": [1]}
