"""What a kind of trigger declares. Its fields are its settings, as a node kind's are.

A trigger takes no part in a run. It tells of events, and each event becomes one run's inputs.
"""

from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, ClassVar

from pydantic import Field

from builder_app.dataclass import dataclass
from builder_app.nodes.base.needs_setup import Setup
from builder_app.template.inputs import InputField
from builder_app.template.kinds import Condition, Settings, Value, Verbatim
from builder_app.template.problems import ConnectionUse
from builder_app.template.schema import Frozen, Json, Label, Location
from builder_app.values.value_type import ValueType


@dataclass(frozen=True)
class TriggerEvent:
    id: str
    """The same however often it is delivered or found, and for no other event of its trigger."""
    data: Json
    """What expressions read as `event`. A new file in it is a `FileData`."""
    summary: str = ""
    """One line for the list of deliveries."""
    ignored: str = ""
    """Why it is to start no run, as when it is the workflow's own message."""


class Trigger(Frozen):
    name: ClassVar[str]
    """What `kind:` says in a file."""
    label: ClassVar[str]
    icon: ClassVar[str]
    search_words: ClassVar[tuple[str, ...]] = ()
    is_from_outside: ClassVar[bool] = True
    """Others write its events, so they set no fixed input and reach no memory of the owner's."""
    connection_tool: ClassVar[str] = ""
    """If it has a setting `connection`: the one of that connection's `tools` that it calls."""
    starter_fields: ClassVar[Json] = {"text": {"type": "text"}}
    """The inputs of a workflow that begins with it."""

    title: Annotated[Label, Verbatim()] = ""
    """Shown on the canvas in place of the id."""
    when: Condition | None = Field(default=None, title="Only when")
    """An event for which this is false starts no run."""
    inputs: dict[str, Value] = {}
    """Values for the workflow's inputs, which may read `event`. Others are filled by name."""

    @property
    def source(self) -> str:
        """Where its events come from. A trigger that is renamed is known again by this.

        After a release that changes it, polling starts again with no cursor.
        """
        raise NotImplementedError

    @classmethod
    def event_type(cls, settings: Settings) -> ValueType:
        """That of `event`."""
        raise NotImplementedError

    @classmethod
    def faults(cls, settings: Settings, setup: Setup | None) -> Iterator[tuple[Location, str]]:
        """What is wrong between its raw settings, or between them and what is set up here."""
        yield from ()

    @classmethod
    def connections(cls, settings: Settings) -> Iterator[ConnectionUse]:
        if cls.connection_tool and isinstance(name := settings.get("connection") or "", str):
            yield ConnectionUse(("connection",), name, cls.connection_tool)

    @classmethod
    def summary(cls, settings: Settings) -> str:
        """One line for its card."""
        return ""

    @classmethod
    def starter(cls) -> dict[str, Any]:
        """Settings for a new one."""
        return {}

    @classmethod
    def form_schemas(cls, settings: Settings, setup: Setup) -> Mapping[str, dict[str, Any]]:
        """The JSON Schema of each setting whose choices depend on what is set up here."""
        if not cls.connection_tool:
            return {}
        return {"connection": {"enum": list(setup.connections_with(cls.connection_tool))}}

    @classmethod
    def instructions(cls, settings: Settings) -> str:
        """What to do outside Wayline, so that its events come."""
        return ""

    @classmethod
    def listening_hint(cls, settings: Settings) -> str:
        """What to do now, so that Listen catches an event."""
        return "It waits for a new event."

    @classmethod
    def fills(cls, settings: Settings, fields: Mapping[str, InputField]) -> Collection[str] | None:
        """The names that `filled` may give. None if only an event can tell."""
        return cls.event_type(settings).fields

    def firings(self, after: datetime) -> Iterator[datetime]:
        """When its events will come, if that is known."""
        return iter(())

    def filled(self, event: Json, fields: Mapping[str, InputField]) -> Json:
        """The inputs that an event gives by itself. Raises Refusal."""
        return {name: event[name] for name in fields if name in event}


@dataclass(frozen=True)
class PollContext:
    now: datetime
    call: Callable[..., Awaitable[Any]]
    """As in `call("new_mail", connection="desk", ...)`: one of a connection's tools."""
    setup: Setup


@dataclass(frozen=True)
class Polled:
    events: Sequence[TriggerEvent]
    cursor: Json
    """Stored in one transaction with the events, and given to the next poll."""
    has_more: bool = False
    """The next poll need not wait."""
    due: datetime | None = None
    """The time of the next event, for a kind that knows it."""


class PolledTrigger(Trigger):
    """One that looks for its events, where a webhook is sent them."""

    @property
    def seconds(self) -> float:
        """The time between two polls."""
        raise NotImplementedError

    async def poll(self, cursor: Json | None, context: PollContext) -> Polled:
        """With no cursor it only notes where things stand, since what is there is not new.

        It changes nothing at the source: it may be made twice with one cursor after a crash, and
        Listen has a cursor of its own. Raises Refusal or ToolError.
        """
        raise NotImplementedError

    def sample(self, now: datetime) -> TriggerEvent | None:
        """An event for Listen to give at once, for a kind that can make one."""
        return None
