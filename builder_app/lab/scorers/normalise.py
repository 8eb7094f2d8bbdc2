"""Text as scorers compare it: without the differences that do not make an answer wrong."""

from typing import Any

from builder_app.lab.numbers import plain, without_thousands
from builder_app.lazy_regex import regex
from builder_app.values.json_text import to_text

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""The scripts that put no spaces between words."""
WORD_CHARACTER = rf"[^\W{UNSPACED}]"
MINUS = r"(?<![\w)%])-"
"""A sign, and not a dash between two things."""
_SPARE_ZEROS = r"(?<=(?<![\d.])\d+)(?:\.0+|(\.\d*[1-9])0+)(?!\.?\d)"
_QUOTES = str.maketrans("‘’ʼ“”", "'''\"\"")


def normal(value: Any) -> str:
    """Without case, runs of spaces or a final full stop. 3.0 from a workflow is 3."""
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    text = plain("" if value is None else to_text(value)).translate(_QUOTES)
    return " ".join(text.casefold().split()).removesuffix(".")


def with_bare_numbers(value: Any) -> str:
    """Normalised, and with 1,200.50 as 1200.5."""
    return regex.sub(_SPARE_ZEROS, r"\1", without_thousands(normal(value)))
