"""Reads scans and images with RapidOCR, whose models are in its package, in a child process."""

import os
from collections.abc import Iterable
from typing import Any

from PIL.Image import Image

from builder_app.knowledge.readers.images import flattened
from builder_app.knowledge.readers.parts import DocumentPart
from builder_app.knowledge.readers.pdf.document import opened, picture
from builder_app.knowledge.readers.pdf.geometry import Box, Word
from builder_app.knowledge.readers.pdf.hyphens import mended
from builder_app.knowledge.readers.pdf.layout import Layout
from builder_app.knowledge.readers.pdf.skew import straightened

_LONGEST_SIDE = 2_000


def read_pages(data: bytes, pages: list[int]) -> list[DocumentPart]:
    document = opened(data)
    texts = _texts(picture(document, page, _LONGEST_SIDE).to_pil() for page in pages)
    return [DocumentPart(text, page) for page, text in zip(pages, texts, strict=True)]


def read_image(data: bytes) -> list[DocumentPart]:
    return [DocumentPart(text) for text in _texts([flattened(data, _LONGEST_SIDE)])]


def _texts(pictures: Iterable[Image]) -> list[str]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from rapidocr import RapidOCR  # pyright: ignore[reportMissingImports]

    engine, layout, texts = RapidOCR(), Layout(knows_drawing_order=False), []
    for each in pictures:
        found: Any = engine(straightened(each))
        phrases = zip(found.txts, found.boxes, strict=True) if found.txts else ()
        texts.append(layout.text([Word(text, _box(corners)) for text, corners in phrases], []))
    return list(mended(texts))


def _box(corners: Any) -> Box:
    """Without the margin that the detector adds, which would close the gaps between columns."""
    box = Box.around((x, y, x, y) for x, y in corners.tolist())
    margin = min(box.height, box.width) / 5
    return box._replace(left=box.left + margin, right=box.right - margin)
