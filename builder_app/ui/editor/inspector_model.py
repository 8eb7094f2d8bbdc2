"""What the inspector shows for a card, or for the workflow when none is selected."""

from collections.abc import Collection
from dataclasses import field, replace
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any

from builder_app.dataclass import dataclass
from builder_app.engine.budget import DEFAULT_BUDGET, DEFAULT_USD
from builder_app.engine.node_kind import MODEL_SETTINGS
from builder_app.template.cascades import CASCADE
from builder_app.template.edits.fixes import fix_for
from builder_app.template.expressions.syntax import format_path
from builder_app.template.kinds import Kind, OnDemand, markers
from builder_app.template.roles import HasTools, QueriesTables, SendsSecrets, Unfinished, has_role
from builder_app.template.schema import Budget, Template, Variable, trigger_card
from builder_app.template.tools import TOOLS
from builder_app.triggers import trigger_kinds
from builder_app.triggers.check import EVENT, NOT_SET_UP
from builder_app.triggers.webhook import Webhook
from builder_app.triggers.webhook.schemes import SCHEMES
from builder_app.ui.editor.completions import completions, with_values
from builder_app.ui.editor.forms import subflows
from builder_app.ui.editor.forms.cascade_form import cascade_shape
from builder_app.ui.editor.forms.controls import Control, SettingsForm, address_of, offered_fixes
from builder_app.ui.editor.forms.shapes import SettingShape, shape_for, shape_of
from builder_app.ui.editor.forms.table_form import table_controls
from builder_app.ui.editor.forms.tools import tools_shape
from builder_app.ui.editor.forms.trigger_form import event_types, next_times, trigger_shape
from builder_app.ui.editor.shortcut_panel import ShortcutPanel, shortcut_panel
from builder_app.ui.graph_data import TRIGGERS
from builder_app.ui.widgets.text_editor import OfferedReference
from builder_app.values.value_type import TEXT
from builder_app.workspace.publishing.release_triggers import trigger_in
from builder_app.workspace.workflows.draft import Draft

_DEFAULTS = dict(DEFAULT_BUDGET) | {"usd": f"{DEFAULT_USD}, unless calls or tokens are set"}


@cache
def _workflow_shape() -> SettingShape:
    limits = {
        name: replace(limit, default=_DEFAULTS[name] or "No limit")
        for name, limit in shape_of(Budget).fields.items()
    }
    return SettingShape(
        "object",
        fields={
            "description": SettingShape(
                "line", "Description", "What it is for, and when to use it."
            ),
            "model": SettingShape("model", "Model", "For the nodes that name none."),
            "vars": SettingShape(
                "mapping",
                "Variables",
                "Any node reads one as vars.NAME. A Set variables node changes it.",
                item=replace(shape_of(Variable), label=""),
            ),
            "budget": replace(shape_of(Budget), label="Budget", fields=limits),
        },
    )


@dataclass
class Exit:
    port: str
    edge: str
    target: str


@dataclass
class Inspection:
    card: str = ""
    """The node's id, or the trigger's card."""
    node: str = ""
    trigger: str = ""
    title: str = ""
    title_address: str = ""
    label: str = ""
    icon: str = "workflow"
    family: str = ""
    about: str = ""
    successor: str = ""
    """The label of the kind that one click puts in this node's place."""
    controls: list[Control] = field(default_factory=list)
    advanced: list[Control] = field(default_factory=list)
    advanced_severity: str = ""
    """The worst severity among the problems of the advanced settings."""
    problems: list[Control] = field(default_factory=list)
    """Those that belong to no control, and the warnings of those that are folded away."""
    references: list[OfferedReference] = field(default_factory=list)
    ports: list[str] = field(default_factory=list)
    exits: list[Exit] = field(default_factory=list)
    neighbours: list[str] = field(default_factory=list)
    shortcut: ShortcutPanel = field(default_factory=ShortcutPanel)

    # The rest are a trigger's.
    event_controls: list[Control] = field(default_factory=list)
    """For the settings that read its event."""
    summary: str = ""
    instructions: str = ""
    listening_hint: str = ""
    has_address: bool = False
    secret: str = ""
    """Its name, if that is a good one."""
    lacks_secret: bool = False
    can_make_secret: bool = False
    """False if the sender chooses it."""
    firings: list[tuple[str, str]] = field(default_factory=list)
    """Its next times, each with how far off it is."""


