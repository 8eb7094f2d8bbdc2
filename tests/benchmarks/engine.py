"""What the engine itself costs, beside LangGraph: python -m tests.benchmarks.engine

Both write every step to a new SQLite file. They take turns, so that both meet the same load, and
each figure is a median. Every Wayline step also evaluates an expression; LangGraph's do not.
"""

import asyncio
import gc
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from itertools import pairwise
from pathlib import Path
from statistics import mean, median

from builder_app.engine.partial_plan import compile_extent
from builder_app.template.files.read_write import read_text
from builder_app.template.schema import Budget
from builder_app.workspace import Workspace
from builder_app.workspace.runs.start_options import Prepared
from tests.benchmarks.release import PROJECT, released_environment
from tests.benchmarks.targets import run_for_cpu

REPEATS = 9
COMMAND_REPEATS = 21
"""A command takes a fifth of a second, and a machine's speed can change by half between two."""
PEER = ("langgraph==1.2.25", "langgraph-checkpoint-sqlite")
COMPARISON = Path(__file__).with_name("comparison")
ENV = os.environ | {"LANGSMITH_TRACING": "false"}
ROOMY = Budget(steps=100_000)


def text_of(nodes, edges):
    lines = ["nodes:", "  start: {kind: input}", *(f"  {id}: {n}" for id, n in nodes.items())]
    return "\n".join([*lines, "edges:", *(f"  - {edge}" for edge in edges)])


def path(*ids):
    return [f"{{from: {source}, to: {target}}}" for source, target in pairwise(ids)]


def chain(length, pause=0):
    ids = [f"n{number}" for number in range(length)]
    values = ["0", *(f'"{{{{ {id}.value + 1 }}}}"' for id in ids[:-1])]
    nodes = {
        id: f"{{kind: wait, seconds: {pause}}}" if pause else f"{{kind: transform, value: {value}}}"
        for id, value in zip(ids, values, strict=True)
    }
    return text_of(nodes, path("start", *ids)), length


def loop(rounds):
    gate = f'{{kind: gate, when: "{{{{ run.round < {rounds} }}}}"}}'
    back = f"{{from: again, port: pass, to: again, max_rounds: {rounds}}}"
    return text_of({"again": gate}, [*path("start", "again"), back]), rounds


def fan_out(width):
    item = '{item: {kind: transform, value: "{{ each.item + 1 }}"}}'
    settings = f'items: {[*range(width)]}, concurrency: 100, collect: "{{{{ item.value }}}}"'
    each = f"{{kind: for_each, {settings}, nodes: {item}}}"
    return text_of({"each": each}, path("start", "each")), width


def uneven():
    pauses = {**dict.fromkeys("abcd", 0.1), "slow": 0.4, "meet": 0}
    nodes = {id: f"{{kind: wait, seconds: {seconds}}}" for id, seconds in pauses.items()}
    return text_of(nodes, path("start", *"abcd", "meet") + path("start", "slow", "meet")), 6


@asynccontextmanager
async def new_workspace():
    with tempfile.TemporaryDirectory() as home:
        workspace = Workspace(Path(home))
        await workspace.runs.wait(await workspace.runs.start(read_text(chain(2)[0]).template, {}))
        yield workspace
        await workspace.aclose()


async def run(workspace, template, steps):
    id = await workspace.runs.start(template, {}, budget=ROOMY)
    done = await workspace.runs.wait(id)
    assert done.status == "succeeded" and len(done.steps) > steps


async def measure(shape, arguments, runs):
    """As for the peer, compiling is not timed."""
    text, steps = shape(*arguments)
    template = read_text(text).template
    async with new_workspace() as workspace:
        plan = compile_extent(template, workspace.catalogue, None)
        gc.collect()  # On both sides, so that neither pays for the litter of setting up.
        clock, cpu = time.perf_counter(), time.process_time()
        await asyncio.gather(*(run(workspace, Prepared(plan), steps) for _ in range(runs)))
        return time.perf_counter() - clock, time.process_time() - cpu


async def whole_cost(shape, size):
    """CPU seconds for each step, from the file's text to the run's end."""
    text, steps = shape(size)
    async with new_workspace() as workspace:
        cpu = time.process_time()
        await run(workspace, read_text(text).template, steps)
        return (time.process_time() - cpu) / steps


