"""Runs a reader in a process of its own, with limits on its time and memory.

A parser can crash, hang or take all the memory there is on a file that is damaged. This module is
also the child's program: it reads the file from standard input, and writes JSON, which is a list of
parts or the reason why there are none.
"""

import faulthandler
import json
import pkgutil
import re
import subprocess
import sys
from typing import Any

from builder_app.knowledge.readers.parts import DocumentPart, Unreadable
from builder_app.knowledge.readers.signatures import refuse_known_binary
from builder_app.values.wording import duration

PATIENCE_SECONDS = 60
MAX_MEMORY_BYTES = 4 << 30
_OUT_OF_MEMORY = re.compile(b"MemoryError|memory allocation|bad_alloc|Cell limit exceeded")
_STUCK = re.compile(rb"^Page (\d+)\r?\n(?:(?!Page ).*\n)*?Timeout ", re.M)
_TOO_DEEP = re.compile(b"RecursionError|Excessive depth")


def read_apart(
    reader: str, format: str, data: bytes, *, seconds: float | None = None, **options: Any
) -> list[DocumentPart]:
    """Calls `reader`, a `module:function` in this package, with the bytes and options. Blocks.

    `format` is what to call the file if the reader fails.
    """
    seconds = seconds or PATIENCE_SECONDS
    command = [sys.executable, "-P", "-c", f"from {__name__} import main; main()"]
    try:
        child = subprocess.run(
            [*command, reader, json.dumps(options)],
            input=data,
            capture_output=True,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise Unreadable(f"Reading it takes over {duration(seconds)}. Split it up.") from None
    if child.returncode and _OUT_OF_MEMORY.search(child.stderr):
        raise Unreadable("Reading it takes too much memory. Split it up.")
    if child.returncode and _TOO_DEEP.search(child.stderr):
        raise Unreadable("Its parts are nested too deeply, or contain themselves.")
    if child.returncode and (stuck := _STUCK.search(child.stderr)):
        raise Unreadable(f"Its page {int(stuck[1])} is damaged, or too complex to read in time.")
    if child.returncode:
        refuse_known_binary(data, unless=format)
        raise Unreadable(f"It is corrupt, or is no {format} file. Open it and save it again.")
    if isinstance(parts := json.loads(child.stdout), str):
        raise Unreadable(parts)
    return [DocumentPart(**part | {"notes": tuple(part["notes"])}) for part in parts]


def start_page(number: int, seconds: float | None) -> None:
    """In the child. A long document may take minutes, but one page that hangs ends it at once."""
    if seconds:
        print(f"Page {number}", file=sys.stderr, flush=True)
        faulthandler.dump_traceback_later(seconds, exit=True)


def main() -> None:
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        if not 0 <= hard <= MAX_MEMORY_BYTES:
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, hard))
    sys.setrecursionlimit(3_000)  # For the 512 levels of HTML that browsers allow.
    answer, sys.stdout = sys.stdout, sys.stderr  # A library may print.
    reader = pkgutil.resolve_name(f"{__package__}.{sys.argv[1]}")
    try:
        parts = reader(sys.stdin.buffer.read(), **json.loads(sys.argv[2]))
        json.dump(list(map(vars, parts)), answer)
    except Unreadable as reason:
        json.dump(str(reason), answer)
