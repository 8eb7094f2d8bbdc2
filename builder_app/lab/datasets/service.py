"""Saved tables of cases: making and editing them, and adding past runs as rows."""

from collections import defaultdict
from collections.abc import Sequence

from builder_app.knowledge.readers.tables.header import column_key
from builder_app.knowledge.readers.tables.read import MAX_COLUMNS, MAX_ROWS
from builder_app.lab.datasets.cases import find_column
from builder_app.lab.datasets.run_cases import (
    CaseTable,
    RunCase,
    answer_column,
    case_of,
    is_right,
)
from builder_app.records.datasets import Table
from builder_app.records.runs import LAB, STEP_TEST, RunFilter, RunSummary
from builder_app.store.lab.datasets import DatasetStore
from builder_app.template.inputs import fields_of
from builder_app.template.problems import Refusal
from builder_app.template.schema import Template
from builder_app.template.subflows import outputs_of
from builder_app.workspace import Workspace
from builder_app.workspace.runs.bulk import NOT_OVER, BulkOutcome, sort_out

MAX_ADDED_RUNS = 500


class Datasets:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._store = store = DatasetStore(workspace.database)
        self.all, self.get, self.delete = store.all, store.get, store.delete
        self.set_value = store.set_value
        self.remove_row, self.restore_row = store.remove_row, store.restore_row

    def find(self, name_or_id: str) -> Table | None:
        ids = (each.id for each in self.all() if name_or_id in (each.name, each.id))
        return next(map(self.get, ids), None)

    def rename(self, id: str, name: str) -> None:
        """Names are unique, since the command line finds a dataset by its name."""
        if not (name := name.strip()):
            raise Refusal("A dataset needs a name.")
        if any(each.name == name and each.id != id for each in self.all()):
            raise Refusal(f"There is a dataset '{name}' already.")
        self._store.rename(id, name)

    def add_row(self, id: str) -> None:
        if self.get(id, skip=MAX_ROWS - 1, limit=1).rows:
            raise Refusal(f"A dataset may have {MAX_ROWS:,} rows.")
        self._store.append(id, self.get(id, limit=0).columns, [{}])

    def create(self, table: Table) -> str:
        """Saves it, with a number after its name if that is taken. Gives its id."""
        taken, name, number = {each.name for each in self._store.all()}, table.name, 1
        while name in taken:
            name = f"{table.name} ({(number := number + 1)})"
        return self._store.create(Table(name, table.columns, table.rows, table.delimiter))

    def blank_for(self, template: Template) -> Table:
        """An empty table with a column for each input and each output."""
        inputs = list(fields_of(template, self._workspace.catalogue))
        outputs = (
            answer_column(name, inputs) for name in outputs_of(template, self._workspace.catalogue)
        )
        return Table(f"{template.name} cases", [*inputs, *outputs] or ["input"], {})

    def add_column(self, id: str) -> None:
        columns = self._store.get(id, limit=0).columns
        if len(columns) >= MAX_COLUMNS:
            raise Refusal(f"A dataset may have {MAX_COLUMNS} columns.")
        names = (f"column {number}" for number in range(len(columns) + 1, 2 * MAX_COLUMNS + 2))
        self._store.append(
            id, [*columns, next(n for n in names if not find_column(columns, n))], []
        )

    def rename_column(self, id: str, old: str, new: str | None) -> None:
        """Removes the column if `new` is None."""
        names = {name: name for name in self._store.get(id, limit=0).columns}
        others = [name for name in names if name != old]
        if old not in names:
            raise Refusal(f"There is no column '{old}' any more.")
        if new is None:
            if not others:
                raise Refusal("A dataset needs a column.")
            del names[old]
        elif not column_key(new):
            raise Refusal("A column needs a name.")
        elif twin := find_column(others, new):
            raise Refusal(f"There is a column '{twin}' already.")
        else:
            names[old] = new.strip()
        self._store.keep_columns(id, names)

    def past_runs(self, workflow: str, *, only_liked: bool) -> list[RunSummary]:
        rating = "up" if only_liked else None
        wanted = RunFilter(workflow, rating=rating, other_than=(STEP_TEST, LAB))
        return self._workspace.history.find(wanted, MAX_ADDED_RUNS)

    def add_runs(self, id: str, runs: Sequence[str]) -> BulkOutcome:
        """Blocks. A run whose inputs are there already is left out."""
        space = self._workspace
        planned = sort_out(space, runs, lambda run: NOT_OVER.get(run.status))
        read, cases = BulkOutcome(left=planned.left), dict[str, RunCase]()
        for summary in planned.taken:
            with read.trying(summary):
                cases[summary.id] = case_of(space.runs.get(summary.id), summary, space.catalogue)
        outcome = BulkOutcome(left=read.left)

        def add(table: Table) -> None:
            growing = CaseTable(table)
            # Of runs with equal inputs, the one most likely to have the right answer gets the row.
            for run in sorted(read.taken, key=_doubt):
                if growing.row_with(cases[run.id].inputs):
                    outcome.leave(run.id, "The dataset has a case with these inputs.")
                    continue
                with outcome.trying(run):
                    growing.put(cases[run.id])

        self._store.edit(id, add)
        self._store.note_sources(id, _sources(read.taken))
        return outcome

    def put_case(self, id: str, case: RunCase, run: RunSummary) -> int:
        """Adds or updates the run's case, and gives its row."""
        row = self._store.edit(id, lambda table: CaseTable(table).put(case))
        self._store.note_sources(id, _sources([run]))
        return row

    def of_workflow(self, template: Template, runs: Sequence[RunSummary]) -> list[Table]:
        """Its own, and each that took a case from the workflow of these runs. The newest first."""
        ids = {self.named_after(template), *self._store.with_sources(_sources(runs))}
        return [self.get(each.id) for each in self.all() if each.id in ids]

    def named_after(self, template: Template) -> str | None:
        """The id of the workflow's own dataset, if it has one yet."""
        name = self.blank_for(template).name
        return next((each.id for each in self.all() if each.name == name), None)

    def own_of(self, run: str) -> str:
        """The id of the dataset named after the run's workflow, which is made if need be."""
        template = Template.model_validate(self._workspace.runs.first_event(run).template)
        return self.named_after(template) or self._store.create(self.blank_for(template))

    def add_to_own(self, runs: Sequence[str]) -> tuple[BulkOutcome, list[str]]:
        """Blocks. Adds each to its workflow's own dataset, and also gives those datasets' ids."""
        planned = sort_out(self._workspace, runs, lambda run: NOT_OVER.get(run.status))
        by_name = defaultdict[str, list[str]](list)
        for run in planned.taken:
            by_name[run.name].append(run.id)
        outcome, used = BulkOutcome(left=planned.left), list[str]()
        for ids in by_name.values():
            used.append(self.own_of(ids[-1]))
            outcome.include(self.add_runs(used[-1], ids))
        return outcome, used

    def keep_as_case(self, run: str) -> tuple[str, BulkOutcome]:
        """Adds a run to its workflow's own dataset, whose id it gives."""
        return (id := self.own_of(run)), self.add_runs(id, [run])


def _doubt(run: RunSummary) -> tuple[bool, bool]:
    return not is_right(run), run.rating != "up"


def _sources(runs: Sequence[RunSummary]) -> set[str]:
    """The runs of a file have no workflow, and are known by its name."""
    return {run.workflow or run.name for run in runs}
