"""Model calls: queueing, budget, streaming into the trace, fallbacks and asking again."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Any, Literal

from builder_app.engine.budget import DEFAULT_REPLY_TOKENS
from builder_app.engine.deadline import Deadline
from builder_app.engine.errors import StepError
from builder_app.engine.faults import Injector
from builder_app.engine.recorder import Recorder
from builder_app.engine.replies import read_matching
from builder_app.engine.windows import fitting
from builder_app.services import Completion, ModelError
from builder_app.trace.estimates import estimate_usage
from builder_app.trace.events import CallEnded, CallStarted, TextStreamed
from builder_app.trace.step import Call, Step
from builder_app.trace.values import CallStatus, Message, ModelRequest, ToolRequest, ToolSpec, Usage

STREAM_INTERVAL = 0.08
"""Seconds over which streamed pieces are joined into one event."""


@dataclass(frozen=True)
class ModelQuestion:
    messages: Sequence[Message]
    model: str | None = None
    """None for the run's own."""
    fallbacks: Sequence[str] = ()
    schema: dict[str, Any] | None = None
    read: Callable[[str], Any] | None = None
    """Turns the reply into data, or raises ValueError. By default it must match the schema."""
    temperature: float | None = None
    max_tokens: int | None = None
    sampling: dict[str, Any] | None = field(default=None, kw_only=True)
    tools: Sequence[ToolSpec] = field(default=(), kw_only=True)
    tool_choice: Literal["none", "required"] | None = field(default=None, kw_only=True)
    history: Sequence[Message] = ()
    """As much of this as the model has room for goes before the message at `history_at`."""
    history_at: int = -1

    def data_in(self, text: str, is_cut: bool) -> Any:
        if self.schema is None:
            return None
        if is_cut:
            raise ValueError("it was cut short at max_tokens, so its JSON is not whole")
        return self.read(text) if self.read else read_matching(text, self.schema)


@dataclass(frozen=True)
class Reply:
    text: str
    reasoning: str
    data: Any
    is_cut: bool
    tool_requests: Sequence[ToolRequest] = ()


async def ask_model(
    recorder: Recorder, step: Step, key: str, question: ModelQuestion, deadline: Deadline
) -> Reply:
    """One attempt: the model, then each fallback in turn, until one gives a usable reply."""
    call = step.last_call(key)
    errors: list[ModelError] = []
    services = recorder.services
    models = iter([question.model or recorder.run.model, *filter(None, question.fallbacks)])
    while not call or call.status != "succeeded":
        if not (model := next(models, None)):
            raise _as_step_error(errors)
        request = ModelRequest(
            model=model,
            messages=[*question.messages, *_correction(step, key)],
            json_schema=question.schema,
            temperature=question.temperature,
            max_tokens=question.max_tokens or _more_room(call),
            sampling=question.sampling,
            tools=list(question.tools) or None,
            tool_choice=question.tool_choice,
        )
        if question.history:
            at = question.history_at % len(question.messages)
            request.messages[at:at] = await fitting(question.history, request, services.models)
        try:
            await _send(recorder, step, key, question, request, deadline)
        except ModelError as error:
            errors.append(error)
        call = step.last_call(key)
    data = question.data_in(call.text, call.is_cut)
    return Reply(call.text, call.reasoning, data, call.is_cut, call.tool_requests)


def _more_room(last: Call | None) -> int | None:
    """For a reply that was cut at a default of ours. Beyond those, the limit is the model's."""
    if last and last.is_cut and 0 < last.usage.output_tokens <= DEFAULT_REPLY_TOKENS:
        return 2 * last.usage.output_tokens
    return None


def _as_step_error(errors: list[ModelError]) -> StepError:
    waits = [error.retry_after for error in errors if error.retry_after is not None]
    return StepError(
        " ".join(map(str, errors)),
        is_passing=any(error.is_passing for error in errors),
        retry_after=max(waits, default=None),
    )


_UNUSABLE = "The model's reply cannot be used: "


def _correction(step: Step, key: str) -> list[Message]:
    """Shows the model its last unusable reply, so that asking again is not asking the same."""
    for call in reversed(step.calls):
        if call.key == key and call.error and call.error.startswith(_UNUSABLE):
            fault = call.error.removeprefix(_UNUSABLE)
            request = (
                f"That reply cannot be used: {fault} Reply again, briefly, with only the JSON."
            )
            if call.is_cut:
                request = "That reply was too long. Give the shortest JSON that answers."
            return [
                Message(role="assistant", content=call.text or "(nothing)"),
                Message(role="user", content=request),
            ]
    return []


