"""The full-text index of runs. All the SQL of run history that is particular to SQLite is here.

Text is cut into words in Python, so the database needs no rules of any language.
"""

import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

import regex
from sqlalchemy import ColumnElement, Connection, column, false, select, table, text

from builder_app.store.tables import runs
from builder_app.trace.events import Event, RunEnded, RunStarted

TABLE = "run_words"
PARTS = ("given", "result", "comment")
INDEXED_CHARACTERS = 10_000
"""Of each part."""
MAX_QUERY_WORDS = 12
SHORTEST_PREFIX = 3
"""A shorter start would stand for much of the index, so it matches only as a whole word."""

SCHEMA = (
    f"CREATE VIRTUAL TABLE {TABLE} USING fts5({', '.join(PARTS)}, tokenize = ascii)",
    f"CREATE TRIGGER {TABLE}_go AFTER DELETE ON runs "
    f"BEGIN DELETE FROM {TABLE} WHERE rowid = old.number; END",
)

_NUMBER = "(SELECT number FROM runs WHERE id = :run)"
_ADD = text(f"INSERT INTO {TABLE} (rowid, given) VALUES ({_NUMBER}, :words)")
_SET = {part: text(f"UPDATE {TABLE} SET {part} = :words WHERE rowid = {_NUMBER}") for part in PARTS}
_INDEX = table(TABLE, column("rowid"), column(TABLE))

# Scripts that run words together are indexed a character at a time, and found as phrases.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_WORD = regex.compile(rf"[{_UNSPACED}]|[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+", regex.V1)
_ACCENTS = regex.compile("[\u0300-\u036f]")


def searchable(event: Event) -> dict[str, str]:
    """What the event adds to its run's entry, by part."""
    match event:
        case RunStarted():
            return {"given": _start_of([event.template.get("name"), event.inputs])}
        case RunEnded():
            return {"result": _start_of([event.error, event.outputs])}
        case _:
            return {}


def index(connection: Connection, run: str, parts: Mapping[str, str]) -> None:
    """`given` makes the run's entry, so it comes first, and once."""
    for part, written in parts.items():
        statement = _ADD if part == "given" else _SET[part]
        connection.execute(statement, {"run": run, "words": " ".join(_words(written))})


def matching(query: str) -> ColumnElement[bool]:
    """The runs that have every word of the query, or a word that starts with it."""
    phrases = [words for words in map(_words, query.split()) if words][:MAX_QUERY_WORDS]
    if not phrases:
        return false()
    terms = (f'"{" ".join(p)}"{"*" if len(p[-1]) >= SHORTEST_PREFIX else ""}' for p in phrases)
    found = select(_INDEX.c.rowid).where(_INDEX.c[TABLE].match(" ".join(terms)))
    return runs.c.number.in_(found)


def _words(written: str) -> list[str]:
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", written).casefold())
    return _WORD.findall(unicodedata.normalize("NFC", plain))


def _start_of(value: Any) -> str:
    pieces, room = list[str](), INDEXED_CHARACTERS
    for leaf in _leaves(value):
        pieces.append(leaf[:room])
        if (room := room - len(leaf) - 1) <= 0:
            break
    return " ".join(pieces)


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    elif value is not None:
        yield str(value)
