"""The form for a new optimisation. Its dataset and its checks are chosen as an experiment's are."""

from collections.abc import AsyncIterator
from itertools import starmap
from typing import Any

import reflex as rx
from reflex.event import EventSpec

from builder_app import workspace
from builder_app.lab.optimise import summary
from builder_app.lab.optimise.cascade.eligible import can_cascade
from builder_app.lab.optimise.optimisation import Optimisation
from builder_app.lab.optimise.preparation import USUAL_BUDGET, CheckedOptimisation
from builder_app.lab.optimise.record import LABELS, NEED_MODELS, OptimisationRequest, Optimiser
from builder_app.lab.optimise.splits import read_shares
from builder_app.lab.service import Lab
from builder_app.template.analysis.overview import Analysis
from builder_app.template.problems import Refusal
from builder_app.ui.lab.fields import (
    form_row,
    menu_field,
    number_field,
    options,
    picker_field,
    text_field,
    tick,
)
from builder_app.ui.lab.page_layout import head, lab_page
from builder_app.ui.lab.setup.form import Form, filled, models_in, refusing_invalid
from builder_app.ui.lab.setup.scoring import scoring_part
from builder_app.ui.lab.setup.shared_form import (
    budget_part,
    cases_part,
    form_or_upload,
    form_part,
    preview_dialog,
)
from builder_app.ui.lab.setup.state import Preview, SetupState
from builder_app.values.wording import counted

USUAL = OptimisationRequest.model_construct()
USUAL_SPLIT = ", ".join(map(str, USUAL.shares))
ABOUT: dict[Optimiser, str] = {
    "prune": "Drops nodes, edges, tools and rounds that do not earn their cost.",
    "parallel": "Lets steps that do not read each other run at once.",
    "prompts": "A model revises prompts from failures and feedback.",
    "examples": "Gives nodes worked examples from runs that went well.",
    "edits": "Tries a verifier, a vote, a loop or another order.",
    "models": "Finds each node the cheapest model that holds the score.",
    "cascade": "A cheap model answers first, and the strong one only when that is doubtful.",
}


class OptimiseFormState(SetupState):
    cascade_nodes: rx.Field[list[tuple[str, str]]] = rx.field(default_factory=list)
    asked: rx.Field[dict[str, str]] = rx.field(default_factory=dict)
    """What the address fills in: `only`, `node` and `cheap`."""

    @rx.event
    def load_choices(self) -> None:
        """Follows `load`."""
        given = self.router.url.query_parameters
        self.asked = {name: given.get(name, "") for name in ("only", "node", "cheap")}
        if self.workflow and not self.missing:
            space = workspace.current()
            analysis = Analysis(space.workflows.get(self.workflow).template, space.catalogue)
            nodes = analysis.nodes.items()
            self.cascade_nodes = [(id, n.title) for id, n in nodes if can_cascade(analysis, id)]

    @rx.event
    async def review(self, form: dict[str, Any]) -> AsyncIterator[None]:
        self._take(form | {f"variant:{self.workflow}": "on"})
        yield
        await self._offer(self._plan())

    @rx.event
    async def begin(self) -> EventSpec | None:
        if not self.preview.figures:
            return None  # The button was pressed twice.
        self.preview = Preview()
        optimisation = Optimisation.create(workspace.current(), await self._prepared())
        await optimisation.launch()
        return rx.redirect(f"/optimisations/{optimisation.id}")

    async def _plan(self) -> Preview:
        prepared = await self._prepared()
        sizes = zip(("Training", "Validation", "Test"), prepared.record.splits, strict=True)
        figures = [(name, counted(size, "case")) for name, size in sizes]
        about = (
            f"{summary.shares_of(prepared.record.budget)} {prepared.test.rehearsal_note}".strip()
        )
        return Preview(figures, about, prepared.warnings)

    async def _prepared(self) -> CheckedOptimisation:
        lab = Lab(workspace.current())
        return await lab.check_optimisation(self._request(), _request_in(dict(self._form)))


def _request_in(form: Form) -> OptimisationRequest:
    ticked: list[Optimiser] = [name for name in LABELS if form.get(f"optimiser:{name}")]
    if not ticked:
        raise Refusal("Tick at least one optimiser.")
    with refusing_invalid():
        return OptimisationRequest(
            optimisers=ticked,
            models=models_in(form, "cheaper"),
            node=form.get("node") or None if "cascade" in ticked else None,
            proposer=form.get("proposer", "").strip() or None,
            shares=read_shares(form.get("split", "").strip() or USUAL_SPLIT),
            **filled(form, "", "rounds", "allowed_loss"),
        )


def form_page() -> rx.Component:
    cases = cases_part(
        "The search learns from some and chooses by others. It never sees the test cases.",
        text_field("Train, validation, test", "split", USUAL_SPLIT),
    )
    budget = budget_part(
        f"For the search and the test together. Without one, {USUAL_BUDGET.calls:,} calls.",
        number_field("Rounds", "rounds", USUAL.rounds, min=1, max=100),
    )
    form = form_or_upload(
        cases,
        scoring_part(),
        _optimisers(),
        budget,
        promise="Your draft changes only if you adopt a result.",
        action="Review the plan",
        on_submit=OptimiseFormState.review,
    )
    plan = preview_dialog("Plan", OptimiseFormState.begin)
    return lab_page("Optimise", "new", head("New optimisation"), form, plan)


def _optimisers() -> rx.Component:
    asked = OptimiseFormState.asked

    def choice(name: Optimiser, label: str) -> rx.Component:
        is_ticked = rx.cond(asked["only"], asked["only"] == name, name not in NEED_MODELS)
        box = tick(label, f"optimiser:{name}", is_ticked=is_ticked)
        return rx.el.div(box, rx.el.small(ABOUT[name]))

    nodes = (
        rx.el.option("The one that costs most", value=""),
        options(OptimiseFormState.cascade_nodes),
    )
    hint = "For Cheaper models and Cascade"
    return form_part(
        "Optimisers",
        "They take turns, and each starts from the best so far.",
        # The keys draw the fields again once the address has been read.
        rx.el.div(*starmap(choice, LABELS.items()), key=asked["only"], class_name="lab-optimisers"),
        form_row(
            picker_field("Models to try", "cheaper", "", hint, is_list=True, value=asked["cheap"]),
            picker_field("Model that proposes", "proposer", "The workflow's"),
        ),
        form_row(
            menu_field(
                "Node for the cascade",
                "node",
                *nodes,
                default_value=asked["node"],
                key=asked["node"],
            ),
            number_field("Loss allowed", "allowed_loss", USUAL.allowed_loss, max=1, step="any"),
        ),
        rx.el.small("A loss of 0.05 is five more wrong answers in 100 cases."),
    )
