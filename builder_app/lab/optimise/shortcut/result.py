"""What a person asks of a shortcut, and what came of learning it."""

from pydantic import Field

from builder_app.lab.optimise.shortcut.threshold import CONFIDENCE
from builder_app.lazy_model import LazyModel
from builder_app.template.files.shortcut_examples import EmbeddingModel
from builder_app.template.schema import Template
from builder_app.template.shortcuts import USUAL_AUDIT, Shortcut
from builder_app.values.wording import counted, dollars, percent, rate


class ShortcutRequest(LazyModel):
    node: str | None = None
    """None takes the one that costs most."""
    allowed_loss: float = 0.05
    """The share of the node's results that may change."""
    seed: int = 0
    sample: int | None = Field(default=None, ge=1)
    """How many of the past runs to draw. None takes all."""
    embedding_model: EmbeddingModel = "local"


class AnswerFigures(LazyModel):
    """For the cases kept apart that have one answer."""

    answer: str
    cases: int
    answered: int
    changed: int


class ShortcutResult(LazyModel):
    node: str
    is_learnt: bool = False
    verdict: str = ""
    advice: list[str] = []
    template: Template | None = Field(default=None, exclude=True)
    shortcut: Shortcut | None = None
    runs: int
    cases: int = 0
    """The different texts that could be used."""
    examples: int = 0
    kept_apart: int = 0
    corrections: int = 0
    needed: int = 0
    """How many runs with different texts it takes in all, if there are too few."""
    left_out: dict[str, int] = {}
    """How many runs or steps, by the reason."""
    allowed_loss: float
    confidence: float = CONFIDENCE
    threshold: float | None = None
    audit: float = USUAL_AUDIT
    saved: float = 0
    """The share of calls, on the cases kept apart. An audit is not saved."""
    changed: float = 0
    """The share of the cases kept apart that would get another answer."""
    usd_per_call: float | None = None
    by_answer: list[AnswerFigures] = []
    other_nodes: list[str] = []
    """Those that could take a shortcut too."""
    used_runs: list[str] = []
    example_runs: list[str] = []
    kept_apart_runs: list[str] = []


def facts(result: ShortcutResult) -> list[tuple[str, str]]:
    read = f"{result.runs:,}, with {counted(result.cases, 'different text')} to use"
    found = [("Node", result.node), ("Past runs", read)]
    found += [(f"{count:,} left out", why) for why, count in result.left_out.items()]
    if not result.kept_apart:
        return found
    by_people = f", with {counted(result.corrections, 'correction')}" * bool(result.corrections)
    found += [
        ("Examples", f"{result.examples:,}{by_people}"),
        ("Kept apart", f"{result.kept_apart:,}, of which {rate(result.changed)} would change"),
        ("Calls saved", f"{percent(result.saved)}, after audits of {rate(result.audit)}"),
    ]
    if result.usd_per_call:
        found.append(
            ("Saving", f"{dollars(1000 * result.usd_per_call * result.saved)} in 1,000 calls")
        )
    return found
