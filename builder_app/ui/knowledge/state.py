"""The bases on the Knowledge page, and the documents of the one that is open."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

import reflex as rx
from reflex.event import EventSpec

from builder_app import workspace
from builder_app.dataclass import dataclass
from builder_app.records.errors import NotFound
from builder_app.records.knowledge import FAILED, Base, Document, QueuedDocument
from builder_app.template.problems import Refusal
from builder_app.ui.widgets.confirm_delete import Removal
from builder_app.values.wording import ago, counted
from builder_app.workspace.workflows.usages import users_of_base

REDRAW_SECONDS = 0.25
MORE_ROWS = 50


@dataclass(frozen=True)
class BaseView:
    name: str
    link: str
    documents: int


@dataclass(frozen=True)
class DocumentView:
    name: str
    note: str
    size: str
    added: str
    download: str


@dataclass(frozen=True)
class UploadView:
    id: str
    name: str
    tone: str
    """`busy`, `question`, `error` or `info`."""
    text: str
    percent: int = 0
    keep: str = ""
    replace: str = ""
    """A question's two answers."""
    needs_encoding: bool = False
    can_retry: bool = False


@dataclass(frozen=True)
class Excerpt:
    """A chunk of a document, or a passage that a search found."""

    number: int
    heading: str
    text: str
    figures: str
    link: str = ""


class KnowledgeState(rx.State):
    is_loaded: rx.Field[bool] = rx.field(False)
    bases: rx.Field[list[BaseView]] = rx.field(default_factory=list)
    base: rx.Field[str] = rx.field("")
    edition: rx.Field[str] = rx.field("")
    """Changes whenever the base's documents do."""
    about: rx.Field[str] = rx.field("")
    documents: rx.Field[list[DocumentView]] = rx.field(default_factory=list)
    unlisted: rx.Field[int] = rx.field(0)
    uploads: rx.Field[list[UploadView]] = rx.field(default_factory=list)
    questions: rx.Field[int] = rx.field(0)
    undecoded: rx.Field[int] = rx.field(0)
    removal: rx.Field[Removal] = rx.field(default_factory=Removal)

    is_naming: rx.Field[bool] = rx.field(False)
    is_creating: rx.Field[bool] = rx.field(False)
    refusal: rx.Field[str] = rx.field("")

    _limit: int = MORE_ROWS
    _is_following: bool = False

    @rx.event
    def load(self) -> Any:
        asked = workspace.current().knowledge.find(self.router.url.query_parameters.get("base", ""))
        if asked and asked.name != self.base:
            self.base, self._limit = asked.name, MORE_ROWS
        self._list()
        self.is_loaded, self.removal = True, Removal()
        return KnowledgeState.follow

    @rx.event(background=True)
    async def follow(self) -> None:
        """Redraws for as long as files are on their way into the base."""
        async with self:
            self._list()
            if self._is_following:
                return
            self._is_following = True
        try:
            while True:
                async with self:
                    self._list()
                    if not any(upload.tone == "busy" for upload in self.uploads):
                        self._is_following = False
                        return
                await asyncio.sleep(REDRAW_SECONDS)
        except Exception:
            async with self:
                self._is_following = False
            raise

    @rx.event
    def set_naming(self, is_open: bool) -> None:
        self.is_naming, self.refusal = bool(is_open), ""

    @rx.event(background=True)
    async def create(self, form: dict[str, Any]) -> EventSpec | None:
        async with self:
            if self.is_creating:
                return None
            self.is_creating, self.refusal = True, ""
        try:
            name, model, size = (str(form.get(key, "")) for key in ("name", "model", "size"))
            if size.strip() and not size.strip().isdecimal():
                raise Refusal("A chunk's size is a whole number, such as 800.")
            knowledge = workspace.current().knowledge
            base = await knowledge.create(name, model, int(size) if size.strip() else None)
        except Refusal as refusal:
            async with self:
                self.refusal = str(refusal)
            return None
        finally:
            async with self:
                self.is_creating = False
        async with self:
            self.is_naming = False
        return rx.redirect(_link(base))

    @rx.event
    async def ask_to_delete(self) -> None:
        users = await asyncio.to_thread(users_of_base, workspace.current(), self.base)
        self.removal = Removal(self.base, f"Delete “{self.base}” and its documents?", users)

    @rx.event
    def close_removal(self) -> None:
        self.removal = Removal()

    @rx.event
    async def delete_base(self, name: str) -> EventSpec:
        space = workspace.current()
        with suppress(NotFound):  # Another tab got there first.
            for upload in space.upload_queue.uploads(space.knowledge.get(str(name))):
                space.upload_queue.dismiss(upload.id)
            await asyncio.to_thread(space.knowledge.delete, str(name))
        self._list()
        return rx.redirect("/knowledge", replace=True)

    @rx.event
    async def delete_document(self, name: str) -> None:
        with suppress(NotFound):
            await asyncio.to_thread(workspace.current().knowledge.remove, self.base, str(name))
        self._list()

    @rx.event
    def decide(self, id: str, replaces: bool) -> Any:
        """With no id, for every upload that asks."""
        for each in [str(id)] if id else [row.id for row in self.uploads]:
            workspace.current().upload_queue.decide(each, replaces=replaces is True)
        return KnowledgeState.follow

    @rx.event
    def retry(self, form: dict[str, Any]) -> Any:
        """With no upload, for every one that needs an encoding."""
        undecoded = [row.id for row in self.uploads if row.needs_encoding]
        for each in [str(form["upload"])] if form.get("upload") else undecoded:
            workspace.current().upload_queue.retry(each, str(form.get("encoding") or "") or None)
        return KnowledgeState.follow

    @rx.event
    def dismiss_upload(self, id: str) -> None:
        workspace.current().upload_queue.dismiss(str(id))
        self._list()

    @rx.event
    def show_more(self) -> None:
        self._limit += MORE_ROWS
        self._list()

    def _list(self) -> None:
        space = workspace.current()
        bases = space.knowledge.all()
        self.bases = [BaseView(each.name, _link(each), each.documents) for each in bases]
        base = next((each for each in bases if each.name == self.base), bases[0] if bases else None)
        self.base = base.name if base else ""
        if not base:
            return
        sizes = counted(base.documents, "document"), counted(base.chunks, "chunk")
        self.about = " · ".join([*sizes, base.embedding_model])
        self.uploads = list(map(_upload_row, space.upload_queue.uploads(base)))
        self.questions = sum(row.tone == "question" for row in self.uploads)
        self.undecoded = sum(row.needs_encoding for row in self.uploads)
        self.edition = f"{base.id}/{base.revision}"
        documents, now = space.knowledge.documents(base.name), datetime.now(UTC)
        self.unlisted = len(documents[self._limit :])
        self.documents = [
            DocumentView(
                each.name,
                each.note,
                counted(each.chunks, "chunk"),
                ago(now - each.added),
                file_link(each),
            )
            for each in documents[: self._limit]
        ]


