"""Keeps out what Reflex and uvicorn import and a server never uses. It takes 20 MB."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType, SimpleNamespace
from typing import cast

_STAND_INS = {
    # Socket.IO and uvicorn import these if they can. None makes an import fail.
    "aiohttp": None,
    "requests": None,
    "watchfiles": None,
    "websocket": None,
    # Reflex's Redis state manager is imported though it is off, and takes only these names.
    "redis": SimpleNamespace(ResponseError=Exception),
    "redis.asyncio": SimpleNamespace(Redis=object),
    # For Reflex's own command line.
    "rich.progress": SimpleNamespace(
        MofNCompleteColumn=object, Progress=object, TaskID=int, TimeElapsedColumn=object
    ),
    "rich.prompt": SimpleNamespace(Prompt=object),
    "rich.table": SimpleNamespace(Table=object),
}


@contextmanager
def without_unused_libraries() -> Iterator[None]:
    """Whatever imports one of those libraries afterwards gets the real one."""
    absent = {name: each for name, each in _STAND_INS.items() if name not in sys.modules}
    sys.modules.update(cast(dict[str, ModuleType], absent))
    try:
        yield
    finally:
        for name in absent:
            del sys.modules[name]
