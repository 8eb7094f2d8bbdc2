import pytest

from builder_app.testing import ScriptedModel


@pytest.fixture(scope="session")
def echo():
    with ScriptedModel("") as model:
        yield model


@pytest.fixture
def provider(echo, monkeypatch):
    for name, value in (echo.env | {"WAYLINE_MODEL": "openai/scripted"}).items():
        monkeypatch.setenv(name, value)
    echo.script(lambda request: f"re {request.prompt}")
    echo.requests.clear()
    return echo
