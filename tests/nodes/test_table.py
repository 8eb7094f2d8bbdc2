"""The `table` kind and a file's `rows`, in real runs."""

import asyncio
import sys

import pytest

from builder_app.knowledge.readers import files
from builder_app.knowledge.readers.files import read_input
from builder_app.template.analysis.overview import Analysis
from builder_app.template.analysis.reads import paths_read
from builder_app.testing import replay
from builder_app.values.value_type import NUMBER, TEXT
from tests.growth import chain, finished
from tests.harness import catalogue_with, problems_in
from tests.knowledge.documents import xlsx

SHEET = {"sheet": {"type": "file"}}
ORDERS = "id;Item;amount\n007;Café;100\n008;Tea;20,5\n"


def orders(text=ORDERS):
    return read_input("orders.csv", text.encode("cp1252"), "cp1252")


def table(**settings):
    node = {"kind": "table", "tables": {"orders": "{{ start.sheet }}"}, **settings}
    return chain(SHEET, {"t": node}, "{{ t.rows }}")


async def test_a_query_joins_a_files_rows_with_records(workspace):
    template = table(
        tables={"orders": "{{ start.sheet.rows }}", "stock": [{"id": "007", "left": 3}, None]},
        query="from orders join stock using (id) where amount > :least",
        params={"least": "{{ 25 * 2 }}"},
    )
    run = await finished(workspace, template, {"sheet": orders()})
    assert run.outputs["answer"] == [{"id": "007", "Item": "Café", "amount": 100, "left": 3}]


async def test_rows_feed_a_for_each_and_stay_out_of_the_file(workspace):
    each = {"kind": "for_each", "items": "{{ start.sheet.rows }}"}
    each["nodes"] = {"say": {"kind": "transform", "value": "{{ each.item.id }}"}}
    each["collect"] = "{{ say.value }} {{ start.sheet.rows[each.index].rate }}"
    answer = ["{{ each.results }}", "{{ start.sheet.rows | length }}", "{{ start.sheet }}"]
    book = xlsx(A=[["id", "rate"], [(7, "000"), (0.075, "0.0%")]], B=[["other"]])
    run = await finished(
        workspace,
        chain(SHEET, {"each": each}, answer),
        {"sheet": (file := read_input("a.xlsx", book))},
    )
    assert run.outputs["answer"] == [["007 7.5%"], 1, file]
    assert run.steps["each"].reads == {"start.sheet": file}
    assert ["Read only its first sheet, 'A'" in each for each in run.warnings] == [True]


async def test_the_rows_of_many_files_and_a_cache_that_follows_the_file(workspace):
    value = "{{ start.docs | map(attribute='rows') | map('first') | list }}"
    nodes = {
        "first": {"kind": "transform", "value": "{{ start.docs[0].rows[0].n }}", "cache": True}
    }
    template = chain({"docs": {"type": "file", "many": True}}, nodes, ["{{ first.value }}", value])
    for n in "12":
        docs = [read_input("a.csv", f"n\n{n}".encode()), read_input("b.json", b'[{"n": 3}]')]
        run = await finished(workspace, template, {"docs": docs})
        assert run.outputs["answer"] == [n, [{"n": n}, {"n": 3}]]


async def test_the_rows_of_written_files_at_any_depth_are_read_and_replayed(workspace):
    nodes = {
        "some": {"kind": "write_file", "name": "a.csv", "content": [{"n": "007"}]},
        "empty": {"kind": "write_file", "name": "b.xlsx", "content": []},
        "all": {"kind": "transform", "value": [None, {"it": "{{ some.file }}"}]},
    }
    answer = ["{{ all.value | select | map(attribute='it.rows') | list }}", "{{ empty.file.rows }}"]
    run = await finished(workspace, chain({}, nodes, answer), {})
    assert (run.outputs["answer"], run.warnings) == ([[[{"n": "007"}]], []], [])
    events = [event.model_dump() async for _, event in workspace.runs.events(run.id)]
    assert (await asyncio.to_thread(replay, events)).outputs == run.outputs


async def test_a_table_too_large_for_its_text_has_all_its_rows(workspace, monkeypatch):
    monkeypatch.setattr(files, "MAX_INPUT_BYTES", 1_000)
    monkeypatch.setattr(files, "LARGE_TABLE_CHARACTERS", 7)
    file = orders("n\n" + "1\n" * 1_000)
    run = await finished(workspace, table(query="select sum(n) as n from orders"), {"sheet": file})
    assert (file["text"], run.outputs["answer"]) == ("n\n1\n1", [{"n": 1_000}])
    assert "its text has only the start" in run.warnings[0]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"tables": {"orders": "{{ start.sheet.name }}"}}, "must be a list of records or a file"),
        pytest.param(
            {"query": "select repeat('x', 3_000_000_000)"},
            "too much memory",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has the cap"),
        ),
        ({"query": "select sum(range) from range(1e15::bigint)", "timeout": 0.3}, "300 ms"),
    ],
)
async def test_a_query_that_cannot_be_answered_fails_its_step(workspace, settings, reason):
    id = await workspace.runs.start(table(**settings), {"sheet": orders()})
    assert reason in (await workspace.runs.wait(id)).error


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("query: \"from a where x = '{{ start.x }}'\"", "only as parameters"),
        ("query: 'from a where x = :x'", "Add 'x' to the parameters"),
        ("query: from a, operations: [{do: limit, count: 1}]", "Keep one"),
        ("operations: [{do: sort}]", "To sort, give the column"),
        ("operations: [{do: join, table: b, column: x}]", "There is no table 'b'"),
    ],
)
def test_the_checker(settings, message):
    (problem,) = problems_in(
        f"""
        nodes:
          start: {{kind: input, fields: {{x: {{type: text}}}}}}
          t: {{kind: table, tables: {{a: []}}, {settings}}}
          done: {{kind: output, values: {{a: "{{{{ t.rows }}}}"}}}}
        edges: [{{from: start, to: t}}, {{from: t, to: done}}]
        """
    )
    assert problem.severity == "error" and message in problem.message


def test_the_columns_are_declared_and_a_step_test_is_given_the_file():
    template = table(
        tables={"a": [{"id": "x", "n": 1}], "b": "{{ start.sheet.rows }}"},
        operations=[
            {"do": "group", "columns": ["id"], "totals": {"all": {"take": "sum", "column": "n"}}}
        ],
    )
    analysis = Analysis(template, catalogue_with())
    assert analysis.outputs("t")["rows"].item.fields == {"id": TEXT, "all": NUMBER}
    assert paths_read(analysis, "t") == [("start", "sheet")]


async def test_operations_keep_a_column_that_numbers_its_rows(workspace):
    records = [{"_row": 7, "name": "b"}, {"_row": 9, "name": "a"}]
    template = table(tables={"orders": records}, operations=[{"do": "sort", "column": "name"}])
    run = await finished(workspace, template, {"sheet": orders()})
    assert run.outputs["answer"] == records[::-1]
