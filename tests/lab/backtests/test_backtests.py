import csv
import itertools
import json

import pytest
from aiohttp import web

from builder_app.lab.backtests.backtest import Backtest
from builder_app.lab.backtests.cell import CONTROL, DRAFT
from builder_app.lab.backtests.findings import findings, headline
from builder_app.lab.backtests.preparation import BacktestRequest, check_backtest
from builder_app.lab.experiments.cells import run_cells
from builder_app.lab.experiments.design import Check, ExperimentDesign, Variant
from builder_app.lab.experiments.launcher import run_experiment
from builder_app.lab.exports import experiment_csv, experiment_json
from builder_app.lab.report.headlines import headline as listed_as
from builder_app.lab.scorers import scorers
from builder_app.template.edits.operations import RenameNode, apply_edits
from builder_app.template.files.read_write import read_text
from builder_app.template.problems import Refusal
from builder_app.template.schema import Budget
from builder_app.testing import Reply
from builder_app.trace.overlay import Overlay
from builder_app.trace.payloads import Chat, Message
from builder_app.workspace.runs.answers import TypedAnswer
from builder_app.workspace.runs.rehearsals import NothingToRehearseWith
from builder_app.workspace.runs.start_options import Requester
from tests.harness import wired
from tests.lab.support import START, asking, backtested, variant
from tests.tools.conftest import site, sites  # noqa: F401


def desk(site, **edits):  # noqa: F811
    nodes = {
        "order": f'{{kind: http, url: "{site.url}/orders/{{{{ start.q }}}}"}}',
        "sort": '{kind: llm, prompt: "sort {{ start.q }}"}',
        "draft": '{kind: llm, prompt: "draft {{ sort.text }} {{ order.data.path }}"}',
        "check": '{kind: approval, value: "{{ draft.text }}"}',
        "post": f'{{kind: http, method: POST, url: "{site.url}/replies", '
        'json: {text: "{{ check.value }}", run: "{{ run.id }}"}}',
        "done": '{kind: output, values: {a: "{{ check.value }}"}}',
    }
    edges = "start>order order>sort sort>draft draft>check check.approved>post post>done"
    return variant(nodes | edits, edges)


async def ran(workspace, flow, *questions, answer=None, **options):
    ids = []
    for q in questions:
        run = await workspace.runs.wait(
            await workspace.runs.start(flow.template, {"q": q}, **options)
        )
        while run.status == "waiting":
            asked = (step.id for step in run.steps.values() if step.questions)
            answers = dict.fromkeys(asked, answer or TypedAnswer(True))
            await workspace.runs.resume(run.id, answers=answers)
            run = await workspace.runs.wait(run.id)
        ids.append(run.id)
    return ids


NEW_DRAFT = '{kind: llm, prompt: "write {{ sort.text }} {{ order.data.path }}"}'


async def test_mending_failed_runs_is_estimated_by_what_good_runs_spent(workspace, provider):
    def flow(prompt):
        nodes = {"work": f'{{kind: llm, prompt: "{prompt}"}}', "done": "{kind: output}"}
        return variant(nodes, "start>work work>done")

    provider.script(Reply("Yes", usage=(10, 2)))
    _, *failed = await ran(workspace, flow("{{ 6 // start.q | int }}"), "2", "0", "0")
    request = BacktestRequest(flow("{{ start.q }}"), failed)
    usage = (await check_backtest(workspace, request)).estimate.usage
    assert (usage.calls, usage.input_tokens, usage.output_tokens) == (2, 20, 4)


