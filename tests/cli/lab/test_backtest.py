from pathlib import Path

FLOW = """
name: greeter
nodes:
  start: {kind: input, fields: {who: {type: text}}}
  think: {kind: llm, prompt: "think of {{ start.who }}"}
  say: {kind: llm, prompt: "hello {{ think.text }}"}
  done: {kind: output, values: {text: "{{ say.text }}"}}
edges: [{from: start, to: think}, {from: think, to: say}, {from: say, to: done}]
"""


def test_backtest_takes_the_latest_runs_of_the_files_name(wayline, provider):
    Path("old.yaml").write_text(FLOW)
    Path("new.yaml").write_text(FLOW.replace("hello", "goodbye"))
    assert wayline("backtest", "new.yaml")[0] == 2
    for who in ("Ann", "Bo", "Cy"):
        wayline("run", "old.yaml", "--input", f"who={who}")

    assert wayline("backtest", "new.yaml", "--estimate", "--json")[1]["usage"]["calls"] == 3
    status, report = wayline("backtest", "new.yaml", "--last", "2", "--json")
    assert (status, report["runs"], report["changed"], report["usage"]["calls"]) == (0, 2, 2, 2)
    assert len(provider.requests) == 6 + 2

    status, text = wayline("backtest", "new.yaml", "--last", "1", "--control")
    assert "1 of 1 run would have another result." in text
    assert "Asked again without the edit, 0 of 1 run" in text
    assert "text was: hello think of Cy\n  text now: goodbye think of Cy" in text
    assert wayline("experiments", "show", report["backtest"], "--json")[1] == report
