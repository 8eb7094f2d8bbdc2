"""What a kind of connection shows besides its form.

A panel's state subclasses ConnectionFormState, which keeps it for admins and gives it `name`,
`kind`, `is_saved` and `_show`. It is mounted again whenever the connection's settings change.
"""

from collections.abc import Callable

import reflex as rx

from builder_app.ui.connections.openapi.description import description_panel
from builder_app.ui.connections.openapi.operations import operations_panel
from builder_app.ui.connections.sample_database import sample_database_panel
from builder_app.ui.connections.sign_in import sign_in_panel

Panel = tuple[tuple[str, ...], Callable[[], rx.Component]]
"""The kinds that have it, and what draws it."""

ABOVE: list[Panel] = [
    (("openapi",), description_panel),
    (("web", "openapi", "mcp", "mail"), sign_in_panel),
    (("database",), sample_database_panel),
]
"""Also before the first save. `_fill` puts values into the form."""
BELOW: list[Panel] = [(("openapi",), operations_panel)]
"""Once the connection is saved."""
