"""Turns a file into a template. Importing runs nothing.

To read another product's files, add a module here with the two functions of `Converter`, and list
it in `CONVERTERS`. The Import button and dropping a file then take them too.
"""

from typing import Any, Protocol

from builder_app.template import yaml_text
from builder_app.template.files import Source, decode, read_text
from builder_app.template.schema import Template


class Converter(Protocol):
    def recognises(self, document: Any, /) -> bool:
        """Given the parsed YAML or JSON, which may have any shape."""
        ...

    def convert(self, document: Any, /) -> Template:
        """Says in sticky notes what it could not carry over, or raises Refusal."""
        ...


CONVERTERS: tuple[Converter, ...] = ()


def read(data: bytes) -> Source:
    text = decode(data)
    if CONVERTERS:
        document, _ = yaml_text.parse(text)
        for converter in CONVERTERS:
            if converter.recognises(document):
                return Source(converter.convert(document))
    source = read_text(text)
    return Source(source.template) if yaml_text.is_json(text) else source
