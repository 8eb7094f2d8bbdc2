"""The routes under /api."""

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse

from builder_app.records.errors import NotFound
from builder_app.server import files, health, oauth_callback, published, run_stream, sign_in
from builder_app.server.published import unknown
from builder_app.server.questions import inbox, link
from builder_app.server.transfer import (
    batch_files,
    lab_files,
    run_files,
    uploads,
    whole_values,
    workflow_files,
)
from builder_app.template.problems import Refusal

WITHOUT_SIGN_IN = (
    *published.WITH_KEY,
    *published.PUBLIC,
    health.router,
    sign_in.router,
    link.router,
    unknown.router,
)
"""Routes are tried in turn, so the busiest come first. `unknown` takes what the others leave."""

_METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]


def create_api() -> FastAPI:
    # FastAPI's documentation pages load their scripts from another site.
    api = FastAPI(title="Wayline", docs_url=None, redoc_url=None, openapi_url=None)
    api.add_exception_handler(Refusal, refused)
    # First, so that no other route can answer a request that the guard lets through for these.
    for router in WITHOUT_SIGN_IN:
        api.include_router(router)
    api.include_router(run_stream.router)
    api.include_router(uploads.router)
    api.include_router(files.router)
    api.include_router(inbox.router)
    api.include_router(whole_values.router)
    api.include_router(run_files.router)
    api.include_router(lab_files.router)
    api.include_router(batch_files.router)
    api.include_router(workflow_files.router)
    api.include_router(oauth_callback.router)
    # Last, so that a mistyped address gets JSON and not the app's "not found" page.
    for rest in ("/api", "/api/{rest:path}"):
        api.add_api_route(rest, unknown_route, methods=_METHODS)
    return api


async def refused(request: Request, refusal: Exception) -> Response:
    """For the editor's routes. Published routes format their errors in `published/errors.py`."""
    return JSONResponse({"detail": str(refusal)}, 404 if isinstance(refusal, NotFound) else 422)


async def unknown_route(request: Request) -> None:
    raise HTTPException(404, f"There is no {request.method} {request.url.path}.")
