"""Installs Wayline as a user would, and uses it with no Node.js: python -m tests.install.wheel

With `git`, it installs the last commit from this clone's URL, and otherwise a wheel of the tree.
It builds a frontend and fills an environment, so it is no part of the test suite.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from builder_app.testing import Reply, ScriptedModel
from tests import serving
from tests.browser.conftest import system_chromium
from tests.docs.pages import ROOT, write_tutorial_package


def install(folder, is_from_git):
    source = f"git+{ROOT.as_uri()}"
    if not is_from_git:
        subprocess.run(["uv", "build", "-q", "--wheel", "-o", folder, ROOT], check=True)
        (source,) = folder.glob("*.whl")
    (plugin := folder / "plugin").mkdir()
    write_tutorial_package(plugin)
    places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    command = ["uv", "tool", "install", "-q", source, "--with", plugin]
    subprocess.run(command, env=os.environ | places, check=True)
    assert not list((folder / "tools").glob("*/lib/*/site-packages/torch"))
    return shutil.which("wayline", path=folder / "bin")


def use(server, page):
    hosts = set()
    page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
    page.goto(server.url)
    page.get_by_role("button", name="Prompt chain").click()
    expect(page.locator('[data-offer="kind"][data-name="shorten"]')).to_be_attached()
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("dialog").get_by_role("button", name="Run").click()
    expect(page.locator('[data-run-node="done"]')).to_have_attribute("data-run-status", "succeeded")
    assert hosts == {server.url.split("/")[2]}


def main(folder):
    serving.WAYLINE = install(folder, sys.argv[1:] == ["git"])
    (empty := folder / "empty").mkdir()
    replies = [Reply(data={"points": ["One", "Two"]}), "An article."]
    with ScriptedModel(replies) as model, sync_playwright() as playwright, chdir(empty):
        bare = {"PATH": str(folder / "bin"), "WAYLINE_CACHE": str(folder / "cache")}
        server = serving.Server(folder / "home", model.env | bare).start()
        try:
            use(server, playwright.chromium.launch(executable_path=system_chromium()).new_page())
        finally:
            server.stop()
    assert not list(empty.iterdir())
    print("The installed copy served the canvas and ran a workflow.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
