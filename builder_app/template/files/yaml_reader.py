"""YAML 1.2 and JSON text to plain values, with the line of every key.

The text is first read into a light tree, in which an alias shares its anchor's branch. So the size
that aliases expand to is known, and can be refused, before any of it is built.
"""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, NoReturn

import yaml
from ruamel.yaml import YAML, ScalarNode

from builder_app.garbage import collector_paused
from builder_app.template.files.yaml_events import events_in
from builder_app.template.problems import InvalidTemplate, Problem
from builder_app.template.schema import Location

MAX_VALUES = 1_000_000
"""Counted with aliases expanded, which is what stops a small file from filling the memory."""
MAX_DEPTH = 64

_TAG = "tag:yaml.org,2002:"
_STR, _MERGE = _TAG + "str", _TAG + "merge"
_TYPED = {_TAG + name for name in ("int", "float", "bool", "null")}
_TEXT = {_STR, _MERGE, _TAG + "timestamp", _TAG + "value"}
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
_QUOTE_EXPRESSIONS = 'Put a value that starts with {{ in quotes: "{{ node.output }}".'
_TOO_DEEP = f"Values are nested more than {MAX_DEPTH} deep."

_Scalar = tuple[int, str, str | None]
"""Its line, its text and its tag. With no tag, its type depends on how it is spelled."""
_Collection = tuple[int, list["_Tree"], bool]
"""Its line, its items or else its keys and values in turn, and whether it is a mapping."""
_Tree = Any
"""One of those two. They are tuples because a file may hold a million."""


@collector_paused()
def parse(text: str) -> tuple[Any, dict[Location, int]]:
    """The value in the text, and the line on which each part of it starts."""
    # Each value follows one of these marks, which are far quicker to count.
    if sum(map(text.count, ("\n", ",", "[", "{", "- "))) > MAX_VALUES:
        _refuse(f"The file has over {MAX_VALUES:,} values, counted by its lines and commas.", None)
    if is_json(text):
        text = _as_yaml(text)
    if found := _CONTROL.search(text):
        message = f"This is not YAML or JSON: it holds the character U+{ord(found[0]):04X}."
        _refuse(message, text.count("\n", 0, found.start()) + 1, "Remove it.")
    try:
        events = events_in(text)
        start = next((each for each in events if type(each) is yaml.DocumentStartEvent), None)
        if not start:
            return None, {}
        tree = _read_tree(events)
        if type(after := next(events)) is yaml.DocumentStartEvent:
            message = "The file holds a second YAML document."
            _refuse(message, after.start_mark.line + 1, "Remove it, and the --- before it.")
    except yaml.MarkedYAMLError as error:
        _refuse_syntax(error, text)
    builder = _ValueBuilder(start.version)
    builder.lines[()] = tree[0]
    return builder.value(tree, ()), builder.lines


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _read_tree(events: Iterator[Any]) -> _Tree:
    """Takes the events of one document."""
    anchors: dict[str, tuple[_Tree, int] | None] = {}
    enclosing: list[tuple[list[_Tree], Any, int]] = []
    items: list[_Tree] = []
    size, is_mapping = 0, False
    for event in events:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            tag = None if event.implicit[0] or event.tag == "!" else event.tag or _STR
            tree = (event.start_mark.line + 1, event.value, tag)
            weight = 1 + len(event.value) // 100
            if event.anchor:
                anchors[event.anchor] = tree, weight
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(enclosing) > MAX_DEPTH:
                _refuse(_TOO_DEEP, event.start_mark.line + 1)
            if event.anchor:
                anchors[event.anchor] = None
            enclosing.append((items, event, size))
            items, size, is_mapping = [], 0, kind is yaml.MappingStartEvent
            continue
        elif kind is yaml.AliasEvent:
            tree, weight = _anchored(anchors, event)
        elif kind is yaml.DocumentEndEvent:
            break
        else:
            inside, weight = items, size + 1
            items, start, size = enclosing.pop()
            tree = (start.start_mark.line + 1, inside, is_mapping)
            is_mapping = bool(enclosing) and type(enclosing[-1][1]) is yaml.MappingStartEvent
            if weight > MAX_VALUES:
                message = f"With its aliases expanded, the file has over {MAX_VALUES:,} values."
                _refuse(message, tree[0])
            if start.anchor and not anchors[start.anchor]:
                anchors[start.anchor] = tree, weight
        if not is_mapping or len(items) % 2:  # Keys are not counted.
            size += weight
        items.append(tree)
    return items[0]


def _anchored(anchors: dict[str, tuple[_Tree, int] | None], alias: Any) -> tuple[_Tree, int]:
    line = alias.start_mark.line + 1
    if alias.anchor not in anchors:
        message = f"YAML reads *{alias.anchor} as an alias, and no anchor has that name."
        _refuse(message, line, "Put text that starts with * in quotes.")
    return anchors[alias.anchor] or _refuse("An alias cannot stand inside its own anchor.", line)


