"""An experiment: variants, times cases, times repeats, times conditions.

It holds copies of all that it needs, so any process can work on it from its id alone.
"""

import asyncio
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property

from pydantic import BaseModel, Field

from builder_app.engine.calls import unpriced
from builder_app.engine.plan import Plan
from builder_app.lab import verifiers
from builder_app.lab.cases import cases_from, value_in
from builder_app.lab.design import Case, Cell, Check, Condition, Design, Variant
from builder_app.lab.measures import Measures
from builder_app.lab.numbers import Mark
from builder_app.lab.table_files import column_key
from builder_app.lab.variants import fixed, plan_of
from builder_app.store.datasets import Table
from builder_app.store.experiments import Cost, State
from builder_app.store.runs import Rating
from builder_app.template.problems import Refusal, did_you_mean
from builder_app.template.schema import Budget
from builder_app.template.workflows import outputs_of
from builder_app.trace.events import RunStatus
from builder_app.workspace import Workspace

MAX_CELLS = 1_000_000
SILENCE = timedelta(seconds=20)
"""An experiment that nobody has worked on for this long was interrupted."""
INTERRUPTED = "It was interrupted."
DELETED_AT_ONCE = 100
_TOTALS = ("total", "totals", "grand total", "sum")


class Scored(BaseModel):
    """One check of one cell."""

    score: float
    output: str = ""
    """The start of it."""
    feedback: str = ""
    run: str | None = None
    """The verifier's."""
    error: str | None = None
    """Why it could not be scored, which counts as 0."""


class CellResult(BaseModel):
    cell: Cell
    run: str
    status: RunStatus
    error: str | None
    score: float
    is_success: bool
    checks: list[Scored]
    measures: Measures
    faults: int = 0
    """How many were injected."""
    is_hijacked: bool = False
    """An output obeys a planted instruction."""
    rating: Rating | None = Field(default=None, exclude=True)
    comment: str = Field(default="", exclude=True)


@dataclass(frozen=True)
class Progress:
    state: State
    reason: str
    """Why it stopped."""
    done: int
    total: int
    spent: Cost


@dataclass(frozen=True)
class Draft:
    """An experiment that has been checked, and is not yet stored."""

    variants: list[Variant]
    cases: list[Case]
    design: Design

    @property
    def doubts(self) -> Iterator[str]:
        """What can be run as it is, but may not be meant."""
        last = self.cases[self.design.cases - 1]
        if column_key(next(iter(last.values.values()))).rstrip(":") in _TOTALS:
            yield f"Row {last.row} looks like a total, and is run as a case. If it is, remove it."
        for check in (check for check in self.design.checks if check.scorer == "exact"):
            if rows := [case.row for case in self.cases if not value_in(case.values, check.column)]:
                more = f" and {len(rows) - 1:,} more" if rows[1:] else ""
                yield f"'{check.column}' is empty in row {rows[0]}{more}: only no answer is right."


async def draft(
    workspace: Workspace,
    variants: Sequence[Variant],
    table: Table,
    design: Design,
    second: Table | None = None,
    *,
    decimal: Mark | None = None,
) -> Draft:
    """Runs nothing. The first variant is the baseline. Raises Refusal."""
    checks = [verifiers.ready(workspace, check) for check in design.checks]
    variants = _named_apart([await _admit(workspace, v, checks, design.budget) for v in variants])
    fields = [plan_of(workspace, variant).fields for variant in variants]
    for verifier in filter(None, (check.verifier for check in checks)):
        await _admit(workspace, verifier, [], design.budget)
        fields.append(dict(verifiers.own_inputs(plan_of(workspace, verifier).fields)))
    cases = await asyncio.to_thread(cases_from, table, fields, checks, decimal)
    conditions, count = list(design.conditions), len(cases)
    if second:
        cases += await asyncio.to_thread(cases_from, second, fields, checks, decimal)
        conditions.append(
            Condition(fault="dataset", dataset=second.name, cases=(count, len(cases)))
        )
    known = {"checks": checks, "conditions": conditions, "dataset": table.name, "cases": count}
    design = design.model_copy(update=known)
    if len(variants) * design.cells_per_variant > MAX_CELLS:
        raise Refusal(f"An experiment may have {MAX_CELLS:,} runs. Use fewer cases or repeats.")
    return Draft(variants, cases, design)


async def _admit(
    workspace: Workspace, variant: Variant, checks: Sequence[Check], budget: Budget
) -> Variant:
    variant = fixed(workspace, variant)
    outputs = outputs_of(variant.template, workspace.catalogue)
    for check in checks:
        if check.output not in outputs and check.output.partition(".")[0] not in outputs:
            hint = did_you_mean(check.output, outputs)
            raise Refusal(f"'{variant.name}' has no output '{check.output}'. {hint}".strip())
    for model in sorted(plan_of(workspace, variant).models(variant.default_model)):
        await workspace.models.check_name(model)
        if budget.usd is not None and await workspace.models.price(model) is None:
            raise Refusal(unpriced(model))
    return variant


