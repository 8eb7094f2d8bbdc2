import os

import pytest

from builder_app.workspace import Workspace


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test sees a person's data folder, or can spend their keys."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL")) or name == "WAYLINE_MODEL":
            monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("WAYLINE_HOME", str(folder))
    return folder


@pytest.fixture
async def workspace(home):
    opened = Workspace(home)
    yield opened
    await opened.aclose()
