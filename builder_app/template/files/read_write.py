"""Reads and writes template files. Reading only parses: it never runs anything.

A file of the wrong shape is refused. Given a catalogue, the refusal lists its other errors too.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from builder_app.dataclass import dataclass
from builder_app.garbage import collector_paused
from builder_app.template.files import shortcut_examples, yaml_reader, yaml_writer
from builder_app.template.files.salvage import other_errors
from builder_app.template.files.shortcut_examples import CarriedExamples, ExampleSet
from builder_app.template.kinds import Catalogue
from builder_app.template.problems import InvalidTemplate, Problem, Refusal
from builder_app.template.schema import FORMAT, Location, Template
from builder_app.template.upgrade import FIRST_FORMAT, upgraded
from builder_app.template.validation import problems_from
from builder_app.values.wording import byte_size

MAX_FILE_BYTES = 5_000_000
MAX_NODES = 20_000

_NODES_BLOCK = re.compile(
    r"""^nodes:[ \r]*\n (?:[ ]*(?:\#.*)?\r?\n)*+     # Then blank lines and comments,
    (?P<lines> (?P<indent>[ ]{1,16}) .* (?:\n(?![^\s#]).*)*+ )  # and all up to the next key.""",
    re.MULTILINE | re.VERBOSE,
)


@dataclass(frozen=True)
class TemplateFile:
    """A template, and the lines of the text it came from."""

    template: Template
    lines: Mapping[Location, int] = field(default_factory=dict)
    text: str = ""
    """Without its examples."""
    examples: Mapping[str, ExampleSet] = field(default_factory=dict)
    """Those that it carries for its shortcuts, by id."""

    def locate(self, problems: Iterable[Problem]) -> list[Problem]:
        return _located(problems, self.lines)


def read_file(path: Path, catalogue: Catalogue | None = None) -> TemplateFile:
    return read_bytes(contents(path), catalogue)


def contents(path: Path) -> bytes:
    """No more than it takes to tell that the file is too large."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.") from error


def read_bytes(data: bytes, catalogue: Catalogue | None = None) -> TemplateFile:
    return read_text(decode(data), catalogue)


def decode(data: bytes) -> str:
    _limit_size(len(data))
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        problem = Problem("encoding", "The file is not UTF-8.", "Save it as UTF-8.", line=line)
        raise InvalidTemplate([problem]) from error


def read_text(text: str, catalogue: Catalogue | None = None) -> TemplateFile:
    return read_parsed(text, *parse_text(text), catalogue)


def parse_text(text: str) -> tuple[Any, Mapping[Location, int]]:
    """Any file's value and lines, within the limits of a template."""
    _limit_size(len(text))
    _limit_nodes(_evident_nodes(text))
    return yaml_reader.parse(text)


def read_parsed(
    text: str, document: Any, lines: Mapping[Location, int], catalogue: Catalogue | None = None
) -> TemplateFile:
    try:
        if isinstance(document, dict) and shortcut_examples.KEY in document:
            return _read_with_examples(text, document, lines, catalogue)
        return TemplateFile(from_document(document, catalogue), lines, text)
    except InvalidTemplate as error:
        raise InvalidTemplate(_located(error.problems, lines)) from None


def _read_with_examples(
    text: str, document: dict[str, Any], lines: Mapping[Location, int], catalogue: Catalogue | None
) -> TemplateFile:
    own = dict(document)
    block = {shortcut_examples.KEY: own.pop(shortcut_examples.KEY)}
    template = from_document(own, catalogue)
    try:
        examples = CarriedExamples.model_validate(block).shortcut_examples
    except ValidationError as error:
        raise InvalidTemplate(problems_from(error.errors(), CarriedExamples, block)) from None
    rest = "" if yaml_reader.is_json(text) else shortcut_examples.without_block(text, lines)
    return TemplateFile(
        template, lines, rest if _holds(rest, own) else write_text(template), examples
    )


def with_examples(text: str, examples: Mapping[str, ExampleSet]) -> str:
    """A template's text as a file that carries these. Raises Refusal if none could read it."""
    if not examples:
        return text
    text, document = text.removesuffix("\n") + "\n", yaml_reader.parse(text)[0]
    # Nothing can be added after JSON, or after the mark that ends a YAML document.
    if not _holds(f"{text}{shortcut_examples.KEY}: 1\n", document | {shortcut_examples.KEY: 1}):
        text = write_text(from_document(document))
    block = shortcut_examples.block_of(examples)
    text += block.replace("\n", "\r\n") if "\r\n" in text else block
    if len(text.encode(errors="replace")) > MAX_FILE_BYTES:
        raise Refusal(
            f"With its shortcuts' examples, the file would be over {byte_size(MAX_FILE_BYTES)}. "
            "Learn one of them again from fewer runs."
        )
    return text


def _holds(text: str, document: Any) -> bool:
    try:
        return yaml_reader.parse(text)[0] == document
    except InvalidTemplate:
        return False


def from_document(document: Any, catalogue: Catalogue | None = None) -> Template:
    if isinstance(document, dict) and "wayline_run" in document:
        message = "This is an exported run, and not a workflow."
        hint = "Open it with Import a run on the Runs page, or with `wayline runs import`."
        raise InvalidTemplate([Problem("not-a-template", message, hint)])
    if not isinstance(document, dict) or "nodes" not in document:
        message = "This is not a Wayline template: it has no 'nodes'."
        hint = "A template is a mapping with 'format: 2', 'name', 'nodes' and 'edges'."
        raise InvalidTemplate([Problem("not-a-template", message, hint)])
    if (version := document.get("format")) not in (FORMAT, str(FORMAT), *FIRST_FORMAT):
        message = f"The file has format {version!r}, and this Wayline reads formats 1 and {FORMAT}."
        hint = "Upgrade Wayline, or correct the number."
        raise InvalidTemplate([Problem("format", message, hint, location=("format",))])
    _limit_nodes(_count_nodes(document))
    given = upgraded(document) if version in FIRST_FORMAT else document | {"format": FORMAT}
    try:
        with collector_paused():
            return Template.model_validate(given, by_name=False)
    except ValidationError as error:
        faults = list(map(_on_node, problems_from(error.errors(), Template, given)))
        others = other_errors(given, faults, catalogue) if catalogue else []
        raise InvalidTemplate([*faults, *others]) from None


def _count_nodes(graph: Any) -> int:
    nodes = graph.get("nodes") if isinstance(graph, dict) else None
    return len(nodes) + sum(map(_count_nodes, nodes.values())) if isinstance(nodes, dict) else 0


def _evident_nodes(text: str) -> int:
    """The nodes that can be counted without parsing, so that too many are refused at once."""
    if text.count(":") <= MAX_NODES:
        return 0
    if yaml_reader.is_json(text):
        return _count_nodes(json.loads(text))
    if not (block := _NODES_BLOCK.search(text)):
        return 0
    return len(re.findall(rf"(?m)^{block['indent']}\w+:", block["lines"]))


def write_text(template: Template) -> str:
    return yaml_writer.dump(template.to_document())


def _limit_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        message = f"A template file may be at most {byte_size(MAX_FILE_BYTES)}."
        raise InvalidTemplate([Problem("too-large", message)])


def _limit_nodes(count: int) -> None:
    if count > MAX_NODES:
        raise InvalidTemplate([Problem("too-large", f"A template may have {MAX_NODES:,} nodes.")])


def _on_node(problem: Problem) -> Problem:
    node, rest = None, problem.location
    if len(rest) >= 2 and rest[0] == "triggers":
        return replace(problem, trigger=str(rest[1]), setting=".".join(map(str, rest[2:])) or None)
    while len(rest) >= 2 and rest[0] == "nodes":
        node, rest = str(rest[1]), rest[2:]
    return replace(problem, node=node, setting=".".join(map(str, rest)) or None)


def _located(problems: Iterable[Problem], lines: Mapping[Location, int]) -> list[Problem]:
    def line_of(location: Location) -> int | None:
        while location and location not in lines:
            location = location[:-1]
        return lines[location] if location else None

    located = [replace(problem, line=line_of(problem.location)) for problem in problems]
    return sorted(located, key=lambda problem: problem.line or 0)
