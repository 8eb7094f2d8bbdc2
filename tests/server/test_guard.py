import pytest
from starlette.testclient import TestClient
from starlette.websockets import WebSocket, WebSocketDisconnect

from builder_app.server.api import create_api
from builder_app.server.guard import Guard

OWN = "127.0.0.1:3100"

WELCOME = [
    {},
    {"origin": f"http://{OWN}"},
    {"host": "localhost:3100", "origin": "http://localhost:3100"},
    {"host": "LOCALHOST"},
    {"host": "[::1]:3100", "origin": "http://[::1]:3100"},
]
ELSEWHERE = [
    {"host": "other.example:3100"},
    {"host": "other.example:3100", "origin": "http://other.example:3100"},
    {"host": "localhost.other.example"},
    {"host": "127.0.0.1.other.example"},
    {"host": "other.example@127.0.0.1"},
    {"host": "0.0.0.0:3100"},
    {"host": ""},
    {"x-forwarded-for": "192.0.2.1"},
    {"x-forwarded-host": "other.example"},
    {"forwarded": "for=192.0.2.1"},
    {"via": "1.1 proxy"},
    {"x-real-ip": ""},
]
OTHER_SITES = [
    {"origin": "http://other.example"},
    {"origin": "http://127.0.0.1:3101"},
    {"origin": "null"},
    {"origin": ""},
    {"origin": f"http://{OWN}", "x-forwarded-proto": "https"},
]


@pytest.fixture
def client():
    api = create_api()

    @api.websocket("/socket")
    async def greet(socket: WebSocket):
        await socket.accept()
        await socket.send_text("hello")

    return TestClient(Guard(api), base_url=f"http://{OWN}")


@pytest.mark.parametrize("headers", WELCOME, ids=str)
def test_our_own_pages_and_local_programs_are_answered(client, headers):
    assert client.get("/api/runs", headers=headers).status_code == 404
    with client.websocket_connect(f"ws://{OWN}/socket", headers=dict(headers)) as socket:
        assert socket.receive_text() == "hello"


@pytest.mark.parametrize("headers", ELSEWHERE + OTHER_SITES, ids=str)
def test_other_hosts_and_proxies_must_sign_in_and_other_sites_are_refused(client, headers):
    is_other_site = headers in OTHER_SITES
    assert client.get("/api/runs", headers=headers).status_code == (403 if is_other_site else 401)
    assert client.get("/api/health", headers=headers).status_code == (403 if is_other_site else 200)
    connection = client.websocket_connect(f"ws://{OWN}/socket", headers=dict(headers))
    with pytest.raises(WebSocketDisconnect), connection:
        pass


def test_pages_cannot_be_framed_or_load_from_elsewhere(client):
    headers = client.get("/api/health").headers
    assert "frame-ancestors 'none'" in headers["content-security-policy"]
    assert "default-src 'none'" in headers["content-security-policy"]
    assert headers["x-content-type-options"] == "nosniff"


@pytest.mark.parametrize(("method", "path"), [("GET", "/api"), ("POST", "/api/no/such")])
def test_an_unknown_api_address_gets_json(client, method, path):
    response = client.request(method, path)
    assert response.status_code == 404
    assert response.json() == {"detail": f"There is no {method} {path}."}