CLOCK, CPU = 0, 1
COMPARISONS = {  # The shape, its arguments, runs at once, which time, and how many times less.
    "chain of 100": (chain, [100], 1, CPU, 3),
    "loop of 200": (loop, [200], 1, CPU, 3),
    "chain of 1,000": (chain, [1000], 1, CPU, 5),
    "fan-out of 1,000": (fan_out, [1000], 1, CPU, 5),
    "200 runs at once": (chain, [5, 0.05], 200, CLOCK, 5),
    "uneven branches": (uneven, [], 1, CLOCK, None),
}
UNEVEN_MS, GROWTH, WHOLE_COMMAND = 425, 1.2, 8


def compare(ask):
    print(f"{'ms':26} Wayline  LangGraph  times less  at equal sync")
    for name, (shape, arguments, runs, which, factor) in COMPARISONS.items():
        turns = [
            [asyncio.run(measure(shape, arguments, runs))[which]]
            + [ask(shape.__name__, arguments, runs, sync)[which] for sync in ("FULL", "NORMAL")]
            for _ in range(REPEATS)
        ]
        per = 1000 / shape(*arguments)[1] if which == CPU else 1000
        ours, shipped, equal = (median(column) * per for column in zip(*turns, strict=True))
        label = f"{name}{', CPU/step' if which == CPU else ''}"
        figures = f"{ours:7.3f} {shipped:10.3f} {shipped / ours:11.1f} {equal / ours:14.1f}"
        yield f"{label:26} {figures}", (shipped / ours >= factor if factor else ours <= UNEVEN_MS)


def grow():
    def cost(shape, size):
        """Over 10,000 steps at either size, or a full collection would fall on one side only."""
        return mean(asyncio.run(whole_cost(shape, size)) for _ in range(10_000 // size))

    for shape in (chain, fan_out, loop):
        turns = [[cost(shape, size) for size in (1_000, 10_000)] for _ in range(3)]
        small, large = (median(column) * 1000 for column in zip(*turns, strict=True))
        figures = f"{small:.3f} ms a step at 1,000, {large:.3f} at 10,000: {large / small:.2f}"
        yield f"{shape.__name__}, loaded and checked: {figures}", large / small <= GROWTH


def as_a_user_meets_it(peer_python, folder):
    """`wayline run` reads, checks, runs and prints. The peer builds, compiles, runs and prints.

    Each side is a new process, which first runs a chain of two so that its imports are done.
    """
    files = []
    for length in (2, 1000):
        result = f'{{kind: output, values: {{value: "{{{{ n{length - 1}.value }}}}"}}}}'
        text = chain(length)[0].replace("\nedges:", f"\n  done: {result}\nedges:")
        files.append(folder / f"chain-{length}.yaml")
        files[-1].write_text(f"{text}\n  - {{from: n{length - 1}, to: done}}\n")
    wayline = [sys.executable, "-P", COMPARISON / "wayline_side.py", *files]
    peer = [peer_python, "-P", COMPARISON / "langgraph_program.py", folder / "db", "2", "1000"]
    sides = (
        (wayline, {"PYTHONPATH": str(PROJECT), "WAYLINE_HOME": str(folder / "ours")}),
        (peer, {}),
        (wayline, released_environment() | {"WAYLINE_HOME": str(folder / "released")}),
    )

    def seconds(command, env):
        whole, printed = run_for_cpu(command, env=ENV | env)
        *_, result, after_imports = printed.split()
        assert result == "999"
        return float(after_imports), whole

    turns = [[seconds(*side) for side in sides] for _ in range(1 + COMMAND_REPEATS)][1:]
    for which, (label, factor) in enumerate([("after", WHOLE_COMMAND), ("with", 0)]):
        ours, theirs, released = (
            median(each[which] for each in column) * 1000 for column in zip(*turns, strict=True)
        )
        figures = f"{ours:,.0f} ms of CPU, LangGraph {theirs:,.0f}: {theirs / ours:.1f} times less"
        figures += f" (release 0.1.0: {released:,.0f} ms, {theirs / released:.1f})"
        yield f"a whole chain of 1,000, {label} imports: {figures}", theirs / ours >= factor


def install_peer(folder):
    python = folder / "bin" / "python"
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, folder], check=True)
    install = ["uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", python]
    subprocess.run([*install, *PEER], check=True)
    return python


def main(folder):
    python = install_peer(folder / "peer")
    with subprocess.Popen(
        [python, "-P", COMPARISON / "langgraph_side.py"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=ENV,
    ) as peer:

        def ask(*question):
            print(json.dumps(question), file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        ask("chain", [5], 1, "FULL")
        misses = 0
        for rows in (as_a_user_meets_it(python, folder), compare(ask), grow()):
            for line, is_met in rows:
                print(line if is_met else f"{line}  MISSED", flush=True)
                misses += not is_met
    return int(bool(misses))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
