"""The column beside the canvas: a node's or the workflow's settings, and the last run."""

import reflex as rx

from builder_app.ui.chat import chat_tab
from builder_app.ui.current_user import IS_VIEWER, unless_viewer
from builder_app.ui.editor.fields import complaint, field, fix_buttons, severity_icon, small_button
from builder_app.ui.editor.forms.controls import Control
from builder_app.ui.editor.inspector_model import Exit
from builder_app.ui.editor.state import EditorState, ProblemRow
from builder_app.ui.editor.triggers.inspector import (
    trigger_deliveries,
    trigger_sections,
    trigger_status,
)
from builder_app.ui.parts import Text, empty_state, icon, icon_button
from builder_app.ui.run import run_panel
from builder_app.ui.widgets.side_panel import SidePanel
from builder_app.ui.widgets.text_editor import TextEditor
from builder_app.ui.workbench.links import open_workbench, outdated_notice, test_this_step

SHOWN = EditorState.inspection
_ID = rx.cond(SHOWN.trigger, SHOWN.trigger, SHOWN.node)


def inspector() -> rx.Component:
    settings = rx.cond(
        SHOWN.card,
        _card_settings(),
        rx.cond(~IS_VIEWER & (EditorState.selected_count > 0), _many(), _workflow_settings()),
    )
    last_run = run_panel(
        unless_viewer(test_this_step()),
        caution=outdated_notice(),
        on_keep=EditorState.keep_fork,
        on_select=EditorState.select_step,
    )
    return SidePanel.create(
        rx.tabs.root(
            rx.tabs.list(
                rx.tabs.trigger("Settings", value="settings"),
                rx.tabs.trigger("Last run", value="run"),
                rx.tabs.trigger("Chat", value="chat"),
                size="2",
            ),
            # A new form for each node: no text, undo history or scroll position is carried across.
            rx.tabs.content(settings, value="settings", key=EditorState.form_key),
            rx.tabs.content(last_run, value="run"),
            rx.tabs.content(chat_tab(EditorState.workflow, EditorState.send_message), value="chat"),
            value=EditorState.tab,
            on_change=EditorState.show_tab,
            activation_mode="manual",
        ),
        icon_button("x", "Close the inspector", on_click=EditorState.close_inspector),
        on_mount=EditorState.join_run,
        label="Inspector",
        is_closed=EditorState.tab == "",
        class_name="inspector",
    )


def _card_settings() -> rx.Component:
    delete = rx.cond(SHOWN.trigger, "Delete this trigger", "Delete this node")
    return rx.el.div(
        rx.el.header(
            rx.el.span(icon(SHOWN.icon, 16), class_name="card-icon", data_family=SHOWN.family),
            rx.el.h2(SHOWN.label),
            rx.cond(SHOWN.node, unless_viewer(open_workbench())),
            unless_viewer(small_button("trash-2", delete, EditorState.delete_selected)),
        ),
        rx.el.p(SHOWN.about, class_name="inspector-about"),
        rx.cond(SHOWN.trigger, trigger_status()),
        node_names(),
        node_fields(rx.cond(SHOWN.trigger, trigger_sections())),
        rx.cond(SHOWN.trigger, trigger_deliveries()),
        class_name="inspector-form",
    )


def node_names() -> rx.Component:
    return rx.el.div(_title_field(), _id_field(), class_name="field-pair")


def node_fields(*after_settings: rx.Component) -> rx.Component:
    ports = rx.el.details(rx.el.summary("Edges"), rx.foreach(SHOWN.ports, _port))
    advanced = rx.el.details(
        rx.el.summary(
            "Advanced",
            rx.cond(SHOWN.advanced_severity, severity_icon(SHOWN.advanced_severity)),
            data_severity=SHOWN.advanced_severity,
        ),
        rx.foreach(SHOWN.advanced, field),
    )
    return rx.fragment(
        rx.foreach(SHOWN.problems, _node_problem),
        rx.cond(SHOWN.successor, unless_viewer(_replace_button())),
        rx.foreach(SHOWN.controls, field),
        *after_settings,
        rx.cond(SHOWN.shortcut.about, _shortcut()),
        rx.cond(SHOWN.node, ports),
        rx.cond(SHOWN.advanced, advanced),
    )


