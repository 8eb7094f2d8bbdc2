"""A search over edits, after AFlow (Zhang et al., arXiv 2410.10762).

Each round draws a parent from the best so far, and a model chooses one edit to it, knowing what
was tried and where it fails. AFlow has the model write code. Here it picks from typed edits, so
even a small model's choice can run.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

from builder_app.engine.model_calls.structured_replies import record
from builder_app.lab.optimise.feedback import LONGEST, Feedback
from builder_app.lab.optimise.record import ScoredTemplate
from builder_app.lab.optimise.search import ProposedTemplate, Search
from builder_app.lab.optimise.structure_edits import operators
from builder_app.template.files.read_write import write_text
from builder_app.template.schema import DRAWING
from builder_app.values.json_text import to_text

PARENTS = 4
EXPLORATION = 0.3
SHARPNESS = 20
"""These three are the values in AFlow's code, scaled for scores from 0 to 1."""
EDIT_PENALTY = 0.05
"""Not in AFlow. Without it, an edit that only added cost would be built on as often."""
FAILURES = 3
USUAL_CRITERIA = "It must be correct, and in the form that was asked for."


async def search_edits(search: Search) -> None:
    root = search.leader
    pool, outcomes = [root], defaultdict[int, dict[str, str]](dict)
    edits_left = {root.number: dict(operators(search.changeable_nodes(root)))}
    for round in range(search.request.rounds):
        expandable = [each for each in pool if edits_left[each.number]]
        if not expandable or search.leader.figures.score == 1:
            return
        parent = _draw(search, expandable, root)
        menu, tried = edits_left[parent.number], outcomes[parent.number]
        change, criteria = await _choose(search, round, parent, list(menu), tried)
        child = await search.consider(
            ProposedTemplate(change, menu.pop(change)(criteria)), "better", parent
        )
        tried[change] = f"scored {child.figures.score:.2f}" if child else "could not run"
        if child and child.number not in edits_left:
            pool.append(child)
            edits_left[child.number] = dict(operators(search.changeable_nodes(child)))


def _draw(search: Search, pool: Sequence[ScoredTemplate], root: ScoredTemplate) -> ScoredTemplate:
    def rank(each: ScoredTemplate) -> float:
        return each.figures.score - EDIT_PENALTY * len(each.changes)

    best = sorted(pool, key=rank, reverse=True)[:PARENTS]
    best += [root] * (root in pool and root not in best)
    odds = [math.exp(SHARPNESS * rank(each)) for each in best]
    weights = [EXPLORATION / len(best) + (1 - EXPLORATION) * each / sum(odds) for each in odds]
    return search.rng.choices(best, weights)[0]


async def _choose(
    search: Search, round: int, parent: ScoredTemplate, menu: list[str], tried: dict[str, str]
) -> tuple[str, str]:
    """An edit, and what a new checking node should look for. By chance, if the model fails."""
    template, feedback = search.template(parent), Feedback(search)
    failed = []
    for start in range(0, len(search.training), 2 * FAILURES):
        if len(failed) < FAILURES:
            results = await search.results(template, search.training[start : start + 2 * FAILURES])
            failed += [result for result in results if result.score < 1]
    failures = (
        f"Inputs: {to_text(search.experiment.case(result.cell.case).inputs)[:LONGEST]}\n"
        + feedback.on_run(result)
        for result in failed[:FAILURES]
    )
    shown = template.model_copy(update={part: {} for part in (*DRAWING, "triggers")})
    parts = (
        f"This workflow scores {parent.figures.score:.2f} out of 1:",
        write_text(shown)[: 5 * LONGEST],
        *(f"It fails here:\n{failure}" for failure in failures),
        *(f"Already tried: {change}, which {outcome}." for change, outcome in tried.items()),
        "Choose the edit that is most likely to raise its score:\n- " + "\n- ".join(menu),
        "Under `criteria`, say in one sentence what a check of the answer should look for.",
    )
    schema = record(
        edit={"type": "string", "enum": menu}, criteria={"type": "string", "maxLength": 400}
    )
    reply = await search.ask(f"edit/{round}", "\n\n".join(parts), schema) or {}
    return reply.get("edit") or search.rng.choice(menu), reply.get("criteria") or USUAL_CRITERIA
