"""Takes a table's file. If it is ambiguous, asks what settles it and sends the same file again."""

from typing import Any
from urllib.parse import urlencode

import reflex as rx
from reflex.event import EventSpec, passthrough_event_spec

from builder_app.ui.errors import without_flags
from builder_app.ui.knowledge.documents import FilePicker
from builder_app.ui.lab.fields import form_row, text_field
from builder_app.ui.lab.page_layout import SOFT, LabState, warning
from builder_app.ui.parts import icon

OPTIONS = {
    "encoding": ("Encoding", "cp1252, utf-16"),
    "delimiter": ("Delimiter", "; or tab"),
    "header_row": ("Header row", "1"),
    "sheet": ("Sheet", "Sheet1"),
}


class TablePicker(FilePicker):
    resends: rx.Var[int]
    on_reply: rx.EventHandler[passthrough_event_spec(dict[str, Any])]


class TableUploadState(LabState):
    fault: rx.Field[str] = rx.field("")
    reading: rx.Field[dict[str, str]] = rx.field(default_factory=dict)
    resends: rx.Field[int] = rx.field(0)

    @rx.var
    def query(self) -> dict[str, str]:
        return {**self.reading, "workflow": self.workflow}

    @rx.event
    def replied(self, reply: dict[str, Any]) -> EventSpec | None:
        self.fault = without_flags(reply.get("fault", ""))
        if self.fault:
            return None
        self.reading = {}
        query = {**self.router.url.query_parameters, "dataset": reply.get("dataset")}
        return rx.redirect(f"{self.router.url.path}?{urlencode(query)}")

    @rx.event
    def failed(self, message: str) -> EventSpec:
        return rx.toast.error(str(message))

    @rx.event
    def try_again(self, form: dict[str, Any]) -> None:
        self.reading = {name: str(form.get(name, "")).strip() for name in OPTIONS}
        self.resends += 1

    @rx.event
    def dismiss(self) -> None:
        self.fault, self.reading = "", {}


def table_picker(*children: Any, class_name: str) -> rx.Component:
    return TablePicker.create(
        *children,
        path="/api/datasets",
        query=TableUploadState.query,
        label="Upload a table",
        accept=".csv,.tsv,.txt,.xlsx,.xlsm,.xls,.json,.jsonl,.ndjson,.zip",
        resends=TableUploadState.resends,
        on_reply=TableUploadState.replied,
        on_fault=TableUploadState.failed,
        class_name=class_name,
    )


def upload_button() -> rx.Component:
    return table_picker(icon("upload", 14), "Upload a table", class_name="lab-upload")


def drop_zone() -> rx.Component:
    return table_picker(
        icon("upload", 18),
        rx.el.strong("Drop a table of cases here, or choose one"),
        "CSV, TSV, XLSX, JSON or JSONL, with a column for each input and each expected answer",
        class_name="drop-zone",
    )


def reading_form() -> rx.Component:
    fields = (
        text_field(label, name, sample, default_value=TableUploadState.reading.get(name, ""))
        for name, (label, sample) in OPTIONS.items()
    )
    form = rx.el.form(
        warning(TableUploadState.fault),
        form_row(
            *fields,
            rx.button("Read it again", type="submit"),
            rx.button("Cancel", type="button", on_click=TableUploadState.dismiss, **SOFT),
        ),
        on_submit=TableUploadState.try_again,
        class_name="lab-notice",
    )
    return rx.el.div(rx.cond(TableUploadState.fault, form), on_unmount=TableUploadState.dismiss)
