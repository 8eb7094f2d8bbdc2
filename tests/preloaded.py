"""What `tests.warm` loads once. Reflex is left out, since it reads its settings as it loads."""

import builder_app.cli
import builder_app.server.api
from builder_app.models.library import litellm

litellm()
litellm.cache_clear()  # Each child has an environment of its own to prepare.

__all__ = ["builder_app"]
