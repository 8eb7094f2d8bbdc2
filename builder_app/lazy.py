"""For a large library or service that many files name and few processes use."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any


class _Lazy:
    def __init__(self, get: Callable[[], object]) -> None:
        self._get = get

    def __getattr__(self, member: str) -> Any:
        return getattr(self._get(), member)


def lazy(get: Callable[[], object]) -> Any:
    """Stands for what `get` gives, and calls it only when a member is read."""
    return _Lazy(get)


def lazy_module(name: str) -> Any:
    """importlib's LazyLoader is not safe for threads before Python 3.12."""
    return lazy(partial(import_module, name))
