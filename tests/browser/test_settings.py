import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from builder_app.cache_folder import cache_folder
from builder_app.testing import ScriptedModel
from builder_app.workspace import Workspace
from tests.browser.drawing import Person, button
from tests.providers import Bedrock, Ollama

KEY = "sk-only-the-provider-may-see-this"
ASK = """
nodes:
  start: {kind: input, fields: {question: {type: text}}}
  answer: {kind: llm, prompt: "{{ start.question }}"}
edges: [{from: start, to: answer}]
"""


def test_a_provider_is_set_up_tested_and_made_the_default(page, start_server):
    server, received = start_server(), []
    page.on("websocket", lambda ws: ws.on("framereceived", lambda frame: received.append(frame)))
    page.goto(f"{server.url}/settings")
    page.get_by_role("button", name="vLLM or").click()
    form = page.get_by_role("form", name="vLLM")
    key, result = form.get_by_label("API key"), form.get_by_role("status")

    with ScriptedModel("Hello there", key=KEY) as provider:
        form.get_by_label("Address").fill("localhost:8000")
        key.fill("sk-mistaken")
        button(form, "Test connection").click()
        expect(result).to_contain_text("An address starts with http://")
        expect(key).to_have_value("sk-mistaken")

        form.get_by_label("Address").fill(provider.url)
        form.get_by_label("Model to test").fill("tiny")
        form.get_by_label("Calls at once").fill("3")
        button(form, "Test connection").click()
        expect(result).to_contain_text("refused the key")

        key.fill(f" {KEY} ")
        key.press("Enter")
        expect(result).to_contain_text("Workflows still use the local model")
        expect(key).to_have_value("")
        assert len(provider.requests) == 1

        key.fill("sk-mistaken")
        button(form, "Test connection").click()
        expect(result).to_contain_text("refused the key")
        key.fill("")
        provider.script(" ")
        button(form, "Test connection").click()
        expect(result).to_contain_text(re.compile("empty|no answer"))

        provider.script("Hello there")
        button(form, "Test connection").click()
        expect(result).to_contain_text("Hello there")
        assert provider.requests[-1]["model"] == "tiny"
    button(form, "Make it the default").click()
    expect(page.get_by_role("textbox", name="Default model")).to_have_text("hosted_vllm/tiny")

    page.reload()
    expect(page.get_by_role("textbox", name="Default model")).to_have_text("hosted_vllm/tiny")
    expect(form.get_by_label("Calls at once")).to_have_value("3")
    expect(page.get_by_role("button", name="vLLM or")).to_contain_text("Key saved")
    assert "hosted_vllm/tiny" in str(received)
    assert KEY not in str(received) + server.output

    default = page.get_by_role("region", name="Default model")
    default.get_by_role("textbox").click()
    default.get_by_role("option", name="The default").click()
    default.get_by_role("textbox").fill("hosted_vllm/typed")
    button(default, "Save").click()
    expect(default.get_by_role("status")).to_have_text("Saved.")
    page.reload()
    expect(default.get_by_role("textbox")).to_have_text("hosted_vllm/typed")

    button(form, "Remove").click()
    button(page.get_by_role("alertdialog"), "Remove").click()
    expect(page.get_by_role("button", name="vLLM or")).to_contain_text("Not set up")


def test_a_key_in_the_environment_is_offered_and_spent_only_when_asked(page, server, model):
    page.goto(f"{server.url}/settings")
    expect(page.get_by_text("WAYLINE_MODEL is set to openai/scripted")).to_be_visible()
    page.get_by_role("button", name="Key found in OPENAI_API_KEY").click()
    form = page.get_by_role("form", name="OpenAI")
    expect(form.get_by_label("Model to test")).to_have_value("scripted")
    assert model.requests == []
    button(form, "Test connection").click()
    expect(form.get_by_role("status")).to_contain_text("Connected.")
    assert len(model.requests) == 1


