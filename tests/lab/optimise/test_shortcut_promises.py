"""A shortcut keeps its promises on repeated and unfamiliar texts, and after a drift or deletion."""

import asyncio
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from builder_app.knowledge.shortcuts.classifier import Classifier
from builder_app.lab.datasets.review import RunReview
from builder_app.lab.datasets.service import Datasets
from builder_app.lab.optimise.cascade.paired_runs import PairedRuns
from builder_app.lab.optimise.shortcut.learning import learn_shortcut
from builder_app.records.datasets import Table
from builder_app.store.shortcuts import ShortcutStore
from builder_app.template.analysis.overview import Analysis
from builder_app.template.edits.operations import RenameNode, apply_edits
from builder_app.template.files.read_write import read_text, with_examples, write_text
from builder_app.template.files.shortcut_examples import ExampleSet, ShortcutExample
from builder_app.template.shortcuts import question_of
from builder_app.workspace import Workspace
from builder_app.workspace.deploy.bundle import pack
from builder_app.workspace.deploy.publish import publish
from tests.lab.optimise.shortcut_support import DESK, MESSAGES, NEW, answer_by_topic, by_topic
from tests.lab.optimise.test_shortcuts import LOOSE, decided, edited, past_runs, ran
from tests.store.test_deletion import is_kept

WORDED = """
format: 2
name: Worded
vars: {rule: {default: ""}}
nodes:
  start: {kind: input, fields: {message: {type: text}}}
  rule: {kind: assign, set: {rule: "Be strict with {{ start.message }}"}}
  inner: {kind: transform, value: "Is this about money? {{ start.message }}"}
  outer: {kind: transform, value: "{{ inner.value }}"}
  aside: {kind: transform, value: Hello}
  ask: {kind: llm, system: "{{ vars.rule }}", prompt: "{{ outer.value }}"}
edges: [{from: start, to: rule}, {from: rule, to: inner}, {from: inner, to: outer},
  {from: outer, to: aside}, {from: aside, to: ask}]
"""


@pytest.fixture
def model(monkeypatch):
    return answer_by_topic(monkeypatch)


def always(route):
    return lambda _: f'{{"route": "{route}"}}'


async def test_a_frequent_text_goes_to_the_model_if_it_wavers_or_has_an_answer_of_its_own(
    workspace, model
):
    desk = DESK.replace("routes: {", "routes: {legal: {}, ")
    draft, _ = await past_runs(workspace, desk, [*MESSAGES, NEW, NEW])
    for route, text in (("food", NEW), ("legal", f"{NEW} now"), ("legal", f"{NEW} now")):
        model.reply = always(route)
        await ran(workspace, draft.template, text)
    for seed in (0, 1):
        result = await learn_shortcut(workspace, draft, LOOSE.model_copy(update={"seed": seed}))
        for text in (NEW, f"{NEW} now"):
            run = await ran(workspace, result.template, text)
            assert run.steps["triage/shortcut"].output["decision"] == "passed"
            workspace.history.delete([run.id])


@pytest.mark.parametrize("items", [1, 3])
def test_a_text_unlike_the_examples_is_passed_on_however_clear_its_answer(items):
    """The items of a run are nearly the same, which must not make every new text look strange."""
    rng, topics = np.random.default_rng(0), np.eye(64)[:2]

    def near(centres, spread):
        vectors = centres + spread * rng.normal(size=centres.shape)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    centres = np.tile(topics, (100, 1))
    runs = np.vstack([near(centres[:6], 1), near(centres[6:], 0.1)])  # A few past runs are odd.
    examples = [ShortcutExample(run=str(n), text="a", answer=n % 2) for n in range(len(runs))]
    classifier = Classifier(examples * items, near(np.tile(runs, (items, 1)), 0.01))
    usual, unlike = (classifier.predict(near(centres, spread))[1] > 0 for spread in (0.1, 0.3))
    assert usual.mean() > 0.85
    assert unlike.mean() < 0.05


async def test_runs_from_before_a_drift_prove_nothing(workspace, model):
    draft, _ = await past_runs(workspace, DESK)
    learnt = (await learn_shortcut(workspace, draft, LOOSE)).template
    audited = edited(workspace, learnt, ("shortcut", "audit"), 1)
    await ran(workspace, audited, NEW)
    relearnt = await learn_shortcut(
        workspace, draft.model_copy(update={"template": audited}), LOOSE
    )
    assert relearnt.is_learnt
    assert "The share to audit goes from 100% back to 2%." in relearnt.advice

    model.reply = always("food")
    for text in MESSAGES[:6]:
        await ran(workspace, audited, f"{text} please")
    again = await learn_shortcut(workspace, draft, LOOSE)
    assert (again.is_learnt, again.cases, again.needed) == (False, 6, 40)


async def test_a_cascade_answers_no_audit_and_takes_no_credit_for_the_shortcut(workspace, model):
    draft, _ = await past_runs(workspace, DESK)
    template = (await learn_shortcut(workspace, draft, LOOSE)).template
    template = edited(workspace, template, ("cascade",), {"model": "openai/other"})
    model.reply = lambda asked: (by_topic if asked.model == "openai/a" else always("food"))(asked)
    run = await ran(workspace, edited(workspace, template, ("shortcut", "audit"), 1), NEW)
    assert run.steps["triage/audit"].output["agrees"]

    async def result(template):
        run = await ran(workspace, template, NEW)
        return SimpleNamespace(run=run.id, score=1, measures=run.usage)

    cheap = await result(edited(workspace, draft.template, ("model",), "openai/other"))
    strong = await result(edited(workspace, template, ("shortcut", "audit"), 0))
    paired = await asyncio.to_thread(PairedRuns.read, workspace, "triage", [(cheap, strong)])
    assert (paired.cases, [each.tokens for each in paired.bypassed]) == ([], [0])


