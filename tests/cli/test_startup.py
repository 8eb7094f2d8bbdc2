"""Neither a plain run nor a server's start waits for libraries that it does not use."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

from builder_app.store.database import Database
from tests.samples import ECHO_TEXT

SLOW_TO_IMPORT = """
    aiohttp alembic argon2 cryptography fastapi httpx httpx2 jsonschema litellm mcp networkx numpy
    opentelemetry PIL reflex rich starlette wasmtime
    sqlalchemy.dialects.postgresql builder_app.nodes.llm builder_app.cli.commands.eval
    builder_app.knowledge.bases builder_app.store.tables.lab
"""
PROGRAM = """
import atexit, sys
from builder_app.cli import main
atexit.register(lambda: print(*sys.modules))
main()
"""

NOT_FOR_AN_IDLE_SERVER = """
    aiohttp alembic cryptography duckdb fastapi httpx httpx2 jsonschema litellm mcp networkx
    numpy opentelemetry.sdk PIL pydantic.v1 redis regex requests rich.progress ruamel.yaml wasmtime
    Stemmer watchfiles yaml sqlalchemy.dialects.postgresql builder_app.server.api
"""
SERVER = """
import sys
from builder_app.cli.lean_imports import without_unused_libraries
with without_unused_libraries():
    import uvicorn, reflex.app
from builder_app.cli import web_server
from builder_app.builder_app import alerts_and_live_checks, workspace
space = workspace.current()
space.periodic_actions(), alerts_and_live_checks(), list(space.catalogue.values())
print(*sys.modules)
"""
PROJECT = Path(__file__).parents[2]


def test_a_plain_run_imports_no_heavy_library(home, tmp_path):
    with closing(Database(home)) as database:
        database.open()  # A new database would need Alembic.
    (file := tmp_path / "echo.yaml").write_text(ECHO_TEXT)
    printed = subprocess.check_output(
        [sys.executable, "-c", PROGRAM, "run", file, "--input", "text=Hello"],
        cwd=PROJECT,
        text=True,
    )
    answer, modules = printed.splitlines()
    assert "Hello" in answer and "sqlalchemy" in modules.split()
    assert set(modules.split()) & set(SLOW_TO_IMPORT.split()) == set()


def test_the_pages_and_the_kinds_of_node_import_no_heavy_library(home):
    modules = subprocess.check_output([sys.executable, "-c", SERVER], cwd=PROJECT, text=True)
    assert {"reflex.app", "builder_app.nodes.llm"} < set(modules.split())
    assert set(modules.split()) & set(NOT_FOR_AN_IDLE_SERVER.split()) == set()
