"""How a job in another process ended, such as a call of a node's code."""

from collections.abc import Sequence
from typing import Any

from builder_app.dataclass import dataclass
from builder_app.values.wording import byte_size, duration

MAX_PRINTED_BYTES = 1_000_000
TOO_MUCH_PRINTED = f"The code printed more than {byte_size(MAX_PRINTED_BYTES)}."


@dataclass
class Ending:
    printed: str = ""
    returned: Any = None
    error: str | None = None
    lines: Sequence[int] = ()
    """The lines of the user's code that were running when it failed, the innermost last."""
    is_cut_off: bool = False
    """It was killed, or died, at an unknown point."""


def out_of_time(seconds: float) -> str:
    return (
        f"The code ran for over {duration(seconds)}. Raise the node's timeout if it needs longer."
    )
