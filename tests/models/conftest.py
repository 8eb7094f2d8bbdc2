import socket

import pytest


@pytest.fixture
def dead_address():
    """A port of ours that accepts no connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
