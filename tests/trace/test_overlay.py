import json
import random

import pytest

from builder_app.services import Completion, ModelError
from builder_app.trace import events
from builder_app.trace.run import Run
from tests.harness import FunctionModels, Harness
from tests.servers import eventually
from tests.trace.support import LOOPS_AND_ITEMS, FlakyModels, Screen


async def random_trace(seed):
    """Every other one is of a run that was killed at some point, and resumed."""
    chance = random.Random(seed)
    harness = Harness(LOOPS_AND_ITEMS, models=FlakyModels(chance))
    await harness.run(items=list(range(chance.randrange(4))))
    if seed % 2:
        del harness.journal.events[chance.randrange(1, len(harness.journal.events)) :]
        await harness.resume()
    return harness.journal.events


def spent(steps):
    usage = sum((step.usage for step in steps), events.Usage())
    return usage.calls, usage.tokens, usage.usd


def shown_usage(row):
    return (row["calls"], row["tokens"], row["usd"]) if row["calls"] else (0, 0, 0)


def assert_agrees(tables, run):
    ran = [step for step in run.steps.values() if step.status != "skipped"]
    totals = tables["run"][""]
    assert (totals["status"], totals["steps"]) == (run.status, len(ran))
    assert shown_usage(totals) == spent(ran)
    assert list(tables["steps"]) == [step.id for step in ran]
    for step in ran:
        row = tables["steps"][step.id]
        assert (row["status"], row["start"], row["end"]) == (step.status, step.start, step.end)
        assert (row["after"], row["retries"]) == (step.after, step.retries)
        assert shown_usage(row) == spent(s for s in ran if step.id in (s.id, s.parent))
        spans = (s for s in tables["spans"].values() if (s["step"], s["kind"]) == (step.id, "call"))
        assert [(s["status"], s["end"]) for s in spans] == [(c.status, c.end) for c in step.calls]
    for id, row in tables["nodes"].items():
        own = [step for step in ran if step.node == id]
        inside = [step for step in ran if step.parent and run.steps[step.parent].node == id]
        latest = {(step.parent, step.item): step.status for step in own}.values()
        is_skipped = any(step.node == id for step in run.steps.values())
        urgent = (s for s in ("running", "failed", "cancelled", "succeeded") if s in latest)
        assert row["status"] == next(urgent, "skipped" if is_skipped else None)
        assert (row["since"] is not None) == ("running" in latest)
        assert shown_usage(row) == spent(own + inside)
        assert row["retries"] == sum(step.retries for step in own)
        assert row["rounds"] == max((step.rounds[-1] for step in own if step.rounds), default=0)
        assert row["workers"] == len({(s.parent, s.item) for s in own + inside if s.parent})
        assert row["text"] in ([tables["steps"][step.id]["text"] for step in own] or [None])
    for edge in (edge for _, graph in run.template.graphs() for edge in graph.edges):
        ports = [s.port for s in run.steps.values() if s.node == edge.source and s.is_finished]
        expected = {"state": "taken" if edge.port in ports else "skipped"} if ports else None
        assert tables["edges"].get(edge.id) == expected


@pytest.mark.parametrize("seed", range(24))
async def test_the_changes_of_any_prefix_show_what_its_fold_says(seed):
    screen, run = Screen(), Run()
    for number, event in enumerate(await random_trace(seed), 1):
        run.apply(event)
        assert screen.show(event)["n"] == number
        assert_agrees(screen.tables, run)


async def test_a_failed_attempts_text_gives_way_to_its_error():
    class BreaksOnce(FunctionModels):
        async def complete(self, request, on_text, stream=True):
            self.requests.append(request)
            on_text("Half a" if len(self.requests) == 1 else "Whole", "")
            if len(self.requests) == 1:
                raise ModelError("The connection broke.")
            return Completion("Whole")

    harness = Harness(
        """
        nodes:
          start: {kind: input}
          ask: {kind: llm, prompt: Hi, retry: {attempts: 2, delay: 0}}
        edges: [{from: start, to: ask}]
        """,
        models=BreaksOnce(),
    )
    await harness.run()
    screen, lines = Screen(), []
    for event in harness.journal.events:
        screen.show(event)
        lines.append((screen.tables["nodes"]["ask"]["text"], screen.tables["nodes"]["ask"]["tone"]))
    assert [line for line in dict.fromkeys(lines) if line[0]] == [
        ("Half a", "stream"),
        ("The connection broke.", "retry"),
        ("Whole", "stream"),
        ("Whole", "result"),
    ]
    assert screen.tables["nodes"]["ask"]["retries"] == 1


async def test_going_on_after_a_stop_is_no_retry():
    harness = Harness("""
        nodes:
          start: {kind: input}
          ask: {kind: llm, prompt: Hi}
        edges: [{from: start, to: ask}]
    """)
    await harness.run()
    trace = harness.journal.events
    del trace[[type(event) for event in trace].index(events.CallStarted) :]
    run = await harness.resume()
    assert len(run.steps["ask"].attempts) == 2
    assert Screen(harness.journal.events).tables["nodes"]["ask"]["retries"] == 0


async def test_a_loops_exit_shows_only_what_its_last_round_did():
    harness = Harness("""
        nodes:
          start: {kind: input}
          first: {kind: gate, when: "{{ run.round == 1 }}"}
          again: {kind: gate, when: "{{ run.round == 1 }}"}
          aside: {kind: transform, value: 1}
        edges:
          - {from: start, to: first}
          - {from: first, port: pass, to: aside}
          - {from: first, port: pass, to: again}
          - {from: first, port: fail, to: again}
          - {from: again, port: pass, to: first, max_rounds: 3}
    """)
    await harness.run()
    tables = Screen(harness.journal.events).tables
    assert tables["edges"]["first:pass:aside"]["state"] == "skipped"
    assert tables["edges"]["first:pass:again"]["state"] == "taken"
    assert [tables["nodes"][id]["choice"] for id in ("start", "first")] == [None, "fail"]
    assert [tables["steps"][id]["loops"] for id in ("start", "again#2")] == [None, ["first"]]


async def test_the_critical_path_goes_through_the_slowest_worker():
    async def reply(request):
        if request.messages[-1].content == "slow":
            await eventually(lambda: ended() >= {"quick", "work[0]/nap", "work[2]/nap"})
        return "done"

    def ended():
        return {event.step for event in harness.journal.events if event.type == "step_ended"}

    text = """
        nodes:
          start: {kind: input}
          quick: {kind: transform, value: 1}
          work:
            kind: for_each
            items: [fast, slow, fast]
            nodes: {nap: {kind: llm, prompt: "{{ work.item }}"}}
          done: {kind: output, values: {n: 1}}
        edges:
          - {from: start, to: quick}
          - {from: start, to: work}
          - {from: quick, to: done}
          - {from: work, to: done}
    """
    await (harness := Harness(text, reply)).run()
    path = Screen(harness.journal.events).tables["run"][""]["criticalPath"]
    assert path == ["start", "work", "work[1]/nap", "done"]


async def test_a_change_stays_small_however_long_the_run_or_its_text():
    harness = Harness(LOOPS_AND_ITEMS, lambda request: "ab" * 5_000)
    await harness.run(items=list(range(200)))
    screen = Screen(harness.journal.events[:1])
    assert max(len(json.dumps(screen.show(event))) for event in harness.journal.events[1:]) < 900
