"""Says whether the owner of a run still lives.

An owner is a token that is never used again, and a file of that name, which it keeps locked. The
operating system drops the lock however the process ends. One file serves all of a process's runs.
"""

import threading
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from ulid import ULID

from builder_app.store.database import StoreError


class Owners:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._claiming = threading.Lock()
        self._held: BaseFileLock | None = None
        self.mine: str | None = None

    def claim(self) -> str:
        """This process's token."""
        with self._claiming:
            if not self.mine:
                token = str(ULID())
                try:
                    self._held = self._lock(token)
                    self._held.acquire()
                except OSError as error:
                    raise StoreError(self._home, error.strerror) from error
                self.mine = token
            return self.mine

    def is_alive(self, token: str) -> bool:
        if not self._file(token).exists():
            return False
        try:
            with self._lock(token):
                pass
        except Timeout:
            return True
        self._remove(token)
        return False

    def release(self) -> None:
        if self._held and self.mine:
            self._held.release()
            self._remove(self.mine)
            self._held = self.mine = None

    def _file(self, token: str) -> Path:
        return self._home / "owners" / f"{token}.lock"

    def _lock(self, token: str) -> BaseFileLock:
        return FileLock(self._file(token), blocking=False, thread_local=False)

    def _remove(self, token: str) -> None:
        with suppress(OSError):  # Another process may be looking at it, and will remove it.
            self._file(token).unlink()
