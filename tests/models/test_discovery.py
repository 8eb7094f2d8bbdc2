"""Asking servers for their models."""

import json
import threading
from dataclasses import replace

import pytest

from builder_app.models import discovery
from builder_app.models.discovery import ListedModel, served_model, served_models
from builder_app.models.endpoints import Endpoint
from builder_app.models.providers import known
from builder_app.models.settings import ModelSettings
from builder_app.services import ModelError
from tests.providers import Anthropic, Gemini, Groq, Mistral, Ollama, OpenAI, OpenRouter, Vllm
from tests.servers import Handler, answered_by

FREE = {"input": 0, "output": 0}
OPENROUTER = {
    "context_length": 163_840,
    "architecture": {"input_modalities": ["text"], "output_modalities": ["text"]},
    "pricing": {"prompt": "0.00000027", "completion": "0.0000011"},
    "top_provider": {"max_completion_tokens": 65_536},
    "supported_parameters": ["tools", "reasoning", "response_format"],
}


class Pages(Handler):
    def do_GET(self):
        self.server.may_answer.wait()
        page = self.server.pages.get(self.path, 404)
        if isinstance(page, int):
            self.send_error(page)
            return
        self.send_response(200)
        self.end_headers()
        self.wfile.write(page if isinstance(page, bytes) else json.dumps(page).encode())


@pytest.fixture
def site():
    """Answers with its `pages`: JSON, bytes or an error's status."""
    with answered_by(Pages) as server:
        server.pages, server.may_answer = {}, threading.Event()
        server.may_answer.set()
        server.endpoint = lambda name="hosted_vllm": Endpoint(
            "", name, "m", None, f"{server.url}/v1"
        )
        yield server
        server.may_answer.set()


def endpoint_of(server, model="", key=None):
    return Endpoint("", server.prefix, model, key or server.key, server.url)


@pytest.mark.parametrize(
    "kind", [Anthropic, Gemini, Groq, Mistral, Ollama, OpenAI, OpenRouter, Vllm]
)
async def test_each_protocol_lists_its_models(kind):
    with kind() as server:
        listed = await served_models(endpoint_of(server))
        names = {f"{server.prefix}/{name.removesuffix(':latest')}" for name in server.models}
        assert listed.keys() == names
        name, model = next(iter(server.models.items()))
        served = await served_model(endpoint_of(server, name))
        assert served.facts.window == (None if kind is OpenAI else model.window)
        assert await served_model(endpoint_of(server, "unheard-of")) is None


@pytest.mark.parametrize("kind", [Anthropic, Gemini, OpenAI])
async def test_a_wrong_key_is_named_and_not_quoted(kind):
    with kind() as server, pytest.raises(ModelError, match="refused the key") as refused:
        await served_models(endpoint_of(server, key="mistyped"))
    assert "mistyped" not in str(refused.value)


@pytest.mark.parametrize(
    ("entry", "facts", "price"),
    [
        ({"max_model_len": 40_960}, {"window": 40_960}, None),
        (
            {"context_window": 131_072, "max_completion_tokens": 32_768},
            {"window": 131_072, "max_output": 32_768},
            None,
        ),
        (
            {"max_context_length": 32_768, "capabilities": {"function_calling": True}},
            {"window": 32_768, "calls_tools": True},
            None,
        ),
        (
            OPENROUTER,
            {"window": 163_840, "max_output": 65_536, "calls_tools": True, "thinks": True}
            | {"sees_images": False, "takes_schema": False},
            {"input": 0.27, "output": 1.1},
        ),
        ({"top_provider": {}, "pricing": {"prompt": "-1", "completion": "-1"}}, {}, None),
        ({"top_provider": {}, "pricing": {"prompt": "inf", "completion": None}}, {}, None),
        ({"pricing": {"prompt": 3, "completion": 15}}, {}, None),
        ({"max_model_len": "8k", "context_length": 0, "capabilities": 7}, {}, None),
    ],
)
async def test_an_openai_style_entry_gives_only_what_it_says(site, entry, facts, price):
    site.pages["/v1/models"] = {"data": [{"id": "m", **entry}, None, {"id": 3}]}
    assert await served_models(site.endpoint()) == {
        "hosted_vllm/m": ListedModel(facts=facts, price=price)
    }


