"""The optimiser: runs each model once on each case, fits a scorer, and picks a threshold."""

import asyncio
import math
from itertools import islice

from builder_app.dataclass import dataclass
from builder_app.lab.experiments.budget import OutOfBudget
from builder_app.lab.experiments.experiment import CellResult
from builder_app.lab.optimise.cascade.curve import thresholds_for
from builder_app.lab.optimise.cascade.eligible import can_cascade
from builder_app.lab.optimise.cascade.learnt import FEWEST_CASES, CascadeReport, LearntCascade
from builder_app.lab.optimise.cascade.paired_runs import PairedRuns, lowest
from builder_app.lab.optimise.cheaper_models import cheaper_than
from builder_app.lab.optimise.record import MeanResults, ScoredTemplate
from builder_app.lab.optimise.search import ProviderFailed, Search
from builder_app.lab.optimise.shared_edits import edited, with_setting
from builder_app.template.analysis.overview import Analysis
from builder_app.template.cascades import CASCADE, learnt_for
from builder_app.template.edits.operations import SetSetting, UnsetSetting
from builder_app.template.schema import Template
from builder_app.values.json_text import to_json

MOST_CASES = 1_500
"""Also the most answers that are fitted. The time that takes grows by the cube."""
STRIDE = 50
"""Cases that every model finishes before the next are begun, in case the budget runs out."""


@dataclass(frozen=True)
class _Subject:
    """The node that is to have the cascade, in the leader without any that it has now."""

    analysis: Analysis
    id: str
    model: str

    def with_cheap_alone(self, cheap: str) -> Template:
        """One attempt, as in a cascade, which asks the strong model instead of trying again."""
        edits = [
            *(UnsetSetting(node=self.id, path=(name,)) for name in ("fallbacks", "shortcut")),
            SetSetting(node=self.id, path=("model",), value=cheap),
            SetSetting(node=self.id, path=("retry",), value={"attempts": 1}),
        ]
        return edited(self.analysis, edits).template


async def learn_cascade(search: Search) -> None:
    if not (subject := await _subject(search)):
        return
    offered = await cheaper_than(search, subject.model, f"Give {subject.id} a cascade")
    strong, cheap = await _run_each(search, subject, offered)
    found = [await _learn(search, subject, model, cheap[model], strong) for model in cheap]
    if not (learnt := min(filter(None, found), key=_rank, default=None)):
        return
    search.record.cascade, report, leader = learnt, learnt.report, search.leader
    if report.picked is None:
        search.note(report.change, "No threshold surely saves money within the allowed loss")
        return
    # The curve has more cases than the validation has, so its effect is carried over to those.
    curve, point = report.learnt, report.learnt.points[report.picked]
    alone = MeanResults.of(strong[: len(search.validation)])
    figures = alone.model_copy(
        update={
            "score": min(1, alone.score + point.difference.value),
            "usd": (alone.usd or 0) * (1 - curve.saving(point)),
            "tokens": point.tokens,
        }
    )
    change = f"{report.change} (threshold {point.threshold:g})"
    if is_kept := (figures.usd or 0) < (leader.figures.usd or 0):
        changes = [*leader.changes, change]
        candidate = ScoredTemplate(number=learnt.cascade_variant, changes=changes, figures=figures)
        search.record.kept.append(candidate)
    search.note(change, "Kept" if is_kept else "Saves nothing", figures, is_kept=is_kept)


async def _subject(search: Search) -> _Subject | None:
    """The node that was asked for, or else the one that costs most."""
    changeable, wanted = search.changeable_nodes(search.leader), search.request.node
    results = await search.results(changeable.template, search.validation)
    if any(result.measures.usd is None for result in results):
        search.note("Give a node a cascade", "A model has no price, so no saving can be measured")
        return None
    analysis, costs = changeable.analysis, dict[str, float]()
    for id in (each.id for each in changeable.model_nodes() if wanted in (None, each.id)):
        loads = [result.measures.nodes[id] for result in results if id in result.measures.nodes]
        if can_cascade(analysis, id) and any(load.tokens for load in loads):
            costs[id] = sum(load.usd or 0 for load in loads)
    if not (id := max(costs, key=costs.__getitem__, default=None)):
        return None
    model = str(analysis.nodes[id].node.settings.get("model") or search.original.default_model)
    return _Subject(edited(analysis, [UnsetSetting(node=id, path=(CASCADE,))]), id, model.strip())


