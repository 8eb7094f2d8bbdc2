"""How the list of workflows is searched, and how it tells the time."""

import unicodedata
from datetime import timedelta

_UNITS = {
    "year": timedelta(days=365),
    "month": timedelta(days=30),
    "day": timedelta(days=1),
    "hour": timedelta(hours=1),
    "minute": timedelta(minutes=1),
}


def matches(query: str, text: str) -> bool:
    """Every word of the query is in the text, whatever its case, width or composition."""
    folded = _folded(text)
    return all(word in folded for word in _folded(query).split())


def ago(age: timedelta) -> str:
    for unit, length in _UNITS.items():
        if age >= length:
            return f"{counted(age // length, unit)} ago"
    return "just now"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
