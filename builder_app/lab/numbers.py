"""Numbers as people write them in a table, and as models write them in a reply."""

import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from typing import Literal

from builder_app.template.problems import Refusal, describe

Mark = Literal[".", ","]

_WRITTEN: dict[Mark, re.Pattern[str]] = {
    ".": re.compile(r"[+-]?(?=\.?\d)([1-9]\d{0,2}(,\d{2,3})*,\d{3}|\d*)(\.\d*)?([eE][+-]?\d\d?)?"),
    ",": re.compile(r"[+-]?(?=,?\d)([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][+-]?\d\d?)?"),
}
_ORNAMENT = re.compile(r"[$€£¥₹%]|(?<=\d)[ '’](?=\d{3}(?!\d))")
_IN_TEXT = re.compile(r"((?<![\w)])-)?[$€£]?((?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)")
_DOUBTFUL = {",": "", ";": ".,"}
"""By a file's delimiter, the marks that it leaves in doubt. A point is otherwise the decimal."""


def read_number(text: str, mark: Mark = ".") -> Decimal | None:
    """The number that is the whole text, but for a currency or percent sign."""
    bare = _ORNAMENT.sub("", _plain(text)).strip()
    if bare.startswith("(") and bare.endswith(")"):
        bare = f"-{bare[1:-1].strip()}"
    if not _WRITTEN[mark].fullmatch(bare):
        return None
    return Decimal(bare.replace("," if mark == "." else ".", "").replace(",", "."))


def last_number(text: str) -> Decimal | None:
    if (whole := read_number(text)) is not None:
        return whole
    found = _IN_TEXT.findall(_plain(text))
    return Decimal("".join(found[-1]).replace(",", "")) if found else None


def read_column(
    column: str, texts: Mapping[int, str], delimiter: str, mark: Mark | None
) -> dict[int, str]:
    """Each as a plain number, by row. A value that can be read only one way decides for all."""
    marks: list[Mark] = [mark] if mark else [".", ","]
    readings = [{row: read_number(text, each) for row, text in texts.items()} for each in marks]
    possible = [numbers for numbers in readings if None not in numbers.values()]
    if not possible:
        likelier = min(readings, key=lambda numbers: list(numbers.values()).count(None))
        row = next(row for row in texts if likelier[row] is None)
        raise Refusal(f"Row {row}: '{column}' must be a number, not {describe(texts[row])}.")
    for row, text in texts.items():
        one, other = possible[0][row], possible[-1][row]
        if one != other and any(each in text for each in _DOUBTFUL.get(delimiter, ",")):
            raise Refusal(
                f"Row {row}: {text} in '{column}' may mean {one} or {other}. "
                "Name the decimal mark (--decimal . or --decimal ,)."
            )
    return {row: f"{number:f}" for row, number in possible[0].items()}


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("−", "-")
