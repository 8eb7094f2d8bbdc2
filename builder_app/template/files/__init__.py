"""Templates as YAML and JSON files."""

from typing import TYPE_CHECKING

from builder_app.lazy import lazy_module

# These load two YAML libraries, which a server's start does not need.
if not TYPE_CHECKING:
    patching = lazy_module(f"{__name__}.patching")
    yaml_reader = lazy_module(f"{__name__}.yaml_reader")
    yaml_writer = lazy_module(f"{__name__}.yaml_writer")
