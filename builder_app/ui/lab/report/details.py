"""What is shown of the one variant that is open: its cases, its graphs and its routers."""

from collections.abc import Iterator
from dataclasses import dataclass

from builder_app.lab import sheets
from builder_app.lab.cases import value_in
from builder_app.lab.confusion import Confusion
from builder_app.lab.experiments import CellResult, Experiment
from builder_app.lab.report import Report, VariantReport
from builder_app.lab.variation import Shape
from builder_app.template.jinja import to_text
from builder_app.template.schema import NEXT

PAGE = 20
EXCERPT = 240
MAX_STEPS = 14


@dataclass
class CaseRow:
    run: str
    row: str
    given: str
    expected: str
    output: str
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
        (sheets.score_label(report), f"{score.value:.3f}"),
        ("Cost of a run", sheets.dollars(graph.usd)),
        ("Tokens", sheets.amount(graph.tokens)),
        ("Latency p50", sheets.seconds(graph.latency_p50)),
    ]


def standing_of(variant: VariantReport, report: Report) -> str:
    score = variant.task.score
    told = f"With 95% confidence, its score is from {score.low:.3f} to {score.high:.3f}."
    if change := variant.task.comparison:
        told += f" Against {report.variants[0].name}: {sheets.verdict(change)}."
    return told


def case_rows(
    experiment: Experiment, variant: VariantReport, condition: int, which: str, skip: int
) -> tuple[list[CaseRow], int]:
    """Blocks. A page of the cells that are failing, better, worse or all, and their number."""
    under = next((each for each in variant.robustness if each.condition == condition), None)
    change = under.comparison if under else variant.task.comparison
    moved = set(getattr(change, which) if change and which in ("better", "worse") else ())
    rows, total = list[CaseRow](), 0
    for result in experiment.results(variant.number, condition):
        if (
            which == "all"
            or result.cell.case in moved
            or (which == "failing" and not result.is_success)
        ):
            if skip <= total < skip + PAGE:
                rows.append(_case_row(experiment, result))
            total += 1
    return rows, total


def _case_row(experiment: Experiment, result: CellResult) -> CaseRow:
    cell, design = result.cell, experiment.design
    case = experiment.case(cell.case)
    twin = cell._replace(condition=0) if cell.condition else cell._replace(variant=0)
    before = experiment.result(twin) if twin != cell else None
    is_moved = before and before.score != result.score
    remarks = (result.error, *(c.error or c.feedback for c in result.checks), result.comment)
    inputs = [
        f"{k}: {to_text(v)}" if len(case.inputs) > 1 else to_text(v) for k, v in case.inputs.items()
    ]
    return CaseRow(
        run=result.run,
        row=f"{case.row}" + (f" · {cell.repeat + 1}" if design.repeats > 1 else ""),
        given=_brief(*inputs) or "No inputs",
        expected=_brief(*(value_in(case.values, check.column) for check in design.checks)),
        output=_brief(*(check.output for check in result.checks)),
        remark=_brief(*remarks),
        score=(f"{before.score:.2g} → " if before and is_moved else "") + f"{result.score:.2g}",
        is_success=result.is_success,
        baseline_run=before.run if before else "",
    )


def _brief(*texts: str | None) -> str:
    text = " · ".join(each[: EXCERPT + 1] for each in texts if each)
    return text if len(text) <= EXCERPT else f"{text[:EXCERPT]}…"


def shape_rows(variant: VariantReport) -> list[ShapeRow]:
    return [
        ShapeRow(
            run=shape.example,
            steps=steps[:MAX_STEPS] + [f"{len(steps) - MAX_STEPS} more"] * (len(steps) > MAX_STEPS),
            runs=f"{shape.runs:,} ({sheets.percent(shape.share)})",
            share=round(100 * shape.share, 1),
            score=f"{shape.score:.3f}",
        )
        for shape in variant.variation.shapes
        for steps in [list(_steps(shape))]
    ]


def _steps(shape: Shape) -> Iterator[str]:
    """In the order in which they started, each with its port where it had a choice."""
    ports = {id: port for way, _ in shape.edges for id, _, port in [way.partition(":")] if port}
    for step in dict.fromkeys(step for _, step in shape.edges):
        yield step if ports.get(step, NEXT) == NEXT else f"{step}: {ports[step]}"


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
    about = (
        f"{sheets.percent(confusion.accuracy)} took the route in the column '{confusion.column}'."
    )
    return Matrix(confusion.router, about, confusion.chosen, rows)
