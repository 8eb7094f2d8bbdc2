"""Checks the workflows that nodes run: that they exist, are valid, and do not nest without end."""

from collections.abc import Callable, Iterator

from builder_app.template.analysis.overview import Analysis, PlacedNode
from builder_app.template.expressions.expression import strings_in
from builder_app.template.inputs import fields_of
from builder_app.template.problems import Problem, Refusal, errors_in
from builder_app.template.roles import RunsWorkflow, has_role
from builder_app.template.subflows import MAX_DEPTH, named_in
from builder_app.values.messages import did_you_mean

Check = Callable[[Analysis], list[Problem]]


def check_workflows(analysis: Analysis, check_alone: Check) -> Iterator[Problem]:
    nested = _NestedWorkflows(analysis, check_alone)
    for placed in analysis.nodes.values():
        for where, name in placed.kind.workflows(placed.node.settings) if placed.kind else ():
            if problem := nested.fault((name,)):
                yield placed.locate(problem, *where)
        if has_role(placed.kind, RunsWorkflow):
            yield from check_inputs(analysis, placed)


def check_inputs(
    analysis: Analysis, placed: PlacedNode, *, is_whole: bool = True
) -> Iterator[Problem]:
    """Checks a sub-workflow node's inputs. A tool's are not whole: a model gives the rest."""
    inner = analysis.subflow_for(placed.kind, placed.node.settings)
    given = placed.node.settings.get("inputs") or {}
    if not inner or not isinstance(given, dict):
        return
    fields = fields_of(inner, analysis.catalogue)

    def at(message: str, suggestion: str, *key: str) -> Problem:
        return placed.locate(Problem("bad-input", message, suggestion), "inputs", *key)

    for name, value in given.items():
        if name not in fields:
            yield at(f"{inner.name} has no input '{name}'.", did_you_mean(name, fields), name)
        elif value is not None and fields[name].type != "json" and not any(strings_in(value)):
            try:
                fields[name].convert(value)
            except ValueError as error:
                yield at(f"The input '{name}' {error}", "", name)
    needed = (name for name in fields if fields[name].is_required and name not in given)
    for name in needed if is_whole else ():
        yield at(f"{inner.name} needs the input '{name}'.", "Add it to the inputs.")


class _NestedWorkflows:
    def __init__(self, analysis: Analysis, check_alone: Check) -> None:
        self._analysis, self._check_alone = analysis, check_alone
        self._valid_at_depth: dict[str, int] = {}
        """The greatest depth at which each has passed, so that a shared one is walked once."""

    def fault(self, path: tuple[str, ...]) -> Problem | None:
        """The first problem in the last workflow of this path, or below it."""
        name, chain = path[-1], " → ".join(path)
        if name in path[:-1]:
            message = f"A workflow cannot run itself: {chain}."
            return Problem("recursive-workflow", message, "To repeat something, draw a loop.")
        if len(path) > MAX_DEPTH:
            return Problem("too-deep", f"Workflows nest at most {MAX_DEPTH} deep: {chain}.")
        if self._valid_at_depth.get(name, 0) >= len(path):
            return None
        try:
            template = self._analysis.workflow(name)
        except Refusal as refusal:
            within = f"In {' → '.join(path[:-1])}: " if path[:-1] else ""
            return Problem("unknown-workflow", f"{within}{refusal}")
        catalogue = self._analysis.catalogue
        for inner in named_in(template, catalogue):
            if problem := self.fault((*path, inner)):
                return problem
        if errors := errors_in(self._check_alone(Analysis(template, catalogue))):
            return Problem("invalid-workflow", f"The workflow {chain} cannot run. {errors[0]}")
        self._valid_at_depth[name] = len(path)
        return None
