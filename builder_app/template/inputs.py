"""A run's inputs: how they are declared, and how given values are checked and converted."""

import json
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError, model_validator
from pydantic_core import PydanticSerializationError, to_json

from builder_app.template.kinds import Catalogue, hints
from builder_app.template.problems import Refusal
from builder_app.template.roles import StartsRun, has_role
from builder_app.template.samples import sample_files
from builder_app.template.schema import Frozen, Template
from builder_app.values.files import (
    as_text,
    is_file,
    is_only_files,
    untagged,
)
from builder_app.values.json_schema import schema_of
from builder_app.values.json_text import parse_json
from builder_app.values.messages import did_you_mean
from builder_app.values.value_type import TEXT, ValueType, choice_of, list_of
from builder_app.values.wording import byte_size

MAX_INPUT_BYTES = 10_000_000
MAX_FILES = 1_000
MAX_BYTES_OF_MANY = 50_000_000
"""Of the text of all the files in one input."""


class InvalidInputs(Refusal):
    def __init__(self, faults: Mapping[str, str]) -> None:
        super().__init__("\n".join(faults.values()))
        self.faults = dict(faults)
        """What is wrong, by the input's name."""


class InputField(Frozen):
    type: Literal["text", "number", "boolean", "choice", "json", "file"] = "text"
    default: Any = Field(
        default=None, json_schema_extra={"unset_label": "Required. For optional, type null"}
    )
    """Used when no value is given. A field with no default is required."""
    options: list[str | int | float] = Field(default=[], json_schema_extra=hints(type="choice"))
    """The values that a choice allows."""
    many: bool = Field(default=False, json_schema_extra=hints(type="file"))
    """Takes several files or a folder, and gives a list."""
    as_text: bool = Field(default=False, json_schema_extra=hints(advanced=True, type="file"))
    """Gives the file's text in place of the file. An image still reaches a model as an image."""
    encoding: str | None = Field(default=None, json_schema_extra=hints(advanced=True, type="file"))
    """Of text files that are not UTF-8, such as windows-1252, unless a run names another."""
    description: str = Field(default="", json_schema_extra=hints(advanced=True))

    @property
    def is_required(self) -> bool:
        return "default" not in self.model_fields_set

    @property
    def has_sample(self) -> bool:
        """Its default names files of the gallery, which are read only when a run starts."""
        return self.type == "file" and bool(sample_files(self.default))

    @property
    def value_type(self) -> ValueType:
        if self.type == "choice":
            return choice_of(self.options)
        return list_of(self._single_type) if self.many else self._single_type

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if self.type == "choice" and not self.options:
            raise ValueError("A choice needs 'options', the list of values that it allows.")
        if self.many and self.type != "file":
            raise ValueError("Only a file takes 'many'. For any other list, use the type json.")
        if self.has_sample and not self.many and len(sample_files(self.default)) > 1:
            raise ValueError("The default is a folder. For a folder, set many: true.")
        if self.default is not None and self.type != "json":
            try:
                self.convert(self.default)
            except ValueError as error:
                raise ValueError(f"The default {error}") from None
        return self

    def default_value(self) -> Any:
        if self.default is None or self.has_sample:
            return [] if self.many else None
        return self.default if self.type == "json" else self.convert(untagged(self.default))

    def convert(self, value: Any) -> Any:
        """The value in this field's type. Text is read as a person would have typed it."""
        if self.type != "file":
            return self.value_type.parse(value)
        if not self.many:
            return self._file(value)
        return [self._file(each) for each in listed(value) if each not in (None, "")]

    def _file(self, value: Any) -> Any:
        if is_only_files(value) and not is_file(value):
            if len(value) > 1:
                raise ValueError(f"takes one file, not {len(value)}. For several, set many: true.")
            (value,) = value
        return as_text(value) if self.as_text and is_file(value) else self._single_type.parse(value)

    @property
    def _single_type(self) -> ValueType:
        return TEXT if self.type == "file" and self.as_text else ValueType.named(self.type)


def listed(given: Any) -> list[Any]:
    """An input with `many` also takes one file alone."""
    return list(given) if isinstance(given, list | tuple) else [given]


_FIELDS = TypeAdapter(dict[str, InputField], config={"defer_build": True})


def fields_of(template: Template, catalogue: Catalogue) -> dict[str, InputField]:
    """The inputs of a draft, whatever else is wrong with it."""
    starts = (n for n in template.nodes.values() if has_role(catalogue.get(n.kind), StartsRun))
    return fields_in(next((node.settings for node in starts), {}))


def fields_in(settings: Mapping[str, Any]) -> dict[str, InputField]:
    """Those of an input node."""
    try:
        return _FIELDS.validate_python(settings.get("fields", {}))
    except ValidationError:
        return {}  # The checker reports it.


def inputs_schema(fields: Mapping[str, InputField]) -> dict[str, Any]:
    """The JSON Schema of a value for each field."""

    def described(field: InputField) -> dict[str, Any]:
        takes_text = field.type == "file"  # A caller sends a file as its text.
        about = {
            "description": field.description or None,
            "default": field.default if takes_text else field.default_value(),
        }
        sent = TEXT if takes_text else field.value_type
        schema = schema_of(list_of(sent) if field.many else sent)
        return schema | {key: value for key, value in about.items() if value is not None}

    return {
        "type": "object",
        "properties": {name: described(field) for name, field in fields.items()},
        "required": [name for name, field in fields.items() if field.is_required],
        "additionalProperties": False,
    }


def resolve_inputs(fields: Mapping[str, InputField], given: Mapping[str, Any]) -> dict[str, Any]:
    """A value of the right type for every field, or InvalidInputs naming each fault."""
    faults = {
        name: f"There is no input '{name}'. {did_you_mean(name, fields)}".strip()
        for name in given
        if name not in fields
    }
    inputs: dict[str, Any] = {}
    for name, field in fields.items():
        try:
            if given.get(name) is not None or (name in given and field.type == "json"):
                limit = MAX_BYTES_OF_MANY if field.many else MAX_INPUT_BYTES
                inputs[name] = field.convert(storable(given[name], limit))
            elif field.is_required:
                raise ValueError(f"({field.type}) is required. Give it a value, or a default.")
            else:
                inputs[name] = field.default_value()
        except ValueError as error:
            faults[name] = f"The input '{name}' {error}"
    if faults:
        raise InvalidInputs(faults)
    return inputs


def as_inputs(fields: Mapping[str, InputField], values: Mapping[str, Any]) -> dict[str, Any]:
    """Inputs that resolve to exactly these values. A JSON field parses text, so text is quoted."""
    parsed = {name for name, field in fields.items() if field.type == "json"}
    return {
        name: json.dumps(value, ensure_ascii=False)
        if name in parsed and isinstance(value, str)
        else value
        for name, value in values.items()
    }


def storable(value: Any, max_bytes: int = MAX_INPUT_BYTES) -> Any:
    """A copy that the journal can hold."""
    try:
        encoded = to_json(value)
    except PydanticSerializationError:
        raise ValueError("must be UTF-8 text or plain JSON data.") from None
    if len(encoded) > max_bytes:
        raise ValueError(f"is larger than {byte_size(max_bytes)}.")
    try:
        return parse_json(encoded)
    except ValueError as error:
        raise ValueError(f"cannot be used: {error}.") from None
