"""The form for a new optimisation. Its dataset and its checks are chosen as an experiment's are."""

from collections.abc import AsyncIterator

import reflex as rx
from pydantic import ValidationError
from reflex.event import EventSpec

from builder_app import workspace
from builder_app.lab.optimise import telling
from builder_app.lab.optimise.optimisation import Optimisation
from builder_app.lab.optimise.preparing import USUAL_BUDGET, Prepared, prepare
from builder_app.lab.optimise.record import LABELS, Brief, Optimiser
from builder_app.lab.optimise.splits import read_shares
from builder_app.template.problems import Refusal
from builder_app.ui.lab.data.upload import drop_zone, reading_form
from builder_app.ui.lab.frame import field, head, lab_page, options, without_flags
from builder_app.ui.lab.setup import view as setup
from builder_app.ui.lab.setup.form import Form, drafted_from
from builder_app.ui.lab.setup.state import SetupState
from builder_app.ui.parts import icon

USUAL = Brief()
USUAL_SPLIT = ", ".join(map(str, USUAL.shares))
ABOUT: dict[Optimiser, str] = {
    "prune": "Drops nodes, edges, tools and rounds that do not earn their cost.",
    "parallel": "Lets steps that do not read each other run at once.",
    "prompts": "A model reads failures and feedback, and revises one prompt at a time.",
    "examples": "Gives nodes worked examples from runs that went well.",
    "edits": "Tries a verifier, a vote, a loop or another order.",
    "models": "Gives each node the cheapest of the models below that holds the score.",
}


class OptimiseForm(SetupState):
    plan: rx.Field[list[str]] = rx.field(default_factory=list)
    """What is shown before it starts."""

    @rx.event
    async def review(self, form: dict) -> AsyncIterator[None]:
        given = {str(name): str(value or "") for name, value in form.items()}
        self._form = given | {f"variant:{self.workflow}": "on"}
        self.fault, self.is_estimating = "", True
        yield
        try:
            prepared = await self._prepared()
            self.plan = [telling.plan_of(prepared.record), *prepared.doubts]
        except Refusal as refusal:
            self.fault = without_flags(refusal)
        finally:
            self.is_estimating = False

    @rx.event
    def close_plan(self) -> None:
        self.plan = []

    @rx.event
    async def begin(self) -> EventSpec | None:
        if not self.plan:
            return None  # The button was pressed twice.
        self.plan = []
        optimisation = Optimisation.create(workspace.current(), await self._prepared())
        await optimisation.launch()
        return rx.redirect(f"/optimisations/{optimisation.id}")

    async def _prepared(self) -> Prepared:
        space, form = workspace.current(), dict(self._form)
        drafted = await drafted_from(space, self.workflow, form, [c.key for c in self.checks])
        return await prepare(space, drafted, _brief(form))


def _brief(form: Form) -> Brief:
    if not (ticked := [name for name in LABELS if form.get(f"optimiser:{name}")]):
        raise Refusal("Tick at least one optimiser.")
    given = {name: form.get(name, "").strip() for name in ("proposer", "rounds", "allowed_loss")}
    try:
        return Brief.model_validate(
            {
                "optimisers": ticked,
                "models": [m.strip() for m in form.get("cheaper", "").split(",") if m.strip()],
                "shares": read_shares(form.get("split", "").strip() or USUAL_SPLIT),
                **{name: value for name, value in given.items() if value},
            }
        )
    except ValidationError as invalid:
        first = invalid.errors()[0]
        raise Refusal(f"{first['loc'][-1]}: {first['msg']}.") from None


def form_page() -> rx.Component:
    fault = rx.el.p(icon("triangle-alert", 14), SetupState.fault, role="alert")
    form = rx.el.form(
        rx.el.div(_cases(), setup.scoring_part(), _optimisers(), _limits(), class_name="panel"),
        rx.cond(SetupState.fault, rx.el.div(fault, class_name="lab-notice")),
        rx.el.div(
            rx.el.span("Your draft changes only if you adopt a result.", class_name="muted"),
            rx.button("Review the plan", type="submit", loading=SetupState.is_estimating),
            class_name="lab-submit",
        ),
        on_submit=OptimiseForm.review,
    )
    return lab_page(
        "Optimise",
        "new",
        head("New optimisation"),
        rx.cond(SetupState.dataset, form, rx.fragment(reading_form(), drop_zone())),
        _plan(),
    )


def _cases() -> rx.Component:
    chosen = {"value": SetupState.dataset, "on_change": SetupState.choose_dataset}
    return setup.form_part(
        "Cases",
        "Some are to learn from and some to choose by. The search never sees the test's.",
        setup.form_row(
            setup.menu_field("Dataset", "dataset", options(SetupState.datasets), **chosen),
            setup.number_field("Sample", "sample", "All", min=1),
            field("Train, validation, test", rx.el.input(name="split", placeholder=USUAL_SPLIT)),
        ),
        rx.el.small(SetupState.feeding),
    )


def _optimisers() -> rx.Component:
    def tick(name: Optimiser) -> rx.Component:
        box = rx.el.input(type="checkbox", name=f"optimiser:{name}", default_checked=True)
        return rx.el.div(
            rx.el.label(box, LABELS[name], class_name="lab-tick"), rx.el.small(ABOUT[name])
        )

    return setup.form_part(
        "Optimisers",
        "They take turns, and each starts from the best so far.",
        rx.el.div(*map(tick, LABELS), class_name="lab-optimisers"),
        setup.form_row(
            field("Models to try", rx.el.input(name="cheaper", placeholder="With commas between")),
            field("Model that proposes", rx.el.input(name="proposer", placeholder="The default")),
        ),
    )


def _limits() -> rx.Component:
    more = rx.el.details(
        rx.el.summary("More"),
        setup.form_row(
            setup.number_field("Rounds", "rounds", USUAL.rounds, min=1, max=100),
            setup.number_field("Loss allowed", "allowed_loss", USUAL.allowed_loss, step="any"),
            setup.number_field("Runs at once", "concurrency", setup.USUAL.concurrency, min=1),
            setup.number_field("Seed", "seed", setup.USUAL.seed),
        ),
        setup.form_row(*setup.answer_fields()),
    )
    about = f"For the search and the test together. Without one, {USUAL_BUDGET.calls:,} calls."
    return setup.form_part("Budget", about, setup.budget_fields(), more)


def _plan() -> rx.Component:
    dialog, lines = rx.dialog, OptimiseForm.plan
    return dialog.root(
        dialog.content(
            dialog.title("Plan"),
            dialog.description(
                rx.foreach(lines, lambda line: rx.el.span(line, " ")), class_name="muted"
            ),
            rx.el.div(
                dialog.close(rx.button("Back", variant="soft", color_scheme="gray")),
                rx.button(icon("play", 14), "Start", on_click=OptimiseForm.begin),
                class_name="confirm-actions",
            ),
            max_width="480px",
            class_name="confirm",
        ),
        open=lines.length() > 0,
        on_open_change=lambda _: OptimiseForm.close_plan,
    )
