"""Finds every problem in a template at once, without running anything."""

from builder_app.template.analysis import Analysis
from builder_app.template.check.edges import check_edges
from builder_app.template.check.nodes import check_nodes
from builder_app.template.check.references import check_references
from builder_app.template.check.workflows import check_workflows
from builder_app.template.problems import Problem


def check(analysis: Analysis) -> list[Problem]:
    """Errors first, then warnings."""
    problems = [*_check_alone(analysis), *check_workflows(analysis, _check_alone)]
    return sorted(dict.fromkeys(problems), key=lambda problem: problem.severity)


def _check_alone(analysis: Analysis) -> list[Problem]:
    """Without looking into the workflows that it runs."""
    return [*check_nodes(analysis), *check_edges(analysis), *check_references(analysis)]
