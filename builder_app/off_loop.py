"""Keeps database calls off every event loop, with one synchronous store for all callers.

Two marks work together. A function marked `off_loop` runs on a thread, while the task that called
it waits as if at an `await` and the loop gets on with other tasks. A task can wait so from inside a
coroutine marked `calls_database`, through any depth of plain functions. greenback does that with a
greenlet, as SQLAlchemy's own asyncio support does. Anywhere else the call is an ordinary one.

So other tasks may run during a call to the store. Hold no `threading.Lock` across one.
"""

import asyncio
import contextvars
import inspect
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps
from typing import Any, TypeVar, cast

import greenback

THREADS = 16
"""Apart from asyncio's own, which look up host names and so must not all wait for a database."""

T = TypeVar("T")
Marked = TypeVar("Marked", bound=Callable[..., Any])

_threads = ThreadPoolExecutor(THREADS, "database")


def off_loop(marked: Marked) -> Marked:
    """For a function, or for each public method of a class that is no generator or coroutine."""
    if inspect.isclass(marked):
        for name, member in list(vars(marked).items()):
            if not name.startswith("_") and _is_plain_function(member):
                setattr(marked, name, off_loop(member))
        return cast(Marked, marked)

    @wraps(marked)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if not greenback.has_portal():
            return marked(*arguments, **keywords)
        return result_of(on_database_thread(partial(marked, *arguments, **keywords)))

    return cast(Marked, call)


def on_database_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    in_context = partial(contextvars.copy_context().run, work)
    return asyncio.get_running_loop().run_in_executor(_threads, in_context)


def calls_database(marked: Marked) -> Marked:
    """For a coroutine or an async generator. It covers all that this awaits, but no new task."""

    @wraps(marked)
    async def call(*arguments: Any, **keywords: Any) -> Any:
        return await greenback.with_portal_run(marked, *arguments, **keywords)

    @wraps(marked)
    async def iterate(*arguments: Any, **keywords: Any) -> AsyncIterator[Any]:
        items, end = marked(*arguments, **keywords), object()
        try:
            while (item := await greenback.with_portal_run(anext, items, end)) is not end:
                yield item
        finally:
            await greenback.with_portal_run(items.aclose)

    return cast(Marked, iterate if inspect.isasyncgenfunction(marked) else call)


async def let_task_call_database() -> None:
    """As `calls_database`, for the rest of a task that a framework has started."""
    await greenback.ensure_portal()


def result_of(future: asyncio.Future[T]) -> T:
    """Waits from a plain function, inside `calls_database`."""
    greenback.await_(_until_done(future))
    return future.result()


async def _until_done(future: asyncio.Future[Any]) -> None:
    """Plain code expects no CancelledError, so that is put off until the task next waits."""
    task, put_off = cast(asyncio.Task[Any], asyncio.current_task()), None
    while not future.done():
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError as cancelled:
            put_off = cancelled
    if put_off:
        task.get_loop().call_soon(_cancel_again, task, task.cancelling(), put_off)


def _cancel_again(task: asyncio.Task[Any], requests: int, first: asyncio.CancelledError) -> None:
    # An `asyncio.timeout` block that has been left meanwhile has taken its request back.
    if not task.done() and task.cancelling() >= requests:
        task.uncancel()
        task.cancel(*first.args)


def _is_plain_function(member: object) -> bool:
    kinds = (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)
    return inspect.isfunction(member) and not any(is_kind(member) for is_kind in kinds)
