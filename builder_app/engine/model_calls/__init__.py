"""Asking a model: fallbacks, waiting out rate limits, and asking again with more room."""

from collections import deque
from collections.abc import Iterator

from builder_app.engine.budget import LONGEST_REPLY, USUAL_REPLY, Reservation
from builder_app.engine.errors import NoBudgetToSpare, StepError
from builder_app.engine.model_calls.admission import admitted, unknown_price_message
from builder_app.engine.model_calls.context_window import history_that_fits
from builder_app.engine.model_calls.receiver import Receiver
from builder_app.engine.model_calls.request import ModelQuestion, ModelReply
from builder_app.engine.model_calls.unusable_replies import correction, fault_in
from builder_app.engine.recorder import Recorder
from builder_app.engine.speculation.early_calls import EarlyCall
from builder_app.engine.steps.deadline import Deadline
from builder_app.services import Completion, Fitted, ModelError, RateLimited
from builder_app.trace.payloads import Thoughts
from builder_app.trace.step import Call, Guess, Step, early_key

__all__ = [
    "ASKED_AGAIN",
    "ModelQuestion",
    "ModelReply",
    "as_step_error",
    "ask_early",
    "ask_model",
    "unknown_price_message",
]

ASKED_AGAIN = ", so it is asked again with more."
MORE_THINKING = 4
"""How many times more room a model gets after its thinking has left too little for the answer."""


async def ask_model(
    recorder: Recorder, step: Step, key: str, question: ModelQuestion, deadline: Deadline
) -> ModelReply:
    """One attempt: the model, then each fallback in turn, until one gives a usable reply."""
    call = step.last_call(key)
    if not (call and call.status == "succeeded"):
        call = await _Asker(recorder, step, key, question, deadline).ask_each()
    for name, why in call.left_out.items():
        was_set_by_user = name != "temperature" or question.temperature is not None
        # Once in a run is enough, or each of 500 items would say it.
        if was_set_by_user and not any(earlier.endswith(why) for earlier in recorder.run.warnings):
            recorder.warn(step, why)
    for warning in _length_warnings(call):
        recorder.warn(step, warning)
    thoughts = Thoughts(model=call.request.model, text=call.reasoning, signed=call.signed)
    data = question.data_in(call.text, call.is_cut)
    return ModelReply(call.text, data, call.is_cut, thoughts, call.tool_requests)


def ask_early(recorder: Recorder, guess: Guess, key: str, question: ModelQuestion) -> EarlyCall:
    """Starts one request for a guess, which gets no fallback and no second try."""
    early, calls = EarlyCall(guess, key), recorder.early_calls
    asker = _Asker(recorder, guess, key, question, Deadline(None, is_transient=False))
    early.task = calls.start_task(asker.ask_early(early))
    calls.untaken[key].append(early)
    return early


def as_step_error(*errors: ModelError) -> StepError:
    waits = [error.retry_after for error in errors if error.retry_after is not None]
    return StepError(
        " ".join(map(str, errors)),
        is_transient=any(error.is_transient for error in errors),
        retry_after=max(waits, default=None),
        is_providers_fault=any(error.is_providers_fault for error in errors),
    )


def _length_warnings(call: Call) -> Iterator[str]:
    if not (call.is_cut or call.lowered_by):
        return
    request = call.request
    room = f"The budget of {call.lowered_by} had room for only {request.limit or 0:,} tokens"
    if call.is_cut_by_budget:
        yield f"{room}, so the reply was cut short."
        return
    if call.lowered_by and (request.limit or 0) < (request.max_tokens or USUAL_REPLY):
        yield f"{room}, so that was the reply's limit."
    if call.is_cut:
        where = "max_tokens" if request.max_tokens else "the model's own limit"
        yield f"The reply was cut short at {where}."


