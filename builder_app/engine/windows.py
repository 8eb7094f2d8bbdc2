"""Fits a conversation's history into a model's window, leaving out the oldest turns."""

from collections.abc import Collection, Sequence

from builder_app.services import Models
from builder_app.trace.chat import latest
from builder_app.trace.estimates import estimate_prompt
from builder_app.trace.values import Chat, Message, ModelRequest

HISTORY_SHARE = 0.75
"""Of a window. The rest is for the prompt that quotes the history, and for the reply."""
REPLY_ROOM = 1_024
"""Tokens kept free for a reply when its node sets no max_tokens."""


async def snapshot(chat: Chat, names: Collection[str], models: Models) -> Chat:
    """With no more history than the roomiest of a run's models could use."""
    if not chat.history:
        return chat
    window = max([await models.window(name) for name in names])
    history = latest(chat.history, tokens=int(window * HISTORY_SHARE))
    return chat.model_copy(update={"history": history})


async def fitting(
    history: Sequence[Message], request: ModelRequest, models: Models
) -> list[Message]:
    """As much of the history as there is room for beside the request and its reply."""
    taken = estimate_prompt(request) + (request.max_tokens or REPLY_ROOM)
    return latest(history, tokens=await models.window(request.model) - taken)
