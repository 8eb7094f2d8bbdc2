"""Guesses: what starts early, who pays for it, and that nothing else about a run changes."""

import asyncio
import random
from collections import Counter
from contextlib import suppress
from functools import cache
from itertools import pairwise

import pytest

from builder_app.nodes import catalogue
from builder_app.services import Completion, ModelError, Price
from builder_app.template.problems import InvalidTemplate
from builder_app.template.schema import Budget, Template
from builder_app.trace.estimates import estimate_prompt
from builder_app.trace.events import Result, Reuse
from builder_app.trace.guesses import abandoned_usage
from builder_app.trace.overlay import Overlay
from builder_app.trace.payloads import Source, Usage
from builder_app.trace.run import fold
from tests.engine.interpreter import Interpreter
from tests.engine.random_templates import (
    PORTS,
    RandomEdge,
    RandomNode,
    random_graph,
    readable,
    template_of,
)
from tests.engine.test_properties import (
    SEEDS,
    assert_agrees,
    assert_all_ended,
    model,
)
from tests.harness import FunctionModels, Harness, problems_in, wired

PRICE = Price(0.001, 0.002)
ROUTER = "{kind: router, text: Hello, routes: {a: {}, b: {}}, speculate: a}"
GATE = "{kind: gate, when: \"{{ check.text == 'safe' }}\", speculate: pass}"
CHEAP_RUNS = {"calls": 1}
CHECK = "{kind: llm, prompt: Check}"


class Provider(FunctionModels):
    """Answers the decision only once all else has had its turn, and `held` prompts after that."""

    def __init__(self, verdict, held=(), failing=()):
        super().__init__(prices={"test": PRICE})
        self.verdict, self.held, self.failing = verdict, held, list(failing)
        self.early = None
        """The prompts that had arrived when the decision was given."""

    @property
    def prompts(self):
        return [request.messages[-1].content for request in self.requests]

    async def complete(self, request, on_text, stream=True):
        self.requests.append(request)
        prompt = request.messages[-1].content
        is_decision = prompt.startswith(("Classify", "Check"))
        on_text("" if is_decision else "Dear", "")
        for _ in range(50 if is_decision else 200 * (prompt in self.held)):
            await asyncio.sleep(0)
        if is_decision:
            self.early = [each for each in self.prompts if each != prompt]
            return Completion(self.verdict, input_tokens=10, output_tokens=1)
        if prompt in self.failing:
            self.failing.remove(prompt)
            raise ModelError("It broke.")
        text = '{"reasoning": "", "answer": "4"}' if request.json_schema else f"Dear {prompt}"
        return Completion(text, input_tokens=10, output_tokens=5)


def routed(provider, first="{kind: llm, prompt: A}", router=ROUTER, **top):
    nodes = {"route": router, "first": first, "second": "{kind: llm, prompt: B}"}
    return Harness(wired(nodes, "start>route route.a>first route.b>second", **top), models=provider)


def outcomes(run):
    return [guess.outcome for guess in run.guesses.values()]


def assert_accounted(harness, run):
    """The fold, the totals and the canvas's rows all agree."""
    assert fold(harness.journal.events) == run
    assert all(guess.outcome for guess in run.guesses.values())
    assert all(call.end is not None for step in run.spenders for call in step.calls)
    spent = sum((step.usage for step in run.spenders), Usage())
    assert (spent.calls, spent.tokens) == (run.usage.calls, run.usage.tokens)
    overlay, rows = Overlay(catalogue()), {}
    for event in harness.journal.events:
        for table, key, patch in overlay.apply(event)["patches"]:
            rows.setdefault((table, key), {}).update(patch)
    outermost = [r for (table, _), r in rows.items() if table == "steps" and not r.get("parent")]
    assert sum(row.get("tokens", 0) for row in outermost) == run.usage.tokens
    shown = {key for (_, key), row in rows.items() if row.get("status") in ("abandoned", "guessed")}
    assert shown == {id for id, guess in run.guesses.items() if guess.is_abandoned}


@pytest.mark.parametrize("held", [(), ("A",)], ids=["finished", "in flight"])
async def test_a_right_guess_is_paid_for_once_and_is_unseen_until_its_step_takes_it(held):
    harness = routed(provider := Provider("a", held))
    run = await harness.run()
    assert provider.early == ["A"] and len(provider.requests) == run.usage.calls == 2
    assert run.steps["first"].output["text"] == "Dear A" and run.steps["first"].head_start > 0
    assert outcomes(run) == ["taken"] and not abandoned_usage(run).calls
    streamed = [e.step for e in harness.journal.events if e.type == "text_streamed"]
    assert streamed == ["first"] * len(held)
    assert_accounted(harness, run)


