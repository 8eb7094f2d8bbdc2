import pytest
from aiohttp import web

from tests.tools.support import Site


@pytest.fixture
async def sites():
    """Starts web servers on loopback, each on a port of its own."""
    runners = []

    async def start(**pages):
        site = Site(pages)
        runners.append(web.ServerRunner(web.Server(site.handle), shutdown_timeout=0.01))
        await runners[-1].setup()
        await web.TCPSite(runners[-1], "127.0.0.1", 0).start()
        site.port = runners[-1].addresses[0][1]
        return site

    yield start
    for runner in runners:
        await runner.cleanup()


@pytest.fixture
async def site(sites, workspace):
    """One that workflows may reach."""
    started = await sites()
    workspace.tool_setup.change(allowed_hosts=[started.host])
    return started
