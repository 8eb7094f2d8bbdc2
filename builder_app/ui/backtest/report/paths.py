"""The draft on the canvas, with the edges that runs would gain or lose."""

from builder_app.lab.backtests.backtest import Backtest
from builder_app.lab.backtests.cell import DRAFT
from builder_app.lab.backtests.preparation import earlier_template, sampled
from builder_app.lab.backtests.report import BacktestReport
from builder_app.lab.experiments.variants import analysis_of
from builder_app.ui.graph_data import EdgePicture, Picture
from builder_app.ui.template_diff import DiffView, changes


def edit_of(backtest: Backtest) -> DiffView:
    """Blocks. Triggers are left out, since no backtest goes through one."""
    space, draft = backtest.experiment.workspace, backtest.experiment.variant(DRAFT)
    sample = backtest.past_runs(sampled(backtest.experiment.design.cases))
    both = earlier_template(space, sample, draft.template), draft.template
    before, after = (each.model_copy(update={"triggers": {}}) for each in both)
    return changes(before, after, analysis_of(space, draft).catalogue)


def with_traffic(picture: Picture, report: BacktestReport) -> Picture:
    most = max([*report.edges_gained.values(), *report.edges_lost.values()], default=1)
    losing_ports = {
        (edge["source"], edge["port"])
        for edge in picture["edges"]
        if report.edges_lost.get(edge["id"])
    }

    def marked(edge: EdgePicture) -> EdgePicture:
        gained, lost = (
            each.get(edge["id"], 0) for each in (report.edges_gained, report.edges_lost)
        )
        if not (gained or lost):
            return {**edge, "change": None}
        label = f"{f'+{gained:,}' if gained else ''} {f'−{lost:,}' if lost else ''}".strip()
        is_below = not lost and (edge["source"], edge["port"]) in losing_ports
        return {
            **edge,
            "change": "changed" if gained and lost else "added" if gained else "removed",
            "heat": {"level": max(gained, lost) / most, "label": label, "isBelow": is_below},
        }

    return {**picture, "edges": list(map(marked, picture["edges"])), "notes": []}
