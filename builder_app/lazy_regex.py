"""The `regex` library, which knows Unicode's scripts, imported on first use."""

from typing import TYPE_CHECKING

from builder_app.lazy import lazy_module

if TYPE_CHECKING:
    import regex
else:
    regex = lazy_module("regex")

__all__ = ["regex"]
