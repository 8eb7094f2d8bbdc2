"""A template and its sub-workflows as texts, so that whoever publishes them needs no file."""

import posixpath
from collections.abc import Callable
from pathlib import Path

from builder_app.dataclass import dataclass
from builder_app.engine.node_kind import NodeKind
from builder_app.records.deploy import MAX_SUB_WORKFLOWS, ReleaseRequest
from builder_app.records.errors import NotFound
from builder_app.template.files.read_write import TemplateFile, contents, decode, read_text
from builder_app.template.problems import InvalidTemplate, Refusal
from builder_app.template.schema import Template
from builder_app.template.subflows import WithWorkflows, named_in, reached_from
from builder_app.workspace import Workspace
from builder_app.workspace.workflows.lookup import FILE_ENDINGS

GALLERY = "gallery:"


@dataclass(frozen=True)
class Bundle:
    main: TemplateFile
    inner: dict[str, TemplateFile]
    """The sub-workflows that it reaches, but for the gallery's, by the names that nodes give."""
    catalogue: WithWorkflows[type[NodeKind]]
    """It offers no saved workflow, so that a release never takes in someone's draft."""


def pack(
    workspace: Workspace, file: str, on_examples: Callable[[str], None] = lambda notice: None
) -> ReleaseRequest:
    """With the sub-workflows that `wayline run` would use. Faults in them are left to `unpack`.

    `on_examples` is told of each that carries users' text.
    """
    source, texts = workspace.resolve(file), dict[str, str]()

    def find(name: str) -> Template:
        if name.startswith(GALLERY):
            return workspace.subworkflow(name, None)
        texts[name] = _text_of(workspace, name, source.file)
        inner = read_text(texts[name])
        workspace.shortcuts.take_in(inner.examples)
        texts[name] = carrying(inner.text, inner.template)
        return inner.template

    def carrying(text: str, template: Template) -> str:
        if notice := workspace.shortcuts.export_notice(template):
            on_examples(notice)
        return workspace.shortcuts.carrying(text, template)

    reached_from(named_in(source.template, workspace.catalogue), workspace.catalogue, find)
    if len(texts) > MAX_SUB_WORKFLOWS:
        raise Refusal(f"A file can be published with at most {MAX_SUB_WORKFLOWS} sub-workflows.")
    text = workspace.workflows.get(source.workflow).text if source.workflow else source.text
    return ReleaseRequest(
        text=carrying(text, source.template),
        file=file,
        workflows=texts,
        # A file whose shortcut was removed cannot name them, but an older release still has them.
        deleted_runs=workspace.shortcuts.deleted_runs(),
    )


def unpack(workspace: Workspace, request: ReleaseRequest) -> Bundle:
    inner: dict[str, TemplateFile] = {}

    def find(name: str) -> Template:
        if name.startswith(GALLERY):
            return workspace.subworkflow(name, None)
        if name not in request.workflows:
            raise NotFound(
                f"No workflow '{name}' could be read where this was published from. "
                "Name a UTF-8 file beside it, such as reply.yaml."
            )
        if name not in inner:
            inner[name] = _read(path_of(name, request.file), request.workflows[name])
        return inner[name].template

    main = _read(request.file, request.text)
    catalogue = WithWorkflows(workspace.catalogue.kinds, find)
    reached_from(named_in(main.template, catalogue), catalogue, find)
    return Bundle(main, inner, catalogue)


def path_of(name: str, main: str) -> str:
    """A sub-workflow's file as whoever publishes `main` would open it, for messages."""
    is_file = name.lower().endswith(FILE_ENDINGS)
    return posixpath.join(posixpath.dirname(main), name) if is_file else name


def _text_of(workspace: Workspace, name: str, beside: Path | None) -> str:
    if beside and name.lower().endswith(FILE_ENDINGS):
        return decode(contents(beside.parent / name))
    if not (id := workspace.workflows.id_of(name)):
        raise NotFound(name)
    return workspace.workflows.get(id).text


def _read(file: str, text: str) -> TemplateFile:
    try:
        return read_text(text)
    except InvalidTemplate as invalid:
        raise Refusal("\n".join(each.in_file(file) for each in invalid.problems)) from None
