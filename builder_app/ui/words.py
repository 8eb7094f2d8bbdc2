"""Text that many pages need: a search, an age, a step's address."""

import unicodedata
from datetime import timedelta
from urllib.parse import quote

from builder_app.template.words import counted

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


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def step_url(run: str, step: str) -> str:
    return f"/runs/{run}?step={quote(step, safe='')}" if step else f"/runs/{run}"
