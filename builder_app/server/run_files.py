"""Downloading a run as a file, and sending one back. Reflex's own messages are too small for it."""

import asyncio
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Request, Response

from builder_app import workspace
from builder_app.template.problems import Refusal
from builder_app.workspace import run_files

router = APIRouter(include_in_schema=False)


@router.get("/api/runs/{run_id}/export")
def export_run(run_id: str) -> Response:
    space = workspace.current()
    try:
        name, data = run_files.name_for(space.runs.summary(run_id)), space.archive.export(run_id)
    except Refusal as refusal:
        status = 404 if isinstance(refusal, workspace.NotFound) else 422
        raise HTTPException(status, str(refusal)) from None
    saving = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
    return Response(data, media_type="application/json", headers=saving)


@router.post("/api/runs/import")
async def import_run(request: Request) -> dict[str, str]:
    data = bytearray()
    async for piece in request.stream():
        data += piece
        if len(data) > run_files.MAX_BYTES:
            raise HTTPException(413, run_files.TOO_LARGE)
    try:
        return {"run": await asyncio.to_thread(workspace.current().archive.bring_in, bytes(data))}
    except Refusal as refusal:
        raise HTTPException(422, str(refusal)) from None
