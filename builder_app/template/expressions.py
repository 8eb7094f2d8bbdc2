"""Expressions: Jinja text, rendered once over plain JSON.

None of minijinja's modes gives our rule for missing values. So each reference, such as
`draft.data.title`, is looked up here and handed over as one flat variable, left undefined when it
is missing. minijinja's semi-strict mode then lets `if`, `or` and `default` test it, and refuses
to print or compare it.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import Any

from minijinja import TemplateError

from builder_app.template.jinja import ExpressionError, environment, missing_value, to_json
from builder_app.template.schema import Location
from builder_app.template.syntax import Path, Tag, Token, spell, tags

Values = Mapping[str, Any]
"""What expressions can read: each node's outputs by its id, and `run`."""


class Missing(Enum):
    MISSING = "missing"


MISSING = Missing.MISSING

_GUARDS = frozenset({"if", "elif", "or", "default", "d", "is"})
_ORDERINGS = frozenset({"<", ">", "<=", ">="})
_FLAT = re.compile(r"_ref(\d+)")


@dataclass(frozen=True, slots=True)
class Reference:
    token: Token
    guarded: bool
    """The text around it seems to allow for a missing value."""

    @property
    def path(self) -> Path:
        return self.token.path

    @property
    def root(self) -> str:
        return str(self.path[0])

    def __str__(self) -> str:
        return spell(self.path)


class Expression:
    """A string with at least one tag in it."""

    def __init__(self, source: str) -> None:
        self.source = source
        found = list(tags(source))
        self.references = tuple(_references(found, _free_names(source)))
        only = found[0] if len(found) == 1 and found[0].prints else None
        self.is_whole = bool(only and source[only.start : only.end] == source.strip())
        """Exactly one `{{ ... }}`, which keeps its value's type."""
        self._is_lookup = self.is_whole and len(found[0].tokens) == len(self.references) == 1
        self._flat = "" if self._is_lookup else self._flatten(found)

    def evaluate(self, values: Values) -> Any:
        """The value, or MISSING where a whole expression comes to nothing."""
        if self._is_lookup:
            return look_up(self.references[0].path, values)
        found = (look_up(reference.path, values) for reference in self.references)
        # minijinja lets an expression call `append` on what it is given, hence the copies.
        flat = {f"_ref{i}": _copy(value) for i, value in enumerate(found) if value is not MISSING}
        try:
            if not self.is_whole:
                return environment.render_str(self._flat, **flat)
            value = environment.eval_expr(self._flat, _nothing=MISSING, **flat)
            return value if value is MISSING else _plain(value)
        except ExpressionError:
            raise
        except Exception as error:  # Methods of text and lists raise whatever Python does.
            raise self._explain(error, values) from error

    def missing(self, values: Values) -> ExpressionError:
        absent = [ref for ref in self.references if look_up(ref.path, values) is MISSING]
        absent.sort(key=lambda reference: reference.guarded)
        return missing_value(str(absent[0]) if absent else self.source.strip("{} \n"))

    def _explain(self, error: Exception, values: Values) -> ExpressionError:
        if not isinstance(error, TemplateError):
            return ExpressionError(f"The expression failed: {error}.")
        if error.kind == "OutOfFuel":
            return ExpressionError("The expression does too much work. Make its loops smaller.")
        detail = error.detail or error.kind
        if named := re.search(r"`_ref(\d+)` is undefined", detail):
            return missing_value(str(self.references[int(named[1])]))
        detail = _FLAT.sub(lambda flat: str(self.references[int(flat[1])]), detail)
        if error.kind == "UndefinedError" and "`" not in detail:
            return self.missing(values)
        return ExpressionError(f"The expression failed: {detail}.")

    def _flatten(self, found: list[Tag]) -> str:
        names = {ref.token.start: f"_ref{i}" for i, ref in enumerate(self.references)}
        start = found[0].tokens[0].start if self.is_whole else 0
        end = found[0].tokens[-1].end if self.is_whole else len(self.source)
        pieces: list[str] = []
        for tag in found:
            for index, token in enumerate(tag.tokens):
                if token.path:
                    pieces += self.source[start : token.start], _operand(tag.tokens, index, names)
                    start = token.end
        flat = "".join(pieces) + self.source[start:end]
        return f"({flat})|default(_nothing)" if self.is_whole else flat


@lru_cache(maxsize=32_768)
def _parse(source: str) -> Expression:
    return Expression(source)


def is_expression(value: object) -> bool:
    return isinstance(value, str) and ("{{" in value or "{%" in value)


