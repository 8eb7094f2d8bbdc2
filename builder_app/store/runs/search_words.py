"""The words by which runs are searched. PostgreSQL indexes them, and SQLite reads through them.

FTS5 keeps the words of deleted rows until its whole index is rewritten, so it is not used.
Text is cut into words in Python, so the database needs no rules of any language.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Text,
    and_,
    cast,
    column,
    exists,
    false,
    or_,
    select,
    table,
    text,
)

from builder_app.lazy_regex import regex
from builder_app.store.tables.runs import runs
from builder_app.trace.events import Event, RunEnded, RunStarted
from builder_app.values.files import is_file, is_tagged, printed

PARTS = ("given", "result", "comment")
INDEXED_CHARACTERS = 10_000
"""The characters of each part that are indexed."""
LONGEST_WORD = 200
MAX_QUERY_WORDS = 12
SHORTEST_PREFIX = 3
"""A shorter prefix would match much of the index, so it matches only as a whole word."""

_NUMBER = "(SELECT number FROM runs WHERE id = :run)"
_ADD = text(f"INSERT INTO run_words (rowid, {', '.join(PARTS)}) VALUES ({_NUMBER}, :words, '', '')")
_SET = {p: text(f"UPDATE run_words SET {p} = :words WHERE rowid = {_NUMBER}") for p in PARTS}
TABLE = table("run_words", column("rowid"), *(column(part, Text) for part in PARTS))

# Scripts that run words together are indexed a character at a time, and found as phrases.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_WORD = rf"(?V1)[{_UNSPACED}]|[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+"
_ACCENTS = re.compile("[\u0300-\u036f]")


def searchable(event: Event) -> dict[str, str]:
    """What the event adds to its run's entry, by part."""
    match event:
        case RunStarted():
            return {"given": _start_of([event.template.get("name"), event.inputs])}
        case RunEnded():
            return {"result": _start_of([event.error, event.outputs])}
        case _:
            return {}


def index(connection: Connection, texts: Mapping[str, Mapping[str, str]]) -> None:
    """By run, then by part. `given` makes a run's entry, so it comes first, and once."""
    for part in PARTS:
        having = ((run, parts[part]) for run, parts in texts.items() if part in parts)
        if rows := [{"run": run, "words": " ".join(_words(written))} for run, written in having]:
            connection.execute(_ADD if part == "given" else _SET[part], rows)


def matching(query: str, *, is_postgres: bool) -> ColumnElement[bool]:
    """The runs that have every word of the query, or a word that starts with it."""
    phrases = [words for words in map(_words, query.split()) if words][:MAX_QUERY_WORDS]
    if not phrases:
        return false()
    if is_postgres:
        return runs.c.number.in_(select(TABLE.c.rowid).where(_in_tsvector(phrases)))
    # Run by run, so that the search ends as soon as its page is full.
    return exists().where(TABLE.c.rowid == runs.c.number, *map(_in_text, phrases))


def _in_text(phrase: list[str]) -> ColumnElement[bool]:
    """Words have none of GLOB's special characters. Its first test is the quick one."""
    return or_(
        *(
            TABLE.c[part].bool_op("GLOB")(f"*{' '.join(phrase)}*")
            & _padded(part).bool_op("GLOB")(f"*{_wanted(phrase)}*")
            for part in PARTS
        )
    )


def _in_tsvector(phrases: list[list[str]]) -> ColumnElement[bool]:
    """A tsvector forgets positions past 16,383, so the words' order is checked in the text."""
    from sqlalchemy.dialects.postgresql import TSQUERY

    whole = {f"'{word}'" for phrase in phrases for word in phrase[:-1]}
    last = {f"'{p[-1]}'{':*' if _is_prefix(p[-1]) else ''}" for p in phrases}
    has_all = column("words").bool_op("@@")(cast(" & ".join(sorted(whole | last)), TSQUERY))
    in_order = (
        or_(*(_padded(part).contains(_wanted(p)) for part in PARTS)) for p in phrases if len(p) > 1
    )
    return and_(has_all, *in_order)


def _padded(part: str) -> ColumnElement[str]:
    return " " + TABLE.c[part] + " "


def _wanted(phrase: list[str]) -> str:
    return f" {' '.join(phrase)}{'' if _is_prefix(phrase[-1]) else ' '}"


def _is_prefix(word: str) -> bool:
    return len(word) >= SHORTEST_PREFIX


def _words(written: str) -> list[str]:
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", written).casefold())
    words = regex.findall(_WORD, unicodedata.normalize("NFC", plain))
    return [word[:LONGEST_WORD] for word in words]


def _start_of(value: Any) -> str:
    pieces, room = list[str](), INDEXED_CHARACTERS
    for leaf in _leaves(value):
        pieces.append(leaf[:room])
        if (room := room - len(leaf) - 1) <= 0:
            break
    return " ".join(pieces)


def _leaves(value: Any) -> Iterator[str]:
    if is_tagged(value):
        yield from (value["name"], printed(value)) if is_file(value) else (printed(value),)
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    elif value is not None:
        yield str(value)
