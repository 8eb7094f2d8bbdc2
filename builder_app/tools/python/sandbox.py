"""Runs code in Monty, an interpreter that has no way to files, the network or the environment."""

import asyncio
from importlib.resources import files
from typing import Any

from pydantic_monty import (
    AsyncMonty,
    MontyCrashedError,
    MontyError,
    MontyRuntimeError,
    MontySyntaxError,
    ResourceLimits,
)

from builder_app.tools.python.running import (
    MAX_PRINTED_BYTES,
    TOO_MUCH_PRINTED,
    Ending,
    out_of_time,
)
from builder_app.tools.python.source import is_async, with_mended_sub

MAX_MEMORY_BYTES = 256_000_000
GRACE_SECONDS = 2
"""After which a worker that has not stopped itself is killed."""

_PRELUDE = files("builder_app.tools.python").joinpath("prelude.py").read_text(encoding="utf-8")
_USERS_FEED = "<python-input-1>"


class _Printed:
    """Monty's own collector has a limit too, but lets the code run on until its time is up."""

    brake: asyncio.Timeout

    def __init__(self) -> None:
        self.output = ""

    def __call__(self, stream: str, text: str) -> None:
        if len(self.output) <= MAX_PRINTED_BYTES:
            self.output += text
            if len(self.output) > MAX_PRINTED_BYTES:
                self.brake.reschedule(0)


async def run(code: str, args: dict[str, Any], seconds: float) -> Ending:
    limits = ResourceLimits(
        max_feed_duration_secs=seconds, max_total_sleep_secs=seconds, max_memory=MAX_MEMORY_BYTES
    )
    printed, mended = _Printed(), with_mended_sub(code)
    call = "_plain(await main(**_args))" if is_async(code) else "_plain(main(**_args))"
    try:
        # A worker starts in milliseconds, so none is kept, and no run meets what another left.
        async with (
            AsyncMonty(max_processes=1, request_timeout=seconds + GRACE_SECONDS) as pool,
            pool.checkout(limits=limits) as session,
            asyncio.timeout(None) as printed.brake,
        ):
            await session.feed_run(_PRELUDE)
            returned = await session.feed_run(
                f"{mended}\n{call}", inputs={"_args": args}, print_callback=printed
            )
    except TimeoutError:
        return Ending(printed.output, error=TOO_MUCH_PRINTED)
    except MontyError as error:
        frames = (
            error.traceback() if isinstance(error, MontyRuntimeError | MontySyntaxError) else []
        )
        lines = (frame.line for frame in frames if frame.filename == _USERS_FEED)
        written = tuple(line for line in lines if line <= mended.count("\n") + 1)
        return Ending(printed.output, error=_explained(error, seconds), lines=written)
    is_too_much = len(printed.output) > MAX_PRINTED_BYTES
    return Ending(printed.output, returned, TOO_MUCH_PRINTED if is_too_much else None)


def _explained(error: MontyError, seconds: float) -> str:
    if isinstance(error, MontyCrashedError):
        return out_of_time(seconds) if error.timed_out else f"The sandbox stopped: {error}"
    match error.exception():
        case TimeoutError() if "limit exceeded" in str(error):
            return out_of_time(seconds)
        case MemoryError():
            return f"The code needs more than {MAX_MEMORY_BYTES // 1_000_000} MB of memory."
        case PermissionError():
            return f"{error}. The sandbox has no files: pass what it needs as an argument."
        case _:
            return str(error)
