"""The examples that a file carries for its shortcuts, in a block of their own at its end.

They are users' text, so they are no part of the template. Reading a file takes the block off, and
whatever stores the template or its text holds only their id.
"""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue, model_validator

from builder_app.template.schema import Frozen, Location

KEY = "shortcut_examples"
MAX_EXAMPLES = 2_500
MAX_TEXT_LENGTH = 2_000
MAX_DELETED_RUNS = 10_000

EmbeddingModel = Literal["local", "local/multilingual"]
Id = Annotated[str, Field(pattern=r"^[0-9A-Za-z]{1,64}$")]
DeletedRuns = Annotated[list[Id], Field(max_length=MAX_DELETED_RUNS)]

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|$)")
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class ShortcutExample(Frozen):
    run: Id
    text: str = Field(max_length=MAX_TEXT_LENGTH)
    answer: JsonValue
    is_correction: bool = False
    """A person gave the answer."""
    is_kept_apart: bool = False
    """It is not fitted, so it counts only for this very text."""
    is_unsteady: bool = False
    """The model wavered on this very text, or it was rated bad, so it is always passed on."""


class ExampleSet(Frozen):
    """What one shortcut has learnt."""

    embedding_model: EmbeddingModel
    varying: list[int]
    """The places, among the values that the node reads, of those that make up the text."""
    fixed: str
    """A digest of the other values, which were the same in every run."""
    size: int = Field(ge=1, le=MAX_EXAMPLES)
    """How many examples it had when it was learnt."""
    deleted: list[Id] = Field(default=[], max_length=MAX_EXAMPLES)
    """The runs whose examples have gone since."""
    also_deleted: DeletedRuns = []
    """Other runs that a person deleted. Whoever reads the file may have older sets with them."""
    examples: list[ShortcutExample] = Field(default=[], max_length=MAX_EXAMPLES)

    @model_validator(mode="after")
    def _is_within_its_size(self) -> "ExampleSet":
        if len(self.examples) + len(self.deleted) > self.size:
            raise ValueError(
                f"It has more examples, with those deleted, than its size, {self.size}."
            )
        return self


class CarriedExamples(Frozen):
    shortcut_examples: dict[Id, ExampleSet] = {}
    """What the file's shortcuts have learnt from real runs, by the id that each names."""


def block_of(sets: Mapping[str, ExampleSet]) -> str:
    """An example on each line, as JSON, which is far quicker to write than YAML's own styles."""
    lines = [f"{KEY}:  # Texts from real runs. Share them as you would those runs."]
    for id, each in sets.items():
        about = each.model_dump(exclude={"examples"}, exclude_defaults=True)
        lines += [f"  {_json(id)}:", *(f"    {k}: {_json(v)}" for k, v in about.items())]
        lines += ["    examples:"] * bool(each.examples)
        lines += (f"      - {_json(e.model_dump(exclude_defaults=True))}" for e in each.examples)
    return "\n".join([*lines, ""])


def without_block(text: str, lines: Mapping[Location, int]) -> str:
    """Cuts from the block's first line to the next key of the file."""
    first, rows = lines[KEY,], _LINE.findall(text)
    later = (line for place, line in lines.items() if len(place) == 1 and line > first)
    return "".join([*rows[: first - 1], *rows[min(later, default=len(rows) + 1) - 1 :]])


def _json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()
    return _NOT_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
