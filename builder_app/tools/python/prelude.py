"""Runs inside the sandbox, ahead of the user's code, so it keeps to what Monty supports.

Monty's own `re.sub` reads `\\1x` as a group named `1x`, puts nothing for a group that does not
exist, and leaves `\\n` unexpanded. Calls are sent here instead, to do as CPython does.
"""

import re as _re
from typing import Any as _Any

_ESCAPES = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "\\": "\\"}
_PIECES = r"(?s)\\g<([^>]+)>|\\(0[0-7]{0,2}|[0-3][0-7]{2})|\\([0-9]{1,2})|\\(.?)|([^\\]+)"


def _template(replacement: str) -> list[tuple[_Any, str]]:
    """Each piece as a group to put, or None and plain text."""
    pieces: list[tuple[_Any, str]] = []
    for name, octal, number, escaped, text in _re.findall(_PIECES, replacement):
        if group := name or number:
            pieces.append((int(group) if group.isdigit() else group, ""))
        elif text or octal:
            pieces.append((None, text or chr(int(octal, 8))))
        elif escaped in _ESCAPES:
            pieces.append((None, _ESCAPES[escaped]))
        elif not escaped or (escaped.isascii() and escaped.isalpha()):
            raise ValueError(f"bad escape \\{escaped} in the replacement")
        else:
            pieces.append((None, "\\" + escaped))
    return pieces


def _subn(pattern: _Any, repl: _Any, string: str, count: int = 0, flags: int = 0) -> _Any:
    compiled = _re.compile(pattern, flags) if isinstance(pattern, str) else pattern
    pieces = _template(repl) if isinstance(repl, str) else None
    parts, end, done = [], 0, 0
    for match in compiled.finditer(string):
        if count and done >= count:
            break
        parts.append(string[end : match.start()])
        if pieces is None:
            parts.append(repl(match) or "")  # pyright: ignore[reportCallIssue]
        else:
            parts += [text if group is None else match.group(group) or "" for group, text in pieces]
        end, done = match.end(), done + 1
    return "".join(parts) + string[end:], done


def _sub(pattern: _Any, repl: _Any, string: str, count: int = 0, flags: int = 0) -> str:
    return _subn(pattern, repl, string, count, flags)[0]


class _Substituting:
    def __init__(self, *pattern: _Any) -> None:
        self.pattern = pattern

    def sub(self, *args: _Any, **named: _Any) -> str:
        return _sub(*self.pattern, *args, **named)

    def subn(self, *args: _Any, **named: _Any) -> _Any:
        return _subn(*self.pattern, *args, **named)


def _mended(owner: _Any) -> _Any:
    """Stands in front of whatever `.sub` is read from."""
    if isinstance(owner, _re.Pattern):
        return _Substituting(owner)
    return _Substituting() if isinstance(owner, type(_re)) else owner


def _plain(value: _Any) -> _Any:
    """Views and iterators would leave the sandbox as their repr, and pass for text."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    kind = type(value).__name__
    if isinstance(value, list | tuple) or kind in _LISTED or kind.endswith("iterator"):
        return [_plain(item) for item in value]
    if kind in ("function", "builtin_function_or_method", "type", "module", "Match", "Pattern"):
        raise TypeError(f"main returned a {kind}, which is not JSON data")
    return value


_LISTED = ("range", "dict_keys", "dict_values", "dict_items", "map", "filter", "zip", "deque")
