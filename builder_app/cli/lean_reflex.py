"""Imports Reflex without the libraries that it loads and a server never uses. They take 20 MB."""

import importlib
import sys
from types import ModuleType, SimpleNamespace
from typing import cast

_STAND_INS = {
    # Socket.IO imports these if it can. None makes an import fail.
    "aiohttp": None,
    "requests": None,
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


def import_reflex() -> None:
    """Whatever imports one of those libraries afterwards gets the real one."""
    absent = {name: each for name, each in _STAND_INS.items() if name not in sys.modules}
    sys.modules.update(cast(dict[str, ModuleType], absent))
    try:
        importlib.import_module("reflex.app")
    finally:
        for name in absent:
            del sys.modules[name]
