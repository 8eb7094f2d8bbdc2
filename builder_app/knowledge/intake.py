"""Uploaded files on their way into a base, one at a time. They go on if the page is closed."""

import asyncio
import logging
from dataclasses import dataclass, field
from typing import IO

from ulid import ULID

from builder_app.knowledge.bases import Added, KnowledgeBases
from builder_app.models.local import Progress
from builder_app.store.knowledge import Base
from builder_app.template.problems import Refusal

log = logging.getLogger(__name__)


@dataclass
class Upload:
    base: Base
    name: str
    id: str = field(default_factory=lambda: str(ULID()))
    progress: Progress = field(default=Progress("Waiting", 0, None))
    result: Added | None = None


class Intake:
    """For one event loop. An upload is listed until it is in its base, or else until dismissed."""

    def __init__(self, bases: KnowledgeBases) -> None:
        self._bases = bases
        self._uploads: dict[str, tuple[Upload, asyncio.Task[None]]] = {}
        self._turn = asyncio.Lock()

    def submit(self, base: Base, name: str, file: IO[bytes], instead_of: str | None) -> None:
        """Closes the file when it is done."""
        for earlier in self.uploads(base):
            if earlier.result and earlier.name == name:
                self.dismiss(earlier.id)
        upload = Upload(base, name)
        task = asyncio.create_task(self._add(upload, file, instead_of))
        task.add_done_callback(lambda _: file.close())
        self._uploads[upload.id] = upload, task

    def uploads(self, base: Base) -> list[Upload]:
        return [upload for upload, _ in self._uploads.values() if upload.base.id == base.id]

    def dismiss(self, id: str) -> None:
        """Stops it, if it is still going."""
        if id in self._uploads:
            self._uploads.pop(id)[1].cancel()

    async def _add(self, upload: Upload, file: IO[bytes], instead_of: str | None) -> None:
        def report(progress: Progress) -> None:
            upload.progress = progress

        try:
            async with self._turn:
                data = await asyncio.to_thread(file.read)
                upload.result = await self._bases.add(
                    upload.base.name, upload.name, data, report, instead_of=instead_of
                )
        except Refusal as refusal:
            upload.result = Added(upload.name, "unreadable", note=str(refusal))
        except Exception:
            log.exception("Adding %s failed.", upload.name)
            note = "Adding it failed. The details are in the terminal where Wayline is running."
            upload.result = Added(upload.name, "unreadable", note=note)
        if upload.result.outcome in ("added", "replaced"):
            del self._uploads[upload.id]
