"""Templates that run inside a step: sub-workflows, and those that a kind makes up as it goes."""

import pytest

from builder_app.engine.errors import StepFailed
from builder_app.engine.node_kind import NodeKind
from builder_app.services import ModelError
from builder_app.template.files.read_write import read_text
from builder_app.trace.events import Result, Reuse
from builder_app.trace.overlay import Overlay
from builder_app.trace.payloads import Part, Source
from builder_app.trace.reports.json_report import report
from builder_app.trace.reuse import results_of
from builder_app.trace.run import fold
from tests.harness import Harness, catalogue_with, problems_in, ran

POLISH = """
name: Polish
nodes:
  start: {kind: input, fields: {text: {}, mark: {default: "!"}}}
  draft: {kind: llm, prompt: "{{ draft.text or start.text }}{{ start.mark }}"}
  enough: {kind: gate, when: "{{ run.round == 2 }}"}
  done: {kind: output, values: {text: "{{ draft.text }}"}}
edges:
  - {from: start, to: draft}
  - {from: draft, to: enough}
  - {from: enough, port: fail, to: draft, max_rounds: 3}
  - {from: enough, port: pass, to: done}
"""
SAVED = {"Polish": POLISH}


def around(node, result="it.text"):
    return f"""
nodes:
  start: {{kind: input}}
  it: {node}
  done: {{kind: output, values: {{result: "{{{{ {result} }}}}"}}}}
edges: [{{from: start, to: it}}, {{from: it, to: done}}]
"""


def calling(name, result="it"):
    return around(f"{{kind: subflow, workflow: {name}}}", result)


ONCE = around("{kind: subflow, workflow: Polish, inputs: {text: a}}")
EACH = around(
    """{kind: for_each, items: [a, b], collect: "{{ sub.text }}", nodes: {
    sub: {kind: subflow, workflow: Polish, inputs: {text: "{{ it.item }}"}}}}""",
    "it.results",
)


async def test_its_steps_stand_under_the_one_that_runs_it():
    harness = Harness(ONCE, workflows=SAVED)
    run = await harness.run()
    assert run.outputs == {"result": "a!!"}
    inside = ["start", "draft#1", "enough#1", "draft#2", "enough#2", "done"]
    assert ran(run) == ["start", "it", *(f"it/{id}" for id in inside), "done"]
    assert run.steps["it/start"].after == ["it"]
    assert run.node_of(run.steps["it/start"]).settings["fields"].keys() == {"text", "mark"}
    assert report(run)["steps"][3]["node"] == "draft"
    assert fold(harness.journal.events) == run


async def test_it_nests_in_items_and_the_overlay_keeps_like_named_nodes_apart():
    harness = Harness(calling("Each"), workflows={"Each": EACH, **SAVED})
    run = await harness.run()
    assert run.outputs == {"result": {"result": ["a!!", "b!!"]}}
    assert run.steps["it/it[1]/sub/draft#2"].node == "it/sub/draft"
    overlay, rows = Overlay(catalogue_with()), {}
    for event in harness.journal.events:
        for table, key, patch in overlay.apply(event)["patches"]:
            rows.setdefault((table, key), {}).update(patch)
    assert [rows["nodes", id]["calls"] for id in ("start", "it", "it/sub/draft")] == [0, 4, 4]
    assert [rows["nodes", id]["workers"] for id in ("it", "it/it")] == [0, 2]
    assert rows["steps", "it/it[1]/sub/draft#2"]["loops"] == ["draft"]
    assert rows["steps", "it/it[1]/sub/draft#2"]["outermost"] == "it"
    assert "outermost" not in rows["steps", "it"]


async def test_a_resume_repeats_only_the_inner_step_that_failed():
    def reply(request):
        if len(harness.models.requests) == 2:
            raise ModelError("Down.")
        return request.messages[-1].content

    harness = Harness(ONCE, reply, workflows=SAVED)
    run = await harness.run()
    assert (run.status, run.failed_step) == ("failed", "it/draft#2")
    assert (await harness.resume()).outputs == {"result": "a!!"}
    assert len(harness.models.requests) == 3


