"""Asks a provider which models it serves, and what they can do. Nothing is cached here."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx

from builder_app.dataclass import dataclass
from builder_app.models import listings
from builder_app.models.endpoints import NO_KEY, Endpoint
from builder_app.models.listings import ListedModel, at
from builder_app.models.providers import known
from builder_app.services import ModelError
from builder_app.values.wording import duration

__all__ = ["ListedModel", "served_model", "served_models"]

ONE_MODEL_SECONDS = 5
"""Short, because a run's first call waits for it."""
LISTING_SECONDS = 20

_TABLE_IS_ENOUGH = {"openai", "anthropic", "deepseek"}
"""At their own addresses, their listings add nothing to litellm's table."""


class _NotFound(ModelError):
    """The server answered, but not with what was asked for."""


async def served_models(endpoint: Endpoint) -> dict[str, ListedModel]:
    """The provider's chat models, by the names that a workflow uses. Raises ModelError."""
    if not _address(endpoint):
        raise ModelError(f"{endpoint.label} does not list its models. Type the model's name.")
    async with _connect(endpoint, LISTING_SECONDS) as server:
        models = await (_ollama_models(server) if _is_ollama(endpoint) else _listed_models(server))
    return {f"{endpoint.provider}/{name}": models[name] for name in sorted(models)}


async def served_model(endpoint: Endpoint) -> ListedModel | None:
    """None if the provider does not list it.

    Raises ModelError if the provider cannot be reached.
    """
    address, spec = _address(endpoint), known(endpoint.provider)
    is_official_address = spec is not None and address == spec.hosted_at
    if not address or (is_official_address and endpoint.provider in _TABLE_IS_ENOUGH):
        return None
    try:
        async with _connect(endpoint, ONE_MODEL_SECONDS) as server:
            if _is_ollama(endpoint):
                return listings.from_ollama(await server.request("/api/show", model=endpoint.model))
            return (await _listed_models(server, wanted=endpoint.model)).get(endpoint.model)
    except _NotFound:
        return None


def _is_ollama(endpoint: Endpoint) -> bool:
    return endpoint.provider in ("ollama", "ollama_chat")


def _address(endpoint: Endpoint) -> str | None:
    spec = known(endpoint.provider)
    if spec and spec.is_cloud:
        return None  # Its management API lists the models, and takes other credentials.
    return endpoint.api_base or (spec.hosted_at if spec else None)


@dataclass(frozen=True)
class _Server:
    endpoint: Endpoint
    client: httpx.AsyncClient

    async def request(
        self, path: str, query: dict[str, Any] | None = None, *, at_root: bool = False, **body: Any
    ) -> Any:
        """Sends a GET, or a POST of `body`. With `at_root`, the path is not under `/v1`."""
        base, label = httpx.URL(_address(self.endpoint) or ""), self.endpoint.label
        folder = base.path.rstrip("/")
        url = base.copy_with(path=(folder.removesuffix("/v1") if at_root else folder) + path)
        url = url.copy_merge_params(query) if query else url
        reply = await (self.client.post(url, json=body) if body else self.client.get(url))
        status = reply.status_code
        if status in (401, 403) or (status == 400 and "API_KEY_INVALID" in reply.text):
            fault = "needs a key" if self.endpoint.api_key in (None, NO_KEY) else "refused the key"
            raise ModelError(f"{label} {fault}, so its models cannot be listed.")
        if status in (408, 429) or (status >= 500 and status != 501):
            message = f"{label} could not list its models (HTTP {status}). Try again."
            raise ModelError(message, is_transient=True)
        if not reply.is_success:
            raise self.no_list_error(f"HTTP {status}")
        try:
            return reply.json()
        except (ValueError, RecursionError):
            raise self.no_list_error("its answer is not JSON") from None

    def entries(self, answer: Any, key: str, name_key: str) -> dict[str, Any]:
        entries = answer if isinstance(answer, list) else at(answer, key)
        if not isinstance(entries, list):
            raise self.no_list_error("its answer holds no list")
        return {name: each for each in entries if isinstance(name := at(each, name_key), str)}

    def no_list_error(self, cause: str) -> _NotFound:
        if _is_ollama(self.endpoint):
            advice = "Check its address, which has no /v1."
        elif (self.endpoint.api_base or "").rstrip("/").endswith("/v1"):
            advice = "If its address is right, type a model's name wherever one is asked for."
        else:
            advice = "Check its address, which usually ends in /v1."
        return _NotFound(f"{self.endpoint.label} gave no list of models ({cause}). {advice}")


