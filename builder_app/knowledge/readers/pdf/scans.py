"""A PDF's scanned pages: read by OCR if that is installed, and drawn for a vision model."""

import base64
from dataclasses import replace

from builder_app.knowledge.readers.child_process import read_apart
from builder_app.knowledge.readers.images import fitted
from builder_app.knowledge.readers.parts import DocumentPart, Unreadable, numbered
from builder_app.values.files import has_ocr

MAX_OCR_PAGES = 50
OCR_SECONDS_A_PAGE = 60
PAGE_SECONDS = 15
LONG_PDF_SECONDS = 300
_WITHOUT_OCR = "Reading it as text"


def read_pdf(data: bytes, encoding: str | None = None) -> list[DocumentPart]:
    parts = read_apart(
        "pdf.document:read_pdf", "PDF", data, seconds=LONG_PDF_SECONDS, page_seconds=PAGE_SECONDS
    )
    if not (scans := [part.page for part in parts if part.page and part.is_scan]):
        return parts
    try:
        texts = _recognised(data, scans[:MAX_OCR_PAGES])
    except Unreadable as reason:
        return [*parts, DocumentPart("", notes=(_unread(scans, str(reason)),))]
    pages = numbered("page", scans[:MAX_OCR_PAGES])
    notes = [f"The scanned text of {pages} was read by OCR, and may have mistakes."]
    if rest := scans[MAX_OCR_PAGES:]:
        notes.append(_unread(rest, f"OCR reads {MAX_OCR_PAGES} pages of a file."))
    read = (
        replace(part, text=text, is_recognised=True) if (text := texts.get(part.page)) else part
        for part in parts
    )
    return [*read, DocumentPart("", notes=tuple(notes))]


def page_picture(data: bytes, page: int) -> tuple[str, bytes]:
    """A media type and bytes, fit for any vision model. Blocks. Raises Unreadable."""
    (drawn,) = read_apart("pdf.document:draw_page", "PDF", data, page=page)
    return fitted(base64.b64decode(drawn.text))


def words_in_image(data: bytes) -> list[DocumentPart]:
    """Nothing without OCR, or if it has no words. An image is of use either way. Blocks."""
    if not has_ocr():
        return []
    try:
        (part,) = read_apart("pdf.ocr:read_image", "image", data, seconds=2 * OCR_SECONDS_A_PAGE)
    except Unreadable:
        return [DocumentPart("", notes=("OCR failed on it, so it has no `text`.",))]
    note = "Its text was read by OCR, and may have mistakes."
    return [replace(part, notes=(note,))] if part.text.strip() else []


def ocr_would_add_to(notes: str) -> bool:
    """Whether they are of a document that was read before OCR was installed, and has scans."""
    return _WITHOUT_OCR in notes and has_ocr()


def _recognised(data: bytes, pages: list[int]) -> dict[int | None, str]:
    if not has_ocr():
        from builder_app.template.problems import missing_extra

        raise Unreadable(f"{missing_extra('ocr', _WITHOUT_OCR)} Then give the file again.")
    seconds = OCR_SECONDS_A_PAGE * (len(pages) + 1)
    parts = read_apart("pdf.ocr:read_pages", "PDF", data, seconds=seconds, pages=pages)
    return {part.page: part.text for part in parts}


def _unread(pages: list[int], reason: str) -> str:
    """It is written before anyone knows where the file goes, so it must hold for a prompt too."""
    where = numbered("page", pages)
    return f"It has a scan on {where}, which only a vision model can read, in a prompt. {reason}"
