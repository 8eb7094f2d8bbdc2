"""What a node reads from outside itself, as a step test must supply it."""

import re
from collections.abc import Iterator
from typing import Any

from builder_app.template.analysis.overview import Analysis, PlacedNode
from builder_app.template.analysis.reach import inside
from builder_app.template.expressions.builtin_names import builtin_defaults
from builder_app.template.expressions.expression import MISSING, Reference, Values, look_up, parse
from builder_app.template.expressions.jinja import ExpressionError
from builder_app.template.expressions.syntax import Path
from builder_app.template.inputs import fields_of
from builder_app.template.kinds import OnDemand
from builder_app.template.problems import Refusal
from builder_app.template.roles import ReadsOwnPast, StartsRun, chat_reads, has_role
from builder_app.values.file_rows import ROWS

MAX_INDEX = 100_000
_ROWS = re.compile(rf"""[.'"]{ROWS}\b""")


def references_in(placed: PlacedNode) -> Iterator[tuple[Reference, OnDemand]]:
    """The references in a node's settings. An expression that does not parse is skipped."""
    for _, source, marker in placed.expressions():
        try:
            expression = parse(source)
        except ExpressionError:
            continue
        for reference in expression.references if expression else ():
            yield reference, marker


def paths_to_rows(source: str) -> list[Path]:
    """Those by which a valid expression may read a file's `rows`, if its values are files.

    In `docs[i].rows` or `docs | map(attribute='rows')`, no reference names them, so any may.
    """
    if not ((mentions := len(_ROWS.findall(source))) and (expression := parse(source))):
        return []
    found = [each.path for each in expression.references]
    direct = [path for path in found if ROWS in path]
    return direct + [(*path, ROWS) for path in found if mentions > len(direct)]


def chat_paths(placed: PlacedNode) -> list[Path]:
    """What it reads of `chat` without an expression."""
    names = chat_reads(placed.kind, placed.node.settings)
    return [("chat", name) for name in names]


def paths_read(analysis: Analysis, id: str) -> list[Path]:
    """The outside values that a node and its inner nodes read. No path is a prefix of another."""
    placed, held = analysis.nodes[id], inside(analysis, id)
    if placed.kind and issubclass(placed.kind, StartsRun):
        return [(id, name) for name in placed.kind.outputs(placed.node.settings) or ()]
    paths: dict[Path, None] = {}
    for reader in (id, *(each for each in analysis.nodes if each in held)):
        for reference, marker in references_in(analysis.nodes[reader]):
            root, is_inner = reference.root, reader != id or marker.reads_body
            if root == "run":
                is_outer = reference.path == ("run", "round")
            elif root in analysis.builtins:
                is_outer = True
            else:
                is_own = root in held or (root == id and is_inner)
                is_outer = root in analysis.nodes and not is_own and analysis.visibility(root, id)
            if is_outer:
                paths[_up_to_file(analysis, reader, reference.path)] = None
        paths |= dict.fromkeys(chat_paths(analysis.nodes[reader]))
    if has_role(placed.kind, ReadsOwnPast) and analysis.visibility(id, id):
        paths[(id,)] = None
    return [path for path in paths if not any(path[:n] in paths for n in range(1, len(path)))]


def _up_to_file(analysis: Analysis, reader: str, path: Path) -> Path:
    """To read a file's `rows` is to read the file."""
    holders = (path[:length] for length in range(2, len(path)) if path[length] == ROWS)
    return next((each for each in holders if analysis.type_at(reader, each).name == "file"), path)


def defaults(analysis: Analysis) -> dict[str, Any]:
    """The input node's outputs when it is given nothing, and `vars` and `chat` at their start."""
    fields = fields_of(analysis.template, analysis.catalogue).items()
    inputs = {name: field.default_value() for name, field in fields if not field.is_required}
    starts = {placed.id: dict(inputs) for placed in analysis.with_role(StartsRun)}
    return builtin_defaults(analysis.template) | starts


def overlaid(*layers: Values) -> dict[str, Any]:
    """Outputs by node id, each from the last layer that has it."""
    values: dict[str, Any] = {}
    for layer in layers:
        values |= {id: values.get(id, {}) | outputs for id, outputs in layer.items()}
    return values


def only(values: Values, paths: list[Path]) -> dict[str, Any]:
    """The outputs that these paths lead into, and no others."""
    kept: dict[str, Any] = {}
    for head in dict.fromkeys(path[:2] for path in paths):
        if (value := look_up(head, values)) is not MISSING:
            kept = with_value(kept, head, value)
    return kept


def with_value(holder: Any, path: Path, value: Any) -> Any:
    """A copy that has the value there, with whatever lists and mappings that takes.

    MISSING takes away what is there, and in a list all that follows it too.
    """
    if not path:
        return value
    key, rest = path[0], path[1:]
    if value is MISSING and look_up(path, holder) is MISSING:
        return holder
    if value is MISSING and not rest:
        return (
            {k: v for k, v in holder.items() if k != key} if isinstance(key, str) else holder[:key]
        )
    if isinstance(key, str):
        mapping = holder if isinstance(holder, dict) else {}
        return mapping | {key: with_value(mapping.get(key), rest, value)}
    items = list(holder) if isinstance(holder, list) else []
    length = key + 1 if key >= 0 else -key
    if length > MAX_INDEX:
        raise Refusal(f"A value can be supplied only for the first {MAX_INDEX:,} items of a list.")
    items += [None] * (length - len(items))
    items[key] = with_value(items[key], rest, value)
    return items
