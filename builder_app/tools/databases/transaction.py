"""Runs one statement in a transaction and a thread of its own, and stops it at the database.

Only Wayline sends the commit, and never after a stop. So a write that ends any earlier is known
to have had no effect, and only one that ends around its commit is in doubt.
"""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Generic, Literal, TypeVar
from weakref import WeakKeyDictionary

from builder_app.services import ToolError, mark_undone
from builder_app.template.problems import Refusal
from builder_app.tools.databases.session import CANCEL_SECONDS, Session, Target, session_for
from builder_app.values.wording import duration

T = TypeVar("T")
Stage = Literal["connecting", "running", "committing", "ending"]

AT_ONCE = 8
"""For each database and process, so that a wide loop does not use up a server's sessions."""
CANCEL_AGAIN_SECONDS = 0.2
"""A request to cancel is lost if it overtakes its statement."""

_slots = WeakKeyDictionary[asyncio.AbstractEventLoop, dict[str, asyncio.Semaphore]]()


async def in_transaction(
    target: Target, work: Callable[[Session], T], *, writes: bool, seconds: float
) -> T:
    """The seconds start once it is its turn. Raises ToolError."""
    slots = _slots.setdefault(asyncio.get_running_loop(), {})
    slot = slots.setdefault(str(target.address), asyncio.Semaphore(AT_ONCE))
    try:
        session = await asyncio.to_thread(session_for, target, writes=writes, seconds=seconds)
        await slot.acquire()
    except Refusal as refusal:
        raise ToolError(str(refusal)) from None
    except asyncio.CancelledError as cancelled:
        mark_undone(cancelled)
        raise
    try:
        return await _outcome_of(_Transaction(session, work), seconds)
    finally:
        slot.release()


async def _outcome_of(transaction: "_Transaction[T]", seconds: float) -> T:
    ended = asyncio.wrap_future(transaction.ended)
    try:
        await asyncio.wait([ended], timeout=seconds)
    except asyncio.CancelledError as cancelled:
        if await transaction.stop(ended):
            mark_undone(cancelled)
        raise
    if not ended.done():
        has_connected = transaction.stage != "connecting"
        is_undone = await transaction.stop(ended)
        if not ended.done() or isinstance(ended.result(), ToolError):
            late = "The query ran for over" if has_connected else "The database gave no answer in"
            message = f"{late} {duration(seconds)}, which is this connection's limit."
            raise ToolError(message, is_in_doubt=not is_undone)
    if isinstance(outcome := ended.result(), ToolError):
        raise outcome
    return outcome


class _Transaction(Generic[T]):
    def __init__(self, session: Session, work: Callable[[Session], T]) -> None:
        self._session, self._work = session, work
        self.stage: Stage = "connecting"
        self.ended = Future[T | ToolError]()
        self.ended.set_running_or_notify_cancel()
        self._is_stopped = False
        self._is_undone = False
        self._cancelling = threading.Lock()
        """Held while a request to cancel is sent, so that none strikes a commit or a rollback."""
        threading.Thread(target=self._run, name="wayline-sql", daemon=True).start()

    async def stop(self, ended: asyncio.Future[T | ToolError]) -> bool:
        """True if it surely has no effect."""
        self._is_stopped = True
        if (stage := self.stage) == "connecting":
            return True
        threading.Thread(target=self._cancel, name="wayline-sql-cancel", daemon=True).start()
        await asyncio.wait([ended], timeout=CANCEL_SECONDS)
        never_commits = stage == "running" and self._session.is_transactional
        return not self._session.writes or never_commits or self._is_undone

    def _run(self) -> None:
        session = self._session
        try:
            session.begin()
            self._enter("running")
            outcome = self._work(session)
            self._enter("committing" if session.writes else "ending")
            if session.writes:
                session.commit()
        except Exception as error:
            outcome = self._failure(error)
        with suppress(Exception):
            session.close()
        self.ended.set_result(outcome)

    def _enter(self, stage: Stage) -> None:
        """The stage is set before the stop is read, and `stop` does the reverse."""
        with self._cancelling:
            before, self.stage = self.stage, stage
            if self._is_stopped:
                self.stage = before
                raise ToolError("It was stopped.")

    def _failure(self, error: Exception) -> ToolError:
        session = self._session
        if isinstance(error, session.errors):
            error = session.explained(error)
        elif not isinstance(error, ToolError):
            message = f"The query failed. {type(error).__name__}: {error}"
            error = ToolError(message, is_in_doubt=True)
        with self._cancelling:
            stage = self.stage
            self.stage = "committing" if stage == "committing" else "ending"
        is_answer = not error.is_in_doubt
        if stage == "connecting":
            self._is_undone = True
        elif stage == "committing" and not is_answer:
            error.args = (f"The commit was sent, and no answer came. {error}",)
        else:
            with suppress(Exception):
                self._is_undone = session.undo()
            self._is_undone |= session.is_transactional
        error.is_in_doubt = not (self._is_undone or is_answer)
        error.may_have_acted = not self._is_undone and is_answer
        return error

    def _cancel(self) -> None:
        give_up = time.monotonic() + CANCEL_SECONDS
        while not self.ended.done() and time.monotonic() < give_up:
            with self._cancelling, suppress(*self._session.errors):
                if self.stage == "running":
                    self._session.cancel()
            time.sleep(CANCEL_AGAIN_SECONDS)
