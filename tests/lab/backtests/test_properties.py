"""Backtests of seeded random templates, with loops, lists, routes and failures."""

import copy
import random

import pytest

from builder_app.lab.backtests.change import change_between
from builder_app.lab.backtests.draft_edit import DraftEdit
from builder_app.lab.backtests.repeat import Repeat
from builder_app.lab.experiments.design import Variant
from builder_app.nodes import catalogue
from builder_app.template.analysis.overview import Analysis
from builder_app.template.edits.operations import RenameNode, apply_edits
from builder_app.template.files.read_write import from_document
from builder_app.template.problems import Refusal
from builder_app.trace.run import Run
from builder_app.workspace.runs.renames import Renames
from tests.engine.test_properties import cases, model
from tests.harness import Harness

TEMPLATES = 60


async def backtested(past, template, seed, *, by_fingerprints=False):
    """Gives the new run, and the prompts that were sent for it."""
    prompts, reply = [], model(seed + 1)

    async def noting(request):
        prompts.append(request.messages[-1].content)
        return await reply(request)

    harness = Harness(template, noting)
    then, now = Analysis(past.template, catalogue()), Analysis(template, catalogue())
    edit = DraftEdit(then, past.model, now, past.model)
    if by_fingerprints:
        edit.untouched = set()
    repeat = Repeat.on_draft(past, Variant(name="v", template=template), harness.plan, edit)
    execution = await harness.start(repeat.skipping.reuse, repeat.skipping.recording)
    return await execution.finish(), prompts


async def test_an_unchanged_template_calls_nothing_and_changes_nothing():
    statuses = set()
    for seed, _, template, _ in cases()[:TEMPLATES]:
        past = await Harness(template, model(seed)).run()
        statuses.add(past.status)
        for by_fingerprints in (False, True):
            run, prompts = await backtested(past, template, seed, by_fingerprints=by_fingerprints)
            change = change_between(past, run)
            assert (prompts, run.usage.calls, change.has_other_result) == ([], 0, False), seed
            assert not change.took_other_path, seed
            if past.status == "succeeded" and not any(
                step.status == "cancelled" for step in past.steps.values()
            ):
                assert change.after == past.usage, seed
    assert statuses == {"succeeded", "failed"}


async def test_an_edited_template_gives_what_a_new_run_would_and_repeats_no_call():
    paid = whole = changed = 0
    for seed, _, template, _ in cases()[:TEMPLATES]:
        past = await Harness(template, model(seed)).run()
        edited = with_an_edit(template, random.Random(seed))
        fresh = await Harness(edited, model(seed)).run()
        run, prompts = await backtested(past, edited, seed)
        assert (run.status, run.outputs) == (fresh.status, fresh.outputs), seed
        for id, step in run.steps.items():
            earlier = past.steps[id].calls if id in past.steps else ()
            answered = [call.request for call in earlier if call.status == "succeeded"]
            assert not any(c.usage.calls and c.request in answered for c in step.calls), seed
        paid, whole = paid + len(prompts), whole + fresh.usage.calls
        changed += change_between(past, run).has_other_result
    assert 0 < paid < whole / 2
    assert changed > 5


def test_renaming_any_nodes_is_undone_exactly():
    for seed, _, template, _ in cases()[:20]:
        rng, ids = random.Random(seed), [id for id, _, _ in template.walk()]
        names = {id: f"my_{id}" for id in ids if rng.random() < 0.6}
        edits = [RenameNode(id=old, to=new) for old, new in names.items()]
        draft = Analysis(apply_edits(template, edits, catalogue()), catalogue())
        renames = Renames(Run(document=template.to_document()), draft)
        assert renames.undone.template.executable_parts() == template.executable_parts(), seed
        assert [renames.new_id(id) for id in ids] == [names.get(id, id) for id in ids], seed


def test_no_rename_lets_a_loops_variable_hide_a_node():
    def template(id, value):
        nodes = {
            id: {"kind": "transform", "value": "a"},
            "b": {"kind": "transform", "value": value},
        }
        return from_document({"nodes": nodes, "edges": [{"from": id, "to": "b"}]})

    draft = template("word", "{% for item in [1, 2] %}{{ word.value }}{% endfor %}")
    with pytest.raises(Refusal, match="variable of its own named 'item'"):
        apply_edits(draft, [RenameNode(id="word", to="item")], catalogue())
    past = Run(document=template("item", "{{ item.value }}").to_document())
    assert Renames(past, Analysis(draft, catalogue())).undone.template == draft


def with_an_edit(template, rng):
    """Of one prompt, or of one loop's rounds."""
    document = copy.deepcopy(template.to_document())

    def parts(graph):
        yield from (edge for edge in graph.get("edges", ()) if edge.get("max_rounds"))
        for node in graph.get("nodes", {}).values():
            yield from [node] if "prompt" in node else parts(node)

    part = rng.choice([*parts(document)] or [{"prompt": ""}])
    if "prompt" in part:
        part["prompt"] += " edited"
    else:
        part["max_rounds"] += 1
    return from_document(document)