def subject(draft: Draft, node: str | None) -> tuple[SettingShape, dict[str, Any]]:
    """The shape and the values of what a form edits."""
    if trigger := draft.template.trigger_cards().get(node or ""):
        return trigger_shape(draft, trigger), dict(draft.template.triggers[trigger].settings)
    if node is None or node not in draft.analysis.nodes:
        shape = _workflow_shape()
        return shape, draft.template.model_dump(include=set(shape.fields))
    placed = draft.analysis.nodes[node]
    kind, settings = placed.kind or Kind, dict(placed.node.settings)
    shape = shape_for(kind, settings)
    if CASCADE in kind.model_fields:
        cascade = cascade_shape(shape.fields[CASCADE], settings)
        shape = replace(shape, fields=shape.fields | {CASCADE: cascade})
    if has_role(kind, HasTools):
        tools = tools_shape(shape.fields[TOOLS], settings, draft.analysis.catalogue)
        shape = replace(shape, fields=shape.fields | {TOOLS: tools})
    return shape, settings


def inspect(draft: Draft, node: str | None, raw: Collection[str]) -> Inspection:
    shape, settings = subject(draft, node)
    if node is None:
        form = SettingsForm(None, default_model=draft.workspace.model_for(Template()))
        return Inspection(controls=form.controls(shape.fields, settings, {}))
    analysis, placed = draft.analysis, draft.analysis.nodes[node]
    kind = placed.kind or Kind
    problems = [problem for problem in draft.problems if problem.node == node]
    readable = analysis.readable(node)
    if any(isinstance(mark, OnDemand) and mark.reads_body for mark in markers(kind).values()):
        readable |= analysis.readable(node, after_body=True)
    form = SettingsForm(
        node,
        problems,
        list(map(format_path, readable)),
        raw,
        draft.workspace.model_for(draft.template),
        partial(fix_for, analysis),
    )
    if any(has_role(each, SendsSecrets) for each in (kind, *placed.tools.values())):
        readable |= {("secrets", name): TEXT for name in draft.workspace.secrets.names()}

    hidden = {"title", *(() if kind.models(settings) else MODEL_SETTINGS - settings.keys())}
    hidden |= {name for name, each in shape.fields.items() if each.widget == "shortcut"}
    order = sorted(shape.fields.keys() - hidden, key=lambda name: _rank(name, shape))
    folded = [n for n in order if n in Kind.model_fields or shape.fields[n].is_advanced]
    around = {name: settings.get(name, each.default) for name, each in shape.fields.items()}
    controls = form.controls(
        {n: shape.fields[n] for n in order if n not in folded}, settings, around
    )
    advanced = form.controls({name: shape.fields[name] for name in folded}, settings, around)
    for control in (each for each in controls if each.widget == "workflow"):
        control.widget, control.link = "select", subflows.address(draft, node)
        control.option_labels = subflows.choices(draft)
        control.options = list(dict.fromkeys([control.value, *control.option_labels]))
    if has_role(kind, QueriesTables):
        controls, advanced = table_controls(draft, node, raw, controls, advanced)
    # A folded warning is shown at the top too, since its cause may be a change of model.
    folded_errors = (control for control in advanced if control.severity == "error")
    shown = " ".join(control.problem for control in (*controls, *folded_errors))
    graph = analysis.nodes[placed.container].node if placed.container else draft.template
    successor = (
        kind.successor(settings, analysis.catalogue) if issubclass(kind, Unfinished) else None
    )
    return Inspection(
        card=node,
        node=node,
        title=str(settings.get("title") or ""),
        title_address=address_of(node, ("title",)),
        label=placed.kind.label if placed.kind else placed.node.kind,
        icon=placed.kind.icon if placed.kind else "circle-help",
        family=placed.kind.group if placed.kind else "",
        about=(kind.__doc__ or "").replace("`", "") if placed.kind else "",
        successor=analysis.catalogue[successor.kind].label if successor else "",
        controls=controls,
        advanced=advanced,
        advanced_severity=min((each.severity for each in advanced if each.problem), default=""),
        problems=_unshown(form, shown),
        references=completions(draft, node, readable),
        ports=list(analysis.ports(node)),
        exits=[Exit(e.port, e.id, e.target) for e in graph.edges if e.source == node],
        neighbours=list(graph.nodes),
        shortcut=shortcut_panel(draft, node),
    )


