"""What a node kind declares about itself: its settings, ports and outputs.

A kind's fields are its settings. Expressions in them are evaluated just before each attempt, so a
kind's own code sees plain, validated values, unless a field is marked `Verbatim` or `OnDemand`.
Ports and outputs are functions of the raw settings, since they are needed for invalid drafts too.
What only a few kinds do, such as holding other nodes, is in `roles.py`.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PlainValidator,
    WithJsonSchema,
)

from builder_app.dataclass import dataclass
from builder_app.template.expressions.expression import parse
from builder_app.template.expressions.jinja import ExpressionError
from builder_app.template.outputs import Outputs, resolve
from builder_app.template.schema import NEXT, Frozen, Label, Location
from builder_app.values.json_text import to_text
from builder_app.values.messages import describe
from builder_app.values.value_type import ValueType

Settings = Mapping[str, Any]
Effect = Literal["read", "write"]
FOR_FORMS = ("widget", "advanced", "only_if")
"""The keywords that `widget` and `hints` add to a JSON Schema."""


@dataclass(frozen=True)
class Verbatim:
    """Marks a setting in which braces are just text."""


@dataclass(frozen=True)
class OnDemand:
    """Marks a setting that the kind evaluates itself, with `step.render`."""

    allows_missing: bool = False
    reads_body: bool = False
    """It is evaluated after the node's own nodes have run, and may read them."""


def widget(name: str, **options: Any) -> Any:
    """Says which control edits a setting, where its type alone does not."""
    return Field(json_schema_extra={"widget": name, **options})


def hints(*, advanced: bool = False, **only_if: object) -> dict[str, Any]:
    """For `json_schema_extra`: fold a setting away, or show it only while another has a value.

    A list stands for any of its values.
    """
    return ({"advanced": True} if advanced else {}) | ({"only_if": only_if} if only_if else {})


def _printed(value: Any) -> Any:
    return value if value is None else to_text(value)


def _condition(value: Any) -> bool | str:
    try:
        if isinstance(value, bool) or ((expression := parse(value)) and expression.is_whole):
            return value
    except ExpressionError:
        return value  # Its syntax error is reported with the other expressions'.
    raise ValueError(
        f"A condition is true, false or exactly one {{{{ ... }}}}, not {describe(value)}. "
        "Write the whole comparison inside the braces: {{ judge.score > 0.5 }}."
    )


Text = Annotated[str, BeforeValidator(_printed), widget("text")]
"""Text with expressions. A list or mapping prints as JSON."""
Value = Annotated[Any, widget("value")]
"""Any JSON value, with expressions at any depth."""
JsonData = Annotated[Any, widget("data")]
"""As `Value`, but what a person types into it is read as JSON where it can be."""
Condition = Annotated[
    bool | str,
    PlainValidator(_condition),
    # The widget is named here, since beside it the name is lost in `Condition | None`.
    WithJsonSchema({"type": ["boolean", "string"], "widget": "condition"}),
]
"""Belongs in an `OnDemand` setting; `step.holds` evaluates it."""
ModelName = Annotated[str, AfterValidator(str.strip), widget("model")]


class Retry(Frozen):
    attempts: int = Field(default=3, ge=1, le=100)
    """The most attempts, the first included."""
    delay: float = Field(default=1, ge=0)
    """Seconds before the second attempt. Each later wait doubles."""


