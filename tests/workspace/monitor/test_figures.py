import asyncio
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import partial
from unittest.mock import patch

import pytest
from sqlalchemy import select, update

from builder_app.off_loop import off_loop
from builder_app.records.runs import LAB, STEP_TEST, RunFilter
from builder_app.store.monitor import counting
from builder_app.store.monitor.scores import set_score
from builder_app.store.runs.reader import RunStore
from builder_app.store.tables import monitor as monitor_tables
from builder_app.store.tables import runs as run_tables
from builder_app.template.files.read_write import read_text
from builder_app.template.schema import Template
from builder_app.testing import Reply
from builder_app.trace.events import Result
from builder_app.trace.payloads import Source, Trial, Until, Usage
from builder_app.values.sharing import Pool
from builder_app.workspace import Workspace
from builder_app.workspace.forks.fork import Fork, ForkChange
from builder_app.workspace.monitor.periods import PERIODS
from builder_app.workspace.runs.answers import TypedAnswer
from builder_app.workspace.runs.start_options import Isolation, Requester, Skipping
from tests.alerts.support import DIVIDE
from tests.lab.support import through
from tests.samples import ECHO
from tests.server.published.samples import save

pytestmark = pytest.mark.both_databases

DESK = read_text("""
name: Desk
nodes:
  start: {kind: input, fields: {text: {type: text}, pause: {type: number, default: 0}}}
  draft: {kind: llm, model: openai/gpt-4o-mini, prompt: "{{ start.text }}"}
  rest: {kind: wait, seconds: "{{ start.pause }}"}
  check: {kind: gate, when: "{{ start.text != 'ask' }}"}
  ask: {kind: approval, message: May I?}
  polish: {kind: llm, model: openai/gpt-4o, prompt: "Polish {{ draft.text }}"}
  done: {kind: output, values: {text: "{{ polish.text }}"}}
edges:
  - {from: start, to: draft}
  - {from: draft, to: rest}
  - {from: rest, to: check}
  - {from: check, port: pass, to: polish}
  - {from: check, port: fail, to: ask}
  - {from: ask, port: approved, to: polish}
  - {from: polish, to: done}
""").template


@off_loop
def in_database(workspace, work):
    with workspace.database.transaction() as connection:
        return work(connection)


async def ended(workspace, template, inputs, **options):
    id = await workspace.runs.start(template, inputs, **options)
    await workspace.runs.wait(id)
    return id


def found(workspace, **wanted):
    return {run.id for run in workspace.history.find(RunFilter(**wanted), None)}


async def assert_equal_to_traces(workspace, workflow, ids):
    await workspace.monitor.catch_up()
    runs = [workspace.runs.get(id) for id in ids]
    usage, statuses = sum((run.usage for run in runs), Usage()), Counter(r.status for r in runs)
    assert usage.usd > 0
    for period in PERIODS:
        total = workspace.monitor.overview(workflow, period).whole.total
        assert (total.runs, total.calls, total.tokens) == (len(runs), usage.calls, usage.tokens)
        assert [total.failed, total.waiting, total.cancelled] == [
            statuses["failed"] + statuses["stopped"],
            *(statuses["waiting"], statuses["cancelled"]),
        ]
        assert total.usd == pytest.approx(usage.usd)
        assert total.seconds == pytest.approx(sum(run.seconds for run in runs), abs=1e-4)
    for split in ("model", "node", "trigger", "release", "workflow"):
        parts = workspace.monitor.overview(workflow, "week", split).parts.values()
        assert sum(part.total.usd for part in parts) == pytest.approx(usage.usd)
    models = workspace.monitor.overview(None, "week", "model").parts.values()
    assert sum(part.total.usd for part in models) == pytest.approx(usage.usd)
    assert workspace.monitor.overview(None, "week", "workflow").parts.keys() == {workflow}
    steps = Counter(s.node for run in runs for s in run.steps.values() if s.status != "skipped")
    shown = workspace.monitor.overview(workflow, "week")
    assert {node: figures.steps for node, figures in shown.nodes.items()} == steps
    assert shown.edges == Counter(edge for run in runs for edge in run.edges_taken())
    assert sum(group.runs for group in shown.failures) == shown.whole.total.failed
    assert shown.whole.total.p95 == pytest.approx(
        max(run.seconds for run in runs if run.status == "succeeded"), rel=0.04
    )