def file_link(document: Document) -> str:
    address = f"/api/files/{document.digest}?{urlencode({'name': document.name})}"
    return address if document.has_file else ""


def _link(base: Base) -> str:
    return f"/knowledge?{urlencode({'base': base.name})}"


def _upload_row(upload: QueuedDocument) -> UploadView:
    id, name = upload.id, upload.name
    match upload.outcome:
        case None:
            progress = workspace.current().upload_queue.progress(upload)
            return UploadView(id, name, "busy", progress.in_words(), progress.percent)
        case "name_taken":
            return _question_row(upload)
        case "unchanged":
            return UploadView(id, name, "info", "It is here already, and has not changed.")
        case _ if upload.needs_encoding:
            text = f"It is not {upload.encoding or 'UTF-8'} text. Choose its encoding."
            return UploadView(id, name, "error", text, needs_encoding=True, can_retry=True)
        case outcome:
            return UploadView(id, name, "error", upload.note, can_retry=outcome == FAILED)


def _question_row(upload: QueuedDocument) -> UploadView:
    if old := upload.instead_of:
        text = f"It is to replace {old}, but another document has its name."
        keep, replace = f"Replace only {old}", "Replace both"
    else:
        text, keep, replace = "A different document has this name.", "Keep both", "Replace"
    return UploadView(upload.id, upload.name, "question", text, keep=keep, replace=replace)
