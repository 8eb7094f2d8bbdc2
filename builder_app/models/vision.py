"""Messages as providers take them, with each image a part of its own."""

from typing import Any

from builder_app.models.endpoints import Endpoint
from builder_app.services import ModelError
from builder_app.template.images import images_in, pieces
from builder_app.trace.events import Message


def as_sent(message: Message, endpoint: Endpoint) -> dict[str, Any]:
    if not (images := images_in(message.content)):
        return message.model_dump()
    if endpoint.is_local:
        raise ModelError(
            f"A local model cannot see images such as {images[0].name}. Choose a vision model."
        )
    if message.role != "user":
        raise ModelError(f"Models take images only in a prompt. Move {images[0].name} there.")
    parts = [
        {"type": "text", "text": piece}
        if isinstance(piece, str)
        else {"type": "image_url", "image_url": {"url": piece.url}}
        for piece in pieces(message.content)
        if not (isinstance(piece, str) and piece.isspace())  # Anthropic refuses such a part.
    ]
    return {**message.model_dump(), "content": parts}
