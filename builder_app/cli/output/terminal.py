"""All that the commands print goes through here, so that text stays text and errors stay short."""

import json
import logging
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

import typer

from builder_app.values.wording import truncated

FAILED, REFUSED, WAITING = 1, 2, 3

Line = tuple[str, str | None]
"""Its text and its colour."""

# Controls could move the cursor or retitle the window, and overrides reorder what follows them.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: str) -> str:
    """The text, with whatever a terminal would obey spelled out instead."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, width: int = 200) -> str:
    return truncated(" ".join(text.split()), width)


def say(text: str = "") -> None:
    """On standard output, which is for results."""
    _print(escape_controls(text), sys.stdout)


def note(text: str, colour: str | None = None) -> None:
    """On standard error, which is for progress and faults."""
    note_lines([(text, colour)])


def note_lines(lines: Sequence[Line]) -> None:
    """As `note`, for many in one write."""
    has_colours = sys.stderr.isatty() and not os.environ.get("NO_COLOR")
    safe = ((escape_controls(text), colour) for text, colour in lines)
    texts = (
        typer.style(text, fg=colour) if colour and has_colours else text for text, colour in safe
    )
    _print("\n".join(texts), sys.stderr)


def say_json(value: Any) -> None:
    # In ASCII, which means the same in every encoding and holds no control character.
    _print(json.dumps(value, indent=2), sys.stdout)


def _print(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage(), "yellow")


def shorten_logs() -> None:
    """Keeps tracebacks off the terminal. The trace has each step's error."""
    if not os.environ.get("WAYLINE_DEBUG"):
        logging.getLogger("builder_app").addHandler(_Notes(logging.WARNING))
        logging.getLogger("builder_app").propagate = False


@contextmanager
def guarded(*, as_json: bool) -> Iterator[None]:
    """Turns any error into a message and an exit status."""
    try:
        yield
    except (KeyboardInterrupt, typer.Abort):
        _leave(FAILED, "Interrupted.", as_json)
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "wayline")
        message = error.format_message().replace("Value error, ", "")  # pydantic's prefix.
        _leave(REFUSED, f"{message}\nSee `{command} --help`.", as_json)
    except Exception as error:
        from builder_app.services import JournalError
        from builder_app.template.problems import Refusal

        if isinstance(error, Refusal):
            problems = [problem.to_json() for problem in getattr(error, "problems", ())]
            _leave(REFUSED, str(error), as_json, problems=problems)
        if isinstance(error, JournalError):
            _leave(FAILED, str(error), as_json)
        if os.environ.get("WAYLINE_DEBUG"):
            raise
        fault = f"Wayline met a fault of its own: {type(error).__name__}: {error}"
        _leave(FAILED, f"{fault}\nSet WAYLINE_DEBUG=1 to see where.", as_json)


def _leave(status: int, message: str, as_json: bool, **details: Any) -> None:
    note(message, "red")
    if as_json:
        say_json({"error": message, **details})
    sys.exit(status)
