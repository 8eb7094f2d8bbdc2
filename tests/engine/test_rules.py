"""Examples of the run rules, in their order. test_properties.py tries them on random templates."""

import asyncio

import pytest

from builder_app.services import Completion, ModelError, Price
from builder_app.template.problems import InvalidTemplate, Refusal
from builder_app.template.schema import Budget
from tests.harness import FunctionModels, Harness, ran, wired
from tests.servers import eventually, let_tasks_run

STEP = "{kind: transform, value: 1}"
ASK = "{kind: llm, prompt: hi}"
SHUT = "{kind: gate, when: false}"


def value(expression):
    return f'{{kind: transform, value: "{{{{ {expression} }}}}"}}'


def gate(condition):
    return f'{{kind: gate, when: "{{{{ {condition} }}}}"}}'


def output(**expressions):
    values = ", ".join(f'{name}: "{{{{ {each} }}}}"' for name, each in expressions.items())
    return f"{{kind: output, values: {{{values}}}}}"


def values_of(run, node):
    return [step.output.get("value") for step in run.steps.values() if step.node == node]


async def never(request):
    await asyncio.Event().wait()


class TestEdgesCarryControl:
    async def test_a_node_reads_anything_upstream_of_it_or_of_its_container(self):
        each = f"{{kind: for_each, items: [0], nodes: {{inner: {value('far.value + 1')}}}}}"
        nodes = {"far": STEP, "near": STEP, "each": each}
        run = await Harness(wired(nodes, "start>far far>near near>each")).run()
        assert values_of(run, "inner") == [2]

    def test_a_parallel_branch_cannot_be_read(self):
        with pytest.raises(InvalidTemplate, match="not upstream of b"):
            Harness(wired({"a": STEP, "b": value("a.value")}, "start>a start>b"))


class TestEdgesSettleOnce:
    @pytest.mark.parametrize(("join", "status"), [("any", "succeeded"), ("all", "skipped")])
    async def test_a_skip_flows_on_and_join_decides_what_survives_it(self, join, status):
        nodes = {"gate": SHUT, "a": STEP, "b": STEP, "meet": f"{{kind: output, join: {join}}}"}
        run = await Harness(wired(nodes, "start>gate gate.pass>a a>b b>meet gate.fail>meet")).run()
        assert [run.steps[id].status for id in ("a", "b", "meet")] == ["skipped", "skipped", status]

    async def test_a_slow_branch_holds_up_no_other(self):
        other_ended = asyncio.Event()

        async def reply(request):
            if request.messages[-1].content == "slow":
                await other_ended.wait()
            other_ended.set()
            return "done"

        nodes = {"slow": "{kind: llm, prompt: slow}", "a": STEP, "b": STEP, "last": ASK}
        run = await Harness(wired(nodes, "start>slow start>a a>b b>last"), reply).run()
        assert run.status == "succeeded"


class TestStartAndEnd:
    async def test_a_node_that_nothing_leads_to_holds_up_nothing(self):
        nodes = {"stray": ASK, "done": "{kind: output, join: all, values: {x: 1}}"}
        run = await Harness(wired(nodes, "start>done stray>done")).run()
        assert (run.outputs, run.usage.calls) == ({"x": 1}, 0)

    async def test_outputs_merge_and_the_later_in_the_file_wins(self):
        nodes = {"above": output(x=1, y=1), "below": output(x=2)}
        run = await Harness(wired(nodes, "start>below below>above")).run()
        assert run.outputs == {"x": 2, "y": 1}

    async def test_reaching_no_output_succeeds_with_a_warning(self):
        nodes = {"gate": SHUT, "done": output(x=1)}
        run = await Harness(wired(nodes, "start>gate gate.pass>done")).run()
        assert (run.status, run.outputs) == ("succeeded", {})
        assert "No output node ran" in run.warnings[0]


class TestLoops:
    async def test_out_of_rounds_a_node_leaves_by_exhausted_with_its_outputs(self):
        nodes = {"a": value("run.round"), "done": output(last="a.value")}
        run = await Harness(wired(nodes, "start>a a>a*3 a.exhausted>done")).run()
        assert (run.outputs, run.loops["a"].reason) == ({"last": 3}, "max_rounds")

    async def test_with_no_edge_there_the_run_fails_and_says_so(self):
        run = await Harness(wired({"a": STEP}, "start>a a>a*3")).run()
        assert run.failed_step == "a#3" and "used all its 3 rounds" in run.error

    async def test_only_the_last_rounds_exits_count(self):
        nodes = {"a": value("run.round"), "b": gate("run.round == 3"), "side": value("a.value")}
        run = await Harness(wired(nodes, "start>a a>b a>side b.fail>a*5")).run()
        assert values_of(run, "side") == [3]

    @pytest.mark.parametrize(
        ("into", "rounds"), [("gate.fail>a gate.pass>b", 2), ("gate.pass>a gate.fail>b", 0)]
    )
    async def test_only_edges_to_its_target_decide_whether_a_loop_runs(self, into, rounds):
        nodes = {"gate": SHUT, "a": STEP, "b": gate("run.round == 2")}
        run = await Harness(wired(nodes, f"start>gate {into} a>b b.fail>a*5")).run()
        assert sum(id.startswith("b") for id in ran(run)) == rounds


