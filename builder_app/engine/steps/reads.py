"""What a step reads, and the fingerprint by which its result may be reused."""

import hashlib
from functools import cached_property
from typing import Any

from pydantic_core import to_json

from builder_app.engine.compiler import PlannedNode
from builder_app.engine.frame import Frame
from builder_app.template.expressions.expression import MISSING, Values, look_up, up_to_file
from builder_app.template.expressions.syntax import format_path
from builder_app.template.roles import ReadsOwnPast, StartsRun, has_role
from builder_app.trace.events import BY_PIECES
from builder_app.trace.run import Run
from builder_app.values.sharing import is_large

MOST_HASHED_WHOLE = 16_000
"""Bytes. More than this is fingerprinted by its pieces, whose hashes are known."""


class Reads:
    def __init__(self, run: Run, node: PlannedNode, frame: Frame, values: Values) -> None:
        self._run, self._node, self._frame = run, node, frame
        paths = node.paths
        if node.rows:
            cut = ((name, path, up_to_file(path, values)) for name, path in paths.items())
            paths = {name if read == path else format_path(read): read for name, path, read in cut}
        self._whole = {
            name: value
            for name, path in paths.items()
            if (value := look_up(path, values)) is not MISSING
        }
        self.parts = self._narrowed(values) if node.subscripted else self._whole
        """By reference, but for missing ones. `rows[i].name` is there as `rows[7].name`."""
        self.fingerprint = "" if node.body else self._fingerprint()
        """Empty for a container, whose result also depends on what its own nodes read."""

    def gave(self, fingerprint: str) -> bool:
        """Whether a step with that fingerprint had these settings and read these values."""
        if self.fingerprint.startswith(BY_PIECES) and not fingerprint.startswith(BY_PIECES):
            return fingerprint == self._of_whole_values  # As runs of version 0.1.0 have it.
        return bool(fingerprint) and fingerprint == self.fingerprint

    def _narrowed(self, values: Values) -> dict[str, Any]:
        parts: dict[str, Any] = {}
        for name, value in self._whole.items():
            if references := self._node.subscripted.get(name):
                paths = (reference.path_read(values) for reference in references)
                parts |= {format_path(path): look_up(path, values) for path in paths}
            else:
                parts[name] = value
        return parts

    def _fingerprint(self) -> str:
        depends_on = self._depends_on(self.parts)
        piece = self._run.pool.pack(depends_on, is_final=True) if is_large(depends_on) else None
        if piece and piece.size > MOST_HASHED_WHOLE:
            return BY_PIECES + self._digest(piece.hash)
        return (BY_PIECES if self._node.subscripted else "") + self._digest(depends_on)

    @cached_property
    def _of_whole_values(self) -> str:
        return self._digest(self._depends_on(self._whole))

    def _depends_on(self, reads: dict[str, Any]) -> list[Any]:
        run, node, nesting = self._run, self._node, self._frame.nesting
        past = self._frame.earlier.get(node.id) if has_role(node.kind, ReadsOwnPast) else None
        return [
            reads,
            ((nesting and nesting.model) or run.model) if node.may_use_default_model else None,
            (nesting.inner.inputs if nesting else run.inputs)
            if has_role(node.kind, StartsRun)
            else None,
            past and past.output,
            run.chat if node.runs_workflows else None,
        ]

    def _digest(self, value: Any) -> str:
        return hashlib.sha256(self._node.digest + to_json(value)).hexdigest()[:32]
