"""What a backtest may cost: what its past runs spent on the steps that the edit can reach."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from builder_app.engine.compiler import Plan
from builder_app.lab.backtests.draft_edit import DraftEdit
from builder_app.lab.backtests.repeat import DraftEdits
from builder_app.lab.experiments.cost_estimate import (
    PAST_RUNS,
    REPLY_TOKENS,
    CostEstimate,
    guess_for_node,
    guess_for_template,
    repriced,
    times,
    unpriced_models,
)
from builder_app.lab.experiments.design import Variant
from builder_app.lab.experiments.validation import CheckedExperiment
from builder_app.records.runs import LAB, STEP_TEST, RunFilter
from builder_app.template.analysis.reach import following
from builder_app.template.cascades import cheap_model
from builder_app.template.expressions.expression import is_expression
from builder_app.trace.estimates import estimate_tokens
from builder_app.trace.ids import NodePath
from builder_app.trace.payloads import Usage
from builder_app.trace.run import Run
from builder_app.trace.shortcuts import shortcut_uses
from builder_app.values.json_text import to_text
from builder_app.workspace import Workspace

BASIS = (
    "Estimated from what these runs spent on the edited steps and on those that read them. "
    "Where a result stays the same it costs less, and where a run takes another path, more."
)
IF_FREE = "No model is called, unless a run takes another path or a result changes."


async def estimate_backtest(
    workspace: Workspace, checked: CheckedExperiment, edits: DraftEdits, sample: Sequence[Run]
) -> CostEstimate:
    draft, total = checked.variants[0], Usage()
    verifiers = [check.verifier for check in checked.design.checks if check.verifier]
    usual = None
    for past in sample:
        tried, given = edits.since(past), estimate_tokens(to_text(past.inputs))
        plan, edit = tried.plan, tried.edit
        spent = await _spent_by_node(workspace, plan, edit, past)
        total = sum((spent[id] for id in spent.keys() & edit.asking_anew), total)
        total += await _cheap_calls(workspace, plan, edit, past)
        unasked = _not_reached(plan, edit, past) | _no_longer_shortcut(plan, past)
        for id in unasked - spent.keys():
            if usual is None:
                others = [*sample, *_good_runs(workspace, draft)]
                usual = await _usual_by_node(workspace, edits, others)
            total += usual.get(tried.renames.new_id(id)) or await guess_for_node(
                workspace, plan.nodes[id], edit.model, given
            )
        for verifier in verifiers:  # For the output before and the output after.
            total += times(await guess_for_template(workspace, verifier, given + REPLY_TOKENS), 2)
    runs = len(checked.cases)
    unpriced = await unpriced_models(workspace, [draft, *verifiers])
    return CostEstimate(runs, times(total, runs / len(sample)), BASIS, unpriced, IF_FREE)


async def _spent_by_node(
    workspace: Workspace, plan: Plan, edit: DraftEdit, past: Run
) -> dict[str, Usage]:
    """By outermost node, at the prices of the draft's models."""
    spent = defaultdict[str, Usage](Usage)
    for step in past.steps.values():
        id = NodePath(step.node).outermost
        model = _model_now(plan, edit, id) if step.node == id else None
        for call in (call for call in step.calls if call.status == "succeeded"):
            spent[id] += await repriced(workspace, call, model or call.request.model)
    return dict(spent)


async def _cheap_calls(workspace: Workspace, plan: Plan, edit: DraftEdit, past: Run) -> Usage:
    """Those of a new cascade, whose strong model's replies are in the recording."""
    total = Usage()
    for step in past.steps.values():
        is_cascaded = step.node in edit.edited - edit.asking_anew and step.node in edit.then.nodes
        cheap = cheap_model(plan.nodes[step.node].settings) if is_cascaded else ""
        if cheap and cheap != cheap_model(edit.then.nodes[step.node].node.settings):
            for call in (call for call in step.calls if call.status == "succeeded"):
                total += await repriced(workspace, call, cheap)
    return total


def _no_longer_shortcut(plan: Plan, past: Run) -> set[str]:
    """The nodes for which the run has no reply, since a shortcut answered that is now gone."""
    answered = (use.node for use in shortcut_uses(past) if use.decision == "answered")
    shortcuts = {id: plan.nodes[id].shortcut for id in answered if id in plan.nodes}
    return {id for id, shortcut in shortcuts.items() if not shortcut or shortcut.retired}


def _not_reached(plan: Plan, edit: DraftEdit, past: Run) -> set[str]:
    """The nodes that are new, or that a mended failure would lead to."""
    found = edit.now.nodes.keys() - edit.then.nodes.keys()
    if failed := past.steps.get(past.failed_step or ""):
        node = NodePath(failed.node).outermost
        if node in edit.reading_edited or (node in plan.nodes and edit.is_tried_otherwise(node)):
            found |= following(edit.now, node)
    return found & plan.nodes.keys()


def _good_runs(workspace: Workspace, draft: Variant) -> Iterator[Run]:
    """A backtest of failed runs has none that shows what the rest of a run costs."""
    name = None if draft.workflow else draft.template.name
    wanted = RunFilter(draft.workflow, status="succeeded", name=name, other_than=(LAB, STEP_TEST))
    return (workspace.runs.get(each.id) for each in workspace.history.find(wanted, PAST_RUNS))


async def _usual_by_node(
    workspace: Workspace, edits: DraftEdits, runs: Iterable[Run]
) -> dict[str, Usage]:
    """Each node's mean by its id in the draft, over the runs in which it called a model."""
    found = defaultdict[str, list[Usage]](list)
    for run in runs:
        tried = edits.since(run)
        for id, usage in (await _spent_by_node(workspace, tried.plan, tried.edit, run)).items():
            found[tried.renames.new_id(id)].append(usage)
    return {id: times(sum(each, Usage()), 1 / len(each)) for id, each in found.items()}


def _model_now(plan: Plan, edit: DraftEdit, id: str) -> str | None:
    """None if the node's settings do not tell."""
    node = plan.nodes.get(id)
    first = node.kind.models(node.settings)[:1] if node else []
    return None if not first or is_expression(first[0]) else first[0] or edit.model