@pytest.mark.parametrize(("held", "status"), [((), "succeeded"), (("A",), "cancelled")])
async def test_a_wrong_guess_is_cut_off_and_counted(held, status):
    harness = routed(Provider("b", held))
    run = await harness.run()
    (call,) = run.guesses["route~first"].calls
    assert (outcomes(run), call.status) == (["other_branch"], status)
    assert run.steps["first"].status == "skipped" and call.usage.output_tokens > 0
    assert run.usage.usd == pytest.approx(PRICE.of(20, 6) + abandoned_usage(run).usd)
    assert_accounted(harness, run)


@pytest.mark.parametrize("held", [(), ("A",)])
async def test_a_guess_that_fails_leaves_its_step_to_ask(held):
    harness = routed(Provider("a", held, failing=["A"]))
    run = await harness.run()
    assert run.steps["first"].output["text"] == "Dear A" and not run.steps["first"].retries
    assert_accounted(harness, run)


async def test_a_reply_that_came_before_a_crash_is_not_bought_again():
    harness = routed(provider := Provider("a"))
    await harness.run()
    whole = harness.journal.events
    arrived = next(n for n, e in enumerate(whole) if e.type == "call_ended" and "~" in e.step)
    for cut in range(1, len(whole)):
        harness.journal.events, provider.requests = whole[:cut], []
        run = await harness.resume()
        assert run.steps["first"].output["text"] == "Dear A"
        assert provider.prompts.count("A") == (cut <= arrived), cut
        assert_accounted(harness, run)


@pytest.mark.parametrize(
    ("first", "early"),
    [
        ("{kind: llm, prompt: 'On {{ route.route }}'}", ["On a"]),
        ("{kind: llm, prompt: A, cascade: {model: cheap}}", ["A"]),
        ("{kind: vote, draw: true, prompt: A}", ["A"] * 4),
        ("{kind: agent, task: A, max_turns: 1}", ["A"]),
    ],
)
async def test_a_nodes_first_calls_start_early(first, early):
    plain = Provider("a")
    await routed(plain, first, ROUTER.replace(", speculate: a", "")).run()
    harness = routed(provider := Provider("a"), first)
    run = await harness.run()
    assert (plain.early, provider.early, outcomes(run)) == ([], early, ["taken"])
    assert provider.requests == plain.requests
    assert_accounted(harness, run)


@pytest.mark.parametrize(
    ("between", "edges", "early"),
    [
        ({}, "check>gate", ["A"]),
        ({"log": "{kind: transform, value: 1}"}, "check>log log>gate", ["A"]),
        ({"ok": "{kind: approval, message: Go}"}, "check>ok ok.approved>gate", []),
        ({"ok": "{kind: approval, message: Go}"}, "check>gate start>ok ok.approved>gate", []),
        ({"guard": "{kind: gate, when: true}"}, "check>guard guard.pass>gate", []),
        ({"keep": "{kind: assign, set: {word: B}}"}, "check>keep keep>gate", []),
    ],
)
async def test_a_gate_guesses_during_its_check_but_passes_nothing_else(between, edges, early):
    answer = "{kind: llm, prompt: '{{ vars.word }}'}"
    nodes = {"check": CHECK, "gate": GATE, "answer": answer, **between}
    text = wired(nodes, f"start>check {edges} gate.pass>answer", vars="{word: {default: A}}")
    await Harness(text, models=(provider := Provider("safe"))).run()
    assert provider.early == early


async def test_a_branch_that_is_already_ruled_out_is_not_guessed():
    nodes = {"check": CHECK, "guard": "{kind: gate, when: false}", "gate": GATE}
    nodes["answer"] = "{kind: llm, prompt: A, join: all}"
    edges = "start>check check>gate gate.pass>answer start>guard guard.pass>answer"
    await Harness(wired(nodes, edges), models=(provider := Provider("safe"))).run()
    assert provider.prompts == ["Check"]


