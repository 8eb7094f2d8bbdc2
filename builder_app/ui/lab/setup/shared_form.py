"""What the forms for an experiment and for an optimisation have in common."""

from typing import Any

import reflex as rx

from builder_app.lab.experiments.design import ExperimentDesign
from builder_app.ui.lab.data.upload import drop_zone, reading_form, upload_button
from builder_app.ui.lab.fields import (
    budget_fields,
    fixed_options,
    form_row,
    menu_field,
    number_field,
    options,
    tick,
)
from builder_app.ui.lab.page_layout import warning
from builder_app.ui.lab.setup.state import SetupState
from builder_app.ui.lab.tables import figures
from builder_app.ui.parts import for_editors, icon
from builder_app.ui.widgets.dialogs import close_button, dialog

USUAL = ExperimentDesign.model_construct()  # Its validator is built only when it is needed.


def form_or_upload(*parts: rx.Component, promise: str, action: str, on_submit: Any) -> rx.Component:
    """Until there is a dataset, it asks only for a table."""
    form = rx.el.form(
        rx.el.div(*parts, class_name="panel"),
        rx.cond(SetupState.fault, rx.el.div(warning(SetupState.fault), class_name="lab-notice")),
        rx.el.div(
            rx.el.span(promise, class_name="muted"),
            rx.button(action, type="submit", loading=SetupState.is_estimating),
            class_name="lab-submit",
        ),
        on_submit=on_submit,
    )
    return for_editors(rx.fragment(reading_form(), rx.cond(SetupState.dataset, form, drop_zone())))


def form_part(title: str, about: str, *children: rx.Component) -> rx.Component:
    return rx.el.section(
        rx.el.div(rx.el.h2(title), rx.el.p(about, class_name="muted")),
        rx.el.div(*children),
        aria_label=title,
        class_name="lab-part",
    )


def cases_part(about: str, last: rx.Component) -> rx.Component:
    chosen = {"value": SetupState.dataset, "on_change": SetupState.choose_dataset}
    dataset = menu_field("Dataset", "dataset", options(SetupState.datasets), **chosen)
    sample = number_field("Sample", "sample", "All", min=1)
    live = rx.el.div(
        tick("Really send writes, in every run", "live"),
        rx.el.small("Otherwise each is rehearsed: a pin or an earlier result stands in for it."),
    )
    row = form_row(dataset, upload_button(), sample, last)
    return form_part("Cases", about, row, rx.el.small(SetupState.feeding), live)


def budget_part(about: str, *rare: rx.Component) -> rx.Component:
    answers = {"": "Count as failures", "true": "Approve", "false": "Reject"}
    marks = {"": "As the table shows", ".": "Point", ",": "Comma"}
    more = rx.el.details(
        rx.el.summary("More"),
        form_row(
            number_field("Runs at once", "concurrency", USUAL.concurrency, min=1, max=64),
            number_field("Seed", "seed", USUAL.seed),
            *rare,
        ),
        form_row(
            menu_field("Approvals", "approves", *fixed_options(answers)),
            menu_field("Decimal mark", "decimal", *fixed_options(marks)),
        ),
    )
    return form_part("Budget", about, form_row(*budget_fields()), more)


def preview_dialog(title: str, on_start: Any) -> rx.Component:
    preview = SetupState.preview
    warnings = rx.el.div(rx.foreach(preview.warnings, warning), class_name="lab-notice")
    start = rx.button(icon("play", 14), "Start", on_click=on_start)
    body = rx.fragment(
        rx.dialog.title(title),
        figures(preview.figures),
        rx.dialog.description(preview.about, class_name="muted"),
        rx.cond(preview.warnings, warnings),
        rx.el.div(close_button("Back"), start, class_name="confirm-actions"),
    )
    is_open = preview.figures.length() > 0
    return dialog(is_open, SetupState.close_preview, body, max_width="480px", class_name="confirm")
