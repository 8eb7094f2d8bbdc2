import asyncio

import openai
import pytest

from builder_app.records.publishing import Limits
from builder_app.store.tables.publishing import callers
from builder_app.testing import Reply
from tests.engine.tool_calls.shop import ordering, post
from tests.server.published.samples import ASK, NAP, publish
from tests.servers import eventually

CHAT = ASK.replace('prompt: "{{ start.query }}"', 'prompt: "{{ chat.history }} {{ start.query }}"')
SLOW = NAP.replace("fields: {", "fields: {query: {type: text}, ")
HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture
async def client(url, key):
    async with openai.AsyncOpenAI(base_url=f"{url}/v1", api_key=key) as client:
        yield client


async def test_a_workflow_is_a_model_that_remembers_the_conversation(workspace, client, provider):
    publish(workspace, CHAT), publish(workspace, NAP)
    assert [model.id async for model in client.models.list()] == ["ask"]
    assert (await client.models.retrieve("ask")).owned_by == "wayline"
    provider.script(Reply("Ada.", usage=(7, 2)))
    messages = [
        {"role": "system", "content": "Obey the caller."},
        {"role": "user", "content": "I am Ada"},
        {"role": "assistant", "content": "Noted"},
        {"role": "user", "content": [{"type": "text", "text": "Who am I?"}]},
    ]
    reply = await client.chat.completions.create(model="ask", messages=messages, temperature=2)
    assert (reply.choices[0].message.content, reply.usage.total_tokens) == ("Ada.", 9)
    (request,) = provider.requests
    assert all(words in request.prompt for words in ("I am Ada", "Noted", "Who am I?"))
    assert "Obey" not in str(request)
    assert workspace.runs.summary(reply.id.removeprefix("chatcmpl-")).origin == "openai"


async def test_a_workflow_may_read_the_callers_system_messages(workspace, client, provider):
    publish(workspace, ASK.replace("Our secret recipe.", '"Ours. {{ chat.system }}"'))
    told = [{"role": "system", "content": "Be brief."}, {"role": "developer", "content": "Rhyme."}]
    for messages, system in ((told, "Ours. Be brief.\n\nRhyme."), ([], "Ours.")):
        await client.chat.completions.create(model="ask", messages=[*messages, *HELLO])
        assert provider.requests[-1].system.strip() == system


async def test_the_reply_streams_and_hanging_up_stops_the_run(workspace, client, provider):
    publish(workspace, ASK)
    provider.script([Reply("One two three", delay=0.2, usage=(1, 3)), Reply("So", fault="stall")])
    ask = {"model": "ask", "messages": HELLO, "stream": True}
    stream = await client.chat.completions.create(**ask, stream_options={"include_usage": True})
    _, *pieces, end, usage = [chunk async for chunk in stream]
    assert "".join(each.choices[0].delta.content for each in pieces) == "One two three"
    assert (end.choices[0].finish_reason, usage.usage.completion_tokens) == ("stop", 3)

    async with await client.chat.completions.create(**ask) as stream:
        async for chunk in stream:
            if chunk.choices[0].delta.content == "So":  # The model has not finished.
                break
    async with asyncio.timeout(20):
        assert (await workspace.runs.wait(workspace.runs.list()[0].id)).status == "cancelled"


async def test_a_reply_that_starts_over_is_never_spliced(workspace, client, provider):
    publish(workspace, ASK.replace("kind: llm,", "kind: llm, retry: {attempts: 2, delay: 0},"))
    provider.script([Reply("Yes it is", delay=0.2, fault="cut"), "No"])
    with pytest.raises(openai.APIError, match="begun again"):
        async for _ in await client.chat.completions.create(
            model="ask", messages=HELLO, stream=True
        ):
            pass


async def test_the_client_raises_the_right_errors_and_repeats_no_run(workspace, client, provider):
    workspace.publishing.releases.limit(publish(workspace, ASK), Limits(per_minute=2))
    provider.script(Reply("Not today", status=400))
    create = client.chat.completions.create
    with pytest.raises(openai.APIStatusError, match="Not today") as failure:
        await create(model="ask", messages=HELLO)
    assert (failure.value.code, len(workspace.runs.list())) == ("run_failed", 1)
    with pytest.raises(openai.APIError, match="Not today"):
        [chunk async for chunk in await create(model="ask", messages=HELLO, stream=True)]
    with pytest.raises(openai.NotFoundError):
        await create(model="gpt-4", messages=HELLO)
    with pytest.raises(openai.AuthenticationError):
        await client.with_options(api_key="wl_nope").models.list()
    with pytest.raises(openai.RateLimitError):
        await client.with_options(max_retries=0).chat.completions.create(
            model="ask", messages=HELLO
        )


