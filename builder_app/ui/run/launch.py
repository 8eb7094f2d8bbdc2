"""One press of Run: the draft as it then was, and all that is needed before it can start."""

from typing import Any

from builder_app import workspace
from builder_app.engine.compiler import Plan, compile_template
from builder_app.models.local.names import LARGER
from builder_app.models.providers import KnownProvider, offered
from builder_app.records.triggers import Listening
from builder_app.template.input_form import LAST_RUN_NOTE
from builder_app.template.problems import Refusal
from builder_app.trace.events import Reuse
from builder_app.workspace.runs.last_inputs import last_inputs
from builder_app.workspace.runs.resent_writes import ResentWrite
from builder_app.workspace.runs.start_options import Requester, Skipping
from builder_app.workspace.step_tests.partial_run import PartialRun
from builder_app.workspace.step_tests.service import Way

CANVAS = Requester("canvas")


class Launch:
    title = "Run workflow"
    asks_again = True
    """It asks for the inputs even if the last run has them all."""
    are_writes_confirmed = False
    kept_note = LAST_RUN_NOTE

    def __init__(self, workflow_id: str, plan: Plan | None = None) -> None:
        """With no plan it runs the whole draft, and raises InvalidTemplate if that has errors."""
        self._space = space = workspace.current()
        self.plan = plan or compile_template(
            space.workflows.get(workflow_id).template, space.catalogue
        )
        self.plan.ensure_connected(pins := space.pins.results(workflow_id))
        self._pinned = () if plan else tuple(pins)  # A step test runs its node, pinned or not.
        self.workflow_id, self.template = workflow_id, self.plan.template
        self.asked = self.plan.fields
        """The inputs that are the dialog's to fill in."""
        self.inputs: dict[str, Any] = {}
        self.model: str | None = None

    def warm_up(self) -> None:
        """Uses the time in which a person fills in the inputs."""
        if self.plan.models(self._space.model_for(self.template)):
            self._space.models.warm_up()

    def last_inputs(self) -> dict[str, Any]:
        return last_inputs(self._space, self.workflow_id, self.asked)

    def missing_models(self, default: str | None = None) -> list[str]:
        """The local models that it may call and that are not on disk."""
        usual = self._space.model_for(self.template, default or self.model)
        models = self.plan.models(usual, self._pinned)
        return sorted(model for model in models if not self._space.models.local.is_ready(model))

    def alternatives(self) -> list[KnownProvider]:
        """The providers with a key in the environment that would spare the download."""
        return [each for each in offered() if not self.missing_models(each.example_model)]

    def takes_another(self) -> bool:
        """Whether another default model would spare the download. A node may name its own."""
        return set(self.missing_models(LARGER.name)) <= {LARGER.name}

    def adopt(self, model: str) -> None:
        """Uses it for this run, and makes it the default."""
        self.model = model
        self._space.settings.set_default_model(model)

    def unconfirmed_writes(self) -> list[ResentWrite]:
        """Those that a person must see first. Blocks."""
        return []

    async def start(self) -> str | None:
        """The run for the canvas to show, if there is one."""
        return await self._space.runs.start(
            self.template,
            self.inputs,
            model=self.model,
            workflow=self.workflow_id,
            requester=CANVAS,
            skipping=self._skipping_pinned(),
        )

    def _skipping_pinned(self) -> Skipping:
        return Skipping(Reuse(nodes=self._space.pins.results(self.workflow_id)))


class EventLaunch(Launch):
    """Its form holds the inputs that a trigger's caught event gives."""

    kept_note = "From the event. Choosing anew replaces this."

    def __init__(self, workflow_id: str, caught: Listening | None) -> None:
        if not caught or caught.state != "caught":
            raise Refusal("That event is no longer kept. Listen again.")
        super().__init__(workflow_id)
        self._given = caught.inputs

    def last_inputs(self) -> dict[str, Any]:
        return self._given


class PartLaunch(Launch):
    """Run to here, or run from here."""

    asks_again = False

    def __init__(self, workflow_id: str, node: str, way: Way) -> None:
        space = workspace.current()
        template = space.workflows.get(workflow_id).template
        self._run = PartialRun(space, template, node, way, workflow=workflow_id)
        super().__init__(workflow_id, self._run.plan)
        self.title = f"Run {way} {node}"

    def last_inputs(self) -> dict[str, Any]:
        return self._run.last_inputs()

    def unconfirmed_writes(self) -> list[ResentWrite]:
        return [] if self.are_writes_confirmed else self._run.writes(self.inputs, self.model)

    async def start(self) -> str:
        return await self._run.start(self.inputs, CANVAS, model=self.model)
