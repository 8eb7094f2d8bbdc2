"""A template's problems, each on a line that starts FILE:LINE, as editors expect."""

from collections.abc import Sequence
from dataclasses import replace

from builder_app.engine.compiler import Plan, compile_template
from builder_app.template.analysis.overview import Analysis
from builder_app.template.check import check
from builder_app.template.problems import InvalidTemplate, Problem
from builder_app.workspace import Workspace
from builder_app.workspace.workflows.lookup import ResolvedTemplate


class ProblemsInFile(InvalidTemplate):
    def __init__(self, file: str, problems: Sequence[Problem]) -> None:
        super().__init__(problems)
        self.args = ("\n".join(problem.in_file(file) for problem in problems),)


def examine(workspace: Workspace, file: str) -> tuple[ResolvedTemplate | None, list[Problem]]:
    """The template, unless it cannot even be read, and all its problems."""
    try:
        source = workspace.resolve(file)
    except InvalidTemplate as error:
        return None, error.problems
    workspace.file = source.file
    analysis = Analysis(source.template, workspace.catalogue)
    problems = check(analysis)
    if source.template.triggers:
        from builder_app.triggers.check import NOT_SET_UP, check_triggers

        # A webhook's secret belongs on the server. A laptop or CI checks the file without it.
        for each in check_triggers(analysis, workspace.setup):
            is_secret = (each.code, each.setting) == (NOT_SET_UP, "secret")
            problems.append(replace(each, severity="warning") if is_secret else each)
    return source, source.locate(problems)


def runnable(workspace: Workspace, file: str) -> tuple[ResolvedTemplate, Plan]:
    """The template, checked and compiled. Raises ProblemsInFile if it has an error."""
    source = None
    try:
        source = workspace.resolve(file)
        workspace.file = source.file
        return source, compile_template(source.template, workspace.catalogue)
    except InvalidTemplate as error:
        problems = source.locate(error.problems) if source else error.problems
        raise ProblemsInFile(file, problems) from None