def parse(value: object) -> Expression | None:
    """The expression in a setting's value, or None if it is plain."""
    return _parse(value) if is_expression(value) else None


def strings_in(value: Any, location: Location = ()) -> Iterator[tuple[Location, str]]:
    """Every string with a tag in it, at any depth."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from strings_in(item, (*location, key))
    elif is_expression(value):
        yield location, value


def render(value: Any, values: Values, *, missing_as_null: bool = False) -> Any:
    """A setting with every expression in it evaluated."""
    if isinstance(value, dict):
        return {k: render(v, values, missing_as_null=missing_as_null) for k, v in value.items()}
    if isinstance(value, list):
        return [render(item, values, missing_as_null=missing_as_null) for item in value]
    if not (expression := parse(value)):
        return value
    result = expression.evaluate(values)
    if result is MISSING and not missing_as_null:
        raise expression.missing(values)
    return None if result is MISSING else result


def is_missing(value: Any, values: Values) -> bool:
    expression = parse(value)
    return bool(expression and expression.is_whole and expression.evaluate(values) is MISSING)


def holds(condition: bool | str, values: Values) -> bool:
    """Whether a `when` is true. Missing is false; text is neither."""
    result = render(condition, values, missing_as_null=True)
    if isinstance(result, str):
        raise ExpressionError(
            f"The condition {str(condition).strip()} gave the text {result[:40]!r}, not true or "
            "false. Compare it with something, as in {{ node.text == 'yes' }}."
        )
    return bool(result)


def look_up(path: Path, values: Values) -> Any:
    value: Any = values
    for key in path:
        if isinstance(value, list | str):
            in_range = isinstance(key, int) and -len(value) <= key < len(value)
            value = value[int(key)] if in_range else MISSING
        else:
            value = value.get(key, MISSING) if isinstance(value, Mapping) else MISSING
    return value


def _free_names(source: str) -> set[str]:
    try:
        environment.add_template("probe", source)  # The next call alone hides syntax errors.
        return environment.undeclared_variables_in_str(source)
    except TemplateError as error:
        raise ExpressionError(f"The expression is not valid: {error.detail}.") from error


def _references(found: list[Tag], free: set[str]) -> Iterator[Reference]:
    open_ifs = 0
    for tag in found:
        words = [token.text for token in tag.tokens]
        if not tag.prints:
            open_ifs += (words[:1] == ["if"]) - (words[:1] == ["endif"])
        guarded = open_ifs > 0 or not _GUARDS.isdisjoint(words)
        yield from (Reference(t, guarded) for t in tag.tokens if t.path and t.path[0] in free)


def _operand(tokens: tuple[Token, ...], index: int, names: dict[int, str]) -> str:
    """What stands in for a variable, given the operators beside it."""

    def text(offset: int) -> str:
        return tokens[index + offset].text if 0 <= index + offset < len(tokens) else ""

    def flat(token: Token) -> str:
        return names.get(token.start) or _chainable(token)

    name, label = flat(tokens[index]), json.dumps(tokens[index].text, ensure_ascii=False)
    required = f"({name} if {name} is defined else _missing({label}))"
    if text(1) == "|":
        return name if text(2) in ("default", "d") else required
    if text(1) == "[":
        return f"({name}|default({{}}))"
    if text(1) in (".", "is"):
        return name
    if "~" in (text(-1), text(1)):
        return f"({required}|string)"
    if {"==", "!="} & {text(-1), text(1)} or (text(1) == "in" and text(-1) not in ("for", ",")):
        return f"({name}|default(none))"
    for side in (1, -1):
        if text(side) in _ORDERINGS and text(2 * side):
            other = tokens[index + 2 * side]
            if other.text[0].isdigit() or other.text == "-":
                return f"_comparable({required}, 0, {label})"
            if other.path and text(3 * side) not in ("|", ".", "["):
                return f"_comparable({required}, {flat(other)}|default(none), {label})"
    return name


def _chainable(token: Token) -> str:
    """A loop variable's keys, written so that anything under an absent one is missing too."""
    chain = spell(token.path[:2])
    for key in token.path[2:]:
        chain = spell((f"({chain}|default({{}}))", key))
    return chain


def _copy(value: Any) -> Any:
    return json.loads(to_json(value)) if isinstance(value, dict | list) else value


def _plain(value: Any) -> Any:
    def refuse(constant: str) -> None:
        raise ExpressionError(f"The expression gave {constant}, which is not a finite number.")

    return json.loads(to_json(value), parse_constant=refuse)
