"""Runs a node that has a cascade: with its cheap model first, and with its own only if need be.

The cheap answer is a child step, so nothing streams it as the node's reply. The node's own model is
called from the step itself, so a backtest finds that call in runs from before the cascade.
"""

from typing import TYPE_CHECKING, Any

from builder_app.engine.compiler import PlannedNode
from builder_app.engine.steps.context import StepContext
from builder_app.engine.steps.deadline import Deadline
from builder_app.services import Outcome
from builder_app.template.cascades import CASCADE, Cascade, why_retired
from builder_app.template.schema import NEXT
from builder_app.trace.payloads import Part
from builder_app.trace.run import Run
from builder_app.trace.step import Step

if TYPE_CHECKING:
    from builder_app.engine.node_kind import NodeKind

CHEAP, CHECK = "cheap", "check"
_PORT = "left by"
"""Among the cheap step's outputs, since a child step has no port of its own."""


async def perform_with_cascade(
    run: Run, planned: PlannedNode, step: StepContext, node: "NodeKind"
) -> Outcome:
    """One attempt of any node. Without a cascade, it is just performed."""
    cascade: Cascade | None = vars(node).get(CASCADE)
    if not (cascade and cascade.model and planned.kind.models(planned.settings)):
        return await step.perform(node, step.deadline)
    if reason := why_retired(planned.settings):
        step.warn(reason)
        return await step.perform(node, step.deadline)

    async def ask_cheap(child: StepContext) -> dict[str, Any]:
        child.deadline = Deadline(node.timeout, is_transient=False)
        cheap = node.model_copy(update={"model": cascade.model, "fallbacks": []})
        outcome = await child.perform(cheap, child.deadline)
        return outcome.output | ({} if outcome.port == NEXT else {_PORT: outcome.port})

    part = Part(title="Cheap answer", icon="feather")
    outputs = dict(await step.child(CHEAP, part, ask_cheap, keeps_failure=True))
    decision = _decide(cascade, run, run.steps[f"{step.id}/{CHEAP}"])
    if (await step.show(CHECK, _card(decision), decision, after=[CHEAP]))["escalated"]:
        step.prune(CHEAP)
        return await step.perform(node, step.deadline)
    port = outputs.pop(_PORT, NEXT)
    return Outcome(outputs, port)


def _decide(cascade: Cascade, run: Run, cheap: Step) -> dict[str, Any]:
    from builder_app.engine.cascade.features import exchange_in
    from builder_app.engine.cascade.scoring import score_of

    if isinstance(exchange := exchange_in(run, cheap), str):
        return {"reason": exchange, "escalated": True}
    if not cascade.scorer:
        return {"reason": "The cheap answer is whole and valid.", "escalated": False}
    score, threshold = score_of(cascade.scorer, exchange), cascade.threshold
    where = "is below" if score < threshold else "reaches"
    reason = f"Its score of {score:g} {where} the threshold of {threshold:g}."
    return {
        "reason": reason,
        "escalated": score < threshold,
        "score": score,
        "threshold": threshold,
    }


def _card(decision: dict[str, Any]) -> Part:
    if decision["escalated"]:
        return Part(title="Escalate", icon="trending-up", is_scored="score" in decision)
    return Part(title="Keep it", icon="check", is_scored="score" in decision)