async def test_only_the_edited_step_is_paid_for_and_no_write_is_sent(workspace, provider, site):  # noqa: F811
    await ran(workspace, desk(site), "1", "2", "3")
    site.seen.clear(), provider.requests.clear()

    _, report = await backtested(workspace, desk(site))
    assert (headline(report), report.usage.calls) == ("Nothing changes in 3 runs.", 0)
    assert report.after == report.before

    edited = desk(site, draft=NEW_DRAFT)
    checked = await check_backtest(workspace, BacktestRequest(edited, last=2))
    assert (checked.edited, checked.estimate.usage.calls) == (["draft"], 2)

    made, report = await backtested(workspace, edited)
    assert sorted(each.prompt for each in provider.requests) == [
        f"write sort {n} /orders/{n}" for n in "123"
    ]
    assert (site.seen, workspace.inbox.list()) == ([], [])
    assert (report.changed, report.outputs, report.usage.calls) == (3, {"a": 3}, 3)
    assert (report.before.calls, report.after.calls) == (6, 6)
    assert "The write of post would differ in 3 runs." in findings(report)
    result, _ = next(made.results())
    (write,) = made.comparison(result).writes
    (field,) = (each for each in write.fields if each.differs)
    assert [(p.change, p.text) for p in field.words if p.change != "same"] == [
        ("removed", "draft"),
        ("added", "write"),
    ]


def renamed(workspace, template):
    edits = [RenameNode(id=id, to=f"my_{id}") for id, _, _ in template.walk()]
    return apply_edits(template, edits, workspace.catalogue)


async def test_nodes_that_were_only_renamed_are_not_paid_for_or_sent(workspace, provider, site):  # noqa: F811
    async def tried(flow):
        draft = Variant(name="v", template=renamed(workspace, flow.template))
        checked = await check_backtest(workspace, BacktestRequest(draft))
        _, report = await backtested(workspace, draft)
        assert (site.seen, workspace.inbox.list()) == ([], [])
        assert len(provider.requests) == checked.estimate.usage.calls
        return checked.edited, report

    await ran(workspace, desk(site), "1", answer=TypedAnswer(False))
    await ran(workspace, desk(site), "2")
    site.seen.clear(), provider.requests.clear()
    edited, report = await tried(desk(site))
    assert (edited, headline(report), provider.requests) == ([], "Nothing changes in 2 runs.", [])
    assert report.after == report.before

    # The refused run now reaches the write, which only the other run has a result for.
    draft = desk(site).template.to_document()
    draft["edges"].append({"from": "check", "port": "rejected", "to": "post"})
    _, report = await tried(Variant(name="v", template=draft))
    assert "The write of my_post would be new in 1 run." in findings(report)
    assert report.edges_gained.keys() == {"my_check:rejected:my_post", "my_post:next:my_done"}

    edited, report = await tried(desk(site, draft=NEW_DRAFT))
    assert (edited, report.not_recorded, len(provider.requests)) == (["my_draft"], {}, 2)
    assert "The write of my_post would differ in 1 run." in findings(report)


async def test_a_rename_in_a_sub_workflow_costs_nothing(workspace, provider):
    def inner(limit):
        ask = '{kind: llm, prompt: "{{ start.q }}"}'
        pick = f'{{kind: gate, when: "{{{{ one.text | length > {limit} }}}}"}}'
        nodes = {"start": START, "one": ask, "twin": ask, "pick": pick}
        return read_text(wired(nodes, "start>one start>twin one>pick", name="inner")).template

    workspace.workflows.create(inner(5))
    outer = variant({"sub": '{kind: subflow, workflow: inner, inputs: {q: "x"}}'}, "start>sub")
    await ran(workspace, outer, "1")
    provider.requests.clear()
    own, below = (renamed(workspace, each) for each in (outer.template, inner(0)))
    _, report = await backtested(
        workspace, Variant(name="v", template=own, workflows={"inner": below})
    )
    assert (provider.requests, [each.node for each in report.turns]) == ([], ["my_sub/my_pick"])


async def test_a_persons_edit_and_refusal_come_from_the_recording(workspace, provider, site):  # noqa: F811
    await ran(workspace, desk(site), "1", answer=TypedAnswer(True, "My own words"))
    await ran(workspace, desk(site), "2", answer=TypedAnswer(False))
    made, report = await backtested(workspace, desk(site, draft=NEW_DRAFT))
    assert (report.outcomes, report.other_writes) == ({"same": 2}, 0)
    refused, edited = (workspace.runs.get(result.run) for result, _ in made.results())
    assert (refused.steps["check"].port, edited.outputs) == ("rejected", {"a": "My own words"})
    assert "saw something else" in edited.warnings[0]


