"""The rows of the list of workflows, and of the bin."""

import reflex as rx

from builder_app.ui.home.state import HomeState, WorkflowRow
from builder_app.ui.parts import confirm_delete, icon, menu_item, more_menu


def workflow_row(row: WorkflowRow) -> rx.Component:
    menu = more_menu(
        f"Actions for {row.name}",
        menu_item("pencil", "Rename", HomeState.ask_name(row.id, row.name)),
        menu_item("copy", "Duplicate", HomeState.duplicate(row.id)),
        menu_item("download", "Export", HomeState.export(row.id)),
        rx.cond(
            row.is_outside_folder,
            menu_item("folder-input", "Move into the folder", HomeState.move_in(row.id)),
        ),
        rx.menu.separator(),
        menu_item("trash-2", "Move to the bin", HomeState.delete(row.id)),
    )
    link = rx.el.a(*_cells(row), href=f"/w/{row.id}")
    return rx.el.li(link, menu, class_name="workflow-row", key=row.id)


def binned_row(row: WorkflowRow) -> rx.Component:
    erase = rx.el.button(
        icon("trash-2", 15),
        aria_label=f"Delete {row.name} for ever",
        title="Delete for ever",
        class_name="quiet-button",
    )
    return rx.el.li(
        rx.el.div(*_cells(row)),
        rx.button(
            "Restore",
            on_click=HomeState.restore(row.id),
            aria_label=f"Restore {row.name}",
            size="1",
            variant="soft",
        ),
        confirm_delete(erase, f"Delete “{row.name}” and its versions?", HomeState.erase(row.id)),
        class_name="workflow-row",
        key=row.id,
    )


def _cells(row: WorkflowRow) -> list[rx.Component]:
    return [
        icon("workflow", 15),
        rx.el.bdi(row.name, class_name="workflow-name"),
        rx.el.span(row.description, class_name="workflow-description"),
        rx.cond(row.file, rx.el.code(row.file, title=row.path, class_name="workflow-file")),
        rx.el.span(row.size, class_name="workflow-size"),
        rx.el.span(row.when, class_name="workflow-edited"),
    ]


def rename_dialog() -> rx.Component:
    dialog = rx.dialog
    form = rx.el.form(
        rx.input(name="name", default_value=HomeState.old_name, aria_label="Name", required=True),
        rx.el.div(
            dialog.close(rx.button("Cancel", type="button", variant="soft", color_scheme="gray")),
            rx.button("Rename", type="submit"),
            class_name="confirm-actions",
        ),
        on_submit=HomeState.rename,
    )
    return dialog.root(
        dialog.content(
            dialog.title("Rename workflow"),
            dialog.description("Sub-workflow nodes find it by this name.", class_name="muted"),
            form,
            max_width="400px",
            class_name="confirm",
        ),
        open=HomeState.renaming != "",
        on_open_change=HomeState.ask_name("", HomeState.old_name),
    )
