"""For a load balancer: whether the process lives, and whether it should be sent work."""

import asyncio
from collections.abc import Awaitable

from fastapi import APIRouter, Response

from builder_app import workspace
from builder_app.template.problems import Refusal

PATIENCE_SECONDS = 3

router = APIRouter(include_in_schema=False)


@router.get("/api/health")
async def health() -> dict[str, str]:
    return {"app": "wayline"}


@router.get("/api/ready")
async def ready(response: Response) -> dict[str, bool]:
    """Anyone may ask, so it says which part is not ready, but not why."""
    space = workspace.current()
    parts = {
        "accepting": not space.dispatcher.is_draining,
        "database": await _answers(asyncio.to_thread(space.runs.list, limit=1)),
    }
    if space.temporal:
        parts["temporal"] = parts["database"] and await _answers(space.temporal.count_workers())
    response.status_code = 200 if all(parts.values()) else 503
    return parts


async def _answers(question: Awaitable[object]) -> bool:
    try:
        await asyncio.wait_for(question, PATIENCE_SECONDS)
    except (Refusal, TimeoutError):
        return False
    return True