class TestValuesBelongToARound:
    async def test_upstream_is_this_round_and_the_rest_is_the_round_before(self):
        nodes = {
            "a": value("b.value or 'nothing'"),
            "first": gate("run.round == 1"),
            "once": STEP,
            "b": value("[run.round, once.value or 'skipped']"),
            "done": output(last="once.value"),
        }
        edges = "start>a a>first first.pass>once once>b first.fail>b b>a*2 b.exhausted>done"
        run = await Harness(wired(nodes, edges)).run()
        assert values_of(run, "a") == ["nothing", [1, 1]]
        assert values_of(run, "b") == [[1, 1], [2, "skipped"]]
        assert run.outputs == {"last": None}

    async def test_after_a_loop_a_node_that_is_not_upstream_gives_its_latest(self):
        nodes = {
            "a": gate("run.round == 3"),
            "fix": value("run.round"),
            "done": output(x="fix.value"),
        }
        run = await Harness(wired(nodes, "start>a a.fail>fix fix>a*5 a.pass>done")).run()
        assert run.outputs == {"x": 2}

    async def test_each_entry_into_a_loop_is_fresh(self):
        nodes = {"outer": STEP, "a": value("(a.value or 0) + 1"), "b": gate("run.round == 2")}
        run = await Harness(
            wired(nodes, "start>outer outer>a a>a*2 a.exhausted>b b.fail>outer*2")
        ).run()
        counts = {step.id: step.output["value"] for step in run.steps.values() if step.node == "a"}
        assert counts == {"a#1.1": 1, "a#1.2": 2, "a#2.1": 1, "a#2.2": 2}


class TestForEach:
    async def test_containers_nest_and_a_parent_holds_no_slot(self):
        cell = value("[rows.index, cells.index, cells.item]")
        cells = f"""{{kind: for_each, items: '{{{{ rows.item }}}}', concurrency: 1,
          collect: '{{{{ cell.value }}}}', nodes: {{cell: {cell}}}}}"""
        rows = f"""{{kind: for_each, items: [[a, b], []], concurrency: 1,
          collect: '{{{{ cells.results }}}}', nodes: {{cells: {cells}}}}}"""
        run = await Harness(wired({"rows": rows}, "start>rows")).run()
        assert run.steps["rows"].output["results"] == [[[0, 0, "a"], [0, 1, "b"]], []]
        assert "rows[0]/cells[1]/cell" in run.steps

    async def test_a_missing_collect_is_null(self):
        each = f"""{{kind: for_each, items: [1, 2], collect: '{{{{ keep.value }}}}',
          nodes: {{even: {gate("each.item == 2")}, keep: {value("each.item")}}},
          edges: [{{from: even, port: pass, to: keep}}]}}"""
        run = await Harness(wired({"each": each}, "start>each")).run()
        assert run.steps["each"].output["results"] == [None, 2]


class TestExpressions:
    async def test_a_models_text_is_never_expanded_again(self):
        nodes = {
            "ask": ASK,
            "merge": "{kind: merge, values: ['{{ ask.text }}']}",
            "vote": "{kind: vote, answers: '{{ merge.all }}'}",
            "each": "{kind: for_each, items: ['{{ vote.winner }}'], collect: '{{ each.item }}'}",
            "done": output(x="each.results"),
        }
        edges = "start>ask ask>merge merge>vote vote>each each>done"
        run = await Harness(wired(nodes, edges), lambda _: "{{ 6 * 7 }}").run()
        assert run.outputs == {"x": ["{{ 6 * 7 }}"]}

    async def test_text_is_never_a_condition(self):
        run = await Harness(wired({"ask": ASK, "a": gate("ask.text")}, "start>ask ask>a")).run()
        assert "gave the text 'hi', not true or false" in run.error

    async def test_printing_a_missing_value_fails_the_step_and_names_it(self):
        nodes = {"gate": SHUT, "a": STEP, "b": "{kind: llm, prompt: 'Say {{ a.value }}'}"}
        run = await Harness(wired(nodes, "start>gate gate.pass>a a>b gate.fail>b")).run()
        assert run.error.startswith("b: a.value is missing") and run.usage.calls == 0