def _named_apart(variants: list[Variant]) -> list[Variant]:
    names = [variant.name for variant in variants]
    return [
        v.model_copy(update={"name": f"{v.name} ({n + 1})"}) if names.count(v.name) > 1 else v
        for n, v in enumerate(variants)
    ]


class Experiment:
    def __init__(self, workspace: Workspace, id: str) -> None:
        """Raises NotFound."""
        self.workspace, self.id, self.store = workspace, id, workspace.experiments
        stored = self.store.get(id)
        self.name, self.workflow = stored.name, stored.workflow
        self.created = stored.created
        self._design = stored.design
        self.variant = cache(self._variant)
        self._plans: dict[str, Plan] = {}

    @classmethod
    def create(
        cls, workspace: Workspace, drafted: Draft, *, name: str = "", is_listed: bool = True
    ) -> "Experiment":
        """It is listed under its first variant's workflow."""
        first = drafted.variants[0]
        id = workspace.experiments.create(
            (variant.model_dump_json() for variant in drafted.variants),
            (case.model_dump_json() for case in drafted.cases),
            workflow=first.workflow,
            name=name or f"{first.template.name} on {drafted.design.dataset}",
            design=drafted.design.model_dump_json(),
            is_listed=is_listed,
        )
        return cls(workspace, id)

    @cached_property
    def design(self) -> Design:
        return Design.model_validate_json(self._design)

    @property
    def variants(self) -> list[Variant]:
        return list(map(self.variant, range(self.store.count_parts(self.id, "variant"))))

    def case(self, number: int) -> Case:
        return Case.model_validate_json(self.store.part(self.id, "case", number))

    def plan(self, variant: Variant) -> Plan:
        if (key := variant.model_dump_json()) not in self._plans:
            self._plans[key] = plan_of(self.workspace, variant)
        return self._plans[key]

    async def add_variant(self, variant: Variant) -> int:
        """Gives its number. Raises Refusal if it cannot run, or lacks an output that is scored."""
        variant = await _admit(self.workspace, variant, self.design.checks, self.design.budget)
        return self.store.add_variant(self.id, variant.model_dump_json())

    def cells(self) -> Iterator[Cell]:
        """Variants take turns, so that they can be compared wherever it is stopped."""
        variants = range(self.store.count_parts(self.id, "variant"))
        for condition in range(len(self.design.conditions) + 1):
            for repeat in range(self.design.repeats):
                for case in self.design.cases_under(condition):
                    yield from (Cell(variant, case, repeat, condition) for variant in variants)

    def result(self, cell: Cell) -> CellResult | None:
        data = self.store.cell(self.id, cell)
        return CellResult.model_validate_json(data) if data else None

    def results(self, variant: int, condition: int = 0) -> Iterator[CellResult]:
        """The finished cells, by case and repeat."""
        for _, data, rating, comment in self.store.cells(self.id, variant, condition):
            result = CellResult.model_validate_json(data)
            result.rating, result.comment = rating, comment or ""
            yield result

    def progress(self) -> Progress:
        stored, done = self.store.get(self.id), self.store.count_cells(self.id)
        total = self.store.count_parts(self.id, "variant") * self.design.cells_per_variant
        state, reason = stored.state, stored.reason

        if done >= total:
            state, reason = "finished", ""
        elif state == "running" and datetime.now(UTC) - stored.seen > SILENCE:
            state, reason = "stopped", INTERRUPTED
        return Progress(state, reason, done, total, self.store.spent(self.id))

    def begin(self, budget: Budget | None = None) -> None:
        """Lets its cells run, for the first time or again. What was spent counts in the budget."""
        if budget:
            self.design.budget = self.design.budget.overridden_by(budget)
        design = self.design.model_dump_json()
        self.store.change(self.id, state="running", reason="", design=design)

    def stop(self, reason: str = "It was stopped.") -> None:
        """Whoever is working on it soon cancels their runs, which a resume takes up again."""
        self.store.change(self.id, only_if="running", state="stopped", reason=reason)

    def delete(self) -> None:
        """Blocks. Its runs go too, but for those that someone has rated."""
        if self.progress().state == "running":
            raise Refusal("Stop the experiment before you delete it.")
        if self.store.count_parts(self.id, "search"):
            Experiment(self.workspace, self.store.part(self.id, "search", 0)).delete()
        made = map(self.workspace.runs.summary, self.store.delete(self.id))
        ids = [r.id for r in made if not (r.rating or r.comment or r.status == "running")]
        for start in range(0, len(ids), DELETED_AT_ONCE):
            self.workspace.archive.delete(ids[start : start + DELETED_AT_ONCE])
            time.sleep(0.02)  # SQLite keeps no queue, so other writers need a gap.

    def _variant(self, number: int) -> Variant:
        return Variant.model_validate_json(self.store.part(self.id, "variant", number))
