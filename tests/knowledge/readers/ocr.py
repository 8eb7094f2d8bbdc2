"""Needs the `ocr` extra, so it is run by name: `uv run --extra ocr pytest -n0 FILE`."""

import io

import pypdfium2
import pytest
from PIL import Image

from builder_app.knowledge.readers.files import read_input
from builder_app.values.files import is_image
from tests.knowledge.documents import drawn_pdf, picture
from tests.knowledge.readers.test_pdf import AS_TABLE, STATEMENT, cells


@pytest.mark.parametrize("skew", [0, 2])
def test_a_scanned_table_is_read_with_its_columns(skew):
    page = pypdfium2.PdfDocument(drawn_pdf("".join(cells(STATEMENT))))[0]
    drawn = page.render(3).to_pil().rotate(skew, Image.Resampling.BICUBIC, fillcolor="white")
    drawn.save(scan := io.BytesIO(), "PDF", resolution=216)
    file = read_input("scan.pdf", scan.getvalue())
    assert file["text"].replace(" ", "") == AS_TABLE.replace(" ", "")
    assert file["notes"] == ["The scanned text of page 1 was read by OCR, and may have mistakes."]


def test_a_photo_that_was_taken_sideways_has_its_text_and_is_still_an_image():
    page = pypdfium2.PdfDocument(drawn_pdf("".join(cells(STATEMENT))))[0]
    exif = Image.Exif()
    exif[0x0112] = 6  # Turn it clockwise to show it.
    page.render(3).to_pil().rotate(90, expand=True).save(photo := io.BytesIO(), "JPEG", exif=exif)
    file = read_input("receipt.jpg", photo.getvalue())
    assert file["text"].replace(" ", "") == AS_TABLE.replace(" ", "")
    assert file["notes"] == ["Its text was read by OCR, and may have mistakes."]
    assert is_image(file)


def test_an_image_with_no_words_has_no_text_and_no_note():
    assert not read_input("red.png", picture()).keys() & {"text", "notes"}
