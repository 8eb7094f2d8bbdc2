from collections import Counter
from typing import Any

from builder_app.lab.scorers.base import Comparison
from builder_app.lab.scorers.normalise import MINUS, UNSPACED, WORD_CHARACTER, with_bare_numbers
from builder_app.lazy_regex import regex

_WORD = rf"[{UNSPACED}]|(?:{MINUS}(?=\d))?{WORD_CHARACTER}+(?:(?<=\d)\.\d{WORD_CHARACTER}*)*"
_ARTICLES = ("a", "an", "the")


class F1(Comparison):
    """For a phrase that may be worded a little differently. It scores the words in common."""

    name = "f1"
    label = "Shares its words (F1)"

    def score(self, output: Any, expected: str) -> float:
        given, wanted = _words(output), _words(expected)
        total = given.total() + wanted.total()
        return 2 * (given & wanted).total() / total if total else 1


def _words(value: Any) -> Counter[str]:
    words = regex.findall(_WORD, with_bare_numbers(value))
    return Counter([word for word in words if word not in _ARTICLES] or words)
