"""Gives each column its type in SQL.

In a CSV file, a column of plain numbers is numbers. Any other text is read as numbers or dates only
where the query computes with it, and comes back as it was written. A code such as `007` never is.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import field
from decimal import Decimal
from functools import cached_property
from typing import Any

from builder_app.dataclass import dataclass
from builder_app.template.problems import Refusal
from builder_app.tools.tables.sql_text import quoted
from builder_app.tools.tables.usage import ColumnUsage
from builder_app.tools.tables.written_values import (
    CODE,
    ISO_DATE,
    Mark,
    Numbers,
    is_number,
    read_dates,
    read_numbers,
)
from builder_app.values.json_text import to_text

MAX_SCALE = 9
"""With more decimals it is a measurement, not an amount, and products of it would overflow."""
MAX_DEPTH = 8
TEXT = "VARCHAR"
_SAMPLED_DATES = 20
_KEEP_AS_TEXT = "To use it as text, list it under as_text."
_CORRECT_IT = f"Correct it, or filter it out in an earlier node. {_KEEP_AS_TEXT}"
_EITHER_FIRST = "may have the day or the month first. Write such dates as 2024-03-14"


@dataclass
class Column:
    table: str
    name: str
    values: list[Any]
    rows: Sequence[int]
    """The number under which a person would look for each value."""
    is_untyped: bool = False
    """It is from a file that does not tell numbers from text."""
    usual_mark: Mark | None = "point"
    """How `1.234` is read if nothing else tells. None where it may as well be a thousand."""
    type: str = TEXT
    is_nested: bool = False
    """It has lists or records, and each value is JSON."""
    written: dict[Any, str] = field(default_factory=dict)
    """The text that each value was read from, if that is to come back in its place."""

    @property
    def key(self) -> str:
        return self.name.lower()

    @property
    def is_numeric(self) -> bool:
        return not self.is_nested and self.type not in (TEXT, "BOOLEAN")

    @cached_property
    def is_iso(self) -> bool:
        """Whether it was written as dates such as `2024-03-14`."""
        is_text = self.type == TEXT and bool(self.texts)
        return is_text and all(map(ISO_DATE.fullmatch, self.texts))

    @property
    def is_dates(self) -> bool:
        """Whether the query sees it as such dates."""
        return self.is_iso or (self.type == TEXT and bool(self.written))

    @cached_property
    def texts(self) -> list[str]:
        """Those that differ, in order."""
        return [each for each in dict.fromkeys(map(str.strip, filter(None, self.values))) if each]

    @cached_property
    def readings(self) -> dict[Mark, Numbers]:
        if not self.texts or any(map(CODE.fullmatch, self.texts)):
            return {}
        found: dict[Mark, Numbers | None] = {"point": read_numbers(self.texts, "point")}
        if any("," in text or "." in text for text in self.texts):
            found["comma"] = read_numbers(self.texts, "comma")
        return {mark: numbers for mark, numbers in found.items() if numbers}

    def take(self, plain: Mapping[str, str], type: str, *, comes_back: bool) -> None:
        self.type = type
        self.values = [(value and plain.get(value.strip())) or None for value in self.values]
        if comes_back:
            read = {TEXT: str, "DOUBLE": float}.get(type, Decimal)
            self.written = {read(value): text for text, value in plain.items()}

    def refusal(self, text: str, why: str) -> Refusal:
        row = next(
            n for n, v in zip(self.rows, self.values, strict=True) if text == (v or "").strip()
        )
        return Refusal(f"Row {row} of {self.table} has {text[:40]!r} under '{self.name}', {why}")


@dataclass
class ColumnTypes:
    columns: list[Column]
    usage: ColumnUsage
    params: dict[str, Any]
    as_text: Collection[str]
    mark: Mark | None

    def assign(self) -> None:
        """Changes the columns and the parameters in place. Raises Refusal."""
        texts = [column for column in self.columns if not _take_own_type(column)]
        kept = {name.lower() for name in self.as_text} | (self.usage.as_text - self.usage.computed)
        for column in self.columns:
            if column.key in kept and column.is_numeric:
                column.type = TEXT
        texts = [column for column in texts if column.key not in kept]
        marks: dict[int, Mark | None] = {id(each): self._mark_of(each, texts) for each in texts}
        for column in self._needing_numbers(texts, marks):
            self._read(column, marks[id(column)])
        self._match_dates(texts)
        self._fit_params()
        for column in texts:
            if column.written and column.key in self.usage.searched:
                raise Refusal(
                    f"'{column.name}' is both searched as text and used as "
                    f"{'dates' if column.is_dates else 'numbers'}. Search it in an earlier node."
                )

    def _mark_of(self, column: Column, texts: list[Column]) -> Mark | None:
        """None if it is not numbers, or if it could be read in two ways."""
        if not (column.is_untyped or column.key in self.usage.named):
            return None
        if len(readings := column.readings) < 2:
            return next(iter(readings), None)
        others = (each for each in texts if each.table == column.table and len(each.readings) == 1)
        shown: set[Mark] = {
            mark
            for each in others
            for mark in each.readings
            if any("." in text or "," in text for text in each.texts)
        }
        has_commas = any("," in text for text in column.texts)
        usual = None if has_commas else column.usual_mark
        return self.mark or (shown.pop() if len(shown) == 1 else usual)

    def _needing_numbers(self, texts: list[Column], marks: dict[int, Mark | None]) -> list[Column]:
        """Two columns that are matched must be of one kind, or `007` would equal 7."""
        wanted = {id(each) for each in texts if each.key in self.usage.computed}
        wanted |= {id(each) for each in texts if _is_plainly_numbers(each, marks[id(each)])}
        for pair in self.usage.equated:
            matched = [each for each in self.columns if each.key in pair and any(each.values)]
            given = [self.params.get(name[1:]) for name in pair if name.startswith("$")]
            numbers = [e for e in matched if e.is_numeric or (id(e) in wanted and marks[id(e)])]
            has_words = any(isinstance(each, str) and not _is_quantity(each) for each in given)
            if has_words or not all(e.is_numeric or marks.get(id(e)) for e in matched):
                for column in numbers:
                    if column.key not in self.usage.computed or not has_words:
                        column.type = TEXT
                        wanted.discard(id(column))
            elif numbers or any(isinstance(each, int | float) for each in given):
                wanted |= {id(each) for each in matched if not each.is_numeric}
        return [column for column in texts if id(column) in wanted]

    def _read(self, column: Column, mark: Mark | None) -> None:
        if not column.texts:
            column.take({}, "BIGINT", comes_back=False)
        elif mark and len((numbers := column.readings[mark]).units) < 2:
            is_plain = _is_plainly_numbers(column, mark) or not _tells_apart(numbers)
            column.take(numbers.plain, number_type(numbers.plain.values()), comes_back=not is_plain)
        elif self.usage.converts(column.key):
            return
        elif not _take_dates(column) and (refusal := _doubt_about_numbers(column, mark)):
            raise refusal

    def _match_dates(self, texts: list[Column]) -> None:
        """What is matched with dates in ISO form must have that form too, or none would match."""
        given = [
            (key, self.params[name[1:]])
            for pair in self.usage.equated
            for key, name in (pair, pair[::-1])
            if name.startswith("$")
        ]
        values = (*given, *self.usage.constants)
        keys = {key for key, value in values if ISO_DATE.fullmatch(str(value).strip())}
        for _ in self.usage.equated:  # One may be matched with another.
            dated = {c.key for c in texts if c.key in self.usage.named and c.is_dates} | keys
            keys |= {key for pair in self.usage.equated if dated & {*pair} for key in pair}
        for column in texts:
            if column.key in keys and column.type == TEXT and not self.usage.converts(column.key):
                _take_dates(column)
        for key, text in self.usage.constants:
            for column in (each for each in texts if each.key == key and each.is_dates):
                if (iso := _as_date(text, column)) != text:
                    raise Refusal(
                        f"'{column.name}' is read as dates, so write '{text}' as '{iso}'."
                    )

    def _fit_params(self) -> None:
        """A parameter takes the kind of the column that it is compared with."""
        for pair in (*self.usage.equated, *self.usage.compared):
            met = [column for column in self.columns if column.key in pair]
            for name in (each[1:] for each in pair if met and each.startswith("$")):
                value = self.params[name]
                if isinstance(value, str) and all(column.is_numeric for column in met):
                    self.params[name] = _as_number(value, met[0], pair in self.usage.equated)
                elif isinstance(value, str) and all(column.is_dates for column in met):
                    self.params[name] = _as_date(value.strip(), met[0])
                elif pair in self.usage.equated and all(column.type == TEXT for column in met):
                    self.params[name] = _as_text(value, met[0])
        for name, value in self.params.items():
            if isinstance(value, float):
                self.params[name] = Decimal(repr(value))


def number_type(numbers: Collection[str]) -> str:
    """Exact where it can be, so that 0.1 and 0.2 add up to 0.3."""
    parts = [number.partition(".") for number in numbers]
    digits = max(len(whole) for whole, _, _ in parts)
    scale = max(len(decimals) for _, _, decimals in parts)
    if scale > MAX_SCALE or digits + scale > 38 or any("e" in each.lower() for each in numbers):
        return "DOUBLE"
    if scale:
        return f"DECIMAL(38, {scale})"
    return "BIGINT" if digits < 19 else "HUGEINT"


def _take_own_type(column: Column) -> bool:
    """False for text, to which it turns a column of mixed types."""
    kinds = set(map(type, column.values)) - {type(None)}
    if kinds <= {str}:
        return False
    spell = json.dumps if kinds & {list, dict} else repr if kinds <= {int, float} else to_text
    given, column.values = column.values, [None if v is None else spell(v) for v in column.values]
    if spell is json.dumps or kinds == {bool}:
        column.type, column.is_nested = _shared_type(given) or "JSON", spell is json.dumps
    elif spell is repr:
        column.type = number_type(set(filter(None, column.values)))
    else:
        column.is_untyped = True
    return column.type != TEXT


def _shared_type(values: list[Any], depth: int = MAX_DEPTH) -> str | None:
    """One in which all of these come back unchanged, if there is one."""
    values = [value for value in values if value is not None]
    kinds = set(map(type, values))
    if kinds <= {str} or kinds == {bool}:
        return "BOOLEAN" if bool in kinds else TEXT
    if kinds <= {int, float}:
        is_exact = all(isinstance(each, float) or abs(each) < 10**15 for each in values)
        return number_type(set(map(repr, values))) if is_exact else None
    if kinds == {list} and depth:
        item = _shared_type([item for each in values for item in each], depth - 1)
        return item and f"{item}[]"
    if kinds == {dict} and depth and all(each.keys() == values[0].keys() for each in values):
        fields = {key: _shared_type([each[key] for each in values], depth - 1) for key in values[0]}
        if all(fields.values()) and 0 < len(fields) == len({key.lower() for key in fields if key}):
            return f"STRUCT({', '.join(f'{quoted(key)} {each}' for key, each in fields.items())})"
    return None


def _is_plainly_numbers(column: Column, mark: Mark | None) -> bool:
    """Where commas separate the columns, `1,5` may well be a list."""
    if not (column.is_untyped and mark) or (mark == "comma" and column.usual_mark):
        return False
    return column.readings[mark].is_bare and _tells_apart(column.readings[mark])


def _tells_apart(numbers: Numbers) -> bool:
    """Versions 1.1 and 1.10 are one number."""
    return len(set(map(Decimal, numbers.plain.values()))) == len(numbers.plain)


def _is_quantity(text: str) -> bool:
    return is_number(text.strip()) and not CODE.fullmatch(text.strip())


def _as_number(text: str, column: Column, may_differ: bool) -> Decimal | None:
    """Text that is no number equals none."""
    marks: tuple[Mark, ...] = ("point", "comma") if "," in text else ("point",)
    readings = filter(None, (read_numbers([text.strip()], mark) for mark in marks))
    found = {Decimal(number) for each in readings for number in each.plain.values()}
    if len(found) == 1 or (may_differ and not found):
        return next(iter(found), None)
    raise Refusal(f"'{column.name}' has numbers. Compare it with one such as 1200.5, not {text!r}.")


def _as_text(value: Any, column: Column) -> str | None:
    """A spreadsheet spells true as `TRUE`."""
    text = None if value is None else to_text(value)
    spellings = column.texts if isinstance(value, bool) else ()
    return next((each for each in spellings if each.lower() == text), text)


def _as_date(text: str, column: Column) -> str:
    """In ISO form, if it is a date. The column's own dates tell whether the day comes first."""
    readings = read_dates([*column.texts, text]) or read_dates([text])
    if len(found := {each[text] for each in readings}) > 1:
        raise Refusal(f"{text!r} {_EITHER_FIRST}.")
    return next(iter(found), text)