class Kind(Frozen):
    """The settings that every node takes."""

    name: ClassVar[str]
    """What `kind:` says in a file."""
    label: ClassVar[str]
    icon: ClassVar[str] = "box"
    """The name of a Lucide icon."""
    group: ClassVar[str] = "Other"
    """Its section of the palette."""
    search_words: ClassVar[tuple[str, ...]] = ()
    """Everyday words that the palette's search finds it by, the most fitting first."""
    has_side_effects: ClassVar[bool] = False
    """It may change something, so no planner's edit may take away a check before it."""
    carries_values: ClassVar[bool] = False
    """Its outputs are made from what it reads, by no model, service or person."""

    title: Annotated[Label, Verbatim()] = ""
    """Shown on the canvas in place of the id."""
    join: Annotated[Literal["any", "all"], Verbatim()] = "any"
    """Run when any incoming edge is taken, or only when all are."""
    retry: Annotated[Retry | None, Verbatim()] = None
    """Try again after any failure. Without it, only a model's temporary faults are retried."""
    timeout: Annotated[float | None, Verbatim()] = Field(default=None, gt=0)
    """Seconds that one attempt may take, not counting time queued for a model."""
    cache: Annotated[bool | NonNegativeFloat, Verbatim(), widget("lifetime")] = False
    """Reuse an earlier result for the same settings and inputs: true, or a lifetime in seconds."""

    @classmethod
    def ports(cls, settings: Settings) -> tuple[str, ...]:
        """The ways out, besides `error` and a loop's `exhausted`."""
        return (NEXT,)

    @classmethod
    def outputs(cls, settings: Settings) -> Outputs | None:
        """Each output's type by its name, the main one first. None if only a run can tell."""
        return {}

    @classmethod
    def faults(cls, settings: Settings) -> Iterator[tuple[Location, str]]:
        """What is wrong between settings. A validator would stay silent while any one is bad."""
        yield from ()

    @classmethod
    def warnings(cls, settings: Settings) -> Iterator[tuple[Location, str]]:
        """As `faults`, but only warnings: the template is sound, though its step may fail here."""
        yield from ()

    @classmethod
    def summary(cls, settings: Settings) -> str:
        """One line for the node's card."""
        return ""

    @classmethod
    def starter(cls, source: str | None) -> dict[str, Any]:
        """Settings for a new node, reading `source` (such as `draft.text`) if it has one."""
        return {}

    @classmethod
    def models(cls, settings: Settings) -> list[str | None]:
        """The models that it may call; None stands for the run's own."""
        return []

    @classmethod
    def effect_of(cls, settings: Settings) -> Effect | None:
        """What its own calls do outside Wayline. None if it declares none, or cannot tell."""
        return "write" if cls.has_side_effects else None

    @classmethod
    def workflows(cls, settings: Settings) -> Iterator[tuple[Location, str]]:
        """The saved workflows that it may run, and where each is named. A run snapshots them."""
        yield from ()


Catalogue = Mapping[str, type[Kind]]


@cache
def is_built_in(kind: type) -> bool:
    return kind.__module__.startswith("builder_app.")


@cache
def markers(kind: type[Kind]) -> dict[str, Verbatim | OnDemand]:
    """The settings that are not evaluated ahead of a step, by their names in a file."""
    return {
        info.alias or name: marker
        for name, info in kind.model_fields.items()
        for marker in info.metadata
        if isinstance(marker, Verbatim | OnDemand)
    }


def json_settings(kind: type[Kind]) -> set[str]:
    """The settings of the type `JsonData`, by their names in a file."""
    extras = {info.alias or key: info.json_schema_extra for key, info in kind.model_fields.items()}
    return {k for k, v in extras.items() if isinstance(v, dict) and v.get("widget") == "data"}


def output_types(kind: type[Kind] | None, settings: Settings) -> dict[str, ValueType]:
    """What a node's own settings say. `Analysis.outputs` also follows what the node reads."""
    return resolve((kind and kind.outputs(settings)) or {})


def read_after_body(kind: type[Kind]) -> set[str]:
    """The settings that are evaluated once the node's own nodes have run."""
    marked = markers(kind).items()
    return {name for name, marker in marked if isinstance(marker, OnDemand) and marker.reads_body}


def or_default(kind: type[Kind], settings: Settings, name: str) -> Any:
    """A raw setting, or the kind's default if it is not set."""
    return kind.model_fields[name].default if settings.get(name) is None else settings[name]


def names_in(settings: Settings, setting: str) -> tuple[str, ...]:
    """The keys of a raw setting that ought to be a mapping."""
    value = settings.get(setting)
    return tuple(value) if isinstance(value, dict) else ()


def expression_for(source: str | None) -> str:
    return f"{{{{ {source} }}}}" if source else ""
