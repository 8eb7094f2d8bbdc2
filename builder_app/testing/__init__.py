"""Public: a scripted model and recorded runs, for testing workflows without a provider."""

from builder_app.testing.replaying import replay
from builder_app.testing.script import Reply, Request
from builder_app.testing.server import ScriptedModel
from builder_app.trace.graph import path_of

__all__ = ["Reply", "Request", "ScriptedModel", "path_of", "replay"]
