"""Turns whatever went wrong with a request into a message that names the cause and the fix."""

import json
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress

from builder_app.models.endpoints import NO_KEY, Endpoint
from builder_app.models.litellm_setup import MALFORMED, litellm
from builder_app.models.pacing.headers import retry_after
from builder_app.models.pacing.queue import PATIENCE_SECONDS
from builder_app.services import Completion, ModelError, RateLimited, Stalled
from builder_app.values.wording import duration

_NO_ENDING = "Stream ended before a finish_reason"
_NO_CREDIT = re.compile(
    r"insufficient_quota|credit balance|insufficient (balance|credits)|credits are depleted|"
    "blocked_api_access|INVALID_PAYMENT_INSTRUMENT|BILLING_DISABLED",
    re.IGNORECASE,
)
_NO_QUOTA = re.compile(r"PerDay|per day|limit: 0\b")
"""A 429 that a few minutes' wait will not fix."""
_TOO_LARGE = re.compile("Request too large", re.IGNORECASE)
_TOO_LONG = re.compile("exceeds the (available )?context|longer than the context", re.IGNORECASE)
_MALFORMED = re.compile(
    "MALFORMED_FUNCTION_CALL|UNEXPECTED_TOOL_CALL|tool_use_failed|malformed_tool_use|"
    "malformed_model_output|error parsing tool call|json_validate_failed",
    re.IGNORECASE,
)
_FILTERED = re.compile("content_filter|ResponsibleAIPolicyViolation")
_BAD_KEY = re.compile("API_KEY_INVALID|API key not valid")
_MESSAGE = re.compile(r"""["'](?:message|error)["']: ?("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')""")
_PREFIXES = re.compile(r"^(?:(?:litellm\.\w+|[\w ]{1,30}?(?:Error|Exception))(?::| -) )+")
_SUFFIXES = re.compile(r"Traceback \(most recent|Original exception:|Handle with `litellm")


class PromptTooLong(ModelError):
    pass


def explain(
    error: Exception, endpoint: Endpoint, stall_seconds: float = 0, *, is_midway: bool = False
) -> ModelError:
    import aiohttp
    import httpx

    causes = list(_causes(error))
    who, detail = endpoint.label, _provider_message(error, endpoint)
    everything = " ".join(f"{cause} {getattr(cause, 'body', '')}" for cause in causes)

    def caused_by(*types: type[BaseException]) -> bool:
        return any(isinstance(cause, types) for cause in causes)

    if caused_by(httpx.ConnectError, httpx.ConnectTimeout, aiohttp.ClientConnectorError):
        fix = "its address, and that it is running" if endpoint.api_base else "your connection"
        return _outage(f"{who} cannot be reached. Check {fix}.")
    if stall_seconds and caused_by(httpx.ReadTimeout, TimeoutError):
        return stalled(endpoint, stall_seconds)
    if caused_by(httpx.TransportError, aiohttp.ClientError) or _NO_ENDING in everything:
        return broken_off(endpoint)
    if _MALFORMED.search(everything):
        return _malformed(endpoint)
    if caused_by(litellm().ContextWindowExceededError) or _TOO_LONG.search(everything):
        return PromptTooLong(
            f"The prompt is too long for {endpoint.name}{detail}. "
            "Shorten it, lower max_tokens, or choose a model with a larger context."
        )
    if caused_by(litellm().ContentPolicyViolationError) or _FILTERED.search(everything):
        return ModelError(f"{who} refused the prompt under its content policy{detail}. Reword it.")
    if is_midway:  # The request was accepted, whatever status litellm gives the error.
        return _outage(f"{who} failed before its reply was finished{detail}. Try again.")
    return _by_status(error, endpoint, detail, everything)


def no_answer(
    endpoint: Endpoint, reply: Completion, refusal: str, *endings: str
) -> ModelError | None:
    """The error for a reply that ended normally but is unusable, such as a refusal.

    It is billed.
    """
    if refusal or "refusal" in endings:
        words = f" ({_shortened(refusal)})" if refusal else ""
        return ModelError(
            f"{endpoint.name} refused to answer{words}. Reword the prompt.", billed=reply
        )
    if "content_filter" in endings:
        cause = f"{endpoint.label} withheld the reply under its content policy"
        return ModelError(f"{cause}. Reword the prompt.", billed=reply)
    is_marked = endpoint.provider == "bedrock" and MALFORMED in endings
    if is_marked or any(map(_MALFORMED.search, endings)):
        return _malformed(endpoint, reply)
    if {"error", "insufficient_system_resource"} & set(endings):
        return broken_off(endpoint, reply)
    return None


