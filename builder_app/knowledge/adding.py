"""Puts one file into a base: finds its place, then reads, cuts and embeds it."""

from __future__ import annotations

import asyncio
import itertools
import re
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from builder_app.dataclass import dataclass
from builder_app.knowledge import readers
from builder_app.knowledge.chunking import chunks_of, searched_text
from builder_app.knowledge.encoders import Encoder
from builder_app.knowledge.readers.parts import notes_of
from builder_app.knowledge.readers.pdf.scans import ocr_would_add_to
from builder_app.knowledge.terms import terms
from builder_app.lazy_numpy import np
from builder_app.models.local import StageProgress
from builder_app.models.local.manager import OnProgress
from builder_app.records.knowledge import Base, Chunk, Document, IfTaken
from builder_app.services import Added, Meter, ModelError
from builder_app.store.knowledge.bases import KnowledgeStore, NewDocument
from builder_app.values.files import hash_of

ATTEMPTS = 3


@dataclass(frozen=True)
class Addition:
    name: str
    data: bytes
    if_taken: IfTaken = "replace"
    instead_of: str | None = None
    """A document whose place it takes, whatever that is named."""
    encoding: str | None = None
    origin: str | None = None
    on_progress: OnProgress | None = None
    meter: Meter | None = None

    def report(self, stage: str, done: int = 0, total: int | None = None) -> None:
        if self.on_progress:
            self.on_progress(StageProgress(stage, done, total))


@dataclass(frozen=True)
class _Place:
    name: str
    replaced: list[Document]


class Adder:
    """Its methods raise Unreadable, ModelError and Refusal."""

    def __init__(self, store: KnowledgeStore, encoder: Encoder) -> None:
        self._store, self._encoder = store, encoder

    async def add(self, base: Base, file: Addition) -> Added:
        """What it replaces is kept until the new document is whole."""
        digest = await asyncio.to_thread(hash_of, file.data)
        new: NewDocument | None = None
        # Embedding takes time, in which somebody else may take the name.
        while place := self._place(base, file, digest):
            match place.replaced:
                case [old] if old.digest == digest and (same := await self._same(base, file, old)):
                    self._store.amend(base.id, replace(same, name=place.name), file.data)
                    outcome = "unchanged" if old.name == place.name else "renamed"
                    return Added(place.name, outcome, old.chunks, same.note, _other_name(place))
            new = new or await self.prepare(file, base.embedding_model, base.chunk_size)
            named = replace(new, name=place.name)
            if self._store.put(base.id, named, [each.id for each in place.replaced]):
                outcome = "replaced" if place.replaced else "added"
                return Added(place.name, outcome, len(new.chunks), new.note, _other_name(place))
        return Added(file.name, "name_taken")

    async def prepare(self, file: Addition, model: str, size: int) -> NewDocument:
        chunks, note = await asyncio.to_thread(_read, file, size)
        texts, vectors = list(map(searched_text, chunks)), list[bytes]()
        if file.on_progress:
            await self._encoder.prepare(model, file.on_progress)
        file.report("Embedding", 0, len(texts))
        async for batch in self._embed_with_retries(texts, model, file.meter):
            vectors += (vector.astype("<f4").tobytes() for vector in batch)
            file.report("Embedding", len(vectors), len(texts))
        words = await asyncio.to_thread(lambda: [terms(text).tobytes() for text in texts])
        return NewDocument(file.name, file.data, note, chunks, vectors, words, file.origin)

    def _place(self, base: Base, file: Addition, digest: str) -> _Place | None:
        """None if a person must say what to do about its name."""
        chosen = self._store.documents(base.id, name=file.instead_of) if file.instead_of else []
        name = file.name
        if file.if_taken == "keep_both":
            name = self._name_beside(base, name, digest, file.instead_of)
        namesakes = [d for d in self._store.documents(base.id, name=name) if d not in chosen]
        is_taken = any(namesake.digest != digest for namesake in namesakes)
        if is_taken and file.if_taken == "keep_both":
            return self._place(base, file, digest)  # It was taken just now.
        must_ask = file.if_taken == "ask" and (is_taken or (chosen and namesakes))
        return None if must_ask else _Place(name, chosen + namesakes)

    def _name_beside(self, base: Base, name: str, digest: str, instead_of: str | None) -> str:
        """The name that this very file has there, or else a free one, such as `rules (2).pdf`."""
        ending = PurePosixPath(name).suffix
        stem = name.removesuffix(ending)
        family = re.compile(rf"{re.escape(stem)}( \(\d+\))?{re.escape(ending)}")
        copies = (each.name for each in self._store.documents(base.id, digest=digest))
        own = (each for each in copies if each != instead_of and family.fullmatch(each))
        names = itertools.chain([name], (f"{stem} ({n}){ending}" for n in itertools.count(2)))
        free = (n for n in names if n == instead_of or not self._store.documents(base.id, name=n))
        return next(itertools.chain(own, free))

    async def _same(self, base: Base, file: Addition, old: Document) -> Document | None:
        """The document that has the file's bytes, unless they are read differently this time."""
        if old.has_file and not (file.encoding or file.instead_of or ocr_would_add_to(old.note)):
            return old
        chunks, note = await asyncio.to_thread(_read, file, base.chunk_size)
        return replace(old, note=note) if chunks == self._store.chunks(old.id) else None

    async def _embed_with_retries(
        self, texts: Sequence[str], model: str, meter: Meter | None
    ) -> AsyncIterator[np.ndarray]:
        """Retries from the failed batch, so that a late failure does not waste earlier batches."""
        done = failures = 0
        while done < len(texts):
            try:
                async for batch in self._encoder.embed_in_batches(texts[done:], model, meter):
                    done, failures = done + len(batch), 0
                    yield batch
            except ModelError as error:
                if not error.is_transient or (failures := failures + 1) == ATTEMPTS:
                    raise
                await asyncio.sleep(2**failures if error.retry_after is None else error.retry_after)


def _read(file: Addition, size: int) -> tuple[list[Chunk], str]:
    """Its chunks, and what they leave out. Blocks."""
    file.report("Reading")
    parts = readers.read(file.name, file.data, file.encoding)
    if not (chunks := chunks_of(parts, size)):
        raise readers.Unreadable("It has no text.")
    return chunks, " ".join(notes_of(parts))


def _other_name(place: _Place) -> str:
    return next((each.name for each in place.replaced if each.name != place.name), "")
