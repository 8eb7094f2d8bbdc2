"""Which document a file on disk is, whatever else `kb add` is given."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import delete, update

from builder_app.knowledge.encoders import Encoder
from builder_app.store.tables.files import file_holders
from builder_app.store.tables.knowledge import documents
from builder_app.workspace import Workspace


@pytest.fixture
def add(wayline, monkeypatch):
    async def encode(self, model, texts, *others):
        add.embedded += texts
        return np.ones((len(texts), 2))

    def add(*arguments):
        _, added = wayline("kb", "add", "B", *arguments, "--json")
        return [(each["name"], each["outcome"]) for each in added]

    monkeypatch.setattr(Encoder, "_encode", encode)
    add.embedded = []
    for folder in ("hr", "it"):
        Path(folder).mkdir()
        Path(folder, "policy.md").write_text(folder)
    return add


def held():
    knowledge = Workspace().knowledge
    return {d.name: knowledge.chunks("B", d.name)[0].text for d in knowledge.documents("B")}


@pytest.mark.parametrize(
    "commands",
    [
        ["hr", "it"],
        ["hr it"],
        ["hr/policy.md it/policy.md", "it/../hr ./it/"],
    ],
)
def test_namesakes_in_two_folders_are_two_documents_and_each_is_updated(add, commands):
    for command in commands:
        add(*command.split())
    assert held() == {"hr/policy.md": "hr", "it/policy.md": "it"}
    Path("hr/policy.md").write_text("new")
    assert add("hr") == [("hr/policy.md", "replaced")]
    assert add("it/policy.md") == [("it/policy.md", "unchanged")]
    assert held() == {"hr/policy.md": "new", "it/policy.md": "it"}
    assert len(add.embedded) == 3


def test_a_namesake_is_kept_unless_it_has_moved_or_is_to_be_replaced(add, wayline):
    add("hr/policy.md")
    assert add("it/policy.md") == [("it/policy.md", "added")]
    assert "policy.md is another file, and was kept" in wayline.progress
    shutil.move("hr", "people")
    Path("people/policy.md").write_text("moved")
    assert add("people/policy.md") == [("policy.md", "replaced")]
    Path("policy.md").write_text("mine")
    assert add("policy.md", "--replace") == [("policy.md", "replaced")]
    assert held() == {"policy.md": "mine", "it/policy.md": "it"}


def test_a_document_from_before_files_were_kept_gets_its_file_at_no_cost(add, wayline):
    add("hr/policy.md")
    with Workspace().database.transaction() as connection:
        connection.execute(update(documents).values(origin=None))
        connection.execute(delete(file_holders))
    assert add("hr") == [("hr/policy.md", "renamed")]
    assert "It was policy.md." in wayline.progress
    (document,) = Workspace().knowledge.documents("B")
    assert document.has_file and document.origin and add.embedded == ["hr"]


def test_a_file_is_read_again_in_another_encoding(add):
    Path("a.txt").write_bytes("Пёс".encode("cp1251"))
    outcomes = [add("a.txt", "--encoding", name)[0][1] for name in ("cp1252", "cp1251", "cp1251")]
    assert (outcomes, held()) == (["added", "replaced", "unchanged"], {"a.txt": "Пёс"})
