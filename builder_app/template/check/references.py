"""Checks expressions: their syntax, and that what they read exists and will have a value."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from builder_app.template.analysis.overview import Analysis, Visibility
from builder_app.template.analysis.structure import Round
from builder_app.template.check.secrets import check_secret
from builder_app.template.check.variables import check_declared
from builder_app.template.expressions.expression import Reference, parse
from builder_app.template.expressions.jinja import ExpressionError
from builder_app.template.expressions.splicing import lone_tokens, path_splices, spliced
from builder_app.template.expressions.syntax import Path, format_path
from builder_app.template.kinds import Kind, OnDemand
from builder_app.template.problems import Correction, Problem
from builder_app.template.schema import ERROR, EXHAUSTED
from builder_app.values.messages import (
    MAX_COMPARED_CHOICES,
    MAX_LISTED_CHOICES,
    closest,
    did_you_mean,
)
from builder_app.values.value_type import ANY, ValueType, item_of
from builder_app.values.wording import some_of

_WITH_NO_TEXT = re.compile(r"""\s*([=!])=\s*(?:''|"")""")


def check_references(analysis: Analysis) -> Iterator[Problem]:
    for placed in analysis.nodes.values():
        for location, source, marker in placed.expressions() if placed.kind else ():
            kind = placed.kind_at(location) or Kind
            for problem in _check_expression(analysis, placed.id, source, marker, kind):
                yield placed.locate(problem, *location)


def _check_expression(
    analysis: Analysis, reader: str, source: str, marker: OnDemand, kind: type[Kind]
) -> Iterator[Problem]:
    try:
        expression = parse(source)
    except ExpressionError as error:
        yield _bad_expression(error)
        return
    assert expression
    for reference in expression.references:
        root, is_tolerant = reference.root, marker.allows_missing and reference.is_result
        if root == "vars":
            yield from check_declared(reference.path[1:2], analysis.template)
        elif root in analysis.builtins:
            names = analysis.builtins[root]
            yield from _check_path(analysis, reader, source, reference, names, marker)
        elif root == "secrets":
            yield from check_secret(reference, source, kind)
        elif root not in analysis.nodes:
            yield _unknown_reference(analysis, reader, source, reference)
        elif visibility := analysis.visibility(root, reader, after_body=marker.reads_body):
            names = analysis.declared_outputs(root, from_inside=visibility.round is None)
            faults = list(_check_path(analysis, reader, source, reference, names, marker))
            yield from faults
            if not (faults or is_tolerant or reference.guarded) and analysis.is_live(reader):
                yield from _check_presence(analysis, source, reference, visibility)
        elif analysis.is_live(reader):
            yield _not_visible(analysis, reader, reference)
        else:
            # The node is unreachable, so this cannot fail a run. The hint still helps to wire it.
            yield replace(_not_visible(analysis, reader, reference), severity="warning")


def check_lone_value(source: str, root: str, type: ValueType) -> Iterator[Problem]:
    """For an expression that is evaluated outside a run, where it can read only this record."""
    try:
        expression = parse(source)
    except ExpressionError as error:
        yield _bad_expression(error)
        return
    assert expression
    for path in (reference.path for reference in expression.references):
        if path[0] != root:
            problem = Problem("unknown-reference", f"Only {root} can be read here, not {path[0]}.")
            if path[0] in type.fields:
                problem = _suggest(problem, source, path[:1], (root, path[0]))
            elif closest(path[0], [root]):
                problem = _suggest(problem, source, path[:1], (root,))
            yield problem
        elif len(path) > 1 and not type.at(path[1]):
            problem = Problem("unknown-output", f"{root} has no field '{path[1]}'.")
            yield _suggest_key(problem, source, path[:2], type.fields)
        elif len(path) > 2:
            yield from _check_fields(source, path, type.at(path[1]) or ANY)


def _bad_expression(error: ExpressionError) -> Problem:
    hint = "To keep braces as text, put them between {% raw %} and {% endraw %}."
    return Problem("bad-expression", str(error), hint)


def _check_path(
    analysis: Analysis,
    reader: str,
    source: str,
    reference: Reference,
    outputs: Collection[str] | None,
    marker: OnDemand,
) -> Iterator[Problem]:
    """Types are worked out only for a path that leads inside an output, which few do."""
    if outputs is None or len(path := reference.path) == 1:
        return
    if path[1] not in outputs:
        problem = Problem("unknown-output", f"{path[0]} has no output '{path[1]}' here.")
        yield _suggest_key(problem, source, path[:2], outputs)
        return
    if len(path) > 2:
        type = analysis.type_at(reader, path[:2], after_body=marker.reads_body)
        yield from _check_fields(source, path, type)
    if test := _WITH_NO_TEXT.match(source, reference.token.end):
        type = analysis.type_at(reader, path, after_body=marker.reads_body)
        if type.name in ("list", "record"):
            words = "is empty" if test[1] == "=" else "is not empty"
            message = f"{reference} is a {type}, so it never equals text, even when it is empty."
            hint = f"Test whether it {words}."
            fix = Correction(f"Use '{words}'", spliced(source, [(*test.span(), f" {words}")]))
            yield Problem("never-equal", message, hint, "warning", correction=fix)


def _check_fields(source: str, path: Path, type: ValueType) -> Iterator[Problem]:
    """Only a warning: a pin, a person's edit or a model may give a field that its type lacks."""
    for length, key in enumerate(path[2:], 2):
        if inner := type.at(key):
            type = inner
            continue
        holder, hint = format_path(path[:length]), ""
        what = f"no field '{key}'" if isinstance(key, str) else "no items"
        if type.fields and isinstance(key, str):
            problem = Problem("unknown-field", f"{holder} has {what}.", severity="warning")
            yield _suggest_key(problem, source, path[: length + 1], type.fields)
            return
        article = "" if type.name == "text" else "a "
        message = f"{holder} is {article}{type}, so it has {what}."
        if type.name == "list" and item_of(type).at(key):
            hint = f"Read one item, as in {format_path((*path[:length], 0, key))}."
        yield Problem("unknown-field", message, hint, "warning")
        return


