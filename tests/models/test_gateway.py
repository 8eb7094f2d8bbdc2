"""Replies that go well: over HTTP, through litellm."""

import asyncio
import json
import os
import subprocess
import sys
import threading

import pytest

from builder_app.services import Price
from builder_app.testing import Reply, ScriptedModel
from builder_app.trace.payloads import ToolSpec
from tests.models.support import ask, fan, gateway_with, harness_for, run, start
from tests.servers import eventually

MODEL = ScriptedModel.model
PRICED = "openai/gpt-4o-mini"
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
CLOSED = CITY | {"additionalProperties": False}


async def test_a_reply_streams_to_the_callers_thread_with_reasoning_apart(provider):
    provider.script(Reply("Héllo 世界", reasoning="Be kind", usage=(7, 3)))
    pieces = []

    def hear(text, reasoning):
        pieces.append((text, reasoning, threading.current_thread()))

    reply = await ask(gateway_with(), MODEL, on_text=hear, temperature=0, max_tokens=9)

    texts, thoughts, threads = zip(*pieces, strict=True)
    assert (thoughts[0], "".join(thoughts), "".join(texts)) == ("Be", "Be kind", "Héllo 世界")
    assert set(threads) == {threading.current_thread()}
    assert (reply.text, reply.reasoning, reply.is_cut) == ("Héllo 世界", "Be kind", False)
    assert (reply.input_tokens, reply.output_tokens) == (7, 3)
    [sent] = provider.requests
    assert (sent["stream"], sent["temperature"], sent["max_tokens"]) == (True, 0, 9)


async def test_think_tags_split_across_chunks_go_to_reasoning(provider):
    provider.script(Reply(["<th", "ink>Hm", "m.</t", "hink>", "\n\n", '{"city": "Oslo"}']))
    done = await run(fan(schema=CITY), gateway_with(), MODEL)
    output = done.steps["ask0"].output
    assert output == {"text": '{"city": "Oslo"}', "data": {"city": "Oslo"}, "reasoning": "Hmm."}


async def test_sampling_is_sent_only_where_it_is_set(provider):
    await run(fan(top_p=0.2, stop=["\n"], frequency_penalty=0), gateway_with(), MODEL)
    [sent] = provider.requests
    assert (sent["top_p"], sent["stop"], sent["frequency_penalty"]) == (0.2, ["\n"], 0)
    assert "presence_penalty" not in sent


async def test_examples_are_sent_as_turns(provider):
    template = fan(system="Translate.", examples=[{"input": "Yes", "output": "Oui"}])
    await run(template, gateway_with(), MODEL)
    turns = [(turn["role"], turn["content"]) for turn in provider.requests[0]["messages"]]
    assert turns == [
        ("system", "Translate."),
        ("user", "Yes"),
        ("assistant", "Oui"),
        ("user", "Hello"),
    ]


@pytest.mark.parametrize(
    ("model", "schema", "is_strict"),
    [
        (MODEL, CLOSED, True),
        (MODEL, CITY, False),
        (MODEL, CLOSED | {"required": []}, False),
        (MODEL, CLOSED | {"properties": {"city": {"type": "string", "maxLength": 9}}}, False),
        (MODEL, CLOSED | {"properties": {"city": {"type": "array", "items": CITY}}}, False),
        (MODEL, CLOSED | {"properties": {"city": True}}, False),
        (MODEL, {"type": "array", "items": CLOSED}, None),
        (MODEL, {}, None),
        ("openai/gpt-3.5-turbo", CLOSED, None),
    ],
)
async def test_a_schema_is_sent_only_as_providers_take_it(provider, model, schema, is_strict):
    await ask(gateway_with(), model, json_schema=schema)
    sent = provider.requests[0].get("response_format", {}).get("json_schema", {})
    assert sent.get("strict") is is_strict
    assert sent.get("schema") == (None if is_strict is None else schema)


async def test_a_reply_that_breaks_the_schema_is_asked_for_again(provider):
    provider.script([Reply(data={"city": 3}), '```json\n{"city": "Oslo"}\n```'])
    done = await run(fan(schema=CITY), gateway_with(), MODEL)
    assert done.steps["ask0"].output["data"] == {"city": "Oslo"}
    assert done.usage.calls == len(provider.requests) == 2
    assert "$.city" in provider.requests[1].prompt


async def test_a_cut_reply_says_so_and_half_a_json_value_is_never_passed_on(provider):
    provider.script(Reply('{"city": "Os', finish_reason="length"))
    text = await run(fan(), gateway_with(), MODEL)
    assert text.status == "succeeded"
    assert text.steps["ask0"].calls[0].is_cut

    data = await run(fan(schema=CITY), gateway_with(), MODEL)
    assert data.status == "failed"
    assert "max_tokens" in data.error


