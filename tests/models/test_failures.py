"""Requests that go wrong: what is said, and how many are sent."""

import time
from email.utils import formatdate

import pytest

from builder_app.services import ModelError
from builder_app.testing import Reply, ScriptedModel
from tests.models.support import ask, fan, gateway_with, run
from tests.servers import eventually

MODEL = ScriptedModel.model
KEY = "plain-secret-1234"
TOO_LONG = "This model's maximum context length is 8192 tokens"


async def failure(gateway, model):
    with pytest.raises(ModelError) as caught:
        await ask(gateway, model)
    message = str(caught.value)
    assert not any(noise in message for noise in (KEY, "litellm", "Exception", "\n", "{")), message
    return caught.value


# litellm reaches these two through different HTTP clients.
@pytest.mark.parametrize("name", ["openai", "hosted_vllm"])
@pytest.mark.parametrize(
    ("reply", "words", "is_transient"),
    [
        (Reply("Unknown field", status=400), "refused the request (Unknown field)", False),
        (Reply(TOO_LONG, status=400), f"scripted ({TOO_LONG}). Shorten it", False),
        (Reply(f"Bad key {KEY}", status=401), "refused the key. Correct it on the Settings", False),
        (Reply(status=402), "out of credit", False),
        (Reply(f"{KEY} isn't allowed", status=403), "(*** isn't allowed)", False),
        (Reply(status=404), "has no model 'scripted'", False),
        (Reply(status=408), "Try again", True),
        (Reply(status=413), "too long", False),
        (Reply(status=422), "refused the request", False),
        (Reply("Request too large for it", status=429), "larger than the account's limits", False),
        (Reply("Limit on requests per day reached", status=429), "no quota left", False),
        (Reply("insufficient_quota", status=429), "out of credit", False),
        (Reply(status=429, retry_after=86_400), "a wait of 24 h", False),
        (Reply("Out of memory", status=500), "failed (Out of memory). Try again", True),
        (Reply("<html><h1>Bad gateway</h1></html>", status=502), "failed. Try again", True),
        (Reply(status=503), "Try again", True),
        (Reply(status=529), "Try again", True),
        (Reply("Half a", fault="cut"), "broke off", True),
        (Reply("Half a", finish_reason=None), "broke off", True),
        (Reply(finish_reason=None), "broke off", True),
        (Reply(fault="drop"), "broke off", True),
        (Reply("Well", finish_reason="content_filter"), "content policy", False),
    ],
)
async def test_a_failure_is_explained_and_sent_once(provider, name, reply, words, is_transient):
    provider.script(reply)
    gateway = gateway_with(**{name: {"api_key": KEY, "api_base": provider.url}})
    error = await failure(gateway, f"{name}/scripted")
    assert words in str(error)
    assert (error.is_transient, len(provider.requests)) == (is_transient, 1)


async def test_a_stalled_stream_times_out_but_a_slow_one_does_not(provider):
    provider.script(["Warm", Reply("a b c d e f", delay=0.25), Reply("Half", fault="stall")])
    await ask(gateway_with(), MODEL)
    gateway = gateway_with(stall_seconds=1.2)
    assert (await ask(gateway, MODEL)).text == "a b c d e f"
    error = await failure(gateway, MODEL)
    assert "sent nothing for 1.2 s" in str(error)
    assert error.is_transient
    await eventually(lambda: provider.hang_ups == 1)


@pytest.mark.parametrize("name", ["openai", "hosted_vllm", "anthropic", "gemini", "ollama_chat"])
async def test_an_unreachable_address_is_named(dead_address, monkeypatch, name):
    monkeypatch.setenv("OLLAMA_API_BASE", dead_address)  # litellm may ask it about the model.
    error = await failure(gateway_with(**{name: {"api_base": dead_address}}), f"{name}/any")
    assert f"The server at {dead_address} cannot be reached" in str(error)
    assert error.is_transient


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("openai/gpt-4o-mini", "needs a key for OpenAI. Add one on the Settings page, or set OPEN"),
        ("claude-haiku-4-5", "set ANTHROPIC_API_KEY"),
        ("opnai/gpt-4o", "Did you mean 'openai'?"),
        ("locl", "Did you mean 'local'?"),
        ("llama3", "Write it as provider/model"),
        ("openai/", "Write it as provider/model"),
    ],
)
async def test_a_model_that_cannot_be_called_is_refused_before_any_request(model, words):
    with pytest.raises(ModelError) as caught:
        async with gateway_with().slot(model):
            pass
    assert words in str(caught.value)
    assert not caught.value.is_transient


async def test_the_engine_retries_and_every_request_is_in_the_trace(provider):
    provider.script([Reply(status=503), Reply("Hal", fault="cut"), "Whole"])
    step = (await run(fan(), gateway_with(), MODEL)).steps["ask0"]
    calls = [(call.status, call.text) for call in step.calls]
    assert calls == [("failed", ""), ("failed", "Hal"), ("succeeded", "Whole")]
    assert len(provider.requests) == 3


@pytest.mark.parametrize(("status", "requests"), [(503, 3), (401, 1)])
async def test_only_a_passing_failure_is_tried_again_by_default(provider, status, requests):
    provider.script(Reply(status=status, retry_after=0))
    done = await run(fan(retry=None), gateway_with(), MODEL)
    assert (done.status, len(provider.requests)) == ("failed", requests)


async def test_the_engine_waits_as_long_as_it_is_told(provider):
    provider.script([Reply(status=429, retry_after=0.4), "Hi"])
    first, second = (await run(fan(), gateway_with(), MODEL)).steps["ask0"].calls
    assert second.start - first.end >= 0.39


@pytest.mark.parametrize("name", ["openai", "hosted_vllm"])
@pytest.mark.parametrize(
    ("header", "seconds"), [("7", 7), ("-1", 0), ("soon", None), ("nan", None), (None, None)]
)
async def test_retry_after_in_seconds(provider, name, header, seconds):
    provider.script(Reply(status=503, retry_after=header))
    gateway = gateway_with(**{name: {"api_base": provider.url}})
    assert (await failure(gateway, f"{name}/scripted")).retry_after == seconds


async def test_retry_after_as_a_date(provider):
    provider.script(
        lambda request: Reply(status=429, retry_after=formatdate(time.time() + 90, usegmt=True))
    )
    assert 60 < (await failure(gateway_with(), MODEL)).retry_after <= 90


async def test_fallbacks_are_tried_in_turn(provider):
    provider.script(lambda sent: "Saved" if sent["model"] == "spare" else Reply(status=500))
    template = fan(fallbacks=["anthropic/has-no-key", "openai/spare"])
    done = await run(template, gateway_with(), MODEL)
    assert done.steps["ask0"].output["text"] == "Saved"
    assert [sent["model"] for sent in provider.requests] == ["scripted", "spare"]
