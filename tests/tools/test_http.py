import asyncio
import gzip
import json
from email import message_from_bytes
from urllib.parse import parse_qs

from aiohttp import web

from builder_app.nodes.http import Http
from tests.engine.test_context import wired
from tests.harness import problems_in
from tests.knowledge.documents import picture
from tests.tools.support import step_of
from tests.workspace.test_files import flow

AWKWARD = 'He said "hi"\n& 請求書 #1/2?x={{ 7 }}+%41'


def get(url, **more):
    return {"kind": "http", "url": url, **more}


def redirect(to, status=302):
    return lambda _: web.Response(status=status, headers={"Location": to})


async def test_values_arrive_exactly_wherever_they_are_put(workspace, site):
    body = {"text": "{{ start.text }}", "list": "{{ start.list }}"}
    node = get("{{ start.base }}/a/{{ start.text }}?q={{ start.text }}", method="post", json=body)
    node |= {"query": {"n": "{{ start.list }}", "no": None}, "headers": {"X-Count": 3}}
    step = await step_of(workspace, node, base=site.url, text=AWKWARD, list=[1, True])
    heard = step.output["data"]
    assert json.loads(heard["body"]) == {"text": AWKWARD, "list": [1, True]}
    assert heard["query"] == [["q", AWKWARD], ["n", "1"], ["n", "true"]]
    assert heard["path"].partition("?")[0].count("/") == 2
    assert heard["headers"].items() >= {"X-Count": "3", "Content-Type": "application/json"}.items()

    node = get(site.url, method="PUT", form={"a": "{{ start.text }}"})
    heard = (await step_of(workspace, node, text=AWKWARD)).output["data"]
    assert parse_qs(heard["body"]) == {"a": [AWKWARD]}

    node = get(site.url, headers={"X": "{{ start.text }}"})
    assert "line break" in (await step_of(workspace, node, text=AWKWARD)).error
    step = await step_of(workspace, get(site.url + "/a/{{ start.id }}/b"), id="..")
    assert "would change the path" in step.error and len(site.seen) == 2


async def test_loopback_is_refused_unless_listed_also_by_name_and_after_a_redirect(
    workspace, site, sites
):
    unlisted = await sites()
    site.pages["go"] = redirect(unlisted.url)
    for url in (unlisted.url, f"http://localhost:{unlisted.port}", f"{site.url}/go"):
        assert "not a public address" in (await step_of(workspace, get(url))).error
    assert unlisted.seen == [] and len(site.seen) == 1


async def test_a_redirect_takes_nothing_to_another_site(workspace, site, sites):
    other = await sites()
    workspace.tool_setup.change(allowed_hosts=[site.host, other.host])
    site.pages |= {"near": redirect("/echo", 307), "far": redirect(other.url)}
    site.pages |= {"resend": redirect(other.url, 307), "loop": redirect("/loop")}
    site.pages["mail"] = redirect("mailto:nobody")

    async def post(page):
        node = get(f"{site.url}/{page}", method="POST", body="hi", headers={"X-Key": "k"})
        return await step_of(workspace, node | {"repeatable": True})

    near, far = (await post("near")).output["data"], (await post("far")).output["data"]
    assert (near["method"], near["body"], near["headers"]["X-Key"]) == ("POST", "hi", "k")
    assert (far["method"], far["body"], far["headers"].get("X-Key")) == ("GET", "", None)
    assert "a body is not sent on" in (await post("resend")).error and len(other.seen) == 1
    assert "more than 5 times" in (await post("loop")).error
    assert "starts with https://" in (await post("mail")).error


async def test_failures_name_their_cause_and_nothing_is_retried_unseen(workspace, site):
    packed = gzip.compress(bytes(6_000_000))
    site.pages |= {
        "big": lambda _: web.json_response(body=packed, headers={"Content-Encoding": "gzip"}),
        "slow": lambda _: asyncio.sleep(60),
        "drop": lambda request: request.transport.abort() or web.Response(),
        "gone": lambda _: web.json_response({"why": "moved"}, status=404),
        "latin": lambda _: web.Response(text="café", charset="latin-1"),
    }

    async def visit(page, **more):
        return await step_of(workspace, get(f"{site.url}/{page}", **more))

    assert "larger than 5 MB" in (await visit("big")).error
    assert "50 ms" in (await visit("slow", timeout=0.05)).error
    assert "broke" in (await visit("drop")).error
    assert [heard["path"] for heard in site.seen].count("/drop") == 1
    assert (await visit("gone")).error == '127.0.0.1 answered 404 Not Found: {"why": "moved"}'
    assert (await visit("gone", any_status=True)).output["status"] == 404
    assert (await visit("latin")).output.items() >= {"text": "café", "data": None}.items()


def test_the_checker_explains_a_request_that_cannot_be_sent():
    node = "{kind: http, url: example.org, json: {a: 1}, body: b}"
    problems = problems_in(wired(node))
    assert [p.setting for p in problems if p.node == "it"] == ["url", "body", "method"]


def test_json_that_is_typed_as_text_is_not_sent_as_a_string():
    def is_refused(body):
        node = get("https://example.com", method="POST", json=body)
        return any("one quoted string" in message for _, message in Http.faults(node))

    assert all(map(is_refused, ['{"cents": {{ a.n }}}', ' {\n "a": 1}', '["a"]', "[{{ a.n }}]"]))
    assert not any(map(is_refused, ["{{ a.data }}", '{{ {"a": 1} }}', "open", {"a": '{"b": 1}'}]))


async def test_a_form_is_multipart_if_its_header_says_so(workspace, site):
    form = {"text": "{{ start.text }}", 'a "list"': [1, 2]}
    node = get(site.url, method="POST", form=form, headers={"content-type": "multipart/form-data"})
    await step_of(workspace, node, text=AWKWARD)
    (heard,) = site.seen
    (type,) = (value for name, value in heard["headers"].items() if name.lower() == "content-type")
    message = message_from_bytes(f"Content-Type: {type}\r\n\r\n{heard['body']}".encode())
    fields = [
        (part.get_param("name", header="content-disposition"), part.get_payload(decode=True))
        for part in message.get_payload()
    ]
    assert fields == [("text", AWKWARD.encode()), ('a "list"', b"1"), ('a "list"', b"2")]


async def test_a_multipart_form_uploads_files_and_json_describes_them(workspace, site, tmp_path):
    (photo := tmp_path / "my receipt.png").write_bytes(picture())
    uploads = []

    async def upload(request):
        head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
        (part,) = message_from_bytes(head + await request.read()).get_payload()
        uploads.append(
            (part.get_filename(), part.get_content_type(), part.get_payload(decode=True))
        )
        return web.Response()

    site.pages["upload"] = upload
    headers, body = {"Content-Type": "multipart/form-data"}, {"photo": "{{ start.it }}"}
    as_form = get(f"{site.url}/upload", method="POST", form=body, headers=headers)
    template = flow(json.dumps(as_form), json.dumps(get(site.url, method="POST", json=body)))
    run = await workspace.runs.wait(await workspace.runs.start(template, {"it": photo}))
    assert uploads == [("my receipt.png", "image/png", photo.read_bytes())]
    assert run.steps["a"].tool_calls[0].arguments["form"] == {
        "photo": run.inputs["it"] | {"base64": None}
    }
    described = json.loads(site.seen[1]["body"])["photo"]
    assert described.keys() == {"name", "media_type", "size", "hash"}
