"""The pieces of large values, each stored once for all runs.

A piece is held by the runs whose events name it and by the pieces that it is part of, and goes with
its last holder. So a stored piece always has all its parts, and saving can stop at it.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from sqlalchemy import Connection, bindparam, delete, exists, select

from builder_app.store import postgres_locks
from builder_app.store.database import insert_rows
from builder_app.store.tables.runs import large_value_parts as links
from builder_app.store.tables.runs import large_value_uses as uses
from builder_app.store.tables.runs import large_values as pieces
from builder_app.values.sharing import Piece, Pool

HASHES_AT_ONCE = 500
RELEASED_AT_ONCE = 250

_IS_NAMED = pieces.c.hash.in_(bindparam("hashes", expanding=True))
_STORED = select(pieces.c.hash).where(_IS_NAMED)
_ROWS = select(pieces.c.hash, pieces.c.data, pieces.c.parts).where(_IS_NAMED)
_DELETE_UNHELD = delete(pieces).where(
    _IS_NAMED,
    ~exists().where(uses.c.hash == pieces.c.hash),
    ~exists().where(links.c.part == pieces.c.hash),
)
_DELETE_LINK = delete(links).filter_by(part=bindparam("of_part"), whole=bindparam("of_whole"))

Link = tuple[str | int | None, str]


def save(connection: Connection, held: Collection[tuple[str, Piece]]) -> None:
    """Stores what is new of each piece, and has the run beside it hold it."""
    if not held:
        return
    # Or a piece found to be there already might go with the last other run that held it.
    postgres_locks.hold(connection, pieces.name, is_shared=True)
    new: dict[str, Piece] = {}
    level = {piece.hash: piece for _, piece in held}
    while level:
        for some in _in_groups(level):
            for hash in connection.scalars(_STORED, {"hashes": some}):
                del level[hash]
        new |= level
        parts = (part for piece in level.values() for _, part in piece.parts)
        level = {part.hash: part for part in parts if part.hash not in new}
    for table, rows in (
        (pieces, {(hash, piece.data, piece.links or None) for hash, piece in new.items()}),
        (links, {(part.hash, hash) for hash, piece in new.items() for _, part in piece.parts}),
        (uses, {(run, piece.hash) for run, piece in held}),
    ):
        # In order, or two processes that store the same pieces could each wait for the other.
        insert_rows(connection, table, sorted(rows), if_new=True)


def load(connection: Connection, hashes: Iterable[str], pool: Pool) -> bool:
    """Puts these pieces in the pool. False if one has been deleted."""
    rows: dict[str, tuple[str, list[Link]]] = {}
    level = {hash for hash in hashes if hash not in pool.by_hash}
    while level:
        for some in _in_groups(level):
            for hash, data, parts in connection.execute(_ROWS, {"hashes": some}):
                rows[hash] = data, _links_in(parts)
        if not level <= rows.keys():
            return False
        below = {part for hash in level for _, part in rows[hash][1]}
        level = {hash for hash in below if hash not in rows and hash not in pool.by_hash}
    for hash in rows:
        _assemble(hash, rows, pool)
    return True


def release_some(runs: Sequence[str], connection: Connection) -> int:
    """Lets go of a few of these runs' pieces. Gives 0 when they hold no more.

    The parts of a piece that goes pass to one of the runs, for a later call to let go of. So each
    transaction is small, and a crash between two leaves no piece without a holder.
    """
    postgres_locks.hold(connection, pieces.name)
    held = select(uses.c.hash).where(uses.c.run.in_(runs)).limit(RELEASED_AT_ONCE)
    if not (hashes := connection.scalars(held).all()):
        return 0
    release = delete(uses).where(uses.c.run.in_(runs), uses.c.hash.in_(hashes))
    if not (holders := connection.scalars(release.returning(uses.c.run)).all()):
        return len(hashes)  # Another process that is finishing this deletion came first.
    deleting = _DELETE_UNHELD.returning(pieces.c.hash, pieces.c.parts)
    gone = connection.execute(deleting, {"hashes": hashes}).all()
    if freed := {(part, hash) for hash, parts in gone for _, part in _links_in(parts)}:
        connection.execute(_DELETE_LINK, [{"of_part": p, "of_whole": w} for p, w in freed])
        insert_rows(connection, uses, [(holders[0], part) for part, _ in freed], if_new=True)
    return len(hashes)


def _assemble(hash: str, rows: Mapping[str, tuple[str, list[Link]]], pool: Pool) -> Piece:
    if piece := pool.by_hash.get(hash):
        return piece
    data, parts = rows[hash]
    return pool.piece(data, tuple((key, _assemble(each, rows, pool)) for key, each in parts), hash)


def _links_in(parts: str | None) -> list[Link]:
    return json.loads(parts) if parts else []


def _in_groups(hashes: Iterable[str]) -> Iterator[list[str]]:
    listed = list(hashes)
    return (listed[at : at + HASHES_AT_ONCE] for at in range(0, len(listed), HASHES_AT_ONCE))
