"""Knowledge bases with their documents and chunks, and long-term memories."""

from datetime import datetime
from typing import Literal

from builder_app.dataclass import dataclass

IfTaken = Literal["replace", "keep_both", "ask"]
"""What to do if a different document has a new one's name."""


@dataclass(frozen=True)
class Base:
    id: str
    name: str
    embedding_model: str
    dimensions: int | None
    chunk_size: int
    revision: int
    documents: int
    chunks: int

    @property
    def stamp(self) -> str:
        """With the id, since a new base of the same name counts its revisions from 0 again."""
        return f"{self.id}.{self.revision}"


@dataclass(frozen=True)
class Document:
    id: str
    name: str
    digest: str
    chunks: int
    note: str
    added: datetime
    origin: str | None
    has_file: bool
    """Its file is stored under `digest`, unless a version that kept none added it."""


FAILED = "failed"
"""An upload's outcome after a fault that is not the file's, such as a provider's."""


@dataclass(frozen=True)
class QueuedDocument:
    id: str
    base: str
    name: str
    hash: str
    instead_of: str | None
    """The document that the person chose to replace with it."""
    if_taken: IfTaken = "ask"
    encoding: str | None = None
    outcome: str | None = None
    """None while it is on its way. Otherwise, why it is not in the base."""
    note: str = ""
    owner: str | None = None

    @property
    def needs_encoding(self) -> bool:
        return self.outcome == "unreadable" and "encoding" in self.note


@dataclass(frozen=True)
class Chunk:
    text: str
    page: int | None = None
    section: str = ""
    """The heading or the sheet that it is under."""

    @property
    def place(self) -> str:
        return f"page {self.page}" if self.page else self.section


@dataclass(frozen=True)
class Memory:
    id: str
    space: str
    key: str
    text: str
    importance: float
    created: float
    recalled: float
    run: str
    step: str
    scratch: str | None
    embedding_model: str
    vector: bytes


@dataclass(frozen=True)
class Holder:
    """One key of one space."""

    space: str
    key: str
    count: int
