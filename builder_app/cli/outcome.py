"""How a run ended: its outputs, its totals, and what to do next."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from builder_app.cli.words import as_text, duration, spending
from builder_app.trace.run import Run


def outputs_text(outputs: Mapping[str, Any]) -> str:
    """A lone output is given bare, so that it can be piped."""
    if len(outputs) == 1:
        return as_text(*outputs.values())
    return named_values(outputs)


def named_values(values: Mapping[str, Any]) -> str:
    texts = {name: as_text(value) for name, value in values.items()}
    return "\n".join(
        f"{name}:\n  " + text.replace("\n", "\n  ") if "\n" in text else f"{name}: {text}"
        for name, text in texts.items()
    )


def verdict(run: Run) -> Iterator[str]:
    state = f"is {run.status} after" if run.status in ("running", "waiting") else run.status
    state = {"succeeded": "succeeded in", "cancelled": "was cancelled after"}.get(state, state)
    state += " after" if run.status in ("failed", "stopped") else ""
    spent = spending(run.usage)
    yield f"Run {run.id} {state} {duration(run.seconds)}{f' ({spent})' if spent else ''}."
    if run.error:
        yield run.error
    resume = f"wayline resume {run.id}"
    match run.status:
        case "waiting":
            for step in run.steps.values():
                for question in step.questions.values():
                    yield f"{step.id} asks: {as_text(question.get('message', question))}"
                if step.questions:
                    yield f"To answer: {resume} --approve {shlex.quote(step.id)}  (or --reject)"
        case "stopped":
            yield f"To go on with a higher limit: {resume} --budget {run.limit}=N"
        case "failed" | "cancelled":
            yield f"To go on from there: {resume}"
        case _:
            pass
