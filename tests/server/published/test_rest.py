import asyncio
import json
import re
import subprocess

import pytest

from builder_app.server import published
from builder_app.server.published import unknown
from builder_app.server.published.routes import MAX_BODY_BYTES
from builder_app.store.publishing.tickets import Tickets
from builder_app.template.analysis.overview import Analysis
from builder_app.template.files.read_write import write_text
from builder_app.template.problems import InvalidTemplate, Refusal
from builder_app.testing import Reply
from tests.docs.pages import examples
from tests.engine.tool_calls.shop import ordering, post
from tests.server.published.samples import (
    ASK,
    GREET,
    NAP,
    REVIEW,
    bearer,
    edit,
    fault,
    publish,
    save,
    start,
)

OUTER = """
name: Outer
nodes:
  start: {kind: input}
  inner: {kind: subflow, workflow: Greet, inputs: {who: Ada}}
  done: {kind: output, values: {said: "{{ inner.greeting }}"}}
edges: [{from: start, to: inner}, {from: inner, to: done}]
"""


async def stream(api, run, **headers):
    text = (await api.get(f"/runs/{run}/events", headers=headers)).text
    messages = [
        dict(line.split(": ", 1) for line in m.split("\n")) for m in text.strip().split("\n\n")
    ]
    return [(each.get("id"), each["event"], json.loads(each["data"])) for each in messages]


async def test_the_manuals_request_gets_the_manuals_answer(workspace, url, key, monkeypatch):
    publish(workspace, GREET)
    monkeypatch.setenv("WAYLINE_API_KEY", key)
    (request,), (shown,) = (
        examples("production/publishing.md", "sh"),
        examples("production/publishing.md", "json"),
    )
    command = request.replace("http://127.0.0.1:3100", f"--silent --noproxy '*' {url}")
    answer = json.loads(await asyncio.to_thread(subprocess.check_output, command, shell=True))
    varying = {name: answer[name] for name in ("run", "seconds")}
    assert answer == json.loads(shown) | varying | {"inputs": {"who": "Ada", "times": 1}}


async def test_a_workflow_has_a_schema_of_its_outputs(workspace, api):
    save(workspace, GREET)
    publish(workspace, OUTER)
    assert (await api.get("/workflows/outer")).json()["output_schema"] == {
        "type": "object",
        "properties": {"said": {"type": ["string", "null"]}},
    }


@pytest.mark.both_databases
async def test_a_release_is_frozen_with_its_sub_workflows_and_can_be_rolled_back(workspace, api):
    async def said():
        return (await start(api, "outer")).json()["outputs"]["said"]

    releases = workspace.publishing.releases
    inner, outer = save(workspace, GREET), publish(workspace, OUTER)
    edit(workspace, inner, GREET.replace("Hello", "Hi"))
    draft = Analysis(workspace.workflows.get(outer).template, workspace.catalogue)
    workspace.pins.set(outer, draft, "inner", {"greeting": "Pinned"})
    assert (await said(), releases.of_draft(outer)) == ("Hello, Ada", None)
    assert releases.publish(outer).release == releases.publish(outer).release == 2
    assert await said() == "Hi, Ada"

    edit(workspace, outer, OUTER.replace("inner.greeting", "inner.nothing"))
    with pytest.raises(InvalidTemplate):
        releases.publish(outer)
    workspace.workflows.delete(inner)
    releases.serve(outer, 1)
    assert await said() == "Hello, Ada"
    assert {(run.origin, run.version) for run in workspace.runs.list(workflow=outer)} == {
        ("rest", 1)
    }

    releases.withdraw(outer)
    assert fault(await start(api, "outer")) == (404, "not_found")
    releases.serve(outer, 2)
    workspace.workflows.delete(outer)
    assert fault(await start(api, "outer")) == (404, "not_found")
    workspace.workflows.restore(outer)
    assert await said() == "Hi, Ada"


def test_names_suit_urls_and_tools(workspace):
    releases = workspace.publishing.releases
    titles = ["Crème Brûlée / 2", "Greet", "GREET!", "請求書の確認"]
    ids = [publish(workspace, GREET.replace("Greet", title)) for title in titles]
    assert [releases.of(id).name for id in ids] == [
        "creme-brulee-2",
        "greet",
        "greet-2",
        "workflow",
    ]
    for name, cause in (("greet", "Another workflow"), ("a b", "up to 64")):
        with pytest.raises(Refusal, match=cause):
            releases.rename(ids[3], name)
    releases.rename(ids[3], " Invoices ")
    assert releases.named("invoices").plan.template.name == "請求書の確認"


