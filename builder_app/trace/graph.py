"""The realized graph: the steps that one run assembled, and what led to what."""

import networkx as nx

from builder_app.trace.run import Run


def realized_graph(run: Run) -> "nx.DiGraph[str]":
    """A node for each step that ran, with the step as its `step`, and an edge for each taken."""
    graph: nx.DiGraph[str] = nx.DiGraph()
    for step in run.steps.values():
        if step.status != "skipped":
            graph.add_node(step.id, step=step)
            graph.add_edges_from((earlier, step.id) for earlier in step.after)
    return graph
