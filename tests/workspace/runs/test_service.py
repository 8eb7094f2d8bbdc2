import asyncio
from contextlib import closing

import pytest
import sqlalchemy

import builder_app
from builder_app import JournalError
from builder_app.store.database import Database
from builder_app.store.runs.reader import RunStore
from builder_app.trace.run import fold
from builder_app.workspace import Workspace, current
from tests.samples import ECHO
from tests.servers import eventually

pytestmark = pytest.mark.both_databases

NO_ROOM = {
    "sqlite": (
        "CREATE TRIGGER no_room BEFORE INSERT ON events BEGIN SELECT raise(ABORT, 'no_room'); END",
        "DROP TRIGGER no_room",
    ),
    "postgres": (
        "ALTER TABLE events ADD CONSTRAINT no_room CHECK (false) NOT VALID",
        "ALTER TABLE events DROP CONSTRAINT no_room",
    ),
}


def sql(home, statement, **values):
    with closing(Database(home)) as database, database.transaction() as connection:
        result = connection.execute(sqlalchemy.text(statement), values)
        return result.all() if result.returns_rows else []


async def test_a_run_reads_back_as_it_ran_with_its_long_text_stored_once(workspace, home):
    text = "請求書\0" * 5000
    id = await workspace.runs.start(ECHO, {"text": text, "pause": 0.05})
    result = asyncio.create_task(workspace.runs.wait(id))
    numbers, events = zip(*[each async for each in workspace.runs.events(id)], strict=True)
    assert numbers == tuple(range(1, len(numbers) + 1))
    assert fold(events) == await result == workspace.runs.get(id[:12].lower())
    assert fold(events).outputs == {"text": text}
    assert sql(home, "SELECT count(*) FROM large_value_uses") == [(1,)]
    assert sql(home, "SELECT max(length(data)) < 2048 FROM events") == [(1,)]


async def test_a_watcher_is_told_only_what_is_stored_wherever_the_run_goes_on(workspace):
    def describe(run, event):
        return [(event.type, len(run.steps))]

    runs, told = workspace.runs, []
    watch = runs.watch(describe)
    id = await runs.start(ECHO, {"text": "hi", "pause": 0.02})
    async for some in watch.follow(id, pause=0):
        told += some
        assert runs.summary(id).sequence >= len(told)
    assert (told[0], told[-1]) == (("run_started", 0), ("run_ended", len(ECHO.nodes)))
    assert [each async for some in runs.watch(describe).follow(id, 0) for each in some] == told
    assert [some async for some in runs.watch(describe, past=id).follow(id, 0)] == []


async def test_closing_records_an_interruption(workspace, home):
    id = await workspace.runs.start(ECHO, {"pause": 60})
    await workspace.aclose()
    assert sql(home, "SELECT status, owner FROM runs") == [("failed", None)]
    assert "interrupted" in workspace.runs.get(id).error


async def test_of_two_racing_to_resume_one_is_refused(workspace, home):
    id = await workspace.runs.start(ECHO, {"pause": 60})
    await workspace.runs.cancel(id)
    rival = Workspace(home)
    racing = (each.runs.resume(id) for each in (workspace, rival))
    results = await asyncio.gather(*racing, return_exceptions=True)
    await rival.aclose()
    (refusal,) = filter(None, results)
    assert "already running" in str(refusal)
    assert sql(home, "SELECT count(*) FROM events WHERE data LIKE '%run_resumed%'") == [(1,)]


async def test_a_deposed_owner_writes_nothing(workspace, home):
    id = await workspace.runs.start(ECHO, {"pause": 0.3})
    [(last,)] = sql(home, "UPDATE runs SET owner = 'another' RETURNING sequence")
    with pytest.raises(JournalError, match="taken over"):
        await workspace.runs.wait(id)
    assert sql(home, "SELECT max(sequence) FROM events") == [(last,)]


async def test_a_run_that_cannot_be_recorded_can_be_resumed(workspace, home, database_kind):
    id = await workspace.runs.start(ECHO, {"pause": 0.3})
    fill, clear = NO_ROOM[database_kind]
    sql(home, fill)
    with pytest.raises(JournalError, match="no_room"):
        await workspace.runs.wait(id)
    assert workspace.runs.get(id).status == "failed"
    sql(home, clear)
    await workspace.runs.resume(id)
    assert (await workspace.runs.wait(id)).outputs == {"text": "hi"}


async def test_a_run_whose_process_does_not_answer_is_cancelled_all_the_same(
    workspace, home, monkeypatch
):
    monkeypatch.setattr("builder_app.workspace.runs.service.STOP_TIMEOUT_SECONDS", 0.1)
    monkeypatch.setattr(RunStore, "stop_requests", lambda _: [])
    id = await workspace.runs.start(ECHO, {"pause": 60})
    rival = Workspace(home)
    await rival.runs.cancel(id)
    assert rival.runs.get(id).status == "cancelled"
    await rival.aclose()


async def test_a_cached_node_is_reused(workspace):
    rest = ECHO.nodes["rest"].model_copy(update={"cache": True})
    template = ECHO.model_copy(update={"nodes": ECHO.nodes | {"rest": rest}})
    runs = [await workspace.runs.wait(await workspace.runs.start(template, {})) for _ in "ab"]
    assert [run.steps["rest"].reused for run in runs] == [False, True]


def test_run_may_be_called_again_and_again():
    assert [builder_app.run(ECHO, {"text": text}).outputs["text"] for text in "abc"] == [*"abc"]
    assert all(getattr(builder_app, name) for name in builder_app.__all__)


async def test_cancelling_arun_or_closing_a_stream_cancels_the_run():
    stream = builder_app.stream(ECHO, {"pause": 60})
    assert (await anext(stream)).type == "run_started"
    await stream.aclose()
    running = asyncio.create_task(builder_app.arun(ECHO, {"pause": 60}))
    await eventually(
        lambda: any(
            each.sequence > 1 and each.status == "running" for each in current().runs.list()
        )
    )
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert [run.status for run in current().runs.list()] == ["cancelled", "cancelled"]
