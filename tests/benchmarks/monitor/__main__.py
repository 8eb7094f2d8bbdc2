"""Opens the Monitor's views of a million runs: python -m tests.benchmarks.monitor [sqlite|postgres]

Each time is taken in a real browser, from following a link on another page to the frame that shows
the view. It is the median of three visits, after one that fetched the page's scripts.
"""

import os
import statistics
import sys
import tempfile
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

from playwright.sync_api import sync_playwright

from builder_app.frontend.bundles import current_bundle
from builder_app.workspace import Workspace
from tests.benchmarks.monitor.traffic import DAYS, MODELS, RARE_NODE, RUNS_A_DAY, seed
from tests.benchmarks.targets import Targets
from tests.browser.conftest import system_chromium
from tests.servers import Postgres
from tests.serving import Server, admit

LIMIT_MS, VISITS = 500, 3
CHARTS = ".monitor-chart:last-child .chart-plot path"
HEAT_MAP = ".heat-map .react-flow__edge"  # Edges come last, once the cards have been measured.
RUNS = "[data-run]"
VISIT = """async ([address, selectors]) => {
  const frame = () => new Promise(requestAnimationFrame);
  const start = performance.now();
  history.pushState(null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
  while (!selectors.every((each) => document.querySelector(each))) {
    if (performance.now() - start > 60000) throw new Error(`${address} did not show`);
    await frame();
  }
  await frame();
  return performance.now() - start;
}"""


def views(workflow):
    one, charts = f"/w/{workflow}", [CHARTS]
    yield "Home", "/", ["a.workflow-health"]
    for period in ("day", "month", "quarter", "all"):
        yield f"all workflows, {period}", f"/monitor?period={period}", charts
        yield f"one workflow, {period}", f"{one}/monitor?period={period}", [CHARTS, HEAT_MAP]
    for split in ("workflow", "model", "trigger"):
        yield f"all workflows, quarter, by {split}", f"/monitor?period=quarter&by={split}", charts
    for split in ("node", "model", "release"):
        address = f"{one}/monitor?period=quarter&by={split}"
        yield f"one workflow, quarter, by {split}", address, [CHARTS, HEAT_MAP]
    yield "two releases", f"{one}/monitor/releases?a=1&b=2", [".monitor-failures a"]
    oldest = (datetime.now(UTC) - timedelta(days=DAYS)).date()
    bar = f"from={oldest}&until={oldest + timedelta(days=1)}"
    yield "the runs of the oldest bar", f"{one}/runs?traffic=1&{bar}", [RUNS]
    yield "the runs of a group of failures", f"{one}/runs?failed_at=draft&cause=cause0", [RUNS]
    yield "the runs of the oldest release", f"{one}/runs?traffic=1&release=1", [RUNS]
    yield "the runs of a rare node", f"{one}/runs?traffic=1&node={RARE_NODE}", [RUNS]
    yield "the same among all workflows", f"/runs?traffic=1&node={RARE_NODE}", [RUNS]
    yield "the runs of a common model", f"/runs?traffic=1&model={MODELS['draft']}", [RUNS]


def measure(kind, page, targets):
    with ExitStack() as stack:
        home, env = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "home", {}
        if kind == "postgres":
            env["WAYLINE_DATABASE_URL"] = stack.enter_context(Postgres()).new_database()
        with patch.dict(os.environ, env), closing(Workspace(home)) as workspace:
            workflow = seed(workspace)
            total = workspace.monitor.overview(None, "quarter").whole.total
            assert total.runs == DAYS * RUNS_A_DAY
        server = Server(home, env).start()
        stack.callback(server.stop)
        stack.callback(page.goto, "about:blank")
        print(f"{kind}, {total.runs:,} runs, load {os.getloadavg()[0]:.1f}")
        page.goto(f"{server.url}/connections")
        page.wait_for_selector(".empty-state")
        for name, address, selectors in views(workflow):
            times = []
            for _ in range(1 + VISITS):
                times.append(page.evaluate(VISIT, [address, selectors]))
                page.evaluate(VISIT, ["/connections", [".empty-state"]])
                page.wait_for_timeout(200)  # Or the server's answer to leaving would be counted.
            label = f"{name} (first {times[0]:,.0f})"
            targets.at_most(label, statistics.median(times[1:]), LIMIT_MS, "ms")
        print(f"load {os.getloadavg()[0]:.1f}")


def main():
    current_bundle()
    targets = Targets()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=system_chromium())
        page = admit(browser.new_page(viewport={"width": 1440, "height": 900}))
        for kind in sys.argv[1:] or ("sqlite", "postgres"):
            measure(kind, page, targets)
    return int(bool(targets.misses))


if __name__ == "__main__":
    sys.exit(main())
