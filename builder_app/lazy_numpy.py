"""numpy, imported on first use, which saves a server that never searches 12 MB."""

from typing import TYPE_CHECKING

from builder_app.lazy import lazy_module

if TYPE_CHECKING:
    import numpy as np
else:
    np = lazy_module("numpy")

__all__ = ["np"]