@pytest.mark.parametrize("text", [ONCE, EACH])
async def test_a_reused_step_brings_the_template_that_ran(text):
    first = await Harness(text, workflows=SAVED).run()
    reuse = Reuse(steps=results_of(first, first.steps.values()))
    again = await Harness(text, workflows={"Polish": POLISH.replace("draft", "x")}).run(reuse=reuse)
    assert (sorted(ran(again)), again.usage.calls) == (sorted(ran(first)), 0)
    assert all(again.node_of(step) for step in again.steps.values())


async def test_a_result_is_up_to_date_only_while_the_sub_workflow_is_unchanged():
    async def fingerprint(polish):
        return (await Harness(ONCE, workflows={"Polish": polish}).run()).steps["it"].fingerprint

    assert await fingerprint(POLISH) == await fingerprint(POLISH + "layout: {start: [1, 2]}")
    assert await fingerprint(POLISH) != await fingerprint(POLISH.replace('"!"', '"?"'))


async def test_a_pin_does_not_reach_an_inner_node_of_the_same_name():
    pin = Result(output={}, source=Source(kind="pin"))
    run = await Harness(ONCE, workflows=SAVED).run(reuse=Reuse(nodes={"start": pin}))
    assert run.outputs == {"result": "a!!"}


async def test_its_own_model_is_the_default_inside_it():
    harness = Harness(ONCE, workflows={"Polish": POLISH + "model: careful"})
    await harness.run()
    assert {request.model for request in harness.models.requests} == {"careful"}
    assert harness.plan.models("test") == {"careful"}


@pytest.mark.parametrize(
    ("saved", "code", "words"),
    [
        ({}, "unknown-workflow", "'A'"),
        ({"A": calling("B"), "B": calling("A")}, "recursive-workflow", "A → B → A"),
        ({"A": calling("B"), "B": around("{kind: nope}")}, "invalid-workflow", "A → B cannot run"),
        ({a: calling(chr(ord(a) + 1)) for a in "ABCDEFGH"}, "too-deep", "at most 8"),
    ],
)
def test_the_checker_looks_inside(saved, code, words):
    (problem,) = problems_in(calling("A"), saved)
    assert (problem.code, problem.node, problem.setting) == (code, "it", "workflow")
    assert words in problem.message


def test_its_outputs_are_known_to_the_checker():
    (problem,) = problems_in(ONCE.replace("it.text", "it.txet"), SAVED)
    assert problem.suggestion == "Did you mean 'it.text'?"


async def test_a_kind_may_edit_the_template_that_it_runs_and_keep_what_finished():
    plan = """
nodes:
  start: {kind: input}
  paid: {kind: llm, prompt: hi}
  done: {kind: output, values: {text: "{{ paid.text.nope | int + 1 }}"}}
edges: [{from: start, to: paid}, {from: paid, to: done}]
"""

    class Mender(NodeKind):
        name, label = "mender", "Mender"

        async def run(self, step):
            return await step.child("plan", Part(title="Plan"), self.mend)

        async def mend(self, step):
            try:
                return await step.run_template(read_text(plan).template, {})
            except StepFailed:
                mended = read_text(plan.replace(".nope | int + 1", "")).template
                return await step.run_template(mended, {})

    run = await Harness(around("{kind: mender}", "it"), kinds=[Mender]).run()
    assert (run.outputs, run.usage.calls) == ({"result": {"text": "hi"}}, 1)
    assert len(run.steps["it/plan/done"].attempts) == 2


async def test_a_kind_that_runs_itself_ends_at_the_depth_limit():
    text = around("{kind: again}", "it")

    class Again(NodeKind):
        name, label = "again", "Again"

        async def run(self, step):
            return await step.run_template(read_text(text).template, {})

    run = await Harness(text, kinds=[Again]).run()
    assert run.error == "it/" * 8 + "it: Workflows nest at most 8 deep."


def test_its_inputs_are_checked_against_the_fields():
    problems = problems_in(ONCE.replace("text: a", "txet: a"), SAVED)
    assert [(each.setting, each.suggestion) for each in problems] == [
        ("inputs.txet", "Did you mean 'text'?"),
        ("inputs", "Add it to the inputs."),
    ]
