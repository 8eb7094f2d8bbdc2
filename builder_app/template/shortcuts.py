"""A model node's `shortcut` setting, and the question that it was learnt for."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Annotated, Any

from pydantic import Field, ValidationError

from builder_app.dataclass import dataclass
from builder_app.template.analysis.overview import Analysis, PlacedNode
from builder_app.template.analysis.reads import references_in
from builder_app.template.analysis.variable_use import variables_read, variables_written
from builder_app.template.expressions.expression import is_expression
from builder_app.template.expressions.splicing import reference_tokens, spliced
from builder_app.template.expressions.syntax import Path, format_path
from builder_app.template.json_paths import put
from builder_app.template.kinds import Kind, Settings, Verbatim, widget
from builder_app.template.roles import HoldsNodes, TakesShortcut, has_role
from builder_app.template.schema import ERROR, Frozen, Template
from builder_app.values.files import map_tagged

SHORTCUT = "shortcut"
USUAL_AUDIT = 0.02
RETIRED = "The shortcut is retired, so everything goes to the model."

_NOT_ASKED = {*Kind.model_fields, SHORTCUT, "model", "fallbacks", "seed", "cascade", "speculate"}
"""The settings that are no part of the question. The model is compared on its own."""
_EARLIER_TURNS = ("chat.history", "chat.text")


class Shortcut(Frozen):
    examples: str = Field(min_length=1, max_length=64)
    """The id of the examples, which the workspace keeps and an export carries."""
    learnt_for: str
    """A digest of the node's question. Once that differs, the shortcut is retired."""
    model: str
    """The one whose answers it learnt. Another model retires it too."""
    threshold: float = Field(gt=0, le=1)
    """It answers where it is at least this sure."""
    allowed_loss: float = Field(gt=0, lt=1)
    """The share of results that may change, for which the threshold was set."""
    confidence: float = Field(default=0.95, gt=0, lt=1)
    """How sure it is that no more do."""
    audit: float = Field(default=USUAL_AUDIT, ge=0, le=1)
    """The share of sure cases that still go to the model, so that drift shows."""


ShortcutSetting = Annotated[Shortcut | None, Verbatim(), widget("shortcut", advanced=True)]


@dataclass(frozen=True)
class ShortcutQuestion:
    """What a node asks its model, apart from the values that each run fills in."""

    digest: str
    paths: tuple[Path, ...]
    """Those values, in an order that no renaming changes."""
    output: str
    """The one that holds the answer."""
    fields: tuple[str, ...]
    """The only fields of the answer that later nodes read. Empty if they read it whole."""

    def values_in(self, reads: Mapping[str, Any]) -> list[Any]:
        """From a step's reads, where `rows[i].name` stands as `rows[7].name`."""

        def value_at(name: str) -> Any:
            parts = [v for k, v in reads.items() if k.startswith((f"{name}[", f"{name}."))]
            return reads.get(name, parts or None)

        return [value_at(format_path(path)) for path in self.paths]

    def answer_in(self, output: Mapping[str, Any]) -> Any:
        answer = output.get(self.output)
        if self.fields and isinstance(answer, dict):
            return {name: answer[name] for name in self.fields if name in answer}
        return answer.strip() if isinstance(answer, str) else answer


def shortcut_of(settings: Settings) -> Shortcut | None:
    """None also if the setting is not valid, which the checker reports."""
    if not settings.get(SHORTCUT):
        return None
    with suppress(ValidationError):
        return Shortcut.model_validate(settings[SHORTCUT])


def shortcuts_in(template: Template) -> dict[str, Shortcut]:
    """By node."""
    return {id: each for id, node, _ in template.walk() if (each := shortcut_of(node.settings))}


def question_of(analysis: Analysis, id: str) -> ShortcutQuestion | None:
    """None if no shortcut can answer for this node."""
    placed = analysis.nodes[id]
    if not (placed.kind and issubclass(placed.kind, TakesShortcut)):
        return None
    settings = placed.node.settings
    if not (outputs := placed.kind.answer_outputs(settings)):
        return None
    read = list(_paths_into(analysis, id))
    is_by_field = all(len(path) > 1 and path[0] == outputs[0] for path in read)
    fields = sorted({str(path[1]) for path in read}) if is_by_field else []
    asked, paths = _without_node_names(placed)
    graph = analysis.nodes[placed.container].node if placed.container else analysis.template
    wired = {edge.port for edge in graph.edges if edge.source == id}
    offered = [port for port in placed.kind.offered_if_wired if port in wired]
    wording = _earlier_wording(analysis, placed)
    text = json.dumps([placed.kind.name, asked, fields, offered, *wording], sort_keys=True)
    digest = hashlib.sha256(text.encode()).hexdigest()[:16]
    return ShortcutQuestion(digest, paths, outputs[0], tuple(fields))


