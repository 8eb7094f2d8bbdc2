import asyncio

import pytest

from builder_app.knowledge.adding import Adder
from builder_app.records.errors import NotFound
from builder_app.values.files import hash_of
from builder_app.workspace import Workspace
from tests.knowledge.test_bases import HOSTED, filled


async def settled(workspace):
    """The outcome of each upload that is still listed, once none is on its way."""
    base = workspace.knowledge.get("Notes")
    while not all(each.outcome for each in workspace.upload_queue.uploads(base)):
        await asyncio.sleep(0.01)
    return {each.name: each for each in workspace.upload_queue.uploads(base)}


def texts(workspace):
    names = [each.name for each in workspace.knowledge.documents("Notes")]
    return {name: workspace.knowledge.chunks("Notes", name)[0].text for name in names}


@pytest.fixture
def stuck(monkeypatch):
    """Is set once the first file is being read, which never ends."""
    began, prepare = asyncio.Event(), Adder.prepare

    async def once_stuck(*arguments):
        if not began.is_set():
            began.set()
            await asyncio.Event().wait()
        return await prepare(*arguments)

    monkeypatch.setattr(Adder, "prepare", once_stuck)
    return began


async def test_uploads_go_on_past_a_bad_or_a_stopped_one(workspace, hosted, stuck):
    base, queue = (await filled(workspace, HOSTED)).get("Notes"), workspace.upload_queue
    files = {
        "stopped.txt": b"dog",
        "empty.txt": b"",
        "old.txt": b"\xcf\xb8\xf1",
        "good.txt": b"cat",
    }
    for name, data in files.items():
        await queue.submit(base, name, data, None)
    await stuck.wait()
    hosted.statuses = [401]
    queue.dismiss(queue.uploads(base)[0].id)
    left = await settled(workspace)
    assert [(name, each.outcome, each.needs_encoding) for name, each in left.items()] == [
        ("empty.txt", "unreadable", False),
        ("old.txt", "unreadable", True),
        ("good.txt", "failed", False),
    ]
    for upload in left.values():
        queue.retry(upload.id, "windows-1251")
    assert list(await settled(workspace)) == ["empty.txt"]
    assert texts(workspace) == {"good.txt": "cat", "old.txt": "Пёс"}
    with pytest.raises(NotFound):
        workspace.files.contents(hash_of(b"dog"))


@pytest.mark.both_databases
async def test_the_next_server_adds_what_a_stopped_one_had_queued(workspace, hosted, home, stuck):
    base, first = (await filled(workspace, HOSTED)).get("Notes"), Workspace(home)
    await first.upload_queue.submit(base, "a.txt", b"cat", None)
    await first.upload_queue.submit(base, "b.txt", b"dog", None)
    await stuck.wait()
    await workspace.upload_queue.check()
    while len(workspace.upload_queue.uploads(base)) > 1:
        await asyncio.sleep(0.01)
    assert texts(workspace) == {"b.txt": "dog"}  # The other is a living server's.
    await first.aclose()
    assert workspace.upload_queue.check in dict(workspace.periodic_actions())
    while workspace.upload_queue.uploads(base):
        await workspace.upload_queue.check()
        await asyncio.sleep(0.05)
    assert texts(workspace) == {"a.txt": "cat", "b.txt": "dog"}


@pytest.mark.parametrize(
    ("instead_of", "replaces", "left"),
    [
        ("a.txt", None, {"a.txt": "ant", "b.txt": "bee"}),
        ("a.txt", False, {"b.txt": "bee", "b (2).txt": "cat"}),
        ("a.txt", True, {"b.txt": "cat"}),
        (None, False, {"a.txt": "ant", "b.txt": "bee", "b (2).txt": "cat"}),
        (None, True, {"a.txt": "ant", "b.txt": "cat"}),
    ],
)
async def test_an_upload_with_a_taken_name_waits(workspace, hosted, instead_of, replaces, left):
    base = (await filled(workspace, HOSTED, a="ant", b="bee")).get("Notes")
    await workspace.upload_queue.submit(base, "b.txt", b"cat", instead_of)
    upload = (await settled(workspace))["b.txt"]
    assert upload.outcome == "name_taken"
    if replaces is None:
        workspace.upload_queue.dismiss(upload.id)
    else:
        workspace.upload_queue.decide(upload.id, replaces=replaces)
    assert (await settled(workspace), texts(workspace)) == ({}, left)


async def test_deleting_a_base_frees_what_was_queued_for_it(workspace, hosted):
    base = (await filled(workspace, HOSTED, a="ant")).get("Notes")
    await workspace.upload_queue.submit(base, "a.txt", b"cat", None)
    await settled(workspace)
    workspace.knowledge.delete("Notes")
    with pytest.raises(NotFound):
        workspace.files.contents(hash_of(b"cat"))
