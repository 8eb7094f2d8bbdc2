"""Fetching a local model, from a hub on loopback."""

import asyncio
import json
import threading
from contextlib import suppress

import pytest

from builder_app.services import ModelError
from tests.models.support import gateway_with
from tests.servers import Handler, answered_by, eventually

MODEL = "local/acme/tiny/q4/tiny.gguf"
WEIGHTS = b"GGUF" * 50_000
FILES = {
    "/acme/tiny/resolve/main/q4/tiny.gguf": WEIGHTS,
    "/acme/tiny/resolve/main/config.json": json.dumps({"model_type": "gpt2"}).encode(),
}


class Hub(Handler):
    def do_HEAD(self):
        self.server.asked.add(self.path)
        if self.path not in FILES:
            self.send_error(404 if self.path.startswith("/acme/tiny/") else 401)
            return
        self.send_response(200)
        self.send_header("ETag", f'"{len(FILES[self.path])}"')
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("Content-Length", str(len(FILES[self.path])))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        if self.path in FILES:
            self.server.downloads.append(self.path)
            self.server.may_send.wait()
            with suppress(OSError):
                self.wfile.write(FILES[self.path])


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with answered_by(Hub) as server:
        server.asked, server.downloads, server.may_send = set(), [], threading.Event()
        server.may_send.set()
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("WAYLINE_CACHE", str(tmp_path / "cache"))
        yield server
        server.may_send.set()


async def test_one_download_serves_all_who_want_it_and_is_kept(hub, tmp_path):
    hub.may_send.clear()
    ours, theirs = gateway_with().local, gateway_with().local
    first, second, third = [], [], []
    waiting = [asyncio.create_task(ours.prepare(MODEL, each.append)) for each in (first, second)]
    await eventually(lambda: hub.downloads)
    waiting.append(asyncio.create_task(theirs.prepare(MODEL, third.append)))
    await eventually(lambda: third)
    assert third[0].stage == "Waiting for another download"
    assert not ours.is_ready(MODEL)

    waiting.pop(0).cancel()
    hub.may_send.set()
    await asyncio.gather(*waiting)
    await gateway_with().local.prepare(MODEL, pytest.fail)

    assert len(hub.downloads) == 1
    assert hub.asked == set(hub.downloads)  # No telemetry, and no check for a newer version.
    assert (second[-1].stage, second[-1].done) == ("Downloading", len(WEIGHTS))
    [kept] = (tmp_path / "cache").rglob("*.gguf")
    assert kept.read_bytes() == WEIGHTS


async def test_a_cancelled_download_leaves_no_half_model_and_can_be_started_again(hub):
    hub.may_send.clear()
    local = gateway_with().local
    downloading = asyncio.create_task(local.prepare(MODEL, lambda progress: None))
    await eventually(lambda: hub.downloads)
    downloading.cancel()
    await asyncio.wait([downloading])
    assert not local.is_ready(MODEL)

    again = asyncio.create_task(local.prepare(MODEL, lambda progress: None))
    await eventually(lambda: len(hub.downloads) == 2)
    hub.may_send.set()
    await again
    assert local.is_ready(MODEL)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("local/acme/private/x.gguf", "has no acme/private that you may download"),
        ("local/acme/tiny", "cannot be converted"),
        ("local/missing.gguf", "There is no file missing.gguf"),
        ("local/acme/tiny/../../x.gguf", "There is no file"),
        ("local/llama3", "is not a local model"),
    ],
)
async def test_a_model_that_cannot_be_had_is_explained(hub, model, words):
    with pytest.raises(ModelError, match=words):
        await gateway_with().test(model)


async def test_a_download_without_a_network_is_explained(hub, monkeypatch, dead_address):
    monkeypatch.setenv("HF_ENDPOINT", dead_address)
    with pytest.raises(ModelError, match=r"could not be downloaded .* Check your connection"):
        await gateway_with().test("local")


async def test_a_cache_that_cannot_be_written_is_explained(hub, tmp_path):
    (tmp_path / "cache").write_text("A file is in the way.")
    with pytest.raises(ModelError, match=r"cannot be saved in .* set WAYLINE_CACHE"):
        await gateway_with().test(MODEL)
