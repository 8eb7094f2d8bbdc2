"""One press of Run: the draft as it then was, and all that is needed before it can start."""

from typing import Any

from builder_app import workspace
from builder_app.engine.plan import compile_template
from builder_app.models.providers import KnownProvider, offered
from builder_app.template.problems import InvalidTemplate
from builder_app.template.schema import Template
from builder_app.trace.events import RunStarted


class Launch:
    def __init__(self, workflow_id: str) -> None:
        """Raises InvalidTemplate if the draft has errors."""
        self._space = workspace.current()
        self.workflow_id = workflow_id
        self.template = self._space.workflows.get(workflow_id).template
        self.plan = compile_template(self.template, self._space.catalogue)
        self.inputs: dict[str, Any] = {}
        self.model: str | None = None

    def warm_up(self) -> None:
        """Uses the time in which a person fills in the inputs."""
        if self.plan.models(self._space.model_for(self.template)):
            self._space.models.warm_up()

    async def last_inputs(self) -> dict[str, Any]:
        """Those of the last run, but for fields that have been edited since."""
        runs = self._space.runs
        for summary in runs.list(workflow=self.workflow_id, limit=1, step_tests=False):
            async for _, event in runs.events(summary.id):
                assert isinstance(event, RunStarted)
                return self._still_fitting(event)
        return {}

    def _still_fitting(self, last: RunStarted) -> dict[str, Any]:
        try:
            then = compile_template(Template.model_validate(last.template), self._space.catalogue)
        except InvalidTemplate:
            return {}  # A kind that it used is no longer installed.
        same = (name for name, field in self.plan.fields.items() if then.fields.get(name) == field)
        return {name: last.inputs[name] for name in same}

    def missing_models(self, default: str | None = None) -> list[str]:
        """The local models that it may call and that are not on disk."""
        models = self.plan.models(self._space.model_for(self.template, default or self.model))
        return sorted(model for model in models if not self._space.models.local.is_ready(model))

    def alternatives(self) -> list[KnownProvider]:
        """The providers with a key in the environment that would spare the download."""
        return [each for each in offered() if not self.missing_models(each.example_model)]

    def adopt(self, provider: KnownProvider) -> None:
        settings = self._space.settings
        self.model = provider.example_model
        settings.save(settings.load().model_copy(update={"default_model": self.model}))

    async def start(self) -> str:
        return await self._space.runs.start(
            self.template, self.inputs, model=self.model, workflow=self.workflow_id, origin="canvas"
        )
