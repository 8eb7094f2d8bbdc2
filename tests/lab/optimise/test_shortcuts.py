"""With the real local embedder, and a scripted model that goes by a word of the message."""

import asyncio
import random
import re
from datetime import UTC, datetime

import pytest

from builder_app.knowledge.shortcuts.service import UNREADABLE
from builder_app.lab.backtests.preparation import BacktestRequest, check_backtest
from builder_app.lab.datasets.review import RunReview
from builder_app.lab.experiments.design import Variant
from builder_app.lab.optimise.shortcut import threshold
from builder_app.lab.optimise.shortcut.learning import adopt_shortcut, learn_shortcut
from builder_app.lab.optimise.shortcut.result import ShortcutRequest
from builder_app.records.datasets import Table
from builder_app.template.analysis.overview import Analysis
from builder_app.template.check import check
from builder_app.template.edits.operations import RenameNode, SetSetting, apply_edits
from builder_app.template.files.read_write import read_text, with_examples, write_text
from builder_app.template.files.shortcut_examples import ExampleSet, ShortcutExample
from builder_app.template.problems import InvalidTemplate, Refusal
from builder_app.template.shortcuts import why_unsuitable
from builder_app.testing import replay
from builder_app.trace.overlay.rows import step_row
from builder_app.trace.shortcuts import shortcut_uses
from builder_app.ui.graph_data import picture
from builder_app.ui.template_diff import changes
from builder_app.values.files import file_of_text
from builder_app.workspace import Workspace
from builder_app.workspace.deploy.bundle import pack
from builder_app.workspace.deploy.publish import publish
from builder_app.workspace.workflows.draft import Draft
from tests.lab.optimise.shortcut_support import (
    DESK,
    MESSAGES,
    NEW,
    OPENINGS,
    answer_by_topic,
    by_topic,
)
from tests.lab.support import backtested
from tests.store.test_deletion import is_kept

LOOSE = ShortcutRequest(allowed_loss=0.2)
ITEMS = """
format: 2
name: Items
nodes:
  start: {kind: input, fields: {message: {type: json}, model: {type: text, default: ""}}}
  each:
    kind: for_each
    items: "{{ start.message }}"
    collect: "{{ sort.text }}"
    nodes:
      sort: {kind: llm, model: "{{ start.model }}", prompt: "{{ start.message[each.index] }}"}
  done: {kind: output, values: {all: "{{ each.results }}"}}
edges: [{from: start, to: each}, {from: each, to: done}]
"""
ASKING = """
format: 2
name: Asking
nodes:
  start: {kind: input, fields: {message: {type: text}}}
  text: {kind: llm, prompt: "Money or food? {{ start.message }}"}
  echo: {kind: llm, prompt: "Echo {{ start.message }}"}
  data:
    kind: llm
    prompt: "{{ start.message }}"
    schema: {type: object, properties: {route: {enum: [money, food]}, why: {type: string}}}
  vote: {kind: vote, draw: true, samples: 1, choices: [money, food], prompt: "{{ start.message }}"}
  done:
    kind: output
    values: {all: ["{{ text.text }}", "{{ data.data.route }}", "{{ vote.winner }}"]}
edges: [{from: start, to: text}, {from: text, to: echo}, {from: echo, to: data},
  {from: data, to: vote}, {from: vote, to: done}]
"""


async def ran(workspace, template, message, **inputs):
    id = await workspace.runs.start(template, {"message": message, **inputs})
    return await workspace.runs.wait(id)


async def past_runs(workspace, text, messages=MESSAGES):
    template = read_text(text).template
    runs = await asyncio.gather(*(ran(workspace, template, each) for each in messages))
    return Variant(name="draft", template=template), dict(zip(messages, runs, strict=True))


def edited(workspace, template, path, value, node="triage"):
    edit = SetSetting(node=node, path=path, value=value)
    return apply_edits(template, [edit], workspace.catalogue)


async def decided(workspace, template, message, **inputs):
    return (await ran(workspace, template, message, **inputs)).steps["triage/shortcut"].output


