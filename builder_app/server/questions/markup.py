"""A question's form as HTML."""

import secrets
from functools import partial
from typing import Any

from builder_app.server.page_files import PageFiles
from builder_app.server.previews import preview_html
from builder_app.values.file_labels import with_labels
from builder_app.values.files import File, is_file, is_image, is_tagged, page_of
from builder_app.values.json_text import to_printed_json
from builder_app.values.wording import byte_size, truncated
from builder_app.workspace.questions.form import Field
from builder_app.workspace.questions.question_form import QuestionForm

MAX_PAGES = 10
MAX_PREVIEWS = 20
MAX_NOTES = 5
MAX_SHOWN_CHARACTERS = 20_000
_LINE_CHARACTERS = 40
"""On a phone."""

FILES = PageFiles(__file__)


def form_html(form: QuestionForm, address: str, *, asks_name: bool = False) -> str:
    """All that goes inside a `<form>`. The question's files are under `address`."""
    ask, fields = form.ask, list(form.value.walk()) if form.value else []
    faulty = [each for each in fields if each.fault]
    return FILES.render(
        "form.html",
        id=secrets.token_hex(4),
        address=address,
        kind=ask.form,
        message=ask.message,
        value=form.value,
        start=_start(ask.value) if form.is_too_large else "",
        source=_start(form.source) if form.source else "",
        files=[_file(each, address, place) for place, each in enumerate(form.files)],
        buttons=list(form.buttons.items()) if form.can_answer else [],
        sent={name: form.sent.get(name, "") for name in ("words", "comment", "name")},
        fault=form.fault or ("Correct the marked fields first." if faulty else ""),
        focus=_added(fields, form.sent.get("add")) or (faulty[0].name if faulty else ""),
        asks_name=asks_name,
        rows=_rows,
        pieces=partial(_pieces, address=address),
    )


def _start(value: Any) -> str:
    value = with_labels(value)
    text = value if isinstance(value, str) else to_printed_json(value, indent=2)
    return truncated(text, MAX_SHOWN_CHARACTERS)


def _rows(text: str) -> int:
    """For browsers that cannot fit a box to its text."""
    return min(sum(len(line) // _LINE_CHARACTERS + 1 for line in text.split("\n")), 14)


def _added(fields: list[Field], name: str | None) -> str:
    """The first control of the item that has just been added to the list of this name."""
    listed = next((each for each in fields if each.name == name and each.added), None)
    inside = listed.fields[-1].walk() if listed else ()
    return next((each.name for each in inside if each.control in ("text", "number", "choice")), "")


def _pieces(field: Field, address: str) -> list[str | dict[str, str]]:
    """What a field that cannot be edited shows: text, and each file with its picture, if any."""
    if not is_tagged(value := field.value):
        return [field.text or "—"]
    pieces = [value] if is_file(value) else value["pieces"]
    return [each if isinstance(each, str) else _attachment(each, address) for each in pieces]


def _attachment(file: File, address: str) -> dict[str, str]:
    link, page = f"{address}/files/{file['hash']}", page_of(file)
    picture = f"{link}?preview=true" + (f"&page={page}" if page else "")
    return {"name": file["name"], "picture": picture if is_image(file) else ""}


def _file(file: File, address: str, place: int) -> dict[str, Any]:
    """A browser is given only pictures that Wayline has drawn, and text that it has escaped."""
    link, is_previewed = f"{address}/files/{file['hash']}", place < MAX_PREVIEWS
    count = len(file.get("pages", ())) if file["media_type"] == "application/pdf" else 0
    pages = [page] if (page := page_of(file)) else range(1, min(count, MAX_PAGES) + 1)
    pictures = [(f"Page {each}", f"{link}?preview=true&page={each}") for each in pages]
    if is_image(file) and not pictures:
        pictures = [(file["name"], f"{link}?preview=true")]
    return {
        "name": file["name"],
        "size": byte_size(file["size"]),
        "link": link,
        "notes": [note.replace("`", "") for note in file.get("notes", [])[:MAX_NOTES]],
        "pictures": pictures if is_previewed else [],
        "has_more": count > MAX_PAGES,
        "html": preview_html(file) if is_previewed and not pictures else "",
    }
