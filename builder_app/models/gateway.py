"""The engine's way to every model. It sends each request once: retrying is the engine's job."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from builder_app.models import background
from builder_app.models.endpoints import LOCAL, find_endpoint, saved_for, split_name
from builder_app.models.library import listing, litellm, rehearsal
from builder_app.models.local import LocalModels, Progress
from builder_app.models.local.names import is_local, locate
from builder_app.models.local.server import CONTEXT_TOKENS, PARALLEL_REQUESTS, REPLY_TOKENS
from builder_app.models.prices import listed_price, set_price
from builder_app.models.settings import ModelSettings
from builder_app.models.streaming import stream_reply
from builder_app.services import Completion, ModelError, OnText, Price
from builder_app.template.problems import Refusal
from builder_app.trace.values import Message, ModelRequest

DEFAULT_CONCURRENCY = 256
OLLAMA_CONCURRENCY = 4
"""Ollama answers few requests at once, and time in its own queue would count as a stall."""
STALL_SECONDS = 300
"""Long, because a reasoning model may think in silence, and a CPU reads a long prompt slowly."""
TEST_SECONDS = 60
UNKNOWN_WINDOW = 8_192
OLLAMA_WINDOW = 4_096
"""Its default, whatever the model could take. It cuts a longer prompt without a word."""


class Gateway:
    """May be used from any event loop, since its state lives on the background one."""

    def __init__(
        self, settings: Callable[[], ModelSettings], *, stall_seconds: float = STALL_SECONDS
    ) -> None:
        self.local = LocalModels()
        self.on_progress: Callable[[Progress], None] | None = None
        """Told of downloads that a run itself sets off."""
        self._settings, self._stall_seconds = settings, stall_seconds
        self._queues: dict[tuple[str, int], asyncio.Semaphore] = {}
        self._reported: Progress | None = None

    async def check_name(self, model: str) -> None:
        """Raises Refusal for a name that no key or address could make usable."""

        async def look_up() -> object:
            return locate(model) if is_local(model) else split_name(model)

        try:
            await background.run(look_up())
        except ModelError as error:
            raise Refusal(str(error)) from None

    async def price(self, model: str) -> Price | None:
        async def look_up() -> Price | None:
            return listed_price(model)

        return set_price(model, self._settings()) or await background.run(look_up())

    async def calls_tools(self, model: str) -> bool:
        async def look_up() -> bool:
            with suppress(ModelError):  # The call itself will say what is wrong with the name.
                return bool(listing(*split_name(model)).get("supports_function_calling"))
            return False

        return not is_local(model) and await background.run(look_up())

    async def window(self, model: str) -> int:
        async def look_up() -> int:
            try:
                provider, name = split_name(model)
            except ModelError:
                return UNKNOWN_WINDOW  # The call itself will say what is wrong.
            if provider.startswith("ollama"):
                return OLLAMA_WINDOW
            return listing(provider, name).get("max_input_tokens") or UNKNOWN_WINDOW

        return CONTEXT_TOKENS if is_local(model) else await background.run(look_up())

    @asynccontextmanager
    async def slot(self, model: str) -> AsyncIterator[None]:
        await self.local.prepare(model, self.report)
        async with background.holding(self._turn(model, self._settings())):
            yield

    async def complete(self, request: ModelRequest, on_text: OnText) -> Completion:
        with background.relaying(on_text) as relay:
            return await background.run(self._complete(request, relay, self._settings()))

    async def test(self, model: str) -> str:
        """The reply to a tiny prompt. Raises ModelError."""
        greeting = Message(role="user", content="Say hello in five words or fewer.")
        request = ModelRequest(model=model, messages=[greeting], max_tokens=64)
        try:
            async with self.slot(model), asyncio.timeout(TEST_SECONDS):
                reply = await self.complete(request, lambda text, reasoning: None)
        except TimeoutError:
            message = f"{model} gave no reply in {TEST_SECONDS} s. Check its address."
            raise ModelError(message) from None
        return reply.text.strip() or reply.reasoning

    def warm_up(self) -> None:
        """Starts the seconds of importing that the first call would otherwise wait for."""
        background.soon(litellm)

    async def get_ready(self, model: str) -> None:
        """Loads all that a first call would, for those who time the calls. It sends nothing."""

        async def load() -> None:
            await asyncio.shield(rehearsal())
            if is_local(model):
                await self.local.endpoint(model)

        with suppress(ModelError):  # The call itself will say what is wrong.
            await self.local.prepare(model, self.report)
            await background.run(load())

    async def aclose(self) -> None:
        await self.local.aclose()

    def report(self, progress: Progress) -> None:
        # Parallel steps wait on one download, and each hears of it.
        if self.on_progress and progress is not self._reported:
            self._reported = progress
            self.on_progress(progress)

    @asynccontextmanager
    async def _turn(self, model: str, settings: ModelSettings) -> AsyncIterator[None]:
        provider = LOCAL if is_local(model) else find_endpoint(model, settings).provider
        limit = saved_for(provider, settings).concurrency or _usual_concurrency(provider)
        async with self._queues.setdefault((provider, limit), asyncio.Semaphore(limit)):
            if provider == LOCAL:
                await self.local.endpoint(model)
                litellm()
            yield

    async def _complete(
        self, request: ModelRequest, on_text: OnText, settings: ModelSettings
    ) -> Completion:
        model = request.model
        if is_local(model):
            endpoint = await self.local.endpoint(model)
            request = request.model_copy(update={"max_tokens": request.max_tokens or REPLY_TOKENS})
        else:
            endpoint = find_endpoint(model, settings)
        reply = await stream_reply(request, endpoint, on_text, self._stall_seconds)
        ours = set_price(model, settings)
        if reply.usd and not ours:
            return reply  # This figure allows for cached tokens and tiers.
        price = ours or listed_price(model)
        usd = price and price.of(reply.input_tokens, reply.output_tokens)
        return replace(reply, usd=usd)


def _usual_concurrency(provider: str) -> int:
    if provider == LOCAL:
        return PARALLEL_REQUESTS
    return OLLAMA_CONCURRENCY if provider.startswith("ollama") else DEFAULT_CONCURRENCY
