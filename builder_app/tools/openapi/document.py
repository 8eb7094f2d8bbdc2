"""A description as plain data. It is a stranger's, so any part may be missing or misshapen."""

import re
from typing import Any
from urllib.parse import unquote

from builder_app.knowledge.readers.parts import Unreadable
from builder_app.knowledge.readers.plain import decoded
from builder_app.template.files import yaml_reader
from builder_app.template.problems import InvalidTemplate, Refusal
from builder_app.template.schema import Json
from builder_app.values.json_text import parse_json
from builder_app.values.wording import byte_size, truncated

MAX_BYTES = 25_000_000
MAX_HOPS = 32
"""From one reference to the next."""


class Unusable(Exception):
    """Why one operation is skipped, in a sentence."""


def parse_document(data: bytes) -> Json:
    """From JSON or YAML. Raises Refusal."""
    if len(data) > MAX_BYTES:
        raise Refusal(f"The description is larger than {byte_size(MAX_BYTES)}.")
    try:
        text = decoded(data)
    except Unreadable:
        raise Refusal(
            "The description is not UTF-8 text. Give its JSON or YAML, in UTF-8."
        ) from None
    if text.lstrip().startswith("<"):
        raise Refusal(
            "This is a web page, not a description. Use the JSON or YAML file that it shows, "
            "which is often called openapi.json."
        )
    document = _parsed(text)
    version = isinstance(document, dict) and (document.get("openapi") or document.get("swagger"))
    if not version:
        raise Refusal("This is not an OpenAPI description: it has no `openapi` version at its top.")
    if not re.match(r"[23](\.|$)", str(version)):
        raise Refusal(f"OpenAPI {str(version)[:20]} cannot be read. Versions 2 and 3 can.")
    return document


def _parsed(text: str) -> Any:
    try:
        if text.lstrip().startswith("{"):
            return parse_json(text)
        return yaml_reader.parse(text)[0]
    except InvalidTemplate as error:
        fault = error.problems[0]
        line = f" Line {fault.line}:" if fault.line else ""
        raise Refusal(f"The description cannot be read.{line} {fault.message}") from None
    except ValueError as error:
        raise Refusal(f"The description is not valid JSON: {error}.") from None


def target_of(reference: Any, document: Json) -> Json:
    """What one `$ref` points to. Nothing is ever fetched. Raises Unusable."""
    if not str(reference).startswith("#/"):
        raise Unusable(f"It refers to another file, {str(reference)[:80]}. Bundle them into one.")
    target: Any = document
    for step in unquote(reference).split("/")[1:]:
        if isinstance(target, list) and re.fullmatch("[0-9]{1,9}", step):
            target = target[int(step)] if int(step) < len(target) else None
        else:
            target = mapping(target).get(step.replace("~1", "/").replace("~0", "~"))
    if not isinstance(target, dict):
        raise Unusable(f"It refers to {reference[:80]}, which is not in the description.")
    return target


def followed(part: Any, document: Json) -> Json:
    """The part itself, or what its references lead to. Raises Unusable."""
    part = mapping(part)
    for _ in range(MAX_HOPS):
        if "$ref" not in part:
            return part
        beside = {key: value for key, value in part.items() if key != "$ref"}
        part = target_of(part["$ref"], document) | beside
    raise Unusable("Its references go round in a circle.")


def mapping(part: Any) -> Json:
    return part if isinstance(part, dict) else {}


def sequence(part: Any) -> list[Any]:
    return part if isinstance(part, list) else []


def words(part: Any, most: int) -> str:
    """Text as one plain line of at most so many characters, without its links and tags."""
    text = str(part)[: most * 4] if isinstance(part, str | int | float) else ""
    text = re.sub(r"\[([^\[\]]*)\]\([^()]*\)", r"\1", text)
    text = " ".join(re.sub(r"</?(p|a|br|code|em|strong|b|i|ul|li)\b[^<>]*>|\0", " ", text).split())
    return truncated(text, most)
