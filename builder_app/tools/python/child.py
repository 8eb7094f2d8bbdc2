"""The program that `cpython.py` starts. It imports nothing of Wayline's, so as to start quickly."""

import json
import sys
import traceback
from collections.abc import Coroutine, Iterable
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any

FILE_NAME = "<code>"
MAX_MEMORY_BYTES = 2_000_000_000


def as_json(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return str(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes | bytearray):
        return list(value)
    raise TypeError(f"a {type(value).__name__} is not JSON data")


def _call(code: str, args: dict[str, Any]) -> Any:
    scope: dict[str, Any] = {"__name__": "__main__"}
    exec(compile(code, FILE_NAME, "exec"), scope)
    returned = scope["main"](**args)
    if isinstance(returned, Coroutine):
        import asyncio

        return asyncio.run(returned)
    return returned


def _report() -> str:
    try:
        return json.dumps({"returned": _call(**json.load(sys.stdin))}, default=as_json)
    except BaseException as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == FILE_NAME]
        return json.dumps({"error": f"{type(error).__name__}: {error}", "lines": lines})


if __name__ == "__main__":
    if sys.platform == "linux":  # Other systems do not enforce it.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    Path(sys.argv[1]).write_text(_report(), encoding="utf-8")
