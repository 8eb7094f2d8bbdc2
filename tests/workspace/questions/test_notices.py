"""Questions sent through a real mail server, by workspaces that stand for processes."""

import asyncio
from datetime import timedelta

import pytest

from builder_app import Refusal
from builder_app.template.files.read_write import read_text
from builder_app.triggers.base import TriggerEvent
from builder_app.values.tool_files import FileData
from builder_app.workspace import Workspace, outbox
from builder_app.workspace.questions import notices
from builder_app.workspace.runs.answers import TypedAnswer
from builder_app.workspace.triggers.events import delivery_of
from tests.workspace.questions.support import ADDRESS, connect, link_in, refund, waiting

MANY = """
name: Many
nodes:
  start: {kind: input}
  each:
    kind: for_each
    items: [1, 2, 3]
    nodes:
      ok: {kind: approval, value: "{{ each.item }}", connection: desk, to: ann@example.com}
edges: [{from: start, to: each}]
"""


@pytest.fixture(autouse=True)
def desk(workspace, smtp):
    connect(workspace, smtp)


def states(workspace, id):
    return [each.state for each in workspace.notices.of([id])]


@pytest.mark.both_databases
async def test_each_person_gets_one_message_however_many_servers_look(workspace, home, smtp):
    id = await waiting(workspace, refund("connection: desk, to: [a@example.com, b@example.com]"))
    other = Workspace(home)
    for _ in range(2):
        await asyncio.gather(workspace.notices.send_due(), other.notices.send_due())
    await other.aclose()
    assert sorted(each.recipients for each in smtp.arrived) == [
        ["a@example.com"],
        ["b@example.com"],
    ]
    assert len(set(map(link_in, smtp.arrived))) == 2
    assert states(workspace, id) == ["sent", "sent"]
    mail = smtp.arrived[0]
    assert mail.message["subject"] == f"Refunds: Refund this? [ok, run {id[-6:]}]"
    assert ADDRESS + link_in(mail) in mail.text
    assert "cracked" not in mail.text


async def test_no_two_questions_have_one_subject_however_long(workspace, smtp):
    for _ in range(2):
        await waiting(workspace, read_text(MANY.replace("Many", "Many " * 20)).template)
    await workspace.notices.send_due()
    assert len({each.message["subject"] for each in smtp.arrived}) == 6


async def test_a_reply_that_quotes_a_link_gives_it_to_no_run(workspace, smtp):
    await waiting(workspace, refund())
    await workspace.notices.send_due()
    quoted, token = smtp.arrived[0].text, link_in(smtp.arrived[0]).rpartition("/")[2]
    reply = {"text": f"Yes!\n> {quoted}", "files": [FileData("sent.txt", quoted.encode())]}
    kept = delivery_of(TriggerEvent("1", reply, summary=quoted))
    assert token not in repr(kept) and f"{ADDRESS}/answer/[removed]" in kept.event["text"]


async def test_the_default_is_told_of_a_question_that_names_nobody(workspace, smtp):
    await waiting(workspace, refund(""))
    await workspace.notices.send_due()
    with pytest.raises(Refusal, match="Say whom"):
        workspace.notices.set_default("desk", " ")
    workspace.notices.set_default("desk", "boss@example.com")
    await waiting(workspace, refund(""))
    await waiting(workspace, refund())
    await workspace.notices.send_due()
    assert [each.recipients for each in smtp.arrived] == [["boss@example.com"], ["ann@example.com"]]


async def test_a_comma_in_a_value_adds_no_approver(workspace, smtp):
    to = """'ann@example.com, {{ "bo@example.com, eve@example.com" }}'"""
    await waiting(workspace, refund(f"connection: desk, to: {to}"))
    await workspace.notices.send_due()
    assert [each.recipients for each in smtp.arrived] == [["ann@example.com"]]
    assert [each.to for each in workspace.notices.unsent()] == ["bo@example.com, eve@example.com"]


