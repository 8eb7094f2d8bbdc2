"""Reads JSON that comes from outside, into values that can be written back as JSON."""

import json
from typing import Any

from pydantic_core import from_json


def parse_json(text: str | bytes) -> Any:
    """Raises ValueError, with a clause that says what is wrong."""
    value = from_json(text)
    try:
        json.dumps(value, allow_nan=False)  # Reading strictly is not enough: 1e999 overflows.
    except ValueError:
        raise ValueError("it holds NaN, or a number that is infinite or too large") from None
    return value
