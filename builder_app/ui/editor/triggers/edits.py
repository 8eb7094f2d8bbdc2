"""What the gestures do to a trigger's card. To the edit operations, a trigger is a setting."""

import re
from collections.abc import Collection, Iterator, Mapping

from builder_app.nodes.base.needs_setup import Setup
from builder_app.template.analysis.overview import Analysis
from builder_app.template.edits.operations import AddNode, Edit, SetSetting, UnsetSetting
from builder_app.template.names import unused_name
from builder_app.template.problems import Refusal
from builder_app.template.roles import StartsRun
from builder_app.template.schema import Node, Position, Template, trigger_card
from builder_app.triggers import trigger_kinds
from builder_app.triggers.webhook import Webhook
from builder_app.ui.editor.rewiring import edited


def add_trigger(
    analysis: Analysis, name: str, at: Position | None, setup: Setup
) -> tuple[Template, str]:
    """The template with a new trigger of that kind, and its card."""
    if not (kind := trigger_kinds().get(name)):
        raise Refusal(f"There is no trigger '{name}'.")
    id = unused_name(name, analysis.template.triggers)
    settings = {"kind": name, **kind.starter()}
    if kind is Webhook:
        settings["secret"] = _new_secret_name(analysis.template, setup.secret_names())
    if kind.connection_tool and len(suitable := setup.connections_with(kind.connection_tool)) == 1:
        (settings["connection"],) = suitable
    edits: list[Edit] = [SetSetting(node=None, path=("triggers", id), value=settings)]
    if not analysis.with_role(StartsRun):
        start = Node.model_validate({"kind": "input", "fields": kind.starter_fields})
        edits.append(AddNode(id=unused_name("input", analysis.nodes), node=start))
    card = trigger_card(id)
    return placed(edited(analysis, edits).template, {card: at} if at else {}), card


def _new_secret_name(template: Template, secrets: Collection[str]) -> str:
    """One that nothing has, or another webhook's sender could start runs with this one."""
    named = {str(spec.settings.get("secret")) for spec in template.triggers.values()}
    words = re.findall("[A-Z][A-Z0-9]*", template.name.upper()[:40])
    return unused_name("_".join([*words[:3], "HOOK"]), {*secrets, *named})


def placed(template: Template, positions: Mapping[str, Position]) -> Template:
    return template.model_copy(update={"layout": template.layout | dict(positions)})


def removals(template: Template, cards: Collection[str]) -> Iterator[Edit]:
    for card, id in template.trigger_cards().items():
        if card in cards:
            yield UnsetSetting(node=None, path=("triggers", id))
