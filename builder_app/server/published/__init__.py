"""The routes by which other programs and people reach published workflows. None uses sign-in."""

from builder_app.server.published import (
    completions,
    mcp,
    openapi,
    page,
    releases,
    rest,
    webhook,
)

WITH_KEY = (rest.router, releases.router, completions.router, mcp.router)
"""Every route of these refuses a request with no valid API key, before it reads the body."""
PUBLIC = (openapi.router, webhook.router, page.router)
"""The API's description is open. A webhook needs its signature, and a page its secret link."""
