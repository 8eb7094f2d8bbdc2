"""Makes a variant the draft of its experiment's workflow. Only a person ever asks for this."""

from contextlib import suppress

from builder_app.lab.experiments.design import Variant
from builder_app.lab.experiments.experiment import Experiment
from builder_app.records.errors import NotFound
from builder_app.template.schema import Template


def as_tried(variant: Variant) -> Template:
    return variant.template.model_copy(update={"model": variant.model or variant.template.model})


def adopt(experiment: Experiment, variant: Variant) -> str:
    """Gives the workflow's id: a new one's, if the experiment has none."""
    workspace = experiment.workspace
    with suppress(NotFound):
        if experiment.workflow:
            reason = f"Before adopting {variant.name}"
            draft = workspace.workflows.replace_draft(
                experiment.workflow, as_tried(variant), reason
            )
            workspace.workflows.keep_as_version(draft, f"Adopted {variant.name}")
            return draft.id
    return workspace.workflows.create(as_tried(variant)).id
