from pathlib import Path

from builder_app.template.files.read_write import read_text
from tests.lab.optimise.test_optimisers import case_in, script

FLOW = """
nodes:
  start: {kind: input, fields: {q: {type: text}}}
  idle: {kind: llm, prompt: "{{ start.q }}"}
  done: {kind: output, values: {a: "{{ start.q }}"}}
edges: [{from: start, to: idle}, {from: idle, to: done}]
"""
OPTIMIZE = ("optimize", "flow.yaml", "--data", "cases.csv", "--expect", "a=a")


def test_optimize_writes_the_best_candidate_and_leaves_the_original(wayline, provider):
    script(provider, case_in)
    Path("flow.yaml").write_text(FLOW)
    Path("cases.csv").write_text("Q;A\n" + "".join(f"case {n};case {n}\n" for n in range(15)))
    status, stopped = wayline(*OPTIMIZE, "--budget", "calls=20", "-o", "best.yaml", "--json")
    assert (status, stopped["verdict"], Path("best.yaml").exists()) == (1, "", False)
    assert f"{stopped['optimisation']}  stopped  optimisation" in wayline("experiments")[1]

    resume = ("optimize", "--resume", stopped["optimisation"], "--budget", "calls=99")
    status, text = wayline(*resume, "-o", "best.yaml")
    assert status == 0
    heading, plan, *trials, ending = wayline.progress.splitlines()
    assert heading == f"Optimisation {stopped['optimisation']}" and "to learn from" in plan
    trials = [line for line in trials if " · " in line]  # A slow run also tells how far it is.
    assert trials[0] == "The original · 1.000" and len(trials) == len(set(trials))
    assert any("Remove idle · 1.000 · Kept" in line for line in trials), trials
    assert ending == "Wrote Candidate 1 to best.yaml."
    assert "Candidate 1: Remove idle." in text and "Candidate 1 is cheaper by 100%" in text
    assert list(read_text(Path("best.yaml").read_text()).template.nodes) == ["start", "done"]
    assert Path("flow.yaml").read_text() == FLOW

    for options, message in {
        ("-o", "flow.yaml"): "would replace flow.yaml, which is being read",
        ("--only", "promts"): "Did you mean 'prompts'?",
        ("--only", "models"): "--try-model",
        ("--split", "1,1"): "three whole numbers",
        ("--sample", "5"): "each need 3 different cases",
    }.items():
        status, refusal = wayline(*OPTIMIZE, *options, "--json")
        assert (status, message in refusal["error"]) == (2, True)
