"""The page's HTML, and a run's results as HTML that is safe to put in it."""

from html import escape
from itertools import chain
from typing import Any

from builder_app.server.markdown import to_html
from builder_app.server.page_files import PageFiles
from builder_app.server.previews import preview_html
from builder_app.template.input_form import InputFormModel
from builder_app.template.inputs import InputField
from builder_app.trace.run import Run
from builder_app.values.files import files_in, is_image, is_only_files, map_tagged
from builder_app.values.json_text import to_json, to_text
from builder_app.values.wording import as_label, byte_size
from builder_app.workspace.chat.fields import answer_value, message_field
from builder_app.workspace.publishing.served import ServedWorkflow

MAX_PREVIEWS = 20

FILES = PageFiles(__file__)


def fields_of(served: ServedWorkflow) -> dict[str, InputField]:
    """The inputs that the page's form asks for. A chat's message has a box of its own."""
    fields = dict(served.fields)
    if served.has_chat_page:
        del fields[message_field(served.plan.fields)]
    return fields


def page(served: ServedWorkflow | None) -> str:
    if not served:
        return FILES.render("page.html", title="This page is not available")
    fields, template = fields_of(served), served.plan.template
    controls = [
        vars(each)
        | vars(each.files)
        | {
            "label": as_label(each.name),
            "is_required": fields[each.name].is_required,
            "files": None,
        }
        for each in InputFormModel(fields, {}).controls()
    ]
    return FILES.render(
        "page.html",
        title=template.name,
        description=template.description,
        kind="chat" if served.has_chat_page else "form",
        controls=controls,
    )


def result(run: Run, is_chat: bool, files_at: str) -> str:
    """`files_at` is the address under which its files are, by hash."""
    reasons = "".join(f"<li>Left out: {escape(why)}</li>" for why in chain(*run.left_out.values()))
    left_out = reasons and f'<ul class="left-out">{reasons}</ul>'
    return left_out + (_outputs(run, is_chat, files_at) if run.status == "succeeded" else "")


def _outputs(run: Run, is_chat: bool, files_at: str) -> str:
    if is_chat:
        answer = answer_value(run)
        words = "" if is_only_files(answer) else rendered(to_text(answer))
        return words + _links(run.outputs, files_at)
    given = {name: value for name, value in run.outputs.items() if value is not None}
    shown = [(as_label(name), _output(value, files_at)) for name, value in given.items()]
    is_rejected = any(step.port == "rejected" for step in run.steps.values())
    return FILES.render("result.html", outputs=shown, is_rejected=is_rejected)


def _output(value: Any, files_at: str) -> str:
    named = map_tagged(value, lambda file: file["name"])
    return ("" if is_only_files(value) else rendered(named)) + _links(value, files_at)


def _links(value: Any, files_at: str) -> str:
    files = [
        {
            "name": file["name"],
            "size": byte_size(file["size"]),
            "address": f"{files_at}/{file['hash']}",
            "is_image": is_image(file),
            "preview": preview_html(file) if place < MAX_PREVIEWS else "",
        }
        for place, file in enumerate(files_in(value))
    ]
    return FILES.render("files.html", files=files) if files else ""


def rendered(value: Any) -> str:
    if isinstance(value, dict | list):
        return f"<pre>{escape(to_json(value, indent=2))}</pre>"
    return to_html(to_text(value))