async def _send(
    recorder: Recorder,
    step: Step,
    key: str,
    question: ModelQuestion,
    request: ModelRequest,
    deadline: Deadline,
) -> None:
    models, ledger = recorder.services.models, recorder.ledger
    async with AsyncExitStack() as held:
        with deadline.paused():
            ledger.ensure_open()
            price = await models.price(request.model)
            if price is None and ledger.needs_prices:
                raise ModelError(unpriced(request.model))
            await held.enter_async_context(models.slot(request.model))
            reservation = await held.enter_async_context(ledger.reserve(request, price))
        request.max_tokens = reservation.max_tokens
        recorder.emit(CallStarted(step=step.id, key=key, request=request, price=price))
        stream = _Stream(recorder, step.id, step.calls[-1])
        reply = await stream.receive()
        usd = reply.usd
        if usd is None and price:
            usd = price.of(reply.input_tokens, reply.output_tokens)
        usage = Usage(input_tokens=reply.input_tokens, output_tokens=reply.output_tokens, usd=usd)
        told = {"text": reply.text, "reasoning": reply.reasoning, "is_cut": reply.is_cut}
        told["tool_requests"] = reply.tool_requests
        fault = None
        try:
            question.data_in(reply.text, reply.is_cut)
        except ValueError as error:
            fault = f"{_UNUSABLE}{error}."
            if reply.is_cut and reservation.lowered_by:
                ledger.halt(reservation.lowered_by)  # The budget cut it: that is no failure.
            fault += " Raise max_tokens, or ask for less." if reply.is_cut else ""
            raise ModelError(fault, is_passing=True, retry_after=0) from None
        finally:
            stream.end("failed" if fault else "succeeded", usage, error=fault, **told)


def unpriced(model: str) -> str:
    return (
        f"The price of {model} is not known, so a budget in usd cannot be kept. "
        "Set its price on the Settings page, or limit tokens instead."
    )


class _Stream:
    """Journals a reply as it arrives: the first piece at once, the rest a few times a second."""

    def __init__(self, recorder: Recorder, step: str, call: Call) -> None:
        self._recorder, self._step, self._call = recorder, step, call
        self._text = self._reasoning = ""
        self._timer: asyncio.TimerHandle | None = None

    async def receive(self) -> Completion:
        """Sends the request once all before it is durable. Ends the call only if that fails."""
        services, key, is_sent = self._recorder.services, self._call.key, False
        try:
            await services.journal.flush()
            Injector(self._recorder, self._recorder.run.steps[self._step], key).before_model()
            is_sent = True
            return await services.models.complete(self._call.request, self._add)
        except Exception as error:
            self._abort("failed", str(error), is_billed=False)
            raise
        except asyncio.CancelledError:
            self._abort("cancelled", None, is_billed=is_sent)
            raise

    def _add(self, text: str, reasoning: str) -> None:
        self._text += text
        self._reasoning += reasoning
        if not self._timer:
            self._tick()

    def end(self, status: CallStatus, usage: Usage, **details: Any) -> None:
        if self._timer:
            self._timer.cancel()
        self._recorder.ledger.spend(usage)
        key = self._call.key
        self._recorder.emit(
            CallEnded(step=self._step, key=key, status=status, usage=usage, **details)
        )

    def _abort(self, status: CallStatus, error: str | None, *, is_billed: bool) -> None:
        call, usage = self._call, Usage()
        text, reasoning = call.text + self._text, call.reasoning + self._reasoning
        if is_billed or text or reasoning:
            usage = estimate_usage(call.request, text + reasoning, call.price)
        self.end(status, usage, text=text, reasoning=reasoning, error=error)

    def _tick(self) -> None:
        self._timer = None
        if self._text or self._reasoning:
            key, text, reasoning = self._call.key, self._text, self._reasoning
            self._recorder.emit(
                TextStreamed(step=self._step, key=key, text=text, reasoning=reasoning)
            )
            self._text = self._reasoning = ""
            self._timer = asyncio.get_running_loop().call_later(STREAM_INTERVAL, self._tick)
