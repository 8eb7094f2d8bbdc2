"""Chooses a connection that has just been set up, wherever a draft was waiting for one."""

from collections.abc import Iterator

from builder_app.template.analysis.connections import own_connections
from builder_app.template.edits.operations import SetSetting
from builder_app.template.problems import ConnectionUse
from builder_app.triggers import trigger_kinds
from builder_app.workspace import Workspace
from builder_app.workspace.workflows.draft import Draft


def choose_new_connection(space: Workspace, workflow: str, name: str, *, missing: str) -> None:
    """`missing` is the name that the draft had for it, or empty if it had none that suits."""
    draft, saved = Draft(space, workflow), space.setup.connections()

    def was_waiting(use: ConnectionUse) -> bool:
        if use.name in saved:
            is_lacking = not missing and use.tool not in saved[use.name].connection.tools
        else:
            is_lacking = use.name == missing
        return is_lacking and name in space.setup.connections_with(use.tool)

    draft.edit(
        SetSetting(node=node, path=(*within, *use.location), value=name)
        for node, within, use in _uses(draft)
        if was_waiting(use)
    )


def _uses(draft: Draft) -> Iterator[tuple[str | None, tuple[str, ...], ConnectionUse]]:
    """Each with its node, or else the way to its trigger. A sub-workflow's are its own."""
    for id, placed in draft.analysis.nodes.items():
        for _, use in own_connections(placed.kind, placed.node.settings, draft.analysis.catalogue):
            yield id, (), use
    for id, spec in draft.template.triggers.items():
        if kind := trigger_kinds().get(spec.kind):
            yield from ((None, ("triggers", id), use) for use in kind.connections(spec.settings))
