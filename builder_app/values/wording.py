"""Durations, costs, sizes and counts in words, the same in the terminal and on every page.

The canvas has a clock of its own, so `ui/canvas/wording.ts` repeats what it needs. A test runs both
on the same examples. Both round halves up, which `round` and `format` do not.
"""

import math
from datetime import timedelta

_AGES = {
    "year": timedelta(days=365),
    "month": timedelta(days=30),
    "day": timedelta(days=1),
    "hour": timedelta(hours=1),
    "minute": timedelta(minutes=1),
}
_MOST_DECIMALS = 9


def duration(seconds: float) -> str:
    """`420 ms`, `7.5 s`, `1 min`, `1 min 15 s` or `2 h 5 min`."""
    if (milliseconds := _rounded(seconds * 1000)) < 1000:
        return "<1 ms" if seconds > 0 and not milliseconds else f"{max(0, milliseconds)} ms"
    if (tenths := _rounded(seconds * 10)) < 600:
        return f"{tenths / 10:.1f} s"
    if (whole := _rounded(seconds)) < 3600:
        return "{} min {} s".format(*divmod(whole, 60)).removesuffix(" 0 s")
    return "{} h {} min".format(*divmod(_rounded(seconds / 60), 60)).removesuffix(" 0 min")


def ago(age: timedelta) -> str:
    for unit, length in _AGES.items():
        if age >= length:
            return f"{counted(age // length, unit)} ago"
    return "just now"


def cost(usd: float | None) -> str:
    """What some calls cost, to go under a heading. None means that a model has no price."""
    return "unknown" if usd is None else dollars(usd) if usd else "free"


def cost_phrase(usd: float | None) -> str:
    """The same among other figures, where no heading says what is unknown."""
    return "cost unknown" if usd is None else cost(usd)


def dollars(usd: float) -> str:
    """To the cent, or to three digits under a dollar: one call may cost a millionth of one."""
    decimals = 2
    while decimals < _MOST_DECIMALS and usd * 10**decimals < 100:
        decimals += 1
    return exact_dollars(_rounded(usd * 10**decimals) / 10**decimals)


def rough_dollars(usd: float) -> str:
    """To two digits, for an estimate: `$1,200`, `$47` or `$3.40`."""
    rough = float(f"{usd:.2g}")
    return f"${rough:,.0f}" if rough >= 10 else exact_dollars(rough)


def exact_dollars(usd: float) -> str:
    """For a price or a limit that someone has set, which must read as they wrote it."""
    whole, _, decimals = f"{usd:,.{_MOST_DECIMALS}f}".partition(".")
    return f"${whole}.{decimals.rstrip('0'):0<2}"


def byte_size(size: int) -> str:
    """`512 bytes`, `1.5 kB` or `250 MB`. A kB is 1,000 bytes."""
    if size < 1000:
        return counted(size, "byte")
    for unit, length in (("kB", 10**3), ("MB", 10**6)):
        if (amount := _short(size / length)) < 1000:
            return f"{amount:g} {unit}"
    return f"{_short(size / 10**9):,.10g} GB"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def average(number: float) -> str:
    """A mean of counts, such as the tokens of a run: `2.33` or `1,250`."""
    return f"{_rounded(number):,}" if number >= 100 else f"{_rounded(number * 100) / 100:g}"


def percent(share: float) -> str:
    """Never 0% or 100% unless it is exactly so."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{_rounded(share * 100)}%"


def rate(share: float) -> str:
    """With a decimal, since 0.6% and 1.4% of runs failing are far apart."""
    return "<0.1%" if 0 < share < 0.001 else f"{share * 100:.1f}".removesuffix(".0") + "%"


def some_of(names: list[str], most: int = 3) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")


def truncated(text: str, most: int) -> str:
    """At most so many characters, the ellipsis included."""
    return text if len(text) <= most else f"{text[: most - 1]}…"


def as_label(name: str) -> str:
    """`Order ID`, for the field `order_ID`."""
    return name[:1].upper() + name[1:].replace("_", " ")


def _rounded(number: float) -> int:
    return math.floor(number + 0.5)


def _short(number: float) -> float:
    return _rounded(number * 10) / 10 if number < 100 else _rounded(number)
