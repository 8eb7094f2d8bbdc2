"""Forks: a new run that goes on from one step of an old one, with something changed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from builder_app.template.analysis import Analysis, Placed
from builder_app.template.check import check
from builder_app.template.edits import Edit, SetSetting, UnsetSetting, apply_edits
from builder_app.template.kinds import Catalogue, Kind
from builder_app.template.problems import InvalidTemplate, Refusal, did_you_mean
from builder_app.template.schema import Budget, Node, Template
from builder_app.trace.events import ForkPoint, Result, Reuse, Source
from builder_app.trace.reuse import results_of
from builder_app.trace.run import Run, Step
from builder_app.workspace.changeable import changeable_settings, read_output
from builder_app.workspace.dependents import dependents, with_containers
from builder_app.workspace.runs import Runs

EDITED = "Its node has been edited, but its old result is reused. Fork from it to run it again."


@dataclass(frozen=True)
class Change:
    """What is different in a fork. With nothing, the step is simply tried again."""

    template: Template | None = None
    settings: Mapping[str, str] = field(default_factory=dict)
    """Of the step's node, such as its prompt or model. An empty one is removed."""
    output: Mapping[str, str] | None = None
    """As typed, and laid over the step's own. With this or a port, the step itself does not run."""
    port: str | None = None

    @property
    def gives_result(self) -> bool:
        return self.output is not None or self.port is not None


class Fork:
    """A fork that is worked out but not started. Raises Refusal if there can be none."""

    def __init__(self, run: Run, step: str, change: Change, catalogue: Catalogue) -> None:
        self.original, self.step, self._change = run, forkable_step(run, step), change
        self._before = Analysis(run.template, catalogue)
        base = Analysis(change.template, catalogue) if change.template else self._before
        if self.step.node not in base.nodes:
            raise Refusal(
                f"That template has no node '{self.step.node}'. Fork from a step that it still has."
            )
        if change.gives_result and change.settings:
            raise Refusal("A step whose output is given does not run, so change only one of them.")
        edits = [_setting(base.nodes[self.step.node], *each) for each in change.settings.items()]
        self.template = apply_edits(base.template, edits, catalogue) if edits else base.template
        self._after = Analysis(self.template, catalogue)
        problems = check(self._after)
        if any(problem.severity == "error" for problem in problems):
            raise InvalidTemplate(problems)
        self.edited = self._edited_nodes()
        self.kept = self._kept_steps()

    async def start(self, runs: Runs, *, budget: Budget | None = None, origin: str = "api") -> str:
        """Gives the new run's id, and leaves it running."""
        run, template = self.original, self.template
        # What was given when the run started still holds, unless the template now says otherwise.
        limits = run.budget if template.budget == run.template.budget else Budget()
        (start,) = self._after.with_role("start")
        fields = self._after.outputs(start.id) or {}
        return await runs.start(
            template,
            {name: value for name, value in run.inputs.items() if name in fields},
            model=run.model if template.model == run.template.model else None,
            budget=limits.overridden_by(budget or Budget()),
            workflow=runs.summary(run.id).workflow,
            origin=origin,
            reuse=self.reuse(),
            forked_from=ForkPoint(run=run.id, step=self.step.id, changed=self._changed()),
        )

    def reuse(self) -> Reuse:
        results = results_of(self.original, self.kept)
        for step in self.kept:
            if step.id in results and step.node in self.edited:
                results[step.id].warnings.append(EDITED)
        if self._change.gives_result:
            results[self.step.id] = self._given_result()
        # A node that was pinned, perhaps because it sends mail, must not suddenly run.
        pins = self.original.reuse.nodes
        rerun = {step.node for step in with_containers(self.original, self.step)}
        return Reuse(steps=results, nodes={id: pins[id] for id in pins.keys() - rerun})

    def _kept_steps(self) -> list[Step]:
        """What depended on the step then is as stale as what depends on it now."""
        run = self.original
        again = dependents(run, self.step, self._before) | dependents(run, self.step, self._after)
        # The input node is free, and if it was edited may have fields that its old result lacks.
        fresh = {placed.id for placed in self._after.with_role("start")} & self.edited
        return [
            step
            for step in run.steps.values()
            if step.port and not step.part and step.id not in again
            if step.node in self._after.nodes and step.node not in fresh
        ]

    def _edited_nodes(self) -> set[str]:
        before, is_new_model = (
            self._before.nodes,
            self.template.model != self._before.template.model,
        )
        return {
            id
            for id, placed in self._after.nodes.items()
            if id not in before
            or _substance(placed.node) != _substance(before[id].node)
            or (is_new_model and placed.kind and None in placed.kind.models(placed.node.settings))
        }

    def _given_result(self) -> Result:
        step, placed = self.step, self._after.nodes[self.step.node]
        ports = (placed.kind or Kind).ports(placed.node.settings)
        if (port := self._change.port) is not None and port not in ports:
            raise Refusal(f"{step.id} cannot leave by '{port}'. {did_you_mean(port, ports)}")
        own = step.instead_of or step.port
        if port is None and own not in ports and len(ports) > 1:
            raise Refusal(f"{step.id} chose no way out, so give its port: {', '.join(ports)}.")
        return Result(
            output=read_output(step, placed, self._change.output or {}),
            port=port or (own if own in ports else None),
            source=Source(kind="edit", run=self.original.id, step=step.id),
        )

    def _changed(self) -> list[tuple[str, str]]:
        """A fork of a fork has the changes of both, unless it takes another template."""
        earlier = None if self._change.template else self.original.forked_from
        own = [(self.step.node, name) for name in self._change.settings]
        return list(dict.fromkeys([*(earlier.changed if earlier else ()), *own]))