@asynccontextmanager
async def _connect(endpoint: Endpoint, seconds: float) -> AsyncIterator[_Server]:
    label = endpoint.label
    try:
        options: dict[str, Any] = {
            "headers": _headers(endpoint),
            "timeout": None,
            # Loopback bypasses any proxy in the environment, which would reach its own machine.
            "mounts": {f"all://{host}": None for host in ("localhost", "127.0.0.1", "[::1]")},
        }
        # Making a client reads the certificates, which takes tens of milliseconds.
        client = await asyncio.to_thread(httpx.AsyncClient, **options)
        async with client, asyncio.timeout(seconds):
            yield _Server(endpoint, client)
    except TimeoutError:
        message = f"{label} did not list its models in {duration(seconds)}. Check its address."
        raise ModelError(message, is_transient=True) from None
    except (httpx.HTTPError, httpx.InvalidURL):
        fix = "its address, and that it is running" if endpoint.api_base else "your connection"
        raise ModelError(f"{label} cannot be reached. Check {fix}.", is_transient=True) from None


def _headers(endpoint: Endpoint) -> dict[str, str]:
    key = endpoint.api_key
    if not key or key == NO_KEY:
        return {}
    if endpoint.provider == "anthropic":
        return {"x-api-key": key, "anthropic-version": "2023-06-01"}
    if endpoint.provider == "gemini":
        return {"x-goog-api-key": key}
    return {"Authorization": f"Bearer {key}"}


async def _ollama_models(server: _Server) -> dict[str, ListedModel]:
    async def show(name: str) -> Any:
        try:
            return await server.request("/api/show", model=name)
        except ModelError:
            return None  # One damaged model must not hide the others.

    names = server.entries(await server.request("/api/tags"), "models", "name")
    return {
        name.removesuffix(":latest"): listings.from_ollama(shown) if shown else ListedModel()
        for name in names
        if listings.ollama_chats(shown := await show(name))
    }


async def _listed_models(server: _Server, wanted: str | None = None) -> dict[str, ListedModel]:
    entries = await _entries(server)
    if entries and all(at(entry, "owned_by") == "llamacpp" for entry in entries.values()):
        return await _llama_cpp_models(server, entries, wanted)
    is_lm_studio = server.endpoint.provider == "lm_studio"
    read = listings.from_lm_studio if is_lm_studio else listings.from_listing
    return {
        name: read(entry)
        for name, entry in entries.items()
        if wanted in (None, name) and listings.is_for_chat(entry)
    }


async def _entries(server: _Server) -> dict[str, Any]:
    match server.endpoint.provider:
        case "gemini":
            answer = await server.request("/models", {"pageSize": 1000})
            entries = server.entries(answer, "models", "name")
            return {name.removeprefix("models/"): entry for name, entry in entries.items()}
        case "anthropic":
            answer = await server.request("/v1/models", {"limit": 1000}, at_root=True)
        case "lm_studio":
            answer = await server.request("/api/v0/models", at_root=True)
        case _:
            answer = await server.request("/models")
    return server.entries(answer, "data", "id")


async def _llama_cpp_models(
    server: _Server, entries: dict[str, Any], wanted: str | None
) -> dict[str, ListedModel]:
    if len(entries) > 1:  # A router, whose /props would load each model to answer.
        return {name: listings.from_llama_cpp(entry, None) for name, entry in entries.items()}
    try:
        properties = await server.request("/props", at_root=True)
    except _NotFound:
        properties = None  # A proxy may pass on /v1 alone.
    ((name, entry),) = entries.items()
    # With one model, it answers to any name.
    return {wanted or name: listings.from_llama_cpp(entry, properties)}
