"""Tools in a template. A tool is a node of some kind, with some settings left to a model."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import ConfigDict, Field

from builder_app.dataclass import dataclass
from builder_app.template.kinds import FOR_FORMS, Catalogue, Kind, Settings, Text, Verbatim, markers
from builder_app.template.names import unused_name
from builder_app.template.roles import HasTools, has_role
from builder_app.template.schema import Frozen

TOOLS = "tools"
"""The setting in which a kind that `has_tools` holds them, by name."""
NOT_FOR_TOOLS = frozenset(
    {"nodes", "edges", "cascade", "shortcut", *Kind.model_fields} - {"timeout"}
)
_NOT_FOR_MODELS = frozenset({"title", *FOR_FORMS})
ASK_PERSON = "ask_person"
_MAX_NAME_LENGTH = 60
"""Providers take 64 characters, and a number may have to follow."""

Identity = tuple[str, ...]
ANY_WRITE: Identity = ("any write",)
"""Every write has this identity besides its own."""
ApproveWrites = Literal["all", "open", "none"]


class MayBeTool(Kind):
    """What a kind declares so that a model can have it as a tool."""

    is_tool: ClassVar[bool] = False
    left_to_model: ClassVar[tuple[str, ...]] = ()
    """Optional settings that a model fills in unless they are set, as it does required ones."""
    kept_from_model: ClassVar[tuple[str, ...]] = ()
    """Required settings that only a person may set."""
    left_to_planner: ClassVar[Mapping[str, str]] = {}
    """Optional settings without which a plan could hand it no earlier result, and their types."""
    target_setting: ClassVar[str | None] = None
    """The setting that decides what a call acts on. Left to a model, it could be anything."""
    is_described_by_workspace: ClassVar[bool] = False
    """What a model is told of it depends on what is set up, so a run records that for replays."""

    @classmethod
    def is_aimed_by_model(cls, settings: Settings) -> bool:
        """Whether the tool with these settings leaves its target to a model."""
        return cls.target_setting is not None and cls.target_setting not in settings

    @classmethod
    def purpose(cls, settings: Settings) -> str:
        """Tells a model what the tool with these settings is for."""
        return (cls.__doc__ or "").partition("\n")[0]

    @classmethod
    def destination(cls, settings: Settings) -> str:
        """Where a call goes, for the person who is asked to approve its arguments."""
        return ""

    @classmethod
    def parameters(cls, settings: Settings) -> dict[str, Any]:
        """The JSON Schema of the arguments that a model gives to the tool with these settings."""
        whole, closed = cls.model_json_schema(), {*settings, *cls.kept_from_model}
        required = [name for name in whole.get("required", ()) if name not in closed]
        names = [name for name in (*required, *cls.left_to_model) if name not in closed]
        properties = {
            name: {k: v for k, v in whole["properties"][name].items() if k not in _NOT_FOR_MODELS}
            for name in names
        }
        for name in required:  # The purpose explains these, and a small model would copy the words.
            properties[name].pop("description", None)
        shared = {"$defs": whole["$defs"]} if "$ref" in str(properties) else {}
        return {"type": "object", "properties": properties, "required": required, **shared}

    @classmethod
    def with_arguments(cls, settings: Settings, arguments: Settings) -> dict[str, Any]:
        """The settings for one use as a tool. What a person has set always wins."""
        return {**arguments, **settings}

    @classmethod
    def members(cls, settings: Settings) -> Mapping[str, Settings] | None:
        """Where these settings stand for several tools, the settings of each, by its name."""
        return None

    @classmethod
    def identity(cls, settings: Settings) -> Identity:
        """Equal for two nodes or tools that call the same thing, whatever they are named."""
        names = cls.kept_from_model or sorted(settings.keys() - Kind.model_fields.keys())
        return cls.name, json.dumps({name: settings.get(name) for name in names}, sort_keys=True)


class ToolEntry(Frozen):
    """An entry of `tools`: how the tool is offered. Its other keys are settings of its kind."""

    model_config = ConfigDict(extra="allow")

    kind: Annotated[str, Verbatim()]
    description: Text = ""
    """Tells the model what it is for, in place of its kind's own words."""
    approval: Annotated[bool, Verbatim()] = Field(default=False, title="Needs approval")
    """A person sees each call first, and may edit or refuse it."""
    required: Annotated[bool, Verbatim()] = Field(default=False, title="Must be used")
    """The model may not answer before it has called this."""
    max_uses: Annotated[int | None, Verbatim()] = Field(default=None, ge=1)
    """After this many calls it is no longer offered."""


