"""A table goes in, and comes back whole with its outputs, whatever happens on the way."""

import asyncio
import csv
import io
import json
import threading
import zipfile
from datetime import datetime

import pytest
from openpyxl import load_workbook

from builder_app import Budget, Refusal
from builder_app.knowledge.readers.tables.read import TableOptions, read_grid
from builder_app.lab.batches.batch import Batch
from builder_app.lab.batches.export import BatchExport
from builder_app.lab.batches.inputs import match_columns
from builder_app.lab.batches.sources import from_paths, from_uploads
from builder_app.lab.batches.validation import BatchRequest, check_batch
from builder_app.lab.experiments import cells, experiment
from builder_app.lab.experiments.design import ExperimentDesign
from builder_app.lab.experiments.launcher import launch, run_experiment, wait_until_stopped
from builder_app.lab.service import Lab
from builder_app.template.inputs import fields_of
from builder_app.testing import Reply
from builder_app.workspace.runs.answers import TypedAnswer
from builder_app.writers.sheet import Sheet
from builder_app.writers.tables import write_table
from tests.engine.tool_calls.shop import open_shop
from tests.knowledge.documents import SCANNED, pdf, xlsx
from tests.lab.support import asking, copying, variant
from tests.servers import eventually


@pytest.fixture
def shop(workspace):
    with open_shop() as opened:
        workspace.tool_setup.change(allowed_hosts=[opened.host])
        yield opened


