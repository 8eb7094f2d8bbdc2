"""Speculation in a workspace: over a real connection, and with history, caches and reports."""

import asyncio
import time

import pytest

from builder_app.cli.output.run_outcome import verdict
from builder_app.lab.experiments.design import Variant
from builder_app.lab.report.measures import measure
from builder_app.nodes import catalogue
from builder_app.records.monitor import Figures
from builder_app.server.published.rest import _unstreamed_text
from builder_app.template.edits.operations import RenameKey, apply_edits
from builder_app.template.files.read_write import read_text
from builder_app.template.schema import Budget
from builder_app.testing import Reply, replay
from builder_app.trace.run import Run
from builder_app.workspace.forks.fork import Fork, ForkChange
from builder_app.workspace.monitor.run_tally import tally_of
from tests.harness import wired
from tests.lab.support import backtested


def desk(speculate="orders", router="", orders=""):
    nodes = {
        "start": "{kind: input, fields: {query: {type: text}}}",
        "route": '{kind: router, text: "{{ start.query }}", routes: {orders: {}, bills: {}}, '
        f"speculate: {speculate}{router}}}",
        "orders": f"{{kind: llm, prompt: Orders{orders}}}",
        "bills": "{kind: llm, prompt: Bills}",
        "tracked": '{kind: output, values: {answer: "{{ orders.text }}"}}',
        "billed": '{kind: output, values: {answer: "{{ bills.text }}"}}',
    }
    edges = "start>route route.orders>orders route.bills>bills orders>tracked bills>billed"
    return read_text(wired(nodes, edges)).template


def script(provider, *, awaits="Orders", stalls=False):
    """The router answers with its message, but only once the guess has arrived."""

    def respond(request):
        if not request.schema:
            fault = "stall" if stalls and request.prompt == awaits else None
            return Reply(f"{request.prompt} are on time.", fault=fault)
        deadline = time.monotonic() + 10
        while awaits and time.monotonic() < deadline:
            if any(each.prompt == awaits for each in provider.requests):
                break
            time.sleep(0.01)
        return Reply(data={"route": request.prompt.split('"')[1]}, delay=0.05 * bool(awaits))

    provider.requests.clear()
    provider.script(respond)


async def ran(workspace, template, query):
    return await workspace.runs.wait(await workspace.runs.start(template, {"query": query}))


@pytest.mark.parametrize(
    ("query", "stalls"), [("orders", False), ("bills", False), ("bills", True)]
)
async def test_a_guess_is_counted_everywhere_and_streamed_only_if_taken(
    workspace, provider, query, stalls
):
    script(provider, stalls=stalls)
    turn = await workspace.chats.send(desk(), query)
    chatted = [text async for text in workspace.chats.follow(turn.run)]
    run, streamed, trace = Run(), "", []
    async for _, event in workspace.runs.events(turn.run):
        sent = _unstreamed_text(run, event) or event
        streamed += sent.text if sent.type == "text_streamed" and sent.step != "route" else ""
        run.apply(event)
        trace.append(event.model_dump(mode="json"))
    answer = f"{query.title()} are on time."
    assert streamed == answer == chatted[-1] and all(map(answer.startswith, chatted))
    assert run.usage.calls == len(provider.requests) == 2 + (query == "bills")
    assert workspace.runs.summary(run.id).usage.tokens == run.usage.tokens
    assert Figures.of(tally_of(run)["totals"]).tokens == run.usage.tokens
    assert sum(load.tokens for load in measure(run).nodes.values()) == run.usage.tokens
    told = "abandoned guesses took 1 call" if query == "bills" else "Right guesses saved"
    assert told in " ".join(verdict(run))
    assert (await asyncio.to_thread(replay, trace)).outputs == run.outputs


async def test_likeliest_follows_recent_runs_and_a_fork_keeps_its_originals_guess(
    workspace, provider
):
    script(provider, awaits=None)
    runs = [await ran(workspace, desk("likeliest"), each) for each in ("bills", "orders", "orders")]
    assert [run.likeliest.get("route") for run in runs] == [None, "bills", "orders"]
    assert not runs[0].guesses
    script(provider, awaits="Bills")
    fork = Fork(runs[1], "route", ForkChange(), catalogue())
    fork = await workspace.runs.wait(await fork.start(workspace.runs))
    assert list(fork.guesses) == ["route~bills"]


async def test_a_guess_leaves_alone_twice_what_recent_runs_needed_of_the_budget(
    workspace, provider
):
    def needing_ten_calls(speculate, allowed):
        nodes = {
            "start": "{kind: input, fields: {query: {type: text}}}",
            "route": "{kind: router, text: bills, routes: {orders: {}, bills: {}}, "
            f"speculate: {speculate}}}",
            "orders": "{kind: llm, prompt: Orders}",
            **{f"bill{n}": "{kind: llm, prompt: Bills}" for n in range(9)},
        }
        bills = " ".join(f"route.bills>bill{n}" for n in range(9))
        template = read_text(wired(nodes, f"start>route route.orders>orders {bills}")).template
        return template.model_copy(update={"budget": Budget(calls=allowed)})

    script(provider, awaits=None)
    await ran(workspace, needing_ten_calls("null", 10), "Hello")
    tight = await ran(workspace, needing_ten_calls("orders", 20), "Hello")
    assert (tight.status, tight.usage.calls) == ("succeeded", 10)
    assert [guess.outcome for guess in tight.guesses.values()] == ["no_budget"]
    script(provider)
    roomy = await ran(workspace, needing_ten_calls("orders", 21), "Hello")
    assert (roomy.status, roomy.usage.calls) == ("succeeded", 11)


@pytest.mark.parametrize("cached", ["router", "orders"])
async def test_nothing_is_guessed_for_a_step_that_the_cache_answers(workspace, provider, cached):
    script(provider, awaits=None)
    await ran(workspace, desk("null", **{cached: ", cache: true"}), "orders")
    run = await ran(workspace, desk(**{cached: ", cache: true"}), "orders")
    assert not run.guesses and run.usage.calls == 1


async def test_a_backtest_guesses_nothing_and_finds_no_saving_in_that(workspace, provider):
    script(provider)
    past = await ran(workspace, desk(), "bills")
    script(provider, awaits=None)
    _, report = await backtested(workspace, Variant(name="v", template=desk()), [past.id])
    assert past.usage.calls == 3 and not provider.requests and report.before == report.after


def test_the_guess_follows_a_renamed_route():
    rename = RenameKey(node="route", path=("routes", "orders"), to="parcels")
    renamed = apply_edits(desk(), [rename], catalogue())
    assert renamed.nodes["route"].settings["speculate"] == "parcels"