@dataclass(frozen=True)
class NamedTool:
    """One thing that a model can call. An entry for a whole MCP server gives several."""

    name: str
    entry: str
    """Its name in the template."""
    kind: type[MayBeTool]
    settings: Settings
    member: str = ""
    """Its own name, where its entry gives several tools."""
    takes: dict[str, Any] | None = None
    """The JSON Schema of its arguments as a model was told it, whatever has been set up since."""
    was_write: bool = False
    """It was a write then. A replay has no connection to ask."""

    @property
    def identity(self) -> Identity:
        return self.kind.identity(self.settings)

    def needs_approval_under(self, policy: ApproveWrites) -> bool:
        if self.takes:
            is_open = self.kind.target_setting in self.takes.get("properties", {})
        else:
            is_open = self.kind.is_aimed_by_model(self.settings)
        is_covered = policy == "all" or (policy == "open" and is_open)
        return is_covered and (self.was_write or self.kind.effect_of(self.settings) == "write")


@dataclass(frozen=True)
class ToolGuard:
    """The strictest limits that any entry puts on a tool. They apply under all of its names."""

    name: str
    approval: bool = False
    max_uses: int | None = None


def named_tools(tools: Mapping[str, Settings], catalogue: Catalogue) -> Iterator[NamedTool]:
    taken = {*tools, ASK_PERSON}
    for entry, written in tools.items():
        if not (kind := kind_of(written, catalogue)):
            continue
        settings = settings_of(written)
        if (members := kind.members(settings)) is None:
            yield NamedTool(entry, entry, kind, settings)
        for member, own in (members or {}).items():
            wanted = re.sub("[^A-Za-z0-9_]", "_", f"{entry}_{member}")[:_MAX_NAME_LENGTH]
            taken.add(name := unused_name(wanted, taken))
            yield NamedTool(name, entry, kind, own, member)


def guards_of(
    tools: Iterable[NamedTool], entries: Mapping[str, ToolEntry], policy: ApproveWrites
) -> dict[Identity, ToolGuard]:
    guards = {ANY_WRITE: ToolGuard("a tool that writes", approval=True)} if policy == "all" else {}
    for tool in tools:
        own = entries[tool.entry]
        if (approval := own.approval or tool.needs_approval_under(policy)) or own.max_uses:
            known = guards.get(tool.identity, ToolGuard(tool.name))
            most = min(filter(None, (known.max_uses, own.max_uses)), default=None)
            guards[tool.identity] = ToolGuard(known.name, known.approval or approval, most)
    return guards


def tools_in(settings: Settings) -> dict[str, dict[str, Any]]:
    """A node's tool entries. One that is not a mapping, as in a draft, is left out."""
    tools = settings.get(TOOLS)
    items = tools.items() if isinstance(tools, dict) else ()
    return {name: tool for name, tool in items if isinstance(tool, dict)}


def kind_of(tool: Settings, catalogue: Catalogue) -> type[MayBeTool] | None:
    kind = catalogue.get(str(tool.get("kind")))
    return kind if kind and issubclass(kind, MayBeTool) and kind.is_tool else None


def kinds_in(
    kind: type[Kind] | None, settings: Settings, catalogue: Catalogue
) -> dict[str, type[MayBeTool] | None]:
    """The kind of each of a node's tools."""
    if not has_role(kind, HasTools):
        return {}
    return {name: kind_of(tool, catalogue) for name, tool in tools_in(settings).items()}


def tool_kinds(catalogue: Catalogue) -> list[str]:
    return [name for name in catalogue if kind_of({"kind": name}, catalogue)]


def settings_of(tool: Settings) -> dict[str, Any]:
    """The settings that an entry gives its kind. An empty one is left for the model to fill."""
    own = ((name, value) for name, value in tool.items() if name not in ToolEntry.model_fields)
    return {name: value for name, value in own if value not in (None, "", {}, [])}


def with_entries(settings: Settings, name: str, arguments: Settings) -> dict[str, Any]:
    """Puts a model's arguments into the mapping `name`, without replacing what a person set."""
    given = settings.get(name, {})
    return {**settings, name: {**arguments, **given} if isinstance(given, dict) else given}


def verbatim_in(kind: type[Kind] | None) -> set[str]:
    """The keys of a tool in which braces are just text."""
    marked = markers(ToolEntry) | markers(kind or Kind)
    return {name for name, marker in marked.items() if isinstance(marker, Verbatim)}