async def test_a_read_that_was_never_recorded_is_not_sent_or_guessed(workspace, provider, site):  # noqa: F811
    await ran(workspace, desk(site), "1")
    site.seen.clear(), provider.requests.clear()
    fallback = {
        "order": f'{{kind: http, url: "{site.url}/v2"}}',
        "oops": '{kind: llm, prompt: "x"}',
    }
    made, report = await backtested(workspace, variant(fallback, "start>order order.error>oops"))
    assert (report.not_recorded, report.changed) == ({"order": 1}, 0)
    assert (site.seen, provider.requests) == ([], [])
    assert "never recorded" in next(made.results())[0].error

    asks_more = desk(site).template.to_document()
    asks_more["nodes"]["start"]["fields"]["tone"] = {"type": "text"}
    made, _ = await backtested(workspace, Variant(name="v", template=asks_more))
    assert next(made.results())[0].error == "The run has no value that suits the input 'tone'."


def parsing(code):
    node = f'{{kind: code, args: {{q: "{{{{ start.q }}}}"}}, code: "def main(q): return {code}"}}'
    done = '{kind: output, values: {a: "{{ parse.n }}"}}'
    return variant({"parse": node, "done": done}, "start>parse parse>done")


async def test_failures_are_told_apart_as_mended_new_or_still_there(workspace):
    await ran(workspace, parsing("dict(n=int(q))"), "1,5", "0", "2", "x")
    draft = parsing("dict(n=4 / float(q.replace(',', '.')))")
    made, report = await backtested(workspace, draft)
    outcomes = [change.outcome for _, change in made.results()]
    assert outcomes == ["still_failing", "changed", "broken", "mended"]
    assert (report.mended, report.broken, report.changed) == ({"parse": 1}, {"parse": 1}, 3)


async def test_an_outage_that_has_passed_is_not_mended_by_an_edit(workspace, provider):
    provider.script(Reply("No", status=400))
    await ran(workspace, asking(), "1")
    provider.script("Fine")
    _, report = await backtested(workspace, asking(settings="title: Renamed"))
    assert (report.outcomes, report.usage.calls) == ({"still_failing": 1}, 0)
    _, report = await backtested(workspace, asking(settings="retry: {attempts: 2}"))
    assert (report.outcomes, report.usage.calls) == ({"mended": 1}, 1)


async def test_a_write_that_failed_is_not_taken_for_mended(workspace, site):  # noqa: F811
    async def picky(request):
        return web.Response(status=400 if "bad" in await request.text() else 200)

    def posting(text):
        post = (
            f'{{kind: http, method: POST, url: "{site.url}/in", body: "{text} {{{{ start.q }}}}"}}'
        )
        return variant({"post": post}, "start>post")

    site.pages["in"] = picky
    await ran(workspace, posting("a"), "good", "bad")
    made, report = await backtested(workspace, posting("b"))
    assert headline(report) == "The outputs are the same in 1 run. 1 more could not be tried."
    assert [(c.outcome, c.writes) for _, c in made.results()] == [
        ("not_recorded", []),
        ("same", [("post", "changed")]),
    ]
    assert len(site.seen) == 2


def routing(limit, big='{kind: transform, value: "big"}'):
    nodes = {
        "pick": f'{{kind: gate, when: "{{{{ start.q > {limit} }}}}"}}',
        "big": big,
        "done": "{kind: output, values: {a: \"{{ big.value | default('small') }}\"}}",
    }
    return variant(nodes, "start>pick pick.pass>big pick.fail>done big>done")


async def test_runs_that_take_another_path_are_counted_by_edge(workspace):
    await ran(workspace, routing(5), "1", "3", "4", "9")
    _, report = await backtested(workspace, routing(2))
    assert (report.other_paths, report.edges_lost) == (2, {"pick:fail:done": 2})
    assert report.edges_gained == {"big:next:done": 2, "pick:pass:big": 2}
    assert "Another path in 2 runs. pick: fail to pass (2)" in findings(report)