@pytest.fixture
def model(monkeypatch):
    return answer_by_topic(monkeypatch)


async def test_a_router_learns_answers_audits_and_retires(workspace, model):
    draft, _ = await past_runs(workspace, DESK, [*MESSAGES, MESSAGES[0].upper(), "a " * 600])
    few = await learn_shortcut(workspace, draft, ShortcutRequest(allowed_loss=0.05))
    assert (few.is_learnt, few.cases, few.needed) == (False, 48, 118)
    assert few.left_out == {UNREADABLE: 1}
    assert few.advice == ["These runs are enough if 12% of the results may change."]

    calls = len(model.requests)
    result = await learn_shortcut(workspace, draft, LOOSE)
    assert result.saved > 0.7
    assert not set(result.example_runs) & set(result.kept_apart_runs)
    assert (result.examples, result.kept_apart) == (24, 24)
    fast = edited(workspace, result.template, ("shortcut", "audit"), 0)
    run = await ran(workspace, fast, NEW)
    assert (run.outputs, len(model.requests)) == ({"team": "Accounts"}, calls)
    assert run.steps["triage/shortcut"].part.title == "Shortcut taken"
    assert re.match(
        r"Its sureness of [\d.]+ reaches", step_row(run.steps["triage/shortcut"])["text"]
    )
    trace = [each.model_dump(mode="json") async for _, each in workspace.runs.events(run.id)]
    assert (await asyncio.to_thread(replay, trace)).outputs == run.outputs

    for message in (f"{NEW} {'and so on ' * 100}", "發票退款問題", "Who won the match in 1966?"):
        assert (await decided(workspace, fast, message))["decision"] == "passed"
    assert (await decided(workspace, fast, NEW, shop="Other"))["decision"] == "passed"

    model.reply = lambda _: '{"route": "food"}'
    audited = await ran(workspace, edited(workspace, fast, ("shortcut", "audit"), 1), NEW)
    assert audited.outputs == {"team": "Kitchen"}
    assert [(use.decision, use.agrees) for use in shortcut_uses(audited)] == [("audited", False)]

    for default, badge in (("openai/a", "on"), ("openai/other", "retired")):
        cards = picture(Analysis(fast, workspace.catalogue), model=default)["nodes"]
        assert [card["shortcut"] for card in cards if card["id"] == "triage"] == [badge]

    renamed = apply_edits(fast, [RenameNode(id="start", to="begin")], workspace.catalogue)
    assert check(Analysis(renamed, workspace.catalogue)) == []
    for path, value in ((("routes", "food", "description"), "Meals"), (("model",), "openai/other")):
        changed = edited(workspace, fast, path, value)
        assert [p.code for p in check(Analysis(changed, workspace.catalogue))] == [
            "retired-shortcut"
        ]
        assert (await decided(workspace, changed, NEW))["decision"] == "retired"

    again = await learn_shortcut(workspace, draft, LOOSE)
    assert again.left_out["A shortcut answered it."] == 1
    assert again.left_out["It was made with another prompt or other routes."] == 1

    relearnt = edited(workspace, fast, ("shortcut", "examples"), "0" * 32)
    (shown,) = changes(fast, relearnt, workspace.catalogue).listed[0].settings
    assert [each.text for each in shown.words] == ["learnt again"]

    saved = workspace.workflows.create(changed)
    with pytest.raises(Refusal, match="no longer fits"):
        adopt_shortcut(workspace, saved.id, result)
    model.reply = by_topic
    backtest = Variant(name="fast", template=fast)
    _, report = await backtested(workspace, backtest, result.kept_apart_runs[:5])
    assert (report.runs, report.changed) == (5, 0)

    # The runs before it hold every reply that it could need, and one that it answered holds none.
    added = await check_backtest(workspace, BacktestRequest(backtest, result.kept_apart_runs[:5]))
    removed = await check_backtest(workspace, BacktestRequest(draft, [run.id]))
    assert (added.estimate.usage.calls, removed.estimate.usage.calls) == (0, 1)


