import json
from datetime import UTC, datetime, timedelta

import pytest

from builder_app import Refusal
from builder_app.records.runs import RunFilter
from builder_app.template.files.read_write import read_text
from builder_app.trace.payloads import ForkPoint
from builder_app.workspace import Workspace
from builder_app.workspace.runs import run_file
from builder_app.workspace.runs.start_options import Requester, Skipping
from tests.samples import ECHO
from tests.workspace.runs.test_service import sql

pytestmark = pytest.mark.both_databases

APPROVAL = read_text("""
nodes: {start: {kind: input}, ask: {kind: approval, message: May I?}}
edges: [{from: start, to: ask}]
""").template


async def finished(workspace, template=ECHO, options=None, **inputs):
    id = await workspace.runs.start(template, inputs, **options or {})
    await workspace.runs.wait(id)
    return id


def found(workspace, **wanted):
    return [run.id for run in workspace.history.find(RunFilter(**wanted), None)]


@pytest.fixture
async def elsewhere(tmp_path, monkeypatch):
    with monkeypatch.context() as apart:
        apart.delenv("WAYLINE_DATABASE_URL", raising=False)
        opened = Workspace(tmp_path / "elsewhere")
    yield opened
    await opened.aclose()


async def test_search_finds_words_as_people_type_them(workspace):
    cafe = await finished(workspace, text="Café ORDER-1042 for ann@example.com")
    bill = await finished(workspace, text="この請求書を確認\0 환불을 वापसी")
    broken = await finished(workspace, pause=-1)
    workspace.history.rate(bill, "down", "  Wrong total ")
    expected = {
        "cafe": [cafe],
        "ＣＡＦÉ ord": [cafe],
        "order-1042": [cafe],
        "1042-order": [],
        "ann@example.com": [cafe],
        "請求": [bill],
        "求請": [],
        "환불": [bill],
        "वापसी": [bill],
        "wrong echo": [bill],
        "seconds": [broken],
        "echo": [broken, bill, cafe],
        cafe.lower(): [cafe],
        '"cafe" OR': [],
        "cafe*)": [cafe],
        "%": [],
        "x" * 3000: [],
        "\0": [],
    }
    assert {text: found(workspace, text=text) for text in expected} == expected
    workspace.history.rate(bill, None, "Right after all")
    assert (found(workspace, text="wrong"), found(workspace, text="right")) == ([], [bill])


async def test_a_summary_holds_the_error_and_the_origin_of_a_fork(workspace, elsewhere):
    broken = await finished(workspace, pause=-1)
    point = ForkPoint(run=broken, step="rest")
    fork = await finished(workspace, options={"skipping": Skipping(forked_from=point)})
    for id in (broken, fork):
        elsewhere.history.import_run(workspace.history.export(id))
    for each in (workspace, elsewhere):
        assert each.runs.summary(broken).error == workspace.runs.get(broken).error != ""
        assert each.runs.summary(fork).error == ""
        assert found(each, forked_from=broken) == [fork]


async def test_a_summary_leaves_out_an_optional_input_that_was_not_given(workspace):
    fields = "{message: {}, attachment: {type: file, default: null}}"
    template = read_text(f"nodes: {{start: {{kind: input, fields: {fields}}}}}").template
    await finished(workspace, template, message="Hello")
    assert [run.inputs for run in workspace.history.find(RunFilter(), None)] == ["Hello"]


async def test_filters_combine(workspace):
    workflow = workspace.workflows.create(ECHO).id
    saved = await finished(
        workspace, options={"workflow": workflow, "requester": Requester("canvas")}
    )
    loose = await finished(workspace, pause=-1)
    workspace.history.rate(saved, "up")
    assert found(workspace, workflow=workflow, version=1, rating="up", text="hi") == [saved]
    assert found(workspace, status="failed") == found(workspace, origin="api") == [loose]
    assert found(workspace, other_than=("api",)) == [saved]
    assert found(workspace, since=datetime.now(UTC) - timedelta(minutes=5)) == [loose, saved]
    assert found(workspace, since=datetime.now(UTC)) == found(workspace, version=2) == []


