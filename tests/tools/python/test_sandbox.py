import asyncio
import json
import os
import random
import shutil
import subprocess
import sys
import warnings

import pytest

from builder_app.cache_folder import cache_folder
from builder_app.cli.output.run_progress import ProgressView
from builder_app.services import ToolError
from builder_app.tools.python.runtime import run_python
from builder_app.tools.python.sandbox import component, pool
from builder_app.tools.python.sandbox.compiled import COMPILING
from builder_app.tools.python.sandbox.modules import MODULES
from builder_app.trace.overlay import Overlay
from tests.engine.test_context import wired
from tests.harness import problems_in
from tests.tools.python.programs import program
from tests.tools.python.test_code import python
from tests.tools.support import around, step_of


async def result_of(*lines, **more):
    code = python(*lines[:-1], f"return {{'r': {lines[-1]}}}")["code"]
    return (await run_python("sandbox", code=code, args={}, **more))["returned"]["r"]


async def test_random_programs_give_what_they_give_in_the_hosts_python(capsys):
    for seed in range(int(os.environ.get("WAYLINE_TEST_PROGRAMS", 150))):
        code = program(random.Random(seed))
        with warnings.catch_warnings(action="ignore"):
            exec(code, scope := {"__name__": __name__})
        wanted = {"returned": scope["main"](), "printed": capsys.readouterr().out}
        assert await run_python("sandbox", code=code, args={}) == wanted, code


@pytest.mark.parametrize(
    ("lines", "right"),
    [
        (
            ["out = []", "for x in (y for y in [1, 1, 2] if y not in out): out += [x]", "out"],
            [1, 2],
        ),
        (["sorted(['b', 'A'], key=str.lower)"], ["A", "b"]),
        (["import csv, io", "list(csv.reader(io.StringIO('a,b')))"], [["a", "b"]]),
        (["import hmac", "hmac.new(b'k', b'm', 'md5').hexdigest()[:8]"], "ed7e724d"),
        (["import sys", "min(sys.maxsize, 1_700_000_000_000)"], 1_700_000_000_000),
        (["import gzip, io", "len(gzip.open(io.BytesIO(gzip.compress(b'abc'))).read())"], 3),
        (["import mimetypes", "mimetypes.guess_type('a.pdf')[0]"], "application/pdf"),
        (["import zoneinfo", "'Asia/Tokyo' in zoneinfo.available_timezones()"], True),
        (["import xml.etree.ElementTree as E", "E.fromstring('<a>é</a>').text"], "é"),
        (["import sqlite3", "sqlite3.connect(':memory:').execute('select 1').fetchone()"], [1]),
        (["import uuid", "uuid.UUID(int=0)"], "00000000-0000-0000-0000-000000000000"),
        (["import ast", "ast.unparse(ast.parse('a+b'))"], "a + b"),
        (["(7**90_000 // 7**45_000) == 7**45_000"], True),
        (["from functools import cache", "f = cache(lambda n: n and 1 + f(n - 1))", "f(900)"], 900),
        (["x = None", "for _ in range(50_000): x = [x]", "del x", "'freed'"], "freed"),
        (["len(bytes(250_000_000))"], 250_000_000),
    ],
)
async def test_it_is_all_of_python(lines, right):
    assert await result_of(*lines) == right


async def test_tasks_take_turns():
    code = """
import asyncio
async def main():
    order = []
    async def after(seconds):
        await asyncio.sleep(seconds)
        order.append(seconds)
    await asyncio.gather(after(0.2), after(0))
    try:
        await asyncio.wait_for(asyncio.Event().wait(), 0.01)
    except TimeoutError:
        return {"order": order}
"""
    assert (await run_python("sandbox", code=code, args={}))["returned"] == {"order": [0, 0.2]}


async def test_no_call_meets_what_another_left():
    lines = ["import json, random, uuid", "was = hasattr(json, 'mark')", "json.mark = 1"]
    lines += ["was, random.random(), uuid.uuid4()"]
    first, second = [await result_of(*lines[:-1], f"({lines[-1]})") for _ in range(2)]
    assert (first[0], second[0]) == (False, False)
    assert first[1] != second[1] and first[2] != second[2]


async def test_it_has_no_files_environment_or_network(workspace, site, tmp_path):
    (file := tmp_path / "private.txt").write_text("private")
    address = f'("127.0.0.1", {site.port})'
    attempts = {
        f"import pathlib; pathlib.Path({str(file)!r}).read_text()": "has no files",
        f"import pathlib; pathlib.Path({str(file)!r}).write_text('')": "has no files",
        "import os; os.listdir('/')": "has no files",
        "import os; os.environ['PATH']": "KeyError",
        f"exec('import urllib.request as r; r.urlopen(\"{site.url}\")')": "URLError",
        f"exec('import socket; socket.socket().connect({address})')": "Permission denied",
    }
    for line, refusal in attempts.items():
        assert refusal in (await step_of(workspace, python(line))).error
    assert file.read_text() == "private" and site.seen == []


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("x = 'a' * 10**9", "Line 2: The code needs more than 256 MB"),
        ("global x; x = []; any(x.append(bytes(400)) for _ in range(10**7))", "more than 256 MB"),
        ("main()", "Line 2: RecursionError"),
        ("import json; json.loads('[' * 100_000)", "Line 2: RecursionError"),
        ("import sys; sys.exit(3)", "Line 2: SystemExit: 3"),
        ("import os; os._exit(3)", "stopped before main had returned"),
    ],
)
async def test_an_excess_fails_its_own_call_alone(line, told):
    with pytest.raises(ToolError, match=told):
        await result_of(line, "0")
    assert await result_of("1") == 1


