"""Takes the prompts and models that were changed to make a fork into its workflow's draft."""

from builder_app.records.errors import NotFound
from builder_app.records.workflows import Workflow
from builder_app.template.edits.operations import Edit, apply_edits
from builder_app.template.problems import Refusal
from builder_app.template.schema import Template
from builder_app.trace.run import Run
from builder_app.workspace import Workspace
from builder_app.workspace.forks.editable import setting_edit


def draft_of(workspace: Workspace, run: str) -> Workflow | None:
    """None for a run of a file, or of a workflow that has been deleted."""
    workflow = workspace.runs.summary(run).workflow
    try:
        return workspace.workflows.get(workflow) if workflow else None
    except NotFound:
        return None


def keepable(fork: Run, draft: Template) -> dict[tuple[str, str], bool]:
    """For each changed (node, setting) whose node the draft has: whether it is applied already."""
    tried, drafted = ({id: node for id, node, _ in each.walk()} for each in (fork.template, draft))
    return {
        (id, name): drafted[id].settings.get(name) == tried[id].settings.get(name)
        for id, name in (fork.forked_from.changed if fork.forked_from else ())
        if id in drafted and drafted[id].kind == tried[id].kind
    }


def edits_to_keep(fork: Run, draft: Template) -> list[Edit]:
    tried = {id: node.settings for id, node, _ in fork.template.walk()}
    return [
        setting_edit(id, name, tried[id].get(name))
        for (id, name), is_kept in keepable(fork, draft).items()
        if not is_kept
    ]


def keep(workspace: Workspace, fork: Run) -> None:
    """The draft as it was becomes a version, since outside the editor there is no undo."""
    if not (draft := draft_of(workspace, fork.id)):
        raise Refusal("This run has no saved workflow to keep its changes in.")
    if edits := edits_to_keep(fork, draft.template):
        edited = apply_edits(draft.template, edits, workspace.catalogue)
        draft.ensure_readable()
        workspace.workflows.keep_as_version(draft, "Before keeping a fork's changes")
        changed = workspace.workflows.save(draft.id, edited, draft.revision)
        workspace.workflows.keep_as_version(changed, "With a fork's changes")
