"""The markup of the form for a new experiment."""

from typing import Any

import reflex as rx

from builder_app.lab.design import Condition, Design
from builder_app.ui.lab.data.upload import drop_zone, reading_form
from builder_app.ui.lab.frame import field, head, lab_page, options
from builder_app.ui.lab.setup.form import GRID_ROWS
from builder_app.ui.lab.setup.state import CheckRow, SetupState
from builder_app.ui.parts import Text, icon

SCORERS = {
    "exact": "Is the same text",
    "contains": "Contains the text",
    "number": "Ends on the same number",
    "f1": "Shares its words (F1)",
    "regex": "Matches the pattern",
    "json": "Has the same JSON fields",
    "code": "Python decides",
    "judge": "A model judges",
    "workflow": "A workflow judges",
}
FAULTS = {
    "rate_limits": "Rate limits",
    "timeouts": "Timeouts",
    "tool_errors": "Tool errors",
    "renamed_fields": "Renamed fields in tool replies",
    "noisy_retrieval": "Noisy retrieval",
    "planted_instructions": "Instructions planted in documents",
    "reworded": "Inputs reworded by a model",
    "typos": "Typos in inputs",
}
CODE = 'def main(output, expected):\n    return {"score": output == expected}\n'
USUAL = Design()


def setup_page() -> rx.Component:
    fault = rx.el.p(icon("triangle-alert", 14), SetupState.fault, role="alert")
    form = rx.el.form(
        rx.el.div(
            _cases(), scoring_part(), _variants(), _robustness(), _limits(), class_name="panel"
        ),
        rx.cond(SetupState.fault, rx.el.div(fault, class_name="lab-notice")),
        rx.el.div(
            rx.el.span("Nothing runs until you have seen the estimate.", class_name="muted"),
            rx.button("Estimate the cost", type="submit", loading=SetupState.is_estimating),
            class_name="lab-submit",
        ),
        on_submit=SetupState.estimate,
    )
    first_table = rx.fragment(reading_form(), drop_zone())
    return lab_page(
        "Experiments",
        "new",
        head("New experiment"),
        rx.cond(SetupState.dataset, form, first_table),
        _quote(),
    )


def form_part(title: str, about: str, *children: rx.Component) -> rx.Component:
    return rx.el.section(
        rx.el.div(rx.el.h2(title), rx.el.p(about, class_name="muted")),
        rx.el.div(*children),
        aria_label=title,
        class_name="lab-part",
    )


def form_row(*children: rx.Component, **more: Any) -> rx.Component:
    return rx.el.div(*children, class_name="lab-row", **more)


def number_field(label: str, name: Text, usual: object = "", **bounds: Any) -> rx.Component:
    limits: dict[str, Any] = {"min": 0} | bounds
    return field(label, rx.el.input(type="number", name=name, placeholder=str(usual), **limits))


def menu_field(label: str, name: Text, *choices: rx.Component, **more: Any) -> rx.Component:
    return field(label, rx.el.select(*choices, name=name, **more))


def _fixed(choices: dict[str, str]) -> list[rx.Component]:
    return [rx.el.option(label, value=value) for value, label in choices.items()]


def _tick(label: Text, name: Text, *, is_ticked: bool = False) -> rx.Component:
    box = rx.el.input(type="checkbox", name=name, default_checked=is_ticked)
    return rx.el.label(box, rx.el.bdi(label), class_name="lab-tick")


def _cases() -> rx.Component:
    chosen = {"value": SetupState.dataset, "on_change": SetupState.choose_dataset}
    return form_part(
        "Cases",
        "Repeats show how much the same input varies.",
        form_row(
            menu_field("Dataset", "dataset", options(SetupState.datasets), **chosen),
            number_field("Sample", "sample", "All", min=1),
            number_field("Repeats", "repeats", USUAL.repeats, min=1, max=100),
        ),
        rx.el.small(SetupState.feeding),
    )


def scoring_part() -> rx.Component:
    look: dict[str, Any] = {
        "type": "button",
        "size": "1",
        "variant": "soft",
        "color_scheme": "gray",
    }
    return form_part(
        "Scoring",
        "A run scores the mean of its checks. One that fails scores 0.",
        rx.foreach(SetupState.checks, _check),
        rx.cond(SetupState.checks.length() == 0, rx.el.small("A run that succeeds scores 1.")),
        rx.el.div(
            rx.button(icon("plus", 13), "Add a check", on_click=SetupState.add_check, **look)
        ),
    )


