import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from builder_app.testing import ScriptedModel
from tests.browser.drawing import Person, button

KEY = "sk-only-the-provider-may-see-this"
FIRST_CALL_MS = 60_000  # It imports litellm.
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
    page.get_by_role("button", name="vLLM").click()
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
        expect(result).to_contain_text("refused the key", timeout=FIRST_CALL_MS)

        key.fill(f" {KEY} ")
        key.press("Enter")
        expect(result).to_contain_text("Saved. Workflows still use the local model")
        expect(key).to_have_value("")
        assert len(provider.requests) == 1

        button(form, "Test connection").click()
        expect(result).to_contain_text("Hello there")
        assert provider.requests[-1]["model"] == "tiny"
    button(form, "Make it the default").click()
    expect(page.get_by_role("combobox", name="Default model")).to_have_value("hosted_vllm/tiny")

    page.reload()
    expect(page.get_by_role("combobox", name="Default model")).to_have_value("hosted_vllm/tiny")
    expect(form.get_by_label("Calls at once")).to_have_value("3")
    expect(page.get_by_role("button", name="vLLM")).to_contain_text("Key saved")
    assert "hosted_vllm/tiny" in str(received)
    assert KEY not in str(received) + server.output

    button(form, "Remove").click()
    expect(page.get_by_role("button", name="vLLM")).to_contain_text("Not set up")


def test_a_key_in_the_environment_is_offered_and_spent_only_when_asked(page, server, model):
    page.goto(f"{server.url}/settings")
    expect(page.get_by_text("WAYLINE_MODEL is set to openai/scripted")).to_be_visible()
    page.get_by_role("button", name="Key found in OPENAI_API_KEY").click()
    form = page.get_by_role("form", name="OpenAI")
    expect(form.get_by_label("Model to test")).to_have_value("scripted")
    assert model.requests == []
    button(form, "Test connection").click()
    expect(form.get_by_role("status")).to_contain_text("Connected.", timeout=FIRST_CALL_MS)
    assert len(model.requests) == 1


def test_a_price_is_added_and_removed(page, server):
    page.goto(f"{server.url}/settings")
    prices = page.get_by_role("region", name="Prices")
    prices.get_by_label("Model", exact=True).fill("ollama_chat/請求")
    prices.get_by_label("Input price").fill("1,500")
    prices.get_by_label("Output price").fill("$0.075")
    button(prices, "Add").click()
    expect(prices.get_by_role("status")).to_contain_text("with a point for decimals")
    prices.get_by_label("Input price").fill("1.5")
    button(prices, "Add").click()
    expect(prices.get_by_role("listitem")).to_have_text("ollama_chat/請求$1.50$0.075")
    button(prices, "Remove the price of ollama_chat/請求").click()
    expect(prices.get_by_role("listitem")).to_have_count(0)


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
    local = page.get_by_role("region", name="Local model")
    button(local, "Download").click()
    expect(local.get_by_role("progressbar")).to_be_visible()
    button(local, "Cancel").click()
    expect(local.get_by_role("progressbar")).to_have_count(0)
    empty_hub.answers.set()
    button(local, "Download").click()
    expect(local.get_by_role("status")).to_contain_text("Hugging Face has no no/such")

    Person(page, server).open(ASK).run(question="Why?")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("link", name="Add a key in Settings")).to_be_visible()
    button(dialog, "Download and run").click()
    expect(dialog.get_by_role("alert")).to_contain_text("Hugging Face has no no/such")