def broken_off(endpoint: Endpoint, billed: Completion | None = None) -> ModelError:
    message = f"{endpoint.label} broke off before its reply was finished. Try again."
    return ModelError(message, is_transient=True, is_providers_fault=True, billed=billed)


def stalled(endpoint: Endpoint, seconds: float) -> ModelError:
    cause = f"{endpoint.label} sent nothing for {duration(seconds)}"
    return Stalled(f"{cause}. Try again, or add a fallback model.")


def _malformed(endpoint: Endpoint, billed: Completion | None = None) -> ModelError:
    message = (
        f"{endpoint.name} wrote a malformed tool call or JSON reply, which its provider threw "
        "away. Try again, simplify the tools or the schema, or choose another model."
    )
    return ModelError(message, is_transient=True, retry_after=0, billed=billed)


def _outage(message: str, wait: float | None = None) -> ModelError:
    return ModelError(message, is_transient=True, retry_after=wait, is_providers_fault=True)


def _access_denied(message: str) -> ModelError:
    return ModelError(message, is_providers_fault=True)


def _by_status(error: Exception, endpoint: Endpoint, detail: str, text: str) -> ModelError:
    who, name = endpoint.label, endpoint.name
    code = str(getattr(error, "status_code", ""))
    status = int(code) if code.isdecimal() else 0
    if status == 401 or _BAD_KEY.search(text):
        return _access_denied(_key_problem(endpoint))
    if status == 402 or _NO_CREDIT.search(text):
        return _access_denied(
            f"{who} says that the account is out of credit{detail}. Add credit to it."
        )
    if status == 403:
        return _access_denied(f"{who} does not allow {name}{detail}. Check what the key may use.")
    if status == 404:
        fix = "the model's name and the address" if endpoint.api_base else "the model's name"
        return _access_denied(f"{who} has no model '{endpoint.model}'{detail}. Check {fix}.")
    if _TOO_LARGE.search(text):
        return ModelError(
            f"The request is larger than the account's limits at {who} allow{detail}. "
            "Shorten the prompt, lower max_tokens, or raise those limits."
        )
    if status == 413:
        return ModelError(f"The prompt is too long for {name}{detail}. Shorten it.")
    if status not in (408, 429) and status < 500:
        return ModelError(
            f"{who} refused the request{detail}. Check the node's settings for {name}."
        )
    cause = f"{who} is limiting the rate of requests" if status == 429 else f"{who} failed"
    wait = retry_after(getattr(error, "litellm_response_headers", None) or {}, text)
    later = "Resume the run after that, or choose another model."
    if wait is not None and wait > PATIENCE_SECONDS:
        return _access_denied(f"{cause}{detail}, and asks for a wait of {duration(wait)}. {later}")
    if status == 429 and _NO_QUOTA.search(text):
        return _access_denied(
            f"{who} has no quota left for {name} until it is renewed{detail}. {later}"
        )
    if status == 429:
        return RateLimited(f"{cause}{detail}.", wait)
    return _outage(f"{cause}{detail}. Try again, or add a fallback model.", wait)


def _key_problem(endpoint: Endpoint) -> str:
    if endpoint.api_key in (None, NO_KEY):
        elsewhere = f", or set {endpoint.key_variable}" if endpoint.key_variable else ""
        return f"{endpoint.label} needs a key. Add one on the Settings page{elsewhere}."
    if endpoint.key_variable:
        return (
            f"{endpoint.label} refused the key in {endpoint.key_variable}. "
            "Correct it, or add one on the Settings page."
        )
    return f"{endpoint.label} refused the key. Correct it on the Settings page."


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _provider_message(error: Exception, endpoint: Endpoint) -> str:
    """The provider's own words, in brackets, without litellm's wrapping or the key."""
    text = str(error)
    if quoted := _MESSAGE.search(text):
        text = quoted[1][1:-1]
        with suppress(ValueError):
            text = json.loads(quoted[1])
    text = _SUFFIXES.split(_PREFIXES.sub("", text))[0]
    for secret in endpoint.secrets:
        text = text.replace(secret, "***")
    is_page = re.search("<(!doctype|html)", text, re.IGNORECASE)
    text = "" if is_page else _shortened(text)
    return f" ({text})" if text else ""


def _shortened(text: str) -> str:
    return textwrap.shorten(text, 240, placeholder="…").rstrip(".")
