"""A base's Documents tab: adding files, and those that are in it."""

from typing import Any

import reflex as rx
from reflex.event import no_args_event_spec, passthrough_event_spec

from builder_app.knowledge.readers import KINDS, MAX_FILE_BYTES, READERS
from builder_app.ui.current_user import unless_viewer
from builder_app.ui.knowledge.excerpts import download_link
from builder_app.ui.knowledge.open_document import DocumentState
from builder_app.ui.knowledge.state import DocumentView, KnowledgeState, UploadView
from builder_app.ui.parts import Text, confirm_delete, icon, icon_button, show_more
from builder_app.ui.widgets.inline_code import inline_code
from builder_app.values.encodings import COMMON_ENCODINGS
from builder_app.values.wording import byte_size


class FilePicker(rx.Component):
    library = "$/canvas/widgets/FilePicker.tsx"
    tag = "FilePicker"

    path: rx.Var[str]
    query: rx.Var[dict[str, str]]
    label: rx.Var[str]
    accept: rx.Var[str]
    multiple: rx.Var[bool]
    on_sent: rx.EventHandler[no_args_event_spec]
    on_fault: rx.EventHandler[passthrough_event_spec(str)]


def documents() -> rx.Component:
    for_all = rx.el.li(
        rx.el.div(f"{KnowledgeState.questions} files have the names of documents that are here."),
        _answers("", "Keep all", "Replace all"),
        class_name="document-row",
    )
    encoding_for_all = rx.el.li(
        rx.el.div(f"{KnowledgeState.undecoded} files need an encoding."),
        _retry("", "them all", needs_encoding=True),
        class_name="document-row",
    )
    return rx.fragment(
        _picker(
            icon("upload", 18),
            rx.el.strong("Drop files here, or choose them"),
            rx.el.span(f"{KINDS}, up to {byte_size(MAX_FILE_BYTES)} each"),
            label="Add documents",
            multiple=True,
            class_name="drop-zone",
        ),
        rx.cond(
            KnowledgeState.uploads,
            rx.el.ul(
                rx.foreach(KnowledgeState.uploads, _upload),
                rx.cond(KnowledgeState.questions > 1, for_all),
                rx.cond(KnowledgeState.undecoded > 1, encoding_for_all),
                aria_label="Uploads",
                class_name="panel",
            ),
        ),
        rx.cond(
            KnowledgeState.documents,
            rx.el.div(
                rx.el.ul(rx.foreach(KnowledgeState.documents, _document), aria_label="Documents"),
                show_more(KnowledgeState.unlisted, KnowledgeState.show_more),
                class_name="panel",
            ),
        ),
    )


def _picker(*children: rx.Component, instead_of: Text = "", **props: Any) -> rx.Component:
    picker = FilePicker.create(
        *children,
        path="/api/knowledge/documents",
        query={"base": KnowledgeState.base, "instead_of": instead_of},
        accept=",".join(READERS),
        on_sent=KnowledgeState.follow,
        on_fault=lambda message: rx.toast.error(message),
        **props,
    )
    return unless_viewer(picker)


def _upload(row: UploadView) -> rx.Component:
    is_busy = row.tone == "busy"
    label = rx.cond(is_busy, f"Stop adding {row.name}", f"Dismiss {row.name}")
    symbol = rx.match(
        row.tone,
        ("busy", "loader-circle"),
        ("error", "circle-x"),
        ("question", "circle-help"),
        "info",
    )
    return rx.el.li(
        icon(f"{symbol}", 15),
        rx.el.div(rx.el.bdi(row.name), rx.el.p(row.text)),
        rx.cond(is_busy, rx.progress(value=row.percent, size="1", aria_label=row.name)),
        rx.cond(row.tone == "question", _answers(row.id, row.keep, row.replace)),
        rx.cond(row.can_retry, _retry(row.id, row.name, row.needs_encoding)),
        unless_viewer(icon_button("x", label, 15, on_click=KnowledgeState.dismiss_upload(row.id))),
        class_name="document-row",
        data_tone=row.tone,
        key=row.id,
    )


def _answers(id: Text, keep: Text, replace: Text) -> rx.Component:
    look: dict[str, Any] = {"size": "1", "variant": "soft"}
    return unless_viewer(
        rx.el.span(
            rx.button(keep, on_click=KnowledgeState.decide(id, False), **look),
            rx.button(
                replace, on_click=KnowledgeState.decide(id, True), color_scheme="red", **look
            ),
            class_name="upload-answers",
        )
    )


def _retry(id: Text, name: Text, needs_encoding: bool) -> rx.Component:
    encodings = rx.el.select(
        *(
            rx.el.option(f"{about} ({code})", value=code)
            for code, about in COMMON_ENCODINGS.items()
        ),
        name="encoding",
        aria_label=f"Encoding of {name}",
    )
    return unless_viewer(
        rx.el.form(
            rx.el.input(type="hidden", name="upload", value=id),
            rx.cond(needs_encoding, encodings),
            rx.button("Try again", type="submit", size="1", variant="soft"),
            on_submit=KnowledgeState.retry,
            class_name="upload-answers",
        )
    )


def _document(row: DocumentView) -> rx.Component:
    download = download_link(row.download, rx.el.bdi(row.name), title="Download")
    return rx.el.li(
        icon("file-text", 15),
        rx.el.div(
            rx.cond(row.download, download, rx.el.bdi(row.name)),
            rx.cond(row.note, rx.el.p(inline_code(row.note))),
        ),
        rx.el.span(f"Added {row.added}", class_name="workflow-edited muted"),
        rx.el.button(
            row.size,
            aria_label=f"View the chunks of {row.name}",
            title="View the chunks",
            on_click=DocumentState.show_chunks(row.name),
            class_name="document-chunks",
        ),
        _picker(
            icon("file-up", 15),
            instead_of=row.name,
            label=f"Replace {row.name}",
            class_name="quiet-button",
        ),
        _delete_button(row.name),
        class_name="document-row",
        key=row.name,
    )


def _delete_button(name: Text) -> rx.Component:
    trigger = icon_button("trash-2", f"Delete {name}", 15)
    return unless_viewer(
        confirm_delete(trigger, f"Delete “{name}”?", KnowledgeState.delete_document(name))
    )