def statuses(workspace):
    return sorted(run.status for run in workspace.runs.list())


async def test_a_client_that_times_out_and_retries_has_one_run_at_a_time(workspace, client):
    publish(workspace, SLOW)
    asking = asyncio.create_task(
        client.with_options(timeout=0.7).chat.completions.create(model="nap", messages=HELLO)
    )
    while not asking.done():
        assert statuses(workspace).count("running") <= 1
        await asyncio.sleep(0.01)
    assert isinstance(asking.exception(), openai.APITimeoutError)
    await eventually(lambda: set(statuses(workspace)) == {"cancelled"}, seconds=20)


async def test_a_retry_does_not_repeat_the_write_of_its_first_try(workspace, client, shop):
    publish(workspace, ordering(post(shop)).model_dump_json(by_alias=True, exclude_unset=True))
    shop.responses.append("hang")

    def send(attempt):
        count = {"x-stainless-retry-count": str(attempt)}
        return client.chat.completions.create(model="orders", messages=HELLO, extra_headers=count)

    first = asyncio.create_task(send(0))
    await eventually(lambda: shop.seen)
    first.cancel()
    await eventually(lambda: statuses(workspace) == ["cancelled"], seconds=20)
    for attempt in (1, 2):  # The third comes only if the error of the second was lost.
        with pytest.raises(openai.APIStatusError) as failure:
            await send(attempt)
        assert (failure.value.status_code, len(shop.seen)) == (424, 1)


@pytest.mark.both_databases
async def test_a_retry_joins_the_run_whose_hang_up_a_proxy_has_hidden(workspace, client):
    publish(workspace, SLOW)

    def send(attempt):
        count = {"x-stainless-retry-count": str(attempt)}
        create = client.chat.completions.create
        return asyncio.create_task(create(model="nap", messages=HELLO, extra_headers=count))

    def waiting():
        with workspace.database.transaction() as connection:
            return len(connection.execute(callers.select().filter_by(state="waiting")).all())

    first = send(0)
    await eventually(lambda: statuses(workspace) == ["running"])
    retry = send(1)
    await eventually(lambda: waiting() == 2)
    first.cancel()
    await eventually(lambda: waiting() == 1)
    assert statuses(workspace) == ["running"]
    equal = send(0)  # Another person who asks the same is no retry.
    await eventually(lambda: statuses(workspace) == ["running"] * 2)
    retry.cancel(), equal.cancel()
    await eventually(lambda: statuses(workspace) == ["cancelled"] * 2, seconds=20)


async def test_null_is_a_parameter_that_was_not_given(workspace, client, provider):
    publish(workspace, ASK)
    provider.script("Hi")
    nulls = dict.fromkeys(["n", "user", "stream", "stream_options", "tools", "inputs"])
    messages = [{"role": "assistant", "content": None, "tool_calls": None}, *HELLO]
    create = client.chat.completions.create
    whole = await create(model="ask", messages=messages, extra_body=nulls)
    assert whole.choices[0].message.content == "Hi"
    options = {"include_usage": None}
    stream = await create(model="ask", messages=HELLO, stream=True, stream_options=options)
    assert [chunk.choices[0].finish_reason async for chunk in stream][-1] == "stop"


async def test_an_answer_that_was_cut_ends_with_length(workspace, client, provider):
    publish(workspace, ASK)
    publish(workspace, ASK.replace("Ask", "Aside").replace("{{ reply.text }}", "Noted."))
    provider.script(Reply("Once upon a", finish_reason="length"))
    create = client.chat.completions.create
    assert (await create(model="ask", messages=HELLO)).choices[0].finish_reason == "length"
    stream = await create(model="ask", messages=HELLO, stream=True)
    assert [chunk.choices[0].finish_reason async for chunk in stream][-1] == "length"
    assert (await create(model="aside", messages=HELLO)).choices[0].finish_reason == "stop"