@pytest.mark.parametrize(
    ("model", "prices", "usd"),
    [
        (PRICED, {}, 0.00015 + 0.0012),
        ("gpt-4o-mini", {}, 0.00015 + 0.0012),
        (PRICED, {PRICED: {"input": 1, "output": 2}}, 0.005),
        (PRICED, {PRICED: {"input": 0, "output": 0}}, 0),
        (MODEL, {MODEL: {"input": 1, "output": 2}}, 0.005),
        (MODEL, {}, None),
    ],
)
async def test_cost_agrees_with_the_price_that_budgets_use(provider, model, prices, usd):
    provider.script(Reply("Hi", usage=(1_000, 2_000)))
    gateway = gateway_with(prices=prices)
    done, price = await run(fan(), gateway, model), await gateway.price(model)
    assert done.usage.usd == pytest.approx(usd)
    assert (price and price.input * 1_000 + price.output * 2_000) == pytest.approx(usd)


async def test_local_is_free_and_a_nonsense_name_has_no_price():
    assert await gateway_with().price("local") == Price(0, 0)
    assert await gateway_with().price("no/such") is None


async def test_a_providers_limit_holds_and_queueing_is_no_timeout(provider):
    gateway = gateway_with(openai={"concurrency": 2})
    await ask(gateway, MODEL)
    provider.script(Reply("Hi", delay=0.3))
    done = await run(fan(16, timeout=2, retry={"attempts": 1}), gateway, MODEL)
    assert done.status == "succeeded"
    assert done.seconds > 2
    assert (provider.peak_concurrency, len(provider.requests)) == (2, 17)


async def test_hundreds_of_calls_are_in_flight_at_once(provider):
    everyone = threading.Barrier(200, timeout=60)
    provider.script(lambda request: f"{everyone.wait() * 0} {request.prompt}")
    gateway = gateway_with(stall_seconds=90)
    replies = await asyncio.gather(*(ask(gateway, MODEL, str(n)) for n in range(200)))
    assert [reply.text for reply in replies] == [f"0 {n}" for n in range(200)]


@pytest.mark.parametrize("reply", [Reply("Once upon", fault="stall"), Reply(status=500, delay=99)])
@pytest.mark.parametrize("name", ["openai", "hosted_vllm"])
async def test_cancelling_closes_the_request_and_frees_every_slot(provider, name, reply):
    provider.script([reply, "Next"])
    gateway = gateway_with(**{name: {"concurrency": 1, "api_base": provider.url}})
    execution = await start(fan(3), gateway, f"{name}/scripted")
    running = asyncio.create_task(execution.finish())
    await eventually(lambda: provider.requests)
    steps = execution.run.steps.values()
    await eventually(lambda: reply.delay or any(call.text for s in steps for call in s.calls))

    running.cancel()
    await asyncio.wait([running])

    await eventually(lambda: provider.requests[0].hung_up)
    assert (await ask(gateway, f"{name}/scripted")).text == "Next"


def test_a_process_imports_litellm_late_uses_many_loops_and_prints_nothing(provider):
    provider.script(["one", Reply(status=500), Reply("tw", fault="cut"), "two"])
    program = """
import asyncio, os, sys
from builder_app.models.gateway import Gateway
from builder_app.models.settings import ModelSettings
from builder_app.services import ModelError

assert not {"litellm", "numpy", "xllamacpp", "huggingface_hub"} & sys.modules.keys()
gateway = Gateway(ModelSettings)
for model in ["nonsense", *[os.environ["WAYLINE_MODEL"]] * 4]:
    try:
        print(asyncio.run(gateway.test(model)))
    except ModelError:
        print("failed")
"""
    ended = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, env=os.environ
    )
    assert (ended.stdout.split(), ended.stderr) == (
        ["failed", "one", "failed", "failed", "two"],
        "",
    )


async def test_tokens_that_a_provider_does_not_report_are_estimated(provider):
    provider.script(Reply("word " * 300, usage=(0, 0)))
    _, execution = await harness_for(provider, fan(), is_watched=False)
    assert 300 <= (await execution.finish()).usage.output_tokens <= 500


@pytest.mark.parametrize(("usage", "least", "most"), [((7, 3), 3, 3), ((0, 0), 300, 900)])
async def test_streamed_arguments_reach_their_own_calls_and_are_counted(
    provider, usage, least, most
):
    calls = [("note", {"text": "word " * 150}), ("note", {"text": "more " * 150})]
    provider.script(Reply(tool_calls=calls, usage=usage))
    tools = [ToolSpec(name="note", description="Notes it.", parameters={"type": "object"})]

    reply = await ask(gateway_with(), MODEL, tools=tools)

    assert [(each.name, json.loads(each.arguments)) for each in reply.tool_requests] == calls
    assert least <= reply.output_tokens <= most


async def test_a_reply_in_one_piece_that_is_lost_is_billed_and_then_streamed(provider):
    provider.script(["Warm", Reply(fault="stall"), "Hi"])
    await ask(gateway_with(), MODEL)
    gateway = gateway_with(stall_seconds=1)
    _, execution = await harness_for(provider, fan(), gateway=gateway, is_watched=False)
    lost, _ = (await execution.finish()).steps["ask0"].calls
    assert "sent nothing for 2.0 s" in lost.error and lost.usage.input_tokens
    assert [bool(sent.get("stream")) for sent in provider.requests[1:]] == [False, True]
