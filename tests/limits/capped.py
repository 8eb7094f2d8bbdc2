"""The side of a process that the system stops if it takes too much memory or time."""

import asyncio
import io
import os
import resource
import sys
import time
from contextlib import redirect_stderr, redirect_stdout

import httpx

from builder_app import cli
from builder_app.server.api import create_api

CPU_SECONDS, MEMORY_BYTES = 30, 1 << 30


def call(home, work, *arguments):
    """The processes that it starts inherit the caps."""
    os.environ["WAYLINE_HOME"] = str(home)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    hard = resource.getrlimit(resource.RLIMIT_CPU)[1]
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + CPU_SECONDS, hard))
    return work(*arguments)


def command(*arguments):
    sys.argv = ["wayline", *map(str, arguments)]
    with redirect_stderr(said := io.StringIO()), redirect_stdout(said):
        try:
            cli.main()
        except SystemExit as leaving:
            return leaving.code, said.getvalue()


def upload_without_end(path):
    async def body():
        while True:
            yield b" " * 1_000_000

    async def post():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(create_api())) as client:
            return (await client.post(f"http://127.0.0.1{path}", content=body())).text

    return asyncio.run(post())
