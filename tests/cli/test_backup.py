import asyncio
import shutil
from pathlib import Path
from unittest.mock import ANY

import pytest
from sqlalchemy import select

from builder_app.records.runs import RunFilter
from builder_app.services import KnowledgeQuery
from builder_app.store.accounts.people import People
from builder_app.store.tables import whole_schema
from builder_app.workspace import Workspace, backups, current
from builder_app.workspace.publishing.admission import ChatRequest
from tests.samples import ECHO
from tests.server.published.samples import GREET, REVIEW, publish
from tests.triggers.support import DAILY, with_triggers


def rows(database):
    with database.transaction() as connection:
        return {
            table.name: sorted(map(tuple, connection.execute(select(table))), key=repr)
            for table in whole_schema().sorted_tables
        }


async def fill(home):
    space = Workspace(home)
    saved = space.workflows.create(ECHO).id
    for text in ("請求書\0 " * 2000, "second"):
        await space.runs.wait(await space.runs.start(ECHO, {"text": text}, workflow=saved))
    space.secrets.set("TOKEN", "hunter2-hunter2")
    before = rows(space.database)
    await space.aclose()
    return before


async def use(home):
    space = Workspace(home)
    await space.runs.wait(await space.runs.start(ECHO, {"text": "請求"}))
    found = space.history.find(RunFilter(text="請求"), None)
    texts = [space.runs.get(run.id).outputs["text"] for run in found]
    secrets = space.secrets.values()
    await space.aclose()
    return texts, secrets


@pytest.mark.both_databases
def test_a_workspace_moves_to_the_other_kind_of_database(
    wayline, home, tmp_path, monkeypatch, database_kind, postgres
):
    before = asyncio.run(fill(home))
    assert wayline("backup", "all.db") == (
        0,
        "Saved 1 workflow, 2 runs and 0 knowledge bases in all.db.\n",
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["all.db", "echo.yaml"]
    assert b"hunter2" not in (saved := Path("all.db").read_bytes())
    assert [wayline(command, "all.db")[0] for command in ("backup", "restore")] == [2, 2]

    monkeypatch.setenv("WAYLINE_HOME", str(new := tmp_path / "new"))
    monkeypatch.setenv("WAYLINE_DATABASE_URL", postgres.new_database("template0"))
    if database_kind == "postgres":
        monkeypatch.delenv("WAYLINE_DATABASE_URL")
    assert wayline("restore", "all.db")[0] == 0
    assert rows(current().database) == before
    assert Path("all.db").read_bytes() == saved
    assert asyncio.run(use(new)) == (["請求", "請求書\0 " * 2000], {})
    shutil.copy(home / "secret.key", new)
    assert asyncio.run(use(new))[1] == {"TOKEN": "hunter2-hunter2"}


async def test_what_a_team_serves_works_on_after_a_move_to_postgres(
    workspace, tmp_path, monkeypatch, postgres
):
    greet, old = publish(workspace, with_triggers(GREET, DAILY)), workspace.publishing
    publish(workspace, REVIEW)
    key, hello = old.keys.create("ours", greet), ChatRequest("Ann", {})
    said = await old.admission.start_turn(old.releases.named("greet"), hello, "page", "once")
    asked = await old.admission.start(old.releases.named("review"), {"draft": [1]}, "rest")
    await asyncio.gather(workspace.runs.wait(said.run), workspace.runs.wait(asked.run))
    people = People(workspace.database)
    people.accept(people.invite("ann@example.com", "admin"), "ann@example.com", "hash")
    session = people.open_session("ann@example.com")
    await workspace.knowledge.create("Notes")
    await workspace.knowledge.add("Notes", "pets.txt", b"Dogs must stay on a lead.")
    backups.back_up(workspace, file := tmp_path / "all.db")

    keyless = Workspace(tmp_path)
    assert not backups.restore(keyless, file).has_its_key
    await keyless.aclose()
    monkeypatch.setenv("WAYLINE_DATABASE_URL", postgres.new_database())
    moved = Workspace(workspace.home)
    assert backups.restore(moved, file).has_its_key
    new = moved.publishing
    # Its schedule is paused, and it tells nobody of its question.
    changed = {"sessions": [], "triggers": ANY, "questions": [ANY]}
    assert rows(moved.database) == rows(workspace.database) | changed
    assert moved.triggers.statuses(greet)["daily"].state == "paused"
    assert moved.inbox.list() == workspace.inbox.list()
    assert new.keys.check(key).workflow == greet
    assert (
        await new.admission.start_turn(new.releases.named("greet"), hello, "page", "once")
    ).run == said.run
    assert [question.run for question in moved.inbox.list()] == [asked.run]
    assert not moved.team.person_in(session)
    found = await moved.knowledge.search(KnowledgeQuery("Notes", "May I bring my puppy?"))
    assert [passage.citation for passage in found.passages] == ["pets.txt"]
    (document,) = moved.knowledge.documents("Notes")
    assert moved.files.contents(document.digest) == b"Dogs must stay on a lead."
    await moved.aclose()


def test_what_is_no_whole_backup_restores_nothing(wayline, home, tmp_path, monkeypatch):
    asyncio.run(fill(home))
    wayline("backup", "all.db")
    whole = Path("all.db").read_bytes()
    monkeypatch.setenv("WAYLINE_HOME", str(tmp_path / "new"))
    holed = whole[:-12_288] + bytes(4_096) + whole[-8_192:]
    damaged = {"half": whole[: len(whole) // 2], "cut": whole[:-10], "holed": holed}
    for name, data in (damaged | {"empty": b"", "text": b"a,b\n"}).items():
        Path(name).write_bytes(data)
        assert wayline("restore", name)[0] == 2
    assert wayline("restore", "absent")[0] == wayline("backup", "absent/all.db")[0] == 2
    assert not any(rows(current().database).values())