async def test_corrections_deletions_and_files(workspace, model, tmp_path):
    draft, runs = await past_runs(workspace, DESK)
    wrong = MESSAGES[0]
    RunReview(workspace, runs[wrong].id).keep({"team": "Kitchen"})
    test = Table("test", ["message"], {2: {"message": MESSAGES[1].upper()}})
    for seed in (0, 1, 2):  # On either side of the split.
        request = LOOSE.model_copy(update={"seed": seed})
        result = await learn_shortcut(workspace, draft, request, test_cases=test)
        assert result.corrections == 1
        assert runs[MESSAGES[1]].id not in (*result.example_runs, *result.kept_apart_runs)
        audited = edited(workspace, result.template, ("shortcut", "audit"), 1)
        run = await ran(workspace, audited, f"{wrong}!")
        assert run.outputs == {"team": "Kitchen"}
        workspace.history.delete([run.id])

    template, file = result.template, tmp_path / "desk.yaml"
    file.write_text(workspace.shortcuts.carrying(write_text(template), template))
    text, gone = next((k, run.id) for k, run in runs.items() if run.id == result.example_runs[-1])
    assert text in file.read_text()
    publish(workspace, pack(workspace, str(file)))
    server = Workspace(tmp_path / "server")
    try:
        publish(server, pack(workspace, str(file)))
        assert (await decided(server, template, NEW))["answer"] == "money"
        assert is_kept(text, server)

        workspace.history.delete([gone])
        workspace.resolve(file)
        assert not is_kept(text, workspace)
        publish(server, pack(workspace, str(file)))
        server.resolve(file)
        assert not is_kept(text, server)

        def badges():
            analysis, judge = Analysis(template, server.catalogue), server.shortcuts.why_unusable
            return {card["shortcut"] for card in picture(analysis, why_unusable=judge)["nodes"]}

        assert badges() == {None, "on"}
        notice = server.shortcuts.deletion_notice
        assert (notice([gone]), workspace.shortcuts.deletion_notice([gone])) == ("", "")
        assert notice(result.example_runs[:1]) == "A shortcut also loses 1 example."
        assert "loses 3 examples and retires" in notice(result.example_runs[:3])
        assert server.history.delete(result.example_runs[:3]) == 3
        assert "retires" not in notice(result.example_runs[3:6])
        assert badges() == {None, "retired"}
        assert (await decided(server, template, NEW))["decision"] == "retired"
    finally:
        await server.aclose()


async def test_examples_outlive_retention_until_nothing_uses_them(workspace, model, monkeypatch):
    draft, _ = await past_runs(workspace, DESK)
    result = await learn_shortcut(workspace, draft, LOOSE)
    saved = workspace.workflows.create(draft.template)
    editor = Draft(workspace, saved.id)
    adopt_shortcut(workspace, saved.id, result)
    for step in (editor.reload, editor.undo, editor.redo):
        step()
    names = [each.name.partition(" for ")[0] for each in workspace.versions.list(saved.id)]
    assert names == ["With the shortcut", "Before the shortcut"]
    workspace.history.set_retention(1)
    monkeypatch.setattr("builder_app.workspace.runs.history._ago", lambda _: datetime.now(UTC))
    await workspace.history.delete_expired()
    assert not workspace.runs.list()
    assert workspace.shortcuts.count_in(workspace.workflows.get(saved.id).template) == 24

    workspace.workflows.delete(saved.id)
    workspace.workflows.erase(saved.id)
    await workspace.history.delete_expired()
    assert not any(is_kept(text, workspace) for text in OPENINGS)


