"""Runs code in Monty, an interpreter that has no way to files, the network or the environment."""

from importlib.resources import files
from typing import Any

from pydantic_monty import (
    AsyncMonty,
    CollectString,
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

_PRELUDE = files(__package__).joinpath("prelude.py").read_text(encoding="utf-8")
_USERS_FEED = "<python-input-1>"


async def run(code: str, args: dict[str, Any], seconds: float) -> Ending:
    limits = ResourceLimits(
        max_feed_duration_secs=seconds, max_total_sleep_secs=seconds, max_memory=MAX_MEMORY_BYTES
    )
    printed, mended = CollectString(MAX_PRINTED_BYTES), with_mended_sub(code)
    call = "_plain(await main(**_args))" if is_async(code) else "_plain(main(**_args))"
    try:
        # A worker starts in milliseconds, so none is kept, and no run meets what another left.
        async with (
            AsyncMonty(max_processes=1, request_timeout=seconds + GRACE_SECONDS) as pool,
            pool.checkout(limits=limits) as session,
        ):
            await session.feed_run(_PRELUDE)
            returned = await session.feed_run(
                f"{mended}\n{call}", inputs={"_args": args}, print_callback=printed
            )
    except MontyError as error:
        frames = (
            error.traceback() if isinstance(error, MontyRuntimeError | MontySyntaxError) else []
        )
        lines = (frame.line for frame in frames if frame.filename == _USERS_FEED)
        written = tuple(line for line in lines if line <= mended.count("\n") + 1)
        return Ending(printed.output, error=_explained(error, seconds), lines=written)
    return Ending(printed.output, returned)


def _explained(error: MontyError, seconds: float) -> str:
    if isinstance(error, MontyCrashedError):
        return out_of_time(seconds) if error.timed_out else f"The sandbox stopped: {error}"
    match error.exception():
        case TimeoutError() if "limit exceeded" in str(error):
            return out_of_time(seconds)
        case MemoryError() if str(error).endswith(f"> {MAX_PRINTED_BYTES} bytes"):
            return TOO_MUCH_PRINTED
        case MemoryError():
            return f"The code needs more than {MAX_MEMORY_BYTES // 1_000_000} MB of memory."
        case PermissionError():
            return f"{error}. The sandbox has no files: pass what it needs as an argument."
        case _:
            return str(error)
