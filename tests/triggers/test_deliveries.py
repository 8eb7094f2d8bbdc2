"""What becomes of an event once it has arrived."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select, update

from builder_app.records.publishing import InputChoices
from builder_app.store.tables.files import files
from builder_app.store.tables.triggers import deliveries as rows
from builder_app.store.triggers import deliveries
from builder_app.template.problems import Refusal
from builder_app.triggers.base import Polled, TriggerEvent
from builder_app.triggers.schedule import Schedule
from builder_app.triggers.webhook.schemes import BadSignature
from builder_app.values.tool_files import FileData
from builder_app.workspace.publishing.release_triggers import trigger_in
from builder_app.workspace.triggers.events import Skipped, ensure_wanted
from builder_app.workspace.workflows.lookup import gallery
from tests.server.published.samples import GREET, edit
from tests.triggers.support import DAILY, HOOK, deliver, listed, published, with_triggers, work

ADA = {"who": "Ada"}
PICKY = """hook: {kind: webhook, scheme: github, secret: HOOK, when: "{{ event.body.is_new }}",
    inputs: {who: "{{ event.body.user.name }}"}}"""
FETCH = """
name: Greet
nodes:
  start: {kind: input, fields: {site: {type: text, default: usual.invalid}}}
  ask: {kind: approval}
  get: {kind: http, url: "https://{{ start.site }}/"}
  done: {kind: output, values: {page: "{{ get.text }}"}}
