"""A tool that is offered to a model is a node kind with some of its settings left open."""

from functools import cached_property
from typing import Any

from pydantic import ValidationError

from builder_app.dataclass import dataclass
from builder_app.engine.errors import StepError, StepFailed
from builder_app.engine.model_calls.structured_replies import read_matching
from builder_app.engine.node_kind import NodeKind
from builder_app.engine.steps.context import StepContext
from builder_app.engine.steps.deadline import Deadline
from builder_app.services import Outcome
from builder_app.template.kinds import Settings
from builder_app.template.validation import problems_from
from builder_app.values.json_text import to_json


@dataclass(frozen=True)
class OfferedTool:
    name: str
    kind: type[NodeKind]
    settings: Settings
    """The settings that a person has set, with their expressions already evaluated."""
    user_description: str = ""
    """What that person says it is for."""
    takes: dict[str, Any] | None = None
    """The JSON Schema of its arguments, where its kind cannot tell."""

    @property
    def description(self) -> str:
        return self.user_description or self.kind.purpose(self.settings)

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The JSON Schema of its arguments."""
        return {
            "additionalProperties": False,
            **(self.takes or self.kind.parameters(self.settings)),
        }

    async def run(self, step: StepContext, arguments: Any) -> dict[str, Any]:
        """Arguments are data, never expressions. Raises StepError."""
        node = self.node_for(step, arguments)

        async def attempt() -> Outcome:
            return await step.perform(node, Deadline(node.timeout, is_transient=False))

        try:
            return (await step.persist(attempt)).output
        except StepFailed as failure:
            raise StepError(str(failure)) from None

    def node_for(self, step: StepContext, arguments: Any) -> NodeKind:
        """Raises StepError, in words that let a model mend its call."""
        try:
            read_matching(to_json(arguments), self.parameters)
        except ValueError as error:
            raise StepError(f"The arguments cannot be used: {error}.") from None
        settings = self.kind.with_arguments(self.settings, arguments)
        try:
            return step.configured(self.kind, settings)
        except ValidationError as error:
            problems = problems_from(error.errors(), self.kind, settings)
            raise StepError(" ".join(problem.message for problem in problems)) from None
