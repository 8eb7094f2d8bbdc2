"""What the form offers, and the estimate that comes between it and the start."""

from collections.abc import AsyncIterator, Awaitable
from dataclasses import field
from typing import Any

import reflex as rx
from reflex.event import EventSpec

from builder_app import workspace
from builder_app.dataclass import dataclass
from builder_app.lab.datasets.cases import find_column, likely_answers
from builder_app.lab.experiments.cost_estimate import estimate_cost
from builder_app.lab.experiments.experiment import Experiment
from builder_app.lab.experiments.launcher import launch
from builder_app.lab.experiments.validation import CheckedExperiment
from builder_app.lab.report import tables
from builder_app.lab.service import ExperimentRequest, Lab
from builder_app.template.inputs import fields_of
from builder_app.template.kinds import Catalogue
from builder_app.template.problems import Refusal
from builder_app.template.roles import RunBoundary
from builder_app.template.schema import Template
from builder_app.ui.errors import without_flags
from builder_app.ui.lab.page_layout import LabState
from builder_app.ui.lab.setup.checks_state import CheckRow, Choices, HasChecks
from builder_app.ui.lab.setup.form import request_in
from builder_app.values.wording import cost, counted

LISTED_VERSIONS = 12


@dataclass
class Preview:
    """What is shown before anything starts."""

    figures: list[tuple[str, str]] = field(default_factory=list)
    about: str = ""
    warnings: list[str] = field(default_factory=list)


class SetupState(HasChecks, LabState):
    datasets: rx.Field[Choices] = rx.field(default_factory=list)
    dataset: rx.Field[str] = rx.field("")
    columns: rx.Field[Choices] = rx.field(default_factory=list)
    feeding: rx.Field[str] = rx.field("")
    """Which inputs the dataset's columns feed."""
    versions: rx.Field[Choices] = rx.field(default_factory=list)
    settings: rx.Field[Choices] = rx.field(default_factory=list)
    fault: rx.Field[str] = rx.field("")
    is_estimating: rx.Field[bool] = rx.field(False)
    preview: rx.Field[Preview] = rx.field(default_factory=Preview)

    _inputs: list[str] = []
    _form: dict[str, str] = {}

    @rx.event
    def load(self) -> None:
        """Also runs at every reconnection, which must not disturb a form that is half filled."""
        if self.loaded == "new" and self.dataset and self.workflow in self.router.url.path:
            asked = self.router.url.query_parameters.get("dataset")
            if asked and asked not in dict(self.datasets):  # It has just been uploaded.
                self._offer_datasets()
            return
        if not (draft := self._open()):
            return
        space, template = workspace.current(), draft.template
        self._offer_checks(draft)
        self._inputs = list(fields_of(template, space.catalogue))
        current = space.versions.find(draft.id, template)
        older = [each for each in space.versions.list(draft.id) if each.number != current]
        self.versions = [(str(v.number), f"v{v.number} {v.name}") for v in older[:LISTED_VERSIONS]]
        self.settings = [(name, name) for name in _settings_of(template, space.catalogue)]
        self.fault, self.preview, self.dataset = "", Preview(), ""
        self._offer_datasets()

    def _offer_datasets(self) -> None:
        """Chooses the one that the address names, or else the one that feeds most inputs."""
        saved = Lab(workspace.current()).datasets.all()
        self.datasets = [(each.id, f"{each.name} ({counted(each.size, 'case')})") for each in saved]
        asked = self.router.url.query_parameters.get("dataset")

        def fit(id: str, columns: list[str]) -> tuple[bool, int]:
            return id == asked, sum(bool(find_column(columns, name)) for name in self._inputs)

        if saved:
            self._use(max(saved, key=lambda each: fit(each.id, each.columns)).id)

    @rx.event
    def choose_dataset(self, id: str) -> None:
        if id != self.dataset:
            self._use(str(id))

    @rx.event
    async def estimate(self, form: dict[str, Any]) -> AsyncIterator[None]:
        self._take(form)
        yield
        await self._offer(self._estimate())

    def _take(self, form: dict[str, Any]) -> None:
        self._form, self.fault = self._with_checks(form) | {"dataset": self.dataset}, ""
        self.is_estimating = True  # The first look at a model's price loads litellm.

    async def _offer(self, preview: Awaitable[Preview]) -> None:
        try:
            self.preview = await preview
        except Refusal as refusal:
            self.fault = without_flags(refusal)
        finally:
            self.is_estimating = False

    async def _estimate(self) -> Preview:
        checked = await self._checked()
        expected, design = await estimate_cost(workspace.current(), checked), checked.design
        figures = {
            "Runs": f"{expected.runs:,}",
            "Model calls": f"{expected.usage.calls:,}",
            "Tokens": f"{expected.usage.tokens:,}",
            "Cost": cost(expected.usage.usd),
        }
        sizes = {"variant": len(checked.variants), "case": design.cases, "repeat": design.repeats}
        size = " × ".join(counted(number, noun) for noun, number in sizes.items())
        size += f", and again under {counted(n, 'fault')}" if (n := len(design.conditions)) else ""
        about = f"{size}. {expected.basis} Budget: {tables.limits(design.budget)}."
        return Preview(
            list(figures.items()),
            f"{about} {checked.rehearsal_note}".strip(),
            list(checked.warnings),
        )

    @rx.event
    def close_preview(self) -> None:
        self.preview = Preview()

    @rx.event
    async def start(self) -> EventSpec | None:
        if not self.preview.figures:
            return None  # The button was pressed twice.
        self.preview = Preview()
        name = self._form.get("name", "").strip()
        experiment = Experiment.create(workspace.current(), await self._checked(), name=name)
        await launch(experiment)
        return rx.redirect(f"/experiments/{experiment.id}")

    async def _checked(self) -> CheckedExperiment:
        return await Lab(workspace.current()).check(self._request())

    def _request(self) -> ExperimentRequest:
        keys = [check.key for check in self.checks]
        return request_in(Lab(workspace.current()), self.workflow, dict(self._form), keys)

    def _use(self, id: str) -> None:
        columns = Lab(workspace.current()).datasets.get(id, limit=0).columns
        self.dataset, self.columns = id, [(name, name) for name in columns]
        fed = [name for name in self._inputs if find_column(columns, name)]
        unfed = [name for name in self._inputs if name not in fed]
        parts = (("Columns feed the inputs", fed), ("No column is named after", unfed))
        self.feeding = " ".join(f"{what}: {', '.join(names)}." for what, names in parts if names)
        self._expected = {name: self._column_for(name) for name, _ in self.outputs}
        self.checks = self._suggested()

    def _suggested(self) -> list[CheckRow]:
        """Each output that has a column of its name, or else the first against a spare column."""
        named = [(name, column) for name, column in self._expected.items() if column]
        pairs = named or [(name, likely_answers(self._spare())) for name, _ in self.outputs[:1]]
        return [self._new_check(*pair) for pair in pairs]

    def _column_for(self, output: str) -> str:
        spare = self._spare()
        return find_column(spare, output) or find_column(spare, f"expected {output}") or ""

    def _spare(self) -> list[str]:
        """The columns that feed no input."""
        return [name for name, _ in self.columns if not find_column(self._inputs, name)]


def _settings_of(template: Template, catalogue: Catalogue) -> list[str]:
    return [
        f"{id}.{spec.alias or name}"
        for id, node, _ in template.walk()
        if (kind := catalogue.get(node.kind)) and not issubclass(kind, RunBoundary)
        for name, spec in kind.model_fields.items()
        if name not in ("title", "cache", "join")
    ]
