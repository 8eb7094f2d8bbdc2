"""Lets what an expression reads pass through it uncopied, so `items + [new]` costs only `new`."""

import json
from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any

from builder_app.template.expressions.jinja import MAX_INTEGER, ExpressionError, weighed
from builder_app.values.json_text import to_json
from builder_app.values.messages import describe


class Operands:
    """The values of one evaluation that need no checking, by identity."""

    def __init__(self, read: Iterable[Any]) -> None:
        self._read = {id(value): value for value in read}
        self._last_sum: list[Any] | None = None

    def plain(self, value: Any) -> Any:
        """As JSON data. What minijinja builds may hold tuples, iterators and infinities."""
        if isinstance(value, (str, int)) or id(value) in self._read or value is self._last_sum:
            return value
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return {key: self.plain(item) for key, item in value.items()}
        return json.loads(to_json(value), parse_constant=_refuse)

    def concatenate(self, left: list[Any], right: list[Any]) -> list[Any]:
        built = [side for side in (left, right) if id(side) not in self._read]
        weighed(built)
        if len(built) == 2 and left is not self._last_sum:
            return left + right
        total = self._last_sum = self.plain(left) + self.plain(right)
        return total


current_operands = ContextVar[Operands]("current_operands")


def plus(left: Any, right: Any) -> Any:
    if isinstance(left, (int, float)) and isinstance(right, (int, float)):
        if isinstance(total := left + right, int) and abs(total) > MAX_INTEGER:
            raise ExpressionError("The expression gave a number that is too large.")
        return total
    if isinstance(left, list) and isinstance(right, list):
        return current_operands.get().concatenate(left, right)
    if type(left) is type(right) and type(left) in (str, tuple):
        return weighed(left + right)
    raise ExpressionError(f"The expression cannot add {describe(right)} to {describe(left)}.")


def _refuse(constant: str) -> None:
    raise ExpressionError(f"The expression gave {constant}, which is not a finite number.")