async def test_the_totals_equal_the_sums_over_the_traces(workspace, provider, home):
    def refusing(request):
        is_refused = request.prompt.startswith("Polish order")
        return Reply(status=400, text=f"No '{request.prompt}'") if is_refused else request.prompt

    provider.script(refusing)
    runs, workflow = workspace.runs, workspace.workflows.create(DESK).id

    async def run(text, pause=0, **options):
        return await ended(
            workspace, DESK, {"text": text, "pause": pause}, workflow=workflow, **options
        )

    good, mended, broken = await run("hi"), await run("order 17"), await run("order 4 of Zebedee")
    answered, dropped = await run("ask"), await run("ask")
    await run("hi", requester=Requester(LAB))
    await run("hi", requester=Requester(STEP_TEST))
    await run("hi", isolation=Isolation(rehearsal={}))
    elsewhere = Workspace(home)
    cut = await elsewhere.runs.start(DESK, {"text": "hi", "pause": 60}, workflow=workflow)
    async for _, event in elsewhere.runs.events(cut):
        if getattr(event, "step", "") == "rest":
            break
    await elsewhere.aclose()
    ids = [good, mended, broken, answered, dropped, cut]
    await assert_equal_to_traces(workspace, workflow, ids)
    refused, interrupted = workspace.monitor.overview(workflow, "day").failures
    assert (refused.node, refused.runs, interrupted.node) == ("polish", 2, "")
    assert "Zebedee" in refused.error
    assert found(workspace, failed_at="polish", cause=refused.cause) == {mended, broken}
    models = workspace.monitor.overview(workflow, "day", "model").parts
    assert [models[f"openai/{name}"].total.failed for name in ("gpt-4o", "gpt-4o-mini")] == [2, 0]
    assert found(workspace, failed_model="openai/gpt-4o") == {mended, broken}
    assert found(workspace, model="openai/gpt-4o") == {good, mended, broken}
    assert found(workspace, node="ask") == {answered, dropped}
    assert found(workspace, node="ask", workflow=workflow) == {answered, dropped}
    assert found(workspace, node="ask", workflow="") == set()
    assert found(workspace, node="ask", model="openai/gpt-4o") == set()
    with patch("builder_app.store.monitor.used.MOST_NAMED", 1):
        assert found(workspace, model="openai/gpt-4o") == {good, mended, broken}
    assert found(workspace, node="as") == found(workspace, node="ASK") == set()
    assert found(workspace, is_traffic=True, release=0, trigger="") == set(ids)

    provider.script(lambda request: request.prompt)
    await runs.resume(mended)
    await runs.resume(answered, answers={"ask": TypedAnswer(approves=True)})
    await runs.resume(cut)
    await runs.cancel(cut)
    await runs.cancel(dropped)
    await runs.wait(mended), await runs.wait(answered)
    ids.append(await Fork(runs.get(good), "polish", ForkChange(), workspace.catalogue).start(runs))
    await runs.wait(ids[-1])
    await assert_equal_to_traces(workspace, workflow, ids)
    assert found(workspace, cause="any") == {broken}
    assert found(workspace, is_traffic=True, cause="none") == set(ids) - {broken}


async def test_several_processes_count_each_run_once(workspace, home):
    ids = [await ended(workspace, ECHO, {}) for _ in range(6)]
    others = [Workspace(home) for _ in range(3)]
    await asyncio.gather(*(other.monitor.catch_up() for other in others))
    for other in others:
        await other.aclose()
    assert workspace.monitor.overview(None, "all").whole.total.runs == len(ids)

    # One process has read a run, and another counts it first.
    await ended(workspace, ECHO, {})
    slow = counting.Counting(workspace.database)
    (read,) = slow.due(10)
    await workspace.monitor.catch_up()
    slow.count([read], {read.id: {"totals": {"runs": 1}}})
    assert workspace.monitor.overview(None, "all").whole.total.runs == len(ids) + 1


async def test_figures_outlive_their_runs_and_hold_none_of_their_text(workspace, provider):
    provider.script(lambda request: Reply(status=400, text=f"Zebedee is {request.prompt}"))
    long_ago = datetime.now(UTC) - timedelta(days=40)
    await ended(workspace, DESK, {"text": "unwell"})
    aging = update(run_tables.runs).values(started=long_ago, updated=long_ago)
    in_database(workspace, lambda connection: connection.execute(aging))
    assert len(found(workspace, since=long_ago, until=long_ago + timedelta(hours=1))) == 1
    assert not found(workspace, until=long_ago)
    workspace.history.delete([await ended(workspace, DESK, {"text": "unwell"})])
    workspace.history.set_retention(30)
    await workspace.history.delete_expired()

    assert not found(workspace)
    shown = workspace.monitor.overview(None, "quarter")
    assert [figures.failed for figures in shown.whole.over_time.values()] == [1, 1]
    assert {(each.node, each.error) for each in shown.failures} == {("draft", "")}
    kept = in_database(
        workspace, lambda c: str(c.execute(select(monitor_tables.figures)).all())
    ).lower()
    assert "draft" in kept and "zebedee" not in kept and "unwell" not in kept


