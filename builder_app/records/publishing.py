"""A published workflow's settings, releases and API keys, and why a request is refused."""

import math
from dataclasses import field
from datetime import datetime
from typing import Any, Literal, get_args

from pydantic import Field

from builder_app.dataclass import dataclass
from builder_app.lazy_model import LazyModel
from builder_app.template.problems import Refusal
from builder_app.template.schema import Template


class Limits(LazyModel):
    """None is no limit."""

    per_minute: int | None = Field(default=None, ge=1)
    at_once: int | None = Field(default=200, ge=1)
    usd_per_day: float | None = Field(default=None, gt=0, allow_inf_nan=False)


class InputChoices(LazyModel):
    """By name. They outlast a release, so they may name inputs that it does not have."""

    fixed: dict[str, Any] = {}
    opened: list[str] = []
    """Those that would be fixed by default, since they decide a model, a host or the like."""


@dataclass(frozen=True)
class Publication:
    workflow: str
    name: str
    """What callers know it by. It stays when the workflow is renamed."""
    release: int | None = None
    limits: Limits = field(default_factory=Limits)
    page: str | None = None
    is_chat: bool = False
    inputs: InputChoices = field(default_factory=InputChoices)
    is_page_paused: bool = False
    candidate: int | None = None
    """A second release, which `share` percent of callers get in place of the live one."""
    share: int = 0
    shared_since: datetime | None = None

    @property
    def serving(self) -> list[int]:
        """The live release, then any candidate."""
        return [number for number in (self.release, self.candidate) if number]

    @property
    def is_page_on(self) -> bool:
        return bool(self.page) and not self.is_page_paused


@dataclass(frozen=True)
class ReleaseSummary:
    number: int
    version: int
    digest: str
    created: datetime
    replaced: int | None
    """The one that was live before it."""


@dataclass(frozen=True)
class Release:
    version: int
    template: Template
    workflows: dict[str, Template]


Scope = Literal["run", "read", "approve", "publish"]
SCOPES: tuple[Scope, ...] = get_args(Scope)


@dataclass(frozen=True)
class ApiKey:
    id: str
    name: str
    ending: str
    """Its last characters, by which a person can tell it."""
    workflow: str | None
    """None for every published workflow."""
    scopes: tuple[str, ...]
    created: datetime
    used: datetime | None

    @property
    def caller(self) -> str:
        """What keeps its requests on one side of a traffic split, unless they name a user."""
        return f"key:{self.id}"

    def covers(self, workflow: str | None) -> bool:
        return self.workflow in (None, workflow)


class Overtaken(Refusal):
    def __init__(self) -> None:
        super().__init__("Another release has just gone live. Look at it, and try again.")


class NameTaken(Refusal):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"Another workflow is published as {name}, or was and is in the bin or still has "
            "webhooks under that name."
        )


class OutOfReach(Refusal):
    def __init__(self, what: str) -> None:
        super().__init__(f"This API key is for one workflow, and cannot {what}.")


class OverLimit(Refusal):
    def __init__(self, limit: str, message: str, seconds: float) -> None:
        super().__init__(message)
        self.limit = limit
        self.retry_after = max(1, math.ceil(seconds))


class TokenReused(Refusal):
    def __init__(self) -> None:
        super().__init__("That idempotency key has been used with other inputs.")
