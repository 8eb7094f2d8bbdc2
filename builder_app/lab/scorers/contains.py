from typing import Any

from builder_app.lab.scorers.base import Comparison
from builder_app.lab.scorers.normalise import MINUS, WORD_CHARACTER, with_bare_numbers
from builder_app.lazy_regex import regex


class Contains(Comparison):
    """For a reply that must mention something, in whole words and numbers."""

    name = "contains"
    label = "Contains the text"

    def score(self, output: Any, expected: str) -> float:
        """So 18 is not found in 180 or 18.5, nor "no" in "know"."""
        wanted, before, after = with_bare_numbers(expected), "", ""
        if regex.match(WORD_CHARACTER, wanted) or regex.match(r"[-.]\d", wanted):
            before = rf"(?<!{WORD_CHARACTER})"
        if regex.match(r"\p{Sc}?\d", wanted):
            before += rf"(?<!{MINUS}\p{{Sc}}?|(?:\d|^|\s)\.|\^-?)"
        if regex.match(WORD_CHARACTER, wanted[-1:]):
            # Korean joins its endings to any word.
            after = rf"(?!(?!\p{{Hangul}}){WORD_CHARACTER})"
        if wanted[-1:].isdecimal():
            after += r"(?![.^]\d)"
        return bool(regex.search(before + regex.escape(wanted) + after, with_bare_numbers(output)))
