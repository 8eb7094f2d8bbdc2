"""The journal: one thread commits the events of all this process's runs, a group at a time."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress

from builder_app.records.errors import StoreError
from builder_app.services import JournalError
from builder_app.store.database import Database
from builder_app.store.runs.appends import EventBatch, is_written, write
from builder_app.store.runs.packing import pack
from builder_app.store.runs.questions import question_statements
from builder_app.store.runs.search_words import searchable
from builder_app.trace.events import (
    CallEnded,
    Event,
    StepEnded,
    StepSkipped,
    StepStarted,
    TextStreamed,
    ToolEnded,
    ToolStarted,
)
from builder_app.trace.run import Run

LINGER_SECONDS = 0.02
"""How long events that nobody is waiting for gather, so that many share a commit."""
MAX_RETRIES = 5
_ONLY_ROWS = frozenset({StepStarted, StepEnded, StepSkipped, TextStreamed})
"""Most events are these, which add to no other table and need no sync."""


class FenceLost(JournalError):
    def __init__(self, run: str) -> None:
        super().__init__(f"Another process has taken over run {run}.")


class RunJournal:
    """Journals one execution. The engine applies each event to `run` before it appends it."""

    def __init__(self, writer: "JournalWriter", run: Run, first: EventBatch) -> None:
        self._writer, self._run, self._next = writer, run, first
        self._unsettled: Future[None] | None = None
        """Resolves when the latest event is committed."""
        self.id = first.run
        self.error: JournalError | None = None
        self.on_error: Callable[[], None] = lambda: None
        """Called on the writer's thread."""
        self.on_append: Callable[[Run, Event], None] | None = None

    def append(self, event: Event) -> None:
        run = self._run
        packed = pack(event, run.pool)
        with self._writer.lock:
            batch = self._next
            batch.events.append(packed)
            if type(event) not in _ONLY_ROWS:
                batch.also += question_statements(self.id, event, is_real=run.is_real)
                batch.searchable |= searchable(event)
                batch.needs_sync |= _needs_sync(run, event)
            batch.error = run.error and run.titled_error
            batch.status, batch.seconds, batch.usage = run.status, run.seconds, run.usage
            if len(batch.events) == 1:
                self._unsettled = self._writer.enlist(self)
        if self.on_append:
            self.on_append(run, event)

    async def flush(self) -> None:
        if (commit := self._unsettled) and not commit.done():
            # Nobody is waiting to see such a run end, so its end can share another run's commit.
            is_unseen_end = self._run.status != "running" and not self._run.is_watched
            if not (is_unseen_end and self._writer.is_shared):
                self._writer.hurry()
            await asyncio.wrap_future(commit)
        if self.error:
            raise self.error

    def take_batch(self) -> EventBatch:
        batch = self._next
        self._next = EventBatch(batch.run, batch.writer, batch.after + len(batch.events))
        return batch

    def fail(self, error: JournalError) -> None:
        """Nothing more is written, so the stored trace has no gap."""
        self.error = error
        self.on_error()


class JournalWriter:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.lock = threading.Lock()
        self._enlisted: list[RunJournal] = []
        self._commit = _uncancellable()
        self._is_urgent = threading.Event()
        self._has_work = threading.Event()
        self.is_shared = False
        """The last commit held the events of several runs."""
        self._thread: threading.Thread | None = None
        self._listeners: dict[str, list[Callable[[], None]]] = {}

    def enlist(self, journal: RunJournal) -> Future[None]:
        """Puts the journal's batch in the next commit. The caller holds `lock`."""
        self._enlisted.append(journal)
        self._has_work.set()
        if not self._thread:
            self._thread = threading.Thread(target=self._work, name="journal", daemon=True)
            self._thread.start()
        return self._commit

    def hurry(self) -> None:
        self._is_urgent.set()

    @contextmanager
    def subscribe(self, run: str) -> Iterator[asyncio.Event]:
        """An event that is set whenever this process has written to the run."""
        written = asyncio.Event()
        notify = on_this_loop(written.set)
        with self.lock:
            self._listeners.setdefault(run, []).append(notify)
        try:
            yield written
        finally:
            with self.lock:
                self._listeners[run].remove(notify)
                if not self._listeners[run]:
                    del self._listeners[run]

    @property
    def has_subscribers(self) -> bool:
        """Whether anything in this process is subscribed to a run."""
        return bool(self._listeners)

    def close(self) -> None:
        """Returns once all that was appended is written."""
        with self.lock:
            thread, self._thread = self._thread, None
            self._has_work.set()
            self.hurry()
        if thread:
            thread.join()

    def _work(self) -> None:
        is_last = False
        while not is_last:
            self._has_work.wait()
            self._is_urgent.wait(LINGER_SECONDS)
            with self.lock:
                self._has_work.clear()
                self._is_urgent.clear()
                is_last = self._thread is not threading.current_thread()
                batches = {journal: journal.take_batch() for journal in self._enlisted}
                commit, self._commit, self._enlisted = self._commit, _uncancellable(), []
            self.is_shared = len(batches) > 1
            self._write({journal: batch for journal, batch in batches.items() if not journal.error})
            commit.set_result(None)
            with self.lock:
                for journal in batches:
                    for notify in self._listeners.get(journal.id, ()):
                        notify()

    def _write(self, batches: dict[RunJournal, EventBatch]) -> None:
        if not batches:
            return
        try:
            refused = self._commit_with_retries(list(batches.values()))
        except Exception as error:
            # Whatever went wrong, this thread must live on, or every flush would wait for ever.
            for journal in batches:
                journal.fail(JournalError(f"Run {journal.id} cannot be recorded. {error}"))
        else:
            for journal in batches:
                if journal.id in refused:
                    journal.fail(FenceLost(journal.id))

    def _commit_with_retries(self, batches: list[EventBatch]) -> set[str]:
        """Commits, retrying through a restart of the database.

        Runs wait for their flush meanwhile.
        """
        retries, is_synced = 0, any(batch.needs_sync for batch in batches)
        while True:
            try:
                with self._database.transaction(is_synced=is_synced) as connection:
                    due = [b for b in batches if not (retries and is_written(connection, b))]
                    return write(connection, due)
            except StoreError as error:
                if not error.is_transient or (retries := retries + 1) > MAX_RETRIES:
                    raise


def _needs_sync(run: Run, event: Event) -> bool:
    match event:
        case ToolStarted():
            return event.effect == "write"
        case ToolEnded() if call := run.steps[event.step].last_tool_call(event.key):
            return call.effect in ("write", "repeatable") or call.usd > 0
        case CallEnded():
            return event.usage.usd != 0  # None is a price that is not known.
        case _:
            return False


def on_this_loop(callback: Callable[[], object]) -> Callable[[], None]:
    """The callback, made safe to call from the writer's thread."""
    loop = asyncio.get_running_loop()

    def call() -> None:
        with suppress(RuntimeError):  # The loop has closed, so nobody is left to tell.
            loop.call_soon_threadsafe(callback)

    return call


def _uncancellable() -> Future[None]:
    """Many wait for one commit, and none of them may cancel it for the others."""
    future = Future[None]()
    future.set_running_or_notify_cancel()
    return future
