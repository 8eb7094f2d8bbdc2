"""What a backtest's dialog calls the edit, and when its report is worked out again."""

import time
from dataclasses import replace

from builder_app.lab.backtests.preparation import BacktestRequest, check_backtest
from builder_app.lab.service import Lab
from builder_app.ui.backtest.setup.preview import preview_of
from builder_app.ui.lab.report.drawn import Drawn
from builder_app.ui.lab.status import ExperimentStatus
from tests.lab.support import variant


async def test_what_an_earlier_release_changed_is_not_the_drafts_edit(workspace):
    def flow(first, second):
        nodes = {"first": first, "second": second}
        nodes = {id: f"{{kind: output, values: {{{id}: {text}}}}}" for id, text in nodes.items()}
        return variant(nodes, "start>first start>second").template

    async def previewed():
        checked = await check_backtest(workspace, BacktestRequest(Lab(workspace).variant(id)))
        preview = await preview_of(workspace, checked)
        return [each.node for each in preview.edits.listed], preview.other_edits

    id = workspace.workflows.create(ran := flow("old", "old")).id
    await workspace.runs.wait(await workspace.runs.start(ran, {"q": "a"}, workflow=id))
    workspace.workflows.replace_draft(id, flow("new", "old"), "Before")
    assert await previewed() == (["first"], "")
    workspace.publishing.releases.publish(id)
    workspace.workflows.replace_draft(id, flow("new", "new"), "Before")
    edited, others = await previewed()
    assert edited == ["second"] and others.startswith("first may run otherwise too")


def test_a_report_rests_while_it_runs_and_is_drawn_at_once_when_it_ends():
    running = ExperimentStatus(state="running", doing="1 of 3 runs")
    further = replace(running, doing="2 of 3 runs")
    assert Drawn().is_due_again(running)
    resting = Drawn.at(running, began=time.monotonic() - 60)
    assert not resting.is_due_again(further)
    assert resting.is_due_again(replace(further, state="finished"))
    rested = replace(resting, rests_until=0)
    assert rested.is_due_again(further) and not rested.is_due_again(running)
