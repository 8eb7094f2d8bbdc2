"""What is wrong with a bundle's files, or is missing in the workspace that is to serve them."""

from collections.abc import Iterator
from dataclasses import replace

from builder_app.nodes.base.needs_setup import Setup
from builder_app.template.analysis.overview import Analysis
from builder_app.template.check import check
from builder_app.template.problems import MISSING_CONNECTION, Problem
from builder_app.template.subflows import named_in, reached_from
from builder_app.workspace.deploy.bundle import Bundle, path_of
from builder_app.workspace.publishing.missing_setup import missing_secrets_and_bases


def faults_in(bundle: Bundle, file: str, setup: Setup) -> Iterator[str]:
    """Each with its own file and line."""
    catalogue, main = bundle.catalogue, bundle.main.template
    reached = reached_from(named_in(main, catalogue), catalogue, catalogue.find)
    inner = ((path_of(name, file), each, bundle.inner.get(name)) for name, each in reached.items())
    files = [(file, main, bundle.main), *inner]
    analyses = [Analysis(template, catalogue) for _, template, _ in files]
    for (name, _, source), analysis in zip(files, analyses, strict=True):
        problems = [each for each in check(analysis) if _is_own_fault(each)]
        problems += missing_secrets_and_bases(analysis, analyses, setup)
        for problem in source.locate(problems) if source else problems:
            yield replace(problem, severity="error").in_file(name)


def _is_own_fault(problem: Problem) -> bool:
    """Not one that is passed up from a sub-workflow, which is checked by itself."""
    if problem.code == MISSING_CONNECTION:
        return problem.location[-1:] != ("workflow",)
    return problem.severity == "error" and problem.code != "invalid-workflow"
