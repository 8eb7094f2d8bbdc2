"""The Run dialog."""

from typing import Any

import reflex as rx
from reflex.event import passthrough_event_spec

from builder_app.template.input_form import InputControl
from builder_app.template.inputs import MAX_INPUT_BYTES
from builder_app.ui.parts import icon
from builder_app.ui.run.first_run_model_offer import model_offer
from builder_app.ui.run.launch_state import RunState
from builder_app.ui.run.status_icons import notice
from builder_app.ui.run.writes import write_list
from builder_app.ui.widgets.dialogs import close_button, dialog, dialog_footer, dialog_head
from builder_app.ui.widgets.file_chooser import file_chooser
from builder_app.ui.widgets.inline_code import inline_code


class InputForm(rx.Component):
    library = "$/canvas/run/InputForm.tsx"
    tag = "InputForm"

    max_bytes: rx.Var[int]
    faulty: rx.Var[str]
    on_piece: rx.EventHandler[passthrough_event_spec(dict)]


def run_dialog(go_to: Any) -> rx.Component:
    """`go_to` is given the node of a problem that is clicked, or "" for the workflow's own."""
    return dialog(
        RunState.stage != "",
        RunState.dismiss,
        rx.fragment(
            rx.match(
                RunState.stage,
                ("inputs", _inputs()),
                ("model", model_offer()),
                ("writes", _writes()),
                _problems(go_to),
            )
        ),
        max_width="480px",
        on_interact_outside=rx.prevent_default,
    )


def _refusal() -> rx.Component:
    return rx.cond(RunState.refusal, notice("error", RunState.refusal))


def _problems(go_to: Any) -> rx.Component:
    def row(problem: tuple[str, str]) -> rx.Component:
        node, text = problem[0], problem[1]
        return rx.el.li(
            rx.el.button(
                icon("circle-x", 14),
                rx.el.span(rx.cond(node, rx.el.strong(node)), inline_code(text)),
                on_click=[RunState.dismiss, go_to(node)],
            )
        )

    return rx.el.div(
        dialog_head(
            "This workflow cannot run yet", "Click a problem to mend it, then press Run again."
        ),
        _refusal(),
        rx.el.ul(rx.foreach(RunState.problems, row), class_name="run-problems"),
        dialog_footer(close_button("Close")),
        class_name="run-form",
    )


def _writes() -> rx.Component:
    run = rx.button(
        icon("play", 14),
        "Run and send",
        loading=RunState.is_starting,
        on_click=RunState.confirm_writes,
    )
    return rx.el.div(
        dialog_head("This run sends writes", "To keep one from being sent, pin its node's output."),
        write_list(RunState.writes),
        _refusal(),
        dialog_footer(close_button(), run),
        class_name="run-form",
    )


def _inputs() -> rx.Component:
    return InputForm.create(
        dialog_head(RunState.form_title, "The values that this run starts with."),
        rx.el.div(rx.foreach(RunState.controls, _field), class_name="run-fields"),
        _refusal(),
        dialog_footer(
            rx.el.span("Enter runs · Shift+Enter adds a line", class_name="run-hint"),
            close_button(),
            rx.button(icon("play", 14), "Run", type="submit", loading=RunState.is_starting),
        ),
        max_bytes=MAX_INPUT_BYTES,
        faulty=RunState.first_faulty,
        on_piece=RunState.receive_form,
    )


def _field(control: InputControl, index: int) -> rx.Component:
    fault = RunState.faults.get(control.name, "")
    id, note = f"run-input-{index}", f"run-input-note-{index}"
    attributes = {
        "id": id,
        "data-input": control.name,
        "data-type": control.type,
        "aria-invalid": fault != "",
        "aria-describedby": note,
    }
    filled = {**attributes, "defaultValue": control.text}
    return rx.el.div(
        rx.el.label(control.name, html_for=id),
        rx.match(
            control.type,
            ("number", rx.el.input(input_mode="decimal", auto_complete="off", custom_attrs=filled)),
            (
                "boolean",
                rx.el.input(
                    type="checkbox",
                    custom_attrs={**attributes, "defaultChecked": control.text == "true"},
                ),
            ),
            (
                "choice",
                rx.el.select(
                    rx.el.option("Choose…", value="", hidden=True),
                    rx.foreach(control.options, lambda option: rx.el.option(option, value=option)),
                    custom_attrs=filled,
                ),
            ),
            (
                "file",
                file_chooser(
                    choice=control.files, label=control.name, input_id=id, described_by=note
                ),
            ),
            rx.el.textarea(spell_check=control.type == "text", custom_attrs=filled),
        ),
        rx.cond(
            fault,
            rx.el.p(
                inline_code(fault), role="alert", class_name="run-fault", custom_attrs={"id": note}
            ),
            rx.el.p(control.help, class_name="run-hint", custom_attrs={"id": note}),
        ),
        class_name="run-field",
        data_type=control.type,
    )