async def test_a_correction_counts_in_any_dataset_and_outlives_its_run(workspace, model):
    draft, runs = await past_runs(workspace, DESK)
    datasets, wrong = Datasets(workspace), runs[MESSAGES[0]].id
    columns, row = ["message", "shop", "team"], {"shop": "Acme", "team": "Kitchen"}
    datasets.create(Table("Another workflow's", columns, {1: row | {"message": MESSAGES[1]}}))
    chosen = datasets.create(Table("Mistakes", columns, {}))
    RunReview(workspace, wrong, chosen).keep({"team": "Kitchen"})
    result = await learn_shortcut(workspace, draft, LOOSE)
    assert result.corrections == 1
    assert (await decided(workspace, result.template, MESSAGES[0]))["answer"] == "food"

    workspace.history.delete([wrong])
    assert (await learn_shortcut(workspace, draft, LOOSE)).corrections == 1
    datasets.delete(chosen)
    assert (await learn_shortcut(workspace, draft, LOOSE)).corrections == 0


def test_wording_that_earlier_nodes_put_into_the_prompt_is_part_of_the_question(workspace):
    def digest(text, *edits):
        template = apply_edits(read_text(text).template, edits, workspace.catalogue)
        return question_of(Analysis(template, workspace.catalogue), "ask").digest

    assert digest(WORDED) != digest(WORDED.replace("money", "food"))
    assert digest(WORDED) != digest(WORDED.replace("strict", "kind"))
    assert digest(WORDED) == digest(WORDED.replace("Hello", "Bye"), RenameNode(id="inner", to="z"))


async def test_a_file_brings_back_no_deleted_run_and_can_be_read_with_none_left(
    workspace, model, monkeypatch, tmp_path
):
    draft, runs = await past_runs(workspace, DESK)
    template, file = (await learn_shortcut(workspace, draft, LOOSE)).template, tmp_path / "a.yaml"
    file.write_text(workspace.shortcuts.carrying(write_text(template), template))
    monkeypatch.setattr("builder_app.workspace.runs.history._ago", lambda _: datetime.now(UTC))
    await workspace.history.delete_expired()  # Only the file names them, so they go.
    workspace.history.delete([run.id for run in runs.values()])
    workspace.resolve(file)
    assert not any(is_kept(text, workspace) for text in MESSAGES)
    (left,) = read_text(
        workspace.shortcuts.carrying(write_text(template), template)
    ).examples.values()
    assert (left.examples, len(left.deleted)) == ([], 24)


def file_with_examples(workspace, folder, id, *runs, name="Desk"):
    examples = [ShortcutExample(run=run, text=f"Text of {run}", answer="food") for run in runs]
    about = {"embedding_model": "local", "varying": [0], "fixed": "", "size": len(runs)}
    workspace.shortcuts.take_in({id: ExampleSet(**about, examples=examples)})
    setting = {"examples": id, "learnt_for": "0" * 16, "model": "openai/a"}
    setting |= {"threshold": 0.5, "allowed_loss": 0.05}
    template = edited(workspace, read_text(DESK).template, ("shortcut",), setting)
    template = template.model_copy(update={"name": name})
    file = folder / f"{id}.yaml"
    file.write_text(workspace.shortcuts.carrying(write_text(template), template))
    return file


@pytest.mark.both_databases
def test_a_key_for_one_workflow_erases_only_that_workflows_examples(workspace, model, tmp_path):
    file_with = partial(file_with_examples, workspace, tmp_path)
    own, other = file_with("a" * 32, "KEPT", "OWN"), file_with("b" * 32, "X", "Y", "Z", name="Shop")
    for file in (own, other):
        publish(workspace, pack(workspace, str(file)))
    request = pack(workspace, str(own))
    # Each of the three places in which a request can name a deleted run.
    added = ExampleSet(
        embedding_model="local", varying=[0], fixed="", size=1, deleted=["Y"], also_deleted=["Z"]
    )
    source = read_text(request.text)
    text = with_examples(source.text, {**source.examples, "c" * 32: added})
    request = request.model_copy(update={"text": text, "deleted_runs": ["OWN", "X"]})

    def kept():
        return sorted(ShortcutStore(workspace.database).with_examples(["OWN", *"XYZ"]))

    (note,) = publish(workspace, request, workspace.workflows.id_of("Desk")).notes
    assert "3 deleted runs" in note
    assert (kept(), workspace.shortcuts.deleted_runs()) == (["X", "Y", "Z"], ["OWN"])
    assert (publish(workspace, request).notes, kept()) == ([], [])


@pytest.mark.parametrize("newer_set", ["never had it", "had it too", "was removed"])
def test_a_deletion_reaches_the_older_sets_of_another_workspace(
    workspace, model, tmp_path, newer_set
):
    file_with = partial(file_with_examples, workspace, tmp_path)
    old, new, other = ("a" * 32, "b" * 32, "c" * 32)
    with closing(Workspace(tmp_path / "server")) as server:
        server.resolve(file_with(old, "KEPT", "GONE"))
        unsent = file_with(other, "KEPT", "GONE", "LATE")
        if newer_set == "had it too":
            file_with(new, "KEPT", "GONE")
        assert is_kept("Text of GONE", server)
        workspace.history.delete(["GONE", "LATE"])
        if newer_set == "was removed":
            (plain := tmp_path / "plain.yaml").write_text(DESK)
            publish(server, pack(workspace, str(plain)))
        else:
            server.resolve(file_with(new, "KEPT"))
        assert not is_kept("Text of GONE", server)
        server.resolve(unsent)
        assert [is_kept(f"Text of {run}", server) for run in ("KEPT", "LATE")] == [True, False]