def _shortcut() -> rx.Component:
    panel = SHOWN.shortcut
    status = rx.el.span(panel.status, data_verdict=panel.verdict, class_name="shortcut-status")
    learn = rx.el.a(
        icon("fast-forward", 12),
        rx.cond(panel.address, "Learn again", "Learn a shortcut"),
        href=panel.learn_address,
        class_name="fix",
    )
    remove = rx.el.button(
        icon("x", 12),
        "Remove the shortcut",
        on_click=EditorState.change(panel.address, "remove", ""),
        class_name="fix",
    )
    return rx.el.section(
        rx.el.h3("Shortcut", rx.cond(panel.status, status)),
        rx.el.p(panel.about, class_name="inspector-about"),
        rx.foreach(panel.controls, field),
        unless_viewer(learn, rx.cond(panel.address, remove)),
        aria_label="Shortcut",
        class_name="inspector-shortcut",
    )


def _node_problem(control: Control) -> rx.Component:
    return rx.fragment(complaint(control.problem, control.severity), fix_buttons(control.fixes))


def _replace_button() -> rx.Component:
    return rx.button(
        icon("replace", 14),
        f"Replace with {SHOWN.successor}",
        on_click=EditorState.gesture({"type": "replace", "node": SHOWN.node}),
        variant="soft",
        margin_top="10px",
    )


def _title_field() -> rx.Component:
    editor = TextEditor.create(
        address=SHOWN.title_address,
        value=SHOWN.title,
        mode="line",
        label="Title",
        hint=_ID,
        on_commit=lambda address, text: EditorState.change(address, "set", text),
    )
    return _labelled("Title", editor)


def _id_field() -> rx.Component:
    editor = TextEditor.create(
        address=SHOWN.card,
        value=_ID,
        mode="name",
        label="Id",
        serial=EditorState.refusals,
        on_commit=EditorState.rename_node,
    )
    return _labelled(rx.cond(SHOWN.trigger, "Id", "Id in expressions"), editor)


def _labelled(label: Text, editor: rx.Component) -> rx.Component:
    heading = rx.el.div(rx.el.span(label, class_name="field-label"), class_name="field-heading")
    return rx.el.div(heading, rx.el.div(editor, class_name="field-row"), class_name="field")


def _port(port: rx.Var[str]) -> rx.Component:
    """Wiring without a pointer."""

    def exit_chip(exit: Exit) -> rx.Component:
        remove = small_button(
            "x", f"Disconnect {port} from {exit.target}", EditorState.disconnect(exit.edge)
        )
        return rx.cond(
            exit.port == port, rx.el.span(exit.target, unless_viewer(remove), class_name="chip")
        )

    return rx.el.div(
        rx.el.span(port, class_name="field-label"),
        rx.foreach(SHOWN.exits, exit_chip),
        rx.el.select(
            rx.el.option("Connect…", value=""),
            rx.foreach(SHOWN.neighbours, lambda id: rx.el.option(id, value=id)),
            value="",
            disabled=IS_VIEWER,
            aria_label=f"Connect {port} to",
            on_change=lambda target: EditorState.connect(port, target),
            class_name="field-link",
        ),
        class_name="port-row",
    )


def _workflow_settings() -> rx.Component:
    return rx.el.div(
        rx.el.header(
            rx.el.span(icon("workflow", 16), class_name="card-icon"), rx.el.h2("Workflow")
        ),
        rx.el.p("Select a node to see its settings.", class_name="inspector-about"),
        rx.el.ul(
            rx.foreach(EditorState.problems, _problem),
            aria_label="Problems",
            class_name="problem-list",
        ),
        rx.foreach(SHOWN.controls, field),
        class_name="inspector-form",
    )


def _problem(problem: ProblemRow) -> rx.Component:
    return rx.el.li(
        rx.el.button(
            rx.cond(problem.node, rx.el.strong(problem.name)),
            complaint(problem.text, problem.severity),
            on_click=EditorState.go_to(problem.node),
        ),
        fix_buttons(problem.fixes),
    )


def _many() -> rx.Component:
    extract = rx.el.form(
        rx.el.h2("Extract to a sub-workflow"),
        rx.el.p("They become a saved workflow, and one node runs it here.", class_name="muted"),
        rx.input(
            name="name",
            placeholder="Its name",
            aria_label="Name of the sub-workflow",
            auto_complete="off",
        ),
        rx.button(icon("workflow", 14), "Extract", type="submit", variant="soft"),
        on_submit=EditorState.extract_selected,
        class_name="extract-form",
    )
    selection = empty_state(
        "box-select",
        f"{EditorState.selected_count} nodes selected",
        "Drag them together, or right-click one to group, copy or duplicate them.",
        rx.button(
            "Delete", on_click=EditorState.delete_selected, variant="soft", color_scheme="red"
        ),
    )
    return rx.fragment(selection, extract)