def _suggest_key(problem: Problem, source: str, wrong: Path, known: Collection[str]) -> Problem:
    """`wrong` is a path whose last key is not among those that are `known`."""
    if (close := closest(wrong[-1], known)) is not None:
        return _suggest(problem, source, wrong, (*wrong[:-1], close))
    choices = [format_path((*wrong[:-1], name)) for name in known]
    return replace(problem, suggestion=f"It has: {some_of(choices, MAX_LISTED_CHOICES)}.")


def _unknown_reference(
    analysis: Analysis, reader: str, source: str, reference: Reference
) -> Problem:
    """People leave out the node, as in `{{ topic }}`, as often as they misspell it."""
    root = reference.root
    problem = Problem("unknown-reference", f"{reference} reads '{root}', which is no node.")
    if len(analysis.nodes) <= MAX_COMPARED_CHOICES:
        for path in sorted(analysis.readable(reader), key=len):
            if path[-1] == root:
                return _suggest(problem, source, (root,), path)
    if (close := closest(root, analysis.nodes)) and analysis.visibility(close, reader):
        return _suggest(problem, source, (root,), (close,))
    return replace(problem, suggestion=did_you_mean(root, analysis.nodes))


def _suggest(problem: Problem, source: str, wrong: Path, right: Path) -> Problem:
    name, text = format_path(right), spliced(source, path_splices(source, {wrong: right}))
    correction = Correction(f"Read {name}", text)
    return replace(problem, suggestion=f"Did you mean '{name}'?", correction=correction)


def _not_visible(analysis: Analysis, reader: str, reference: Reference) -> Problem:
    id = reference.root
    container = analysis.nodes[id].container
    if container and container != analysis.nodes[reader].container:
        message = f"{reference} is inside {container}, and cannot be read from outside it."
        return Problem("not-upstream", message, f"Collect it in {container}, and read that.")
    inner = analysis.outputs(id, from_inside=True) or ()
    if len(reference.path) > 1 and reference.path[1] in inner:
        message = f"{reference} can only be read inside {id}."
        return Problem("not-upstream", message, f"Move {reader} into {id}.")
    if id == reader:
        return Problem("not-upstream", f"{reader} reads itself, which only works in a loop.")
    message = f"{reference} is not upstream of {reader}, so it may not have run yet."
    hint = f"Add an edge that leads from {id} to {reader}."
    return Problem("not-upstream", message, hint, subject=id)


def _check_presence(
    analysis: Analysis, source: str, reference: Reference, visibility: Visibility
) -> Iterator[Problem]:
    if reason := why_missing(analysis, reference, visibility):
        hint = f"Allow for that with {{{{ {reference} | default('') }}}} or an {{% if %}}."
        ends = [token.end for token in lone_tokens(source) if token.path == reference.path]
        allowing = spliced(source, ((end, end, " | default('')") for end in ends))
        fix = Correction("Use empty text then", allowing) if ends else None
        yield Problem("may-be-missing", f"{reference} {reason}.", hint, "warning", correction=fix)


def why_missing(analysis: Analysis, reference: Reference, visibility: Visibility) -> str | None:
    id, path = reference.root, reference.path
    container = analysis.nodes[id].container
    structure = analysis.structures.get(container)
    if not structure or visibility.round is None:
        return None
    if visibility.round is Round.PREVIOUS:
        return "is missing in round 1"
    certainty = analysis.certainty(container)
    when = None if visibility.via == container else visibility.via
    if not certainty.has_run(id, when):
        return f"is missing when {id} is skipped"
    if len(path) == 1:
        return None
    outgoing, wants_error = structure.outgoing[id], path[1] == ERROR
    if ERROR not in [edge.port for edge in outgoing]:
        own, settings = analysis.nodes[id].kind, analysis.nodes[id].node.settings
        is_missing = wants_error and not (own and ERROR in (own.outputs(settings) or ()))
        return "is missing unless its error port is wired" if is_missing else None
    # A failure that would close a loop in its last round leaves by `exhausted` too.
    unsure = {EXHAUSTED} if any(e.port == ERROR and e.closes_loop for e in outgoing) else set()
    giving = (e for e in outgoing if (e.port == ERROR) == wants_error and e.port not in unsure)
    if not any(certainty.is_taken(edge, when) for edge in giving):
        return f"is missing when {id} {'succeeds' if wants_error else 'fails'}"
    return None
