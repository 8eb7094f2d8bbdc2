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
REFUSED = [
    {"host": "other.example:3100"},
    {"host": "other.example:3100", "origin": "http://other.example:3100"},
    {"host": "localhost.other.example"},
    {"host": "127.0.0.1.other.example"},
    {"host": "other.example@127.0.0.1"},
    {"host": "0.0.0.0:3100"},
    {"host": ""},
    {"origin": "http://other.example"},
    {"origin": "http://127.0.0.1:3101"},
    {"origin": "null"},
    {"origin": ""},
    {"x-forwarded-for": "192.0.2.1"},
    {"x-forwarded-host": "other.example"},
    {"forwarded": "for=192.0.2.1"},
    {"via": "1.1 proxy"},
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
    assert client.get("/api/health", headers=headers).json() == {"app": "wayline"}
    with client.websocket_connect(f"ws://{OWN}/socket", headers=dict(headers)) as socket:
        assert socket.receive_text() == "hello"


@pytest.mark.parametrize("headers", REFUSED, ids=str)
def test_other_hosts_sites_and_proxies_are_refused(client, headers):
    response = client.get("/api/health", headers=headers)
    assert response.status_code == 403
    assert response.json()["detail"].startswith("Wayline ")
    connection = client.websocket_connect(f"ws://{OWN}/socket", headers=dict(headers))
    with pytest.raises(WebSocketDisconnect), connection:
        pass


def test_pages_cannot_be_framed_or_load_from_elsewhere(client):
    headers = client.get("/api/health").headers
    assert "frame-ancestors 'none'" in headers["content-security-policy"]
    assert "default-src 'self'" in headers["content-security-policy"]
    assert headers["x-content-type-options"] == "nosniff"


@pytest.mark.parametrize(("method", "path"), [("GET", "/api"), ("POST", "/api/no/such")])
def test_an_unknown_api_address_gets_json(client, method, path):
    response = client.request(method, path)
    assert response.status_code == 404
    assert response.json() == {"detail": f"There is no {method} {path}."}