edges: [{from: start, to: ask}, {from: ask, port: approved, to: get}, {from: get, to: done}]
"""


def stored(workspace, table=rows):
    with workspace.database.transaction() as connection:
        return connection.execute(select(table)).all()


def inputs_run(workspace):
    return [workspace.runs.first_event(run.id).inputs for run in workspace.runs.list()][::-1]


@pytest.mark.both_databases
async def test_a_refused_or_skipped_event_runs_again_on_a_later_release(workspace):
    id, triggers = published(workspace, PICKY), workspace.triggers
    for number, body in enumerate(
        [
            {"is_new": True, "user": {"name": "Ada"}, "who": "not this"},
            {"is_new": False, "login": "Bo"},
            {"is_new": True, "login": "Cy"},
        ]
    ):
        await deliver(workspace, body, str(number), scheme="github")
    refused, skipped, started = triggers.deliveries(id, "hook")
    assert (started.run, started.can_run_again) == (workspace.runs.list()[0].id, False)
    assert (skipped.state, refused.state) == ("skipped", "refused")
    assert "'who' cannot be filled" in refused.reason
    assert triggers.statuses(id)["hook"].refused == 1

    fixed = PICKY.replace("user.name", "login").replace("event.body.is_new", "true")
    edit(workspace, id, with_triggers(GREET, fixed))
    workspace.publishing.releases.publish(id)
    assert (triggers.run_again(id, "hook"), triggers.run_again(id, "hook", skipped.id)) == (1, 1)
    await work(workspace)
    assert [each["who"] for each in inputs_run(workspace)] == ["Ada", "Bo", "Cy"]
    for each in (refused, started):
        with pytest.raises(Refusal, match="has started its run"):
            triggers.run_again(id, "hook", each.id)


async def test_a_paused_webhook_keeps_its_events_up_to_a_limit(workspace, monkeypatch):
    monkeypatch.setattr(deliveries, "MAX_WAITING", 2)
    id, triggers = published(workspace, HOOK), workspace.triggers
    triggers.pause(id, "hook")
    promised = [(await deliver(workspace, ADA, each)).run for each in "aba"]
    with pytest.raises(deliveries.BacklogFull):
        await deliver(workspace, ADA, "c")
    await work(workspace)
    assert (triggers.statuses(id)["hook"].waiting, workspace.runs.list()) == (2, [])
    triggers.resume(id, "hook")
    await work(workspace)
    assert [run.id for run in workspace.runs.list()] == promised[1:]

    triggers.pause(id, "hook")
    await deliver(workspace, ADA, "c")
    triggers.resume(id, "hook", discard=True)
    await work(workspace)
    assert listed(workspace, id)[-1] == ("skipped", "It was discarded.")
    assert len(workspace.runs.list()) == 2


async def test_an_event_sets_no_fixed_input_and_a_schedule_does(workspace):
    id = published(workspace, HOOK, DAILY)
    workspace.publishing.releases.choose_inputs(id, InputChoices(fixed={"who": "Owner"}))
    await deliver(workspace, {"who": "Mallory", "times": 2})
    await work(workspace)
    await work(workspace, workspace.triggers.statuses(id)["daily"].due)
    assert inputs_run(workspace) == [{"who": "Owner", "times": 2}, {"who": "Ada", "times": 1}]


async def test_an_event_that_names_an_input_fixed_by_default_waits_for_the_owner(workspace):
    id = published(workspace, HOOK, text=FETCH)
    await deliver(workspace, {"site": "usual.invalid"}, "1")
    with pytest.raises(Refusal, match="'site', but that input decides"):
        await deliver(workspace, {"site": "other.invalid"}, "2")
    workspace.publishing.releases.choose_inputs(id, InputChoices(opened=["site"]))
    workspace.triggers.run_again(id, "hook")
    await work(workspace)
    assert inputs_run(workspace) == [{"site": "usual.invalid"}, {"site": "other.invalid"}]


def test_the_gallerys_desk_answers_no_ticket_with_its_sample():
    trigger = trigger_in(gallery()["support-desk"].template, "ticket")
    whole = {"ticket": "7", "customer": "Ada", "message": "Hello"}
    ensure_wanted(trigger, {"body": whole})
    for lacking in whole:
        with pytest.raises(Skipped):
            ensure_wanted(trigger, {"body": {k: v for k, v in whole.items() if k != lacking}})


async def test_refused_events_can_be_discarded_apart_from_those_that_wait(workspace):
    id, triggers = published(workspace, PICKY), workspace.triggers
    triggers.pause(id, "hook")
    await deliver(workspace, {"is_new": True}, "nameless", scheme="github")
    await deliver(workspace, {"is_new": True, "user": {"name": "Ada"}}, scheme="github")
    assert triggers.discard(id, "hook", "refused") == 1
    assert listed(workspace, id) == [("skipped", "It was discarded."), ("waiting", "")]


async def test_what_starts_no_run_is_bounded(workspace, monkeypatch):
    monkeypatch.setitem(deliveries.EVENTS_KEPT, "skipped", 2)
    id = published(workspace, PICKY)
    for number in "123":
        await deliver(workspace, {"is_new": False}, number, scheme="github")
        with pytest.raises(BadSignature):
            await deliver(workspace, {"text": "unsigned"}, scheme="github", secret="another")
    rejected, *skipped = workspace.triggers.deliveries(id, "hook")
    assert (rejected.state, rejected.count) == ("rejected", 3)
    assert [each.can_run_again for each in skipped] == [True, True, False]
    assert "unsigned" not in repr(stored(workspace))
    webhooks = workspace.triggers.webhooks
    for number in range(deliveries.EVENTLESS_KEPT + 3):
        webhooks.reject(webhooks.at("greet/hook"), f"Reason {number}")
    assert len(stored(workspace)) == 3 + deliveries.EVENTLESS_KEPT


@pytest.mark.both_databases
async def test_deletion_and_retention_take_its_text_and_leave_its_id(workspace):
    async def age(days):
        with workspace.database.transaction() as connection:
            then = datetime.now(UTC) - timedelta(days=days)
            connection.execute(update(rows).values(received=then))
        await workspace.history.delete_expired()

    id, body = published(workspace, PICKY), {"is_new": True, "type": "quetzal\0"}
    good = body | {"user": {"name": "Ada"}}
    run = await workspace.runs.wait((await deliver(workspace, good, "a", scheme="github")).run)
    await deliver(workspace, body, "b", scheme="github")
    workspace.history.delete([run.id])
    await deliver(workspace, good, "a", scheme="github")
    assert ([s for s, _ in listed(workspace, id)], workspace.runs.list()) == (["refused"], [])
    await age(8)
    assert "quetzal" in repr(stored(workspace))
    workspace.history.set_retention(7)
    await age(8)
    assert len(stored(workspace)) == 2 and "quetzal" not in repr(stored(workspace))
    workspace.triggers.pause(id, "hook")
    await deliver(workspace, good, "c", scheme="github")
    await age(31)
    assert [row.state for row in stored(workspace)] == ["waiting"]


async def test_a_failed_poll_keeps_its_place_and_a_file_goes_with_its_holder(
    workspace, monkeypatch
):
    cursors, letter = [], FileData("a.txt", b"Dear Ada")

    async def poll(self, cursor, context):
        cursors.append(cursor)
        if len(cursors) == 2:
            raise Refusal("The source is down.")
        found = [TriggerEvent(str(n), {"date": letter}) for n in range(len(cursors) - 1)]
        return Polled(found, {"polls": len(cursors)})

    monkeypatch.setattr(Schedule, "poll", poll)
    polled = 'daily: {kind: schedule, cron: "@daily", inputs: {it: "{{ event.date }}"}}'
    text = "format: 2\nnodes: {start: {kind: input, fields: {it: {type: file}}}}\n"
    id, now = published(workspace, polled, text=text), datetime.now(UTC)
    for minutes, error in enumerate(["", "The source is down.", "", ""], 1):
        await work(workspace, now + timedelta(minutes=minutes))
        assert workspace.triggers.statuses(id)["daily"].error == error
    assert cursors == [None, {"polls": 1}, {"polls": 1}, {"polls": 3}]
    runs = [await workspace.runs.wait(run.id) for run in workspace.runs.list()]
    assert [run.inputs["it"]["text"] for run in runs] == ["Dear Ada"] * 3
    workspace.history.delete([run.id for run in runs])
    assert stored(workspace, files) == []
