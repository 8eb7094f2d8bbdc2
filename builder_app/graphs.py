"""networkx, imported on first use, which saves a start 285 modules and 12 MB."""

from typing import TYPE_CHECKING

from builder_app.lazy import lazy_module

if TYPE_CHECKING:
    import networkx as nx
else:
    nx = lazy_module("networkx")

__all__ = ["nx"]