class _ValueBuilder:
    def __init__(self, version: tuple[int, int] | None) -> None:
        self.lines: dict[Location, int] = {}
        # ruamel writes our files, so its rules say which spellings are numbers, booleans and null.
        rules = YAML(typ="safe", pure=True)
        rules.version = version
        self._spellings = rules.resolver.versioned_resolver
        self._tests: dict[str, list[tuple[str, Any]]] = {}
        """The same, by first character, without ruamel's slow proxy around each pattern."""
        self._constructor = rules.constructor
        self._known: dict[tuple[str, str], Any] = {}

    def value(self, tree: _Tree, location: Location) -> Any:
        line, content, detail = tree
        if len(location) > MAX_DEPTH:
            _refuse(_TOO_DEEP, line)
        if type(content) is str:
            tag = detail or self._tag_of(content)
            return content if tag in _TEXT else self._typed(content, tag, line)
        if detail:
            return self._mapping(content, location)
        items = []
        for index, item in enumerate(content):
            self.lines.setdefault(place := (*location, index), item[0])
            items.append(self.value(item, place))
        return items

    def _mapping(self, content: list[_Tree], location: Location, merges: int = 0) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        parts = iter(content)
        for (line, name, tag), value in zip(parts, parts, strict=True):
            if type(name) is not str:
                _refuse("YAML reads these braces as a mapping.", line, _QUOTE_EXPRESSIONS)
            if tag == _MERGE or (name == "<<" and not tag):
                for source in value[1] if value[2] is False else [value]:
                    if source[2] is not True:
                        _refuse("Only a mapping can be merged with '<<'.", source[0])
                    if merges > MAX_DEPTH:
                        _refuse(_TOO_DEEP, line)
                    merged = self._mapping(source[1], location, merges + 1) | merged
                continue
            if name in own:
                _refuse(f"'{name}' is given twice.", line, "Rename or remove one of them.")
            self.lines[place := (*location, name)] = line
            own[name] = self.value(value, place)
        return merged | own if merged else own

    def _tag_of(self, text: str) -> str:
        if (first := text[:1]) not in self._tests:
            self._tests[first] = [(tag, each.match) for tag, each in self._spellings.get(first, ())]
        for tag, matches in self._tests[first]:
            if matches(text):
                return tag
        return _STR

    def _typed(self, text: str, tag: str, line: int) -> Any:
        if (text, tag) in self._known:
            return self._known[text, tag]
        if tag not in _TYPED:
            _refuse(f"The tag {tag} is not supported.", line, "Put text in quotes.")
        construct = self._constructor.yaml_constructors[tag]
        try:
            value = construct(self._constructor, ScalarNode(tag, text))
        except (ValueError, KeyError, IndexError):
            _refuse(f"'{text[:40]}' cannot be read as its type.", line, "Put text in quotes.")
        if isinstance(value, float) and not math.isfinite(value):
            _refuse(f"{text} is not a finite number.", line, "Put text in quotes.")
        self._known[text, tag] = value
        return value


def _as_yaml(json_text: str) -> str:
    """JSON allows tabs between values, and characters in text that YAML refuses or folds."""
    special = "[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
    return re.sub(special, lambda found: f"\\u{ord(found[0]):04x}", json_text.replace("\t", " "))


def _refuse_syntax(error: Any, text: str) -> NoReturn:
    lines = re.split("\r\n?|\n", text)
    # At the end of a text that lacks a last line break, libyaml counts one more line.
    index = min(error.problem_mark.line, len(lines) - 1)
    line = lines[index]
    if "nesting depth" in error.problem:  # libyaml reads ahead, and met its own limit first.
        _refuse(_TOO_DEEP, index + 1)
    if "\t" in line:
        suggestion = "Indent with spaces, not tabs."
    elif line.startswith("```"):
        suggestion = "Remove the lines of backticks around the template."
    elif any(each.lstrip().startswith(("//", "/*")) for each in lines[: index + 1]):
        suggestion = "Start a comment with #, not with // or /*."
    elif "\xa0" in "".join(lines[max(index - 1, 0) : index + 1]):
        suggestion = "Retype the no-break spaces, which text copied from a web page often has."
    elif ": {{" in line or ": {%" in line or "- {{" in line:
        suggestion = _QUOTE_EXPRESSIONS
    else:
        suggestion = "Check the indentation, and put text that holds ': ' or braces in quotes."
    start = error.context_mark.line if error.context_mark else index
    within = f", {error.context} that starts on line {start + 1}" if start < index else ""
    _refuse(f"This is not valid YAML: {error.problem}{within}.", index + 1, suggestion)


def _refuse(message: str, line: int | None, suggestion: str = "") -> NoReturn:
    raise InvalidTemplate([Problem("syntax", message, suggestion, line=line)])
