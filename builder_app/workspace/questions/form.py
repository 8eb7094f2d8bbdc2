"""A value as a form: a field for each of its parts, and the value that those fields give back.

A field that comes back as it was offered keeps the very value that it had, so nothing is changed
by passing through a browser. Fields are named by position, so a name can only reach what is shown.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import field
from typing import Any, Literal

from builder_app.dataclass import dataclass
from builder_app.template.inputs import storable
from builder_app.trace.comparing.word_diff import DiffPiece, word_diff
from builder_app.values.file_labels import with_labels
from builder_app.values.files import is_tagged
from builder_app.values.inferred_type import inferred_type
from builder_app.values.json_text import is_larger_than, to_text
from builder_app.values.value_type import (
    ANY,
    MAX_DEPTH,
    NUMBER,
    TEXT,
    ValueType,
    item_of,
)
from builder_app.values.wording import as_label

ROOT = "value"
MAX_SIZE = 200_000
"""In characters, of which each field counts as `FIELD_WEIGHT`."""
FIELD_WEIGHT = 50
MAX_ADDED = 100
"""Items, in one form."""

Control = Literal["text", "number", "choice", "fixed", "record", "list"]

_NEW_LINE = re.compile(r"\r\n?")


@dataclass
class Field:
    name: str
    label: str
    control: Control
    value: Any
    """As the person has left it."""
    text: str = ""
    """What its control holds. For a choice, the number of an option."""
    options: list[str] = field(default_factory=list)
    fields: list["Field"] = field(default_factory=list)
    added: int = 0
    """How many of a list's items are new."""
    can_add: bool = False
    can_remove: bool = False
    is_removed: bool = False
    fault: str = ""
    diff: list[DiffPiece] = field(default_factory=list)

    def walk(self) -> Iterator["Field"]:
        """Itself and all inside it, but for what has been removed."""
        if not self.is_removed:
            yield self
            yield from (inner for each in self.fields for inner in each.walk())


def fits_in_form(value: Any) -> bool:
    return not is_larger_than(with_labels(value), MAX_SIZE, FIELD_WEIGHT)


class ValueForm:
    def __init__(self, sent: Mapping[str, str], *, is_editable: bool = True) -> None:
        """`sent` is what a browser posted, if anything. `add` in it names a list to lengthen."""
        self._sent, self._is_editable = (sent if is_editable else {}), is_editable
        self._room = MAX_ADDED

    def of(self, value: Any, type: ValueType = ANY, before: Any = None) -> Field:
        """`type` says what the value cannot: a choice's options, and what may fill a gap."""
        return self._field(ROOT, "Value", value, type, before)

    def _field(self, name: str, label: str, value: Any, type: ValueType, before: Any) -> Field:
        type = inferred_type([value], type, 1)
        if is_tagged(value) or type.name == "file" or name.count(".") >= MAX_DEPTH:
            return Field(name, label, "fixed", value, _printed(value))
        if type.name == "record":
            return self._record(Field(name, label, "record", value), type, before)
        if type.name == "list":
            return self._list(Field(name, label, "list", value), type, before)
        leaf = Field(name, label, "text", value, _printed(value))
        if before is not None and (was := _printed(before)) != leaf.text:
            leaf.diff = word_diff(was, leaf.text)
        if not self._is_editable:
            leaf.control = "fixed"
        elif type.name in ("boolean", "choice"):
            self._choose(leaf, type.options or (True, False))
        else:
            self._type_in(leaf, NUMBER if type.name == "number" else TEXT)
        return leaf

    def _record(self, record: Field, type: ValueType, before: Any) -> Field:
        given = dict.fromkeys(type.fields) if record.value is None else record.value
        for place, (key, value) in enumerate(given.items()):
            was = before.get(key) if isinstance(before, dict) else None
            name, inner = f"{record.name}.{place}", type.at(key) or ANY
            record.fields.append(self._field(name, as_label(key), value, inner, was))
        left = {key: each.value for key, each in zip(given, record.fields, strict=True)}
        if record.value is not None or any(each is not None for each in left.values()):
            record.value = left
        return record

    def _list(self, listed: Field, type: ValueType, before: Any) -> Field:
        given = listed.value or []
        item = inferred_type(given, item_of(type))
        can_add = self._is_editable and item.name not in ("file", "any")
        count = self._sent.get(f"{listed.name}.added", "")
        wanted = int(count) if re.fullmatch("[0-9]{1,3}", count) else 0
        listed.added = min(wanted + (self._sent.get("add") == listed.name), self._room) * can_add
        self._room -= listed.added
        listed.can_add, listed.can_remove = can_add and self._room > 0, self._is_editable
        kept = []
        for place, value in enumerate([*given, *[None] * listed.added]):
            was = before[place] if isinstance(before, list) and place < len(before) else None
            each = self._field(f"{listed.name}.{place}", str(place + 1), value, item, was)
            each.is_removed = f"{each.name}.removed" in self._sent
            listed.fields.append(each)
            if not each.is_removed and (place < len(given) or each.value is not None):
                kept.append(each.value)
        listed.value = kept if kept or listed.value is not None else None
        return listed

    def _choose(self, leaf: Field, options: tuple[Any, ...]) -> None:
        # By their text, since 1, 1.0 and true are equal.
        by_text = {_printed(each): each for each in (*options, leaf.value)}
        offered = {str(place): value for place, value in enumerate(by_text.values())}
        own, leaf.options = str(list(by_text).index(leaf.text)), list(by_text)
        leaf.control, leaf.text = "choice", self._sent.get(leaf.name, own)
        if leaf.text in offered:
            leaf.value = offered[leaf.text]
        else:
            leaf.fault = "Choose one of these."

    def _type_in(self, leaf: Field, type: ValueType) -> None:
        leaf.control = "number" if type == NUMBER else "text"
        typed = _as_a_browser_has_it(self._sent.get(leaf.name, leaf.text))
        if typed == _as_a_browser_has_it(leaf.text):
            return
        has_crlf, leaf.text = "\r\n" in leaf.text, typed
        try:
            leaf.value = type.parse(storable(typed.replace("\n", "\r\n") if has_crlf else typed))
        except ValueError as error:
            leaf.fault = f"This {error}"


def _as_a_browser_has_it(text: str) -> str:
    return _NEW_LINE.sub("\n", text).replace("\0", "\ufffd")


def _printed(value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return "" if value is None else to_text(with_labels(value))
