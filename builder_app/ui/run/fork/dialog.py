"""The Fork dialog."""

from typing import cast

import reflex as rx

from builder_app.ui.parts import icon
from builder_app.ui.run.fork.form import ForkControl, ForkDialogView
from builder_app.ui.run.fork.state import ForkState
from builder_app.ui.run.status_icons import notice
from builder_app.ui.run.writes import write_list
from builder_app.ui.values import value_view
from builder_app.ui.widgets.dialogs import close_button, dialog, dialog_footer, dialog_head
from builder_app.ui.widgets.file_chooser import file_chooser
from builder_app.ui.widgets.inline_code import inline_code
from builder_app.ui.widgets.model_picker import picking_models
from builder_app.ui.widgets.text_editor import TextEditor

_view = cast(ForkDialogView, ForkState.fork_view)
_WRITES = "The fork sends these writes, if it comes to them."


def fork_dialog() -> rx.Component:
    return dialog(
        ForkState.dialog == "fork",
        ForkState.close_fork,
        rx.el.div(
            dialog_head(
                f"Fork from {_view.label}",
                "A new run goes on from this step. This run stays as it is.",
            ),
            _ways(),
            _fields(),
            rx.cond(_view.refusal, notice("error", _view.refusal)),
            rx.cond(_view.writes, notice("warning", _WRITES, write_list(_view.writes))),
            _footer(),
            class_name="run-form",
        ),
        max_width="620px",
        # From the top, so that nothing moves under the pointer as the fields grow.
        custom_attrs={"align": "start"},
        class_name="fork-dialog",
        # Neither a stray click nor the Escape that closes a list of completions may lose a prompt.
        on_interact_outside=rx.prevent_default,
    )


def _ways() -> rx.Component:
    label = "Use the current draft"
    draft = rx.el.label(
        rx.checkbox(
            checked=_view.takes_draft, on_change=ForkState.take_draft, size="1", aria_label=label
        ),
        label,
        title="The workflow has been edited since this run",
    )
    return rx.el.div(
        rx.segmented_control.root(
            rx.segmented_control.item("Run it again", value="again"),
            rx.segmented_control.item("Set its output", value="output"),
            value=_view.way,
            on_change=ForkState.choose_way,
            size="1",
            aria_label="What becomes of this step",
        ),
        rx.cond(_view.offers_draft, draft),
        class_name="fork-ways",
    )


def _fields() -> rx.Component:
    port = rx.el.label(
        rx.el.span("Leaves by", class_name="field-label"),
        rx.el.select(
            rx.foreach(_view.ports, lambda port: rx.el.option(port, value=port)),
            value=_view.port,
            on_change=ForkState.choose_port,
            class_name="run-picker",
        ),
        class_name="fork-field",
    )
    nothing = rx.cond(
        _view.way == "again",
        "This step has no prompt or model. It runs again as it is.",
        "This step has no outputs. It counts as done without running.",
    )
    return rx.el.div(
        rx.cond(_view.error, notice("info", f"It failed: {_view.error}")),
        rx.cond(_view.ports, port),
        rx.cond(
            _view.controls,
            rx.foreach(_view.controls, _field),
            rx.el.p(nothing, class_name="muted"),
        ),
        key=_view.way,
        class_name="fork-fields",
    )


def _field(control: ForkControl) -> rx.Component:
    editor = TextEditor.create(
        address=control.name,
        value=control.text,
        mode=control.editor,
        label=control.label,
        hint=control.hint,
        references=_view.references,
        on_commit=ForkState.write,
        **picking_models(control.label == "Model"),
    )
    return rx.el.div(
        rx.el.span(control.label, class_name="field-label"),
        rx.el.span(control.help, class_name="run-hint"),
        rx.cond(control.editor, editor),
        value_view(control.files, tone="bare"),
        rx.cond(
            control.takes_files,
            file_chooser(
                choice=control.choice,
                label=f"Another file for {control.label}",
                on_tokens=lambda tokens: ForkState.choose_files(control.name, tokens),
            ),
        ),
        rx.cond(
            control.fault, rx.el.p(inline_code(control.fault), role="alert", class_name="run-fault")
        ),
        class_name="fork-field",
        data_name=control.name,
        data_faulty=control.fault != "",
    )


def _footer() -> rx.Component:
    return dialog_footer(
        rx.el.div(
            rx.el.p(_view.saving),
            rx.el.p(_view.caution, title=_view.caution),
            role="status",
            class_name="run-hint",
        ),
        close_button(),
        rx.button(
            icon("git-fork", 14),
            "Fork",
            loading=ForkState.is_starting,
            on_click=ForkState.start_fork,
        ),
    )
