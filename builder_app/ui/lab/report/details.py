"""What is shown of the one variant that is open: its cases, its graphs and its routers."""

from collections.abc import Iterator
from typing import Any

from builder_app.dataclass import dataclass
from builder_app.lab.datasets.cases import value_in
from builder_app.lab.experiments.design import ExperimentDesign
from builder_app.lab.experiments.experiment import CellResult, Experiment
from builder_app.lab.report import tables
from builder_app.lab.report.build import Report, VariantReport
from builder_app.lab.report.confusion import Confusion
from builder_app.ui.run.details.blocks import Block
from builder_app.ui.values import show
from builder_app.values.json_text import to_text
from builder_app.values.wording import average, cost, duration, percent, truncated

PAGE = 20
EXCERPT = 240


@dataclass
class CaseRow:
    run: str
    row: str
    given: str
    expected: str
    outputs: list[Block]
    remark: str
    score: str
    is_success: bool
    baseline_run: str


@dataclass
class ShapeRow:
    run: str
    steps: list[str]
    runs: str
    share: float
    score: str


@dataclass
class Count:
    text: str
    share: float
    is_right: bool


@dataclass
class MatrixRow:
    label: str
    counts: list[Count]


@dataclass
class Matrix:
    router: str
    about: str
    chosen: list[str]
    rows: list[MatrixRow]


def figures_of(variant: VariantReport, report: Report) -> list[tuple[str, str]]:
    score, graph = variant.task.score, variant.graph
    return [
        (tables.score_label(report), f"{score.value:.3f}"),
        ("Cost of a run", cost(graph.usd)),
        ("Tokens", average(graph.tokens)),
        ("Latency p50", duration(graph.latency_p50)),
    ]


def describe_score(variant: VariantReport, report: Report) -> str:
    score = variant.task.score
    description = f"With 95% confidence, its score is from {score.low:.3f} to {score.high:.3f}."
    if change := variant.task.comparison:
        description += f" Against {report.variants[0].name}: {tables.verdict(change)}."
    return description


def case_rows(
    experiment: Experiment, variant: VariantReport, condition: int, which: str, skip: int
) -> tuple[list[CaseRow], int]:
    """Blocks. A page of the cells that are failing, better, worse or all, and their number."""
    under = next((each for each in variant.robustness if each.condition == condition), None)
    change = under.comparison if under else variant.task.comparison
    moved = set(getattr(change, which) if change and which in ("better", "worse") else ())

    def is_wanted(result: CellResult) -> bool:
        if moved:
            return experiment.case(result.cell.case).row in moved
        return which == "all" or (which == "failing" and not result.is_success)

    page, total = list[CellResult](), 0
    for result in filter(is_wanted, experiment.results(variant.number, condition)):
        if skip <= total < skip + PAGE:
            page.append(result)
        total += 1
    return [_case_row(experiment, *each) for each in experiment.with_outputs(page)], total


def _case_row(experiment: Experiment, result: CellResult, outputs: dict[str, Any]) -> CaseRow:
    cell, design = result.cell, experiment.design
    case = experiment.case(cell.case)
    twin = cell._replace(condition=0) if cell.condition else cell._replace(variant=0)
    before = experiment.result(twin) if twin != cell else None
    is_moved = before and before.score != result.score
    inputs = [
        f"{k}: {to_text(v)}" if len(case.inputs) > 1 else to_text(v) for k, v in case.inputs.items()
    ]
    columns = dict.fromkeys(check.column for check in design.checks)
    return CaseRow(
        run=result.run,
        row=f"{case.row}" + (f" · {cell.repeat + 1}" if design.repeats > 1 else ""),
        given=_brief(*inputs) or "No inputs",
        expected=_brief(*(value_in(case.values, column) for column in columns)),
        outputs=[Block(name, show(value), "bare") for name, value in outputs.items()],
        remark="\n".join(filter(None, (*_remarks(design, result), result.comment))),
        score=(f"{before.score:.2g} → " if before and is_moved else "") + f"{result.score:.2g}",
        is_success=result.is_success,
        baseline_run=before.run if before else "",
    )


def _remarks(design: ExperimentDesign, result: CellResult) -> Iterator[str]:
    """Of several checks, only those that fell short."""
    if result.error:
        yield result.error
        return
    if result.is_erased:
        yield "Its run has been deleted."
        return
    for check, got in zip(design.checks, result.checks, strict=True):
        if len(design.checks) == 1:
            yield got.error or got.feedback
        elif got.score < design.pass_mark:
            yield f"{check.label} gave {got.score:.2g}. {got.error or got.feedback}"


def _brief(*texts: str | None) -> str:
    text = " · ".join(each[: EXCERPT + 1] for each in texts if each)
    return truncated(text, EXCERPT)


def shape_rows(variant: VariantReport) -> list[ShapeRow]:
    return [
        ShapeRow(
            run=shape.example,
            steps=shape.steps,
            runs=f"{shape.runs:,} ({percent(shape.share)})",
            share=round(100 * shape.share, 1),
            score=f"{shape.score:.3f}",
        )
        for shape in variant.variation.shapes
    ]


def matrix_of(confusion: Confusion) -> Matrix:
    rows = [
        MatrixRow(
            label or "(empty)",
            [
                Count(f"{count:,}" if count else "", round(count / sum(counts), 2), route == label)
                for route, count in zip(confusion.chosen, counts, strict=True)
            ],
        )
        for label, counts in zip(confusion.expected, confusion.counts, strict=True)
    ]
    about = f"{percent(confusion.accuracy)} took the route in the column '{confusion.column}'."
    return Matrix(confusion.router, about, confusion.chosen, rows)
