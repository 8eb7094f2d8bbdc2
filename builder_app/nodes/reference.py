"""Prints the reference of all node kinds.

python -m builder_app.nodes.reference > docs/reference/nodes.md
"""

import inspect
from collections.abc import Iterable, Iterator
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from builder_app.engine.node_kind import ModelKind
from builder_app.nodes import catalogue
from builder_app.nodes.base.outbound_kind import OutboundKind
from builder_app.template.docstrings import help_for
from builder_app.template.expressions.syntax import format_path
from builder_app.template.kinds import Kind
from builder_app.template.outputs import Outputs, TypeOf, resolve
from builder_app.template.roles import HoldsNodes
from builder_app.template.shortcuts import Shortcut
from builder_app.template.validation import model_in
from builder_app.values.json_text import to_json
from builder_app.values.value_type import ANY

_WITHIN: dict[object, str] = {dict: ".NAME.", list: "[]."}


def reference() -> str:
    parts = [
        "# Nodes",
        "Every node takes these settings, and has the port `error`.",
        settings_table(Kind),
    ]
    parts += "A node that asks a model also takes these.", settings_table(ModelKind, Kind)
    calling = _listed(name for name, kind in catalogue().items() if issubclass(kind, OutboundKind))
    parts += (
        f"A node that calls out ({calling}) also takes these.",
        settings_table(OutboundKind, Kind),
        "The setting `shortcut`, where a node has it, holds these.",
        settings_table(Shortcut),
    )
    for name, kind in catalogue().items():
        base = next(each for each in (ModelKind, OutboundKind, Kind) if issubclass(kind, each))
        parts += f"## {name}", inspect.getdoc(kind) or "", settings_table(kind, base)
        # Those named after a setting's keys, such as a router's routes, cannot be listed.
        if outputs := kind.outputs({}):
            parts.append(output_table("Output", outputs))
        if issubclass(kind, HoldsNodes):
            parts.append(output_table("Read inside it", kind.body_values({})))
        parts.append(f"Ports: {_listed(kind.ports({}))}.")
    return "\n\n".join(parts) + "\n"


def settings_table(kind: type[BaseModel], base: type[BaseModel] | None = None) -> str:
    own = [key for key in kind.model_fields if not base or key not in base.model_fields]
    rows = _rows(kind, own, "")
    return "\n".join(["| Setting | Default | Meaning |", "| --- | --- | --- |", *rows])


def _rows(model: type[BaseModel], keys: Iterable[str], prefix: str) -> Iterator[str]:
    for key in keys:
        field = model.model_fields[key]
        name, origin = prefix + (field.alias or key), get_origin(field.annotation)
        choices = f"One of {_listed(get_args(field.annotation))}." if origin is Literal else ""
        meaning = " ".join(f"{help_for(model, key)} {choices}".split())  # A row is one line.
        yield f"| `{name}` | {_default(field)} | {meaning} |"
        if (inner := model_in(field.annotation)) and inner is not Shortcut:
            yield from _rows(inner, inner.model_fields, name + _WITHIN.get(origin, "."))


def output_table(heading: str, outputs: Outputs) -> str:
    rows = [f"| {heading} | Type |", "| --- | --- |"]
    for name, type in resolve(outputs).items():
        shown = str(type)
        if isinstance(declared := outputs[name], TypeOf):
            source = f"worked out from the setting `{declared.location[0]}`"
            shown = source if type == ANY else f"{type}, {source}"
        rows.append(f"| `{name}` | {shown} |")
        rows += (f"| `{format_path((name, *path))}` | {inner} |" for path, inner in type.paths())
    return "\n".join(rows)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "" if isinstance(field.default, BaseModel) else f"`{to_json(field.default)}`"


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


if __name__ == "__main__":
    print(reference(), end="")
