"""The Run dialog."""

from typing import Any

import reflex as rx
from reflex.event import passthrough_event_spec

from builder_app.models.local.names import LARGER, SMALL
from builder_app.template.input_form import InputControl
from builder_app.template.inputs import MAX_INPUT_BYTES
from builder_app.ui.current_user import IS_ADMIN
from builder_app.ui.parts import icon
from builder_app.ui.run.launch_state import ProviderOffer, RunState
from builder_app.ui.run.status_icons import notice
from builder_app.ui.run.writes import write_list
from builder_app.ui.widgets.dialogs import close_button, dialog, dialog_footer, dialog_head
from builder_app.ui.widgets.file_chooser import file_chooser
from builder_app.ui.widgets.find_local_servers import look_nearby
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
                ("model", _model()),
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
        dialog_head("Run workflow", "The values that this run starts with."),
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


def _model() -> rx.Component:
    is_default = RunState.missing_model == SMALL.name
    may_choose = RunState.takes_another & IS_ADMIN
    return rx.el.div(
        dialog_head(
            "Choose a model for this run", "This workflow needs one, and none is ready yet."
        ),
        _option(
            "laptop",
            rx.cond(is_default, "A small model on this computer", RunState.missing_model),
            rx.cond(
                is_default,
                "SmolLM2 is free and private, but demo quality: it shows how a workflow runs, "
                "and its answers are often wrong. It is downloaded once, from Hugging Face.",
                "It is downloaded once, from Hugging Face, and then runs on this computer.",
            ),
            _refusal(),
            rx.cond(
                RunState.progress,
                rx.el.div(
                    rx.progress(value=RunState.percent, aria_label="Download"),
                    rx.el.span(RunState.progress, "…", class_name="run-hint"),
                    class_name="run-progress",
                ),
                rx.fragment(
                    rx.button(
                        icon("download", 14),
                        rx.cond(
                            is_default, f"Download ({SMALL.download}) and run", "Download and run"
                        ),
                        on_click=RunState.download,
                    ),
                    rx.cond(is_default & may_choose, _larger()),
                ),
            ),
        ),
        rx.cond(
            may_choose,
            _option(
                "server",
                "A model that you already run",
                "The one that you choose becomes your default model.",
                look_nearby("Run with it", RunState.use_found),
            ),
        ),
        _option(
            "key-round",
            "A stronger model, with your key",
            "OpenAI, Anthropic, Gemini, Azure, Bedrock and others, or a server of your own.",
            rx.foreach(RunState.offers, _offer),
            rx.button(
                rx.el.a("Add a key in Settings", href="/settings"),
                as_child=True,
                variant="surface",
                color_scheme="gray",
                on_click=RunState.dismiss,
            ),
        ),
        dialog_footer(close_button()),
        class_name="run-form",
    )


def _larger() -> rx.Component:
    return rx.el.div(
        rx.button(
            f"Download {LARGER.label} ({LARGER.download}) instead",
            variant="surface",
            on_click=RunState.use_larger,
        ),
        rx.el.p(f"{LARGER.about} It becomes your default model.", class_name="run-hint"),
        class_name="run-offer",
    )


def _option(
    icon_name: str, title: str | rx.Var[str], text: str | rx.Var[str], *actions: rx.Component
) -> rx.Component:
    return rx.el.section(
        icon(icon_name, 18),
        rx.el.div(rx.el.h2(title), rx.el.p(text, class_name="muted"), *actions),
        class_name="run-option",
    )


def _offer(offer: ProviderOffer) -> rx.Component:
    return rx.el.div(
        rx.button(
            f"Run with your {offer.label} key",
            variant="surface",
            on_click=RunState.use_key(offer.provider),
        ),
        rx.el.p(
            f"Found in {offer.variable}. Calls are billed to it, and {offer.model} "
            "becomes your default model.",
            class_name="run-hint",
        ),
        class_name="run-offer",
    )
