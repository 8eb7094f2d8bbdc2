"""What a kind of alert declares. Its fields are its settings, and they generate its form."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import ClassVar

from pydantic import Field

from builder_app.dataclass import dataclass
from builder_app.records.alerts import Incident, Trouble
from builder_app.store.alerts.traffic import Traffic
from builder_app.template.schema import Frozen
from builder_app.values.wording import counted
from builder_app.workspace import Workspace

MINUTES_IN_DAY = 24 * 60


@dataclass(frozen=True)
class AlertContext:
    """What a kind is given each time that it looks for trouble."""

    workspace: Workspace
    workflow: str | None
    """None for all of them."""
    now: datetime
    firing: Mapping[str, Incident]
    """What people have been told of, by subject. A kind may hold these to a stricter test."""

    def traffic(self, *, with_editor: bool = True) -> Traffic:
        return Traffic(self.workspace.database, self.workflow, with_editor=with_editor)


class AlertKind(Frozen):
    name: ClassVar[str]
    label: ClassVar[str]
    icon: ClassVar[str]
    order: ClassVar[int]
    """Its place in lists."""

    @property
    def summary(self) -> str:
        """When it fires, with its settings, in one line."""
        raise NotImplementedError

    @property
    def patience(self) -> timedelta:
        """How long a trouble must last before anyone is told."""
        return timedelta()

    def troubles(self, check: AlertContext) -> Iterator[Trouble]:
        """All that there are now. It calls no outside service."""
        raise NotImplementedError

    async def probe(self, check: AlertContext) -> None:
        """Asks outside services whatever `troubles` needs to know. It holds up no other alert."""

    @classmethod
    def about(cls) -> str:
        return (cls.__doc__ or "").partition("\n")[0]


class AboutRuns(AlertKind):
    editor: bool = Field(default=False, title="Count runs from the editor too")
    """Someone is watching those, and a draft's success says nothing of the release."""

    def traffic(self, check: AlertContext) -> Traffic:
        return check.traffic(with_editor=self.editor)


class AboutOutage(AlertKind):
    minutes: int = Field(default=10, ge=0, le=MINUTES_IN_DAY, title="For at least (minutes)")

    @property
    def summary(self) -> str:
        return f"{self.label} for {period(self.minutes)}" if self.minutes else self.label

    @property
    def patience(self) -> timedelta:
        return timedelta(minutes=self.minutes)


def period(minutes: int) -> str:
    """`90 minutes`, `1 hour` or `2 days`."""
    for unit, length in (("day", MINUTES_IN_DAY), ("hour", 60)):
        if minutes and not minutes % length:
            return counted(minutes // length, unit)
    return counted(minutes, "minute")
