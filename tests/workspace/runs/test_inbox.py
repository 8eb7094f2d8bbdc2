"""Questions and answers through the database, between workspaces that stand for processes."""

import asyncio

import pytest

from builder_app import Refusal
from builder_app.template.files.read_write import read_text
from builder_app.trace.payloads import Ask
from builder_app.values.files import file_of_text
from builder_app.workspace import Workspace
from builder_app.workspace.runs.answers import TypedAnswer
from tests.servers import eventually
from tests.workspace.runs.test_service import sql

pytestmark = pytest.mark.both_databases


def review(settings="", busy=0):
    return read_text(f"""
name: Review
nodes:
  start: {{kind: input}}
  ok: {{kind: approval, value: {{total: 5}}, {settings}}}
  busy: {{kind: wait, seconds: {busy}}}
  done: {{kind: output, values: {{value: "{{{{ ok.value }}}}", comment: "{{{{ ok.comment }}}}"}}}}
edges: [{{from: start, to: ok}}, {{from: start, to: busy}}, {{from: ok, port: approved, to: done}}]
""").template


@pytest.fixture
async def other(home):
    opened = Workspace(home)
    yield opened
    await opened.aclose()


async def waiting(workspace, template):
    id = await workspace.runs.start(template, {})
    assert (await workspace.runs.wait(id)).status == "waiting"
    return id


async def test_a_question_outlives_its_process_and_the_first_answer_wins(workspace, other):
    tasks = asyncio.all_tasks()
    id = await waiting(workspace, review())
    await eventually(lambda: asyncio.all_tasks() == tasks)
    await workspace.aclose()
    (question,) = other.inbox.list()
    assert (question.run, question.name, question.ask.value) == (id, "Review", {"total": 5})
    other.inbox.answer(id, "ok", TypedAnswer(True, '{"total": 4}', " Less. "))
    with pytest.raises(Refusal, match="answered already"):
        other.inbox.answer(id, "ok", TypedAnswer(False))
    assert other.inbox.count() == 0
    await other.inbox.wake()
    assert (await other.runs.wait(id)).outputs == {"value": {"total": 4}, "comment": "Less."}


async def test_an_answer_reaches_a_run_that_another_process_is_running(workspace, other):
    id = await workspace.runs.start(review(busy=60), {})
    await eventually(other.inbox.count)
    other.inbox.answer(id, "ok", TypedAnswer(True))
    await eventually(lambda: "done" in other.runs.get(id).steps)
    assert other.runs.summary(id).status == "running"


@pytest.mark.parametrize("busy", [0, 60])
async def test_a_server_times_a_question_out(workspace, busy, monkeypatch):
    monkeypatch.setattr("builder_app.workspace.runs.inbox.ANSWER_SECONDS", 0.05)
    async with workspace.maintenance.serving(print):
        id = await workspace.runs.start(review("timeout: 0.1, on_timeout: approve", busy), {})
        await eventually(lambda: "done" in workspace.runs.get(id).steps)
    assert "Nobody answered" in workspace.runs.get(id).steps["ok"].output["comment"]


async def test_a_late_answer_is_refused(workspace, home):
    id = await waiting(workspace, review("timeout: 600"))
    assert workspace.inbox.count() == 1
    sql(home, "UPDATE questions SET due = asked")
    assert workspace.inbox.count() == 0
    with pytest.raises(Refusal, match="timed out"):
        await workspace.runs.resume(id, answers={"ok": TypedAnswer(True)})


async def test_a_cancelled_run_leaves_the_inbox_but_can_still_be_answered(workspace):
    id = await waiting(workspace, review())
    await workspace.runs.cancel(id)
    assert (workspace.runs.get(id).steps["ok"].status, workspace.inbox.list()) == ("cancelled", [])
    with pytest.raises(Refusal, match="Did you mean 'ok'"):
        await workspace.runs.resume(id, answers={"oks": TypedAnswer(True)})
    await workspace.runs.resume(id, answers={"ok": TypedAnswer(True)})
    assert (await workspace.runs.wait(id)).outputs["value"] == {"total": 5}


@pytest.mark.parametrize(
    ("value", "typed", "read"),
    [
        ("a", "[1] {{ x }}", "[1] {{ x }}"),
        (5, " 2.5 ", 2.5),
        (True, "no", False),
        (None, "", None),
        ([1, "a"], '["b", 2]', ["b", 2]),
        ({"sum": 1}, '{"sum": "2.5", "new": []}', {"sum": 2.5, "new": []}),
    ],
)
def test_an_edited_value_keeps_its_type(value, typed, read):
    assert TypedAnswer(True, typed).to(Ask(message="", value=value)).value == read


@pytest.mark.parametrize(
    ("ask", "typed", "words"),
    [
        ({"value": 5}, "many", "The value must be a number"),
        ({"value": [1]}, "[1,", "The value must be JSON"),
        ({"value": [1]}, "{}", "must be a list"),
        ({"value": [1, 2]}, '[1, "two"]', r"value at \[1\] must be a number"),
        ({"value": [{"sum": None}, {"sum": 2}]}, '[{"sum": "two"}]', r"at \[0\].sum must be a n"),
        (
            {"value": [], "value_schema": {"type": "array", "items": {"type": "number"}}},
            '["a"]',
            "a number",
        ),
        ({"value": [file_of_text("Bill")]}, '["the bill"]', "text in place of a file"),
        ({"value": "a", "form": "confirm"}, "b", "not edited"),
        ({"form": "text"}, " ", "needs an answer"),
    ],
)
def test_a_reply_that_does_not_fit_is_refused(ask, typed, words):
    with pytest.raises(Refusal, match=words):
        TypedAnswer(True, typed).to(Ask(message="", **ask))
