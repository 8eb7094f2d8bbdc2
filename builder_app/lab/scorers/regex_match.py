from typing import Any

from builder_app.lab.scorers.base import Comparison
from builder_app.lazy_regex import regex
from builder_app.values.json_text import to_text
from builder_app.values.wording import duration

REGEX_SECONDS = 1


class RegexMatch(Comparison):
    """For a format. The expected text is a regular expression, to be found in the output."""

    name = "regex"
    label = "Matches the pattern"
    expects_answers = False

    def score(self, output: Any, expected: str) -> float:
        try:
            text = "" if output is None else to_text(output)
            return bool(regex.search(expected, text, timeout=REGEX_SECONDS))
        except TimeoutError:
            raise ValueError(
                f"The pattern took over {duration(REGEX_SECONDS)}. Simplify it."
            ) from None

    def fault_in(self, expected: str) -> str | None:
        try:
            regex.compile(expected)
        except (regex.error, ValueError) as error:
            return f"is not a regular expression ({error})"
        return super().fault_in(expected)
