"""The bytes of files, kept once under their hash. They go with the last thing that holds them."""

import json
import re
import secrets
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    delete,
    exists,
    func,
    insert,
    literal,
    select,
)

from builder_app.off_loop import off_loop
from builder_app.store import postgres_locks
from builder_app.store.database import Database, insert_if_new
from builder_app.store.tables.files import file_holders as holders
from builder_app.store.tables.files import files, uploads
from builder_app.values.files import File, hash_of

UPLOAD_LIFETIME = timedelta(hours=1)
UPLOAD_TOKEN = re.compile("upload-[0-9a-f]{32}")

Contents = Mapping[str, bytes | None]
"""By hash. None stands for bytes that are stored already."""

_IS_UNHELD = ~exists().where(holders.c.hash == files.c.hash)


@off_loop
class FileStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def hold(self, holder: str, contents: Contents) -> bool:
        """False if some bytes that were to be stored already are gone."""
        with self._database.transaction() as connection:
            hold(connection, holder, contents)
            return contents.keys() <= set(_held_by(connection, holder))

    def all_of(self, holder: str) -> Iterator[tuple[str, bytes]]:
        """The hash and the bytes of each file that it holds, read one at a time."""
        for hash in self.held_by(holder):
            if (data := self.read(hash)) is not None:
                yield hash, data

    def held_by(self, holder: str) -> list[str]:
        with self._database.transaction() as connection:
            return _held_by(connection, holder)

    def read(self, hash: str, holder: str | None = None) -> bytes | None:
        """With a holder, only a file that it holds."""
        query = select(files.c.data).filter_by(hash=hash)
        if holder is not None:
            query = query.where(exists().where(holders.c.holder == holder, holders.c.hash == hash))
        with self._database.transaction() as connection:
            return connection.scalar(query)

    def add_upload(self, about: dict[str, Any], data: bytes) -> str:
        """Gives a token that nobody can guess, which stands for the file as a run's input."""
        hash = hash_of(data)
        with self._database.transaction() as connection:
            _add(connection, {hash: data})
            return _add_upload(connection, hash, about)

    def uploaded(self, token: str) -> dict[str, Any] | None:
        with self._database.transaction() as connection:
            value = connection.scalar(select(uploads.c.value).filter_by(token=token))
        return json.loads(value) if value else None

    def upload_bytes(self) -> int:
        """Of the uploads that have not expired."""
        live = select(uploads.c.hash).where(uploads.c.expires > datetime.now(UTC))
        query = select(func.sum(func.length(files.c.data))).where(files.c.hash.in_(live))
        with self._database.transaction() as connection:
            return connection.scalar(query) or 0

    def discard_uploads(self, tokens: Collection[str]) -> None:
        self._discard(uploads.c.token.in_(tokens))

    def discard_expired_uploads(self) -> None:
        self._discard(uploads.c.expires <= datetime.now(UTC))

    def _discard(self, which: ColumnElement[bool]) -> None:
        with self._database.transaction() as connection:
            if not connection.scalar(select(exists().where(which))):
                return  # Without taking the write lock.
            postgres_locks.hold(connection, files.name)
            gone = connection.scalars(delete(uploads).where(which).returning(uploads.c.hash)).all()
            is_unsent = ~exists().where(uploads.c.hash == files.c.hash)
            for hash in set(gone):
                connection.execute(delete(files).where(files.c.hash == hash, _IS_UNHELD, is_unsent))


def publication_of(workflow: str) -> str:
    """The holder of the files in its fixed inputs. Its own id holds its pins'."""
    return f"{workflow}:published"


def event_of(workflow: str, id: str) -> str:
    """The holder of the files in one event of the workflow's triggers."""
    return f"{workflow}:event:{id}"


def held_files() -> Select[Any]:
    return select(files).where(~_IS_UNHELD)


def hold(connection: Connection, holder: str, contents: Contents) -> None:
    """A file that is gone, and whose bytes are not given, is left out."""
    if not contents:
        return
    _add(connection, contents)
    for hash in contents:
        stored = select(literal(holder), files.c.hash).where(files.c.hash == hash)
        connection.execute(insert_if_new(holders).from_select(["holder", "hash"], stored))


def hold_only(connection: Connection, holder: str, values: Iterable[File]) -> None:
    """Any other that it held is kept for as long as an upload is, so that Undo finds it."""
    wanted, held = {file["hash"] for file in values}, set(_held_by(connection, holder))
    for hash in held - wanted:
        _add_upload(connection, hash, None)
        connection.execute(delete(holders).filter_by(holder=holder, hash=hash))
    hold(connection, holder, dict.fromkeys(wanted - held))


def release(connection: Connection, holder: str) -> None:
    _release(connection, [holder], _held_by(connection, holder))


def release_events(connection: Connection, workflow: str) -> None:
    is_event = holders.c.holder.startswith(event_of(workflow, ""))
    for holder in connection.scalars(select(holders.c.holder).where(is_event).distinct()).all():
        release(connection, holder)


def release_one(ids: Collection[str], connection: Connection) -> int:
    """One of the files that these hold, since one may have 50 MB. Gives 0 once none is left."""
    held = select(holders.c.hash).where(holders.c.holder.in_(ids)).limit(1)
    hashes = connection.scalars(held).all()
    _release(connection, ids, hashes)
    return len(hashes)


def _release(connection: Connection, ids: Collection[str], hashes: Collection[str]) -> None:
    """An upload of the same bytes goes too, or it would keep what a person has just deleted."""
    if hashes:
        postgres_locks.hold(connection, files.name)
    for hash in hashes:
        connection.execute(delete(holders).where(holders.c.holder.in_(ids), holders.c.hash == hash))
        connection.execute(delete(files).where(files.c.hash == hash, _IS_UNHELD))


def _add(connection: Connection, contents: Contents) -> None:
    # Or bytes that were found to be there already might go with their last other holder.
    postgres_locks.hold(connection, files.name, is_shared=True)
    for hash in sorted(contents):
        if contents[hash] is not None:
            connection.execute(insert_if_new(files), {"hash": hash, "data": contents[hash]})


def _add_upload(connection: Connection, hash: str, about: dict[str, Any] | None) -> str:
    token, expires = f"upload-{secrets.token_hex(16)}", datetime.now(UTC) + UPLOAD_LIFETIME
    row = {"token": token, "hash": hash, "value": json.dumps(about), "expires": expires}
    connection.execute(insert(uploads), row)
    return token


def _held_by(connection: Connection, holder: str) -> list[str]:
    query = select(holders.c.hash).filter_by(holder=holder).order_by(holders.c.hash)
    return list(connection.scalars(query))