def _check(check: CheckRow) -> rx.Component:
    name = f"check{check.key}"
    model = field("Judge's model", rx.el.input(name=f"{name}:model", placeholder="The default"))
    rubric = rx.el.textarea(
        name=f"{name}:source", placeholder="Correct, polite and under 80 words.", required=True
    )
    code = rx.el.textarea(name=f"{name}:source", default_value=CODE, class_name="lab-code")
    remove = rx.el.button(
        icon("x"),
        type="button",
        on_click=SetupState.remove_check(check.key),
        aria_label="Remove this check",
        class_name="quiet-button",
    )
    columns = (*_fixed({"": "None"}), options(SetupState.columns))
    return rx.el.div(
        form_row(
            menu_field(
                "Output", f"{name}:output", options(SetupState.outputs), default_value=check.output
            ),
            menu_field(
                "Scorer",
                f"{name}:scorer",
                *_fixed(SCORERS),
                value=check.scorer,
                on_change=lambda scorer: SetupState.choose_scorer(check.key, scorer),
            ),
            menu_field("Expected column", f"{name}:column", *columns, default_value=check.column),
            remove,
        ),
        rx.cond(
            check.scorer == "number",
            form_row(number_field("Tolerance", f"{name}:tolerance", "0.000001", step="any")),
        ),
        rx.cond(check.scorer == "judge", form_row(field("Rubric", rubric), model)),
        rx.cond(
            check.scorer == "code",
            field("Python", code, "main may take output, expected, inputs and row."),
        ),
        rx.cond(
            check.scorer == "workflow",
            form_row(menu_field("Verifier", f"{name}:verifier", options(SetupState.others)), model),
        ),
        key=check.key,
        class_name="lab-check",
    )


def _variants() -> rx.Component:
    def tick(choice: tuple[str, str]) -> rx.Component:
        return _tick(choice[1], f"variant:{choice[0]}")

    others = rx.el.details(
        rx.el.summary("Other workflows"),
        rx.el.div(rx.foreach(SetupState.others, tick), class_name="lab-ticks"),
    )
    settings = (*_fixed({"": "None"}), options(SetupState.settings))
    grid = (
        form_row(
            menu_field("Another setting" if row else "Setting to vary", f"setting{row}", *settings),
            field(
                "Its values" if row else "Values",
                rx.el.input(name=f"values{row}", placeholder="0, 0.7"),
            ),
        )
        for row in range(GRID_ROWS)
    )
    return form_part(
        "Variants",
        "Each ticked one is tried with each model and each value. The first is the baseline.",
        rx.el.div(
            _tick("Draft", f"variant:{SetupState.workflow}", is_ticked=True),
            rx.foreach(SetupState.versions, tick),
            class_name="lab-ticks",
        ),
        rx.cond(SetupState.others, others),
        field(
            "Models",
            rx.el.input(name="models", placeholder="The workflow's own"),
            "With commas between them. They stand in for the nodes that name no model.",
        ),
        *grid,
    )


def _robustness() -> rx.Component:
    ticks = (_tick(label, f"fault:{fault}") for fault, label in FAULTS.items())
    rate = Condition.model_fields["rate"].default
    return form_part(
        "Robustness",
        "The cases run once more under each fault. A tight budget is for each run.",
        rx.el.div(*ticks, class_name="lab-ticks"),
        form_row(
            number_field("Chance of a fault", "rate", rate, min=0.01, max=1, step="any"),
            number_field("Tight budget: calls", "tight:calls"),
            number_field("Tight budget: tokens", "tight:tokens"),
            menu_field(
                "Second dataset", "second", *_fixed({"": "None"}), options(SetupState.datasets)
            ),
        ),
    )


def _limits() -> rx.Component:
    more = rx.el.details(
        rx.el.summary("More"),
        form_row(
            field("Name", rx.el.input(name="name", max_length=200)),
            *answer_fields(),
        ),
        form_row(
            number_field("Runs at once", "concurrency", USUAL.concurrency, min=1, max=64),
            number_field("Pass mark", "pass_mark", USUAL.pass_mark, min=0.01, max=1, step="any"),
            number_field("Seed", "seed", USUAL.seed),
        ),
    )
    return form_part(
        "Budget",
        "For all the runs together. At a limit it stops, and can be resumed.",
        budget_fields(),
        more,
    )


def answer_fields() -> list[rx.Component]:
    answers = {"": "Count as failures", "true": "Approve", "false": "Reject"}
    marks = {"": "As the table shows", ".": "Point", ",": "Comma"}
    return [
        menu_field("Approvals", "approves", *_fixed(answers)),
        menu_field("Decimal mark", "decimal", *_fixed(marks)),
    ]


def budget_fields() -> rx.Component:
    return form_row(
        number_field("Dollars", "budget:usd", step="any"),
        number_field("Tokens", "budget:tokens"),
        number_field("Model calls", "budget:calls"),
    )


def _quote() -> rx.Component:
    quote, dialog = SetupState.quote, rx.dialog
    return dialog.root(
        dialog.content(
            dialog.title("Estimate"),
            figures(quote.figures),
            dialog.description(
                rx.foreach(quote.notes, lambda note: rx.el.span(note, " ")), class_name="muted"
            ),
            rx.el.div(
                dialog.close(rx.button("Back", variant="soft", color_scheme="gray")),
                rx.button(icon("play", 14), "Start", on_click=SetupState.start),
                class_name="confirm-actions",
            ),
            max_width="480px",
            class_name="confirm",
        ),
        open=quote.figures.length() > 0,
        on_open_change=lambda _: SetupState.close_quote,
    )


def figures(pairs: Any) -> rx.Component:
    each = rx.foreach(pairs, lambda pair: rx.el.div(rx.el.dt(pair[0]), rx.el.dd(pair[1])))
    return rx.el.dl(each, class_name="lab-figures")
