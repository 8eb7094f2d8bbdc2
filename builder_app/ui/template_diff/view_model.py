"""A diff of two templates, in the words and pieces that are shown."""

import json
from collections.abc import Iterable
from dataclasses import field, replace
from typing import Any

from builder_app.dataclass import dataclass
from builder_app.template.analysis.overview import Analysis
from builder_app.template.cascades import CASCADE
from builder_app.template.edits.diff import EdgeChange, SettingChange, diff
from builder_app.template.kinds import Catalogue
from builder_app.template.schema import NEXT, Template
from builder_app.template.shortcuts import SHORTCUT, shortcut_of
from builder_app.trace.comparing.word_diff import word_diff
from builder_app.ui.graph_data import (
    Picture,
    empty_picture,
)
from builder_app.ui.template_diff.graph_data import joint_picture
from builder_app.values.wording import rate

MAX_ENTRIES = 200
CONTEXT = 120
"""How many unchanged characters are shown on each side of a change."""


@dataclass
class Words:
    change_type: str
    text: str


@dataclass
class SettingDiff:
    name: str
    words: list[Words]


@dataclass
class DiffEntry:
    node: str
    """Empty unless it is about one."""
    icon: str
    title: str
    change_type: str
    settings: list[SettingDiff]


@dataclass
class DiffView:
    picture: Picture = field(default_factory=empty_picture)
    listed: list[DiffEntry] = field(default_factory=list)
    unlisted: int = 0


def changes(before: Template, after: Template, catalogue: Catalogue) -> DiffView:
    found = diff(before, after)
    picture = joint_picture(Analysis(before, catalogue), Analysis(after, catalogue), found)
    cards = {node["id"]: node for node in picture["nodes"]}
    entries = [
        DiffEntry(node.id, card["icon"], card["title"], node.type, setting_diffs(node.settings))
        for node in found.nodes
        for card in [cards[node.id]]
    ]
    titles = {id: card["title"] for id, card in cards.items()}
    entries += [_edge(change, titles) for change in found.edges]
    if found.settings:
        entries.insert(
            0, DiffEntry("", "workflow", "Workflow", "changed", setting_diffs(found.settings))
        )
    return DiffView(picture, entries[:MAX_ENTRIES], len(entries[MAX_ENTRIES:]))


def _edge(change: EdgeChange, titles: dict[str, str]) -> DiffEntry:
    edge = change.edge
    source, target = (titles.get(id, id) for id in (edge.source, edge.target))
    port = "" if edge.port == NEXT else f" ({edge.port})"
    icon = "repeat" if edge.closes_loop else "spline"
    return DiffEntry(
        "", icon, f"{source}{port} → {target}", change.type, setting_diffs(change.settings)
    )


def setting_diffs(found: Iterable[SettingChange], context: int = CONTEXT) -> list[SettingDiff]:
    changes = map(_without_learnt_data, found)
    return [SettingDiff(".".join(map(str, each.path)), _words(each, context)) for each in changes]


def _without_learnt_data(change: SettingChange) -> SettingChange:
    """A cascade's thousands of numbers and a shortcut's digests tell a reader nothing."""

    def brief(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if "weights" in value:
            return f"learnt from {value.get('cases')} cases"
        return {key: brief(each) for key, each in value.items()}

    if change.path in ((SHORTCUT, "examples"), (SHORTCUT, "learnt_for")):
        return replace(change, before=None, after="learnt again")
    if change.path[:1] != (CASCADE,):
        return change
    if change.path[-1] == "weights":
        return replace(change, before=None, after="learnt again")
    return replace(change, before=brief(change.before), after=brief(change.after))


def _words(change: SettingChange, context: int) -> list[Words]:
    """Of a long unchanged passage, only what is next to a change is kept."""
    spell = _shortcut_in_words if change.path == (SHORTCUT,) else _spelled
    pieces = word_diff(spell(change.before), spell(change.after))
    words = [Words(*piece) for piece in pieces]
    for place, each in enumerate(words):
        if each.change_type == "same" and len(each.text) > 2 * context:
            head = each.text[:context].rsplit(" ", 1)[0] if place else ""
            tail = each.text[-context:].split(" ", 1)[-1] if place < len(words) - 1 else ""
            each.text = f"{head}{' ' if head else ''}…{' ' if tail else ''}{tail}"
    return words


def _shortcut_in_words(value: Any) -> str:
    if not (shortcut := shortcut_of({SHORTCUT: value})):
        return _spelled(value)
    return (
        f"Answers the sure cases as {shortcut.model} did. At most {rate(shortcut.allowed_loss)} "
        f"of results change, and {rate(shortcut.audit)} of the sure ones are audited."
    )


def _spelled(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