def forkable_step(run: Run, id: str) -> Step:
    if not (step := run.steps.get(id)):
        ran = [each for each in run.steps.values() if each.status != "skipped" and not each.part]
        if of_node := [each.id for each in ran if each.node == id]:
            listed = ", ".join(of_node[:5]) + (", ..." if of_node[5:] else ".")
            raise Refusal(f"'{id}' is a node. Give one of its steps: {listed}")
        hint = did_you_mean(id, [each.id for each in ran])
        raise Refusal(f"Run {run.id} has no step '{id}'. {hint}".strip())
    if step.status == "skipped":
        raise Refusal(f"{id} was skipped. Fork from the step that went another way.")
    if step.part:
        raise Refusal(f"{id} is only a part of a step. Fork from {step.id.rpartition('/')[0]}.")
    return step


def edits_to_keep(fork: Run, draft: Template) -> list[Edit]:
    """What would give a draft the prompts and models that were changed to make a fork."""
    tried, drafted = ({id: node for id, node, _ in each.walk()} for each in (fork.template, draft))
    return [
        _edit(id, name, tried[id].settings.get(name))
        for id, name in (fork.forked_from.changed if fork.forked_from else ())
        if id in drafted and drafted[id].kind == tried[id].kind
        if drafted[id].settings.get(name) != tried[id].settings.get(name)
    ]


def _setting(placed: Placed, name: str, text: str) -> Edit:
    if name not in (changeable := changeable_settings(placed.kind or Kind)):
        hint = f"It has: {', '.join(changeable)}." if changeable else "Change its output instead."
        raise Refusal(f"The node '{placed.id}' has no {name} to change. {hint}")
    return _edit(placed.id, name, text if text.strip() else None)


def _edit(node: str, name: str, value: Any) -> Edit:
    if value is None:
        return UnsetSetting(node=node, path=(name,))
    return SetSetting(node=node, path=(name,), value=value)


def _substance(node: Node) -> object:
    """What decides a node's result: its title or its timeout does not."""
    settings = {name: each for name, each in node.settings.items() if name not in Kind.model_fields}
    inside = {id: _substance(inner) for id, inner in node.nodes.items()}
    return node.kind, settings, inside, set(node.edges)
