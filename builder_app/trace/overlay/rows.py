"""The rows that describe one step or one call. `tables.py` says what each field means."""

from itertools import islice
from typing import Any, Literal

from builder_app.template.schema import NEXT
from builder_app.trace.events import Decided
from builder_app.trace.guesses import outcome_in_words
from builder_app.trace.ids import NodePath
from builder_app.trace.payloads import ITEM_COUNT, Usage
from builder_app.trace.step import Call, Guess, Step, ToolCall
from builder_app.values.file_labels import with_labels
from builder_app.values.files import is_file, is_tagged
from builder_app.values.json_text import to_text
from builder_app.values.sharing import is_large

PREVIEWED_ITEMS = 4
ITEM_PREVIEW_LENGTH = 60
LINE_LENGTH = 80
"""A little more than a card has room for."""

Row = dict[str, Any]
Tone = Literal["stream", "reasoning", "retry", "error", "result"]


def node_fields(node: str) -> Row:
    outermost = NodePath(node).outermost
    return {"node": node} if outermost == node else {"node": node, "outermost": outermost}


def step_row(step: Step) -> Row:
    text, tone = _line(step)
    return {
        **node_fields(step.node),
        "parent": step.parent,
        "item": step.item,
        "rounds": list(step.rounds),
        "place": step.place or None,
        "after": step.after,
        "items": step.recorded.get(ITEM_COUNT),
        "status": step.status,
        "start": step.start,
        "end": step.end,
        "choice": None if step.port == NEXT else step.port,
        "retries": step.retries,
        "provenance": step.provenance or None,
        "headStart": step.head_start or None,
        "isPruned": step.is_pruned or None,
        "score": step.output.get("score") if step.part and step.part.is_scored else None,
        "text": " ".join(text.split()),
        "tone": tone,
        "verdict": step.decision and step.decision.verdict,
        "runs": step.inner and step.inner.name,
        **(step.part.model_dump(include={"title", "icon"}) if step.part else {}),
    }


def guess_row(guess: Guess) -> Row:
    """It never shows the reply, which would pass for the run's answer."""
    status = "abandoned" if guess.is_abandoned else "taken" if guess.outcome else "guessed"
    ends = [call.end for call in guess.calls if call.end is not None]
    return {
        **node_fields(guess.node),
        "parent": guess.parent,
        "item": guess.item,
        "rounds": list(guess.rounds),
        "place": guess.place or None,
        "status": status,
        "start": guess.start,
        "end": max(ends) if ends and len(ends) == len(guess.calls) else guess.end,
        "retries": 0,
        "text": outcome_in_words(guess),
        "tone": "left-out",
        **usage_row(guess.usage),
    }


def call_row(step: Step, call: Call | ToolCall) -> Row:
    kind, label = ("call", call.request.model) if isinstance(call, Call) else ("tool", call.tool)
    label += " (recorded)" * call.is_from_recording
    label += " (early)" * bool(isinstance(call, Call) and call.head_start)
    times = {"start": call.start, "end": call.end}
    return {"step": step.id, "kind": kind, "label": label, "status": call.status, **times}


def usage_row(usage: Usage) -> Row:
    return {"calls": usage.calls, "tokens": usage.tokens, "usd": usage.usd}


def _line(step: Step) -> tuple[str, Tone]:
    """What a card says: an error takes the place of the text that its attempt had streamed."""
    if step.error:
        return step.error[:LINE_LENGTH], "error"
    if decision := step.decision:
        return _outcome(decision)[:LINE_LENGTH], "retry" if decision.problems else "result"
    if step.status == "succeeded":
        return output_line(step.output), "result"
    if step.status == "waiting":
        asked = (each.ask.message for each in step.questions.values())
        return next(asked, "Waiting for an answer")[:LINE_LENGTH], "result"
    if step.delay:
        return step.delay[:LINE_LENGTH], "result"
    call = step.calls[-1] if step.calls else None
    if call and call.error:
        return call.error[:LINE_LENGTH], "retry"
    if call and call.attempt == len(step.attempts) and (call.text or call.reasoning):
        return (call.text or call.reasoning)[-LINE_LENGTH:], "stream" if call.text else "reasoning"
    if len(step.attempts) > 1 and (error := step.attempts[-2].error):
        return error[:LINE_LENGTH], "retry"
    return "", "stream"


def _outcome(decision: Decided) -> str:
    if decision.act == "select" and not decision.problems:
        return f"Left out: {', '.join(decision.left_out) or 'nothing'}"
    return " ".join(decision.problems) or decision.reason


def output_line(output: dict[str, Any]) -> str:
    """What a card says of an output."""
    return _preview(output)[:LINE_LENGTH]


def _preview(output: dict[str, Any]) -> str:
    """A kind puts its main output first."""
    for name, value in output.items():
        if isinstance(value, list):
            return f"{name} ({len(value)}): " + " · ".join(
                map(_item_preview, value[:PREVIEWED_ITEMS])
            )
        if is_tagged(value):
            return _item_preview(value)
        return _start_of(value) if isinstance(value, str) else f"{name}: {_start_of(value)}"
    return ""


def _item_preview(item: Any) -> str:
    if is_tagged(item):
        return item["name"] if is_file(item) else to_text(item)
    first = next(iter(item.values()), "") if isinstance(item, dict) else item
    return _start_of(first if isinstance(first, str) else item).strip()[:ITEM_PREVIEW_LENGTH]


def _start_of(value: Any) -> str:
    """Enough of its text for a line, however large it is."""
    if isinstance(value, str):
        return value.lstrip()
    return to_text(with_labels(_first_items(value) if is_large(value) else value))


def _first_items(value: Any) -> Any:
    """Without the items that no line could reach, since those before them fill it."""
    if not isinstance(value, dict | list) or is_tagged(value):
        return value
    kept = []
    for key, item in islice(
        value.items() if isinstance(value, dict) else enumerate(value), LINE_LENGTH
    ):
        kept.append((key, _first_items(item) if (fills := is_large(item)) else item))
        if fills:
            break
    return dict(kept) if isinstance(value, dict) else [item for _, item in kept]
