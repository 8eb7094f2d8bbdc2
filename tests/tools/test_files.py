"""Files to and from web services, code and MCP tools, for nodes and for agents."""

import asyncio
import json
from base64 import b64encode
from email import message_from_bytes

import pytest
from aiohttp import web

from builder_app.knowledge.readers.files import read_input
from builder_app.testing import replay
from builder_app.values.files import TAG, is_file
from tests.knowledge.documents import pdf, picture
from tests.nodes.agent.support import agent, answer, calling, finished
from tests.tools.mcp_server import DOT
from tests.tools.python.test_code import python, runtime  # noqa: F401
from tests.tools.support import add_server, step_of
from tests.workspace.test_files import flow, ran

PNG = picture()
PHOTO, NOTE = read_input("photo.png", PNG), read_input("請求書.txt", b"One\r\nTwo")


def serving(body, media_type, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda _: web.Response(body=body, headers={"Content-Type": media_type} | named)


async def got(workspace, url, kind="http", **more):
    return await step_of(workspace, {"kind": kind, "url": url, **more})


async def test_a_download_is_a_file_with_its_bytes_and_a_fitting_name(workspace, site):
    offered = "attachment; filename=\"r.json\"; filename*=UTF-8''..%2F%E8%AB%8B.json"
    gbk = "名,茶".encode("gbk")
    answers = {
        "chart.php": (PNG, "image/png", "chart.php.png", ""),
        "sloppy.png": (PNG, "text/plain", "sloppy.png", ""),
        "letter": (pdf("Dear Ann"), "application/pdf", "letter.pdf", "Dear Ann"),
        "rows": (gbk, "text/csv; charset=gb2312", "rows.csv", "名,茶"),
        "export": (b"[1]", "application/json", "請.json", "[1]"),
        "api.json": (b"[1]", "application/json", None, "[1]"),
        "words": (b"OK", "text/plain", None, "OK"),
    }
    for path, (body, media_type, name, text) in answers.items():
        more = {"Content_Disposition": offered} if path == "export" else {}
        site.pages[path] = serving(body, media_type, **more)
        output = (await got(workspace, f"{site.url}/{path}")).output
        assert (output["file"] and output["file"]["name"], output["text"]) == (name, text)
        if name:
            assert workspace.files.contents(output["file"]["hash"]) == body
            assert output["file"].get("text", "") == text


async def test_a_download_keeps_its_encoding_and_says_why_it_has_no_text(workspace, site):
    site.pages["a.csv"] = serving("名\n茶".encode("gbk"), "text/csv; charset=gb2312")
    site.pages["a.pdf"] = serving(pdf("Dear Ann", is_encrypted=True), "application/pdf")

    async def fetched(name, gives):
        node = json.dumps({"kind": "http", "url": f"{site.url}/{name}"})
        return await ran(workspace, flow(node, fields="", gives=gives))

    assert (await fetched("a.csv", "{{ a.file.rows }}")).outputs == {"out": [{"名": "茶"}]}
    (warning,) = (await fetched("a.pdf", "{{ a.text }}")).warnings
    assert "a.pdf: It cannot be read. It is encrypted." in warning


async def test_a_download_keeps_no_secret_and_is_replayed(workspace, site):
    workspace.secrets.set("KEY", "key-0123456789")
    site.pages["log.csv"] = serving(b"\xe9,key-0123456789", "text/csv; charset=latin1")
    node = json.dumps({"kind": "http", "url": f"{site.url}/log.csv"})
    run = await ran(workspace, flow(node, fields="", gives="{{ a.file }}"))
    assert workspace.files.contents(run.outputs["out"]["hash"]) == b"\xe9,[secret KEY]"
    events = [event.model_dump() async for _, event in workspace.runs.events(run.id)]
    assert (await asyncio.to_thread(replay, events)).outputs == run.outputs


@pytest.mark.parametrize("kind", ["http", "web_page"])
async def test_text_is_decoded_as_browsers_do_it(workspace, site, kind):
    pages = [
        ("<meta charset=koi8-r><p>Чай", "koi8-r", "text/html"),
        ("<p>①髙", "cp932", "text/html; charset=Windows-31J"),
        ("<p>镕基", "gbk", "text/html; charset=gb2312"),
        (
            "<meta http-equiv=content-type content='text/html;charset=gb2312'>镕基",
            "gbk",
            "text/html",
        ),
        ("<meta charset=koi8-r><p>Чай", "utf-8", "text/html; charset=utf-8"),
        ("“5 €”", "cp1252", "text/plain; charset=iso-8859-1"),
        ("Grüße", "utf-16", "text/plain; charset=latin1"),
        ("Grüße", "utf-8", "text/plain; charset=nonsense"),
        ('"<meta charset=koi8-r>Grüße"', "utf-8", "application/json"),
    ]
    for text, encoding, media_type in pages:
        site.pages["it"] = serving(text.encode(encoding), media_type)
        step = await got(workspace, f"{site.url}/it", kind)
        assert step.output["text"].endswith(text.rpartition(">")[2]), (media_type, step.error)


@pytest.mark.parametrize("kind", ["http", "web_page"])
async def test_an_address_is_sent_as_it_is_given(workspace, site, kind):
    signed = "/a%2Fb/%40%3a%7E//c,d;e?sig=x%2Fy%40z%3A%3D&to=a+b%20c&ids[]=1&flag"
    site.pages["go"] = lambda _: web.Response(status=302, headers={"Location": signed})
    await got(workspace, site.url + signed + "#part", kind)
    await got(workspace, f"{site.url}/go", kind)
    await step_of(workspace, {"kind": kind, "url": "{{ start.next }}"}, next=site.url + signed)
    await got(workspace, f"{site.url}/x/../é 100%?q=<é>", kind)
    tidied = "/%C3%A9%20100%25?q=%3C%C3%A9%3E"
    assert [heard["path"] for heard in site.seen] == [signed, "/go", signed, signed, tidied]
    await got(workspace, site.url + signed, query={"n": "1&2"})
    assert site.seen[-1]["path"] == f"{signed}&n=1%262"


async def test_uploads(workspace, site):
    bodies = []

    async def take(request):
        bodies.append((request.headers["Content-Type"], await request.read()))
        return web.Response()

    async def post(**content):
        node = json.dumps({"kind": "http", "method": "POST", "url": f"{site.url}/up", **content})
        template = flow(node, fields="it: {type: file, many: true}")
        return await ran(workspace, template, it=[PHOTO, NOTE])

    site.pages["up"] = take
    run = await post(files={"docs": "{{ start.it }}", "none": None}, form={"to": "Ann"})
    head, body = bodies.pop()
    message = message_from_bytes(f"Content-Type: {head}\r\n\r\n".encode() + body)
    assert [each.get_payload(decode=True) for each in message.get_payload()] == [
        b"Ann",
        PNG,
        NOTE.data,
    ]
    assert 'name="docs"; filename="請求書.txt"'.encode() in body
    assert b64encode(PNG).decode() not in str(run.steps["a"].tool_calls[0].arguments)
    await post(body="{{ start.it[0] }}")
    await post(body="Say {{ start.it[1] }}")
    assert bodies == [("image/png", PNG), ("text/plain; charset=utf-8", b"Say One\nTwo")]
    assert "files.a must be a file" in (await post(files={"a": "notes.txt"})).error


async def test_code_reads_bytes_and_makes_files(workspace, runtime):  # noqa: F811
    async def run(*lines):
        node = python(*lines, args={"it": "{{ start.it }}"}, runtime=runtime, effect="read")
        return (await ran(workspace, flow(json.dumps(node)), it=PHOTO)).steps["a"]

    step = await run(
        "made = [{'name': '../b.bin', 'bytes': it['bytes'][::-1]}, {**it, 'name': 'c.png'}]",
        "return {'keys': sorted(it), 'same': it, 'made': made, 'row': {'name': 'a', 'text': 'b'}}",
    )
    assert step.output["keys"] == ["bytes", "hash", "media_type", "name", "size"]
    assert (step.output["same"], step.output["row"]) == (PHOTO, {"name": "a", "text": "b"})
    made = {each["name"]: workspace.files.contents(each["hash"]) for each in step.output["made"]}
    assert made == {"b.bin": PNG[::-1], "c.png": PNG}
    assert all(map(is_file, step.output["made"]))
    assert TAG not in (await run("return {'seen': repr(it)}")).output["seen"]
    assert "To return a file" in (await run("return {'raw': b'1'}")).error
    assert "'total'" in (await run("return {'f': {'name': 'a', 'bytes': b'1', 'total': 3}}")).error


async def test_an_mcp_tools_files_are_kept_and_shown_to_an_agent(workspace, provider):
    await add_server(workspace)
    tool = {"kind": "mcp", "server": "shop", "tool": "catalogue"}
    output = (await step_of(workspace, tool)).output
    kept = {each["name"]: workspace.files.contents(each["hash"]) for each in output["files"]}
    assert kept == {"catalogue.gif": DOT, "price list.csv": b"tea,4"}
    assert output["text"] == "New this week"

    provider.script([calling(("look", {})), answer("Tea.")])
    run = await finished(workspace, agent({"look": tool}, calling="schema"))
    told = provider.requests[-1]["messages"][-1]["content"]
    assert told.endswith("[image: catalogue.gif]\n\nNew this week\n\n[file: price list.csv]\ntea,4")
    assert run.status == "succeeded"
    assert "is not known to see images" in run.warnings[0]
