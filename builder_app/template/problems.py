"""What is wrong with a template: where, what, and what to do about it."""

from collections.abc import Iterable, Sequence
from dataclasses import field, fields
from typing import Any, Literal

from builder_app.dataclass import dataclass
from builder_app.template.schema import Location, trigger_card


@dataclass(frozen=True)
class Correction:
    """New text for the setting that a problem is in."""

    label: str
    text: str


MISSING_CONNECTION = "missing-connection"
SIGNED_OUT = "signed-out"
"""The code of a problem that the workspace has, and not the template: a pin gets past it."""


@dataclass(frozen=True)
class ConnectionUse:
    location: Location
    """That of the setting that names it."""
    name: str
    """Empty where one is needed and none is chosen."""
    tool: str
    """The one of a connection's `tools` that is called, and so which connections suit."""


@dataclass(frozen=True)
class Problem:
    code: str
    message: str
    suggestion: str = ""
    severity: Literal["error", "warning"] = "error"
    node: str | None = None
    setting: str | None = None
    edge: str | None = None
    trigger: str | None = None
    line: int | None = None
    location: Location = field(default=(), compare=False)
    subject: str | None = field(default=None, compare=False)
    """The other node or the variable that it is about, which its fix needs."""
    correction: Correction | None = field(default=None, compare=False)
    to_set_up: ConnectionUse | None = field(default=None, compare=False)

    @property
    def card(self) -> str | None:
        """That of its node or its trigger."""
        return self.node or (self.trigger and trigger_card(self.trigger))

    @property
    def text(self) -> str:
        """What is wrong and what to do, without saying where."""
        return f"{self.message} {self.suggestion}".strip()

    def __str__(self) -> str:
        subject = ".".join(part for part in (self.node or self.trigger, self.setting) if part)
        where = ", ".join(part for part in (self.line and f"line {self.line}", subject) if part)
        return f"{where}: {self.text}" if where else self.text

    def in_file(self, file: str) -> str:
        """As a line that starts FILE:LINE, which editors expect."""
        place = f"{file}:{self.line}" if self.line else file
        subject = ".".join(filter(None, (self.node or self.trigger, self.setting)))
        return ": ".join(filter(None, (place, self.severity, subject, self.text)))

    def to_json(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.compare}


class Refusal(Exception):
    """Bad input. The message names the cause and the fix, and is all that the user needs to see."""


class InvalidTemplate(Refusal):
    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = list(problems)


def errors_in(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.severity == "error"]


def is_faulty(problems: Iterable[Problem]) -> bool:
    """Whether the template itself has an error. A run's start refuses a missing connection."""
    return any(problem.code != MISSING_CONNECTION for problem in errors_in(problems))


def missing_extra(extra: str, wanted_by: str) -> Refusal:
    return Refusal(
        f"{wanted_by} needs Wayline's `{extra}` extra. In a checkout, run "
        f"`uv sync --extra {extra}`. Otherwise install the wheel again, with `[{extra}]` after it."
    )
