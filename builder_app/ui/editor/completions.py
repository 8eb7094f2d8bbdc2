"""The references that the prompt editor offers at a node, each with its last value."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from builder_app.template.analysis.reads import defaults, overlaid
from builder_app.template.expressions.expression import MISSING, Values, look_up
from builder_app.template.expressions.syntax import Path
from builder_app.ui.widgets.text_editor import OfferedReference, offered_reference
from builder_app.values.json_text import to_text
from builder_app.values.value_type import ValueType
from builder_app.values.wording import truncated
from builder_app.workspace.step_tests.pins import pinned_values
from builder_app.workspace.step_tests.service import given_in
from builder_app.workspace.workflows.draft import Draft

LAST_CHARACTERS = 80
MAX_KEYS = 20


def completions(
    draft: Draft, node: str, readable: Mapping[Path, ValueType]
) -> list[OfferedReference]:
    """With the keys that only a run can tell: those of an untyped value, or of untyped outputs."""
    analysis, (values, outdated) = draft.analysis, last_values(draft, node)
    types: dict[Path, ValueType] = {}
    for path, type in readable.items():
        types[path] = type
        types |= {} if type.fields else _keys_seen(path, values)
    for id in (id for id in values if id in analysis.nodes and analysis.outputs(id) is None):
        types |= _keys_seen((id,), values)
    offered = {
        path: _completion(path, type, look_up(path, values), is_outdated=path[0] in outdated)
        for path, type in types.items()
    }
    for path in types.keys() - readable.keys():
        offered[path]["isClosed"] = False  # The next run may give a value of another type.
    return list(offered.values())


def with_values(types: Mapping[Path, ValueType], values: Values) -> list[OfferedReference]:
    """For values that come from outside, whose next may have other keys."""
    return [
        {**_completion(path, type, look_up(path, values), is_outdated=False), "isClosed": False}
        for path, type in types.items()
    ]


def last_values(draft: Draft, node: str) -> tuple[Values, set[str]]:
    """What it could read in the last run, under the pins, and which nodes' are out of date."""
    space, analysis = draft.workspace, draft.analysis
    run = space.step_tests.last_for(draft.id, analysis, node)
    values = overlaid(defaults(analysis), given_in(run, analysis, node) if run else {})
    pinned = pinned_values(analysis, node, space.pins.results(draft.id))
    return values | pinned, set(draft.outdated_in(run) if run else ()) - pinned.keys()


def _keys_seen(holder: Path, values: Values) -> dict[Path, ValueType]:
    value = look_up(holder, values)
    keys = filter(str.isidentifier, value if isinstance(value, dict) else ())
    return {(*holder, key): ValueType.of(value[key]) for key in islice(keys, MAX_KEYS)}


def _completion(path: Path, type: ValueType, value: Any, *, is_outdated: bool) -> OfferedReference:
    offered = offered_reference(path, type)
    if value is not MISSING:
        offered["last"] = in_brief(value)
        if is_outdated:
            offered["isOutdated"] = True
    return offered


def in_brief(value: Any) -> str:
    words = " ".join(to_text(value)[: LAST_CHARACTERS * 2].split())
    return truncated(words, LAST_CHARACTERS) or "(empty)"
