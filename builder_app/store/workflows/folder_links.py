"""Which file of a served folder holds each workflow, and what it held when last seen."""

from datetime import datetime
from typing import Any

from sqlalchemy import select, update

from builder_app.dataclass import dataclass
from builder_app.off_loop import off_loop
from builder_app.store.database import Database
from builder_app.store.tables.workflows import workflows


@dataclass(frozen=True)
class FolderLink:
    id: str
    name: str
    revision: int
    deleted: datetime | None
    file: str | None
    file_digest: str | None
    file_revision: int | None
    is_from_file: bool

    @property
    def is_unwritten(self) -> bool:
        return self.revision != self.file_revision


@off_loop
class FolderLinks:
    def __init__(self, database: Database, folder: str) -> None:
        self._database, self._folder = database, folder

    def list(self) -> list[FolderLink]:
        """The oldest first, those in the bin included."""
        query = select(*workflows.c[*FolderLink.__dataclass_fields__]).order_by(workflows.c.id)
        with self._database.transaction() as connection:
            rows = connection.execute(query.where(workflows.c.folder == self._folder))
            return [FolderLink(*row) for row in rows]

    def adopt(self, id: str) -> None:
        self._set(id, folder=self._folder)

    def record(self, id: str, file: str, digest: str, revision: int, *, is_from_file: bool) -> None:
        """The file now holds this revision, and is no other workflow's."""
        holders = (workflows.c.folder == self._folder) & (workflows.c.file == file)
        values = {"file_digest": digest, "file_revision": revision, "is_from_file": is_from_file}
        with self._database.transaction() as connection:
            connection.execute(update(workflows).where(holders).values(file=None, file_digest=None))
            linking = update(workflows).where(workflows.c.id == id)
            connection.execute(linking.values(file=file, **values))

    def point(self, id: str, file: str) -> None:
        self._set(id, file=file)

    def record_absence(self, id: str) -> None:
        """Records that the file is gone. Its name is kept, so its history returns if it does."""
        self._set(id, file_digest=None)

    def _set(self, id: str, **values: Any) -> None:
        with self._database.transaction() as connection:
            connection.execute(update(workflows).where(workflows.c.id == id).values(values))
