"""The shape of a setting, read from its JSON Schema: which control edits it, and what is in it."""

from collections.abc import Mapping
from dataclasses import field, replace
from functools import cache
from typing import Any

from pydantic import BaseModel

from builder_app.dataclass import dataclass
from builder_app.template.kinds import Kind, Settings
from builder_app.template.roles import HasDynamicForm
from builder_app.values.json_text import to_text


@dataclass(frozen=True)
class SettingShape:
    widget: str
    label: str = ""
    help: str = ""
    default: Any = None
    is_required: bool = False
    is_advanced: bool = False
    is_beside_name: bool = False
    """A choice that shares the row of its entry's name."""
    is_explained: bool = False
    """Its help is shown even where it is part of another setting."""
    listing: dict[str, str] = field(default_factory=dict)
    """Names to look up while writing it, such as tables, each with what it holds."""
    listing_title: str = ""
    only_if: dict[str, Any] = field(default_factory=dict)
    options: tuple[str, ...] = ()
    """Of a menu, or those that a line suggests as it is typed."""
    unset_label: str = ""
    """What its control says while it has no value."""
    fields: dict[str, "SettingShape"] = field(default_factory=dict)
    """Of an object."""
    item: "SettingShape | None" = None
    """Of a list or a mapping."""
    entries: dict[str, "SettingShape"] = field(default_factory=dict)
    """Of a mapping whose values differ in shape, by key."""

    def at(self, key: str | int) -> "SettingShape":
        if self.fields:
            return self.fields.get(str(key), VALUE)
        return self.entries.get(str(key)) or self.item or VALUE


VALUE = SettingShape("value")
DATA = SettingShape("data")
"""A value inside a setting that is JSON, such as a request's body."""
_BY_TYPE = {"string": "line", "integer": "number", "number": "number"}


@cache
def shape_of(model: type[BaseModel]) -> SettingShape:
    schema = model.model_json_schema()
    return _shape(schema, schema.get("$defs", {}), "", is_required=True)


def shape_for(kind: type[Kind], settings: Settings) -> SettingShape:
    schemas = kind.form_schemas(settings) if issubclass(kind, HasDynamicForm) else {}
    return shape_with(kind, settings, schemas)


def shape_with(
    model: type[BaseModel], settings: Settings, schemas: Mapping[str, dict[str, Any]]
) -> SettingShape:
    """`schemas` take the place of the model's own for those settings."""
    shape = shape_of(model)
    made = {name: shape_from(each, name) for name, each in schemas.items()}
    for name in (name for name, own in shape.fields.items() if own.is_required and name in made):
        made[name] = replace(made[name], unset_label="not chosen")
    # A setting that the kind does not know is shown too, so that it can be read and cleared.
    strays = {name: SettingShape("scalar", name) for name in settings if name not in shape.fields}
    return replace(shape, fields=shape.fields | made | strays)


def shape_from(schema: dict[str, Any], name: str) -> SettingShape:
    """For a schema that has no references."""
    return _shape(schema, {}, name, is_required=False)


def _shape(
    schema: dict[str, Any], known: dict[str, Any], name: str, *, is_required: bool
) -> SettingShape:
    if schema.get("type") == "boolean":
        schema = schema | {"enum": [False, True]}
    if "$ref" in schema:
        target = known[schema["$ref"].rpartition("/")[2]]
        schema = {key: value for key, value in target.items() if key != "title"} | schema
    choices = [each for each in schema.get("anyOf", ()) if each.get("type") != "null"]
    if len(choices) == 1 or (choices and schema.get("widget") == "list"):
        own = {key: value for key, value in schema.items() if key != "anyOf"}
        return _shape(choices[0] | own, known, name, is_required=is_required)

    required = schema.get("required", ())
    fields = {
        key: _shape(each, known, key, is_required=key in required)
        for key, each in schema.get("properties", {}).items()
    }
    inner = schema.get("items", schema.get("additionalProperties"))
    item = _shape(inner, known, "", is_required=True) if isinstance(inner, dict) else VALUE
    return SettingShape(
        widget=schema.get("widget") or _widget(schema),
        label=_label(schema.get("title") or name) if name else "",
        help=" ".join(schema.get("description", "").replace("`", "").split()),
        default=schema.get("default"),
        is_required=is_required,
        is_advanced=schema.get("advanced", False),
        is_explained=schema.get("is_explained", False),
        listing=schema.get("listing", {}),
        listing_title=schema.get("listing_title", ""),
        only_if=schema.get("only_if", {}),
        options=tuple(map(to_text, schema.get("enum", ()))),
        unset_label=schema.get("unset_label", ""),
        fields=fields,
        item=item,
    )


def _label(title: str) -> str:
    """In sentence case, but for such words as URL."""
    words = (word if word.isupper() else word.lower() for word in title.replace("_", " ").split())
    label = " ".join(words)
    return label[:1].upper() + label[1:]


def _widget(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return "select"
    if "properties" in schema:
        return "object"
    by_type = _BY_TYPE | {"array": "list", "object": "mapping"}
    return by_type.get(str(schema.get("type")), "scalar")
