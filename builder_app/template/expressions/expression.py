"""Expressions: Jinja text, rendered once over plain JSON."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from minijinja import TemplateError

from builder_app.template.expressions import comparisons
from builder_app.template.expressions.images import ImageMarks, is_image_or_mark
from builder_app.template.expressions.jinja import (
    MISSING,
    TOO_MUCH_WORK,
    ExpressionError,
    MissingValue,
    ensure_parses,
    environment,
)
from builder_app.template.expressions.operands import Operands, current_operands, plus
from builder_app.template.expressions.rewriting import Rewriter
from builder_app.template.expressions.subscripts import keys_after
from builder_app.template.expressions.syntax import Path, Tag, Token, format_path, tags
from builder_app.template.problems import missing_extra
from builder_app.template.schema import Location
from builder_app.values.file_rows import ROWS, is_table
from builder_app.values.files import (
    File,
    has_ocr,
    is_file,
    is_image,
    is_text_with_images,
    printing_images_with,
    warnings_of,
)
from builder_app.values.json_text import to_json, to_text

Values = Mapping[str, Any]
"""What expressions can read: each node's outputs by its id, and `run`."""

_FLAT = re.compile(r"_ref(\d+)")
_COLLECTIONS = (dict, list)
_MAPPINGS = (dict, Mapping)  # The first is far quicker to test for.

environment.add_global("_compared", comparisons.chain_holds)
environment.add_global("_plus", plus)
environment.add_filter("sort", comparisons.sort)
environment.add_test("empty", comparisons.is_empty)
environment.add_test("file", is_file)
environment.add_test("extension", comparisons.has_extension)
environment.add_test("image", is_image_or_mark)
for _name, _test in comparisons.TESTS.items():
    environment.add_test(_name, _test)


class Reference(NamedTuple):
    token: Token
    guarded: bool
    """The expression allows for it to be missing, or reads it only under a condition."""
    is_result: bool = False
    """If it is missing, so is the whole expression's value, which some settings accept."""
    keys: tuple["Expression", ...] = ()
    """Those that follow it, from the first that must be worked out: `i` and `'name'` in
    `rows[i].name`."""

    def path_read(self, values: Values) -> Path:
        """Its path, with as many of its keys as lead to a value."""
        path = self.path
        for expression in self.keys:
            try:
                key = expression.evaluate(values)
            except ExpressionError:
                break
            if type(key) not in (int, str) or look_up((*path, key), values) is MISSING:
                break
            path = (*path, key)
        return path

    @property
    def path(self) -> Path:
        return self.token.path

    @property
    def root(self) -> str:
        return str(self.token.path[0])

    def __str__(self) -> str:
        return format_path(self.path)


