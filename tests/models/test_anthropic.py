"""Anthropic's own protocol, through litellm, against a loopback server that speaks it."""

import json

import pytest

from builder_app.services import ModelError
from tests.models.support import ask, fan, gateway_with, run
from tests.servers import Handler, answered_by

MODEL = "anthropic/claude-haiku-4-5"
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


def block(index, type, *pieces):
    deltas = [{"type": f"{type}_delta", type: piece} for piece in pieces]
    return [
        {"type": "content_block_start", "index": index, "content_block": {"type": type, type: ""}},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


def opening(*blocks):
    usage = {"input_tokens": 1_000, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "content": [], "usage": usage}
    events = [event for each in blocks for event in each]
    return [{"type": "message_start", "message": message}, {"type": "ping"}, *events]


def whole(*blocks, stop="end_turn"):
    last = {
        "type": "message_delta",
        "delta": {"stop_reason": stop},
        "usage": {"output_tokens": 200},
    }
    return [*opening(*blocks), last, {"type": "message_stop"}]


class Anthropic(Handler):
    def do_POST(self):
        body = json.loads(self.body())
        self.server.requests.append(body | {"path": self.path, "key": self.headers["x-api-key"]})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in self.server.replies.pop(0):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())


@pytest.fixture
def anthropic():
    with answered_by(Anthropic) as server:
        server.requests, server.replies = [], []
        access = {"api_base": server.url, "api_key": "scripted-key"}
        server.gateway = gateway_with(anthropic=access)
        yield server


async def test_a_reply_streams_with_its_thinking_apart_and_is_priced(anthropic):
    anthropic.replies = [whole(block(0, "thinking", "Hm", "m."), block(1, "text", "Os", "lo"))]
    heard = []
    reply = await ask(anthropic.gateway, MODEL, on_text=lambda *piece: heard.append(piece))
    assert heard == [("", "Hm"), ("", "m."), ("Os", ""), ("lo", "")]
    assert (reply.text, reply.reasoning, reply.is_cut) == ("Oslo", "Hmm.", False)
    assert (reply.input_tokens, reply.output_tokens) == (1_000, 200)
    assert reply.usd == pytest.approx((await anthropic.gateway.price(MODEL)).of(1_000, 200))
    [sent] = anthropic.requests
    assert (sent["path"], sent["key"], sent["stream"]) == ("/v1/messages", "scripted-key", True)


async def test_a_reply_that_breaks_the_schema_is_asked_for_again(anthropic):
    anthropic.replies = [whole(block(0, "text", text)) for text in ("{}", '{"city": "Oslo"}')]
    done = await run(fan(schema=CITY), anthropic.gateway, MODEL)
    assert done.steps["ask0"].output["data"] == {"city": "Oslo"}
    roles = [message["role"] for message in anthropic.requests[1]["messages"]]
    assert roles == ["user", "assistant", "user"]


async def test_a_reply_cut_at_max_tokens_says_so(anthropic):
    anthropic.replies = [whole(block(0, "text", "Os"), stop="max_tokens")]
    assert (await ask(anthropic.gateway, MODEL, max_tokens=200)).is_cut


OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}


@pytest.mark.parametrize(
    ("events", "words", "is_passing"),
    [
        (opening(block(0, "text", "Os")), "broke off", True),
        ([], "broke off", True),
        ([*opening(block(0, "text", "Os")), OVERLOADED], "Overloaded", True),
        (whole(block(0, "text", "Well"), stop="refusal"), "content policy", False),
    ],
)
async def test_an_unfinished_reply_is_a_failure_and_is_sent_once(
    anthropic, events, words, is_passing
):
    anthropic.replies = [events]
    with pytest.raises(ModelError, match=words) as caught:
        await ask(anthropic.gateway, MODEL)
    assert (caught.value.is_passing, len(anthropic.requests)) == (is_passing, 1)


async def test_an_agent_calls_tools_in_this_protocol_too(anthropic):
    def tool_use(index, *pieces):
        use = {"type": "tool_use", "id": f"toolu_{index}", "name": "echo", "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        return [
            {"type": "content_block_start", "index": index, "content_block": use},
            *({"type": "content_block_delta", "index": index, "delta": each} for each in deltas),
            {"type": "content_block_stop", "index": index},
        ]

    anthropic.replies = [
        whole(tool_use(0, '{"prom', 'pt": "a"}'), tool_use(1), stop="tool_use"),
        whole(block(0, "text", "Echoed")),
        whole(block(0, "text", "Done")),
    ]
    template = fan(
        kind="agent", prompt=None, task="Go", max_turns=2, tools={"echo": {"kind": "llm"}}
    )
    output = (await run(template, anthropic.gateway, MODEL)).steps["ask0"].output
    assert [call["arguments"] for call in output["calls"]] == [{"prompt": "a"}, {}]
    last = anthropic.requests[-1]
    assert (output["text"], last["tool_choice"]["type"]) == ("Done", "none")
    results = [each for each in last["messages"][-1]["content"] if each["type"] == "tool_result"]
    assert [each["tool_use_id"] for each in results] == ["toolu_0", "toolu_1"]
