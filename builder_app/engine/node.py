"""The base classes of node kinds."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

from pydantic import Field

from builder_app.engine.calls import Question
from builder_app.engine.context import StepContext
from builder_app.services import Outcome
from builder_app.template.kinds import Kind, ModelName, Settings
from builder_app.trace.events import Message

_FOR_FORMS = frozenset({"title", "widget", "advanced", "only_if"})


class NodeKind(Kind):
    """A kind is one class: its docstring describes it, its fields are its settings."""

    left_to_model: ClassVar[tuple[str, ...]] = ()
    """The settings that a model fills in, unless they are set, when it has this kind as a tool."""

    @classmethod
    def purpose(cls, settings: Settings) -> str:
        """Tells a model what the tool with these settings is for."""
        return (cls.__doc__ or "").partition("\n")[0]

    @classmethod
    def parameters(cls, settings: Settings) -> dict[str, Any]:
        """The JSON Schema of the arguments that a model gives to the tool with these settings."""
        whole = cls.model_json_schema()
        required = [name for name in whole.get("required", ()) if name not in settings]
        names = [name for name in (*required, *cls.left_to_model) if name not in settings]
        properties = {
            name: {k: v for k, v in whole["properties"][name].items() if k not in _FOR_FORMS}
            for name in names
        }
        shared = {"$defs": whole["$defs"]} if "$ref" in str(properties) else {}
        return {"type": "object", "properties": properties, "required": required, **shared}

    @classmethod
    def with_arguments(cls, settings: Settings, arguments: Settings) -> dict[str, Any]:
        """The settings for one use as a tool. What a person has set always wins."""
        return {**arguments, **settings}

    @abstractmethod
    async def run(self, step: StepContext) -> Outcome | dict[str, Any]:
        """One attempt. Gives the outputs, in an Outcome to leave by a port other than `next`."""


class ModelKind(NodeKind):
    """A kind that may ask a model."""

    model: ModelName | None = None
    """Leave it empty to use the workflow's model."""
    fallbacks: list[ModelName] = Field(default=[], json_schema_extra={"advanced": True})
    """Models to try in turn when this one fails."""
    temperature: float | None = Field(
        default=None, ge=0, le=2, json_schema_extra={"advanced": True}
    )
    """Higher gives more varied replies."""
    max_tokens: int | None = Field(default=None, ge=1, json_schema_extra={"advanced": True})
    """The longest reply allowed."""

    @classmethod
    def models(cls, settings: Settings) -> list[str | None]:
        fallbacks = settings.get("fallbacks")
        names = [settings.get("model"), *(fallbacks if isinstance(fallbacks, list) else [])]
        first, *rest = (name.strip() if isinstance(name, str) else "" for name in names)
        return [first or None, *filter(None, rest)]

    def question(
        self,
        system: str,
        *turns: str,
        schema: dict[str, Any] | None = None,
        read: Callable[[str], Any] | None = None,
        usual_temperature: float | None = None,
    ) -> Question:
        """A question for this node's model. Turns alternate, the user's first and last."""
        messages = [Message(role="system", content=system)] if system else []
        for index, turn in enumerate(turns):
            messages.append(Message(role="assistant" if index % 2 else "user", content=turn))
        temperature = usual_temperature if self.temperature is None else self.temperature
        return Question(
            messages, self.model, self.fallbacks, schema, read, temperature, self.max_tokens
        )
