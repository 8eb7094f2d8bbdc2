from collections import Counter
from typing import Annotated, Any, Literal

from pydantic import Field

from builder_app.engine.context import StepContext
from builder_app.engine.errors import StepError
from builder_app.engine.node import ModelKind
from builder_app.template.jinja import to_text
from builder_app.template.kinds import (
    OnDemand,
    Settings,
    Text,
    Value,
    Verbatim,
    hints,
    reading,
    widget,
)
from builder_app.template.problems import describe

_VERDICTS = {"yes": True, "true": True, "no": False, "false": False}


class Vote(ModelKind):
    """Settle several answers into one: by majority, by a judge, or by any or all saying yes."""

    name, label, icon, group = "vote", "Vote", "vote", "Patterns"

    answers: Annotated[list[Value] | str, OnDemand(allows_missing=True), widget("list")]
    """A list, or one expression that gives a list. Missing and null answers do not count."""
    by: Annotated[Literal["majority", "judge", "any", "all"], Verbatim()] = "majority"
    """A tied majority goes to the earliest. `any` and `all` take yes or no, and give a boolean."""
    criteria: Text = Field(default="", json_schema_extra=hints(by="judge"))
    """What the judge looks for."""

    async def run(self, step: StepContext) -> dict[str, Any]:
        answers = self._given(step)
        if self.by in ("any", "all"):
            answers = [_verdict(answer) for answer in answers]
        spelled: dict[str, Any] = {}
        ballots = [spelled.setdefault(_normal(answer), answer) for answer in answers]
        counts = Counter(map(_label, ballots))
        match self.by:
            case "majority":
                winner = max(ballots, key=lambda ballot: counts[_label(ballot)])
            case "judge":
                winner = await self._judge(step, list(spelled.values()))
            case _:
                winner = any(ballots) if self.by == "any" else all(ballots)
        agreement = counts[_label(winner)] / len(ballots)
        return {"winner": winner, "counts": dict(counts), "agreement": agreement}

    def _given(self, step: StepContext) -> list[Any]:
        answers = step.render(self.answers, missing_as_null=True)
        if not isinstance(answers, list):
            raise StepError(f"'answers' must be a list, not {describe(answers)}.")
        if not (given := [answer for answer in answers if answer is not None]):
            raise StepError("There are no answers to vote on.")
        return given

    async def _judge(self, step: StepContext, candidates: list[Any]) -> Any:
        if len(candidates) == 1:
            return candidates[0]
        numbers = list(range(1, len(candidates) + 1))
        schema = {
            "type": "object",
            "properties": {"best": {"type": "integer", "enum": numbers}},
            "required": ["best"],
            "additionalProperties": False,
        }
        system = (
            f"Choose the best of the numbered answers. {self.criteria}\n"
            'Reply with only JSON: {"best": <number>}'
        )
        listing = "\n\n".join(f"Answer {n}:\n{to_text(c)}" for n, c in enumerate(candidates, 1))
        reply = await step.complete(
            self.question(system, listing, schema=schema, usual_temperature=0)
        )
        return candidates[int(reply.data["best"]) - 1]

    @classmethod
    def outputs(cls, settings: Settings) -> dict[str, str]:
        return {"winner": "any", "counts": "json", "agreement": "number"}

    @classmethod
    def models(cls, settings: Settings) -> list[str | None]:
        return super().models(settings) if settings.get("by") == "judge" else []

    @classmethod
    def summary(cls, settings: Settings) -> str:
        return f"By {settings.get('by', 'majority')}"

    @classmethod
    def starter(cls, source: str | None) -> dict[str, Any]:
        return {"answers": [reading(source)] if source else []}


def _label(answer: Any) -> str:
    return to_text(answer).strip()


def _normal(answer: Any) -> str:
    """'Yes.' and 'yes' are one answer."""
    return " ".join(to_text(answer).split()).rstrip(".!。").casefold()


def _verdict(answer: Any) -> bool:
    if (verdict := _VERDICTS.get(_normal(answer))) is None:
        raise StepError(f"A vote by any or all takes yes or no, not {describe(answer)}.")
    return verdict
