"""Runs under seeded faults: python -m tests.benchmarks.faults [RUNS [SEED]]

The model answers with 429s, 500s, and cut and stalled streams. The process is killed with -9 every
few seconds, and in half its lives first finds that it can write to no file. Linux only.
"""

import asyncio
import logging
import os
import random
import resource
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from builder_app import Refusal
from builder_app.template.files import read_text
from builder_app.testing import Reply, ScriptedModel
from builder_app.workspace import RunFilter, Workspace
from tests import warm
from tests.benchmarks.targets import Targets
from tests.servers import until

AT_ONCE = 25
WORK = read_text("""
nodes:
  start: {kind: input, fields: {n: {}}}
  a: {kind: llm, prompt: "a {{ start.n }}", timeout: 3}
  b: {kind: llm, prompt: "b {{ a.text }}", timeout: 3}
  c: {kind: llm, prompt: "c {{ a.text }}", timeout: 3}
  done: {kind: output, values: {both: "{{ b.text }}, {{ c.text }}"}}
edges:
  - {from: start, to: a}
  - {from: a, to: b}
  - {from: a, to: c}
  - {from: b, to: done}
  - {from: c, to: done}
""").template
FAULTS = {
    "429": Reply(status=429, retry_after=0.1),
    "500": Reply(status=500),
    "cut stream": Reply("half a", fault="cut"),
    "stalled stream": Reply("half a", fault="stall"),
}


def live(home, env, total):
    """Keeps runs going, and resumes those that used up their attempts, as a person would."""

    async def serve():
        workspace = Workspace(home)
        async with workspace.caretaker.on_duty(lambda _: None):
            while True:
                with suppress(Refusal):
                    for run in workspace.archive.find(RunFilter(status="failed"), None):
                        await workspace.runs.resume(run.id)
                    runs = workspace.runs.list(limit=None)
                    room = AT_ONCE - sum(run.status == "running" for run in runs)
                    for n in range(len(runs), min(total, len(runs) + room)):
                        await workspace.runs.start(WORK, {"n": str(n)})
                await asyncio.sleep(0.2)

    os.environ.update(env)
    logging.disable()
    asyncio.run(serve())


def torment(workspace, model, total, chance, tally):
    processes = warm.processes()

    def is_done():
        return len(workspace.archive.find(RunFilter(status="succeeded"), None)) >= total

    while not is_done():
        (life := processes.Process(target=live, args=(workspace.home, model.env, total))).start()
        goal = len(model.requests) + chance.randrange(50, 400)
        until(lambda goal=goal: len(model.requests) >= goal or is_done(), pause=0.1)
        time.sleep(chance.random() / 10)
        if chance.random() < 0.5:
            tally["full disk"] += 1
            usual = resource.prlimit(life.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
            time.sleep(0.5)
            resource.prlimit(life.pid, resource.RLIMIT_FSIZE, usual)
            time.sleep(chance.uniform(0, 2))
        life.kill()
        life.join()
        tally["kill -9"] += 1


def steps_lost(requests):
    """As the model saw it, which needs no trust in the traces."""
    followed, lost = set(), 0
    for request in requests:
        lost += request.prompt in followed
        followed.add(request.prompt.partition(" ")[2])
    return lost


def main(home, total=1000, seed=0):
    chance, tally, workspace = random.Random(seed), Counter(), Workspace(home)

    def reply(request):
        if chance.random() < 0.85:
            return Reply(request.prompt, delay=0.02)
        tally[fault := chance.choice(list(FAULTS))] += 1
        return FAULTS[fault]

    with ScriptedModel(reply) as model:
        torment(workspace, model, total, random.Random(seed), tally)
    runs = [workspace.runs.get(each.id) for each in workspace.runs.list(limit=None)]
    calls = [call for run in runs for step in run.steps.values() for call in step.calls]
    recorded = Counter(call.request.messages[-1].content for call in calls)
    finished = Counter(c.request.messages[-1].content for c in calls if c.status == "succeeded")
    wrong = [r for r in runs if r.outputs != {"both": "b a {n}, c a {n}".format(**r.inputs)}]
    print(f"{len(runs):,} runs, {len(model.requests):,} requests, under {dict(tally)}")
    targets = Targets()
    targets.at_most("Runs unfinished, or with a wrong output", len(wrong), 0)
    targets.at_most("Finished calls that were repeated", finished.total() - len(finished), 0)
    targets.at_most("Steps asked again after the next began", steps_lost(model.requests), 0)
    sent = Counter(request.prompt for request in model.requests)
    targets.at_most("Requests that the traces have lost", (sent - recorded).total(), 0)
    return targets.misses


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        sys.exit(main(Path(folder), *map(int, sys.argv[1:])))
