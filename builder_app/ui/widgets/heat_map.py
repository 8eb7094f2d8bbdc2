"""A template on the canvas, coloured by where its runs went and what they spent there."""

from typing import Any

import reflex as rx
from reflex.event import passthrough_event_spec

from builder_app.lab.report.heat import Heat
from builder_app.lab.report.measures import Load
from builder_app.template.analysis.overview import Analysis
from builder_app.ui.graph_data import (
    EdgePicture,
    GroupPicture,
    NodePicture,
    Picture,
    picture,
)
from builder_app.values.wording import average, counted, dollars, duration, percent

MEASURES = {
    "steps": "Traffic",
    "seconds": "Time",
    "tokens": "Tokens",
    "usd": "Money",
    "failures": "Failures",
}


class HeatCanvas(rx.NoSSRComponent):
    library = "$/canvas/HeatCanvas.tsx"
    tag = "HeatCanvas"

    pictures: rx.Var[dict[str, Any]]
    measures: rx.Var[dict[str, str]]
    subject: rx.Var[str]
    on_select: rx.EventHandler[passthrough_event_spec(list)]


def heat_map(pictures: Any, subject: Any, **events: Any) -> rx.Component:
    canvas = HeatCanvas.create(pictures=pictures, measures=MEASURES, subject=subject, **events)
    return rx.el.div(canvas, role="figure", aria_label="Heat map", class_name="panel heat-map")


def heat_pictures(analysis: Analysis, heat: Heat) -> dict[str, Picture]:
    """One for each measure."""
    untriggered = Analysis(
        analysis.template.model_copy(update={"triggers": {}}), analysis.catalogue
    )
    plain, busiest = picture(untriggered), max(heat.edges.values(), default=1)
    edges: list[EdgePicture] = [
        {**edge, "heat": {"level": taken / busiest, "label": _how_often(taken, heat.runs)}}
        for edge in plain["edges"]
        for taken in [heat.edges[edge["id"]]]
    ]
    loads = {node["id"]: heat.nodes.get(node["id"], Load()) for node in plain["nodes"]}

    def nodes(measure: str) -> list[NodePicture]:
        amounts = {id: getattr(load, measure) or 0 for id, load in loads.items()}
        most = max(amounts.values(), default=0) or 1
        return [
            {
                **node,
                "heat": amounts[id] / most,
                "model": "",
                "summary": _description(measure, loads[id], heat.runs),
            }
            for node in plain["nodes"]
            for id in [node["id"]]
        ]

    groups: list[GroupPicture] = [{**group, "isFolded": False} for group in plain["groups"]]
    return {
        name: {"nodes": nodes(name), "edges": edges, "notes": [], "groups": groups}
        for name in MEASURES
    }


def _how_often(count: int, runs: int) -> str:
    return percent(count / runs) if count <= runs else f"×{average(count / runs)}"


def _description(measure: str, load: Load, runs: int) -> str:
    if not load.steps:
        return "No steps under this id"  # It may have run under another, before a rename.
    match measure:
        case "seconds":
            return f"{duration(load.seconds / runs)} a run"
        case "tokens":
            return f"{average(load.tokens / runs)} tokens a run"
        case "usd" if load.usd is None:
            return "Its model has no price"
        case "usd":
            return f"{dollars((load.usd or 0) / runs)} a run"
        case "failures":
            return counted(load.failures, "failed attempt") if load.failures else "No failures"
        case _:
            return f"{counted(load.steps, 'step')} across {counted(runs, 'run')}"