async def test_every_keyed_route_refuses_a_missing_wrong_or_revoked_key(workspace, api, url, home):
    keys, id = workspace.publishing.keys, publish(workspace, GREET)
    revoked = keys.create("old", id)
    assert (await start(api, "greet", {"who": "A"}, headers=bearer(revoked))).status_code == 200
    assert not any(revoked.encode() in file.read_bytes() for file in home.glob("wayline.db*"))
    keys.revoke(keys.covering(id)[-1].id)
    routes = [route for router in (*published.WITH_KEY, unknown.router) for route in router.routes]
    assert len(routes) >= 9
    for route in routes:
        for header in ("", "Bearer", "Bearer wl_nope", f"Bearer {revoked}"):
            address = url + re.sub(r"\{\w+\}", "greet", route.path)
            response = await api.request(
                min(route.methods), address, headers={"Authorization": header}
            )
            assert fault(response) == (401, "invalid_api_key"), route.path


async def test_a_mistyped_request_is_told_its_mistake_and_not_to_sign_in(workspace, api, url):
    publish(workspace, GREET)
    for method, path, advice in (
        ("GET", "/api/v1/workflows/greet/runs", "openapi.json"),
        ("POST", "/v1/responses", "/v1/chat/completions"),
        ("GET", "/hooks/greet/issues", "takes POST"),
    ):
        response = await api.request(method, url + path)
        assert fault(response) == (404, "not_found")
        assert advice in response.text
    assert "no field 'who'" in (await api.post("/workflows/greet/runs", json={"who": "A"})).text
    assert (await api.get(f"{url}/api/v1x")).status_code == 401


async def test_a_key_reaches_only_its_workflow_and_scopes_and_no_drafts(workspace, api):
    greet, _ = publish(workspace, GREET), publish(workspace, NAP)
    keys = workspace.publishing.keys
    own, runner = bearer(keys.create("own", greet)), bearer(keys.create("runner", None, ["run"]))
    other = (await start(api, "nap", {"seconds": 0})).json()["run"]
    mine = (await start(api, "greet", {"who": "Ada"}, headers=own)).json()["run"]
    draft = await workspace.runs.start(
        workspace.workflows.get(greet).template, {"who": "B"}, workflow=greet
    )
    assert [each["run"] for each in (await api.get("/runs", headers=own)).json()["runs"]] == [mine]
    listed = (await api.get("/workflows", headers=own)).json()["workflows"]
    assert [each["name"] for each in listed] == ["greet"]
    assert listed[0]["inputs"]["required"] == ["who"]
    for path in (f"/runs/{other}", f"/runs/{other}/events", f"/runs/{draft}", f"/runs/{mine[:20]}"):
        assert fault(await api.get(path, headers=own)) == (404, "not_found")
    assert fault(await api.post(f"/runs/{other}/cancel", headers=own)) == (404, "not_found")
    assert fault(await start(api, "nap", headers=own)) == (404, "not_found")
    assert fault(await api.get(f"/runs/{mine}", headers=runner)) == (403, "missing_scope")
    assert (await api.post(f"/runs/{mine}/cancel", headers=runner)).json()["outputs"] == {}
    decision = {"step": "x", "approve": True}
    assert (await api.post(f"/runs/{mine}/answers", json=decision, headers=own)).status_code == 403


async def test_a_change_to_a_sub_workflows_variable_makes_a_new_release(workspace, api):
    greet = GREET.replace("Hello,", "{{ vars.word }},") + "vars: {word: {default: Hello}}"
    releases = workspace.publishing.releases
    inner, outer = save(workspace, greet), publish(workspace, OUTER)
    edit(workspace, inner, greet.replace("Hello", "Hi"))
    assert releases.of_draft(outer) is None
    releases.publish(outer)
    assert (await start(api, "outer")).json()["outputs"] == {"said": "Hi, Ada"}


@pytest.mark.both_databases
async def test_submit_poll_list_and_cancel(workspace, api):
    publish(workspace, NAP)
    short, long = [await start(api, "nap", {"seconds": s}, wait=0) for s in (0.2, 30)]
    assert (long.status_code, long.json()["status"]) == (202, "running")
    polled = await api.get(short.headers["Location"].removeprefix("/api/v1"), params={"wait": 30})
    assert polled.json()["outputs"] == {"slept": 0.2}
    id = long.json()["run"]
    assert (await api.get(f"/runs/{id}?wait=0.05")).json()["status"] == "running"
    first = (await api.get("/runs?limit=1&workflow=nap")).json()
    second = (await api.get(f"/runs?limit=1&before={first['next']}")).json()
    assert (first["runs"][0]["run"], first["runs"][0]["workflow"]) == (id, "nap")
    assert (second["runs"][0]["status"], second["next"]) == ("succeeded", None)
    assert (await api.post(f"/runs/{id}/cancel")).json()["status"] == "cancelled"


