"""Sends a query to a worker process, a few at a time."""

import asyncio
from typing import Any
from weakref import WeakKeyDictionary

from builder_app.services import ToolError
from builder_app.tools.workers.pool import WorkerPool
from builder_app.values.wording import duration

DEFAULT_SECONDS = 60
MAX_PROCESSES = 2
MAX_RESULT_BYTES = 50_000_000

workers = WorkerPool(
    "The query's process", f"{__package__}.worker", str(MAX_RESULT_BYTES), kept_up_to=1_000_000
)
_slots = WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore]()


async def run_query(job: dict[str, Any], seconds: float | None) -> tuple[list[Any], list[str]]:
    """The records and the notes. `job` has the arguments of `database.answer`. Raises ToolError."""
    seconds = seconds or DEFAULT_SECONDS
    late = (
        f"The query ran for over {duration(seconds)}. Raise the node's timeout if it needs longer."
    )
    async with _slots.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(MAX_PROCESSES)):
        ending = await workers.run(job, seconds, late)
    if ending.error:
        raise ToolError(ending.error)
    names, columns = ending.returned["names"], ending.returned["columns"]
    rows = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    return rows, ending.returned["notes"]