async def test_sleeping_code_holds_up_nothing_and_can_be_stopped():
    await pool.get_ready()
    process = pool.workers.idle[-1]._process
    asleep = asyncio.create_task(result_of("import time", "time.sleep(999)", seconds=999))
    await asyncio.sleep(0)
    assert await result_of("1") == 1 and not asleep.done()
    asleep.cancel()
    assert await asyncio.to_thread(process.wait, 30)

    with pytest.raises(ToolError, match=r"over 1\.0 s") as failure:
        await result_of("import time", "print('so far', end='')", "time.sleep(999)", seconds=1)
    assert failure.value.result["printed"] == "so far"


async def test_a_worker_that_has_died_or_is_long_idle_is_replaced(monkeypatch):
    await pool.get_ready()
    process = pool.workers.idle[-1]._process
    process.kill()
    process.wait()
    monkeypatch.setattr("builder_app.tools.workers.pool.IDLE_SECONDS", 0.2)
    assert await result_of("1") == 1
    assert await asyncio.to_thread(pool.workers.idle[-1]._process.wait, 30) == 0
    assert await result_of("2") == 2


async def test_a_worker_goes_on_starting_when_its_call_is_cancelled(monkeypatch):
    monkeypatch.setattr(pool.workers, "idle", [])
    call = asyncio.create_task(result_of("1"))
    await asyncio.sleep(0)
    call.cancel()
    await asyncio.wait([call])
    (worker,) = pool.workers.idle
    assert await result_of("2") == 2 and pool.workers.idle == [worker]


def test_endless_code_ends_with_the_process_that_started_it():
    command = [sys.executable, "-m", f"{pool.__package__}.worker", str(pool.MAX_MEMORY_BYTES)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        worker.stdin.write(json.dumps({"code": "print()\nwhile True: pass", "args": {}}).encode())
        worker.stdin.write(b"\n")
        worker.stdin.flush()
        assert any(line.startswith(b"printed") for line in worker.stdout)
        worker.stdin.close()
        assert worker.wait(30) == 0


async def test_compiling_is_shown_and_is_off_the_timeout(workspace, tmp_path, monkeypatch, capsys):
    built = cache_folder("sandbox") / component.file_name()
    monkeypatch.setenv("WAYLINE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(pool.workers, "idle", [])
    (tmp_path / "cache").write_text("A file, where a folder is needed.")
    assert "set WAYLINE_CACHE" in (await step_of(workspace, python("return {}"))).error

    (tmp_path / "cache").unlink()
    cache_folder("sandbox").mkdir(parents=True)
    shutil.copy(built, cache_folder("sandbox"))
    (cache_folder("sandbox") / built.name).with_suffix(".cwasm").write_bytes(b"\x7fELF cut short")
    id = await workspace.runs.start(around(python("return {'a': 1}", timeout=2)), {})
    assert (await workspace.runs.wait(id)).steps["it"].output == {"a": 1}

    overlay, lines = Overlay(workspace.catalogue), []
    with ProgressView(is_live=False) as view:
        async for _, event in workspace.runs.events(id, 0):
            patches = overlay.apply(event)["patches"]
            view.show(list(view.lines_for(overlay.run, event)))
            lines += [
                row["text"] for *at, row in patches if at == ["nodes", "it"] and "text" in row
            ]
    assert list(filter(None, lines)) == [COMPILING, "a: 1"]
    assert f"… it  {COMPILING}" in capsys.readouterr().err


async def test_the_checker_flags_just_the_modules_that_the_sandbox_lacks():
    def problems(line):
        found = problems_in(wired(json.dumps(python(line, "return {}"))))
        return [problem.message for problem in found if problem.node == "it"]

    optional = "try: import numpy\n    except ImportError: pass"
    for line in (f"import {', '.join(MODULES)}", "from urllib.parse import quote", optional):
        assert not problems(line) and await result_of(line, "1") == 1
    for line in ("import numpy.linalg", "from ssl import SSLError", "from . import a", "x = = 1"):
        assert problems(line)[0].startswith("Line 2: ")
        with pytest.raises(ToolError, match="Error"):
            await result_of(line, "1")
    assert "Use an HTTP node" in problems("from urllib import request")[0]
