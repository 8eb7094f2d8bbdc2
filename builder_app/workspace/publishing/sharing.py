"""Lets requests that arrive together share a read of the database, with no staleness.

A result is forgotten as soon as the event loop has run the tasks that were ready when it was read.
So whoever shares it had made their request before the read, and could have been the one to make it.
"""

import asyncio
from collections.abc import Callable, Hashable
from functools import wraps
from typing import TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
T = TypeVar("T")


def shared_read(read: Callable[[*Arguments], T]) -> Callable[[*Arguments], T]:
    results: dict[Hashable, T] = {}

    @wraps(read)
    def shared(*arguments: *Arguments) -> T:
        loop = asyncio.get_running_loop()
        if (key := (loop, *arguments)) not in results:
            results[key] = read(*arguments)
            loop.call_soon(results.pop, key)
        return results[key]

    return shared
