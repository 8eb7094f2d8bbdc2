"""Search and page-to-text. The search services are scripted, on loopback."""

import pytest
from aiohttp import web

from builder_app import Budget
from builder_app.connections.search import USD_PER_SEARCH
from builder_app.records.publishing import Limits
from tests.knowledge.documents import SCANNED, pdf
from tests.tools.support import around, set_search, step_of

SEARCH = {"kind": "web_search", "query": "tea & 茶", "max_results": 1}
FOUND = {"title": "Tea", "url": "https://tea.example/", "snippet": "Hot & green"}
HIT = {"title": "Tea", "url": FOUND["url"]}
ANSWERS = {
    "brave": {"web": {"results": [HIT | {"description": "<strong>Hot</strong> &amp; green"}]}},
    "exa_ai": {"results": [HIT | {"text": "Hot & green"}]},
    "linkup": {"results": [HIT | {"type": "text", "name": "Tea", "content": "Hot & green"}]},
    "perplexity": {"results": [FOUND]},
    "serper": {"organic": [FOUND | {"link": FOUND["url"]}]},
    "tavily": {"results": [HIT | {"content": "Hot & green"}]},
}


async def test_searxng(workspace, sites):
    assert "No search service" in (await step_of(workspace, SEARCH)).error
    answer = {"results": [HIT | {"content": "Hot &\n green"}, HIT]}
    engine = await sites(search=lambda _: web.json_response(answer))
    set_search(workspace, "searxng", f"{engine.url}/")
    step = await step_of(workspace, SEARCH)
    assert step.output == {"results": [FOUND], "text": "[1] Tea\nhttps://tea.example/\nHot & green"}
    assert engine.seen[0]["query"] == [["q", "tea & 茶"], ["format", "json"]]
    answer = {"results": [], "unresponsive_engines": [["bing", "timeout"]]}
    assert "bing timeout" in (await step_of(workspace, SEARCH)).error
    engine.pages["search"] = lambda _: web.Response(status=403)
    assert "search.formats" in (await step_of(workspace, SEARCH)).error


@pytest.mark.parametrize("service", ANSWERS)
async def test_hosted_services(workspace, sites, service):
    engine = await sites(search=lambda _: web.json_response(ANSWERS[service]))
    set_search(workspace, service, f"{engine.url}/search", "key-0123456789")
    step = await step_of(workspace, SEARCH)
    assert (step.error, step.output.get("results")) == (None, [FOUND])
    assert "key-0123456789" in str(engine.seen[0]["headers"])
    engine.pages["search"] = lambda _: web.json_response({"error": "no"}, status=401)
    refused = await step_of(workspace, SEARCH)
    assert "refused the key" in refused.error and len(engine.seen) == 2
    assert (step.usage.usd, refused.usage.usd) == (USD_PER_SEARCH[service], 0)


@pytest.mark.parametrize("limit", ["budget", "daily cap"])
async def test_paid_searches_stay_within_a_limit_in_dollars(workspace, sites, limit):
    engine = await sites(search=lambda _: web.json_response(ANSWERS["tavily"]))
    set_search(workspace, "tavily", f"{engine.url}/search", "key-0123456789")
    many = around({"kind": "for_each", "items": [1, 2, 3], "nodes": {"find": SEARCH}})
    publishing, price = workspace.publishing, USD_PER_SEARCH["tavily"]
    if limit == "budget":
        run = await workspace.runs.wait(
            await workspace.runs.start(many, {}, budget=Budget(usd=price))
        )
        await workspace.runs.resume(run.id, budget=Budget(usd=2 * price))
        run, searches = await workspace.runs.wait(run.id), 2
    else:
        id = publishing.releases.publish(workspace.workflows.create(many).id).workflow
        publishing.releases.limit(id, Limits(usd_per_day=4.5 * price))
        (served,), searches = publishing.releases.served(), 4
        for _ in range(2):
            run = await workspace.runs.wait(
                (await publishing.admission.start(served, {}, "rest")).run
            )
    assert (run.status, run.limit, len(engine.seen)) == ("stopped", "usd", searches)
    assert sum(each.usage.usd for each in workspace.runs.list()) == pytest.approx(searches * price)


async def test_a_page_is_read_as_text(workspace, site, sites):
    page = "<meta charset=utf-8><nav>Menu</nav><h1>Чай</h1><script>x()</script><p>" + "а" * 200
    unlisted = await sites()
    site.pages |= {
        "tea": lambda _: web.Response(text=page, content_type="text/html", charset="koi8-r"),
        "photo": lambda _: web.Response(body=b"\x89PNG", content_type="image/png"),
        "bill": lambda _: web.Response(body=pdf("One", SCANNED), content_type="application/pdf"),
        "away": lambda _: web.Response(status=302, headers={"Location": unlisted.url}),
    }

    async def read(name):
        node = {"kind": "web_page", "url": f"{site.url}/{name}", "max_characters": 100}
        return await step_of(workspace, node)

    step = await read("tea")
    assert step.output["text"] == "# Чай\n\n" + "а" * 93
    assert step.warnings == [
        "Its navigation menus were left out.",
        "Only 100 of the page's 207 characters are kept.",
    ]
    (warning,) = (await read("bill")).warnings
    assert warning.startswith("It has a scan on page 2")
    assert "(image/png) cannot be read" in (await read("photo")).error
    assert "not a public address" in (await read("away")).error and unlisted.seen == []
