import json

import pytest

from builder_app.models.settings import ModelSettings
from tests.servers import Handler, answered_by

TOPICS = ("cat", "dog", "fish")


class Provider(Handler):
    """Embeds a text as its counts of three words, and ranks the shortest text first."""

    def do_POST(self):
        sent = json.loads(self.body())
        self.server.requests.append(sent)
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        if status != 200:
            reply = {"error": {"message": "Not now"}}
        elif "documents" in sent:
            scores = enumerate(1 / len(text) for text in sent["documents"])
            reply = {"id": "1", "results": [{"index": n, "relevance_score": s} for n, s in scores]}
        else:
            vectors = ([0.1, *map(text.count, self.server.topics)] for text in sent["input"])
            data = [
                {"object": "embedding", "index": n, "embedding": v} for n, v in enumerate(vectors)
            ]
            usage = {"prompt_tokens": 7, "total_tokens": 7}
            reply = {"object": "list", "model": sent["model"], "data": data[::-1], "usage": usage}
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def hosted(workspace):
    """Stands for OpenAI and for a vLLM server. `statuses` are those of the next replies."""
    with answered_by(Provider) as server:
        server.requests, server.statuses, server.topics = [], [], TOPICS
        access = {"api_key": "test-key", "api_base": f"{server.url}/v1"}
        workspace.settings.save(ModelSettings(providers={"openai": access, "hosted_vllm": access}))
        yield server
