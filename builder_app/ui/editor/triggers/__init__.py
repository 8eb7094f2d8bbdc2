"""A trigger in the editor: the edits to its card, its inspector, Listen and its secret."""
