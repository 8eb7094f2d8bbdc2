"""Lists and searches 100,000 runs: python -m tests.benchmarks.history [FOLDER]

The runs are made up, with words in the proportions of natural text, and are stored as the journal
stores them. Each has a first and a last event, since listing reads none. A FOLDER keeps them
for the next time.
"""

import random
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path

from ulid import ULID

from builder_app.records.runs import RunFilter
from builder_app.store.database import Database
from builder_app.store.runs.appends import EventBatch, heading_of, write
from builder_app.store.runs.packing import pack
from builder_app.store.runs.search_words import searchable
from builder_app.template.schema import Budget
from builder_app.trace.events import RunEnded, RunStarted
from builder_app.values.sharing import Pool
from builder_app.workspace import Workspace

RUNS, PAGE, REPEATS, LIMIT_MS = 100_000, 51, 9, 200
chance = random.Random(0)
WORDS = ["".join(chance.choices("etaoinshrdlucm", k=chance.randint(3, 9))) for _ in range(30_000)]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def prose(length):
    return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=length))


def made_up(number):
    at = time.time() - (RUNS - number) * 60
    id, workflow = str(ULID.from_timestamp(at)), f"w{chance.choice([0] * 20 + [*range(20)])}"
    template, inputs = {"name": f"Support {workflow}"}, {"message": prose(40)}
    status = chance.choices(["succeeded", "failed"], [19, 1])[0]
    first = RunStarted(
        run=id, time=at, template=template, inputs=inputs, model="m", budget=Budget()
    )
    last = RunEnded(status=status, outputs={"reply": prose(120)})
    heading = heading_of(template, inputs, at) | {"workflow": workflow, "origin": "api"}
    batch = EventBatch(
        id, None, 0, [pack(first, Pool()), pack(last, Pool())], status, heading=heading
    )
    batch.searchable = searchable(first) | searchable(last)
    return batch


def measure(action):
    """Milliseconds by the clock and of the processor, which other programs do not inflate."""
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter(), time.process_time()
        action()
        times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    return [statistics.median(each) * 1000 for each in zip(*times, strict=True)]


def main(home):
    database = Database(home)
    for start in () if (home / "wayline.db").exists() else range(0, RUNS, 1000):
        with database.transaction() as connection:
            write(connection, [made_up(start + offset) for offset in range(1000)])
    history, common = Workspace(home).history, WORDS[0]
    filters = {
        "newest": RunFilter(),
        "one workflow": RunFilter(workflow="w0"),
        "failed": RunFilter(status="failed"),
        "last half hour": RunFilter(since=datetime.now(UTC) - timedelta(minutes=30)),
        "a filter that nothing passes": RunFilter(rating="down"),
        "a rare word": RunFilter(text=WORDS[-1]),
        "a word in every run": RunFilter(text=common),
        "its first three letters": RunFilter(text=common[:3]),
        "the five commonest words": RunFilter(text=" ".join(WORDS[:5])),
        "that word, in one workflow's failures": RunFilter("w0", status="failed", text=common),
        "that word, and a filter that nothing passes": RunFilter(text=common, rating="down"),
    }
    actions = {name: lambda f=f: history.find(f, PAGE) for name, f in filters.items()}
    actions["the last page"] = lambda: history.find(RunFilter(), PAGE, RUNS - PAGE)
    actions["the menu of origins"] = history.origins
    slowest = 0
    for name, action in actions.items():
        took, used = measure(action)
        slowest = max(slowest, took)
        print(f"{took:6.1f} ms  {used:6.1f} ms of CPU  {len(action()):3} found  {name}")
    return int(slowest > LIMIT_MS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else folder)))