async def test_deleting_leaves_nothing_of_a_run_and_all_of_the_others(workspace, home):
    first, second = [await finished(workspace, text="long " * 1000) for _ in "ab"]
    live = await workspace.runs.start(ECHO, {"pause": 60})
    with pytest.raises(Refusal, match="still running"):
        workspace.history.delete([first, live])
    assert workspace.history.delete([first]) == 1
    assert workspace.runs.get(second).outputs == {"text": "long " * 1000}
    await workspace.runs.cancel(live)
    assert workspace.history.delete([second, live]) == 2
    for table in (
        "runs",
        "events",
        "run_words",
        *(f"large_value{s}" for s in ("s", "_uses", "_parts")),
    ):
        assert sql(home, f"SELECT count(*) FROM {table}") == [(0,)]


async def test_retention_spares_what_is_recent_rated_or_unfinished(workspace, home):
    old, rated, remarked = [await finished(workspace) for _ in "abc"]
    waiting = await finished(workspace, APPROVAL)
    workspace.history.rate(rated, "up")
    workspace.history.rate(remarked, None, "Keep")
    sql(home, "UPDATE runs SET updated = :then", then=str(datetime.now(UTC) - timedelta(days=8)))
    recent = await finished(workspace)
    await workspace.history.delete_expired()
    assert old in found(workspace)
    assert [workspace.history.count_expired(days) for days in (7, 9)] == [1, 0]
    workspace.history.set_retention(7)
    await workspace.history.delete_expired()
    assert found(workspace) == [recent, waiting, remarked, rated]


async def test_an_imported_run_is_a_copy_that_cannot_go_on(workspace, elsewhere):
    id = await finished(workspace, APPROVAL)
    workspace.history.rate(id, "down", "Too slow")
    early = workspace.history.export(id)
    assert [elsewhere.history.import_run(data) for data in (early, b"\xef\xbb\xbf" + early)] == [
        id
    ] * 2
    with pytest.raises(Refusal, match="This is an exported run"):
        read_text(early.decode())
    (copy,) = elsewhere.history.find(RunFilter(text="slow"), None)
    assert (copy.status, copy.origin, copy.rating) == ("cancelled", "import", "down")
    with pytest.raises(Refusal, match="Fork it"):
        await elsewhere.runs.resume(id)
    await workspace.runs.resume(id)
    await workspace.runs.wait(id)
    with pytest.raises(Refusal, match="earlier state"):
        elsewhere.history.import_run(workspace.history.export(id))


async def test_a_run_replays_where_its_kinds_are_not_installed(workspace):
    id = await finished(workspace)
    _, run = run_file.read(workspace.history.export(id), {})
    assert run == workspace.runs.get(id)


async def test_a_damaged_file_is_refused_and_nothing_is_stored(workspace, elsewhere):
    data = workspace.history.export(await finished(workspace))
    damages = {
        "newer Wayline": lambda file: file.update(wayline_run=99),
        "not a run": lambda file: file.pop("wayline_run"),
        "events: List": lambda file: file["events"].clear(),
        r"event 1 \(step_started": lambda file: file["events"].pop(0),
        r"event 2 \(step_ended": lambda file: file["events"].pop(1),
        r"event 2 \(step_started": lambda file: file["events"][1].update(after=["start"]),
        r"event 1 \(run": lambda file: file["events"][0].update(run="../x"),
        r"event 1 \(run_": lambda file: file["events"][0].update(time=1e30),
        r"event 1 \(run_s": lambda file: file["events"][0].update(template={"nodes": 1}),
    }
    for message, damage in damages.items():
        damage(file := json.loads(data))
        with pytest.raises(Refusal, match=message):
            elsewhere.history.import_run(json.dumps(file).encode())
    with pytest.raises(Refusal, match="or it is damaged"):
        elsewhere.history.import_run(data[:-50])
    assert found(elsewhere) == []
