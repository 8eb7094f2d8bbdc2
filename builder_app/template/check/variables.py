"""Checks variables: that those written are declared, and that their uses come in a known order."""

from collections.abc import Iterable, Iterator

from builder_app.template.analysis.overview import Analysis, PlacedNode
from builder_app.template.analysis.reach import containers_of
from builder_app.template.analysis.structure import Round
from builder_app.template.analysis.variable_use import variables_read, variables_written
from builder_app.template.problems import Problem
from builder_app.template.roles import WritesVariables, variable_writes
from builder_app.template.schema import Template
from builder_app.values.messages import did_you_mean


def check_variables(analysis: Analysis) -> Iterator[Problem]:
    for name in (name for name in analysis.template.vars if not name.isidentifier()):
        message = f"'{name}' cannot be a variable's name: use letters, digits and underscores."
        yield Problem("bad-variable", message, location=("vars", name))
    for placed in analysis.with_role(WritesVariables):
        yield from _check_writes(analysis, placed)
    if analysis.template.vars and not (analysis.duplicates or analysis.structure_errors):
        yield from _check_order(analysis)


def check_declared(names: Iterable[str | int], template: Template) -> Iterator[Problem]:
    for name in (name for name in names if name not in template.vars):
        close = did_you_mean(name, template.vars)
        hint = f"{close} Declare it under vars, in the workflow's settings."
        message = f"There is no variable '{name}'."
        yield Problem("unknown-variable", message, hint.strip(), subject=str(name))


def _check_writes(analysis: Analysis, placed: PlacedNode) -> Iterator[Problem]:
    for where, name in variable_writes(placed.kind, placed.node.settings):
        for problem in check_declared([name], analysis.template):
            yield placed.locate(problem, *where)


def _check_order(analysis: Analysis) -> Iterator[Problem]:
    live = [placed for placed in analysis.nodes.values() if analysis.is_live(placed.id)]
    written = {placed.id: variables_written(placed) for placed in live}
    users: dict[str, list[str]] = {name: [] for name in analysis.template.vars}
    for placed in live:
        for name in (written[placed.id] | variables_read(placed, analysis.template)) & users.keys():
            users[name].append(placed.id)
    for writer in live:
        for name in sorted(written[writer.id] & users.keys()):
            if race := _race(analysis, writer.id, name, users[name]):
                yield writer.locate(Problem("unordered-variable", *race, "warning"))


def _race(analysis: Analysis, writer: str, name: str, users: list[str]) -> tuple[str, str] | None:
    """A message and a suggestion, if another use of the variable may run at the same time."""
    for id in containers_of(analysis, writer):
        if analysis.nodes[id].node.settings.get("concurrency") != 1:
            return (
                f"The items of {id} run side by side, so they change vars.{name} in no set order.",
                f"Set the concurrency of {id} to 1, or collect the values and write them after it.",
            )
    for other in users:
        if _may_overlap(analysis, writer, other):
            return (
                f"{writer} changes vars.{name}, which {other} uses, and either may run first.",
                "Add an edge so that one leads to the other.",
            )
    return None


def _may_overlap(analysis: Analysis, one: str, other: str) -> bool:
    outermost_first = ([id, *containers_of(analysis, id)][::-1] for id in (one, other))
    parted = next(((a, b) for a, b in zip(*outermost_first, strict=False) if a != b), None)
    if not parted:
        return False
    a, b = parted
    structure = analysis.structures[analysis.nodes[a].container]
    if {structure.visible_round(a, b), structure.visible_round(b, a)} & {Round.LAST, Round.LATEST}:
        return False
    return analysis.can_both_run(a, b)
