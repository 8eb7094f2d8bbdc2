"""Usage, values and tables, as the terminal shows them."""

from collections.abc import Sequence
from typing import Any

from builder_app.cli.output.terminal import escape_controls, one_line
from builder_app.trace.payloads import Usage
from builder_app.values.files import File, files_in, is_file, is_only_files, map_tagged, printed
from builder_app.values.json_text import to_json
from builder_app.values.wording import byte_size, cost_phrase, counted


def spending(usage: Usage) -> str:
    """Empty if no model was called."""
    if not usage.calls:
        return ""
    shares = {"thinking": usage.thinking_tokens, "cached": usage.cached_tokens}
    apart = ", ".join(f"{tokens:,} {name}" for name, tokens in shares.items() if tokens)
    tokens = counted(usage.tokens, "token") + (f" ({apart})" if apart else "")
    return ", ".join((counted(usage.calls, "call"), tokens, cost_phrase(usage.usd)))


def as_text(value: Any) -> str:
    """A file shows as its name and size."""
    if is_only_files(value):
        return "\n".join(map(_briefly, files_in(value)))
    value = map_tagged(value, _briefly)
    return value if isinstance(value, str) else to_json(value, indent=2)


def _briefly(value: File) -> str:
    return f"{value['name']} ({byte_size(value['size'])})" if is_file(value) else printed(value)


def table(rows: Sequence[Sequence[str]]) -> str:
    from rich.cells import cell_len

    cells = [[escape_controls(one_line(cell)) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def line(row: list[str]) -> str:
        padded = (c + " " * (width - cell_len(c)) for c, width in zip(row, widths, strict=True))
        return "  ".join(padded).rstrip()

    return "\n".join(map(line, cells))


def who_gets_what(live: int | None, candidate: int | None, share: int) -> str:
    if candidate:
        return f"Release {candidate} takes {share}% of callers, and release {live} the rest."
    return f"Release {live} takes all callers."
