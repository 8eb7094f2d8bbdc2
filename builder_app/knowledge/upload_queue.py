"""Adds uploaded files to their bases one at a time, even after the page is closed.

The queue is in the database, so any server takes up what one that has stopped left undone.
"""

import asyncio
import logging
from dataclasses import replace

from ulid import ULID

from builder_app.knowledge import readers
from builder_app.knowledge.bases import KnowledgeBases
from builder_app.knowledge.disk_files import clean_name
from builder_app.models.local import StageProgress
from builder_app.off_loop import calls_database
from builder_app.records.knowledge import FAILED, Base, QueuedDocument
from builder_app.services import Added
from builder_app.store.database import Database
from builder_app.store.files import FileStore
from builder_app.store.knowledge.queue import QueueStore
from builder_app.store.runs.owners import Owners
from builder_app.template.problems import Refusal
from builder_app.values.files import hash_of

CHECK_SECONDS = 5

log = logging.getLogger(__name__)


class UploadQueue:
    """For one event loop. An upload is listed until it is in its base, or else until dismissed."""

    def __init__(self, database: Database, bases: KnowledgeBases) -> None:
        self._store, self._files, self._bases = QueueStore(database), FileStore(database), bases
        self._owners = Owners(database)
        self._worker: asyncio.Task[None] | None = None
        self._has_news = False
        self._adding: dict[str, asyncio.Task[Added]] = {}
        self._progress: dict[str, StageProgress] = {}

    @calls_database
    async def submit(self, base: Base, name: str, data: bytes, instead_of: str | None) -> None:
        """Returns once the file is stored."""
        hash = await asyncio.to_thread(hash_of, data)
        upload = QueuedDocument(str(ULID()), base.id, clean_name(name), hash, instead_of)
        try:
            readers.check_size(data)
        except readers.Unreadable as reason:
            self._store.add(replace(upload, outcome="unreadable", note=str(reason)), None)
        else:
            self._store.add(upload, data)
            self._wake()

    def uploads(self, base: Base) -> list[QueuedDocument]:
        return self._store.find(base=base.id)

    def progress(self, upload: QueuedDocument) -> StageProgress:
        stage = "Adding" if upload.owner else "Waiting"
        return self._progress.get(upload.id, StageProgress(stage, 0, None))

    def decide(self, id: str, *, replaces: bool) -> None:
        """Settles a name clash: the upload replaces the document, or else gets another name."""
        for upload in self._store.find(id=id, outcome="name_taken"):
            self._requeue(upload, if_taken="replace" if replaces else "keep_both")

    def retry(self, id: str, encoding: str | None = None) -> None:
        for upload in self._store.find(id=id):
            if upload.outcome == FAILED or upload.needs_encoding:
                self._requeue(upload, encoding=encoding or upload.encoding)

    def dismiss(self, id: str) -> None:
        """Stops it, if it is still going."""
        if id in self._adding:
            self._adding[id].cancel()
        self._store.remove(id)

    @calls_database
    async def check(self) -> None:
        """Follows what other servers did: starts what they left, and stops what they dismissed."""
        waiting = {upload.id for upload in self._store.find(outcome=None)}
        for id in self._adding.keys() - waiting:
            if not self._store.find(id=id, outcome=None) and id in self._adding:
                self._adding[id].cancel()
        if waiting:
            self._wake()

    async def aclose(self) -> None:
        """What is not added yet stays in the queue."""
        if self._worker:
            self._worker.cancel()
            await asyncio.wait([self._worker])

    def _requeue(self, upload: QueuedDocument, **values: str | None) -> None:
        self._store.change(upload, outcome=None, note="", owner=None, **values)
        self._wake()

    def _wake(self) -> None:
        self._has_news = True
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())

    @calls_database
    async def _work(self) -> None:
        while self._has_news:
            self._has_news = False
            try:
                while upload := self._claim():
                    await self._settle(upload)
            except Refusal as outage:
                log.error("%s", outage)
            finally:
                self._owners.release()

    def _claim(self) -> QueuedDocument | None:
        for upload in self._store.find(outcome=None):
            if not (upload.owner and self._owners.is_alive(upload.owner)):
                owner = self._owners.claim()
                if self._store.change(upload, owner=owner):
                    return replace(upload, owner=owner)
        return None

    async def _settle(self, upload: QueuedDocument) -> None:
        task = self._adding[upload.id] = asyncio.create_task(self._add(upload))
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
            await asyncio.wait([task])
            del self._adding[upload.id]
            self._progress.pop(upload.id, None)
        if task.cancelled():
            self._store.remove(upload.id)
        elif error := task.exception():
            self._store.change(upload, outcome=FAILED, note=_explained(upload, error))
        elif (added := task.result()).outcome in ("added", "replaced", "renamed"):
            self._store.remove(upload.id)
        else:
            self._store.change(upload, outcome=added.outcome, note=added.note)

    @calls_database
    async def _add(self, upload: QueuedDocument) -> Added:
        def report(progress: StageProgress) -> None:
            self._progress[upload.id] = progress

        names = {base.id: base.name for base in self._bases.all()}
        if upload.base not in names or (data := self._files.read(upload.hash)) is None:
            raise Refusal("The knowledge base has been deleted.")
        return await self._bases.add(
            names[upload.base],
            upload.name,
            data,
            report,
            if_taken=upload.if_taken,
            instead_of=upload.instead_of,
            encoding=upload.encoding,
        )


def _explained(upload: QueuedDocument, error: BaseException) -> str:
    if isinstance(error, Refusal):
        return str(error)
    log.error("Adding %s failed.", upload.name, exc_info=error)
    return "Adding it failed. The details are in the terminal where Wayline is running."
