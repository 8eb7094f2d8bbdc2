"""A file that only takes up room, to be given up when the disk is full.

SQLite must write to its log in order to delete anything, and needs a small file even to read.
"""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

MOST_BYTES = 32 << 20
"""Room for a step's largest output, which may still be in the log, and for a deletion's writes."""
BLOCK_BYTES = 1 << 20
"""Random, and more than a file system compresses at once. It is repeated, since a commit waits."""
CHECK_SECONDS = 0.25


class Reserve:
    def __init__(self, database: Path) -> None:
        self._database, self._file = database, database.with_suffix(".reserve")
        self._checked = 0.0

    def top_up(self) -> None:
        """It grows with the database, by doubling, and only while there is room to spare."""
        self._checked = time.monotonic()
        with suppress(OSError):
            size, held = self._database.stat().st_size, self._held()
            if held < min(MOST_BYTES, 2 * size) and self._free() > 2 * MOST_BYTES:
                missing, block = min(MOST_BYTES, 4 * size) - held, os.urandom(BLOCK_BYTES)
                with self._file.open("ab") as file:
                    file.writelines(block[:left] for left in range(missing, 0, -BLOCK_BYTES))

    def top_up_now_and_then(self) -> None:
        if time.monotonic() - self._checked > CHECK_SECONDS:
            self.top_up()

    def make_room(self, needed: int) -> None:
        """Frees that many bytes of the reserve, if the disk has fewer free."""
        with suppress(OSError):
            if self._free() < needed:
                os.truncate(self._file, max(0, self._held() - needed))

    def _held(self) -> int:
        return self._file.stat().st_size if self._file.exists() else 0

    def _free(self) -> int:
        return shutil.disk_usage(self._database.parent).free