async def test_what_follows_a_loop_or_begins_one_starts_early():
    nodes = {"check": CHECK, "gate": GATE, "draft": "{kind: llm, prompt: A}"}
    nodes["good"] = "{kind: gate, when: true}"
    edges = "start>check check>gate gate.fail>check*2 gate.pass>draft draft>good good.fail>draft*2"
    run = await Harness(wired(nodes, edges), models=Provider("safe", ["A"])).run()
    assert outcomes(run) == ["taken"] and run.steps["draft#1"].head_start


@pytest.mark.parametrize("pinned", ["route", "first"])
async def test_a_pinned_decision_or_branch_is_not_guessed(pinned):
    pin = Result(output={}, port="b" if pinned == "route" else None, source=Source(kind="pin"))
    run = await routed(provider := Provider("b")).run(reuse=Reuse(nodes={pinned: pin}))
    assert "A" not in provider.prompts and not run.guesses


@pytest.mark.parametrize(
    ("budget", "outcome"),
    [
        ("calls: 2", "no_budget"),
        ("calls: 10", "other_branch"),
        ("tokens: 600", "no_budget"),
        ("tokens: 1200", "other_branch"),
        ("usd: 2", "no_budget"),
        ("usd: 2.5", "other_branch"),
    ],
)
async def test_a_guess_needs_its_most_to_be_within_a_tenth_of_the_budget(budget, outcome):
    first = "{kind: llm, prompt: A, max_tokens: 100}"
    router = ROUTER.replace("text:", "max_tokens: 20, text:")
    run = await routed(Provider("b"), first, router, budget=f"{{{budget}}}").run(
        most_spent=CHEAP_RUNS
    )
    assert (run.status, outcomes(run)) == ("succeeded", [outcome])


def needing(calls, allowed, before=0):
    """Its guess is wrong. `before` of its calls come ahead of the decision."""
    ahead = [f"ahead{n}" for n in range(before)]
    after = [f"after{n}" for n in range(calls - before - 1)]
    nodes = dict.fromkeys([*ahead, "first", *after], "{kind: llm, prompt: A}") | {"route": ROUTER}
    edges = [f"{a}>{b}" for a, b in pairwise(["start", *ahead, "route"])]
    edges += ["route.a>first", *(f"route.b>{id}" for id in after)]
    text = wired(nodes, " ".join(edges), budget=f"{{calls: {allowed}}}")
    return Harness(text, models=Provider("b"))


@pytest.mark.parametrize(("recent", "before"), [({}, 0), ({"calls": 5}, 0), (CHEAP_RUNS, 4)])
async def test_no_guess_is_made_where_the_run_may_need_all_of_its_budget(recent, before):
    run = await needing(10, 10, before).run(most_spent=recent)
    assert (run.status, outcomes(run)) == ("succeeded", ["no_budget"])


async def test_a_run_that_wrong_guesses_stop_says_so_and_can_be_resumed():
    run = await (harness := needing(10, 10)).run(most_spent={"calls": 4})
    assert run.error == (
        "The run reached its budget of calls (10). Abandoned guesses used 1 call of that, "
        "so it might have finished without speculate."
    )
    assert (await harness.resume(Budget(calls=11))).status == "succeeded"


async def test_a_reply_that_a_wrong_guess_cut_short_is_no_result():
    class Wordy(Provider):
        async def complete(self, request, on_text, stream=True):
            if request.messages[-1].content != "B":
                return await super().complete(request, on_text, stream)
            written = min(request.limit, 1_165)
            return Completion("x" * written, "", written < 1_165, 1, written)

    def harness(router):
        first = "{kind: llm, prompt: A, max_tokens: 100}"
        router = router.replace("text:", "max_tokens: 20, text:")
        return routed(Wordy("b"), first, router, budget="{tokens: 1200}")

    plain = await harness(ROUTER.replace(", speculate: a", "")).run()
    assert plain.steps["second"].output["text"] == "x" * 1_165
    run = await (guessing := harness(ROUTER)).run(most_spent=CHEAP_RUNS)
    assert run.status == "stopped" and "Abandoned guesses used 15 tokens" in run.error
    run = await guessing.resume(Budget(tokens=5_000))
    assert run.steps["second"].output == plain.steps["second"].output