async def test_a_write_with_no_result_is_refused_only_if_the_edit_can_reach_it(workspace, site):  # noqa: F811
    def flow(limit):
        post = f'{{kind: http, method: POST, url: "{site.url}/in"}}'
        gate = f'{{kind: gate, when: "{{{{ start.q > {limit} }}}}"}}'
        return variant({"pick": gate, "post": post}, "start>pick pick.pass>post")

    await ran(workspace, flow(5), "3")
    assert (await backtested(workspace, flow(5)))[1].outcomes == {"same": 1}
    with pytest.raises(NothingToRehearseWith, match="post"):
        await backtested(workspace, flow(1))
    assert not site.seen
    _, report = await backtested(workspace, flow(1), is_live=True)
    assert (len(site.seen), report.writes[0].verdict) == (1, "added")


async def test_the_control_tells_an_edit_from_chance(workspace, provider):
    tosses = itertools.count()
    provider.script(lambda r: f"toss {next(tosses)}" if r.prompt < "3" else r.system or "steady")
    await ran(workspace, asking(), *"0123456789")
    made, report = await backtested(workspace, asking(settings="system: Shout"))
    assert (report.changed, report.control) == (10, None)
    provider.requests.clear()
    made.add_control()
    await run_experiment(made.experiment)
    control = made.report().control
    assert [each.system for each in provider.requests] == [""] * 10
    assert (control.runs, control.changed, control.results.verdict) == (10, 3, "better")


async def test_a_control_that_comes_first_starts_the_drafts_run_only_once(
    workspace, provider, caplog
):
    await ran(workspace, asking(), "1")
    request = BacktestRequest(asking(settings="seed: 1"), design=ExperimentDesign(concurrency=1))
    made = Backtest.create(workspace, await check_backtest(workspace, request))
    made.add_control()
    made.experiment.begin()
    assert await run_cells(workspace, made.id, [*made.experiment.cells()][::-1])
    assert (made.report().control.runs, len(provider.requests)) == (1, 3)
    assert "cannot be recorded" not in caplog.text


async def test_it_has_the_labs_scorers_budget_and_resume(workspace, provider):
    await ran(workspace, asking(), "1", "2", "3", "4")
    provider.script(lambda request: request.prompt + "!" * (request.prompt > "1"))
    loud = scorers()["code"](code="def main(output): return {'score': int('!' in output)}")
    design = {"checks": [Check(output="a", scorer=loud)], "budget": Budget(calls=2)}
    made, report = await backtested(workspace, asking(settings="seed: 1"), **design)
    assert (report.state, report.usage.calls) == ("stopped", 2)
    await run_experiment(made.experiment, Budget(calls=4))
    report = made.report()
    assert (report.state, report.runs, report.usage.calls) == ("finished", 4, 4)
    assert (report.scores[0].before, report.scores[0].after) == (0, 0.75)


async def test_each_figure_has_its_runs_and_the_labs_exports_are_its_own(workspace):
    await ran(workspace, routing(5), "1", "3", "4", "9")
    made, _ = await backtested(workspace, routing(2), checks=[Check(output="a")])
    report, groups = made.report_with_groups()
    assert groups["edge pick:fail:done"] == groups["output a"] == groups["worse 0"] == (1, 2)
    assert (groups["same"], len(groups["all"])) == ((0, 3), 4)
    assert "a: exact: 0.500 against the past outputs." in findings(report)
    assert listed_as(made.experiment) == "2 of 4 runs would have another result"
    exported = json.loads("".join(experiment_json(made.experiment)))
    assert (exported["changed"], len(exported["results"])) == (2, 4)
    rows = csv.DictReader("".join(experiment_csv(made.experiment)).splitlines())
    assert [row["outcome"] for row in rows] == ["same", "changed", "changed", "same"]
    assert made.has_tried(routing(2)) and not made.has_tried(routing(3))