def inspect_trigger(draft: Draft, id: str, raw: Collection[str], event: Any) -> Inspection:
    """`event` is the one that it caught last, if any."""
    card, spec = trigger_card(id), draft.template.triggers[id]
    shape, settings = subject(draft, card)
    kind, readable = trigger_kinds().get(spec.kind), event_types(draft, id, event)
    problems = [problem for problem in draft.problems if problem.trigger == id]
    references = list(map(format_path, readable))
    form = SettingsForm(card, problems, references, raw, fix_for=partial(fix_for, draft.analysis))
    fields = {name: each for name, each in shape.fields.items() if name != "title"}
    around = {name: settings.get(name, each.default) for name, each in fields.items()}
    folded = [name for name, each in fields.items() if each.is_advanced]
    reading = [name for name in fields if name in ("inputs", "when")]
    own = [name for name in fields if name not in (*folded, *reading)]
    controls, event_controls, advanced = (
        form.controls({name: fields[name] for name in names}, settings, around)
        for names in (own, reading, folded)
    )
    shown = " ".join(each.problem for each in (*controls, *event_controls, *advanced))
    trigger = trigger_in(draft.template, id)
    inspection = Inspection(
        card=card,
        trigger=id,
        title=str(settings.get("title") or ""),
        title_address=address_of(card, ("title",)),
        label=kind.label if kind else spec.kind,
        icon=kind.icon if kind else "circle-help",
        family=TRIGGERS,
        about=(kind.__doc__ or "").replace("`", "") if kind else "",
        controls=controls,
        advanced=advanced,
        advanced_severity=min((each.severity for each in advanced if each.problem), default=""),
        problems=_unshown(form, shown),
        references=with_values(readable, {EVENT: event} if event else {}),
        event_controls=event_controls,
        summary=kind.summary(settings) if kind else "",
        instructions=kind.instructions(settings) if kind else "",
        listening_hint=kind.listening_hint(settings) if kind else "",
        has_address=kind is Webhook,
        firings=next_times(trigger, datetime.now(UTC)) if trigger else [],
    )
    faults = {each.code for each in problems if each.setting == "secret"}
    if isinstance(trigger, Webhook) and faults <= {NOT_SET_UP}:
        inspection.secret, inspection.lacks_secret = trigger.secret, bool(faults)
        inspection.can_make_secret = not SCHEMES[trigger.scheme].gives_secret
    return inspection


def _unshown(form: SettingsForm, shown: str) -> list[Control]:
    return [
        Control("", "", problem=p.text, severity=p.severity, fixes=offered_fixes([p], form.fix_for))
        for p in form.problems
        if p.message not in shown
    ]


def _rank(name: str, shape: SettingShape) -> tuple[int, int]:
    """The model and its cascade, a kind's own settings, its model's, then every node's."""
    is_model = name in ("model", CASCADE)
    tier = 2 if name in Kind.model_fields else -1 if is_model else name in MODEL_SETTINGS
    return tier, list(shape.fields).index(name)
