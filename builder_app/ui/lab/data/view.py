"""The datasets' markup."""

import reflex as rx

from builder_app.ui.current_user import IS_VIEWER, unless_viewer
from builder_app.ui.lab.data.state import CellView, DataState, Line
from builder_app.ui.lab.data.upload import drop_zone, reading_form, upload_button
from builder_app.ui.lab.fields import plain_menu
from builder_app.ui.lab.page_layout import (
    SMALL,
    SOFT,
    head,
    lab_address,
    lab_page,
    link_button,
)
from builder_app.ui.lab.tables import pager
from builder_app.ui.parts import confirm_delete, empty_state, icon, icon_button


def data_page() -> rx.Component:
    chooser = plain_menu("Dataset", DataState.choices, DataState.dataset, DataState.choose)
    new = rx.button(icon("plus", 14), "New dataset", on_click=DataState.create, **SOFT)
    none = empty_state("table", "No datasets yet", "An editor can upload a table of cases.")
    return lab_page(
        "Datasets",
        "data",
        head(
            "Datasets",
            rx.cond(DataState.dataset, rx.fragment(chooser, unless_viewer(upload_button()))),
            unless_viewer(new),
        ),
        reading_form(),
        rx.cond(DataState.dataset, _dataset(), rx.cond(IS_VIEWER, none, drop_zone())),
    )


def _dataset() -> rx.Component:
    nothing = empty_state("table", "No cases yet", "Add a row, or take cases from past runs.")
    table = rx.el.table(
        rx.el.thead(
            rx.el.tr(rx.el.th("Row"), rx.foreach(DataState.columns, _heading), rx.el.td()),
            key=f"{DataState.dataset}/{DataState.resets}",
        ),
        rx.el.tbody(rx.foreach(DataState.lines, _line)),
        aria_label="Cases",
        class_name="lab-grid",
    )
    return rx.el.div(
        _tools(),
        rx.el.div(table, class_name="lab-scroller"),
        rx.cond(DataState.size == 0, nothing),
        rx.el.div(
            unless_viewer(
                rx.button(icon("plus", 13), "Add a row", on_click=DataState.add_row, **SMALL),
                rx.button(icon("plus", 13), "Add a column", on_click=DataState.add_column, **SMALL),
            ),
            pager(DataState.skipped, DataState.lines.length(), DataState.size, DataState.turn),
            class_name="lab-bar",
        ),
        class_name="panel",
    )


def _tools() -> rx.Component:
    from_runs = rx.menu.root(
        rx.menu.trigger(rx.button(icon("history", 14), "Add past runs", **SOFT)),
        rx.menu.content(
            rx.menu.item("Those with a thumb up", on_select=DataState.add_runs(True)),
            rx.menu.item("All recent runs", on_select=DataState.add_runs(False)),
            variant="soft",
        ),
    )
    name = rx.el.input(
        default_value=DataState.title,
        on_blur=DataState.rename,
        disabled=IS_VIEWER,
        aria_label="The dataset's name",
    )
    return rx.el.div(
        rx.el.div(name, key=f"{DataState.dataset}/{DataState.resets}", class_name="lab-name"),
        rx.el.span(
            DataState.size, rx.cond(DataState.size == 1, " case", " cases"), class_name="muted"
        ),
        icon_button(
            "download",
            "Download",
            on_click=rx.download(url=f"/api/datasets/{DataState.dataset}/export"),
        ),
        unless_viewer(
            confirm_delete(
                icon_button("trash-2", "Delete the dataset"),
                "Delete this dataset?",
                DataState.delete,
            ),
            from_runs,
            link_button(
                "flask-conical",
                "Run an experiment",
                lab_address(f"/new?dataset={DataState.dataset}"),
            ),
        ),
        class_name="lab-bar",
    )


def _heading(name: str) -> rx.Component:
    remove = rx.el.button(
        icon("x", 13), aria_label=f"Remove the column {name}", class_name="lab-remove"
    )
    delete = confirm_delete(remove, f"Delete the column {name}?", DataState.remove_column(name))
    return rx.el.th(
        rx.el.div(
            rx.el.input(
                default_value=name,
                on_blur=lambda new: DataState.rename_column(name, new),
                disabled=IS_VIEWER,
                aria_label=f"Name of the column {name}",
            ),
            unless_viewer(delete),
        ),
        key=name,
    )


def _line(line: Line) -> rx.Component:
    def cell(value: CellView) -> rx.Component:
        text = rx.el.textarea(
            default_value=value.text,
            read_only=~value.is_whole,  # pyright: ignore[reportArgumentType]
            disabled=IS_VIEWER,
            on_blur=lambda typed: DataState.edit(line.number, value.column, typed),
            aria_label=f"{value.column}, row {line.number}",
            rows=1,
            dir="auto",
        )
        return rx.el.td(text, key=value.column)

    remove = rx.el.button(
        icon("x", 13),
        on_click=DataState.remove_row(line.number),
        aria_label=f"Remove row {line.number}",
        class_name="lab-remove",
    )
    return rx.el.tr(
        rx.el.th(line.number),
        rx.foreach(line.cells, cell),
        rx.el.td(unless_viewer(remove)),
        key=f"{DataState.dataset}/{line.number}",
    )
