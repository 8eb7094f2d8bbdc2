"""Sends requests to every model. It sends each request once: retrying is the engine's job."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import field, replace
from functools import partial
from typing import Any

from builder_app.dataclass import dataclass
from builder_app.models import background_loop
from builder_app.models.endpoints import LOCAL, Endpoint, find_endpoint, saved_for, split_name
from builder_app.models.failures import PromptTooLong
from builder_app.models.listings import ListedModel
from builder_app.models.litellm_setup import litellm, warm_up_call
from builder_app.models.local import LocalModels, StageProgress
from builder_app.models.local.names import is_local, locate
from builder_app.models.local.server import PARALLEL_REQUESTS
from builder_app.models.pacing.headers import reported_limit
from builder_app.models.pacing.pace import ReportedLimit, SendSlot
from builder_app.models.pacing.queue import PATIENCE_SECONDS, Queue
from builder_app.models.pacing.slots import SlotHold, Slots
from builder_app.models.profile_cache import ProfileCache
from builder_app.models.profiles import Profile, profile_of
from builder_app.models.providers import known
from builder_app.models.replies.assemble import ReplyAssembler
from builder_app.models.requests.arguments import arguments_for
from builder_app.models.requests.fitting import fit
from builder_app.models.requests.ollama import Contexts
from builder_app.models.requests.settings import supported_settings, translated
from builder_app.models.sending import send
from builder_app.models.settings import ModelSettings
from builder_app.services import Completion, Fitted, ModelError, OnText, Price, RateLimited
from builder_app.template.problems import Refusal
from builder_app.trace.payloads import Message, ModelRequest
from builder_app.values.wording import duration

DEFAULT_CONCURRENCY = 256
OLLAMA_CONCURRENCY = 4
"""Ollama answers few requests at once, and time in its own queue would count as a stall."""
STALL_SECONDS = 300
"""Long, because a reasoning model may think in silence, and a CPU reads a long prompt slowly."""
TEST_SECONDS = 60


@dataclass
class _CallState:
    """What one call keeps from its slot to its reply."""

    slot: SlotHold = field(default_factory=SlotHold)
    found: tuple[ModelSettings, Endpoint] | None = None
    """Its endpoint, with the settings that gave it."""
    on_reported_limit: Callable[[ReportedLimit], None] = lambda reported_limit: None

    def endpoint(self, model: str, settings: ModelSettings) -> Endpoint:
        """Looked up once, unless the settings are read again while the call waits."""
        if not self.found or self.found[0] is not settings or self.found[1].name != model:
            self.found = settings, find_endpoint(model, settings)
        return self.found[1]


_current_call = ContextVar[_CallState | None]("place", default=None)
"""The state of the call that the current task is making."""


class Gateway:
    """May be used from any event loop, since its state lives on the background one."""

    def __init__(
        self,
        settings: Callable[[], ModelSettings],
        *,
        stall_seconds: float = STALL_SECONDS,
        patience_seconds: float = PATIENCE_SECONDS,
    ) -> None:
        self.local = LocalModels()
        self.on_progress: Callable[[StageProgress], None] | None = None
        """Called with the progress of a download that a run started."""
        self._profiles = ProfileCache(settings)
        self._stall_seconds, self._patience_seconds = stall_seconds, patience_seconds
        self._slots: dict[tuple[str, int], Slots] = {}
        self._slots_of: dict[str, tuple[ModelSettings, Slots]] = {}
        """By model, with the settings that they were found in."""
        self._queues: dict[tuple[str, str | None, str], Queue] = {}
        self._contexts = Contexts()
        self._reported: StageProgress | None = None
        # Cached here because an experiment asks for every case, and changing loops costs CPU.
        self._valid_names: set[str] = set()
        self._fitted_to: dict[str, Profile] = {}
        self._is_warm = False

    def reload_settings(self) -> None:
        """Applies changed settings at once. Without this call, they apply within a second."""
        self._profiles.forget()

    async def check_name(self, model: str) -> None:
        """Raises Refusal for a name that no key or address could make usable."""

        async def look_up() -> object:
            return locate(model) if is_local(model) else split_name(model)

        if model in self._valid_names:
            return
        try:
            await background_loop.run(look_up())
        except ModelError as error:
            raise Refusal(str(error)) from None
        if not is_local(model):  # A local model's file may be deleted.
            self._valid_names.add(model)

    async def profile(self, model: str) -> Profile:
        return self._profiles.cached(model) or await background_loop.run(
            self._profiles.profile(model)
        )

    async def profiles_as_listed(
        self, listed: Mapping[str, ListedModel | None]
    ) -> dict[str, Profile]:
        """Asks no server: each model comes with what its server last said of it."""

        async def work() -> dict[str, Profile]:
            settings = await self._profiles.settings()
            return {name: profile_of(name, settings, each) for name, each in listed.items()}

        return await background_loop.run(work())

    async def price(self, model: str) -> Price | None:
        return (await self.profile(model)).price

    async def calls_tools(self, model: str) -> bool:
        return bool((await self.profile(model)).calls_tools)

    async def window(self, model: str) -> int:
        return (await self.profile(model)).window

    async def fit(self, request: ModelRequest) -> Fitted:
        async def work() -> tuple[Fitted, Profile]:
            profile = await self._profiles.profile(request.model)
            return fit(request, profile), profile

        # The first time, litellm may import a provider's modules, which must not block the caller.
        profile = self._fitted_to.get(request.model)
        if profile and profile is self._profiles.cached(request.model):
            return fit(request, profile)
        fitted, self._fitted_to[request.model] = await background_loop.run(work())
        return fitted

    async def try_settings(
        self, model: str, settings: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, str]]:
        """Returns the provider's parameters for a node's settings, and why any were left out."""

        async def work() -> tuple[dict[str, Any], dict[str, str]]:
            kept, left_out = supported_settings(
                profile := await self._profiles.profile(model), settings
            )
            return translated(profile, kept), left_out

        return await background_loop.run(work())

    @asynccontextmanager
    async def slot(self, model: str, *, is_spare: bool = False) -> AsyncIterator[None]:
        await self.local.prepare(model, self.report)
        settings, slots = self._slots_of.get(model, (None, None))
        if not slots or settings is not self._profiles.cached_settings():
            # Kept only once this call is back, so that no later call overtakes it.
            _, slots = self._slots_of[model] = await background_loop.run(self._find_slots(model))
        token = _current_call.set(call := _CallState(SlotHold(slots)))
        try:
            if not is_spare:
                await call.slot.acquire()
            elif not (
                await background_loop.run(self._is_unpaced(model)) and call.slot.take_spare()
            ):
                raise RateLimited(f"{model} has no room to spare.")
            if is_local(model):
                await background_loop.run(self._start_local(model))
            yield
        finally:
            call.slot.release(for_good=True)
            _current_call.reset(token)

    def spare_slot(self, model: str) -> AbstractAsyncContextManager[None]:
        return self.slot(model, is_spare=True)

    @asynccontextmanager
    async def turn(
        self, model: str, on_wait: Callable[[str], None], *, is_patient: bool = True
    ) -> AsyncIterator[None]:
        with background_loop.relaying(on_wait) as relay:
            waiting = self._wait(model, _current_call.get() or _CallState(), relay, is_patient)
            queue, turn = await background_loop.run(waiting)
        failure = None
        try:
            yield
        except BaseException as error:
            failure = error
            raise
        finally:
            background_loop.soon(partial(queue.end, turn, failure))

    async def complete(
        self, request: ModelRequest, on_text: OnText, *, stream: bool = True
    ) -> Completion:
        with background_loop.relaying(on_text) as relay:
            return await background_loop.run(
                self._complete(request, relay, stream, _current_call.get())
            )

    async def test(self, model: str) -> str:
        """The reply to a tiny prompt. Raises ModelError."""
        greeting = Message(role="user", content="Say hello in five words or fewer.")
        request = ModelRequest(model=model, messages=[greeting], max_tokens=64)
        try:
            async with self.slot(model), asyncio.timeout(TEST_SECONDS):
                reply = await self.complete((await self.fit(request)).request, lambda *text: None)
                if reply.is_cut and reply.thinking_tokens:  # Now known to think, it gets more room.
                    request = (await self.fit(request)).request
                    reply = await self.complete(request, lambda *text: None)
        except TimeoutError:
            message = f"{model} gave no reply in {duration(TEST_SECONDS)}. Check its address."
            raise ModelError(message) from None
        if not reply.text.strip():
            raise ModelError(f"{model} was reached, but gave an empty answer. Try another model.")
        return reply.text.strip()

    def warm_up(self) -> None:
        """Starts the seconds of importing that the first call would otherwise wait for."""
        background_loop.soon(litellm)

    async def get_ready(self, model: str) -> None:
        """Loads what a first call would, so that a timed call does not include it.

        Sends nothing.
        """

        async def load() -> None:
            await asyncio.shield(warm_up_call())
            self._is_warm = True
            if is_local(model):
                await self.local.endpoint(model)

        if self._is_warm and not is_local(model):
            return
        with suppress(ModelError):  # The call itself will say what is wrong.
            await self.local.prepare(model, self.report)
            await background_loop.run(load())

    async def aclose(self) -> None:
        await self.local.aclose()

    def report(self, progress: StageProgress) -> None:
        # Parallel steps share one download, and each of them reports the same progress.
        if self.on_progress and progress is not self._reported:
            self._reported = progress
            self.on_progress(progress)

    async def find(self, model: str, call: _CallState | None = None) -> tuple[Endpoint, Profile]:
        """For the background loop only."""
        if is_local(model):
            endpoint = await self.local.endpoint(model)
        else:
            endpoint = (call or _CallState()).endpoint(model, await self._profiles.settings())
        return endpoint, await self._profiles.profile(model)

    async def _find_slots(self, model: str) -> tuple[ModelSettings, Slots]:
        settings = await self._profiles.settings()
        try:
            provider = LOCAL if is_local(model) else find_endpoint(model, settings).provider
        except ModelError as error:
            error.is_providers_fault = True
            raise
        limit = saved_for(provider, settings).concurrency or _default_concurrency(provider)
        return settings, self._slots.setdefault((provider, limit), Slots(limit))

    async def _start_local(self, model: str) -> None:
        await self.local.endpoint(model)
        litellm()

    async def _is_unpaced(self, model: str) -> bool:
        """Under a rate limit, any request makes the next one wait."""
        endpoint, profile = await self.find(model)
        queue = self._queues.get((endpoint.provider, endpoint.api_base, model))
        has_spare = not queue or queue.pace.has_spare(asyncio.get_running_loop().time())
        return has_spare and not profile.requests_per_minute

    async def _wait(
        self, model: str, call: _CallState, on_wait: Callable[[str], None], is_patient: bool
    ) -> tuple[Queue, SendSlot]:
        def release_and_report(waits_for: str) -> None:
            call.slot.release()  # Or one model's limit would hold up its provider's other models.
            on_wait(waits_for)

        endpoint, profile = await self.find(model, call)
        if not (queue := self._queues.get(key := (endpoint.provider, endpoint.api_base, model))):
            spec = known(endpoint.provider)
            whose = spec.label if spec and spec.name != "hosted_vllm" else "the server"
            queue = self._queues[key] = Queue(f"{whose}'s rate limit", self._patience_seconds)
        rate = profile.requests_per_minute
        turn = await queue.wait(60 / rate if rate else 0, release_and_report, is_patient)
        await call.slot.acquire()
        call.on_reported_limit = partial(queue.pace.apply_headers, turn)
        return queue, turn

    async def _complete(
        self, request: ModelRequest, on_text: OnText, stream: bool, call: _CallState | None
    ) -> Completion:
        def on_headers(headers: Mapping[str, str]) -> None:
            if call and (limit := reported_limit(headers)):
                call.on_reported_limit(limit)

        model = request.model
        endpoint, profile = await self.find(model, call)
        arguments = arguments_for(request, endpoint, profile, stream=stream)
        if profile.is_ollama:
            arguments |= self._contexts.arguments(request, profile)
        try:
            with background_loop.batched(on_text) as on_piece:
                is_streamed = arguments.get("stream")
                reply = ReplyAssembler(request, profile, on_piece if is_streamed else _ignore_text)
                answer = await send(arguments, endpoint, reply, on_headers, self._stall_seconds)
            if profile.is_ollama:
                self._contexts.ensure_enough(model, profile, arguments["num_ctx"], answer)
        except ModelError as error:
            error.billed = error.billed and _priced(error.billed, profile)
            if isinstance(error, PromptTooLong) and profile.is_ollama:
                error.is_transient = self._contexts.grow(model, profile, arguments["num_ctx"])
            raise
        if answer.thinking_tokens and not request.reasoning:
            self._profiles.saw_thinking(model)
        return _priced(answer, profile)


def _ignore_text(text: str, reasoning: str) -> None:
    """An unstreamed reply is recorded once, when its call ends, and not as streamed text."""


def _priced(reply: Completion, profile: Profile) -> Completion:
    return replace(reply, usd=profile.cost(reply.input_tokens, reply.output_tokens, reply.usd))


def _default_concurrency(provider: str) -> int:
    if provider == LOCAL:
        return PARALLEL_REQUESTS
    return OLLAMA_CONCURRENCY if provider.startswith("ollama") else DEFAULT_CONCURRENCY