def test_bedrock_is_set_up_and_a_deployment_is_described(page, start_server):
    server, received = start_server({"AWS_EC2_METADATA_DISABLED": "true"}), []
    page.on("websocket", lambda ws: ws.on("framereceived", lambda frame: received.append(frame)))
    page.goto(f"{server.url}/settings")
    page.get_by_role("button", name="Amazon Bedrock").click()
    form = page.get_by_role("form", name="Amazon Bedrock")
    with Bedrock("Hello there") as bedrock:
        form.get_by_label("Address").fill(bedrock.url)
        form.get_by_label("Access key ID").fill(bedrock.access_key_id)
        form.get_by_label("Secret access key").fill(bedrock.key)
        form.get_by_label("Region").fill(bedrock.region)
        form.get_by_label("Requests a minute").fill("50")
        form.get_by_label("Model to test").fill(bedrock.plain_model)
        button(form, "Test connection").click()
        expect(form.get_by_role("status")).to_contain_text("Press Save")
        expect(page.get_by_role("button", name="Amazon Bedrock")).to_contain_text("Not set up")
        button(form, "Save").click()
        expect(form.get_by_label("Secret access key")).to_have_value("")
        button(form, "Test connection").click()
        expect(form.get_by_role("status")).to_contain_text("Hello there")
    assert bedrock.key not in str(received) + server.output

    models = page.get_by_role("region", name="Models", exact=True)
    models.get_by_role("button", name=bedrock.plain_model).click()
    expect(fact(models, "Requests a minute")).to_contain_text("50Settings")

    models.get_by_label("Find a model").fill("azure/請求")
    models.get_by_role("button", name="azure/請求").click()
    expect(fact(models, "Window")).to_contain_text("A guess")
    models.get_by_label("Same model as").fill("azure/gpt-5.4-mini")
    models.get_by_label("Input price").fill("1,500")
    models.get_by_label("Output price").fill("$0.075")
    button(models, "Save").click()
    expect(models.get_by_role("status")).to_contain_text("with a point for decimals")
    models.get_by_label("Input price").fill("1.5")
    button(models, "Save").click()
    expect(fact(models, "Price")).to_contain_text("$1.50 in, $0.075 outSettings")
    expect(fact(models, "Window")).to_contain_text("litellm's table")
    button(models, "Reset").click()
    button(page.get_by_role("alertdialog"), "Reset").click()
    expect(fact(models, "Price")).to_contain_text("Unknown")
    expect(models.get_by_label("Same model as")).to_have_value("")


def test_a_running_ollama_is_found_only_when_asked_for(page, start_server, tmp_path):
    (tmp_path / "frontend").symlink_to(cache_folder("frontend"))  # A cache that holds no model.
    with Ollama("Because.") as ollama:
        nearby = {"LM_STUDIO_API_BASE": f"{ollama.url}/absent/v1", "OLLAMA_API_BASE": ollama.url}
        server = start_server(nearby | {"WAYLINE_CACHE": str(tmp_path)})
        me = Person(page, server).open(ASK)
        me.run(question="Why?")
        dialog = page.get_by_role("dialog")
        expect(button(dialog, "Download SmolLM2-1.7B (3.4 GB) instead")).to_be_visible()
        assert Workspace(server.home).model_lists.listed() == {}
        button(dialog, "Look for Ollama or LM Studio").click()
        expect(dialog.get_by_role("status")).to_have_text("Ollama is running, with 3 models.")
        dialog.get_by_label("Model found").select_option(ollama.plain_model)
        button(dialog, "Run with it").click()
        expect(me.card("answer")).to_contain_text("Because.")
        assert ollama.requests[0].model == "llama3.2"

        me.open(ASK).select("answer")
        me.write("Model", "qwen3:")
        expect(page.get_by_role("option", name=ollama.model)).to_contain_text("Free")

        page.goto(f"{server.url}/settings")
        expect(page.get_by_role("textbox", name="Default model")).to_have_text(ollama.plain_model)
        models = page.get_by_role("region", name="Models", exact=True)
        models.get_by_role("button", name=ollama.model).click()
        expect(fact(models, "Window")).to_contain_text("40,960 tokensIts server")
        models.get_by_label("Thinks").select_option("No")
        button(models, "Save").click()
        expect(fact(models, "Thinks")).to_contain_text("NoSettings")


def fact(models, label):
    return models.get_by_role("row").filter(has_text=label)


@pytest.fixture
def empty_hub():
    """Stands in for Hugging Face. It is silent until `answers` is set, and then has no models."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            hub.answers.wait()
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.answers, hub.url = threading.Event(), f"http://127.0.0.1:{hub.server_port}"
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        yield hub
        hub.answers.set()
        hub.shutdown()


def test_a_download_can_be_cancelled_and_a_failure_is_explained(page, start_server, empty_hub):
    server = start_server({"HF_ENDPOINT": empty_hub.url, "WAYLINE_MODEL": "local/no/such"})
    page.goto(f"{server.url}/settings")
    local = page.get_by_role("region", name="Local models")
    download = button(local.get_by_role("listitem").filter(has_text="no/such"), "Download")
    download.click()
    expect(local.get_by_role("progressbar")).to_be_visible()
    button(local, "Cancel").click()
    expect(local.get_by_role("progressbar")).to_have_count(0)
    empty_hub.answers.set()
    download.click()
    expect(local.get_by_role("status").last).to_contain_text("Hugging Face has no no/such")

    Person(page, server).open(ASK).run(question="Why?")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("link", name="Add a key in Settings")).to_be_visible()
    button(dialog, "Download and run").click()
    expect(dialog.get_by_role("alert")).to_contain_text("Hugging Face has no no/such")
