"""What a cascade's scorer sees of a request and its answer. Nothing here knows a task or language.

Stored weights are by position, so no feature may change or move.
"""

import math
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from builder_app.dataclass import dataclass
from builder_app.trace.run import Run
from builder_app.trace.step import Step
from builder_app.values.writing_systems import UNSPACED

MEASURES = 18
ENDS, SHAPES, ANSWER_WORDS, REQUEST_WORDS = 512, 512, 1_024, 512
"""How many positions each group of hashed features has, after the measures and in this order."""
HALF_READ = 4_000
"""Of a long text, only so many characters at each end are read."""
END_CHARACTERS = 40

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_WORD = rf"[{UNSPACED}]|[^\W\d_{UNSPACED}]+"  # Too slow to compile at import.
"""In scripts that put no spaces between words, each character counts as one."""


@dataclass(frozen=True)
class Exchange:
    """What a step asked a model, and what came of it."""

    request: str
    answer: str
    outputs: Mapping[str, Any]


def exchange_in(run: Run, step: Step) -> Exchange | str:
    """The step's first request and last reply or, if there is none to judge, the reason."""
    calls = [call for each in (step, *run.inside(step)) for call in each.calls]
    replies = [call for call in calls if call.status == "succeeded"]
    if step.status != "succeeded":
        return f"The cheap model failed. {step.error}"
    if not replies:
        return "The cheap model gave no reply to score."
    if any(call.is_cut for call in replies):
        return "The cheap answer was cut short."
    asked = [each.content for each in calls[0].request.messages if each.role == "user"]
    return Exchange(_clipped(asked[-1] if asked else ""), _clipped(replies[-1].text), step.output)


def features_of(exchange: Exchange) -> dict[int, float]:
    """By position, without most of those that are 0."""
    answer = exchange.answer
    features = dict(enumerate(_measures(exchange.request, answer)))
    groups: list[tuple[int, Iterable[str]]] = [
        (ENDS, [*_ends(answer), *_fields(exchange.outputs)]),
        (SHAPES, _pieces(_shape(answer))),
        (ANSWER_WORDS, _words(answer)),
        (REQUEST_WORDS, _words(exchange.request)),
    ]
    start = MEASURES
    for size, texts in groups:
        hashes = (zlib.crc32(text.encode(errors="replace")) for text in set(texts))
        features |= {start + each % size: 1.0 for each in hashes}
        start += size
    return features


def _measures(request: str, answer: str) -> list[float]:
    given, used = _numbers(request), _numbers(answer)
    asked, said = _words(request), _words(answer)
    last, derived = used[-1] if used else "", set(used) - set(given)
    return [
        *map(math.log1p, (len(request), len(answer), answer.count("\n"))),
        *map(math.log1p, (len(given), len(set(used)), len(derived))),
        len(request) / max(1, len(request) + len(answer)),
        _share_outside(given, used),
        float(not set(given) <= set(used)),
        _share_outside(asked, said),
        _share_outside(said, asked),
        _share_outside(asked[-12:], said[-20:]),
        len(set(said)) / max(1, len(said)),
        float("." in last),
        float(last in given),
        float(last in used[:-1]),
        sum(used.count(each) == 1 for each in derived) / max(1, len(set(used))),
        float(any(answer.count(a) != answer.count(b) for a, b in ("()", "[]", "{}", "<>"))),
    ]


def _ends(answer: str) -> Iterator[str]:
    """How it starts and stops, which shows an answer that breaks off or leaves its usual form."""
    outline = re.sub("a( a)+", "a", _shape(answer))
    yield from (f"start {outline[:length]}" for length in (1, 2, 3))
    yield from (f"end {outline[-length:]}" for length in (1, 2, 3, 4, 6))
    yield from _pieces(_shape(answer[-END_CHARACTERS:]))


def _fields(outputs: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """Its numbers and flags, such as a vote's agreement or an evaluator's score."""
    for name, value in outputs.items():
        if isinstance(value, dict) and not prefix:
            yield from _fields(value, f"{name}.")
        elif isinstance(value, int | float):
            yield f"{prefix}{name}={round(value, 1) if -100 < value < 100 else 'large'}"


def _shape(text: str) -> str:
    """`Pay $12.50!` is `a $0.0!`."""
    classes = re.sub(r"\d", "0", re.sub(r"[^\W\d_]", "a", text))
    return re.sub(r"(.)\1+", r"\1", classes)


def _pieces(text: str) -> Iterator[str]:
    return (text[at : at + n] for n in (1, 2, 3) for at in range(len(text) - n + 1))


def _words(text: str) -> list[str]:
    return re.findall(_WORD, text.casefold())


def _numbers(text: str) -> list[str]:
    return [number.replace(",", "") for number in _NUMBER.findall(text)]


def _share_outside(these: Iterable[str], those: Iterable[str]) -> float:
    distinct = set(these)
    return len(distinct - set(those)) / max(1, len(distinct))


def _clipped(text: str) -> str:
    text = text.strip()
    return text if len(text) <= 2 * HALF_READ else f"{text[:HALF_READ]} {text[-HALF_READ:]}"