async def _run_each(
    search: Search, subject: _Subject, models: list[str]
) -> tuple[list[CellResult], dict[str, list[CellResult]]]:
    """The strong model's results and each cheap one's. The validation cases come first."""
    cases = [*search.validation, *range(search.validation.start)][:MOST_CASES]
    strong, cheap = list[CellResult](), {model: list[CellResult]() for model in models}
    try:
        for stride in (cases[at : at + STRIDE] for at in range(0, len(cases), STRIDE)):
            strong += await search.results(subject.analysis.template, stride) if cheap else []
            for model in list(cheap):
                try:
                    cheap[model] += await search.results(subject.with_cheap_alone(model), stride)
                except ProviderFailed as fault:
                    if len(cheap) == 1:
                        raise
                    del cheap[model]  # Or one model that cannot be had would block the rest.
                    search.note(f"Ask {model} first for {subject.id}", f"Not scored. {fault}")
    except OutOfBudget:
        if (done := min(map(len, cheap.values()))) < FEWEST_CASES:
            raise
        search.note("", f"Its share of the budget ran out after {done:,} of {len(cases):,} cases")
    return strong, cheap


async def _learn(
    search: Search, subject: _Subject, model: str, cheap: list[CellResult], strong: list[CellResult]
) -> LearntCascade | None:
    from builder_app.lab.optimise.cascade.fitting import Example, fit  # numpy is slow to load.

    results = zip(cheap, strong, strict=False)
    runs = await asyncio.to_thread(PairedRuns.read, search.workspace, subject.id, results)
    groups, examples = dict[str, int](), list[Example]()
    each_case = max(1, MOST_CASES // max(1, len(runs.cases)))
    for case in (case for case in runs.cases if case.exchanges):
        group = groups.setdefault(to_json(search.experiment.case(case.number).inputs), len(groups))
        scores = case.pair.cheap.score, case.pair.strong.score
        examples += [Example(each, group, *scores) for each in case.exchanges[:each_case]]
    if len(groups) < FEWEST_CASES:
        needs = f"Needs usable answers to {FEWEST_CASES} different cases, and got {len(groups)}"
        search.note(f"Ask {model} first for {subject.id}", needs)
        return None
    fitted = await asyncio.to_thread(fit, examples)
    unseen = iter(fitted.scores)
    scores = [lowest(islice(unseen, len(case.exchanges[:each_case]))) for case in runs.cases]
    report = CascadeReport(
        node=subject.id,
        cheap=model,
        strong=subject.model,
        is_better_than_chance=fitted.is_better_than_chance,
        learnt=await asyncio.to_thread(runs.curve, scores, thresholds_for(scores)),
    )
    used_loss = max(each.figures.score for each in search.record.kept) - search.leader.figures.score
    report.picked = report.pick(search.request.allowed_loss - used_loss)
    scorer = {
        "learnt_for": learnt_for(subject.analysis.nodes[subject.id].node.settings, model),
        "cases": len(groups),
        "bias": fitted.bias,
        "weights": fitted.weights,
    }
    cascade = {"model": model, "threshold": report.learnt.points[report.picked or 0].threshold}
    template = with_setting(subject.analysis, subject.id, (CASCADE,), cascade | {"scorer": scorer})
    return LearntCascade(
        report=report,
        strong_variant=strong[0].cell.variant,
        cheap_variant=cheap[0].cell.variant,
        cascade_variant=await search.number_of(template),
        used_loss=used_loss,
    )


def _rank(learnt: LearntCascade) -> tuple[float, float]:
    """The cheapest at its picked point or, if none has one, the best cheap model."""
    curve, picked = learnt.report.learnt, learnt.report.picked
    return math.inf if picked is None else curve.points[picked].cost, -curve.cheap.score
