"""`wayline serve` itself. These need the built frontend, though not a browser."""

import os
import socket
import subprocess
import sys
import time

import httpx
import pytest

from tests.serving import WAYLINE

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def refusal(server, *arguments):
    done = subprocess.run(
        [WAYLINE, *map(str, arguments)], env=server.environment, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    return " ".join(done.stderr.split())


@pytest.mark.skipif(os.name == "nt", reason="The stand-in browser is a script with a #! line.")
def test_it_opens_the_browser_on_a_page_that_answers_and_stops_quietly(start_server, tmp_path):
    browser, seen = tmp_path / "browser", tmp_path / "seen"
    browser.write_text(
        f"#!{sys.executable}\nimport httpx, pathlib, sys\n"
        "status = httpx.get(sys.argv[1], trust_env=False).status_code\n"
        f"pathlib.Path({str(seen)!r}).write_text(f'{{status}} {{sys.argv[1]}}')\n"
    )
    browser.chmod(0o755)
    server = start_server({"BROWSER": str(browser)}, flags=())
    while not (seen.exists() and seen.read_text()):
        time.sleep(0.05)
    assert seen.read_text() == f"200 {server.url}"
    assert server.stop() == 0
    assert server.output == f"Wayline is running at {server.url} (press Ctrl+C to stop)\n"


def test_a_second_start_points_at_the_first(server):
    assert f"already running at {server.url}" in refusal(server, "--port", server.port)


def test_a_port_held_by_another_program_is_named(server):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        message = refusal(server, "serve", "--port", port)
    assert f"Port {port} is in use by another program" in message
    assert "--port" in message


def test_it_will_not_listen_beyond_loopback(server):
    assert "no sign-in" in refusal(server, "serve", "--host", "0.0.0.0", "--port", 0)


def test_the_guard_covers_pages_and_the_websocket(server):
    def status(path, headers):
        with httpx.stream("GET", server.url + path, headers=headers, trust_env=False) as response:
            return response.status_code

    events = "/_event/?EIO=4&transport=websocket"
    assert status("/settings", {}) == 200
    assert status("/settings", {"Host": "other.example"}) == 403
    assert status(events, {**UPGRADE, "Origin": server.url}) == 101
    assert status(events, {**UPGRADE, "Origin": "http://other.example"}) == 403
