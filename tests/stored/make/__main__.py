"""Fills this version's folder, around the template.yaml in it: python -m tests.stored.make

It is run once for a release. Every later version must open what it wrote, so it overwrites nothing.
The keys, passwords and people in it are made up.
"""

import asyncio
import json
import os
import shutil
import socket
import sqlite3
import sys
import tempfile
import tomllib
from contextlib import closing
from pathlib import Path

from builder_app.records.runs import LAB, RunFilter
from builder_app.store.tables import whole_schema
from builder_app.trace.reports.json_report import report
from builder_app.workspace import Workspace, backups
from tests.conftest import THEIR_SETTINGS
from tests.stored.make import lab, monitoring, optimising, publishing, runs, settings, triggers
from tests.stored.make.stand_ins import stand_ins

PROJECT = Path(__file__).parents[3]
VERSION = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
FOLDER = PROJECT / "tests" / "stored" / VERSION
MAY_BE_EMPTY = {
    "leases": "One lasts only while a trigger is polled, or its deliveries are started.",
    "stop_requests": "One lasts only until its run has stopped.",
}


async def fill(space, servers, scratch):
    """Gives the facts that the tests cannot know beforehand, such as ids and keys."""
    facts = await settings.set_up(space, servers)
    facts |= await optimising.learn_triage(space, servers)
    await runs.add_knowledge(space)
    facts |= await publishing.publish_greet(space)
    facts |= await runs.run_desk(space, servers, FOLDER / "template.yaml")
    facts |= await triggers.deliver_events(space, servers, scratch)
    facts |= await monitoring.watch_fares(space, servers)
    await lab.experiment(space, servers)
    lab.review(space, facts["exported"])
    await lab.run_batch(space)
    facts |= await lab.backtest(space)
    facts |= await optimising.learn_cascade(space, servers)
    facts |= await runs.leave_write_in_doubt(space, servers)
    publishing.edit_drafts(space)
    await space.monitor.catch_up()
    # The Lab's runs of Greet are many, and all alike.
    told = (
        r for r in space.history.find(RunFilter(), None) if (r.origin, r.name) != (LAB, "Greet")
    )
    return facts | {"runs": [report(space.runs.get(run.id)) for run in told]}


async def write_files(scratch, out):
    async with stand_ins() as servers:
        space = Workspace(scratch / "home")
        try:
            facts = await fill(space, servers, scratch)
            (out / "run.json").write_bytes(space.history.export(facts["exported"]))
            for name, text in optimising.exported_templates(space).items():
                (out / name).write_bytes(text.encode())
            backups.back_up(space, out / "backup.db")
        finally:
            await space.aclose()
    with closing(sqlite3.connect(space.home / "wayline.db")) as database:
        empty = {
            n for n in whole_schema().tables if not any(database.execute(f"SELECT 1 FROM {n}"))
        }
        assert empty <= MAY_BE_EMPTY.keys(), f"No rows: {sorted(empty - MAY_BE_EMPTY.keys())}"
        database.execute("VACUUM INTO ?", [str(out / "wayline.db")])
    shutil.copy(space.home / "secret.key", out)
    (out / "facts.json").write_bytes(f"{json.dumps(facts, ensure_ascii=False)}\n".encode())


def assert_tells_nothing_of_this_machine(file, scratch):
    """A very short name is passed over, since any vector or key may hold it by chance."""
    for own in map(os.fsencode, (scratch, PROJECT, Path.home(), sys.prefix, socket.gethostname())):
        assert len(own) < 5 or own not in file.read_bytes(), f"{file.name} holds {own}"


if __name__ == "__main__":
    if [file.name for file in FOLDER.glob("*")] != ["template.yaml"]:
        raise SystemExit(f"{FOLDER} must hold a template.yaml, and nothing else.")
    for name in THEIR_SETTINGS:
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as folder:
        (out := Path(folder) / "out").mkdir()
        asyncio.run(write_files(Path(folder), out))
        for file in out.iterdir():
            assert_tells_nothing_of_this_machine(file, folder)
        for file in out.iterdir():
            shutil.copyfile(file, FOLDER / file.name)
