"""The type that values have, found by looking inside them."""

from typing import Any

from builder_app.values.files import is_file, is_tagged, is_text_with_images
from builder_app.values.value_type import (
    ANY,
    FILE,
    MAX_DEPTH,
    TEXT,
    ValueType,
    choice_of,
    item_of,
    list_of,
    record_of,
)


def inferred_type(values: list[Any], declared: ValueType, depth: int = MAX_DEPTH) -> ValueType:
    """The one that they share, as far down as `depth`. A declared type is only advice, so it
    counts where the values agree with it or say nothing."""
    present = [each for each in values if each is not None]
    if not (present and depth):
        return declared
    outer, *others = set(map(_outer_type, present))
    if others:
        return ANY
    if outer.name == "record":
        names = dict.fromkeys(name for each in present for name in each)
        known = declared if declared.name == "record" else ANY
        columns = {name: [each.get(name) for each in present] for name in names}
        return record_of(
            {
                name: inferred_type(column, known.at(name) or ANY, depth - 1)
                for name, column in columns.items()
            }
        )
    if outer.name == "list":
        items = [item for each in present for item in each]
        return list_of(inferred_type(items, item_of(declared), depth - 1))
    if declared.options and not is_tagged(present[0]):
        return choice_of([*declared.options, *(v for v in present if v not in declared.options)])
    return outer


def _outer_type(value: Any) -> ValueType:
    if is_file(value):
        return FILE
    return TEXT if is_text_with_images(value) else ValueType.of(value)
