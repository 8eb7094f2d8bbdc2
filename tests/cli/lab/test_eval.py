import json
from pathlib import Path

import pytest

from builder_app.testing import Reply
from tests.workspace.test_files import PHOTO, flow_text, parts

SHOUT = """
nodes:
  start: {kind: input, fields: {order_id: {type: text}}}
  same: {kind: transform, value: "{{ start.order_id }}"}
  done: {kind: output, values: {id: "{{ same.value }}"}}
edges: [{from: start, to: same}, {from: same, to: done}]
"""
SORTING = """
nodes:
  start: {kind: input, fields: {n: {type: number}}}
  pick: {kind: router, by: rules, routes: {big: {when: "{{ start.n > 5 }}"}, small: {when: true}}}
  done: {kind: output, values: {id: "{{ pick.route }}"}}
edges:
  - {from: start, to: pick}
  - {from: pick, port: big, to: done}
  - {from: pick, port: small, to: done}
"""
EVAL = ("eval", "flow.yaml", "--data", "cases.csv", "--expect", "id=expected")


@pytest.mark.parametrize("format", [1, 2])
def test_a_file_inputs_column_holds_paths(wayline, provider, format):
    asking = '{kind: llm, prompt: "{{ start.it }}"}'
    Path("flow.yaml").write_text(flow_text(asking, gives="{{ a.text }}", format=format))
    Path("a.txt").write_text("A café", encoding="cp1252")
    Path("b.png").write_bytes(PHOTO.data)
    Path("cases.csv").write_text("it,expected\na.txt,A café\nb.png,IMAGE\n", encoding="utf-8")
    provider.script(lambda request: parts(request)[0])
    assert wayline(*EVAL[:-1], "out=expected", "--encoding", "cp1252", "--json")[1]["score"] == 1


def test_eval_scores_a_table_and_can_fail_a_build(wayline):
    Path("flow.yaml").write_text(SHOUT)
    Path("cases.csv").write_text(
        "\ufeffOrders\n\n Order ID ;EXPECTED\n007;007\nNA;NA\n;\n7;007\n1;1"
    )
    status, report = wayline(*EVAL, "--min-score", "0.75", "--json")
    assert (status, report["cases"], report["score"]) == (0, 4, 0.75)

    status, text = wayline(*EVAL, "--set", 'same.value="007",x', "--min-score", "0.5")
    assert status == 1
    assert "0 better, 2 worse" in text
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert "same.value=x – 4, 7" in lines, "The rows that got worse."
    assert "same.value=007 100% 0.500 start, same, done" in lines
    assert sum("Determined offline" in line for line in lines) == 1

    status, _ = wayline("experiments", "show", report["experiment"], "--export", "all.json")
    cells = json.loads(Path("all.json").read_text())["cells"]
    assert [(cell["row"], cell["score"]) for cell in cells] == [(4, 1), (5, 1), (7, 0), (8, 1)]

    assert wayline(*EVAL, "--estimate", "--repeats", "3", "--json")[1]["runs"] == 12
    assert len(wayline("experiments", "--json")[1]) == 2
    for options, message in {
        ("--scorer", "exakt"): "Did you mean 'exact'?",
        ("--expect", "id"): "has no column 'id'",
        ("--fault", "timeouts=2"): "at most 1",
        ("--export", "all.pdf"): ".csv or a .json",
        ("--set", "sam.value=1"): "Did you mean 'same'?",
    }.items():
        status, refusal = wayline(*EVAL, *options, "--json")
        assert (status, message in refusal["error"]) == (2, True)


def test_a_routers_confusion_matrix_is_printed(wayline):
    Path("flow.yaml").write_text(SORTING)
    Path("cases.csv").write_text("n,expected\n9,big\n8,Big\n2,big\n1,small\n")
    _, text = wayline(*EVAL)
    (matrix,) = (each for each in text.split("\n\n") if each.startswith("Routes of pick"))
    assert [line.split() for line in matrix.splitlines()[1:]] == [
        ["Expected", "\\", "chosen", "big", "small"],
        ["big", "2", "1"],
        ["small", "·", "1"],
    ]


def test_runs_that_a_provider_failed_are_told_apart_and_resumed(wayline, provider):
    node = '{kind: llm, prompt: "{{ start.order_id }}"}'
    flow = SHOUT.replace('{kind: transform, value: "{{ start.order_id }}"}', node)
    Path("flow.yaml").write_text(flow.replace("same.value", "same.text"))
    Path("cases.csv").write_text("order_id,expected\na,a\nb,b\n")
    plain = ("--model", "openai/gpt-4o-mini")
    assert wayline(*EVAL, *plain, "--set", "same.reasoning=null,off")[0] == 2
    assert "equal requests" in wayline.progress and not provider.requests

    provider.script(Reply(status=401))
    status, text = wayline(*EVAL)
    assert (status, "refused the key" in text, "0.000" in text) == (1, True, False)
    provider.script(lambda request: Reply(status=401) if request.prompt == "a" else request.prompt)
    status, report = wayline(*EVAL, "--json")
    assert (status, report["score"], report["cases"], report["left_out"]) == (1, 1, 1, 1)
    assert f"wayline experiments resume {report['experiment']}" in wayline.progress
    assert "1 of 2 runs, 1 left out" in wayline("experiments")[1]
    provider.script(lambda request: request.prompt)
    status, report = wayline("experiments", "resume", report["experiment"], "--json")
    assert (status, report["score"], report["cases"], report["left_out"]) == (0, 1, 2, 0)


def test_only_a_clear_regression_from_the_baseline_fails(wayline):
    def right_below(limit, folder):
        """Only their sub-workflows differ, which have the same name."""
        Path(folder).mkdir(exist_ok=True)
        value = f"{{{{ start.order_id if start.order_id | int < {limit} else 'x' }}}}"
        Path(folder, "inner.yaml").write_text(SHOUT.replace("{{ start.order_id }}", value))
        inner = "kind: subflow, workflow: inner.yaml, inputs: {order_id"
        outer = SHOUT.replace("kind: transform, value", inner).replace('_id }}"}', '_id }}"}}')
        Path(folder, "flow.yaml").write_text(outer.replace("same.value", "same.id"))

    def compared(before, now, *more):
        right_below(before, "main")
        right_below(now, ".")
        return wayline(*EVAL, "--baseline", "main/flow.yaml", *more)

    Path("cases.csv").write_text("order_id,expected\n" + "".join(f"{n},{n}\n" for n in range(10)))
    status, report = compared(2, 10, "--min-score", "0.9", "--json")
    assert (status, report["score"]) == (0, 1), "The baseline's own score fails nothing."
    assert compared(10, 8)[0] == 0
    assert compared(10, 8, "--min-score", "0.9")[0] == 1
    status, report = compared(10, 4, "--json")
    assert (status, report["variants"][1]["task"]["comparison"]["verdict"]) == (1, "worse")
    assert wayline("experiments", "show", report["experiment"])[0] == 1
    assert compared(10, 10, "--set", "same.timeout=1,2")[0] == 2