@pytest.fixture
def create(workspace, tmp_path):
    async def create(flow, data, name="rows.csv", decimal=None, **design):
        fields = fields_of(flow.template, workspace.catalogue)
        if isinstance(data, str | bytes):
            (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
            data = from_paths([tmp_path / name], TableOptions(), fields)
        columns, design = match_columns(fields, data), ExperimentDesign(**design)
        checked = await check_batch(
            workspace, BatchRequest(flow, data, columns, {}, design, decimal)
        )
        return await asyncio.to_thread(Batch.create, workspace, checked)

    return create


async def ran(batch, budget=None, **how):
    await batch.reopen(**how)
    await run_experiment(batch.experiment, budget)
    return batch


def written(batch, name="out.csv"):
    BatchExport(batch).write_table(name, out := io.BytesIO())
    return out.getvalue()


def table_of(batch, delimiter=","):
    text = io.StringIO(written(batch).decode("utf-8-sig"), newline="")
    return list(csv.reader(text, delimiter=delimiter))


def states(batch):
    return [row.state for row in batch.results()]


def posting(shop, then="{kind: transform, value: fine}"):
    send = f'{{kind: http, method: POST, url: "{shop.url}/orders", json: "{{{{ start.q }}}}"}}'
    nodes = {"send": send, "then": then, "done": '{kind: output, values: {a: "{{ start.q }}"}}'}
    return variant(nodes, "start>send send>then then>done")


DOUBLING = variant(
    {
        "start": "{kind: input, fields: {q: {type: text}, n: {type: number}}}",
        "done": """{kind: output, values: {Answer: "{{ start.q }}!", error: none,
            sums: {twice: "{{ start.n * 2 }}", all: [1]}}}""",
    },
    "start>done",
)


async def test_the_table_comes_back_as_it_went_in(create):
    given = [
        ["id", " Q ", "", "n", "answer", "error"],
        ["", "", "", "", "", ""],
        ["007", " a ", "", "1", "mine", "old"],
        ["007", " a ", "", "1", "mine", "old"],
        ["", "", "", "", "", ""],
        ["x", "b", "", "many", "", ""],
        ["y", 'c, "d"\ne', "", "$1,200.5", "", ""],
        ["id", " Q ", "", "n", "answer", "error"],
        ["z", "請求書", "", "2", "NA", ""],
        ["", "", "", "", "", ""],
    ]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(given)
    batch = await ran(await create(DOUBLING, text.getvalue()))
    table = table_of(batch)
    assert [row[:6] for row in table] == given
    invalid = table[5][-1]
    assert "The input 'n'" in invalid
    assert [row[6:] for row in table] == [
        ["Answer (2)", "error (3)", "sums.twice", "sums.all", "error (2)"],
        [""] * 5,
        *[["a!", "none", "2", "[1]", ""]] * 2,
        [""] * 5,
        ["", "", "", "", invalid],
        ['c, "d"\ne!', "none", "2401", "[1]", ""],
        [""] * 5,
        ["請求書!", "none", "4", "[1]", ""],
        [""] * 5,
    ]
    assert batch.progress().summary == "4 of 5 rows done, 1 failed"
    assert [row.row for row in batch.page(9, state="failed")] == [6]
    assert table_of(await ran(batch, retries=True)) == table


async def test_a_workbooks_numbers_and_dates_come_back_as_they_were(create):
    cells = [(7, "000"), (12.3456, "$#,##0.00"), (0.075, "0%"), (datetime(2024, 3, 14), "d/m/yy")]
    book = xlsx(A=[[None, "q", "n", "rate", "day", "text"], [None, *cells, "12"]])
    batch = await ran(await create(DOUBLING, book, "in.xlsx"))
    back = load_workbook(io.BytesIO(written(batch, "out.xlsx"))).active[2]
    assert [(each.value, each.number_format) for each in back[:5]] == [*cells, ("12", "General")]
    assert table_of(batch)[1][:5] == ["007", "$12.35", "8%", "2024-03-14", "12"]
    assert 24.6912 in [each.value for each in back[5:]]


async def test_a_file_for_a_text_input_says_what_its_text_leaves_out(create, workspace, tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.xlsx").write_bytes(xlsx(A=[["=1+1"]]))
    (folder / "b.pdf").write_bytes(pdf(SCANNED))
    batch = await ran(await create(copying(), from_paths([folder], TableOptions(), [])))
    row, scan = batch.results()
    assert "a scan on page 1" in workspace.runs.get(scan.run).warnings[0]
    assert row.outputs == {"a": "# A\n=1+1"}
    assert "no stored result" in workspace.runs.get(row.run).warnings[0]


async def test_a_table_keeps_its_types_and_its_semicolons(create):
    records = [{"q": "007", "size": 1.5}, {}, {"q": "b", "size": 20}]
    sheet = Sheet(["q", "size"], [["007", 1.5], [None, None], ["b", 20]])
    write_table("in.xlsx", sheet, book := io.BytesIO())
    for name, data in ("in.xlsx", book.getvalue()), ("in.json", json.dumps(records, indent=1)):
        batch = await ran(await create(copying(), data, name))
        back = json.loads(written(batch, "out.json"))
        assert [(row["q"], row["size"], row["a"]) for row in back] == [
            ("007", 1.5, "007"),
            (None, None, None),
            ("b", 20, "b"),
        ]
    assert read_grid("out.xlsx", written(batch, "out.xlsx")).rows[4] == ["b", "20", "b", ""]

    batch = await ran(await create(DOUBLING, "q;n\na;1,5\nb;1.000,25\n"))
    assert [row[4] for row in table_of(batch, ";")[1:]] == ["3", "2000.5"]
    with pytest.raises(Refusal, match="decimal mark"):
        await create(DOUBLING, "q;n\na;1.000\n")


async def test_fields_that_only_some_rows_have_get_columns(create):
    flow = variant(
        {
            "start": "{kind: input, fields: {q: {type: json}}}",
            "done": '{kind: output, values: {a: "{{ start.q }}"}}',
        },
        "start>done",
    )
    rows = json.dumps([{"q": {"x": 1}}, {"q": {"y": {"z": 2}}}, {"q": 3}])
    table = table_of(await ran(await create(flow, rows, "in.json")))
    assert [row[1:] for row in table] == [
        ["a.x", "a.y", "a", "error"],
        ["1", "", "", ""],
        ["", '{"z": 2}', "", ""],
        ["", "", "3", ""],
    ]


async def test_tried_rows_are_not_run_again_and_a_retry_repeats_no_write(create, shop, provider):
    provider.script(lambda request: Reply("No", status=400) if request.prompt == "b" else "Yes")
    shop.response_to = lambda arrival: 400 if arrival.body == "d" else 200
    flow = posting(shop, '{kind: llm, prompt: "{{ start.q }}"}')
    batch = await ran(await create(flow, "q\na\nb\nc\nd\ne\n"), first=3)
    assert states(batch) == ["done", "failed", "done", "pending", "pending"]
    assert (batch.progress().state, batch.progress().rest.calls) == ("tried", 3)
    assert table_of(batch)[4][-1] == "It has not been run."

    await ran(batch)
    assert states(batch) == ["done", "failed", "done", "failed", "done"]
    provider.script(lambda request: "Yes")
    shop.response_to = lambda arrival: 200
    await ran(batch, retries=True)
    assert table_of(batch)[1:] == [[q, q, ""] for q in "abcde"]
    assert sorted(arrival.body for arrival in shop.seen) == list("abcdde")
    assert sorted(request.prompt for request in provider.requests) == list("abbcde")


async def test_a_row_that_a_resume_could_not_mend_starts_over(create, provider):
    nodes = {
        "ask": '{kind: llm, prompt: "{{ start.q }}"}',
        "done": '{kind: output, values: {a: "{{ 6 // (ask.text | int) }}"}}',
    }
    provider.script(["0", "2"])
    batch = await ran(await create(variant(nodes, "start>ask ask>done"), "q\na\n"))
    assert states(batch) == ["failed"]
    assert table_of(await ran(batch, retries=True))[1] == ["a", "3", ""]
    assert batch.progress().spent.calls == 2


@pytest.mark.both_databases
async def test_rows_wait_for_a_person_and_take_their_results(create, workspace, provider):
    nodes = {
        "ask": '{kind: approval, value: "{{ start.q }}"}',
        "work": '{kind: llm, prompt: "{{ ask.value }}"}',
        "done": '{kind: output, values: {a: "{{ work.text }}"}}',
    }
    provider.script(lambda request: request.prompt)
    flow = variant(nodes, "start>ask ask.approved>work work>done")
    batch = await ran(await create(flow, "q\na\nb\nc\n"))
    assert (batch.progress().state, workspace.inbox.count()) == ("waiting", 3)
    first, second, third = (row.run for row in batch.results())

    workspace.inbox.answer(first, "ask", TypedAnswer(True, "edited"))
    await workspace.inbox.wake()  # As a server does.
    await workspace.runs.wait(first)
    assert (states(batch), batch.progress().spent.calls) == (["done", "waiting", "waiting"], 1)
    workspace.inbox.answer(second, "ask", TypedAnswer(True))
    await ran(batch)
    workspace.history.delete([third])
    await ran(batch, retries=True)
    assert table_of(batch)[1:] == [
        ["a", "edited", ""],
        ["b", "b", ""],
        ["c", "", "Its run has been deleted, and its results with it."],
    ]


async def test_a_stop_lets_a_write_finish_and_starts_no_more(create, shop, monkeypatch):
    monkeypatch.setattr(cells, "STOP_GRACE_SECONDS", 60)
    close, is_closed = cells.CellQueue.close, threading.Event()
    monkeypatch.setattr(cells.CellQueue, "close", lambda queue: (close(queue), is_closed.set()))
    shop.response_to = lambda arrival: is_closed.wait(60) and 200
    batch = await create(posting(shop), "q\na\nb\n", concurrency=1)
    await launch(batch.experiment)
    await eventually(lambda: shop.seen)
    with pytest.raises(Refusal, match="already running"):
        await batch.reopen()
    batch.experiment.stop()
    await wait_until_stopped(batch.experiment)
    assert (batch.progress().state, states(batch)) == ("stopped", ["done", "pending"])
    assert (states(await ran(batch)), len(shop.seen)) == (["done", "done"], 2)


async def test_after_a_crash_a_write_in_flight_waits_for_a_person(
    create, workspace, shop, monkeypatch
):
    shop.responses += [200, "hang"]
    batch = await create(posting(shop), "q\na\nb\nc\n", concurrency=1)
    working = asyncio.create_task(ran(batch))
    await eventually(lambda: len(shop.seen) == 2)
    await workspace.dispatcher.abandon()
    await working
    batch.experiment.store.change(batch.id, state="running")  # As a killed process leaves it.
    monkeypatch.setattr(experiment, "SILENCE", experiment.SILENCE / 200)
    await ran(batch, retries=True)
    assert states(batch) == ["done", "waiting", "done"]
    assert [arrival.body for arrival in shop.seen] == list("abc")


async def test_a_budget_stops_it_until_it_is_raised(create, provider):
    batch = await create(asking(), "q\na\nb\nc\n", budget=Budget(calls=2), concurrency=1)
    now = (await ran(batch)).progress()
    assert (now.state, now.summary) == ("stopped", "2 of 3 rows done")
    assert (await ran(batch, Budget(calls=3))).progress().state == "finished"
    assert len(provider.requests) == 3


FILING = variant(
    {
        "start": "{kind: input, fields: {doc: {type: file}}}",
        "done": '{kind: output, values: {text: "{{ start.doc.text }}", copy: "{{ start.doc }}"}}',
    },
    "start>done",
    format=2,
)


async def test_files_are_rows_and_their_outputs_keep_apart(create, workspace, tmp_path):
    files = {"a/note.txt": b"caf\xe9", "b/note.txt": b"two", "bad.pdf": b"x", "own.txt": b"three"}
    for name, data in files.items():
        (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    source = from_paths([tmp_path / "in"], TableOptions("cp1252"), ())
    batch = await ran(await create(FILING, source))
    table = table_of(batch)
    assert [row[:3] for row in table] == [
        ["file", "text", "copy"],
        ["a/note.txt", "café", "note (row 1).txt"],
        ["b/note.txt", "two", "note (row 2).txt"],
        ["bad.pdf", "", ""],
        ["own.txt", "three", "own.txt"],
    ]
    assert "bad.pdf cannot be read" in table[3][3]
    BatchExport(batch).write_files(out := io.BytesIO())
    assert zipfile.ZipFile(out).read("note (row 2).txt") == b"two"
    assert table_of(await ran(await create(copying(), source)))[2] == ["b/note.txt", "two", ""]

    named = await ran(await create(FILING, "doc,more\nin/own.txt,\nin/none.txt,\nin,\n,x\n"))
    assert states(named) == ["done", "failed", "failed", "failed"]
    assert [each.id for each in Lab(workspace).batches(None, 1)] == [named.id]
    assert not Lab(workspace).experiments(None, 9)


def test_uploads_are_called_by_their_folder_if_they_share_one(workspace):
    files = [workspace.files.upload(name, b"Hi").token for name in ("in/a", "in/x/b", "c")]
    sources = (from_uploads(workspace, None, files[:n], TableOptions(), []) for n in (2, 3))
    assert [source.name for source in sources] == ["in", "Files"]


async def test_a_cell_of_an_uploaded_table_names_only_an_uploaded_file(create, workspace, tmp_path):
    (on_disk := tmp_path / "own.txt").write_text("Not chosen")
    table = workspace.files.upload("t.csv", f"doc\na.txt\n{on_disk}\nb.pdf\n".encode()).token
    files = [workspace.files.upload(name, b"Chosen").token for name in ("in/a.txt", "b.pdf")]
    source = from_uploads(workspace, table, files, TableOptions(), ["doc"])
    _, found, outside, bad = table_of(await ran(await create(FILING, source)))
    assert found[1] == "Chosen"
    assert "not among the files" in outside[-1] and "b.pdf cannot be read" in bad[-1]
