"""Public: a scripted model, for testing workflows without a provider."""

from builder_app.testing.script import Reply, Request
from builder_app.testing.server import ScriptedModel

__all__ = ["Reply", "Request", "ScriptedModel"]
