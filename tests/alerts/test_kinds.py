from datetime import UTC, datetime, timedelta

import pytest

from builder_app import Refusal
from builder_app.alerts.service import Alerts
from builder_app.services import ToolError
from builder_app.store.alerts.incidents import IncidentStore
from builder_app.store.alerts.traffic import Traffic
from builder_app.store.runs.deletion import Deletion
from builder_app.testing import ScriptedModel
from builder_app.workspace.runs.start_options import Requester
from tests.alerts.support import DIVIDE, add, run, subjects, watch
from tests.server.published.samples import ASK, REVIEW, save, set_price
from tests.servers import Handler, answered_by
from tests.triggers.support import HOOK, deliver, published


def told(smtp):
    return [each.partition(":")[0] for each in subjects(smtp)]


async def test_a_rate_counts_only_its_own_traffic_and_ends_at_half(workspace, smtp):
    id, other = save(workspace, DIVIDE), save(workspace, DIVIDE)
    add(workspace, "failure_rate", id, percent=60, failures=2)
    await run(workspace, other, bad=2)
    for origin in ("lab", "step", "canvas"):
        await run(workspace, id, bad=1, origin=origin)
    await run(workspace, id, bad=1)
    await watch(workspace)
    await run(workspace, id, bad=1, good=2)
    await watch(workspace)
    assert told(smtp) == []
    await run(workspace, id, bad=1)
    await watch(workspace)
    await run(workspace, id, good=5)
    await watch(workspace, 0, 6)
    assert told(smtp) == ["Alert"]
    await run(workspace, id, good=1)
    await watch(workspace, 0, 6)
    assert told(smtp) == ["Alert", "Resolved"]


async def test_spending_leaves_out_the_lab_and_ends_well_under_its_limit(workspace, smtp, provider):
    set_price(workspace, ScriptedModel.model, output=1_000_000)
    template = workspace.workflows.get(id := save(workspace, ASK)).template
    alert = add(workspace, "spending", usd=0.5)
    for origin, expected in (
        ("lab", []),
        ("api", ["Alert: All workflows: spending is over $0.50"]),
    ):
        started = await workspace.runs.start(
            template, {"query": "a"}, workflow=id, requester=Requester(origin)
        )
        assert (await workspace.runs.wait(started)).usage.usd >= 1
        await watch(workspace)
        assert subjects(smtp) == expected
    assert "/monitor?period=day" in smtp.arrived[0].text
    spent = workspace.monitor.total(None, "day").usd
    for share, expected in ((0.81, ["Alert"]), (0.79, ["Alert", "Resolved"])):
        Alerts(workspace).change(alert.id, "desk", "ann@example.com", {"usd": spent / share})
        await watch(workspace, 0, 6)
        assert told(smtp) == expected


@pytest.mark.both_databases
async def test_a_question_left_waiting(workspace, smtp):
    add(workspace, "question", id := save(workspace, REVIEW))
    template = workspace.workflows.get(id).template
    await workspace.runs.wait(
        asking := await workspace.runs.start(template, {"draft": 1}, workflow=id)
    )
    await watch(workspace, 239)
    assert told(smtp) == []
    await watch(workspace, 241)
    assert "Send it?" not in smtp.arrived[0].text
    await workspace.runs.cancel(asking)
    await watch(workspace, 242, 248)
    assert told(smtp) == ["Alert", "Resolved"]


async def test_a_trigger_whose_events_start_no_run(workspace, smtp):
    id = published(workspace, HOOK)
    alert = add(workspace, "trigger")
    with pytest.raises(Refusal):
        await deliver(workspace, {}, "1")
    await watch(workspace, 0, 9)
    assert len(IncidentStore(workspace.database).open(alert.id)) == 1
    await deliver(workspace, {"who": "Ada"}, "2")
    await watch(workspace, 10, 11)
    assert told(smtp) == []
    workspace.secrets.set("HOOK", "whsec_" + "A" * 32)
    for number in "345":
        with pytest.raises(Refusal):
            await deliver(workspace, {"who": "Ada"}, number)
    await watch(workspace, 12, 23)
    assert f"/w/{id}?trigger=hook" in smtp.arrived[0].text
    workspace.triggers.pause(id, "hook")
    await watch(workspace, 24, 30)
    assert told(smtp) == ["Alert", "Resolved"]


