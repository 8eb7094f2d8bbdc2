"""The one minijinja environment: bounded, data-only, and printing values as JSON."""

import json
import math
from typing import Any

from minijinja import Environment

from builder_app.template.problems import describe

FUEL = 1_000_000
"""Instructions that one expression may run."""


class ExpressionError(Exception):
    """An expression cannot be parsed or evaluated."""


def to_text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)


def to_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent, default=list)


def _join(items: Any, separator: str = "", attribute: str | None = None) -> str:
    return separator.join(to_text(item[attribute] if attribute else item) for item in items)


def _truncate(text: Any, length: int = 255, end: str = "...") -> str:
    text = to_text(text)
    return text if len(text) <= length else text[: max(length - len(end), 0)] + end


def _comparable(value: Any, other: Any, name: str) -> Any:
    """minijinja ranks all text above all numbers, so '3' > 5 would hold."""
    if not isinstance(other, int | float) or isinstance(value, int | float):
        return value
    try:
        if math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError):
        pass
    raise ExpressionError(f"{name} is compared with a number, but it is {describe(value)}.")


def _missing(name: str) -> None:
    raise missing_value(name)


def missing_value(name: str) -> ExpressionError:
    return ExpressionError(
        f"{name} is missing: its node did not run, or did not give it. "
        f"Allow for that with {{{{ {name} | default('') }}}} or {{% if {name} %}}."
    )


environment = Environment(  # pyright: ignore[reportCallIssue]
    fuel=FUEL,
    undefined_behavior="semi_strict",  # pyright: ignore[reportArgumentType]  # absent from the stubs
    keep_trailing_newline=True,
    finalizer=to_text,
    # Prompts hold `{#` as text, so comments get delimiters that nobody types.
    comment_start_string="{\0#",
    comment_end_string="#\0}",
    filters={
        "string": to_text,
        "tojson": to_json,
        "join": _join,
        "truncate": _truncate,
        "wordcount": lambda text: len(to_text(text).split()),
    },
    globals={"_comparable": _comparable, "_missing": _missing},
)
