"""When the page of an experiment that is still running works out its report again."""

import time
from typing import Self

from builder_app.dataclass import dataclass
from builder_app.ui.lab.status import ExperimentStatus

REST = 10
"""While it runs, the report is worked out again only after this many times as long as that took."""


@dataclass(frozen=True)
class Drawn:
    """How far the experiment had got when its report was last worked out."""

    progress: tuple[str, int, str] | None = None
    rests_until: float = 0

    @classmethod
    def at(cls, status: ExperimentStatus, began: float) -> Self:
        """`status` was read before the work `began`, which is by the monotonic clock."""
        now = time.monotonic()
        return cls(_progress(status), now + REST * (now - began))

    def is_due_again(self, status: ExperimentStatus) -> bool:
        has_rested = status.state != "running" or time.monotonic() > self.rests_until
        return has_rested and self.progress != _progress(status)


def _progress(status: ExperimentStatus) -> tuple[str, int, str]:
    """Not its share done, which is 1 both before a backtest's control is added and after it."""
    return status.doing, status.left_out, status.state
