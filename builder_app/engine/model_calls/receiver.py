"""Sends a call that has been journalled, and journals its reply as it arrives."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from builder_app.engine.recorder import Recorder
from builder_app.engine.steps.fault_injection import Injector
from builder_app.services import Completion, ModelError, RateLimited, Stalled
from builder_app.trace.estimates import estimate_usage
from builder_app.trace.events import CallEnded, TextStreamed
from builder_app.trace.payloads import CallStatus, Usage
from builder_app.trace.step import Call, Guess, Step

STREAM_INTERVAL = 0.08
"""Seconds over which streamed pieces are joined into one event."""
WATCHED_ITEMS = 4
"""Of a for_each's items, only so many stream at once: nobody reads more, and streams cost CPU."""


class Receiver:
    """Journals the first piece of a reply at once, and the rest a few times a second."""

    def __init__(self, recorder: Recorder, step: Step, call: Call) -> None:
        self._recorder, self._step, self._call = recorder, step, call
        self._text = self._reasoning = ""
        self._timer: asyncio.TimerHandle | None = None

    async def receive(self) -> Completion:
        """Sends the request once all before it is durable. Ends the call only if that fails."""
        services, is_sent = self._recorder.services, False
        try:
            await services.journal.flush()
            Injector(self._recorder, self._step, self._call.key).before_model()
            request = await self._recorder.files.for_model(self._call.request)
            is_sent = True
            with self._streaming() as stream:
                return await services.models.complete(request, self._add, stream=stream)
        except Exception as error:
            if isinstance(error, ModelError) and error.billed:
                self.end(error.billed, str(error))
            else:
                details = {"error": str(error), "is_rate_limited": isinstance(error, RateLimited)}
                self._abort("failed", is_billed=isinstance(error, Stalled), **details)
            raise
        except asyncio.CancelledError:
            self._abort("cancelled", is_billed=is_sent)
            raise

    def end(self, reply: Completion, error: str | None) -> None:
        usd, price = reply.usd, self._call.price
        if usd is None and price:
            usd = price.of(reply.input_tokens, reply.output_tokens)
        usage = Usage(
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            cached_tokens=reply.cached_tokens,
            thinking_tokens=reply.thinking_tokens,
            usd=usd,
        )
        names = ("text", "reasoning", "is_cut", "tool_requests", "signed", "sent")
        details = {name: getattr(reply, name) for name in names}
        self._end("failed" if error else "succeeded", usage, error=error, **details)

    def hand_over(self, step: Step) -> None:
        """A step has taken the guess's call, so the text that was held back can be read."""
        self._step = step
        self._tick()

    @contextmanager
    def _streaming(self) -> Iterator[bool]:
        """Whether to ask for a stream."""
        recorder, run = self._recorder, self._recorder.run
        if isinstance(self._step, Guess):
            yield True  # Only a stream can be cut off, with a count of what it had cost by then.
            return
        is_item = any(step.item is not None for step in run.with_containers(self._step))
        is_watched = run.is_watched and not (is_item and recorder.streams >= WATCHED_ITEMS)
        # A reply in one piece may have been lost for taking too long.
        was_lost = any(
            call.key == self._call.key and call.error and not (call.sent or call.is_rate_limited)
            for call in self._step.calls
        )
        recorder.streams += is_watched
        try:
            yield is_watched or was_lost
        finally:
            recorder.streams -= is_watched

    def _add(self, text: str, reasoning: str) -> None:
        self._text += text
        self._reasoning += reasoning
        if not (self._timer or isinstance(self._step, Guess)):
            self._tick()

    def _end(self, status: CallStatus, usage: Usage, **details: Any) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None  # Its context leads back here, and would keep the prompt in memory.
        self._recorder.ledger.spend(usage)
        step, key = self._step.id, self._call.key
        self._recorder.emit(CallEnded(step=step, key=key, status=status, usage=usage, **details))

    def _abort(self, status: CallStatus, *, is_billed: bool, **details: Any) -> None:
        call, usage = self._call, Usage()
        text, reasoning = call.text + self._text, call.reasoning + self._reasoning
        if is_billed or text or reasoning:
            usage = estimate_usage(call.request, text + reasoning, call.price)
        self._end(status, usage, text=text, reasoning=reasoning, **details)

    def _tick(self) -> None:
        self._timer = None
        if self._text or self._reasoning:
            key, text, reasoning = self._call.key, self._text, self._reasoning
            self._recorder.emit(
                TextStreamed(step=self._step.id, key=key, text=text, reasoning=reasoning)
            )
            self._text = self._reasoning = ""
            self._timer = asyncio.get_running_loop().call_later(STREAM_INTERVAL, self._tick)
