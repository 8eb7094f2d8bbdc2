"""Embedding and reranking through litellm, one request at a time. For the background loop only."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import Any

from builder_app.knowledge import hosted_limits
from builder_app.lazy_numpy import np
from builder_app.models.endpoints import Endpoint, split_name
from builder_app.models.failures import explain
from builder_app.models.litellm_setup import litellm
from builder_app.models.profiles import Profile
from builder_app.services import ModelError
from builder_app.trace.payloads import Usage
from builder_app.values.wording import duration

TIMEOUT_SECONDS = 120


async def batch_limit(model: str) -> hosted_limits.BatchLimit:
    return hosted_limits.batch_limit(*split_name(model))


async def encode(
    endpoint: Endpoint, profile: Profile, texts: Sequence[str], query: str | None, are_queries: bool
) -> tuple[np.ndarray, Usage]:
    """A row for each text: its vector or, given a query, its one score for that."""
    if query is None:
        mark = hosted_limits.marking(endpoint.provider, endpoint.model, is_query=are_queries)
        reply = await _send(litellm().aembedding, endpoint, input=list(texts), **mark)
        rows = {each["index"]: each["embedding"] for each in reply.data}
        tokens = getattr(reply.usage, "prompt_tokens", 0)
    else:
        asked = {"query": query, "documents": list(texts), "top_n": len(texts)}
        reply = await _send(litellm().arerank, endpoint, **asked)
        rows = {each["index"]: [each["relevance_score"]] for each in reply.results or ()}
        tokens = ((reply.meta or {}).get("billed_units") or {}).get("total_tokens") or 0
    try:
        matrix = np.array([rows[index] for index in range(len(texts))], np.float32)
    except (KeyError, TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.ndim != 2 or not matrix.size or not np.isfinite(matrix).all():
        fault = f"{endpoint.label} did not give numbers for every text. Check {endpoint.name}."
        raise ModelError(fault)
    usd = profile.cost(tokens, 0, reported=reply._hidden_params.get("response_cost"))
    return matrix, Usage(input_tokens=tokens, usd=usd)


async def _send(function: Any, endpoint: Endpoint, **arguments: Any) -> Any:
    # litellm knows Ollama's chat models under one prefix, and its embedders under another.
    provider = "ollama" if endpoint.provider == "ollama_chat" else endpoint.provider
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            return await function(
                model=f"{provider}/{endpoint.model}",
                **endpoint.access,
                **arguments,
            )
    except TimeoutError:
        message = f"{endpoint.label} sent nothing for {duration(TIMEOUT_SECONDS)}. Try again."
        raise ModelError(message, is_transient=True, is_providers_fault=True) from None
    except Exception as error:
        raise explain(error, endpoint) from None
