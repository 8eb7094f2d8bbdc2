"""Carries images through one evaluation, in which minijinja knows only strings.

Each image that is printed becomes one character, which no filter can cut in half. The character is
in none of the evaluation's values, so no text can pass for an image.
"""

import random
from collections.abc import Container, Iterator
from contextvars import ContextVar
from itertools import groupby
from typing import Any

from builder_app.template.expressions.jinja import MISSING, ExpressionError
from builder_app.values.files import (
    File,
    is_image,
    is_text_with_images,
    map_strings,
    text_with_images,
)
from builder_app.values.json_text import to_json

_PRIVATE_USE = range(0xF0000, 0x10FFFE)
_marked = ContextVar[Container[str]]("marked", default=())


class ImageMarks:
    def __init__(self, source: str, read: list[Any]) -> None:
        """These are all that the evaluation can make text from."""
        self._source, self._read = source, read
        self._unused: Iterator[str] | None = None
        self._images: dict[str, File] = {}

    def mark(self, image: File) -> str:
        for mark, known in self._images.items():
            if known == image:
                return mark
        if not self._unused:
            given = [self._source, *(value for value in self._read if value is not MISSING)]
            self._unused = _characters_not_in(to_json(given))
        if not (mark := next(self._unused, None)):
            raise ExpressionError(f"The text around {image['name']} leaves no place for it.")
        self._images[mark] = image
        _marked.set(self._images)
        return mark

    def restored(self, result: Any) -> Any:
        """With images in place of their marks."""
        return map_strings(result, self._split) if self._images else result

    def _split(self, text: str) -> Any:
        runs = groupby(text, self._images.__contains__)
        pieces = ([self._images[c] for c in run] if are else ["".join(run)] for are, run in runs)
        return text_with_images(piece for some in pieces for piece in some)


def is_image_or_mark(value: Any) -> bool:
    """The test `image`. Text that is one image and nothing else passes too."""
    if is_text_with_images(value):
        return len(value["pieces"]) == 1
    return value in _marked.get() if isinstance(value, str) else is_image(value)


def _characters_not_in(text: str) -> Iterator[str]:
    """From a random start, so that no expression can work one out from text that it is given."""
    taken, start = set(text), random.randrange(len(_PRIVATE_USE))
    for offset in range(len(_PRIVATE_USE)):
        if (character := chr(_PRIVATE_USE[start - offset])) not in taken:
            yield character
