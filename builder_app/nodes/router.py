from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from builder_app.engine.context import StepContext
from builder_app.engine.node import ModelKind
from builder_app.engine.replies import read_json
from builder_app.services import Outcome
from builder_app.template.jinja import to_text
from builder_app.template.kinds import (
    Condition,
    OnDemand,
    Settings,
    Text,
    Verbatim,
    hints,
    names_in,
    reading,
)
from builder_app.template.schema import ERROR, EXHAUSTED, Frozen, Location

OTHER = "other"


class Route(Frozen):
    description: Text = Field(default="", json_schema_extra=hints(by="model"))
    """What belongs here, for the model."""
    examples: list[Text] = Field(default=[], json_schema_extra=hints(by="model", advanced=True))
    """Texts that belong here."""
    when: Condition | None = Field(default=None, json_schema_extra=hints(by="rules"))
    """For routing by rules. The first route whose condition holds is taken."""


class Router(ModelKind):
    """Send the run down one of several routes, chosen by a model or by rules."""

    name, label, icon, group = "router", "Router", "split", "Flow"

    text: Text = Field(default="", json_schema_extra=hints(by="model"))
    """What the model classifies."""
    by: Annotated[Literal["model", "rules"], Verbatim()] = "model"
    """Who chooses."""
    routes: Annotated[dict[str, Route], OnDemand()] = Field(min_length=1)
    """Each is a port. What fits none leaves by `other`."""

    @field_validator("by", mode="before")
    @classmethod
    def _is_available(cls, by: Any) -> Any:
        if by == "embedding":
            raise ValueError(
                "This version of Wayline cannot route by embedding. Use model or rules."
            )
        return by

    async def run(self, step: StepContext) -> Outcome:
        route = await self._ask_model(step) if self.by == "model" else self._apply_rules(step)
        return Outcome({"route": route}, route)

    def _apply_rules(self, step: StepContext) -> str:
        holding = (name for name, route in self.routes.items() if step.holds(route.when or False))
        return next(holding, OTHER)

    async def _ask_model(self, step: StepContext) -> str:
        lines = {name: _described(route, step) for name, route in self.routes.items()}
        # Small models overuse a catch-all, so it is offered only when it leads somewhere.
        if step.is_wired(OTHER):
            lines[OTHER] = "anything that fits none of the above"
        listing = "\n".join(f"- {name}: {line}".rstrip(": ") for name, line in lines.items())
        system = (
            f"Classify the user's message into exactly one of these categories:\n{listing}\n"
            'Reply with only JSON: {"route": "<category>"}'
        )
        schema = {
            "type": "object",
            "properties": {"route": {"type": "string", "enum": list(lines)}},
            "required": ["route"],
            "additionalProperties": False,
        }
        question = self.question(
            system, self.text, schema=schema, read=self._read_route, usual_temperature=0
        )
        return (await step.complete(question)).data

    def _read_route(self, reply: str) -> str:
        label = reply
        with suppress(ValueError):
            data = read_json(reply)
            label = to_text(data.get("route") if isinstance(data, dict) else data)
        names = [*self.routes, OTHER]
        by_label = {name.casefold(): name for name in names} | {name: name for name in names}
        if route := by_label.get(label) or by_label.get(label.strip(" .\n").casefold()):
            return route
        raise ValueError(f"{label[:80]!r} is not one of the routes ({', '.join(self.routes)})")

    @classmethod
    def faults(cls, settings: Settings) -> Iterator[tuple[Location, str]]:
        by = settings.get("by") or "model"
        if by == "model" and settings.get("text") in (None, ""):
            yield ("text",), "Routing by model needs 'text', the text to classify."
        for name in names_in(settings, "routes"):
            route = settings["routes"][name] or {}
            if name in (OTHER, ERROR, EXHAUSTED):
                yield ("routes", name), f"'{name}' is a port of every router. Rename that route."
            elif not name.strip():
                yield ("routes", name), "A route needs a name."
            elif by == "rules" and isinstance(route, dict) and route.get("when") is None:
                yield ("routes", name), f"Routing by rules needs a 'when' on {name}."

    @classmethod
    def ports(cls, settings: Settings) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*names_in(settings, "routes"), OTHER)))

    @classmethod
    def outputs(cls, settings: Settings) -> dict[str, str]:
        return {"route": "choice"}

    @classmethod
    def models(cls, settings: Settings) -> list[str | None]:
        return super().models(settings) if settings.get("by") != "rules" else []

    @classmethod
    def summary(cls, settings: Settings) -> str:
        return f"By {settings.get('by', 'model')}"

    @classmethod
    def starter(cls, source: str | None) -> dict[str, Any]:
        routes = {
            "question": {"description": "Asks for information or help"},
            "complaint": {"description": "Reports a problem or is unhappy"},
        }
        return {"text": reading(source), "routes": routes}


def _described(route: Route, step: StepContext) -> str:
    description = to_text(step.render(route.description))
    examples = "; ".join(f'"{to_text(step.render(example))}"' for example in route.examples)
    return f"{description} (for example: {examples})".strip() if examples else description
