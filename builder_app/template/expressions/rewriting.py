"""Rewrites Jinja that is known to parse, so that minijinja follows our rules for values.

None of minijinja's modes gives our rule for missing values, and it ranks all text above all
numbers. So each reference, such as `draft.data.title`, becomes one flat variable that is left
undefined when it is missing, and each operand is wrapped according to how it is used. The methods
below follow Jinja's grammar, from the loosest operator to the tightest.
"""

import json
from typing import NamedTuple

from builder_app.template.expressions.comparisons import ORDERING_TESTS, ORDERINGS
from builder_app.template.expressions.jinja import FUNCTIONS, ExpressionError, ensure_known
from builder_app.template.expressions.syntax import Tag, Token

_COMPARISONS = frozenset({*ORDERINGS, "==", "!=", "in", "not"})
_ENDS = {"min": "first", "max": "last"}
"""These filters take an end of `sort`, so as to compare as it does."""
_OF_TEXT = frozenset(
    "capitalize e escape format indent lower replace safe striptags title trim upper".split()  # noqa: SIM905
)
_TESTS_OF_TEXT = frozenset({"startingwith", "endingwith"})
_MAY_FIND_NOTHING = frozenset({"default", "d", "first", "last", "min", "max", "attr"})
_OPERATOR_WORDS = frozenset({"and", "or", "not", "in", "is", "if", "else", "recursive"})
_SCOPED = frozenset({"for", "with", "macro"})
_PRECEDENCE = {"+": 1, "-": 1, "~": 2, "*": 3, "/": 3, "//": 3, "%": 3, "**": 4}
_WEIGHED = {"*": "_times", "+": "_plus"}
"""These make a long list without copying its items, and so burn no fuel."""
_READ_ONLY_METHODS = frozenset({"get", "items", "keys", "values", *dir(str)}) - {*dir(object)}

_MOST_AHEAD = 3
"""The next token and the two after it can be looked at, also at the end of a tag."""

_quoted = json.JSONEncoder(ensure_ascii=False).encode


class _Operand(NamedTuple):
    code: str
    label: str | None = None
    """How it was written, if it can turn out to be missing."""
    reference: int | None = None
    """The index of the reference whose absence makes this operand missing."""


