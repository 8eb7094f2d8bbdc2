"""Straightens a page that lay askew, on which a row's two ends would seem to be in two rows."""

import numpy as np
from PIL import Image

_TRIED_DEGREES = sorted((tenths / 10 for tenths in range(-50, 51)), key=abs)
_MEASURED_SIDE = 1_000
_EDGE_CONTRAST = 40


def straightened(picture: Image.Image) -> Image.Image:
    if not (degrees := skew_of(picture)):
        return picture
    turn = Image.Resampling.BICUBIC
    return picture.convert("RGB").rotate(-degrees, turn, expand=True, fillcolor="white")


def skew_of(picture: Image.Image) -> float:
    """In degrees anticlockwise: the slope along which its edges gather into the sharpest lines."""
    small = picture.convert("L")
    small.thumbnail((_MEASURED_SIDE, _MEASURED_SIDE))
    y, x = np.nonzero(np.abs(np.diff(np.asarray(small, np.int16), axis=0)) > _EDGE_CONTRAST)

    def sharpness(degrees: float) -> int:
        lines = np.rint(y + x * np.tan(np.radians(degrees))).astype(int) + _MEASURED_SIDE
        return int((np.bincount(lines) ** 2).sum())

    return max(_TRIED_DEGREES, key=sharpness)
