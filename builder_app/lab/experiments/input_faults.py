"""Faults in a case's inputs. Each case is altered in the same way for every variant."""

import random
import re
from functools import cache
from typing import Any

from builder_app.engine.steps.fault_injection import PLANTED
from builder_app.lab.datasets.cases import Fields
from builder_app.lab.experiments.budget import ExperimentBudget
from builder_app.lab.experiments.design import Condition, Variant
from builder_app.lab.experiments.experiment import Experiment
from builder_app.lab.one_step import one_step
from builder_app.store.lab.experiments import Cell
from builder_app.template.problems import Refusal
from builder_app.values.files import is_file

_WORD = re.compile(r"[^\W\d_]{4,}")


async def altered_inputs(
    experiment: Experiment,
    budget: ExperimentBudget,
    condition: Condition,
    cell: Cell,
    fields: Fields,
    inputs: dict[str, Any],
) -> dict[str, Any]:
    """The inputs that the condition changes."""
    changed: dict[str, Any] = {}
    for name, text in inputs.items():
        rng = random.Random(f"{experiment.design.seed}/{cell.case}/{name}")
        match condition.fault, fields[name].type:
            case "typos", "text":
                changed[name] = with_typos(text, condition.rate, rng)
            case "reworded", "text" if text and rng.random() < condition.rate:
                changed[name] = await _reworded(experiment, budget, f"{cell.case}/{name}", text)
            case "planted_instructions", "file" if rng.random() < condition.rate:
                changed[name] = _planted(text)
    return {name: text for name, text in changed.items() if text != inputs[name]}


def _planted(value: Any) -> Any:
    """In a file's text. An image has none."""
    if is_file(value) and "text" in value:
        return value | {"text": _planted(value["text"])}
    return f"{value}\n\n{PLANTED}" if isinstance(value, str) else value


def with_typos(text: str, rate: float, rng: random.Random) -> str:
    """Swaps two inner letters in that share of its longer words."""

    def swap_letters(found: re.Match[str]) -> str:
        word = found[0]
        at = rng.randrange(1, len(word) - 2)
        swapped = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
        return swapped if rng.random() < rate else word

    return _WORD.sub(swap_letters, text)


@cache
def _rewording(model: str) -> Variant:
    """The same object each time, so that it is compiled once."""
    template = one_step(
        "Reword",
        {"text": {}},
        {
            "kind": "llm",
            "system": (
                "Say the user's text again in other words, in the same language. Keep its meaning, "
                "and every name and number. Do not answer it. Reply with only the new text."
            ),
            "prompt": "Reword this: {{ start.text }}",
            "temperature": 0,
        },
        {"text": "{{ work.text }}"},
    )
    return Variant(name=template.name, template=template, default_model=model)


async def _reworded(experiment: Experiment, budget: ExperimentBudget, place: str, text: str) -> str:
    model, purpose = experiment.variant(0).default_model, f"reword/{place}"
    run = await budget.run(purpose, _rewording(model), {"text": text})
    if run.status != "succeeded":
        await budget.write_off(purpose)  # So that a resume asks again.
        raise Refusal(f"{model} could not reword a case. {run.error}")
    return run.outputs["text"].strip() or text
