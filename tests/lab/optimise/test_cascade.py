"""A cascade is learnt from one run of each model, and its curve says what it will do."""

import re

import pytest

from builder_app import Budget, Refusal
from builder_app.lab.backtests.preparation import BacktestRequest, check_backtest
from builder_app.testing import Reply
from tests.lab.optimise.test_optimisers import CHEAP, DEAR, created
from tests.lab.support import asking, backtested, table, through


def numbered(count):
    return table(*((f"case {n}", f"{n}") for n in range(count)))


def is_cheap(request):
    return "mini" in request["model"]


def number_in(request):
    return int(re.search(r"case (\d+)", request.prompt)[1])


def hedging(request):
    """The cheap model hedges when it is wrong, and some of its right answers are cut short."""
    n = number_in(request)
    if is_cheap(request) and n % 4 == 0:
        return f"Perhaps {n + 1}?"
    return Reply(str(n), finish_reason="length" if is_cheap(request) and n % 10 == 1 else "stop")


async def learnt(workspace, original=None, cases=None, **options):
    cases = cases or numbered(56)
    options = {"models": [CHEAP], "allowed_loss": 0.05, "shares": (2, 3, 2)} | options
    original = original or asking(model=DEAR)
    optimisation = await created(workspace, original, "cascade", cases=cases, **options)
    await optimisation.run()
    return optimisation, optimisation.outcome()


async def test_doubtful_answers_go_to_the_strong_model_as_the_curve_says(workspace, provider):
    provider.script(hedging)
    optimisation, outcome = await learnt(workspace)
    report, best = outcome.cascade, outcome.variants[outcome.best]
    assert [each.name for each in outcome.variants] == ["Original", "Candidate 1", f"{CHEAP} alone"]
    assert (best.gain, best.score.value, report.is_better_than_chance) == ("cheaper", 1, True)

    searched = provider.requests[: outcome.search_spent["calls"]]
    held_out = {int(optimisation.test.case(n).values["a"]) for n in range(16)}
    asked = sorted((number_in(each), is_cheap(each)) for each in searched)
    assert asked == [(n, cheap) for n in range(56) if n not in held_out for cheap in (False, True)]

    point = report.test.points[report.picked]
    assert (point.score, point.cost, 1 + point.strong_share) == pytest.approx(
        (1, best.usd, best.calls)
    )
    assert point.strong_share < 0.6 and point.chance < 0.95
    first, *_, last = report.test.points
    assert first.strong_share == sum(n % 10 == 1 for n in held_out) / 16, "Those cut short."
    assert last.cost == pytest.approx(report.test.cheap.cost + report.test.strong.cost)
    assert "Perhaps" not in optimisation.test.variant(best.number).template.model_dump_json()

    again, chosen = optimisation.picked_again(outcome, 0.9)
    assert chosen.template.nodes["work"].settings["cascade"]["threshold"] == 0
    assert f"It scores {first.score:.3f} against 1.000" in again.verdict
    again, chosen = optimisation.picked_again(outcome, 0.001)
    assert not chosen and again.verdict.endswith("40 cases are too few to be sure.")


async def test_a_scorer_that_cannot_tell_is_not_used(workspace, provider, monkeypatch):
    """The answers look alike, and which are right is decided by the table."""
    provider.script(lambda request: "yes" if is_cheap(request) or number_in(request) % 2 else "no")
    cases = table(*((f"case {n}", "yes" if n % 2 else "no") for n in range(100, 144)))
    # The search's half pays for one stride of its 40 cases.
    monkeypatch.setattr("builder_app.lab.optimise.cascade.learning.STRIDE", 32)
    options = {"cases": cases, "budget": Budget(calls=132), "shares": (7, 3, 1)}
    optimisation, outcome = await learnt(workspace, **options)
    assert (outcome.best, outcome.cascade.picked, outcome.cascade.learnt.cases) == (None, None, 32)
    losses = [-point.difference.value for point in outcome.cascade.learnt.points]
    assert losses[outcome.cascade.first_shown(0.1)] <= 0.1 < losses[0]
    assert "no better than chance" in outcome.advice[-1]
    assert outcome.verdict.endswith("surely saves money within a loss of 0.05.")
    assert optimisation.record.attempts[0].outcome.endswith("ran out after 32 of 40 cases")


async def test_a_backtest_of_a_new_cascade_pays_only_for_the_cheap_model(workspace, provider):
    provider.script(hedging)
    draft = asking(settings=f"cascade: {{model: {CHEAP}}}", model=DEAR)
    before = asking(model=DEAR).template
    draft.workflow = workspace.workflows.create(before).id
    start = workspace.runs.start
    runs = [await start(before, {"q": f"case {n}"}, workflow=draft.workflow) for n in (1, 4)]
    for run in runs:
        await workspace.runs.wait(run)
    provider.requests.clear()
    estimate = (await check_backtest(workspace, BacktestRequest(draft, runs))).estimate
    assert estimate.usage.calls == 2
    assert 0 < estimate.usage.usd < workspace.runs.get(runs[0]).usage.usd
    made, _ = await backtested(workspace, draft, runs)
    results = made.experiment.with_outputs(made.experiment.results(0))
    assert sorted(outputs["a"] for _, outputs in results) == ["1", "Perhaps 5?"]
    assert list(map(is_cheap, provider.requests)) == [True, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": []}, "Cascade needs the names of models"),
        ({"node": "wrok"}, "no node 'wrok'. Did you mean 'work'"),
        ({"node": "done"}, "done asks no model"),
        ({"cases": numbered(16)}, "needs 30 training and validation cases, and would get 11"),
        (
            {"original": through("{kind: agent, task: Go, can_ask: true}", "work.text")},
            "may run work twice",
        ),
    ],
)
async def test_what_cannot_work_is_refused_before_any_call(workspace, provider, options, message):
    with pytest.raises(Refusal, match=message):
        await learnt(workspace, **options)
    assert not provider.requests