async def test_a_step_test_tells_nobody(workspace, smtp):
    ((id,),) = (await workspace.step_tests.test(refund(), "ok", {})).values()
    assert (await workspace.runs.wait(id)).status == "waiting"
    await workspace.notices.send_due()
    assert smtp.arrived == []


async def test_a_failure_shows_and_is_tried_again(workspace, smtp, monkeypatch):
    monkeypatch.setattr(outbox, "FIRST_DELAY", timedelta())
    smtp.after_data = "451 4.3.0 Try later"
    id = await waiting(workspace, refund())
    await workspace.notices.send_due()
    (unsent,) = workspace.notices.unsent()
    assert "Try later" in unsent.error
    smtp.after_data = "250 OK"
    await workspace.notices.send_due()
    assert (len(smtp.arrived), states(workspace, id)) == (1, ["sent"])
    assert workspace.notices.unsent() == []


async def test_one_that_may_have_arrived_goes_again_only_when_asked(workspace, smtp, monkeypatch):
    monkeypatch.setattr(outbox, "FIRST_DELAY", timedelta())
    smtp.after_data = None
    id = await waiting(workspace, refund())
    await workspace.notices.send_due()
    smtp.after_data = "250 OK"
    workspace.notices.retry_unsent()
    await workspace.notices.send_due()
    assert (len(smtp.arrived), states(workspace, id)) == (1, ["in_doubt"])
    first = link_in(smtp.arrived[0]).removeprefix("/answer/")
    assert workspace.links.follow(first)[0].run == id
    workspace.notices.send_again(workspace.notices.unsent()[0].id)
    await workspace.notices.send_due()
    assert (len(smtp.arrived), states(workspace, id)) == (2, ["sent"])
    with pytest.raises(Refusal, match="replaced"):
        workspace.links.follow(first)


async def test_a_server_that_stops_while_sending_leaves_it_in_doubt(workspace, monkeypatch):
    async def stop(*_, **__):
        raise asyncio.CancelledError

    monkeypatch.setattr(outbox, "SEND_SECONDS", 0)
    monkeypatch.setattr(workspace.connections, "call", stop)
    id = await waiting(workspace, refund())
    with pytest.raises(asyncio.CancelledError):
        await workspace.notices.send_due()
    assert states(workspace, id) == ["sending"]
    await workspace.notices.send_due()
    assert states(workspace, id) == ["in_doubt"]


async def test_a_run_with_many_questions_floods_nobody(workspace, smtp, monkeypatch):
    monkeypatch.setattr(notices, "MAX_UNANSWERED", 2)
    monkeypatch.setattr(notices, "HOLD", timedelta())
    id = await waiting(workspace, read_text(MANY).template)
    for _ in range(2):
        await workspace.notices.send_due()
    assert len(smtp.arrived) == 2
    assert f"{ADDRESS}/inbox" in smtp.arrived[1].text
    sent = [each.address for each in workspace.notices.of([id]) if each.state == "sent"]
    assert workspace.inbox.answer_many(sent, TypedAnswer(True)) == 2
    assert workspace.inbox.answer_many(sent, TypedAnswer(False)) == 0
    await workspace.notices.send_due()
    assert len(smtp.arrived) == 3


async def test_without_an_address_the_question_waits_and_says_why(workspace, smtp):
    workspace.public_address.save("")
    await waiting(workspace, refund())
    await workspace.notices.send_due()
    assert "does not know its own address" in workspace.notices.unsent()[0].error
    workspace.notices.set_up(f" {ADDRESS}/ ", "", "")
    await workspace.notices.send_due()
    assert f"{ADDRESS}/answer/" in smtp.arrived[0].text


@pytest.mark.parametrize(
    "typed", ["wayline.example", "https://a.example/app", "ftp://a", "http://a b"]
)
def test_an_address_that_links_could_not_use_is_refused(workspace, typed):
    with pytest.raises(Refusal, match="must be like"):
        workspace.public_address.save(typed)
