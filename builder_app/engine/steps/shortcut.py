"""A node's `shortcut`: answers the sure cases from its examples, and passes on the rest."""

import hashlib
from collections.abc import Awaitable, Callable
from typing import Any

from builder_app.engine.compiler import PlannedShortcut
from builder_app.engine.node_kind import ModelKind, NodeKind
from builder_app.engine.recorder import Recorder
from builder_app.engine.steps.context import StepContext
from builder_app.services import ModelError, Outcome, Prediction
from builder_app.template.roles import TakesShortcut
from builder_app.template.shortcuts import RETIRED, SHORTCUT, other_model, why_unsuitable
from builder_app.trace.payloads import Part
from builder_app.trace.shortcuts import AUDIT, Decision

_TITLES: dict[Decision, str] = {
    "answered": "Shortcut taken",
    "passed": "Passed on",
    "audited": "Shortcut audit",
    "retired": "Shortcut retired",
}
_FOR_LEARNING = ("is_drawn", "is_correction")


async def answer_or_ask(
    recorder: Recorder,
    step: StepContext,
    node: NodeKind,
    planned: PlannedShortcut,
    ask: Callable[[], Awaitable[Outcome]],
) -> Outcome:
    """The decision is recorded, so a resume or a replay needs no examples."""
    assert isinstance(node, TakesShortcut)
    if not step.recall(SHORTCUT):
        step.record(SHORTCUT, await _decide(recorder, step, node, planned))
    found = step.recall(SHORTCUT)
    decision, answer = found["decision"], found.get("answer")
    shown = {"reason": found["reason"]}  # A card shows the first output.
    shown |= {name: value for name, value in found.items() if name not in _FOR_LEARNING}
    await step.show(SHORTCUT, Part(title=_TITLES[decision], icon="fast-forward"), shown)
    if decision == "answered":
        return Outcome(*node.result_for(answer))
    if decision == "retired":
        # Once in a run is enough, or each of 500 items would say it.
        warning = f"{RETIRED} {found['reason']}"
        if not any(earlier.endswith(warning) for earlier in recorder.run.warnings):
            step.warn(warning)
    # The drawn runs stand for the node's own model, so no cascade may answer them.
    is_drawn = found["is_drawn"] and decision != "retired"
    outcome = await (step.perform(node, step.deadline) if is_drawn else ask())
    if decision == "audited" and planned.question:
        models = planned.question.answer_in(outcome.output)
        part = Part(title="Audit agrees" if models == answer else "Audit disagrees", icon="scale")
        verdict = {"agrees": models == answer, "shortcut": answer, "model": models}
        await step.show(AUDIT, part, verdict, after=[SHORTCUT])
    return outcome


async def _decide(
    recorder: Recorder, step: StepContext, node: TakesShortcut, planned: PlannedShortcut
) -> dict[str, Any]:
    shortcut, prediction = planned.setting, await _predict(recorder, step, node, planned)
    is_drawn = _draw(recorder.run.own_values(0)["id"], step.id) < shortcut.audit
    decision: Decision = "retired" if prediction.is_retired else "passed"
    if prediction.obstacle:
        return {"decision": decision, "reason": prediction.obstacle, "is_drawn": is_drawn}
    sureness = f"Its sureness of {prediction.sureness:g}"
    if prediction.is_correction:  # An audit would bring back the answer that was corrected.
        decision, reason = "answered", "A person gave this answer for the same text."
    elif prediction.sureness < shortcut.threshold:
        reason = f"{sureness} is below the threshold of {shortcut.threshold:g}."
    elif is_drawn:
        decision, reason = "audited", f"{sureness} is enough, but this run is one that is checked."
    else:
        decision, reason = (
            "answered",
            f"{sureness} reaches the threshold of {shortcut.threshold:g}.",
        )
    measures = {"sureness": prediction.sureness, "threshold": shortcut.threshold}
    answer = {} if decision == "passed" else {"answer": prediction.answer}
    marks = {"is_drawn": is_drawn, "is_correction": prediction.is_correction}
    return {"decision": decision, **answer, **measures, "reason": reason, **marks}


async def _predict(
    recorder: Recorder, step: StepContext, node: TakesShortcut, planned: PlannedShortcut
) -> Prediction:
    shortcut, shortcuts = planned.setting, recorder.services.shortcuts
    assert isinstance(node, ModelKind)
    retired = planned.retired or other_model(shortcut, node.model or step.default_model)
    if retired or not (planned.question and shortcuts):
        return Prediction(obstacle=retired or "This run was given no examples.", is_retired=True)
    reads = recorder.run.steps[step.id].reads
    if obstacle := why_unsuitable(reads):
        return Prediction(obstacle=obstacle)
    try:
        prediction = await shortcuts.predict(shortcut.examples, planned.question.values_in(reads))
    except ModelError as error:
        return Prediction(obstacle=f"Its embedding model cannot be used. {error}", is_retired=True)
    if prediction.obstacle or node.can_answer(prediction.answer):
        return prediction
    return Prediction(obstacle="Its examples give an answer that this node does not have.")


def _draw(run: str, step: str) -> float:
    """From 0 to 1, and the same in every resume, replay and backtest of the run."""
    return int.from_bytes(hashlib.sha256(f"{run}/{step}".encode()).digest()[:6]) / (1 << 48)