def _take_dates(column: Column) -> bool:
    """False unless it has dates. Raises Refusal if they are in doubt, or mixed with other text."""
    if not column.texts or column.is_dates:
        return column.is_dates
    if len(dates := read_dates(column.texts)) > 1:
        why = f"which {_EITHER_FIRST}, or read them with strptime in SQL."
        raise column.refusal(column.texts[0], why)
    if dates:
        column.take(dates[0], TEXT, comes_back=True)
        return True
    sample = column.texts[:_SAMPLED_DATES]
    found = [text for text in sample if read_dates([text])]
    if len(found) * 2 > len(sample):
        odd = next((text for text in column.texts if not read_dates([found[0], text])), found[-1])
        raise column.refusal(odd, f"which is not a date as the others are. {_CORRECT_IT}")
    return False


def _doubt_about_numbers(column: Column, mark: Mark | None) -> Refusal | None:
    """For a column that would be sorted or compared as text, though it looks like numbers."""
    if mark:
        units = " and ".join(sorted(column.readings[mark].units))
        return Refusal(f"'{column.name}' in {column.table} has both {units}. {_KEEP_AS_TEXT}")
    if column.readings:
        text = next(each for each in column.texts if "," in each or "." in each)
        point, comma = (f"{Decimal(e.plain[text]).normalize():f}" for e in column.readings.values())
        why = f"which may be {point} or {comma}. Set decimal to point for the first, or to comma."
        return column.refusal(text, why)
    numbers = [text for text in column.texts if is_number(text)]
    if len(numbers) * 2 < len(column.texts) or any(map(CODE.fullmatch, column.texts)):
        return None
    usual: list[Mark] = ["point" if is_number(numbers[0], ["point"]) else "comma"]
    odd = [text for text in column.texts if not is_number(text)]
    odd = odd or [text for text in column.texts if not is_number(text, usual)]
    return column.refusal(odd[0], f"which is not a number as the others are. {_CORRECT_IT}")
