"""Published workflows as chat models, for OpenAI's clients."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from fastapi.sse import EventSourceResponse, format_sse_event
from pydantic import BaseModel, Field
from ulid import ULID

from builder_app import workspace
from builder_app.server.published import bodies
from builder_app.server.published.errors import ApiError
from builder_app.server.published.rest import AnyKey, RunKey
from builder_app.server.published.routes import KeyedRoute, served_as
from builder_app.template.inputs import as_inputs
from builder_app.trace.run import Run
from builder_app.trace.values import Message
from builder_app.workspace.answers import answer_of
from builder_app.workspace.publishing.door import Said
from builder_app.workspace.publishing.releases import Served

KEEP_ALIVE_SECONDS = 15
FAILED = 424
"""Not a 5xx or a 409, which OpenAI's clients would send again, and pay for again."""

router = APIRouter(prefix="/v1", route_class=KeyedRoute)


class Part(BaseModel):
    type: str
    text: str = ""


class ChatMessage(BaseModel):
    role: str
    content: str | list[Part] | None = None

    def text(self) -> str:
        if not isinstance(self.content, list):
            return self.content or ""
        if any(part.type != "text" for part in self.content):
            raise ApiError(422, "invalid_request", "A message to a workflow can hold only text.")
        return "\n".join(part.text for part in self.content)


class StreamOptions(BaseModel):
    include_usage: bool = False


class Completion(BaseModel):
    """Other parameters are ignored: the workflow's nodes have their own."""

    model: str
    messages: Annotated[list[ChatMessage], Field(min_length=1)]
    stream: bool | None = False
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = 1
    user: Annotated[str, Field(max_length=128)] | None = None
    inputs: dict[str, Any] = {}

    def said(self, served: Served) -> Said:
        """A caller's system message is left out, as it would let them rewrite the workflow's."""
        *earlier, last = self.messages
        if last.role != "user" or not last.text().strip():
            raise ApiError(422, "invalid_request", "The last message must be the user's, in text.")
        history = [
            Message(role=turn.role, content=text)
            for turn in earlier
            if turn.role in ("user", "assistant") and (text := turn.text())
        ]
        return Said(
            last.text(), as_inputs(served.plan.fields, self.inputs), self.user or "", history
        )


@router.get("/models")
async def list_models(key: AnyKey) -> dict[str, Any]:
    served = workspace.current().publishing.releases.served(key.workflow)
    return {"object": "list", "data": [_model(each) for each in served if each.can_chat]}


@router.get("/models/{name}")
async def get_model(name: str, key: AnyKey) -> dict[str, Any]:
    return _model(served_as(name, key.workflow))


@router.post("/chat/completions")
async def complete(body: Completion, key: RunKey) -> Response:
    space = workspace.current()
    served = served_as(body.model, key.workflow)
    entry = await space.publishing.door.talk(served, body.said(served), "openai")
    heading = {"id": f"chatcmpl-{entry.run}", "created": int(time.time()), "model": served.name}
    if body.stream:
        has_usage = bool(body.stream_options and body.stream_options.include_usage)
        chunks = _chunks(entry.run, heading | {"object": "chat.completion.chunk"}, has_usage)
        return EventSourceResponse(_sent(entry.run, chunks), headers={"X-Accel-Buffering": "no"})
    run = await space.runs.wait(entry.run)
    message = {"role": "assistant", "content": _answer(run)}
    choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
    return JSONResponse(
        heading | {"object": "chat.completion", "choices": choices, "usage": _usage(run)}
    )


async def _chunks(id: str, heading: dict[str, Any], has_usage: bool) -> AsyncIterator[str]:
    def chunk(finish_reason: str | None = None, **delta: str) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return json.dumps(heading | {"choices": [choice]})

    space, sent = workspace.current(), ""
    yield chunk(role="assistant", content="")
    async for whole in space.chats.follow(id):
        # Outer spaces wait, since the answer may lack them. So does an attempt that starts over.
        if (text := whole.strip()).startswith(sent) and text != sent:
            yield chunk(content=text.removeprefix(sent))
            sent = text
    run = space.runs.get(id)
    try:
        if _answer(run).strip() != sent:
            restarted = f"The reply was begun again, so what was sent is void. Run {id} has it."
            raise ApiError(FAILED, "reply_restarted", restarted)
    except ApiError as error:
        yield json.dumps(error.body)
        return
    yield chunk("stop")
    if has_usage:
        yield json.dumps(heading | {"choices": [], "usage": _usage(run)})
    yield "[DONE]"


async def _sent(id: str, chunks: AsyncIterator[str]) -> AsyncIterator[bytes]:
    """Hanging up is how a chat client says stop, so it cancels the run."""
    coming = asyncio.ensure_future(anext(chunks, None))
    try:
        while True:
            await asyncio.wait([coming], timeout=KEEP_ALIVE_SECONDS)
            if not coming.done():
                yield format_sse_event(comment="working")
            elif data := coming.result():
                coming = asyncio.ensure_future(anext(chunks, None))
                yield format_sse_event(data_str=data)
            else:
                return
    finally:
        coming.cancel()
        runs = workspace.current().runs
        if runs.summary(id).status == "running":
            await asyncio.shield(runs.cancel(id))


def _answer(run: Run) -> str:
    if run.status != "succeeded":
        raise ApiError(FAILED, f"run_{run.status}", bodies.Run.of(run).shortfall())
    return answer_of(run)


def _usage(run: Run) -> dict[str, int]:
    return {
        "prompt_tokens": run.usage.input_tokens,
        "completion_tokens": run.usage.output_tokens,
        "total_tokens": run.usage.tokens,
    }


def _model(served: Served) -> dict[str, Any]:
    created = int(ULID.from_str(served.workflow).timestamp)
    return {"id": served.name, "object": "model", "created": created, "owned_by": "wayline"}
