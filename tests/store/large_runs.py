"""Runs of any size, written as the journal would write them, but with no engine to wait for."""

import json
import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from ulid import ULID

from builder_app.store.runs.appends import EventBatch, heading_of, write
from builder_app.store.runs.packing import PackedEvent, pack
from builder_app.store.runs.search_words import searchable
from builder_app.template.schema import Budget
from builder_app.trace.events import RunEnded, RunStarted, Warned
from builder_app.values.sharing import Pool
from builder_app.workspace import Workspace

MB = 1_000_000
RELEASED = Path(__file__).parents[1] / "stored" / "0.1.0" / "wayline.db"


def store_run(database, word, events, size, id=None, pack=pack):
    """Each of its events has `size` random characters, with the word among them. Gives its id."""
    id, template, inputs = id or str(ULID()), {"name": "Large"}, {"text": word}
    first = RunStarted(
        run=id, time=time.time(), template=template, inputs=inputs, model="m", budget=Budget()
    )
    heading = heading_of(template, inputs, first.time) | {"origin": "api"}
    opening = EventBatch(id, None, 0, [pack(first, Pool())], "failed", heading=heading)
    opening.searchable = searchable(first)
    _write(database, opening)
    stride = max(1, MB // size)
    for done in range(0, events, stride):
        numbers = range(done, min(events, done + stride))
        texts = [pack(Warned(message=_filling(word, size)), Pool()) for _ in numbers]
        _write(database, EventBatch(id, None, 1 + done, texts, "failed"))
    _write(
        database,
        EventBatch(id, None, 1 + events, [pack(RunEnded(status="failed"), Pool())], "failed"),
    )
    return id


def _pack_whole(event, pool):
    """As the release did, which did not cut a value into pieces."""
    if not isinstance(event, Warned):
        return pack(event, pool)
    place = ("message",), pool.piece(json.dumps(event.message))
    return PackedEvent(json.dumps(event.model_dump() | {"message": None}), (place,))


def _filling(word, size):
    return os.urandom(size // 4).hex(" ", 4).replace(" ", f" {word} ")[:size]


def _write(database, batch):
    with database.transaction() as connection:
        write(connection, [batch])


def size_of(folder):
    return sum(file.stat().st_size for file in folder.glob("wayline.db*"))


def is_in_folder(word, folder):
    return any(word.encode() in file.read_bytes() for file in folder.rglob("*") if file.is_file())


def as_released(home, lost, kept):
    """The release's own database, with runs of so many MB. Gives the id of the first."""
    with closing(Workspace(scratch := home.with_name("scratch")).database) as database:
        id = store_run(database, "lostword", lost, MB, pack=_pack_whole)
        store_run(database, "keptword", kept, MB, pack=_pack_whole)
    home.mkdir()
    shutil.copy(RELEASED, home)
    with closing(sqlite3.connect(home / "wayline.db")) as released:
        released.execute("ATTACH ? AS scratch", [str(scratch / "wayline.db")])
        released.executescript("PRAGMA main.journal_mode = OFF")
        released.execute("UPDATE scratch.runs SET number = number + 1000")
        for table in ("runs", "events", "large_values", "large_value_uses"):
            names = ", ".join(
                row[1] for row in released.execute(f"PRAGMA main.table_info({table})")
            )
            released.execute(f"INSERT INTO main.{table} SELECT {names} FROM scratch.{table}")
        released.commit()
    shutil.rmtree(scratch)
    return id