def output_it_lacks(analysis: Analysis, id: str) -> str:
    """One that a later node reads and only the model can give, such as a vote's `agreement`."""
    placed = analysis.nodes[id]
    if not (placed.kind and issubclass(placed.kind, TakesShortcut)):
        return ""
    given = placed.kind.answer_outputs(placed.node.settings)
    lacking = [
        name for name in placed.kind.outputs(placed.node.settings) or () if name not in given
    ]
    read = (path[:1] for path in _paths_into(analysis, id))
    return next((name for head in read for name in lacking if head in ((), (name,))), "")


def why_retired(analysis: Analysis, id: str) -> str:
    """Empty if it has no shortcut, or one in force as far as the template can tell."""
    settings = analysis.nodes[id].node.settings
    if not (shortcut := shortcut_of(settings)):
        return ""
    if not (question := question_of(analysis, id)):
        return "The node no longer asks a model in a way that a shortcut can answer."
    if name := output_it_lacks(analysis, id):
        return f"A later node reads {id}.{name}, which only the model can give."
    if question.digest != shortcut.learnt_for:
        return (
            "Its prompt, routes or answer, or a node that builds them, changed since it was learnt."
        )
    model = settings.get("model") or analysis.template.model
    is_known = isinstance(model, str) and not is_expression(model)
    return other_model(shortcut, str(model)) if is_known else ""


def other_model(shortcut: Shortcut, model: str) -> str:
    if (model := model.strip()) in ("", shortcut.model):
        return ""
    return f"It was learnt from {shortcut.model}, and the node now asks {model}."


def why_unsuitable(reads: Mapping[str, Any]) -> str:
    """What a step reads that no embedding stands for, if anything."""
    if any(value for name, value in reads.items() if name.startswith(_EARLIER_TURNS)):
        return "The request has earlier turns of a chat."
    if isinstance(chat := reads.get("chat"), dict) and chat.get("history"):
        return "The request has earlier turns of a chat."
    tagged: list[Any] = []
    map_tagged(dict(reads), tagged.append)
    return "The request has a file or an image." if tagged else ""


def _paths_into(analysis: Analysis, id: str) -> Iterator[Path]:
    """What other nodes read of its result, each without the node's id."""
    for reader in analysis.nodes.values():
        for reference, _ in references_in(reader):
            if reference.root == id and reference.path[1:2] != (ERROR,):
                yield reference.path[1:]


def _earlier_wording(analysis: Analysis, placed: PlacedNode) -> list[str]:
    """The settings of the nodes that build what it reads, such as a transform with its prompt."""
    builders = [
        each
        for each in analysis.nodes.values()
        if each.kind and each.kind.carries_values and not has_role(each.kind, HoldsNodes)
    ]
    found, readers = dict[str, str](), [placed]
    while readers:
        reader = readers.pop()
        nodes = {reference.root for reference, _ in references_in(reader)}
        variables = variables_read(reader, analysis.template)
        for each in builders:
            if each.id not in found and (each.id in nodes or variables & variables_written(each)):
                found[each.id] = json.dumps(_without_node_names(each)[0], sort_keys=True)
                readers.append(each)
    return sorted(found.values())


def _without_node_names(placed: PlacedNode) -> tuple[dict[str, Any], tuple[Path, ...]]:
    """Its question's settings, with a number for each node that they read, and the paths read."""
    fields = (placed.kind or Kind).model_fields.items()
    defaults = {info.alias or name: info.default for name, info in fields}
    asked = {
        name: deepcopy(value)
        for name, value in placed.node.settings.items()
        if name not in _NOT_ASKED and value not in (None, defaults.get(name))
    }
    numbers: dict[Path, int] = {}
    for location, source, _ in sorted(placed.expressions(), key=lambda each: str(each[0])):
        if location[0] in asked:
            splices = [
                (token.start, token.ends[0], f"${numbers.setdefault(token.path, len(numbers))}")
                for token in reference_tokens(source)
            ]
            put(asked, location, spliced(source, splices))
    return asked, tuple(numbers)