async def test_text_a_field_of_a_schema_and_a_vote(workspace, model):
    draft, _ = await past_runs(workspace, ASKING, MESSAGES[:42])
    for node in ("text", "echo", "data", "vote"):
        result = await learn_shortcut(workspace, draft, LOOSE.model_copy(update={"node": node}))
        assert result.is_learnt == (node != "echo"), result.verdict
        if result.is_learnt:
            template = edited(workspace, result.template, ("shortcut", "audit"), 0, node)
            draft = Variant(name="draft", template=template)
    run = await ran(workspace, draft.template, NEW)
    assert (run.outputs, run.usage.calls) == ({"all": ["money"] * 3}, 1)

    reading = edited(workspace, draft.template, ("values", "a"), "{{ vote.agreement }}", "done")
    assert (await ran(workspace, reading, NEW)).outputs["a"] == 1


async def test_the_items_of_a_run_stay_together_and_a_folder_keeps_what_its_file_carried(
    workspace, model, tmp_path
):
    draft = Variant(name="draft", template=read_text(ITEMS).template)
    await ran(workspace, draft.template, MESSAGES)
    one = await learn_shortcut(workspace, draft, LOOSE)
    assert (one.cases, one.needed, one.is_learnt) == (48, 40, False)
    await asyncio.gather(
        *(ran(workspace, draft.template, [f"{each} now", f"{each} today"]) for each in MESSAGES)
    )
    result = await learn_shortcut(workspace, draft, LOOSE)
    assert len(set(result.kept_apart_runs)) == result.kept_apart == 24
    assert not set(result.example_runs) & set(result.kept_apart_runs)
    fast = edited(workspace, result.template, ("shortcut", "audit"), 0, "sort")
    run = await ran(workspace, fast, [f"{NEW} now", "Help with baking bread today"])
    assert (run.outputs, run.usage.calls) == ({"all": ["money", "food"]}, 0)
    other = await ran(workspace, fast, [NEW], model="openai/other")
    assert [use.decision for use in shortcut_uses(other)] == ["retired"]

    (file := tmp_path / "items.yaml").write_text(
        workspace.shortcuts.carrying(write_text(fast), fast)
    )
    (folder := workspace.use_folder(tmp_path)).sync()
    saved = workspace.workflows.get(workspace.workflows.id_of("Items"))
    assert "shortcut_examples" not in saved.text
    workspace.workflows.save(
        saved.id, saved.template.model_copy(update={"description": "New"}), saved.revision
    )
    folder.sync()
    assert "New" in file.read_text()
    assert read_text(file.read_text()).examples


def test_files_and_earlier_turns_go_to_the_model():
    assert "file" in why_unsuitable({"start.docs": [file_of_text("Hello")]})
    assert "chat" in why_unsuitable({"chat.history": [{"role": "user", "content": "Hi"}]})
    assert not why_unsuitable({"chat.history": [], "start.message": "Hi"})


def test_the_bound_fails_as_seldom_as_it_says():
    """Sureness is uniform and the lower half is wrong, so a threshold t changes 0.5 - t."""
    assert [threshold.most_changes(cases, 0.05) for cases in (58, 59, 500)] == [-1, 0, 16]
    draw, failures = random.Random(0).random, 0
    for _ in range(2_000):
        wrong = [each for each in (draw() for _ in range(153)) if each < 0.5]
        failures += 0.5 - threshold.lowest_threshold(wrong, 153, 0.05) > 0.05
    assert 70 < failures < 125


@pytest.mark.parametrize(
    "text",
    [DESK, DESK.replace("\n", "\r\n"), f"{DESK}...\n", read_text(DESK).template.model_dump_json()],
    ids=["plain", "crlf", "ended", "json"],
)
def test_a_file_carries_any_text(text):
    odd = 'a "b" {{ c }} \\ #d\n\x85\u2028\x7f\ufeff 🙂'
    examples = [ShortcutExample(run="01A", text=odd, answer={"yes": True})]
    about = {"embedding_model": "local", "varying": [0], "fixed": "12", "size": 1}
    sets = {"123": ExampleSet(**about, examples=examples)}
    read = read_text(file := with_examples(text, sets))
    assert (read.examples, read.template) == (sets, read_text(DESK).template)
    assert "01A" not in read.text
    with pytest.raises(InvalidTemplate, match="size"):
        read_text(file.replace("size: 1", "size: many"))