async def test_lm_studio_gives_the_window_that_is_loaded_and_no_embedder(site):
    most = {"max_context_length": 131_072}
    entries = [
        {"id": "m", "type": "vlm", "loaded_context_length": 4096, "capabilities": ["tool_use"]},
        {"id": "idle", "type": "llm"},
        {"id": "nomic", "type": "embeddings"},
    ]
    site.pages["/api/v0/models"] = {"data": [most | entry for entry in entries]}
    listed = await served_models(site.endpoint("lm_studio"))
    assert {name: each.facts.window for name, each in listed.items()} == {
        "lm_studio/m": 4096,
        "lm_studio/idle": None,
    }
    assert listed["lm_studio/m"].facts.calls_tools
    assert listed["lm_studio/m"].facts.sees_images


async def test_llama_cpp_gives_its_own_window_under_any_name(site):
    entry = {"id": "/srv/x.gguf", "owned_by": "llamacpp", "meta": {"n_ctx_train": 131_072}}
    site.pages["/v1/models"] = {"data": [entry]}
    assert (await served_model(site.endpoint())).facts.window is None
    site.pages["/props"] = {"default_generation_settings": {"n_ctx": 2048}}
    served = ListedModel(facts={"window": 2048, "takes_schema": True}, price=FREE)
    assert await served_model(site.endpoint()) == served


@pytest.mark.parametrize(
    "page",
    [404, b"<html>", b"\xff", b"[" * 100_000, {"data": "none"}],
    ids=lambda page: str(page)[:12],
)
async def test_a_server_with_no_list_knows_no_model(site, page):
    site.pages["/v1/models"] = page
    assert await served_model(site.endpoint()) is None
    with pytest.raises(ModelError, match=r"gave no list of models .* type a model's name"):
        await served_models(site.endpoint())
    without_v1 = replace(site.endpoint(), api_base=site.endpoint().api_base.removesuffix("/v1"))
    with pytest.raises(ModelError, match="usually ends in /v1"):
        await served_models(without_v1)


async def test_a_server_that_cannot_be_asked_is_an_error(site, dead_address, monkeypatch):
    with pytest.raises(ModelError, match="cannot be reached"):
        await served_model(Endpoint("", "ollama_chat", "m", None, dead_address))
    site.pages["/v1/models"] = 503
    with pytest.raises(ModelError, match="HTTP 503"):
        await served_model(site.endpoint())
    site.may_answer.clear()
    monkeypatch.setattr(discovery, "ONE_MODEL_SECONDS", 0.05)
    with pytest.raises(ModelError, match=r"did not list its models in 50 ms"):
        await served_model(site.endpoint())


@pytest.mark.parametrize("name", ["openai", "anthropic", "azure", "bedrock", "vertex_ai"])
async def test_a_provider_whose_list_adds_nothing_is_not_asked(name, monkeypatch):
    monkeypatch.delattr(discovery, "_connect")
    assert await served_model(Endpoint("", name, "m", "key", known(name).hosted_at)) is None


async def test_what_is_found_nearby_is_offered_without_asking_again(
    workspace, dead_address, monkeypatch
):
    lists = workspace.model_lists
    monkeypatch.setenv("LM_STUDIO_API_BASE", f"{dead_address}/v1")
    monkeypatch.setenv("HTTP_PROXY", dead_address)
    monkeypatch.setenv("NO_PROXY", "")
    with Ollama() as server:
        monkeypatch.setenv("OLLAMA_API_BASE", server.url)
        found = await lists.find_local_servers()
    assert found.keys() == {"ollama_chat"}
    assert len(found["ollama_chat"]) == len(server.models)
    workspace.settings.save(ModelSettings(default_model="azure/ours"))
    profiles = await lists.profiles()
    choices = list(profiles)
    assert choices[:2] == ["azure/ours", "local"]
    assert [name for name in choices if name.startswith("ollama")] == found["ollama_chat"]
    assert known("groq").example_model not in choices
    assert profiles[found["ollama_chat"][0]].sources["price"] == "server"
