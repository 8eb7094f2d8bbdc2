"""Peak memory and CPU time of `wayline eval` as its table grows, with a scripted model.

python -m tests.benchmarks.many_cases [CASES...]
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from builder_app.testing import ScriptedModel
from tests.serving import WAYLINE, clean_environment

FLOW = """
nodes:
  start: {kind: input, fields: {q: {type: text}}}
  ask: {kind: llm, prompt: "{{ start.q }}"}
  done: {kind: output, values: {a: "{{ ask.text }}"}}
edges: [{from: start, to: ask}, {from: ask, to: done}]
"""
PADDING = "x" * 4_000
"""So that holding on to runs would show."""


def measure(cases, model):
    with TemporaryDirectory() as folder:
        Path(folder, "flow.yaml").write_text(FLOW)
        rows = "".join(f"case {n},case {n}\n" for n in range(cases))
        Path(folder, "cases.csv").write_text(f"q,a\n{rows}")
        command = "eval flow.yaml --data cases.csv --expect a=a --scorer contains --json"
        env = clean_environment() | model.env | {"WAYLINE_HOME": folder}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([WAYLINE, *command.split()], cwd=folder, env=env, **pipes) as child:
            report = json.load(child.stdout)
            usage = os.wait4(child.pid, 0)[2]
    assert (report["cases"], report["score"]) == (cases, 1)
    cpu = usage.ru_utime + usage.ru_stime
    print(
        f"{cases:>6,} cases: peak {usage.ru_maxrss / 1024:.0f} MB, {cpu:.0f} s of CPU", flush=True
    )


if __name__ == "__main__":
    with ScriptedModel(lambda request: f"{request.prompt} {PADDING}") as model:
        for cases in map(int, sys.argv[1:] or (100, 1_000)):
            measure(cases, model)
