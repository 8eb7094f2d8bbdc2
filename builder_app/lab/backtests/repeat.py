"""Starts the run that repeats a past run: on the draft, or as a control on its own template."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

from pydantic_core import to_json

from builder_app.dataclass import dataclass
from builder_app.engine.compiler import Plan, compile_template
from builder_app.lab.backtests.draft_edit import DraftEdit
from builder_app.lab.backtests.memory_use import recalls_after, recalls_reached
from builder_app.lab.backtests.recording import (
    recording_of,
    results_by_fingerprint,
    writes_to_variables,
)
from builder_app.lab.experiments.design import Variant
from builder_app.lab.experiments.variants import analysis_of
from builder_app.off_loop import calls_database
from builder_app.records.runs import LAB
from builder_app.template.analysis.overview import Analysis
from builder_app.template.inputs import fields_of
from builder_app.template.schema import Budget
from builder_app.template.subflows import WithWorkflows, with_snapshot
from builder_app.trace.events import Result, Reuse
from builder_app.trace.payloads import Trial
from builder_app.trace.reuse import results_of
from builder_app.trace.run import Run
from builder_app.trace.step import Step
from builder_app.workspace import Workspace
from builder_app.workspace.many_files import with_left_out
from builder_app.workspace.runs.renames import Renames
from builder_app.workspace.runs.start_options import Isolation, Prepared, Requester, Skipping


@dataclass(frozen=True)
class DraftFor:
    """The draft as it repeats the runs of one version: with the ids that its nodes had then."""

    renames: Renames
    edit: DraftEdit
    plan: Plan

    def stand_ins(self, by_new_key: Mapping[str, Result]) -> dict[str, Result]:
        old_keys = {new.key: old.key for old, new in self.renames.writers}
        return {old_keys.get(key, key): each for key, each in by_new_key.items()}


class DraftEdits:
    """A draft's edit from each past run, worked out once for all runs of one version."""

    def __init__(self, workspace: Workspace, draft: Variant) -> None:
        self._workspace, self._draft = workspace, draft
        self._known: dict[bytes, DraftFor] = {}

    def since(self, past: Run) -> DraftFor:
        key = to_json([past.document, past.workflow_documents, past.model])
        if key not in self._known:
            catalogue = with_snapshot(self._workspace.catalogue, past.workflows)
            then = Analysis(past.template, catalogue)
            now = (renames := Renames(past, self._now)).undone
            edit = DraftEdit(then, past.model, now, self._model_for(past))
            plan = compile_template(
                now.template, WithWorkflows(self._workspace.catalogue, now.workflow)
            )
            self._known[key] = DraftFor(renames, edit, plan)
        return self._known[key]

    @cached_property
    def _now(self) -> Analysis:
        return analysis_of(self._workspace, self._draft)

    def _model_for(self, past: Run) -> str:
        """A new default in Settings is no part of the edit, so the run keeps its own."""
        is_same = not self._draft.model and self._draft.template.model == past.template.model
        return past.model if is_same else self._draft.default_model


@dataclass(frozen=True)
class Repeat:
    past: Run
    plan: Plan
    model: str
    is_model_imposed: bool
    inputs: dict[str, Any]
    skipping: Skipping

    @classmethod
    def on_draft(cls, past: Run, draft: Variant, plan: Plan, edit: DraftEdit) -> "Repeat":
        failed = (step for step in past.steps.values() if step.status == "failed")
        retried = (step.id for step in failed if edit.is_tried_otherwise(step.node))
        again = _with_containers(past, [*retried, *recalls_reached(past, edit)])
        # A step that runs again may give another result, which the templates alone do not show.
        whole = () if again else edit.untouched
        kept = [s for s in past.steps.values() if s.port and not s.parent and s.node in whole]
        reuse = Reuse(
            steps=results_of(past, kept),
            nodes={id: pin for id, pin in past.reuse.nodes.items() if id not in edit.edited},
            if_unchanged=results_by_fingerprint(past, again | _with_insides(past, kept)),
            writes=writes_to_variables(past, {step.id for step in kept}),
        )
        is_imposed = bool(draft.model) or (past.is_model_imposed and edit.model == past.model)
        skipping = Skipping(reuse, recording=recording_of(past))
        return cls(past, plan, edit.model, is_imposed, _inputs(past, plan, edit), skipping)

    @classmethod
    def as_control(cls, past: Run, plan: Plan, on_draft: Run) -> "Repeat":
        """Asks the unedited steps again wherever the draft's run asked a model."""
        paid = [id for id, step in on_draft.steps.items() if step.usage.calls and id in past.steps]
        recalls = recalls_after(past, past.steps.values() if paid else ())
        results = results_by_fingerprint(past, _with_containers(past, [*paid, *recalls]))
        reuse = Reuse(nodes=past.reuse.nodes, if_unchanged=results)
        skipping = Skipping(reuse, recording=recording_of(past, set(paid)))
        inputs = with_left_out(past.inputs, past.left_out, plan.fields)
        return cls(past, plan, past.model, past.is_model_imposed, inputs, skipping)

    @calls_database
    async def start(
        self,
        workspace: Workspace,
        workflow: str | None,
        rehearsal: dict[str, Result] | None,
        id: str,
        budget: Budget,
    ) -> None:
        past = self.past
        await workspace.runs.start(
            Prepared(self.plan, self.model),
            self.inputs,
            model=self.model if self.is_model_imposed else None,
            budget=budget,
            workflow=workflow,
            requester=Requester(LAB, run_id=id, chat=past.chat, user=past.caller or None),
            skipping=self.skipping,
            isolation=Isolation(past.scratch_from or past.started, rehearsal, Trial()),
        )


def _inputs(past: Run, plan: Plan, edit: DraftEdit) -> dict[str, Any]:
    """A value that was its field's default is left to the draft's, which may have been edited."""
    then = fields_of(past.template, edit.then.catalogue)
    return {
        name: value
        for name, value in with_left_out(past.inputs, past.left_out, plan.fields).items()
        if name not in then or plan.fields[name].is_required or value != then[name].default
    }


def _with_containers(run: Run, ids: Collection[str]) -> set[str]:
    return {each.id for id in ids for each in run.with_containers(run.steps[id])}


def _with_insides(run: Run, outermost: Collection[Step]) -> set[str]:
    found = {step.id for step in outermost}
    for step in run.steps.values():
        if step.parent in found:
            found.add(step.id)
    return found
