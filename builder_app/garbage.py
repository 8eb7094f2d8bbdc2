"""Keeps the garbage collector and the allocator from work that frees nothing, as in imports."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_LARGE_BLOCK_BYTES = 16_000_000

_was_frozen = False


@contextmanager
def collector_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def collected_every(objects: int) -> Iterator[None]:
    """Collects after this many new objects, in place of Python's 700, and skips the older ones."""
    usual = gc.get_threshold()
    _age_all(stays_frozen=_has_frozen_objects())
    gc.set_threshold(objects, 3, 3)
    try:
        yield
    finally:
        _age_all(stays_frozen=_has_frozen_objects())  # Or the next object would set one off.
        gc.set_threshold(*usual)


@contextmanager
def uncollected(*, for_good: bool = False) -> Iterator[None]:
    """A full collection stops every thread, and a large import would cause several long ones.

    `for_good` also exempts every object that exists by then from later collections, as does each
    later use of this block. Only Wayline's own server should ask for that, never a program that
    imports it.
    """
    stays_frozen = for_good or _has_frozen_objects()
    with collector_paused():
        try:
            yield
        finally:
            _age_all(stays_frozen=stays_frozen)


@cache
def reuse_large_blocks() -> None:
    """Raises glibc's mmap threshold, once and for the whole process, by freeing a large block.

    glibc maps new pages for any block larger than all that it has freed, and a text that grows is
    such a block at every append.
    """
    bytes(_LARGE_BLOCK_BYTES)


def _age_all(*, stays_frozen: bool) -> None:
    gc.freeze()
    if not stays_frozen:
        gc.unfreeze()  # Into the oldest generation, which is seldom collected.


def _has_frozen_objects() -> bool:
    """A yes is remembered, since Python counts them by visiting every one."""
    global _was_frozen
    _was_frozen = _was_frozen or bool(gc.get_freeze_count())
    return _was_frozen
