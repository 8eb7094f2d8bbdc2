"""The inspector's Chat tab: a conversation with the draft."""

from builder_app.ui.chat.view import chat_tab

__all__ = ["chat_tab"]
