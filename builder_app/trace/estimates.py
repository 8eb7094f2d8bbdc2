"""What a call may cost, for before it is sent and for when its provider never says."""

import math

from pydantic_core import to_json

from builder_app.trace.events import ModelRequest, Price, Usage

_FRAMING = 8
"""Tokens around each message, and around the whole prompt."""


def estimate_tokens(text: str) -> int:
    # On the high side for English, which has about four bytes a token, and right for Chinese.
    return math.ceil(len(text.encode(errors="replace")) / 3)


def estimate_prompt(request: ModelRequest) -> int:
    schema = to_json(request.json_schema).decode() if request.json_schema else ""
    messages = sum(_FRAMING + estimate_tokens(each.content) for each in request.messages)
    return _FRAMING + messages + estimate_tokens(schema)


def estimate_usage(request: ModelRequest, received: str, price: Price | None) -> Usage:
    """Of a call that was broken off, which a provider bills without saying for how much."""
    sent, replied = estimate_prompt(request), estimate_tokens(received)
    replied = min(replied, request.max_tokens or replied)
    return Usage(input_tokens=sent, output_tokens=replied, usd=price and price.of(sent, replied))
