import csv
from pathlib import Path

from builder_app.testing import Reply
from builder_app.workspace import Workspace
from tests.workspace.questions.support import TO_ANN, connect

FLOW = """
name: Greet
nodes:
  start: {kind: input, fields: {who: {type: text}, greeting: {type: text}}}
  ask: {kind: llm, prompt: "{{ start.greeting }} {{ start.who }}"}
  done: {kind: output, values: {reply: "{{ ask.text }}"}}
edges: [{from: start, to: ask}, {from: ask, to: done}]
"""
APPROVING = """
format: 2
nodes:
  start: {kind: input, fields: {doc: {type: file}}}
  ask: {kind: approval}
  done: {kind: output, values: {copy: "{{ start.doc }}"}}
edges: [{from: start, to: ask}, {from: ask, port: approved, to: done}]
"""
NEW = ("batch", "flow.yaml", "--data", "people.csv", "--encoding", "cp1252")
MATCHED = (*NEW, "--column", "who=Name", "--input", "greeting=Hi")


def rows_of(name):
    return list(csv.reader(Path(name).read_text("utf-8-sig").splitlines()))


def test_a_table_is_tried_then_run_then_retried(wayline, provider):
    Path("flow.yaml").write_text(FLOW)
    Path("people.csv").write_bytes("id,name\n007,Zoë\n008,Bo\n009,Al\n".encode("cp1252"))
    provider.script(lambda r: Reply("No", status=400) if "Bo" in r.prompt else r.prompt)
    assert wayline(*MATCHED, "--estimate", "--json")[1]["usage"]["calls"] == 3

    Path("sum.csv").write_text("who,greeting\nBo,Hi\nTotal,1\n")
    wayline("batch", "flow.yaml", "--data", "sum.csv", "--estimate")
    assert "Row 3 looks like a total" in wayline.progress

    Path("bare.csv").write_text("Ann\nBo\n")
    wayline("batch", "flow.yaml", "--data", "bare.csv", "--input", "greeting=Hi", "--estimate")
    assert "'Ann', is the header, and is not run" in wayline.progress

    status, tried = wayline(*MATCHED, "--first", "1", "-o", "out.csv", "--json")
    assert (status, tried["state"], tried["done"], tried["pending"]) == (0, "tried", 1, 2)
    status, rest = wayline("batch", "--resume", tried["batch"], "-o", "out.csv", "--json")
    assert (status, rest["rows"], rest["failed"]) == (1, 3, 1)
    assert [bool(row[3]) for row in rows_of("out.csv")[1:]] == [False, True, False]
    assert f"--retry {tried['batch']} -o out.csv" in wayline.progress

    provider.script(lambda request: request.prompt)
    assert wayline("batch", "--retry", tried["batch"], "-o", "out.csv")[0] == 0
    assert rows_of("out.csv") == [
        ["id", "name", "reply", "error"],
        ["007", "Zoë", "Hi Zoë", ""],
        ["008", "Bo", "Hi Bo", ""],
        ["009", "Al", "Hi Al", ""],
    ]
    for arguments, message in {
        NEW: "The input 'who' needs a column",
        (*NEW, "--column", "who=nme", "--input", "greeting=Hi"): "Did you mean 'name'?",
        (*MATCHED, "-o", "people.csv"): "would replace",
        (*MATCHED, "-o", "out.pdf"): ".xlsx",
        (*MATCHED, "-o", "none/out.csv"): "Cannot write",
        ("batch", "--retry", "nothing"): "There is no batch",
        ("batch", "--retry", tried["batch"], "--model", "x"): "start anew",
        ("batch", "flow.yaml"): "with --data",
    }.items():
        status, refusal = wayline(*arguments, "--json")
        assert (status, message in refusal["error"]) == (2, True), refusal
    assert (len(provider.requests), len(wayline("batch", "--list", "--json")[1])) == (4, 1)


def test_a_retry_is_not_offered_for_a_file_that_could_not_be_read(wayline):
    Path("flow.yaml").write_text(APPROVING)
    Path("in").mkdir()
    Path("in/a.txt").write_text("Zoë's letter", "cp1252")
    batch = ("batch", "flow.yaml", "--data", "in", "--approve")
    assert wayline(*batch)[0] == 1
    assert "--encoding" in wayline.progress and "a new batch" in wayline.progress
    assert "--retry" not in wayline.progress
    assert wayline(*batch, "--encoding", "cp1252")[0] == 0


def test_a_waiting_row_goes_on_once_it_is_answered(wayline):
    Path("flow.yaml").write_text(APPROVING)
    Path("in").mkdir()
    Path("in/a.txt").write_text("A letter")
    status, waiting = wayline("batch", "flow.yaml", "--data", "in", "-o", "out.csv", "--json")
    assert (status, waiting["waiting"], waiting["failed"]) == (3, 1, 0)
    wayline("answer", wayline("inbox", "--json")[1][0]["run"], "ask", "--approve")
    assert wayline("batch", "--resume", waiting["batch"], "-o", "out.csv", "--out", "got")[0] == 0
    assert rows_of("out.csv")[1] == ["a.txt", "a.txt", ""]
    assert Path("got/a.txt").read_text() == "A letter"


def test_the_rows_that_wait_tell_their_people(wayline, smtp):
    connect(Workspace(), smtp)
    Path("flow.yaml").write_text(APPROVING.replace("approval}", f"approval, {TO_ANN}}}"))
    Path("in").mkdir()
    for name in "ab":
        Path(f"in/{name}.txt").write_text(name)
    assert wayline("batch", "flow.yaml", "--data", "in", "--approve")[0] == 0
    assert wayline("batch", "flow.yaml", "--data", "in")[0] == 3
    assert [each.recipients for each in smtp.arrived] == [["ann@example.com"]] * 2


def test_a_cell_names_no_file_outside_its_tables_folder(wayline):
    Path("flow.yaml").write_text(APPROVING.replace("{doc: {", "{rules: {type: file}, doc: {"))
    Path("in").mkdir()
    Path("in/a.txt").write_text("A letter")
    (private := Path("private.txt").absolute()).write_text("Not for a model")
    Path("in/docs.csv").write_text(f"doc\n../in/a.txt\n../private.txt\n{private}\n")
    batch = ("batch", "flow.yaml", "--data", "in/docs.csv", "--approve", "-o", "out.csv")
    assert wayline(*batch, "--input", "rules=flow.yaml")[0] == 1
    (_, _, fine), *refused = rows_of("out.csv")[1:]
    assert not fine and ["outside the table's folder" in row[2] for row in refused] == [True, True]
