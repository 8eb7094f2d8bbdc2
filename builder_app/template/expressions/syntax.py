"""Finds the tags in Jinja text, and the chains of names in them, with their positions.

minijinja parses and runs expressions but shows no syntax tree. Checking, renaming and the rule for
missing values all need to know just where a reference stands and what is beside it.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

Path = tuple[str | int, ...]

_WORDS = """
    and or not in is if elif else endif for endfor recursive set endset with endwith filter
    endfilter macro endmacro call endcall block endblock raw endraw break continue do
    true false none True False None
"""
KEYWORDS = frozenset(_WORDS.split())

_OPENING = re.compile(r"\{\{[-+]?|\{%[-+]?")
_RAW = re.compile(r"\{%[-+]?\s*raw\s*[-+]?%\}.*?(?:\{%[-+]?\s*endraw\s*[-+]?%\}|\Z)", re.DOTALL)
_CLOSING = {"{{": re.compile(r"\s*[-+]?\}\}"), "{%": re.compile(r"\s*[-+]?%\}")}
_STRING = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
# Any character outside ASCII is part of a name here, since \w leaves out combining marks.
_NAME = r"(?:[A-Za-z_]|[^\x00-\x7f\s])(?:\w|[^\x00-\x7f\s])*"
_LINK = re.compile(rf"""\.({_NAME})|\.(\d+)|\[\s*(-?\d+)\s*\]|\[\s*("[^"\\]*"|'[^'\\]*')\s*\]""")
_TOKEN = re.compile(
    rf"\s*(?:(?P<name>{_NAME})|(?P<number>0[xob]\w+|\d[\d_]*(?:\.\d+)?(?:[eE][-+]?\d+)?)"
    rf"|(?P<string>{_STRING})|(?P<operator>[<>=!]=|\*\*|//|\S))",
    re.DOTALL,
)


class Token(NamedTuple):
    text: str
    start: int
    end: int
    path: Path = ()
    """For a variable, its name and the keys after it: `a.b[0]` is ("a", "b", 0)."""
    ends: tuple[int, ...] = ()
    """Where each part of the path ends."""


class Tag(NamedTuple):
    prints: bool
    start: int
    end: int
    tokens: tuple[Token, ...]


def tags(source: str) -> Iterator[Tag]:
    position = 0
    while opening := _OPENING.search(source, position):
        if raw := _RAW.match(source, opening.start()):
            position = raw.end()
            continue
        tag = _tag(source, opening)
        position = tag.end
        yield tag


def _tag(source: str, opening: re.Match[str]) -> Tag:
    closing = _CLOSING[opening[0][:2]]
    tokens: list[Token] = []
    position, open_braces = opening.end(), 0
    while not (closed := open_braces == 0 and closing.match(source, position)):
        if not (match := _TOKEN.match(source, position)):
            break
        tokens.append(token := _token(source, match, tokens))
        open_braces += (token.text == "{") - (token.text == "}")
        position = token.end
    end = closed.end() if closed else len(source)
    return Tag(opening[0][1] == "{", opening.start(), end, tuple(tokens))


def _token(source: str, match: re.Match[str], earlier: list[Token]) -> Token:
    text, end = match[0].lstrip(), match.end()
    start = end - len(text)
    if match.lastgroup != "name" or text in KEYWORDS or not _is_variable(source, end, earlier):
        return Token(text, start, end)
    path: list[str | int] = [text]
    ends = [end]
    while (link := _LINK.match(source, ends[-1])) and not source.startswith("(", link.end()):
        name, position, index, quoted = link.groups()
        path.append(name or (quoted[1:-1] if quoted else int(position or index)))
        ends.append(link.end())
    return Token(source[start : ends[-1]], start, ends[-1], tuple(path), tuple(ends))


_CALLED_OR_ASSIGNED = re.compile(r"\s*(?:\(|=(?!=))")


def _is_variable(source: str, end: int, earlier: list[Token]) -> bool:
    """False for the name of an attribute, filter, test, function or keyword argument."""
    before = earlier[-1].text if earlier else ""
    is_negated_test = before == "not" and len(earlier) > 1 and earlier[-2].text == "is"
    is_member = before in (".", "|", "is", "filter") or is_negated_test
    return not is_member and not _CALLED_OR_ASSIGNED.match(source, end)


def format_path(path: Path) -> str:
    """A path as it is written in an expression."""
    text = str(path[0])
    for part in path[1:]:
        text += f".{part}" if isinstance(part, str) and part.isidentifier() else f"[{part!r}]"
    return text
