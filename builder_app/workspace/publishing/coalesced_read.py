"""Lets requests that arrive together share a read of the database, with no staleness.

A read starts once the event loop has run the tasks that were ready when it was first asked for.
So whoever shares it had made their request before the read, and could have been the one to make it.
"""

import asyncio
from collections.abc import Callable, Hashable
from functools import partial, wraps
from typing import TypeVar, TypeVarTuple

from builder_app.off_loop import on_database_thread, result_of

Arguments = TypeVarTuple("Arguments")
T = TypeVar("T")


def coalesced_read(read: Callable[[*Arguments], T]) -> Callable[[*Arguments], T]:
    """For callers inside `calls_database`. The whole of `read` runs on a thread."""
    unstarted: dict[Hashable, asyncio.Task[T]] = {}

    async def start(key: Hashable, *arguments: *Arguments) -> T:
        del unstarted[key]
        return await on_database_thread(partial(read, *arguments))

    @wraps(read)
    def shared(*arguments: *Arguments) -> T:
        if (key := (asyncio.get_running_loop(), *arguments)) not in unstarted:
            unstarted[key] = asyncio.create_task(start(key, *arguments))
        return result_of(unstarted[key])

    return shared