class Expression:
    """A string with at least one tag in it."""

    def __init__(self, source: str) -> None:
        self.source = source
        found = list(tags(source))
        only = found[0] if len(found) == 1 and found[0].prints else None
        self.is_whole = bool(only and source[only.start : only.end] == source.strip())
        """Exactly one `{{ ... }}`, which keeps its value's type."""
        self.tokens: tuple[Token, ...] = found[0].tokens if self.is_whole else ()
        """Of a whole expression."""
        ensure_parses(source)
        try:
            rewritten = Rewriter(source, found, is_whole=self.is_whole)
        except RecursionError:
            raise ExpressionError("The expression is nested too deeply.") from None
        result = rewritten.result
        keys = dict(_keys_in(source, found, rewritten.references)) if "[" in source else {}
        self.references = tuple(
            Reference(
                token, i not in rewritten.needed and i != result, i == result, keys.get(token, ())
            )
            for i, token in enumerate(rewritten.references)
        )
        self._is_lookup = len(self.tokens) == len(self.references) == 1
        self._code, self._printed = rewritten.code, tuple(rewritten.printed)
        self._measured, self._may_mutate = tuple(rewritten.measured), rewritten.may_mutate

    def evaluate(self, values: Values) -> Any:
        """The value, or MISSING where a whole expression comes to nothing."""
        if self._is_lookup:
            return look_up(self.references[0].path, values)
        found = [look_up(reference.path, values) for reference in self.references]
        images = ImageMarks(self.source, found)
        with printing_images_with(images.mark):
            return images.restored(self._evaluate(found, values))

    def _evaluate(self, found: list[Any], values: Values) -> Any:
        flat = {
            f"_ref{i}": self._handed_over(i, value)
            for i, value in enumerate(found)
            if value is not MISSING
        }
        comparisons.compared.set(0)
        operands = Operands(() if self._may_mutate else flat.values())
        token = current_operands.set(operands)
        try:
            if not self.is_whole:
                return environment.render_str(self._code, **flat)
            value = environment.eval_expr(self._code, **flat)
            return value if value is MISSING else operands.plain(value)
        except MissingValue as error:
            raise self._absence(error.name, values) from None
        except ExpressionError:
            raise
        except Exception as error:  # Methods of text and lists raise whatever Python does.
            raise self._explain(error, values) from error
        finally:
            current_operands.reset(token)

    def _handed_over(self, index: int, value: Any) -> Any:
        """Copied if the expression could change it, or if it has methods of its own."""
        if index in self._printed:
            return to_text(value)
        if index in self._measured and isinstance(value, str):
            return range(len(value))  # minijinja would copy the text, in and out again.
        if not isinstance(value, _COLLECTIONS):
            return value
        if is_text_with_images(value):
            return to_text(value)
        is_safe = type(value) in _COLLECTIONS and not self._may_mutate
        return value if is_safe else json.loads(to_json(value))

    def missing(self, values: Values) -> ExpressionError:
        absent = [ref for ref in self.references if look_up(ref.path, values) is MISSING]
        absent.sort(key=lambda reference: reference.guarded)
        return self._absence(str(absent[0]) if absent else self.source.strip("{} \n"), values)

    def _absence(self, name: str, values: Values) -> ExpressionError:
        for reference in self.references if name.endswith(".text") else ():
            path = reference.path_read(values)
            file = look_up(path[:-1] if path[-1] == "text" else path, values)
            if name.startswith(str(reference)) and is_file(file) and "text" not in file:
                return ExpressionError(f"{name} is missing. {_why_no_text(file)}")
        return MissingValue(name)

    def _explain(self, error: Exception, values: Values) -> ExpressionError:
        if not isinstance(error, TemplateError):
            return ExpressionError(f"The expression failed: {error}.")
        if error.kind == "OutOfFuel":
            return ExpressionError(TOO_MUCH_WORK)
        detail = error.detail or error.kind
        if named := re.search(r"`_ref(\d+)` is undefined", detail):
            return self._absence(str(self.references[int(named[1])]), values)
        detail = _FLAT.sub(lambda flat: str(self.references[int(flat[1])]), detail)
        if error.kind == "UndefinedError" and "`" not in detail:
            return self.missing(values)
        if "float literal" in detail or "parse float" in detail:
            detail = "float or int was given text that is no number"
        return ExpressionError(f"The expression failed: {detail}.")


def _why_no_text(file: File) -> str:
    if notes := warnings_of(file):  # A scan's note says whether OCR is absent, or failed.
        return " ".join(notes)
    if not is_image(file):
        return f"{file['name']} ({file['media_type']}) has no text that can be read."
    cause = f"{file['name']} is an image in which no words were read."
    advice = "" if has_ocr() else f" {missing_extra('ocr', 'Reading it as text')}"
    return f"{cause} A vision model sees it in a prompt.{advice}"


def _keys_in(
    source: str, found: list[Tag], references: list[Token]
) -> Iterator[tuple[Token, tuple[Expression, ...]]]:
    for tag in found:
        for after, token in enumerate(tag.tokens[:-1], 1):
            if token.path and tag.tokens[after].text == "[":
                keys: list[Expression] = []
                with suppress(ExpressionError):  # A slice is no expression.
                    for key in keys_after(source, tag.tokens, after, references):
                        keys.append(_parse(f"{{{{ {key} }}}}"))
                yield token, tuple(keys)


@lru_cache(maxsize=32_768)
def _parse(source: str) -> Expression:
    return Expression(source)


def is_expression(value: object) -> bool:
    return isinstance(value, str) and ("{{" in value or "{%" in value)


def parse(value: object) -> Expression | None:
    """The expression in a setting's value, or None if it is plain."""
    return _parse(value) if is_expression(value) else None


def as_plain(value: Any) -> Any:
    """A setting that gives this very value, whatever braces are in it."""
    match value:
        case list():
            return list(map(as_plain, value))
        case dict():
            return {key: as_plain(item) for key, item in value.items()}
        case str() if is_expression(value):
            if "endraw" in value:
                return f"{{{{ {json.dumps(value, ensure_ascii=False)} }}}}"
            return f"{{% raw %}}{value}{{% endraw %}}"
        case _:
            return value


def strings_in(value: Any, location: Location = ()) -> Iterator[tuple[Location, str]]:
    """Every string with a tag in it, at any depth."""
    if isinstance(value, _COLLECTIONS):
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
        if isinstance(value, _MAPPINGS):
            value = value.get(key, MISSING)
        elif isinstance(value, list | str):
            in_range = isinstance(key, int) and -len(value) <= key < len(value)
            value = value[int(key)] if in_range else MISSING
        else:
            return MISSING
    return value


def up_to_file(path: Path, values: Values) -> Path:
    """The path of the file, where this one leads into a file's `rows`."""
    for length, key in enumerate(path):
        if key == ROWS and is_table(look_up(path[:length], values)):
            return path[:length]
    return path
