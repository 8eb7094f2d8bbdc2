"""Run history: finding, rating, deleting and expiring runs, and moving them between machines."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from builder_app.off_loop import calls_database, off_loop
from builder_app.records.errors import NotFound, StoreError
from builder_app.records.runs import (
    IMPORTED,
    MAX_FEEDBACK_CHANGES,
    MAX_FEEDBACK_LENGTH,
    Rating,
    RunFilter,
    RunSummary,
)
from builder_app.store.database import Database
from builder_app.store.files import FileStore
from builder_app.store.runs.appends import EventBatch, heading_of, line_of, write
from builder_app.store.runs.deletion import Deletion
from builder_app.store.runs.listing import RunList
from builder_app.store.runs.packing import pack
from builder_app.store.runs.reader import RunStore
from builder_app.store.runs.search_words import searchable
from builder_app.store.settings import SettingStore
from builder_app.store.shortcuts import ShortcutStore
from builder_app.template.kinds import Catalogue
from builder_app.template.problems import Refusal
from builder_app.values.sharing import Pool, unpacked
from builder_app.workspace.monitor.counter import RunCounter
from builder_app.workspace.runs import run_file
from builder_app.workspace.runs.reader import RunReader
from builder_app.workspace.runs.typed_keys import without_typed_keys

MAX_RETENTION_DAYS = 36_500
UNUSED_EXAMPLES_DAYS = 7


class FeedbackClosed(Refusal):
    def __init__(self) -> None:
        super().__init__(f"The feedback on a run can be changed only {MAX_FEEDBACK_CHANGES} times.")


class RunHistory:
    def __init__(self, database: Database, reader: RunReader, catalogue: Catalogue) -> None:
        self._database, self._reader, self._catalogue = database, reader, catalogue
        self._list, self._store = RunList(database), RunStore(database)
        self._settings, self._deletion = SettingStore(database), Deletion(database)
        self._counter = RunCounter(database, reader)

    def find(self, wanted: RunFilter, limit: int | None, skip: int = 0) -> list[RunSummary]:
        """The newest first."""
        if wanted.status:
            self._reader.end_abandoned()
        return list(map(self._reader.reconciled, self._list.find(wanted, limit, skip)))

    @off_loop
    @off_loop
    def output_lines(self, ids: Iterable[str]) -> dict[str, str]:
        """The start of each ended run's outputs. One run's are held at a time, being any size."""
        endings = (each for id in ids for each in self._reader.endings([id]).items())
        return {id: line_of(ending.outputs) for id, ending in endings}

    def origins(self) -> list[str]:
        return self._list.origins()

    def rate(self, id: str, rating: Rating | None, comment: str = "") -> None:
        if len(comment := comment.strip()) > run_file.MAX_COMMENT_LENGTH:
            raise Refusal(f"A comment may have {run_file.MAX_COMMENT_LENGTH:,} characters.")
        self._list.rate(self._reader.find(id).id, rating, comment)

    def give_feedback(self, id: str, rating: Rating | None, comment: str = "") -> None:
        """That of the run's user, in place of their earlier one. The team's own is untouched."""
        if len(comment := comment.strip()) > MAX_FEEDBACK_LENGTH:
            raise Refusal(f"A comment may have {MAX_FEEDBACK_LENGTH:,} characters.")
        run = self._reader.find(id)
        is_repeat = (rating, comment) == (run.user_rating, run.user_comment)
        if not (is_repeat or self._list.give_feedback(run.id, rating, comment)):
            raise FeedbackClosed

    @off_loop
    def delete(self, ids: Iterable[str]) -> int:
        """Gives how many went. If one is running, none does."""
        found, remnants = self._find_to_delete(list(ids))
        for run in (run for run in found if run.status == "running"):
            raise Refusal(f"Run {run.id} is still running. Stop it before you delete it.")
        with suppress(StoreError):  # On a full disk, the runs must still go.
            self._counter.count_before_deleting([run.id for run in found])
        count = self._deletion.hide([run.id for run in found])
        self._deletion.erase_examples(list(remnants))
        self._deletion.finish()
        return count + len(remnants)

    def whole_ids(self, ids: list[str]) -> list[str]:
        """Of the runs that `delete` would take."""
        found, remnants = self._find_to_delete(ids)
        return [*(run.id for run in found), *remnants]

    def _find_to_delete(self, ids: list[str]) -> tuple[list[RunSummary], set[str]]:
        """The runs, and the whole ids of those of which only a shortcut's example is left."""
        shortcuts = ShortcutStore(self._database)
        with_examples = shortcuts.with_examples(
            [id.strip().upper() for id in ids if id.isprintable()]
        )
        remnants = with_examples - shortcuts.still_here(list(with_examples))
        return [self._reader.find(id) for id in ids if id.strip().upper() not in remnants], remnants

    def retention(self) -> int | None:
        """For how many days a run is kept after its last event. None is for ever."""
        return self._settings.get("retention_days")

    def set_retention(self, days: int | None) -> None:
        if days is not None and not 1 <= days <= MAX_RETENTION_DAYS:
            raise Refusal(f"Runs can be kept for 1 to {MAX_RETENTION_DAYS:,} days, or for ever.")
        self._settings.put("retention_days", days)

    def count_expired(self, days: int) -> int:
        return self._list.count_expired(_ago(days))

    @calls_database
    async def delete_expired(self) -> None:
        """Also finishes any deletion that was cut short."""
        if self.retention():
            with suppress(StoreError):  # On a full disk, the runs must still go.
                await self._counter.catch_up()
        # The setting is read for each batch, so that putting it back spares the rest.
        while days := self.retention():
            if not await asyncio.to_thread(self._deletion.hide_some_expired, _ago(days)):
                break
        await asyncio.to_thread(self._deletion.expire_examples, _ago(UNUSED_EXAMPLES_DAYS))
        await asyncio.to_thread(self._deletion.finish)
        await asyncio.to_thread(self._deletion.expire_events, _ago(days) if days else None)

    def export(self, id: str) -> bytes:
        run, pool = self._reader.find(id), Pool()
        files = FileStore(self._database).all_of(run.id)
        return run_file.write(run, without_typed_keys(self._store.events(run, pool)), pool, files)

    @off_loop
    def import_run(self, data: bytes) -> str:
        """Stores an exported run under its own id, and gives that. Nothing is run."""
        file, run = run_file.read(data, self._catalogue)
        with suppress(NotFound):
            recorded = len(file.events) - (run.error == run_file.UNFINISHED)
            if self._reader.find(run.id).sequence >= recorded:
                return run.id
            raise Refusal(
                f"An earlier state of run {run.id} is here already. Delete it, and import again."
            )
        self._deletion.finish()  # The rows of an earlier copy may still be there.
        heading = heading_of(run.document, run.inputs, run.started) | {
            "origin": IMPORTED,
            "forked_from": run.forked_from and run.forked_from.run,
            "rating": file.rating,
            "comment": file.comment,
            "recoveries": run.recoveries,
        }
        first, last = unpacked(file.events[0]), unpacked(file.events[-1])
        texts = searchable(first) | searchable(last) | {"comment": file.comment}
        events = [pack(unpacked(event), run.pool) for event in file.events]
        batch = EventBatch(run.id, None, 0, events, run.status, run.seconds, run.usage, heading)
        batch.searchable, batch.error, batch.files = texts, run.titled_error, dict(file.files)
        with self._database.transaction() as connection:
            write(connection, [batch])
        return run.id


def _ago(days: int) -> datetime:
    return datetime.now(UTC) - timedelta(days=days)