def test_the_checker_says_why_nothing_would_be_guessed():
    def found(gate, prompt="A"):
        nodes = {"check": CHECK, "gate": gate, "answer": f"{{kind: llm, prompt: '{prompt}'}}"}
        problems = problems_in(wired(nodes, "start>check check>gate gate.pass>answer"))
        return [(each.severity, each.suggestion[:16]) for each in problems if each.node == "gate"]

    assert found(GATE) == found(GATE.replace(": pass", ": likeliest")) == []
    assert found(GATE.replace(": pass", ": yes")) == [("error", "Choose one of: p")]
    assert found(GATE, "{{ check.text }}") == [("warning", "That takes a mod")]
    assert found("{kind: gate, when: true, speculate: pass}") == [("warning", "It reads no node")]


@cache
def speculating_cases():
    """Random graphs, in which each decision reads a model's reply and leads to another model."""
    found = []
    for seed in range(SEEDS // 8):
        root, rng = random_graph(seed), random.Random(seed)
        ports = {box.id: rng.choice(PORTS[box.kind]) for box in root.walk() if box.kind in PORTS}
        for box in [box for box in root.walk() if box.id in ports]:
            _surround(box, ports[box.id], rng)
        document = template_of(root).to_document()
        _set_speculate(document, ports)
        with suppress(InvalidTemplate):  # As in test_properties, some graphs' loops overlap.
            harness = Harness(Template.model_validate(document))
            found += [(seed, harness, Interpreter(root))] if ports else []
    return found


def _surround(box, port, rng):
    graph = box.home
    check, early = (RandomNode(box.id + end, "llm", graph) for end in "ce")
    check.join, early.is_fragile = box.join, rng.random() < 0.1
    boxes = (new for old in graph.nodes.values() for new in ([check, old] if old is box else [old]))
    graph.nodes = {each.id: each for each in boxes}
    graph.edges = [e._replace(target=check.id) if e.target == box.id else e for e in graph.edges]
    graph.edges.append(RandomEdge(check.id, "next", box.id))
    box.reads = [*box.reads[:1], (check.id, "text")]
    if not any(edge.max_rounds and edge[:2] == (box.id, port) for edge in graph.edges):
        graph.nodes[early.id] = early
        graph.edges.append(RandomEdge(box.id, port, early.id))
        early.reads = rng.sample(list(readable(early)), 2)


def _set_speculate(graph, ports):
    for id, node in graph.get("nodes", {}).items():
        node |= {"speculate": ports[id]} if id in ports else {}
        _set_speculate(node, ports)


async def test_guessing_changes_no_step_of_a_random_template_even_across_a_crash():
    seen = Counter()
    for seed, harness, expected in speculating_cases():
        harness.journal.events, harness.models.reply = [], model(seed)
        assert_agrees(run := await harness.run(), expected, seed)
        assert asyncio.all_tasks() == {asyncio.current_task()}, seed
        if not run.guesses:
            continue
        assert_accounted(harness, run)
        for guess in run.guesses.values():
            seen.update([guess.outcome, *["in a loop"] * bool(guess.rounds)])
            seen["in an item"] += guess.item is not None
        whole = harness.journal.events
        first = next(n for n, event in enumerate(whole) if event.type == "guess_started")
        harness.journal.events = whole[: first + random.Random(seed).randint(1, 6)]
        if harness.journal.events[-1].type != "run_ended":
            assert_agrees(run := await harness.resume(), expected, seed)
            assert_accounted(harness, run)
    assert min(seen[each] for each in ("taken", "other_branch", "in a loop", "in an item")) >= 3


async def test_guesses_keep_to_their_share_and_no_limit_is_overshot():
    guessed = Counter()
    for seed, unlimited, expected in speculating_cases():
        rng, respond = random.Random(seed), model(seed)

        async def greedy(request, respond=respond):
            used = estimate_prompt(request), min(request.limit or 4_000, 4_000)
            return Completion(await respond(request), "", False, *used, PRICE.of(*used))

        limit, allowed = rng.choice([("calls", 20), ("tokens", 45_000), ("usd", 90)])
        limited = unlimited.plan.template.model_copy(update={"budget": Budget(**{limit: allowed})})
        harness = Harness(limited, models=FunctionModels(greedy, {"test": PRICE}))
        run = await harness.run(most_spent=CHEAP_RUNS)
        assert getattr(run.usage, limit) <= allowed, seed
        assert getattr(abandoned_usage(run), limit) <= allowed / 10, seed
        assert_all_ended(run)
        guessed[limit] += bool(abandoned_usage(run).calls)
        if run.status != "stopped":
            assert_agrees(run, expected, seed)
    assert len(+guessed) == 3, guessed
