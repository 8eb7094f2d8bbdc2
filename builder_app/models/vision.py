"""Messages as providers take them, with each image a part of its own."""

from typing import Any

from builder_app.models.endpoints import Endpoint
from builder_app.services import ModelError
from builder_app.template.images import images_in, pieces
from builder_app.trace.values import Message


def as_sent(message: Message, endpoint: Endpoint) -> dict[str, Any]:
    if not (images := images_in(message.content)):
        return _plain(message)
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
    return {"role": message.role, "content": parts}


def _plain(message: Message) -> dict[str, Any]:
    sent: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.tool_requests:
        sent["content"] = message.content or None
        sent["tool_calls"] = [
            {"id": each.id, "type": "function", "function": each.model_dump(exclude={"id"})}
            for each in message.tool_requests
        ]
    return sent | ({"tool_call_id": message.answers} if message.answers else {})
