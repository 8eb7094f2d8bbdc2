"""What kinds can ask of their step, through kinds made for the purpose."""

from builder_app.engine.errors import StepError
from builder_app.engine.node import NodeKind
from tests.harness import Bench


def wired(node):
    return f"nodes: {{start: {{kind: input}}, it: {node}}}\nedges: [{{from: start, to: it}}]"


class Shelf(dict):
    """Serves as the cache, and as people's answers."""

    async def get(self, key, _):
        return super().get(key)

    async def put(self, key, value):
        self[key] = value


class Ask(NodeKind):
    name, label = "ask", "Ask"

    async def run(self, step):
        return await step.ask_human("ok", {"message": "Well?"})


async def test_an_item_that_waits_for_a_person_holds_no_slot():
    node = "{kind: for_each, items: [1, 2], concurrency: 1, nodes: {q: {kind: ask}}}"
    bench = Bench(wired(node), kinds=[Ask], answers=(answers := Shelf()))
    run = await bench.run()
    asking = [step.id for step in run.steps.values() if step.questions]
    assert (run.status, asking) == ("waiting", ["it[0]/q", "it[1]/q"])
    answers.update({id: {"ok": True} for id in asking})
    step = (await bench.resume()).steps["it[1]/q"]
    assert (step.output, len(step.attempts)) == ({"ok": True}, 1)


async def test_a_retry_repeats_no_effect_and_keeps_no_old_warning():
    effects, attempts = [], []

    async def effect():
        effects.append(1)

    class Flaky(NodeKind):
        name, label = "flaky", "Flaky"

        async def run(self, step):
            await step.once("effect", effect)
            attempts.append(1)
            if len(attempts) == 1:
                step.warn("Shaky.")
                raise StepError("Not yet.")
            return {}

    run = await Bench(wired("{kind: flaky, retry: {delay: 0}}"), kinds=[Flaky]).run()
    step = run.steps["it"]
    assert [attempt.error for attempt in step.attempts] == ["Not yet.", None]
    assert (effects, step.warnings) == ([1], [])


async def test_a_cached_step_makes_no_call():
    text, cache = wired("{kind: llm, prompt: hi, cache: true}"), Shelf()
    runs = [await Bench(text, cache=cache).run() for _ in range(2)]
    assert [(run.usage.calls, run.steps["it"].reused) for run in runs] == [(1, False), (0, True)]
