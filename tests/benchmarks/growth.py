"""What large values cost as a run grows: python -m tests.benchmarks.growth [SCALE] [WORD...]

SCALE is the share of the full sizes, and the words pick workloads by name. Each figure is taken in
a process of its own. Times are CPU time. Linux only.
"""

import asyncio
import multiprocessing
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from builder_app.cli.web_server import YOUNG_OBJECTS
from builder_app.garbage import collected_every, uncollected
from builder_app.testing import ScriptedModel
from builder_app.trace.overlay import Overlay
from tests import growth
from tests.benchmarks.targets import Targets
from tests.benchmarks.workspaces import new_workspace, pointed_at

MB = 1_000_000
SLACK = 1.25
"""How much more a round may cost in a run that is four times as long."""
TRIALS = 9
"""A ratio of rounds is the median of so many, since one short run's CPU time varies by half."""


def memory(field):
    status = Path("/proc/self/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) * 1024 / MB


@contextmanager
def cost(figures, name):
    """Notes the CPU seconds, and the most memory above the start."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    resident, start = memory("VmRSS"), time.process_time()
    yield
    figures[f"{name} CPU"] = time.process_time() - start
    figures[f"{name} memory"] = memory("VmHWM") - resident


async def longest_hold(work, size):
    """The most CPU milliseconds that the event loop spent without a turn for others."""
    async with new_workspace() as workspace:
        await work(workspace, 2)
        task, longest, last = asyncio.create_task(work(workspace, size)), 0, time.thread_time()
        while not task.done():
            await asyncio.sleep(0.001)
            longest, last = max(longest, (now := time.thread_time()) - last), now
        task.result()
    return longest * 1000


def disk(workspace):
    with workspace.database.transaction() as connection:
        if workspace.database.is_postgres:
            query = "SELECT pg_database_size(current_database())"
        else:
            query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return connection.exec_driver_sql(query).scalar() / MB


async def measure(work, size, is_read_back=False):
    figures = {}
    async with new_workspace() as workspace:
        await work(workspace, 2)  # Loads the libraries.
        before = disk(workspace)
        with cost(figures, "run"):
            await work(workspace, size)
        figures["disk"] = disk(workspace) - before
        if is_read_back:
            await read_back(workspace, workspace.runs.list()[0].id, figures)
    return figures


async def as_served(work, size):
    """With the server's garbage collection, from which the imports are exempt.

    Otherwise only the longer of two runs would pay for a full collection of them.
    """
    with uncollected(for_good=True):
        async with new_workspace() as workspace:
            await work(workspace, 2)
    with collected_every(YOUNG_OBJECTS):
        return await measure(work, size)


async def read_back(workspace, id, figures):
    with cost(figures, "replay"):
        overlay = Overlay(workspace.catalogue)
        async for _, event in workspace.runs.events(id, pool=overlay.run.pool):
            overlay.apply(event)
    with cost(figures, "export"):
        file = workspace.history.export(id)
        workspace.history.delete([id])
        workspace.history.import_run(file)
    assert workspace.runs.get(id).outputs == overlay.run.outputs
    figures["file"] = len(file) / MB


def run_async(measuring, *arguments):
    return asyncio.run(measuring(*arguments))


def figures_of(work, size, *options, measuring=measure):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(run_async, measuring, work, max(int(size), 2), *options).result()


def reading(targets, figures, most_on_disk):
    targets.at_most("  Stored", figures["disk"], most_on_disk, "MB")
    targets.at_most("  Exported", figures["file"], most_on_disk, "MB")
    for name, what in (("run", "run"), ("replay", "replay"), ("export", "export and import")):
        what = f"  Memory to {what} it ({figures[f'{name} CPU']:.1f} s of CPU)"
        targets.at_most(what, figures[f"{name} memory"], 100, "MB")


def rounds(targets, work, scale):
    reading(targets, figures_of(work, 1_000 * scale, True), 20)
    trials = [
        [figures_of(work, size * scale, measuring=as_served) for size in (250, 1_000)]
        for _ in range(TRIALS)
    ]
    for what in ("CPU", "memory"):
        ratio = statistics.median(many[f"run {what}"] / few[f"run {what}"] for few, many in trials)
        targets.at_most(f"  Times the {what} of a quarter of the rounds", ratio, 4 * SLACK)


def prompts(targets, work, scale):
    reading(targets, figures_of(work, 2_000 * scale, True), 15)


def turns(targets, work, scale):
    few, many = figures_of(work, 20 * scale), figures_of(work, 200 * scale)
    what = f"  Stored ({many['disk']:.1f} MB), times that of a tenth"
    targets.at_most(what, many["disk"] / few["disk"], 12)


def items(targets, work, scale):
    held = figures_of(work, 300 * scale, measuring=longest_hold)
    targets.at_most("  The event loop is held", held, 100, "ms")


WORKLOADS = {
    "1,000 rounds that add 2 kB to a list with append": (rounds, growth.append_by_assign),
    "1,000 rounds that add 2 kB to a list with +": (rounds, growth.append_by_expression),
    "1,000 rounds that add 2 kB to a text": (rounds, growth.append_to_text),
    "2,000 prompts around one 200 kB document": (prompts, growth.prompts_around_a_document),
    "A chat of 200 turns": (turns, growth.chat),
    "An agent of 200 turns": (turns, growth.agent),
    "300 items that read rows[i].name from 1 MB": (items, growth.rows_by_index),
}


def main(scale="1", *words):
    targets = Targets()
    with ScriptedModel(growth.reply) as server, pointed_at(server):
        for name, (judge, work) in WORKLOADS.items():
            if all(word in name for word in words):
                print(name, flush=True)
                judge(targets, work, float(scale))
    return targets.misses


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