async def test_a_recorded_reply_is_no_call_and_a_control_is_not_scored(workspace, provider):
    await ran(workspace, asking(), "1")
    made, _ = await backtested(workspace, asking(settings="max_tokens: 500"))
    overlay = Overlay(workspace.catalogue)
    events = [event async for _, event in workspace.runs.events(made.result(0).run)]
    patches = [patch for event in events for patch in overlay.apply(event)["patches"]]
    assert not any(row.get("calls") for _, _, row in patches)
    assert any(row.get("label", "").endswith("(recorded)") for _, _, row in patches)

    made, _ = await backtested(workspace, asking(settings="seed: 1"), checks=[Check(output="a")])
    made.add_control()
    await run_experiment(made.experiment)
    assert [len(made.result(0, each).checks) for each in (DRAFT, CONTROL)] == [1, 0]


async def test_an_edited_agent_gets_its_tools_answers_from_the_recording(workspace, provider, site):  # noqa: F811
    def agent(**settings):
        tools = "calling: native, tools: {look: {kind: http, method: GET, description: Looks.}}"
        more = "".join(f", {name}: {value}" for name, value in settings.items())
        work = f'{{kind: agent, task: "{{{{ start.q }}}}", {tools}{more}}}'
        return variant({"work": work}, "start>work")

    def reply(request):
        page = "other" if "Stray" in request.system else "usual"
        is_first = request["messages"][-1]["role"] == "user"
        return Reply(tool_calls=[("look", {"url": f"{site.url}/{page}"})]) if is_first else "Done"

    provider.script(reply)
    await ran(workspace, agent(), "1")
    assert [each["path"] for each in site.seen] == ["/usual"]
    for settings, calls, outcome in (
        ({"max_turns": 19}, 0, "same"),
        ({"system": "Be brief"}, 2, "same"),
        ({"system": "Stray"}, 1, "not_recorded"),
    ):
        _, report = await backtested(workspace, agent(**settings))
        assert (report.usage.calls, report.outcomes) == (calls, {outcome: 1})
    assert len(site.seen) == 1


async def test_a_chats_history_and_a_sub_workflows_other_steps_are_kept(workspace, provider):
    def inner(word):
        nodes = {
            "start": START,
            "one": '{kind: llm, prompt: "one {{ start.q }}"}',
            "two": f'{{kind: llm, prompt: "{word} {{{{ one.text }}}} {{{{ chat.text }}}}"}}',
            "done": '{kind: output, values: {a: "{{ two.text }}"}}',
        }
        return read_text(wired(nodes, "start>one one>two two>done", name="inner")).template

    outer = variant({"sub": '{kind: subflow, workflow: inner, inputs: {q: "x"}}'}, "start>sub")
    workspace.workflows.create(inner("two"))
    chat = Chat(
        history=[Message(role="user", content="Hi"), Message(role="assistant", content="Yo")]
    )
    await ran(workspace, outer, "1", requester=Requester(chat=chat))
    provider.requests.clear()
    await backtested(workspace, outer.model_copy(update={"workflows": {"inner": inner("new")}}))
    assert [each.prompt for each in provider.requests] == ["new one x User: Hi\nAssistant: Yo"]


async def test_it_takes_real_runs_only_and_keeps_none_of_their_text(workspace, provider):
    with pytest.raises(Refusal, match="no run of"):
        await backtested(workspace, asking())
    first, _ = await ran(workspace, asking(), "private words", "2")
    made, _ = await backtested(workspace, asking(settings="seed: 1"))
    again = Backtest.create(workspace, await check_backtest(workspace, BacktestRequest(asking())))
    assert again.experiment.design.cases == 2
    made.experiment.delete()
    workspace.history.delete([first])
    await run_experiment(again.experiment)
    assert [result.error for result, _ in again.results()] == [None, "The run has been deleted."]
    assert not any(b"private words" in file.read_bytes() for file in workspace.home.glob("*.db*"))