@pytest.mark.parametrize("text", ["short", "long " * 2000], ids=len)
async def test_a_run_that_is_deleted_at_once_counts_only_if_it_is_traffic(workspace, text):
    runs, stand_ins = (
        workspace.runs,
        {"v/post": Result(output={"text": text}, source=Source(kind="pin"))},
    )
    template = through('{kind: transform, value: "{{ start.q }}"}', "work.value").template
    run = partial(ended, workspace, template, {"q": text})
    real, rehearsal = await run(), await run(isolation=Isolation(rehearsal=stand_ins))
    ids = [real, rehearsal, await run(isolation=Isolation(rehearsal={}))]
    ids.append(await run(isolation=Isolation(trial=Trial())))
    ids.append(await run(skipping=Skipping(extent=Until(node="work"))))
    for id in (real, rehearsal):
        ids.append(await Fork(runs.get(id), "work", ForkChange(), workspace.catalogue).start(runs))
        await runs.wait(ids[-1])
    workspace.history.delete(ids)
    # A fork of a rehearsal is a real run: it sends its writes.
    assert workspace.monitor.overview(None, "all").whole.total.runs == 3


async def test_a_long_run_that_is_deleted_at_once_keeps_the_cost_that_is_known(workspace, provider):
    document = DESK.to_document()
    document["nodes"]["polish"]["model"] = "openai/of-no-known-price"
    id = await ended(workspace, Template.model_validate(document), {"text": "long " * 2000})
    run = workspace.runs.get(id)
    assert (run.status, run.usage.usd) == ("succeeded", None)
    workspace.history.delete([id])
    total = workspace.monitor.overview(None, "all").whole.total
    assert (total.calls, total.unpriced) == (2, 1)
    assert total.usd == pytest.approx(run.steps["draft"].usage.usd) and total.usd > 0


async def test_a_failure_that_is_rated_and_at_once_deleted_keeps_its_node(workspace):
    workflow = save(workspace, DIVIDE)
    template = workspace.workflows.get(workflow).template
    id = await ended(workspace, template, {"data": {}}, workflow=workflow)
    before = workspace.monitor.overview(workflow, "day")
    workspace.history.rate(id, "down")
    workspace.history.delete([id])
    after = workspace.monitor.overview(workflow, "day")
    assert [(each.node, each.runs) for each in after.failures] == [("done", 1)]
    assert (after.nodes, after.whole.total.scores["Team"].count) == (before.nodes, 1)


async def test_each_group_of_failures_has_the_latest_error_of_its_own_workflow(workspace):
    workflow = save(workspace, DIVIDE)
    template = workspace.workflows.get(workflow).template
    owners = [workflow, workflow, None, None]
    ids = [await ended(workspace, template, {"data": {}}, workflow=each) for each in owners]
    with workspace.database.transaction() as connection:
        connection.execute(update(run_tables.runs).values(error=run_tables.runs.c.id))
    groups = workspace.monitor.overview(None, "day").failures
    assert {each.workflow: each.error for each in groups} == {workflow: ids[1], "": ids[3]}


def test_a_plain_list_of_runs_takes_one_transaction(workspace):
    database = workspace.database
    database.open()
    with patch.object(database, "transaction", wraps=database.transaction) as transaction:
        found(workspace, workflow="any")
    assert transaction.call_count == 1


async def test_a_changed_score_replaces_the_earlier_one(workspace):
    good, bad = await ended(workspace, ECHO, {}), await ended(workspace, ECHO, {"pause": -1})

    def scores():
        total = workspace.monitor.overview(None, "day").whole.total
        assert (total.runs, total.failed) == (2, 1)
        return {name: (score.count, score.mean) for name, score in total.scores.items()}

    assert scores() == {}
    for first, second in ((1, 0.5), (0.5, 0)):
        in_database(workspace, partial(set_score, run=good, name="Tone", value=first))
        in_database(workspace, partial(set_score, run=bad, name="Tone", value=second))
        assert scores() == {"Tone": (2, (first + second) / 2)}
    for id in (good, bad):
        in_database(workspace, partial(set_score, run=id, name="Tone", value=None))
    workspace.history.rate(good, "up")
    assert scores() == {"Team": (1, 1)}


async def test_a_damaged_trace_and_endless_causes_hold_nothing_up(workspace, provider, monkeypatch):
    monkeypatch.setattr(counting, "MAX_CAUSES", 1)
    damaged = await ended(workspace, ECHO, {})
    damaging = update(run_tables.events).filter_by(run=damaged).values(data="{}")
    in_database(workspace, lambda connection: connection.execute(damaging))
    provider.script(lambda request: Reply(status=400, text=request.prompt))
    for text in ("red", "green", "blue"):
        await ended(workspace, DESK, {"text": text})
    shown = workspace.monitor.overview(None, "day")
    assert (shown.whole.total.runs, shown.backlog) == (4, 0)
    assert [(each.cause == "other", each.runs) for each in shown.failures] == [
        (True, 2),
        (False, 1),
    ]


async def test_short_runs_are_read_together_and_one_with_a_large_value_alone(workspace):
    ids = [await ended(workspace, ECHO, {"text": text}) for text in ("a", "b" * 10_000, "c")]
    store, runs = RunStore(workspace.database), [workspace.runs.summary(id) for id in ids]
    together = {id: list(events) for id, events in store.short_traces(runs).items()}
    assert together == {run.id: list(store.events(run, Pool())) for run in runs[::2]}
