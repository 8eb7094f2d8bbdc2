"""Makes references, edges and positions follow a node, an output or a port to its new name."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from builder_app.template.analysis.speculation import SPECULATE
from builder_app.template.edits.document import EditableTemplate
from builder_app.template.expressions.splicing import (
    Splice,
    path_splices,
    reference_tokens,
    spliced,
)
from builder_app.template.expressions.syntax import Path, format_path, tags
from builder_app.template.json_paths import rekey
from builder_app.template.kinds import Verbatim, markers
from builder_app.template.problems import Refusal
from builder_app.template.roles import EditsOwnGraph, Speculates, has_role, variable_writes
from builder_app.template.schema import ERROR, EXHAUSTED, NEXT, Json, Location, Template
from builder_app.template.tools import TOOLS, kinds_in, verbatim_in


def rename_nodes(document: EditableTemplate, names: Mapping[str, str]) -> None:
    def splices(source: str) -> list[Splice]:
        tokens = reference_tokens(source)
        found = [(t.start, t.ends[0], new) for t in tokens if (new := names.get(str(t.path[0])))]
        if found and len(reference_tokens(spliced(source, found))) < len(tokens):
            taken = " or ".join(sorted({f"'{new}'" for _, _, new in found}))
            raise Refusal(
                f"An expression that reads the node has a variable of its own named {taken}, "
                "which would hide it. Choose another id, or rename that variable first."
            )
        return found

    _rewrite(document, splices)
    for id in document.parents:
        node, kind = document.node(id), document.kind(id)
        for name in kind.keyed_by_node() if kind and issubclass(kind, EditsOwnGraph) else ():
            if isinstance(node.get(name), dict):
                own = {old: new for old, new in names.items() if old in node.get("nodes", ())}
                node[name] = {own.get(key, key): value for key, value in node[name].items()}
    for graph in list(document.graphs()):
        graph["nodes"] = {names.get(id, id): node for id, node in graph["nodes"].items()}
        for edge in graph.get("edges", []):
            edge.update({end: names.get(edge[end], edge[end]) for end in ("from", "to")})
    moved = {new: document.layout.pop(old) for old, new in names.items() if old in document.layout}
    document.layout.update(moved)
    for group in document.groups():
        group["nodes"] = [names.get(id, id) for id in group["nodes"]]
    document.reindex()


def renamed_node(before: Template, after: Template) -> tuple[str, str] | None:
    """The old and the new id, if they have the same cards but for one's id.

    It tells a rename however that was made: in a field, in the YAML, or by an undo.
    """
    was, now = ([(id, card.kind) for id, card in each.cards().items()] for each in (before, after))
    match [pair for pair in zip(was, now, strict=False) if pair[0][0] != pair[1][0]]:
        case [((old, kind), (new, new_kind))] if kind == new_kind and len(was) == len(now):
            return old, new
        case _:
            return None


def redirect(
    document: EditableTemplate, paths: Mapping[Path, Path], readers: Iterable[str]
) -> None:
    """Rewrites the readers' references: each key of `paths` is replaced by its value."""
    _rewrite(document, lambda source: path_splices(source, paths), readers)


@contextmanager
def follow_key(document: EditableTemplate, node: str, old: str, new: str) -> Iterator[None]:
    """Wraps the renaming of a key. If it names a port or output, edges and references follow."""
    ports, outputs = document.ports(node), document.outputs(node)
    yield
    if old in outputs and old not in document.outputs(node):
        _rewrite(document, lambda source: _output_splices(source, node, old, new))
    # A route may have taken the name of a port that its node always has, which then stays.
    if old in ports and set(ports) != set(document.ports(node)):
        edges = [edge for edge in document.parent(node).get("edges", []) if edge["from"] == node]
        is_taken = new in (*ports, ERROR, EXHAUSTED)
        if is_taken and any(edge.get("port", NEXT) == new for edge in edges):
            raise Refusal(f"{node} has a port '{new}' already. Choose another name.")
        for edge in (edge for edge in edges if edge.get("port", NEXT) == old):
            edge["port"] = new
        if has_role(document.kind(node), Speculates) and document.node(node).get(SPECULATE) == old:
            document.node(node)[SPECULATE] = new
        choices = {(node, name) for name, type in outputs.items() if type.name == "choice"}
        _rewrite(document, lambda source: _comparison_splices(source, choices, old, new))


def follow_variable(document: EditableTemplate, old: str, new: str) -> list[tuple[Json, Location]]:
    """Makes references follow, and gives each place where a node that writes it has it as a key."""
    _rewrite(document, lambda source: _output_splices(source, "vars", old, new))
    kinds = ((document.node(id), document.kind(id)) for id in document.parents)
    return [
        (node, where)
        for node, kind in kinds
        for where, name in variable_writes(kind, node)
        if name == old
    ]


def follow_input(document: EditableTemplate, old: str, new: str) -> None:
    for trigger in document.root.get("triggers", {}).values():
        if (
            isinstance(inputs := trigger.get("inputs"), dict)
            and old in inputs
            and new not in inputs
        ):
            rekey(trigger, ("inputs", old), new)


def _output_splices(source: str, node: str, old: str, new: str) -> Iterator[Splice]:
    for token in reference_tokens(source):
        if token.path[:2] == (node, old):
            yield token.start, token.ends[1], format_path((node, new))


def _comparison_splices(
    source: str, choices: set[tuple[str, str]], old: str, new: str
) -> Iterator[Splice]:
    """A port's name also stands in tests of the output that says which port was taken."""
    for tag in tags(source):
        if any(token.path in choices for token in tag.tokens):
            literals = (t for t in tag.tokens if t.text in (f"'{old}'", f'"{old}"'))
            yield from ((token.start, token.end, repr(new)) for token in literals)


def _rewrite(
    document: EditableTemplate,
    splices: Callable[[str], Iterable[Splice]],
    readers: Iterable[str] | None = None,
) -> None:
    def rewritten(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: rewritten(item) for key, item in value.items()}
        if isinstance(value, list):
            return [rewritten(item) for item in value]
        return spliced(value, splices(value)) if isinstance(value, str) else value

    for id in document.parents if readers is None else readers:
        node, kind = document.node(id), document.kind(id)
        marked = markers(kind) if kind else {}
        tools = kinds_in(kind, node, document.catalogue)
        for name, own in tools.items():
            tool = node[TOOLS][name]
            tool.update({key: rewritten(tool[key]) for key in tool.keys() - verbatim_in(own)})
        for name in node.keys() - {"kind", "nodes", "edges", *([TOOLS] if tools else [])}:
            if not isinstance(marked.get(name), Verbatim):
                node[name] = rewritten(node[name])