@pytest.mark.both_databases
async def test_a_sender_that_goes_silent_is_noticed(workspace, smtp):
    id, _ = published(workspace, HOOK), save(workspace, DIVIDE)
    add(workspace, "silence", hours=2)
    await watch(workspace, 0, 119)
    assert told(smtp) == []
    await watch(workspace, 121)
    assert subjects(smtp) == ["Alert: Greet: no runs are arriving"]

    traffic = Traffic(workspace.database, id, with_editor=True)
    before, template = traffic.silent_since(), workspace.workflows.get(id).template
    await workspace.runs.wait(await workspace.runs.start(template, {"who": "Ada"}, workflow=id))
    assert traffic.silent_since() == before
    await deliver(workspace, {"who": "Ada"})
    assert traffic.silent_since() == {id: workspace.runs.list()[0].started}
    workspace.publishing.releases.withdraw(id)
    await watch(workspace, 200, 206)
    assert told(smtp) == ["Alert", "Resolved"]


@pytest.mark.both_databases
async def test_silence_outlives_deleted_runs_and_starts_afresh_when_served_again(workspace):
    id, releases = published(workspace, HOOK), workspace.publishing.releases
    traffic = Traffic(workspace.database, id, with_editor=True)
    for number in "12":
        await deliver(workspace, {"who": "Ada"}, number)
    latest, earlier = workspace.runs.list()
    for each in (latest, earlier):
        await workspace.runs.wait(each.id)
        workspace.history.delete([each.id])
        assert traffic.silent_since() == {id: latest.started}
    releases.serve(id, 1)
    assert traffic.silent_since() == {id: latest.started}
    for leave, come_back in (
        (releases.withdraw, releases.publish),
        (workspace.workflows.delete, workspace.workflows.restore),
    ):
        leave(id)
        before = datetime.now(UTC)
        come_back(id)
        assert traffic.silent_since()[id] >= before


async def test_failed_runs_that_are_deleted_are_no_recovery(workspace, smtp):
    add(workspace, "failure", id := save(workspace, DIVIDE))
    await run(workspace, id, good=1)
    await run(workspace, id, bad=1)
    await watch(workspace)
    workspace.history.delete([workspace.runs.list()[0].id])
    await watch(workspace, 61, 67)
    assert told(smtp) == ["Alert"]
    await run(workspace, id, good=1)
    await watch(workspace, 68, 74)
    assert told(smtp) == ["Alert", "Resolved"]


@pytest.mark.both_databases
async def test_erased_events_neither_start_nor_end_a_triggers_trouble(workspace, smtp):
    published(workspace, HOOK), add(workspace, "trigger", minutes=0)
    with pytest.raises(Refusal):
        await deliver(workspace, {}, "1")
    await deliver(workspace, {"who": "Ada"}, "2")
    workspace.history.delete([(await workspace.runs.wait(workspace.runs.list()[0].id)).id])
    await watch(workspace)
    assert told(smtp) == []
    with pytest.raises(Refusal):
        await deliver(workspace, {}, "3")
    await watch(workspace)
    Deletion(workspace.database).expire_events(datetime.now(UTC) + timedelta(days=1))
    await watch(workspace, 1, 7)
    assert told(smtp) == ["Alert"]
    await deliver(workspace, {"who": "Ada"}, "4")
    await watch(workspace, 8)
    workspace.history.delete([(await workspace.runs.wait(workspace.runs.list()[0].id)).id])
    await watch(workspace, 14)
    assert told(smtp) == ["Alert", "Resolved"]


async def test_a_connection_is_tested_only_once_a_call_has_failed(workspace, smtp):
    statuses, asked = {"/": 200, "/order": 404}, []

    class Shop(Handler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(statuses[self.path])
            self.end_headers()

    async def fail():
        with pytest.raises(ToolError):
            await workspace.connections.call("http", connection="shop", method="GET", url="/order")

    with answered_by(Shop) as shop:
        workspace.connections.save("shop", "web", {"address": shop.url})
        add(workspace, "connection")
        add(workspace, "connection", save(workspace, DIVIDE), to="bo@example.com")
        await watch(workspace)
        await fail()
        await watch(workspace, 0, 11)
        assert (asked, told(smtp)) == (["/order", "/"], [])
        statuses["/"] = 401
        await fail()
        await watch(workspace, 12, 23)
        assert subjects(smtp) == ["Alert: The connection shop is not working"]
        workspace.connections.change("shop", {"headers": {"Accept": "text/plain"}})
        await watch(workspace, 24, 30)
        assert told(smtp) == ["Alert"]
        statuses["/"] = 200
        await watch(workspace, 36, 42)
        assert told(smtp) == ["Alert", "Resolved"]
