"""Shows how one template differs from another, on a canvas and in a list.

A page keeps `changes(before, after, catalogue)` in its state, and hands that to the two components.
"""

from builder_app.ui.changes.account import Changes, changes
from builder_app.ui.changes.view import changes_canvas, changes_list

__all__ = ["Changes", "changes", "changes_canvas", "changes_list"]
