"""A template's problems, each on a line that starts FILE:LINE, as editors expect."""

from collections.abc import Sequence

from builder_app.template.analysis import Analysis
from builder_app.template.check import check
from builder_app.template.problems import InvalidTemplate, Problem
from builder_app.workspace import Workspace
from builder_app.workspace.sources import Found


class ProblemsInFile(InvalidTemplate):
    def __init__(self, file: str, problems: Sequence[Problem]) -> None:
        super().__init__(problems)
        self.args = ("\n".join(line_for(file, problem) for problem in problems),)


def examine(workspace: Workspace, file: str) -> tuple[Found | None, list[Problem]]:
    """The template, unless it cannot even be read, and all its problems."""
    try:
        source = workspace.resolve(file)
    except InvalidTemplate as error:
        return None, error.problems
    workspace.file = source.file
    return source, source.locate(check(Analysis(source.template, workspace.catalogue)))


def count_errors(problems: Sequence[Problem]) -> int:
    return sum(problem.severity == "error" for problem in problems)


def line_for(file: str, problem: Problem) -> str:
    place = f"{file}:{problem.line}" if problem.line else file
    subject = ".".join(filter(None, (problem.node, problem.setting)))
    text = f"{problem.message} {problem.suggestion}".strip()
    return ": ".join(filter(None, (place, problem.severity, subject, text)))
