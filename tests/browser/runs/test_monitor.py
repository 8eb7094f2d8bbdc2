"""From a workflow's health to its figures, and from each of those to its runs."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from builder_app.off_loop import calls_database
from builder_app.workspace import Workspace
from tests.browser.drawing import link
from tests.server.published.samples import edit, publish

SLEEPER = """
name: Sleeper
nodes:
  start: {kind: input, fields: {pause: {type: number}}}
  rest: {kind: wait, title: Take a rest, seconds: "{{ start.pause }}"}
  done: {kind: output, values: {slept: yes}}
edges: [{from: start, to: rest}, {from: rest, to: done}]
"""


def two_releases(home):
    """The first has three good runs. The second has one, and two that fail alike."""

    async def serve(space, workflow, pauses):
        publishing = space.publishing
        served = publishing.releases.ready(publishing.releases.of(workflow))
        for pause in pauses:
            admitted = await publishing.admission.start(served, {"pause": pause}, "rest")
            await space.runs.wait(admitted.run)

    @calls_database
    async def run():
        space = Workspace(home)
        workflow = publish(space, SLEEPER)
        await serve(space, workflow, [0, 0, 0])
        edit(space, workflow, SLEEPER.replace("slept", "rested"))
        space.publishing.releases.publish(workflow)
        await serve(space, workflow, [0, -1, -2])
        await space.aclose()
        return workflow

    with ThreadPoolExecutor() as thread:  # Playwright has this thread's event loop.
        return thread.submit(asyncio.run, run()).result()


def test_every_figure_leads_to_its_runs(page, server):
    workflow = two_releases(server.home)

    def lists(count):
        expect(page.locator("[data-run]")).to_have_count(count)
        page.go_back()

    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(server.url)
    health = page.locator(f'a[href^="/w/{workflow}/monitor"]')
    expect(health).to_contain_text("6 runs33.3% failed")
    assert not any("/Charts-" in url for url in fetched)
    health.click()
    runs = page.get_by_role("figure", name="Runs", exact=True)
    expect(runs).to_contain_text("R2")
    assert any("/Charts-" in url for url in fetched)
    runs.locator('path[fill="var(--red-9)"]').dblclick()
    lists(2)
    runs.locator('path[fill="var(--indigo-9)"]').click()
    lists(4)
    chart, values = runs.get_by_role("application"), runs.get_by_role("status")
    chart.press("Home")
    expect(values).to_contain_text("Nothing to show")
    chart.press("End")
    expect(values).to_contain_text("Failed2All others4Release 1Release 2")
    chart.press("Enter")
    lists(6)
    group = page.get_by_role("region", name="Failures").get_by_role("link")
    expect(group).to_have_text(re.compile("^2 runsTake a rest"))
    group.click()
    lists(2)
    page.locator('.heat-map [data-node="done"]').click()
    link(page, "Runs: 4").click()
    lists(4)

    page.get_by_label("Split").select_option("release")
    link(page.get_by_role("table", name="By release"), "Release 1").click()
    expect(page.locator("[data-run]")).to_have_count(3)
    page.get_by_role("button", name="Release 1").click()
    lists(6)
    link(page, "Releases").click()
    failed = page.get_by_role("table", name="Both releases").get_by_role("row", name="Failed")
    expect(failed.get_by_role("cell")).to_have_text(
        ["0% (0)", "66.7% (2)", "+66.7 points, may be chance"]
    )
