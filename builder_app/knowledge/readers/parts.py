"""What every reader gives, or raises."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Part:
    """A stretch of a document that no chunk reaches beyond: a page, a sheet, or the whole."""

    text: str
    page: int | None = None
    section: str = ""
    is_markdown: bool = False


class Unreadable(Exception):
    """The message gives the reason and the way out, and leaves naming the file to the caller."""