class _Asker:
    """Makes one attempt at one question."""

    def __init__(
        self, recorder: Recorder, step: Step, key: str, question: ModelQuestion, deadline: Deadline
    ) -> None:
        self._recorder, self._step, self._key = recorder, step, key
        self._question, self._deadline = question, deadline
        self._shares_budget = True
        self._thinking_room = 0
        """Tokens to allow for thinking, learnt from a reply that was cut short."""

    async def ask_each(self) -> Call:
        """Waits for a rate limit only when no other model has answered."""
        first = self._question.model or self._recorder.run.model
        models = [first, *filter(None, self._question.fallbacks)]
        queue = deque((model, len(models) == 1) for model in models)
        errors: list[ModelError] = []
        while queue:
            model, is_patient = queue.popleft()
            try:
                return await self._ask(model, is_patient)
            except RateLimited:
                queue.append((model, True))
            except ModelError as error:
                errors.append(error)
        raise as_step_error(*errors)

    async def ask_early(self, early: EarlyCall) -> None:
        try:
            fitted = await self._fitted(self._question.model or self._recorder.run.model)
            early.failure = None if await self._send(fitted, False, early) else "failed"
        except NoBudgetToSpare:
            early.failure = "no_budget"
        except RateLimited:
            early.failure = "no_slot"
        except Exception:  # If its step runs, that asks for itself and reports what goes wrong.
            early.failure = "failed"

    async def _ask(self, model: str, is_patient: bool) -> Call:
        self._thinking_room = 0
        if call := await self._recorded(model) or await self._guessed(model):
            return call
        while True:
            try:
                with self._recorder.ledger.pending_call():
                    if call := await self._send(await self._fitted(model), is_patient):
                        return call
            except RateLimited:
                if not is_patient:
                    raise

    async def _recorded(self, model: str) -> Call | None:
        if not (recording := self._recorder.recording):
            return None
        request = self._recorder.journalled_form((await self._fitted(model)).request)
        return recording.reply(self._step, self._key, request, [model, *self._question.fallbacks])

    async def _guessed(self, model: str) -> Call | None:
        recorder, step, key = self._recorder, self._step, self._key
        if early_key(step.id, key) not in recorder.early_calls.untaken:
            return None
        request = recorder.journalled_form((await self._fitted(model)).request)
        return await recorder.early_calls.take(step, key, request)

    async def _fitted(self, model: str) -> Fitted:
        question, models = self._question, self._recorder.services.models
        request = question.request(model)
        request.max_tokens = request.max_tokens or _twice_as_long(self._step.last_call(self._key))
        if request.max_tokens and self._thinking_room:
            request.output_limit = request.max_tokens + self._thinking_room
        with self._deadline.paused():  # The first call may wait for a library or a listing.
            if question.history is not None:
                at = question.history_at % len(question.messages)
                kept = await history_that_fits(
                    self._recorder, self._step, question.history, request
                )
                request.messages[at:at] = kept
                request.stable_messages = at + len(kept)
            if question.is_continued:
                request.stable_messages = len(request.messages)
            request.messages += correction(self._step, self._key)
            return await models.fit(request)

    async def _send(
        self, fitted: Fitted, is_patient: bool, early: EarlyCall | None = None
    ) -> Call | None:
        """None if the reply was cut at a limit of ours that can be raised."""
        async with admitted(
            self._recorder,
            self._step,
            self._key,
            fitted,
            while_queued=self._deadline.paused,
            is_patient=is_patient,
            shares_budget=self._shares_budget,
        ) as reservation:
            call = self._step.calls[-1]
            receiver = Receiver(self._recorder, self._step, call)
            if early:
                early.receiver = receiver
            reply = await receiver.receive()
            if shortage := self._make_room(call, reply, fitted, reservation):
                receiver.end(reply, shortage + ASKED_AGAIN)
                return None
            fault = None
            try:
                fault = fault_in(reply, self._question)
                fault = fault or self._cut_by_guesses(call, reply, reservation)
            finally:
                receiver.end(reply, fault and str(fault))
        if fault and call.is_cut_by_budget and reservation.lowered_by:
            self._recorder.ledger.halt(reservation.lowered_by)  # That is no failure of the step's.
        if fault:
            raise fault
        return call

    def _cut_by_guesses(
        self, call: Call, reply: Completion, reservation: Reservation
    ) -> ModelError | None:
        """Without them it would have been longer, and a guess must not change a result."""
        limit, ledger = reservation.lowered_by, self._recorder.ledger
        if not (reply.is_cut and limit and ledger.is_lessened_by_guesses(limit)):
            return None
        if not call.request.could_use_more_room(reply.thinking_tokens):
            return None
        return ModelError("The reply was cut short by a budget that guesses had used part of.")

    def _make_room(
        self, call: Call, reply: Completion, fitted: Fitted, reservation: Reservation
    ) -> str | None:
        """What the reply was short of, if the next request can have more of it."""
        if not (reply.is_cut and (request := call.request).limit):
            return None
        if reservation.is_share:
            self._shares_budget = False
            return f"The reply needs more than its share of the budget, {request.limit:,} tokens"
        most = min(fitted.max_output or LONGEST_REPLY, fitted.window_left or LONGEST_REPLY)
        can_grow = not reservation.lowered_by and request.limit < most
        if can_grow and request.leaves_too_little(reply.thinking_tokens):
            self._thinking_room = MORE_THINKING * max(reply.thinking_tokens, USUAL_REPLY // 2)
            return f"Thinking took {reply.thinking_tokens:,} tokens of the reply's room"
        return None


def _twice_as_long(last: Call | None) -> int | None:
    """A higher limit for a JSON reply that one of our default limits cut short, or None."""
    if not (last and last.is_cut) or last.request.json_schema is None or last.lowered_by:
        return None
    answer = last.usage.output_tokens - last.usage.thinking_tokens
    return 2 * max(answer, last.request.max_tokens or 0) if 0 < answer <= USUAL_REPLY else None
