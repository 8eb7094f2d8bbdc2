"""One tab's hold on a workflow: the template being edited, saved at every edit, with undo."""

from collections import deque
from collections.abc import Iterable

from builder_app.template.analysis import Analysis
from builder_app.template.check import check
from builder_app.template.edits import Edit, apply_edits
from builder_app.template.schema import Position, Template
from builder_app.workspace import StaleDraft, Workspace

UNDO_DEPTH = 200


class Draft:
    def __init__(self, workspace: Workspace, workflow_id: str) -> None:
        self.workspace = workspace
        workflow = workspace.workflows.get(workflow_id)
        self.id, self.revision = workflow.id, workflow.revision
        self.parted_from: str | None = None
        """The workflow that this was, until another tab saved over it and this became a copy."""
        self.past: deque[Template] = deque(maxlen=UNDO_DEPTH)
        self.future: list[Template] = []
        self._typing_in: object = None
        self._show(workflow.template)

    @property
    def template(self) -> Template:
        return self.analysis.template

    def is_current(self, workflow_id: str) -> bool:
        return (
            workflow_id == self.id
            and self.workspace.workflows.get(self.id).revision == self.revision
        )

    def edit(self, edits: Iterable[Edit], *, typing_in: object = None) -> None:
        self.replace(
            apply_edits(self.template, edits, self.workspace.catalogue), typing_in=typing_in
        )

    def replace(self, template: Template, *, typing_in: object = None) -> None:
        """One undo step; but successive changes with the same `typing_in` share one."""
        before = self.template
        # Compared as text, because the order of routes or fields is a change too.
        if template.model_dump_json() == before.model_dump_json():
            return
        self._save(template)
        if typing_in is None or typing_in != self._typing_in:
            self.past.append(before)
        self.future.clear()
        self._typing_in = typing_in

    def undo(self) -> None:
        if self.past:
            current, self._typing_in = self.template, None
            self._save(self.past[-1])
            self.past.pop()
            self.future.append(current)

    def redo(self) -> None:
        if self.future:
            current, self._typing_in = self.template, None
            self._save(self.future[-1])
            self.future.pop()
            self.past.append(current)

    def adopt_positions(self, positions: dict[str, Position]) -> None:
        """Where the canvas put nodes that had no place. Opening is no edit, so nothing is saved."""
        self._show(self.template.model_copy(update={"layout": positions | self.template.layout}))

    def _save(self, template: Template) -> None:
        try:
            saved = self.workspace.workflows.save(self.id, template, self.revision)
        except StaleDraft:
            template = template.model_copy(update={"name": f"{template.name} (conflicting copy)"})
            saved, self.parted_from = self.workspace.workflows.create(template), self.id
        self.id, self.revision = saved.id, saved.revision
        before = self.analysis
        self._show(template)
        self.workspace.pins.follow(self.id, before, self.analysis)

    def _show(self, template: Template) -> None:
        self.analysis = Analysis(template, self.workspace.catalogue)
        self.problems = check(self.analysis)
