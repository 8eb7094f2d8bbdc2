"""Keeps the garbage collector away from imports, which make many objects and little garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected(*, for_good: bool = False) -> Iterator[None]:
    """A full collection stops every thread, and a large import would cause several long ones.

    `for_good` leaves all that exists by then out of every later collection too, and so does each
    block after it. That is for our own server to choose, and not for a program that imports us.
    """
    was_enabled, stays_frozen = gc.isenabled(), for_good or gc.get_freeze_count()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if not stays_frozen:
            gc.unfreeze()  # Into the oldest generation, which is seldom collected.
        if was_enabled:
            gc.enable()
