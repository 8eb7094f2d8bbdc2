"""Runs under a provider's rate limit."""

import asyncio

import pytest

from builder_app.template.schema import Budget
from builder_app.testing import Reply
from builder_app.trace.overlay.rows import step_row
from tests.models.support import fan, gateway_with, harness_for, run, run_on
from tests.providers import Anthropic, Bedrock, Gemini, OpenAI, OpenAIResponses, RateLimit
from tests.servers import eventually

MODEL = "openai/scripted"


@pytest.mark.parametrize(
    ("kind", "retry_after"),
    [(OpenAI, False), (OpenAIResponses, True), (Anthropic, True), (Gemini, True), (Bedrock, False)],
)
async def test_waiting_uses_no_attempt_no_timeout_and_no_budget(serve, kind, retry_after):
    server = serve(kind, "Hi.", rate=RateLimit(4, 1, retry_after=retry_after, headers=False))
    template = fan(10, retry={"attempts": 1})
    done = await run_on(server, template, budget=Budget(calls=10), is_watched=False)
    assert (done.status, done.usage.calls) == ("succeeded", 10)
    refused = [call for step in done.steps.values() for call in step.calls if call.is_rate_limited]
    assert len(refused) == sum(sent.status == 429 for sent in server.requests) > 0


async def test_the_card_says_what_it_waits_for_and_the_timeout_stands_still(provider):
    provider.script(["Warm.", Reply(status=429, retry_after=3), "Hi."])
    await run(fan(), gateway_with(), MODEL)
    _, execution = await harness_for(provider, fan(timeout=2, retry={"attempts": 1}))
    going, said = asyncio.create_task(execution.finish()), set()
    while not going.done():
        await asyncio.sleep(0.02)
        said |= {step_row(step)["text"] for step in execution.run.steps.values()}
    assert "waiting for OpenAI's rate limit" in said
    assert (going.result().status, step_row(execution.run.steps["ask0"])["text"]) == (
        "succeeded",
        "Hi.",
    )


async def test_runs_share_one_pace_which_the_settings_can_set(serve):
    server = serve(OpenAI, "Hi.", rate=RateLimit(3, 0.3, headers=False))
    gateway = gateway_with(facts={server.model: {"requests_per_minute": 300}})
    await run_on(server, fan(), gateway=gateway)
    runs = await asyncio.gather(*(run_on(server, fan(3), gateway=gateway) for _ in range(3)))
    starts = [call for each in runs for step in each.steps.values() for call in step.calls]
    assert [each.status for each in runs] == ["succeeded"] * 3
    assert max(call.start for call in starts) >= 8 * 0.2


async def test_a_limit_that_never_lifts_ends_in_a_clear_failure(provider):
    provider.script(Reply("Slow down", status=429))
    done = await run(fan(3, retry=None), gateway_with(patience_seconds=1.2), MODEL)
    assert "(Slow down). It has answered nothing for 1.2 s" in done.providers_fault
    assert (done.status, done.usage.calls) == ("failed", 0)
    assert len(provider.requests) < 3 + 6


async def test_one_models_limit_does_not_hold_up_another_of_its_provider(provider):
    provider.script(
        lambda sent: Reply(status=429, retry_after=60) if sent["model"] == "scripted" else "Hi."
    )
    gateway = gateway_with(openai={"concurrency": 1})
    _, held = await harness_for(provider, fan(3), gateway=gateway)
    waiting = asyncio.create_task(held.finish())
    await eventually(lambda: sum(bool(step.delay) for step in held.run.steps.values()) == 3)
    assert (await run(fan(), gateway, "openai/other")).status == "succeeded"
    held.cancel()
    assert (await waiting).status == "cancelled"


async def test_a_fallback_answers_meanwhile_and_is_not_waited_for(provider):
    provider.script(
        lambda sent: Reply(status=429, retry_after=60) if sent["model"] == "scripted" else "Hi."
    )
    gateway, template = gateway_with(), fan(fallbacks=["openai/spare"])
    assert [(await run(template, gateway, MODEL)).status for _ in range(2)] == ["succeeded"] * 2
    assert [sent["model"] for sent in provider.requests] == ["scripted", "spare", "spare"]
