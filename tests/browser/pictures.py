"""With WAYLINE_TEST_PICTURES=1, tests take the pictures in the docs again."""

import io
import os

from PIL import Image

from tests.docs.pages import DOCS

TAKES_PICTURES = bool(os.environ.get("WAYLINE_TEST_PICTURES"))


def take_picture(page, name):
    if TAKES_PICTURES:
        page.mouse.move(700, 0)
        page.wait_for_timeout(1000)  # The view glides.
        shot = page.screenshot(style="[data-sonner-toaster] { display: none }")
        taken = Image.open(io.BytesIO(shot)).convert("RGB")
        small = taken.quantize(256, Image.Quantize.MAXCOVERAGE, 3, dither=Image.Dither.NONE)
        small.save(DOCS / "pictures" / f"{name}.png", optimize=True)
