import pytest

from builder_app.workspace import NotFound
from tests.samples import ECHO, ECHO_TEXT

pytestmark = pytest.mark.both_databases


def test_copies_keep_comments_and_get_names_of_their_own(workspace):
    first = workspace.library.duplicate(workspace.workflows.create(ECHO, f"# Hi\n{ECHO_TEXT}").id)
    second = workspace.library.duplicate(first.id)
    assert first.template.name == "Echo (copy)"
    assert second.text.startswith("# Hi\nname: Echo (copy 2)\n")


def test_restoring_keeps_the_draft_that_it_replaces_and_the_name(workspace):
    draft = workspace.workflows.create(ECHO, f"# Hi\n{ECHO_TEXT}")
    workspace.versions.name_draft(draft, "Good")
    workspace.workflows.save(draft.id, ECHO.model_copy(update={"name": "New", "model": "x"}), 1)
    restored = workspace.library.restore_version(draft.id, 1)
    assert restored.text == f"# Hi\n{ECHO_TEXT}".replace("Echo", "New")
    assert workspace.versions.find(draft.id, restored.template) == 1
    kept = workspace.versions.get(draft.id, 2)
    assert (kept.name, kept.template.model) == ("Before restoring version 1", "x")


def test_only_what_is_in_the_bin_can_be_erased(workspace):
    draft = workspace.workflows.create(ECHO)
    workspace.versions.keep(draft)
    with pytest.raises(NotFound):
        workspace.workflows.erase(draft.id)
    workspace.workflows.delete(draft.id)
    workspace.workflows.erase(draft.id)
    assert workspace.workflows.binned() == workspace.versions.list(draft.id) == []