@pytest.mark.both_databases
async def test_an_idempotency_key_starts_one_run(workspace, api):
    publish(workspace, GREET)
    once = {"Idempotency-Key": "order 7"}
    assert fault(await start(api, "greet", {}, headers=once)) == (422, "invalid_inputs")
    sent = await asyncio.gather(
        *(start(api, "greet", {"who": "A"}, headers=once) for _ in range(6))
    )
    Tickets(workspace.database).tidy()
    sent.append(await start(api, "greet", {"who": "A"}, headers=once))
    assert {each.json()["run"] for each in sent} == {run.id for run in workspace.runs.list()}
    assert {each.json()["outputs"]["greeting"] for each in sent} == {"Hello, A"}
    assert sum("Idempotent-Replayed" not in each.headers for each in sent) == 1
    assert fault(await start(api, "greet", {"who": "B"}, headers=once)) == (422, "key_reused")


async def test_events_go_on_from_the_last_event_id_and_hold_no_prompt(workspace, api, provider):
    publish(workspace, ASK)
    provider.script(Reply(["one", " t", "wo"]))
    run = (await start(api, "ask", {"query": "one two"}, wait=0)).json()["run"]
    events = await stream(api, run)
    assert "".join(data["text"] for _, kind, data in events if kind == "text_streamed") == "one two"
    assert (events[-1][1], events[-1][2]["outputs"]) == ("end", {"answer": "one two"})
    assert "secret recipe" not in str(events)
    assert await stream(api, run, **{"Last-Event-ID": events[2][0]}) == events[3:]


@pytest.mark.parametrize(("draft", "edited"), [("3", "four"), ({"to": ["a"]}, {"to": ["b"]})])
async def test_an_approval_is_answered_with_an_edit(workspace, api, draft, edited):
    publish(workspace, REVIEW)
    waiting = await start(api, "review", {"draft": draft})
    (question,) = waiting.json()["questions"]
    assert (waiting.status_code, question["step"], question["value"]) == (202, "check", draft)
    address = f"/runs/{waiting.json()['run']}/answers?wait=30"
    decision = {"step": "check", "approve": True, "value": edited, "comment": "Fine"}
    if isinstance(draft, dict):
        assert fault(await api.post(address, json=decision | {"value": [1]})) == (
            422,
            "invalid_answer",
        )
    assert (await api.post(address, json=decision)).json()["outputs"] == {
        "sent": edited,
        "note": "Fine",
    }
    assert fault(await api.post(address, json=decision)) == (409, "not_asked")


async def test_bad_requests_are_told_why_and_start_nothing(workspace, api):
    publish(workspace, GREET)
    as_json = {"Content-Type": "application/json"}
    for body, headers, status, words in [
        (b'{"inputs": {"woh": "A"}}', as_json, 422, "Did you mean 'who'"),
        (b'{"inputs": {"who": "A", "times": NaN}}', as_json, 422, "'times'"),
        (b'{"inputs": {"who": "\\ud800", "\\ud800": 1}}', as_json, 422, "UTF-8"),
        (b'{"inputs": {"who": "A"}, "template": {}}', as_json, 422, "no field 'template'"),
        (b'{"inputs": {"who": "A"}}', {}, 422, "Content-Type"),
        (b"{'inputs': {}}", as_json, 422, "not JSON"),
        (b"[" * 100_000, as_json, 400, "parsing"),
        (b" " * (MAX_BODY_BYTES + 1), as_json, 413, "16 MB"),
    ]:
        response = await api.post("/workflows/greet/runs", content=body, headers=headers)
        assert response.status_code == status, body[:50]
        assert words in response.json()["error"]["message"]
    assert not workspace.runs.list()


async def test_a_write_in_doubt_is_settled_without_showing_what_was_sent(workspace, api, shop):
    shop.responses += ["drop"]
    publish(workspace, write_text(ordering(post(shop, json={"account": "private"}))))
    waiting = await start(api, "orders", {})
    (question,) = waiting.json()["questions"]
    assert (question["form"], "private" in waiting.text) == ("write", False)
    run = waiting.json()["run"]
    assert "private" not in str(await stream(api, run))
    decision = {"step": "send", "approve": True, "value": {"order": 7}}
    done = await api.post(f"/runs/{run}/answers?wait=30", json=decision)
    assert (done.json()["outputs"], len(shop.seen)) == ({"order": 7}, 1)
