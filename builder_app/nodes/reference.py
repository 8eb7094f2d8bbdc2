"""Writes docs/nodes.md from the kinds: `python -m builder_app.nodes.reference > docs/nodes.md`."""

import inspect
from collections.abc import Iterable

from builder_app.engine.node import ModelKind
from builder_app.nodes import catalogue
from builder_app.template.jinja import to_json
from builder_app.template.kinds import Kind


def reference() -> str:
    parts = ["# Nodes", "Every node takes these settings, and has the port `error`.", _table(Kind)]
    parts += "A node that asks a model also takes these.", _table(ModelKind, Kind)
    for name, kind in catalogue().items():
        base = ModelKind if issubclass(kind, ModelKind) else Kind
        parts += f"## {name}", inspect.getdoc(kind) or "", _table(kind, base)
        # Those named after a setting's keys, such as a router's routes, cannot be listed.
        if outputs := kind.outputs({}):
            parts.append(f"Outputs: {_listed(outputs)}.")
        parts.append(f"Ports: {_listed(kind.ports({}))}.")
    return "\n\n".join(parts) + "\n"


def _table(kind: type[Kind], base: type[Kind] | None = None) -> str:
    rows = ["| Setting | Default | Meaning |", "| --- | --- | --- |"]
    for name, field in kind.model_fields.items():
        if not base or name not in base.model_fields:
            default = "required" if field.is_required() else f"`{to_json(field.default)}`"
            rows.append(f"| `{field.alias or name}` | {default} | {field.description} |")
    return "\n".join(rows)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


if __name__ == "__main__":
    print(reference(), end="")