class TestFailures:
    @pytest.mark.parametrize(
        ("is_transient", "retry", "attempts"),
        [(True, "null", 3), (False, "null", 1), (False, "{attempts: 2, delay: 0}", 2)],
    )
    async def test_every_attempt_is_traced_and_the_last_leaves_by_error(
        self, is_transient, retry, attempts
    ):
        def refuse(request):
            raise ModelError("Not today.", is_transient=is_transient, retry_after=0)

        nodes = {"ask": f"{{kind: llm, prompt: hi, retry: {retry}}}", "done": output(x="ask.error")}
        run = await Harness(wired(nodes, "start>ask ask.error>done"), refuse).run()
        assert (run.status, run.outputs) == ("succeeded", {"x": "Not today."})
        assert len(run.steps["ask"].attempts) == run.usage.calls == attempts

    async def test_an_unhandled_failure_cancels_the_steps_beside_it(self):
        nodes = {"ask": ASK, "pause": "{kind: wait, seconds: 0.01}", "bad": value("1 // 0")}
        run = await Harness(wired(nodes, "start>ask start>pause pause>bad"), never).run()
        assert (run.failed_step, run.steps["ask"].status) == ("bad", "cancelled")

    async def test_a_timeout_is_for_each_attempt_and_closes_its_call(self):
        ask = "{kind: llm, prompt: hi, timeout: 0.01, retry: {attempts: 2, delay: 0}}"
        run = await Harness(wired({"ask": ask}, "start>ask"), never).run()
        assert "timeout of 10 ms" in run.error
        assert [call.status for call in run.steps["ask"].calls] == ["cancelled"] * 2

    @pytest.mark.parametrize(
        "node",
        [
            "{kind: wait, seconds: 99, timeout: 0.01}",
            "{kind: for_each, items: [1], timeout: 0.01, nodes: {nap: {kind: wait, seconds: 99}}}",
        ],
    )
    async def test_any_other_timeout_is_final_and_can_be_handled(self, node):
        run = await Harness(
            wired({"it": node, "done": output(x=1)}, "start>it it.error>done")
        ).run()
        assert (run.outputs, len(run.steps["it"].attempts)) == ({"x": 1}, 1)
        assert all(step.end is not None for step in run.steps.values())


FAN = """{kind: for_each, items: [1, 2, 3, 4, 5, 6],
  nodes: {ask: {kind: llm, prompt: hi, max_tokens: 100}}}"""


class TestBudgets:
    @pytest.mark.parametrize("budget", ["{tokens: 300}", "{usd: 3}"])
    async def test_parallel_calls_cannot_overshoot_together(self, budget):
        async def use_it_all(request):
            await asyncio.sleep(0)
            return Completion("ok", input_tokens=10, output_tokens=request.limit)

        models = FunctionModels(use_it_all, {"test": Price(0.01, 0.01)})
        nodes = {"each": FAN, "rescue": STEP}
        harness = Harness(
            wired(nodes, "start>each each.error>rescue", budget=budget), models=models
        )
        run = await harness.run()
        first, second, lowered = (request.limit for request in models.requests)
        assert first == second == 100 > lowered
        assert run.usage.tokens <= 300 and run.usage.usd <= 3
        assert run.status == "stopped" and run.limit in budget and "rescue" not in ran(run)

    async def test_a_call_waits_for_the_room_that_those_in_flight_leave_unused(self):
        harness = Harness(wired({"each": FAN}, "start>each", budget="{tokens: 300}"))
        assert (await harness.run()).status == "succeeded"
        assert [request.limit for request in harness.models.requests] == [100] * 6

    async def test_at_a_limit_the_calls_in_flight_finish(self):
        async def after_the_third_has_tried(request):
            await eventually(lambda: "each[2]/ask" in execution.run.steps)
            await let_tasks_run()
            return "ok"

        text = wired({"each": FAN}, "start>each", budget="{calls: 2}")
        execution = await Harness(text, after_the_third_has_tried).start()
        run = await execution.finish()
        calls = [call.status for step in run.steps.values() for call in step.calls]
        assert (run.limit, calls) == ("calls", ["succeeded"] * 2)

    async def test_an_unknown_cost_is_null_and_cannot_be_budgeted(self):
        nodes = {"ask": "{kind: llm, prompt: hi, model: unpriced}"}
        run = await Harness(wired(nodes, "start>ask"), lambda _: Completion("ok")).run()
        assert run.usage.usd is None
        with pytest.raises(Refusal, match="price of unpriced is not known"):
            await Harness(wired(nodes, "start>ask", budget="{usd: 1}")).run()


class TestNothingIsPaidForTwice:
    async def test_resuming_a_failed_run_repeats_only_what_had_not_finished(self):
        def refuse_the_third(request):
            if len(harness.models.requests) == 3:
                raise ModelError("Not now.")
            return "ok"

        each = FAN.replace("items", "concurrency: 1, items")
        harness = Harness(wired({"each": each}, "start>each"), refuse_the_third)
        assert (await harness.run()).failed_step == "each[2]/ask"
        run = await harness.resume()
        assert (run.status, run.usage.calls, len(harness.models.requests)) == ("succeeded", 7, 7)

    async def test_what_was_spent_still_counts(self):
        harness = Harness(wired({"each": FAN}, "start>each", budget="{calls: 2}"))
        await harness.run()
        with pytest.raises(Refusal, match="--budget calls=N"):
            await harness.resume()
        assert (await harness.resume(Budget(calls=5))).status == "stopped"
        assert (await harness.resume(Budget(calls=6))).status == "succeeded"
        assert len(harness.models.requests) == 6
