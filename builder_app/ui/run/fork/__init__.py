"""The run panel's part in forks: making one, and the way from it to its origin and the draft."""

from builder_app.ui.run.fork.dialog import fork_dialog
from builder_app.ui.run.fork.state import ForkState
from builder_app.ui.run.fork.view import keep_offer, lineage, run_actions

__all__ = ["ForkState", "fork_dialog", "keep_offer", "lineage", "run_actions"]
