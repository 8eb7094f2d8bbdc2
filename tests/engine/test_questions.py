"""Steps that wait for a person, on the bare engine."""

import asyncio

import pytest

from builder_app.engine.node_kind import NodeKind
from builder_app.engine.steps import questions
from builder_app.trace.payloads import Answer, Ask, Part
from tests.harness import Harness, ran
from tests.servers import eventually, let_tasks_run


class People(dict):
    has_given = False

    async def given(self):
        self.has_given = bool(self)
        return dict(self)

    def say(self, step, verdict="approved", key="decision1", **details):
        self[step, key] = Answer(verdict=verdict, **details)


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(questions, "POLL_SECONDS", 0.002)


def harness_of(nodes, *edges, reply=None, **more):
    wires = ", ".join(
        f"{{from: {a}, port: {port}, to: {b}}}" for a, port, b in map(str.split, edges)
    )
    text = f"nodes: {{start: {{kind: input}}, {nodes}}}\nedges: [{wires}]"
    people = People()
    return Harness(text, reply, answers=people, **more), people


def asking_in(run):
    return [step.id for step in run.steps.values() if step.questions]


ITEMS = """each: {kind: for_each, items: [a, b, c], concurrency: 1, collect: "{{ ok.value }}",
  nodes: {ok: {kind: approval, value: "{{ each.item }}"}}}"""


async def test_waiting_items_hold_no_slot_and_one_answer_journals_no_other():
    harness, people = harness_of(ITEMS, "start next each")
    run = await harness.run()
    assert (run.status, asking_in(run)) == ("waiting", [f"each[{i}]/ok" for i in range(3)])
    seen = len(harness.journal.events)
    people.say("each[1]/ok", value="B")
    assert (await harness.resume()).status == "waiting"
    touched = {getattr(event, "step", None) for event in harness.journal.events[seen:]}
    assert touched == {None, "each", "each[1]/ok"}
    people.say("each[0]/ok", value="a")
    people.say("each[2]/ok", "rejected", value="c")
    run = await harness.resume()
    assert run.steps["each"].output["results"] == ["a", "B", "c"]
    assert len(run.steps["each[0]/ok"].attempts) == 1


async def test_an_answered_branch_goes_on_while_another_is_still_busy():
    nodes = ITEMS + ", after: {kind: transform, value: 1}, slow: {kind: llm, prompt: hi}"
    release = asyncio.Event()

    async def slowly(_):
        await release.wait()
        return "done"

    harness, people = harness_of(
        nodes, "start next each", "each next after", "start next slow", reply=slowly
    )
    execution = await harness.start()
    finishing = asyncio.create_task(execution.finish())
    await eventually(lambda: len(asking_in(execution.run)) == 3)
    for left, step in enumerate(reversed(asking_in(execution.run))):
        people.say(step)
        await eventually(lambda left=left: len(asking_in(execution.run)) == 2 - left)
    await eventually(lambda: "after" in execution.run.steps)
    release.set()
    assert (await finishing).status == "succeeded"


async def test_an_answered_item_waits_for_a_free_slot():
    nodes = """each: {kind: for_each, items: [true, false], concurrency: 1, nodes: {
      g: {kind: gate, when: "{{ each.item }}"}, ok: {kind: approval},
      slow: {kind: llm, prompt: hi}},
      edges: [{from: g, port: pass, to: ok}, {from: g, port: fail, to: slow}]}"""

    async def answer_meanwhile(_):
        people.say("each[0]/ok")
        await eventually(lambda: people.has_given)
        await let_tasks_run()
        return "done"

    harness, people = harness_of(nodes, "start next each", reply=answer_meanwhile)
    run = await harness.run()
    assert run.status == "succeeded"
    assert run.steps["each[0]/ok"].end >= run.steps["each[1]/slow"].end


async def test_each_round_asks_afresh_and_reads_the_last_comment():
    text = """
nodes:
  start: {kind: input}
  draft: {kind: llm, prompt: "draft {{ ok.comment | default('') }}"}
  ok: {kind: approval, value: "{{ draft.text }}"}
edges:
  - {from: start, to: draft}
  - {from: draft, to: ok}
  - {from: ok, port: rejected, to: draft, max_rounds: 3}
"""
    harness = Harness(text, answers=(people := People()))
    await harness.run()
    people.say("ok#1", "rejected", comment="shorter")
    run = await harness.resume()
    assert run.steps["ok#2"].questions["decision1"].ask.value == "draft shorter"
    people.say("ok#2")
    assert ((run := await harness.resume()).status, run.usage.calls) == ("succeeded", 2)


async def test_a_timeout_fails_the_step_and_a_resume_asks_again():
    harness, people = harness_of("ok: {kind: approval, timeout: 60}", "start next ok")
    asked = (await harness.run()).steps["ok"].questions["decision1"]
    assert asked.due == pytest.approx(asked.time + 60)
    people.say("ok", "timed_out")
    assert (await harness.resume()).error == "ok: Nobody answered within the timeout of 1 min."
    assert list((await harness.resume()).steps["ok"].questions) == ["decision2"]


async def test_a_question_in_an_item_that_failed_is_withdrawn():
    nodes = """each: {kind: for_each, items: [0, 1], on_error: skip, nodes: {ok: {kind: approval},
      w: {kind: wait, seconds: 0}, sum: {kind: wait, seconds: "{{ each.item - 1 }}"}},
      edges: [{from: w, to: sum}]}"""
    harness, _ = harness_of(nodes, "start next each")
    run = await harness.run()
    assert (asking_in(run), run.steps["each[0]/ok"].status) == (["each[1]/ok"], "cancelled")


async def test_a_kind_may_ask_in_words_and_in_its_children():
    class Curious(NodeKind):
        name, label = "curious", "Curious"

        async def run(self, step):
            async def tool(child):
                ask = Ask(message="Send it?", value={"to": "x"}, form="confirm")
                return {"verdict": (await child.ask_human("may", ask)).verdict}

            told = await step.ask_human("city", Ask(message="Which city?", form="text"))
            return {"city": told.value, **await step.child("tool", Part(title="Send"), tool)}

    harness, people = harness_of("it: {kind: curious}", "start next it", kinds=[Curious])
    await harness.run()
    people.say("it", key="city", value="Oslo")
    assert asking_in(await harness.resume()) == ["it/tool"]
    people.say("it/tool", "rejected", key="may")
    run = await harness.resume()
    assert (ran(run), run.steps["it"].output) == (
        ["start", "it", "it/tool"],
        {"city": "Oslo", "verdict": "rejected"},
    )
