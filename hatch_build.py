"""Builds the frontend into the wheel, so that an installed copy needs no Node.js."""

import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class FrontendHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":  # A checkout builds its frontend when it starts.
            return
        sys.path.insert(0, self.root)
        from builder_app.frontend.workshop import Workshop

        bundle = Path(self.scratch.name) / "bundle"
        Workshop(Path(self.scratch.name) / "work").build(bundle)
        build_data["force_include"][str(bundle)] = "builder_app/_bundle"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
