"""The Inbox: the open questions of all runs, to be answered in one place."""

import reflex as rx

from builder_app.ui.inbox.state import InboxState
from builder_app.ui.inbox.view import inbox_page


def register(app: rx.App) -> None:
    app.add_page(inbox_page, "/inbox", title="Inbox · Wayline", on_load=InboxState.refresh)
