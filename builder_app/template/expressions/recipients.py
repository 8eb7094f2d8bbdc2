"""Settings that list recipients, in which a value must not pass for several of them."""

import re
from collections.abc import Mapping
from typing import Any

from builder_app.template.expressions.syntax import tags
from builder_app.template.roles import recipient_settings

_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
_NAME_WITH_COMMA = re.compile(r"(?:^|(?<=[,;\n]))[^@{<>;\n]*,[^@{<>,;\n]*(?=<)")
"""As in `Lovelace, Ada <ada@example.com>`."""


def with_recipients_split(kind: type, settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """The settings to evaluate: recipients are divided first, so only the author's commas count."""
    if not (names := recipient_settings(kind)):
        return settings
    written = [name for name in names if isinstance(settings.get(name), str)]
    return {**settings, **{name: split_recipients(settings[name]) for name in written}}


def split_recipients(source: str) -> list[str]:
    """At each comma, semicolon or line break that is outside braces, quotes and names."""
    masked = source
    for tag in tags(source):
        if not tag.prints:  # A piece of an `if` or a `for` could not be evaluated alone.
            return [source]
        masked = masked[: tag.start] + "{" * (tag.end - tag.start) + masked[tag.end :]
    for kept in (_QUOTED, _NAME_WITH_COMMA):
        masked = kept.sub(lambda found: found[0][0] + "_" * (len(found[0]) - 1), masked)
    pieces = (source[each.start() : each.end()] for each in re.finditer(r"[^,;\n]+", masked))
    return [piece.strip() for piece in pieces if piece.strip()]
