"""Reads a provider's reply ahead of litellm: what its translation loses, and plain pieces."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel

from builder_app.models.replies.assemble import ReplyAssembler

_PLAIN = {"role", "content", "reasoning_content"}


@asynccontextmanager
async def watched(
    stream: Any, reply: ReplyAssembler, on_chunk: Callable[[], None]
) -> AsyncIterator[None]:
    """Looks at each event of a stream, on its way into litellm."""
    source, create = await stream.fetch_stream(), stream.chunk_creator
    parse = getattr(source, "chunk_parser", None)

    def read_event(chunk: Any) -> Any:
        _read(chunk, reply)
        return parse and parse(chunk)

    def read_chunk(chunk: Any) -> Any:
        on_chunk()
        fields = _fields(chunk)
        usage, choices = fields.get("usage"), fields.get("choices")
        reply.reported = usage or reply.reported
        if not choices:
            return create(chunk=chunk)
        said = _fields(choices[0].delta)
        reply.refusal += said.get("refusal", "")
        if usage or choices[0].finish_reason or not _only_continues(said, reply):
            return create(chunk=chunk)
        # litellm would spend most of a stream's CPU on copying these.
        reply.take(choices[0].delta)
        reply.is_partly_unseen = True
        return None

    stream.chunk_creator = read_chunk
    if parse:
        source.chunk_parser = read_event
    try:
        yield
    finally:
        # Each makes a cycle, which would keep the prompt in memory until a full collection.
        del stream.chunk_creator
        if parse:
            del source.chunk_parser


def _only_continues(said: dict[str, Any], reply: ReplyAssembler) -> bool:
    """Whether a delta has nothing but more of the text, or more of a tool call's arguments."""
    if calls := said.get("tool_calls"):
        is_alone = said.keys() <= {"role", "tool_calls"}
        return is_alone and bool(reply.requests) and all(map(_is_only_arguments, calls))
    is_text = said.keys() <= _PLAIN and all(isinstance(each, str) for each in said.values())
    return is_text and reply.has_begun


def _is_only_arguments(call: Any) -> bool:
    fields = _fields(call)
    function = _fields(fields.get("function"))
    is_alone = fields.keys() <= {"index", "type", "function"} and function.keys() == {"arguments"}
    return is_alone and isinstance(function["arguments"], str)


def _fields(part: Any) -> dict[str, Any]:
    """Those that are set. litellm's objects are slow to say that they lack an attribute."""
    if not isinstance(part, BaseModel):
        return {}
    return {name: value for name, value in (vars(part) | (part.model_extra or {})).items() if value}


def read_body(body: object, reply: ReplyAssembler) -> None:
    """Of a reply that came in one piece."""
    with suppress(ValueError, TypeError):
        _read(json.loads(body) if isinstance(body, str | bytes) else body, reply)


def _read(event: Any, reply: ReplyAssembler) -> None:
    match event:
        case {"type": "response.refusal.delta", "delta": str(words)}:
            reply.refusal += words
        case {"output": [*_, {"content": [{"type": "refusal", "refusal": str(words)}]}]}:
            reply.refusal = words
        case {"candidates": [{"finishReason": str(ending)}], "usageMetadata": dict(counts)}:
            reply.ending, read = ending, counts.get("promptTokenCount", 0)
            written = counts.get("totalTokenCount", read) - read
            counted = SimpleNamespace(prompt_tokens=read, completion_tokens=written)
            reply.usage = reply.usage or counted
        case _:
            pass