class Rewriter:
    def __init__(self, source: str, found: list[Tag], *, is_whole: bool) -> None:
        self.references: list[Token] = []
        """The nth is handed over as the variable `_refN`."""
        self.needed: set[int] = set()
        """The references that fail the step if missing, with no `if` around them."""
        self.printed: set[int] = set()
        """The references that are printed as they are."""
        self.measured: set[int] = set()
        """The references of which only the length is taken."""
        self.result: int | None = None
        """The index of the reference whose absence makes the whole expression missing."""
        self._source, self._is_whole = source, is_whole
        self._scopes: list[set[str]] = [set()]
        """The local names in each open block, with those of the blocks around it."""
        self._open_ifs = 0
        self._methods: set[str] = set()
        """Those that it calls. An empty name stands for a call of anything else but a function."""
        self._word = ""
        """The text of the next token. Empty at the end of a tag."""
        pieces, start = [], 0
        for tag in found:
            self._words = [token.text for token in tag.tokens] + [""] * _MOST_AHEAD
            self._tokens, self._next, self._word = tag.tokens, 0, self._words[0]
            pieces += source[start : tag.tokens[0].start], self._tag(tag)
            start = tag.tokens[-1].end
            if self._word:
                raise ExpressionError(f"The expression is not valid at '{self._word}'.")
        self.code = pieces[1] if is_whole else "".join(pieces) + source[start:]
        self.may_mutate = bool(self._methods) and not _are_harmless(self._methods, found)
        """It may call a method such as `append` on a value that it reads."""

    def _tag(self, tag: Tag) -> str:
        if not tag.prints:
            word = self._take()
            return f"{word} {self._statement(word)}"
        value = self._expression()
        if self._is_whole:
            self.result = value.reference
            return f"({value.code})|default(_nothing)"
        if len(tag.tokens) == 1 and value.reference is not None:
            self.printed.add(value.reference)
        return self._needed(value)

    def _statement(self, word: str) -> str:
        self._open_ifs += (word == "if") - (word == "endif")
        match word:
            case "if" | "elif":
                return self._expression().code
            case "for":
                names, targets = self._targets("in")
                code = f"{targets} {self._take()} {self._needed(self._or())}"
                self._scopes.append(self._scopes[-1] | names | {"loop"})
                if self._skip("if"):
                    code += f" if {self._expression().code}"
                return f"{code} {self._targets()[1]}"
            case "set" | "with" | "macro":
                return self._definition(word)
            case "filter":
                return self._filter(_Operand(""), 0).code.removeprefix("|") + self._targets()[1]
            case _ if word.startswith("end") or word in ("else", "break", "continue"):
                if word.removeprefix("end") in _SCOPED:
                    self._scopes.pop()
                return ""
            case _:
                raise ExpressionError(f"{{% {word} %}} cannot be used in a setting.")

    def _definition(self, word: str) -> str:
        if word == "macro":
            self._scopes[-1].add(self._word)
        if word in _SCOPED:
            self._scopes.append(self._scopes[-1].copy())
        code = ""
        while self._word:
            names, targets = self._targets("=")
            code += f"{targets} = {self._expression().code}" if self._skip("=") else targets
            while word == "set" and self._skip(","):
                code += f", {self._expression().code}"
            self._scopes[-1] |= names
        return code

    def _targets(self, until: str = "") -> tuple[set[str], str]:
        """The names that a statement binds, and its text up to a word."""
        words: list[str] = []
        while self._word not in (until, ""):
            words.append(self._take())
        return set(words), " ".join(words)

    def _expression(self) -> _Operand:
        start, first = self._next, len(self.references)
        value = self._or()
        while self._skip("if"):
            code = f"{value.code} if {self._or().code} else "
            if self._skip("else"):
                code += self._expression().code
            else:
                code += "_undefined" if self._is_whole else "''"
            self._mark_conditional(first)
            value = _Operand(f"({code})", self._since(start))
        return value

    def _or(self) -> _Operand:
        start, value = self._next, self._and()
        while self._skip("or"):
            value = _Operand(f"{value.code} or {self._and().code}", self._since(start))
        return value

    def _and(self) -> _Operand:
        start, value = self._next, self._not()
        first = len(self.references)
        while self._skip("and"):
            code = f"{value.code} and {self._not().code}"
            value = _Operand(code, self._since(start), value.reference)
            self._mark_conditional(first)
        return value

    def _not(self) -> _Operand:
        return _Operand(f"not {self._not().code}") if self._skip("not") else self._comparison()

    def _comparison(self) -> _Operand:
        start, first = self._next, self._arithmetic()
        if self._word not in _COMPARISONS:
            return first
        operands, labels, operators = [first], [self._since(start)], list[str]()
        while self._word in _COMPARISONS:
            operators.append(f"not {self._take()}" if self._skip("not") else self._take())
            start = self._next
            operands.append(self._arithmetic())
            labels.append(self._since(start))
        values: list[str] = []
        for operand, before, after in zip(
            operands, ["", *operators], [*operators, ""], strict=True
        ):
            is_needed = before.endswith("in") or before in ORDERINGS or after in ORDERINGS
            values.append(self._needed(operand) if is_needed else _or_null(operand))
        return _Operand(
            f"_compared([{', '.join(values)}], {_quoted(operators)}, {_quoted(labels)})"
        )

    def _arithmetic(self, above: int = 0) -> _Operand:
        """Operands, joined by the operators whose precedence is above this."""
        value = self._filtered()
        while (precedence := _PRECEDENCE.get(self._word, 0)) > above:
            is_text, code = self._word == "~", self._needed(value)
            code = f"({code})|_printed" if is_text else code
            while _PRECEDENCE.get(self._word) == precedence:
                operator, right = self._take(), self._needed(self._arithmetic(precedence))
                if function := _WEIGHED.get(operator):
                    code = f"{function}({code}, {right})"
                else:
                    code += f" ~ ({right})|_printed" if is_text else f" {operator} {right}"
            value = _Operand(code)
        return value

    def _filtered(self) -> _Operand:
        if self._word in ("-", "+"):
            return _Operand(self._take() + self._needed(self._filtered()))
        start, value = self._next, self._member()
        while self._word in ("|", "is"):
            value = self._filter(value, start) if self._take() == "|" else self._test(value)
        return value

    def _filter(self, value: _Operand, start: int) -> _Operand:
        ensure_known("filter", name := self._take())
        is_default = name in ("default", "d")
        code = value.code if is_default else self._needed(value)
        if (
            name in ("length", "count")
            and value.reference is not None
            and value.code.isidentifier()
        ):
            self.measured.add(value.reference)
        elif name in _OF_TEXT:
            code += "|_wording"
        elif name == "map" and self._peek(1).strip("'\"") in _OF_TEXT:
            code += "|map('_wording')"
        code += "|sort" if name in _ENDS else f"|{name}"
        if self._word == "(":
            form = "({})|_wording" if name in ("format", "replace") else "{}"
            code += self._bracketed(")", form, may_be_missing=is_default)
        if name in _ENDS:
            code += f"|{_ENDS[name]}"
        if name in ("chain", "zip"):
            code = f"_weighed({code})"
        return _Operand(code, self._since(start) if name in _MAY_FIND_NOTHING else None)

    def _test(self, value: _Operand) -> _Operand:
        verb = "is not" if self._skip("not") else "is"
        ensure_known("test", name := self._take())
        code = self._needed(value) if name in ORDERING_TESTS else value.code
        code += f"{'|string' if name in _TESTS_OF_TEXT else ''} {verb} {name}"
        following = self._word
        if following == "(":
            code += self._bracketed(")")
        elif following[:1].isalnum() or following[:1] in ("'", '"', "[", "_"):
            code += "" if following in _OPERATOR_WORDS else f"({self._needed(self._member())})"
        return _Operand(f"({code})")

    def _member(self) -> _Operand:
        start, value = self._next, self._atom()
        while (mark := self._word) in (".", "[", "("):
            if mark == "(":
                if value.code not in FUNCTIONS or self._is_local(value.code):
                    self._methods.add("")
                code = value.code + self._bracketed(")")
                value = _Operand(f"_weighed({code})" if value.code == "dict" else code)
            elif mark == "." and self._peek(2) == "(":
                method = self._take() + self._take()
                self._methods.add(method[1:])
                if method == ".format":  # Its field widths escape minijinja's fuel.
                    raise ExpressionError("Use the format filter, as in '%.2f' | format(number).")
                value = _Operand(self._needed(value) + method + self._bracketed(")"))
            else:
                key = self._take() + self._take() if mark == "." else self._bracketed("]")
                code = f"({value.code}|default([])){key}"
                if " : " in key:  # A slice.
                    code = self._needed(value) + key
                value = _Operand(code, self._since(start), value.reference)
        return value

    def _atom(self) -> _Operand:
        token = self._tokens[self._next]
        if token.text in ("(", "[", "{"):
            return self._group()
        code = self._take()
        is_local = self._is_local(token.path[0] if token.path else code)
        if token.path and not is_local:
            self.references.append(token)
            index = len(self.references) - 1
            return _Operand(f"_ref{index}", token.text, index)
        if token.path:
            code = str(token.path[0])
            for key in token.path[1:]:
                code = f"({code}|default([]))[{_quoted(key)}]"
            return _Operand(code, token.text)
        if code.isidentifier() and self._word == "(" and not is_local and code not in FUNCTIONS:
            raise ExpressionError(
                f"There is no function '{code}'. Jinja mostly uses filters, as in text | length."
            )
        while code[0] in "'\"" and self._word[:1] in ("'", '"'):
            code += self._take()
        return _Operand(code)

    def _group(self) -> _Operand:
        """Parentheses, or a tuple, list or mapping."""
        if self._word != "(" or self._peek(1) == ")":
            closing = {"(": ")", "[": "]", "{": "}"}[self._word]
            return _Operand(f"_weighed({self._bracketed(closing)})")
        self._take()
        value = self._expression()
        if self._skip(")"):
            return _Operand(f"({value.code})", value.label, value.reference)
        return _Operand(f"_weighed(({self._needed(value)}{self._bracketed(')')})")

    def _bracketed(self, closing: str, form: str = "{}", *, may_be_missing: bool = False) -> str:
        """Arguments, items or a subscript, from the mark that opens them."""
        code = self._take()
        while not self._skip(closing):
            if self._word in (",", ":", "=", "*", "**") or self._peek(1) == "=":
                code += f" {self._take()} "
            else:
                value = self._expression()
                code += form.format(value.code if may_be_missing else self._needed(value))
        return code + closing

    def _needed(self, value: _Operand) -> str:
        """Code for the value that fails, naming it, if it is missing."""
        if value.label is None:
            return value.code
        if value.reference is not None and not self._open_ifs:
            self.needed.add(value.reference)
        code, label = value.code, _quoted(value.label)
        if code.isidentifier():
            return f"({code} if {code} is defined else _needed(_nothing, {label}))"
        return f"_needed(({code})|default(_nothing), {label})"

    def _is_local(self, name: str | int) -> bool:
        return name in self._scopes[-1]

    def _mark_conditional(self, first: int) -> None:
        """The references from this one on are read only under a condition."""
        self.needed.difference_update(range(first, len(self.references)))

    def _peek(self, ahead: int) -> str:
        return self._words[self._next + ahead]

    def _take(self) -> str:
        taken = self._tokens[self._next].text
        self._next += 1
        self._word = self._words[self._next]
        return taken

    def _skip(self, text: str) -> bool:
        return self._word == text and bool(self._take())

    def _since(self, start: int) -> str:
        begin, end = self._tokens[start].start, self._tokens[self._next - 1].end
        return self._source[begin : min(end, begin + 120)]


def _are_harmless(methods: set[str], found: list[Tag]) -> bool:
    # A mapping of its own could hold a list's `append` under a harmless name.
    words = (token.text for tag in found for token in tag.tokens)
    return methods <= _READ_ONLY_METHODS and {"{", "dict", "namespace"}.isdisjoint(words)


def _or_null(value: _Operand) -> str:
    return value.code if value.label is None else f"({value.code})|default(none)"
