import json
from pathlib import Path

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
