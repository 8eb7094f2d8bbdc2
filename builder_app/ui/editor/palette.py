"""The palette: every kind of node and of trigger, and the gallery's workflows as patterns."""

import reflex as rx

from builder_app.template.kinds import Kind
from builder_app.template.roles import HasPresets, Preset, StartsRun, has_role
from builder_app.template.schema import Template
from builder_app.triggers import trigger_kinds
from builder_app.triggers.base import Trigger
from builder_app.ui.graph_data import TRIGGERS, Offer, OfferPlace
from builder_app.workspace import Workspace

MOST_USED = (
    *("input", "llm", "agent", "gate", "router"),
    *("for_each", "http", "code", "transform", "output"),
)
"""The kinds on the rail. The list is fixed, so that each is always in the same place."""
FIRST_GROUPS = ["Basics", TRIGGERS, "Models", "Flow", "Tools", "Knowledge", "Memory"]
PATTERNS = "Patterns"


class Palette(rx.Component):
    library = "$/canvas/frame/Palette.tsx"
    tag = "Palette"

    offers: rx.Var[list[Offer]]


def offers_of(workspace: Workspace) -> list[Offer]:
    """In the order in which they are listed."""
    kinds = workspace.catalogue
    most_used = [_of_kind(kinds[name], "rail", "Most used") for name in MOST_USED]
    groups: dict[str, list[Offer]] = {title: [] for title in FIRST_GROUPS}
    groups[TRIGGERS] += map(_of_trigger, trigger_kinds().values())
    for kind in kinds.values():
        offer = _of_kind(kind, "patterns" if kind.group == PATTERNS else "nodes", kind.group)
        if kind.name not in MOST_USED:
            groups.setdefault(kind.group, []).append(offer)
        for name, preset in presets_of(kind).items():
            own = offer.copy()
            own.update(name=name, label=preset.label, about=_plain(preset.about))
            own.update(place="nodes", section=preset.group, words=[])
            groups.setdefault(preset.group, []).append(own)
    patterns = groups.pop(PATTERNS, [])
    patterns += [_of_workflow(name, each, workspace) for name, each in workspace.gallery().items()]
    return [*most_used, *(offer for offers in groups.values() for offer in offers), *patterns]


def presets_of(kind: type[Kind]) -> dict[str, Preset]:
    """By the names that the palette knows them by, which start with the kind's and a colon."""
    presets = kind.presets() if issubclass(kind, HasPresets) else ()
    return {f"{kind.name}:{each.group}:{each.name}": each for each in presets}


def _of_kind(kind: type[Kind], place: OfferPlace, section: str) -> Offer:
    return Offer(
        type="kind",
        name=kind.name,
        label=kind.label,
        icon=kind.icon,
        about=_plain(kind.__doc__ or ""),
        words=[*kind.search_words, kind.name],
        family=kind.group,
        place=place,
        section=section,
        canFollow=not has_role(kind, StartsRun),
    )


def _of_trigger(kind: type[Trigger]) -> Offer:
    return Offer(
        type="trigger",
        name=kind.name,
        label=kind.label,
        icon=kind.icon,
        about=_plain(kind.__doc__ or ""),
        words=[kind.name, "trigger", *kind.search_words],
        family=TRIGGERS,
        place="nodes",
        section=TRIGGERS,
        canFollow=False,
    )


def _of_workflow(name: str, template: Template, workspace: Workspace) -> Offer:
    """It has the icon of the kind that makes the pattern what it is."""
    kinds = (workspace.catalogue[node.kind] for node in template.nodes.values())
    telling = (kind.icon for kind in kinds if kind.group != "Basics" and kind.name != "llm")
    return Offer(
        type="pattern",
        name=name,
        label=template.name,
        icon=next(telling, "workflow"),
        about=_plain(template.description),
        words=[name],
        family="",
        place="patterns",
        section="Whole workflows",
        canFollow=False,
    )


def _plain(about: str) -> str:
    return about.replace("`", "").strip()
