"""A whole template run inside one step: a saved workflow, or a graph that a model wrote."""

from collections.abc import Mapping
from typing import Any

from builder_app.engine.compiler import Plan
from builder_app.engine.errors import StepError
from builder_app.engine.frame import Frame, Nesting
from builder_app.engine.recorder import Recorder
from builder_app.template.inputs import as_inputs, resolve_inputs
from builder_app.template.problems import Refusal
from builder_app.template.schema import Template
from builder_app.template.subflows import MAX_DEPTH
from builder_app.trace.events import TemplateEntered
from builder_app.trace.step import Step


def enter(
    recorder: Recorder,
    step: Step,
    around: Frame,
    template: Template,
    inputs: Mapping[str, Any],
    drawn: list[str] | None = None,
) -> tuple[Plan, Frame]:
    """Records what is about to run in the step. Its nodes can read nothing outside it."""
    outer = around.nesting
    depth = outer.depth + 1 if outer else 1
    if depth > MAX_DEPTH:
        raise StepError(f"Workflows nest at most {MAX_DEPTH} deep.")
    given = recorder.files.images.restored(dict(inputs))
    try:
        plan = recorder.plan.inner(template)
        for name, field in plan.fields.items():
            if field.has_sample and given.get(name) is None:
                raise Refusal(f"The input '{name}' needs a file. Its sample is not used here.")
        resolved = resolve_inputs(plan.fields, as_inputs(plan.fields, given))
    except Refusal as refusal:
        raise StepError(f"The workflow {template.name} cannot run. {refusal}") from None
    document = template.to_document()
    if not step.inner or (step.inner.document, step.inner.inputs) != (document, resolved):
        recorder.emit(
            TemplateEntered(step=step.id, template=document, inputs=resolved, drawn=drawn)
        )
    assert step.inner
    own_model = None if recorder.run.is_model_imposed else template.model
    nesting = Nesting(step.inner, own_model or (outer and outer.model), depth)
    return plan, Frame(plan.root, opened_by=[step.id], nesting=nesting)
