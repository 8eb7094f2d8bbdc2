"""Sends one request through litellm, and turns whatever comes of it into a reply or an error."""

import asyncio
import json
from collections.abc import Callable, Mapping
from typing import Any

from builder_app.models.endpoints import Endpoint
from builder_app.models.failures import broken_off, explain, no_answer, stalled
from builder_app.models.litellm_setup import litellm, on_request, skip_logging
from builder_app.models.replies.assemble import ReplyAssembler
from builder_app.models.replies.untranslated import read_body, watched
from builder_app.services import Completion

KEPT_ALIVE_STALLS = 6
"""Stall periods that pings may extend a wait to. A proxy may send pings for ever."""
WHOLE_REPLY_STALLS = 2
"""Stall periods allowed for an unstreamed reply, which sends nothing until it is finished."""

_CONVERSATION = {"messages", "system", "contents", "system_instruction", "input", "instructions"}
_TOOLS = {"tools", "toolConfig"}

OnHeaders = Callable[[Mapping[str, str]], None]


async def send(
    arguments: dict[str, Any],
    endpoint: Endpoint,
    reply: ReplyAssembler,
    on_headers: OnHeaders,
    stall_seconds: float,
) -> Completion:
    """Its `usd` is what litellm or the provider worked out, if either did."""

    record: dict[str, Any] = {}

    def note(details: dict[str, Any]) -> None:
        nonlocal record
        record = details
        reply.sent = _settings_in(details["additional_args"].get("complete_input_dict"))

    on_request.set(note)
    skip_logging()
    if not arguments.get("stream"):
        stall_seconds *= WHOLE_REPLY_STALLS
    longest = KEPT_ALIVE_STALLS * stall_seconds
    try:
        async with asyncio.timeout(longest) as silence:
            # litellm's timeout is on each read from the connection, so any byte resets it.
            response = await litellm().acompletion(**arguments, timeout=stall_seconds)
            on_headers(response._hidden_params.get("additional_headers") or {})
            if arguments.get("stream"):
                ending = await _read_stream(response, reply, silence, longest)
            else:
                ending = _read_whole(response, reply, record)
    except TimeoutError:
        raise stalled(endpoint, longest) from None
    except Exception as error:
        failure = explain(error, endpoint, stall_seconds, is_midway=reply.has_begun)
        # litellm may have refused a reply that is billed.
        read_body(record.get("original_response"), reply)
        failure.billed = reply.finish() if reply.ending else None
        raise failure from None
    if ending is None:
        raise broken_off(endpoint)
    completion = reply.finish()
    endings = (ending, reply.ending, reply.finish_reason)
    if error := no_answer(endpoint, completion, reply.refusal, *endings):
        raise error
    return completion


def _read_whole(response: Any, reply: ReplyAssembler, record: dict[str, Any]) -> str | None:
    """Reads an unstreamed reply, and returns the provider's own finish reason."""
    reply.usage, reply.usd = response.usage, response._hidden_params.get("response_cost")
    if not response.choices:
        return None
    choice = response.choices[0]
    reply.finish_reason = choice.finish_reason or ""
    reply.take(choice.message)
    reply.refusal = getattr(choice.message, "refusal", None) or ""
    if reply.requests:
        reply.take_signed(choice.message)
    elif not choice.message.content:
        read_body(record.get("original_response"), reply)
    details = getattr(choice, "provider_specific_fields", None) or {}
    return details.get("native_finish_reason") or reply.finish_reason


async def _read_stream(
    stream: Any, reply: ReplyAssembler, silence: asyncio.Timeout, longest: float
) -> str | None:
    """Returns the provider's finish reason, or None where litellm would invent one."""
    now = asyncio.get_running_loop().time
    heard = now()

    def on_chunk() -> None:
        nonlocal heard
        if now() - heard > longest / 100:
            silence.reschedule((heard := now()) + longest)

    async with stream, watched(stream, reply, on_chunk):
        async for chunk in stream:
            if usage := (chunk.model_extra or {}).get("usage"):
                reply.usage = usage
            for choice in chunk.choices[:1]:
                reply.finish_reason = choice.finish_reason or reply.finish_reason
                reply.take(choice.delta)
    if stream.uses_openai_chat_stream and not stream.received_any_finish_reason:
        return None
    if reply.requests:
        reply.take_signed(litellm().stream_chunk_builder(stream.chunks).choices[0].message)
    evidence = stream.finish_evidence
    # litellm also treats a bare [DONE] as a finish.
    return evidence.by_choice.get(0) or (
        evidence.unindexed if reply.has_begun or reply.reported else None
    )


def _settings_in(body: Any) -> dict[str, Any]:
    body = json.loads(body) if isinstance(body, str | bytes) else dict(body or {})
    body |= body.pop("extra_body", None) or {}
    left_out = _CONVERSATION | _TOOLS | {"extra_headers"}
    return {name: value for name, value in body.items() if name not in left_out}
