"""Draws one control of a generated form."""

from typing import Any

import reflex as rx

from builder_app.ui.current_user import IS_ADMIN, IS_VIEWER
from builder_app.ui.editor.forms.controls import Control, OfferedFix, RowChoice
from builder_app.ui.editor.state import EditorState
from builder_app.ui.parts import Text, icon, icon_button
from builder_app.ui.widgets.inline_code import inline_code
from builder_app.ui.widgets.model_picker import picking_models
from builder_app.ui.widgets.text_editor import TextEditor


def field(control: Control) -> rx.Component:
    has_heading = (control.label != "") | (control.other_view != "") | (control.widget == "group")
    return rx.el.div(
        rx.cond(has_heading, _heading(control)),
        rx.cond(
            control.widget != "group",
            rx.el.div(
                _input(control),
                rx.foreach(control.beside, _row_choice),
                _remove(control),
                class_name="field-row",
            ),
        ),
        rx.cond(control.problem, complaint(control.problem, control.severity)),
        fix_buttons(control.fixes),
        rx.cond(control.help, rx.el.p(control.help, class_name="field-help")),
        rx.cond(control.listing_title, _listing(control)),
        rx.cond(~IS_VIEWER & control.takes_sample, _sample_form(control)),
        class_name="field",
        data_widget=control.widget,
        data_depth=control.depth,
        data_severity=control.severity,
        style={"--depth": control.depth},
    )


def _listing(control: Control) -> rx.Component:
    entries = rx.foreach(
        control.listing, lambda each: rx.el.div(rx.el.dt(each.name), rx.el.dd(each.about))
    )
    summary = rx.el.summary(control.listing_title)
    return rx.el.details(summary, rx.el.dl(entries), class_name="field-listing")


def complaint(text: Text, severity: Text) -> rx.Component:
    return rx.el.p(
        severity_icon(severity),
        rx.el.span(inline_code(text)),
        class_name="complaint",
        data_severity=severity,
    )


def fix_buttons(fixes: list[OfferedFix]) -> rx.Component:
    def button(fix: OfferedFix) -> rx.Component:
        edit = rx.el.button(
            icon("wrench", 12), fix.label, on_click=EditorState.fix(fix.problem), class_name="fix"
        )
        address = f"{fix.link}&workflow={EditorState.workflow}"
        link = rx.el.a(icon("plug", 12), fix.label, href=address, class_name="fix")
        ask = rx.el.p("Ask an admin to set it up.", class_name="field-help")
        return rx.cond(fix.link, rx.cond(IS_ADMIN, link, ask), edit)

    return rx.cond(~IS_VIEWER, rx.foreach(fixes, button))


def severity_icon(severity: Text) -> rx.Component:
    return icon(rx.cond(severity == "error", "circle-alert", "triangle-alert"), 13)


def small_button(icon_name: str, label: Text, on_click: Any) -> rx.Component:
    return icon_button(icon_name, label, 14, on_click=on_click, class_name="small-button")


def _heading(control: Control) -> rx.Component:
    return rx.el.div(
        rx.el.span(control.label, class_name="field-label"),
        rx.cond(control.link, rx.el.a("Open", href=control.link, class_name="field-link")),
        rx.cond(
            control.other_view,
            rx.el.button(
                f"Edit as {control.other_view}",
                on_click=EditorState.switch_view(control.address),
                class_name="field-link",
            ),
        ),
        rx.cond(
            control.form,
            rx.el.select(
                *(rx.el.option(form.title(), value=form) for form in ("text", "list", "mapping")),
                value=control.form,
                disabled=IS_VIEWER,
                aria_label=f"Form of {control.name}",
                on_change=lambda form: EditorState.change(control.address, "reshape", form),
                class_name="field-link",
            ),
        ),
        rx.cond(
            ~IS_VIEWER & control.can_add,
            rx.el.button(
                icon("plus", 13),
                "Add",
                aria_label=f"Add to {control.name}",
                data_adds_to=control.address,
                tab_index=0,  # Or Safari would not focus it on a click.
                on_click=EditorState.change(control.address, "add", ""),
                class_name="field-link",
            ),
        ),
        rx.cond(control.widget == "group", _remove(control)),
        class_name="field-heading",
    )


def _remove(control: Control) -> rx.Component:
    remove = EditorState.change(control.address, "remove", "")
    return rx.cond(
        ~IS_VIEWER & control.can_remove, small_button("x", f"Remove {control.name}", remove)
    )


def _input(control: Control) -> rx.Component:
    def option(value: rx.Var[str]) -> rx.Component:
        label = rx.Var.create(control.option_labels).to(dict[str, str]).get(value, value)
        return _option(value, label, control.placeholder)

    select = rx.el.select(
        rx.foreach(control.options, option),
        value=control.value,
        aria_label=control.name,
        disabled=IS_VIEWER,
        on_change=lambda option: EditorState.change(control.address, "set", option),
    )
    text = TextEditor.create(
        address=control.address,
        value=control.value,
        mode=control.mode,
        label=control.name,
        hint=control.placeholder,
        problem=control.problem,
        references=EditorState.inspection.references,
        options=EditorState.suggestions.get(control.widget, control.options),
        **picking_models(control.widget == "model"),
        serial=EditorState.refusals,
        on_commit=lambda address, text: EditorState.change(
            address, rx.cond(control.widget == "key", "rename", "set"), text
        ),
    )
    return rx.cond(control.widget == "select", select, text)


def _row_choice(choice: RowChoice) -> rx.Component:
    return rx.el.select(
        rx.foreach(choice.options, lambda value: _option(value, value, "")),
        value=choice.value,
        aria_label=choice.name,
        disabled=IS_VIEWER,
        on_change=lambda option: EditorState.change(choice.address, "set", option),
        class_name="row-choice",
    )


def _sample_form(control: Control) -> rx.Component:
    sample = TextEditor.create(
        address=control.address,
        value=EditorState.samples.get(control.address, ""),
        mode="code",
        label="Sample of JSON",
        hint='{"town": "Oslo", "stops": [{"name": "Bergen", "days": 3}]}',
        on_commit=EditorState.type_sample,
    )
    use = rx.button(
        "Use its fields", on_click=EditorState.use_sample(control.address), size="1", variant="soft"
    )
    summary = rx.el.summary("Make it from a sample")
    return rx.el.details(summary, sample, use, class_name="field-sample")


def _option(value: rx.Var[str], name: Text, if_empty: Text) -> rx.Component:
    label = rx.match(value, ("true", "Yes"), ("false", "No"), ("", if_empty), name)
    return rx.el.option(label, value=value)
