"""Checks how nodes are wired: ends, ports, cycles, loops, and wiring that is probably a mistake."""

from collections.abc import Iterator
from dataclasses import replace

from builder_app.template.analysis.overview import Analysis
from builder_app.template.analysis.structure import Loop, Structure
from builder_app.template.problems import Problem
from builder_app.template.roles import StartsRun, has_role
from builder_app.template.schema import EXHAUSTED, Edge, Graph
from builder_app.values.messages import did_you_mean

Finding = tuple[Edge, Problem]


def check_edges(analysis: Analysis) -> Iterator[Problem]:
    for container, graph in analysis.graphs:
        base = analysis.nodes[container].location if container else ()
        findings = list(_findings(analysis, container, graph))
        index = {edge: position for position, edge in enumerate(graph.edges)} if findings else {}
        for edge, problem in findings:
            node = problem.node or next((id for id in _ends(edge) if id in analysis.nodes), None)
            yield replace(problem, node=node, edge=edge.id, location=(*base, "edges", index[edge]))
    if analysis.with_role(StartsRun):
        yield from _unreachable(analysis)


def _findings(analysis: Analysis, container: str | None, graph: Graph) -> Iterator[Finding]:
    seen: set[str] = set()
    for edge in graph.edges:
        for problem in _check_edge(analysis, graph, edge):
            yield edge, problem
        if (id := edge.id) in seen:
            message = f"The edge from {edge.source} to {edge.target} is given twice."
            yield edge, Problem("duplicate-edge", message, "Remove one.", "warning")
        seen.add(id)
    if fault := analysis.structure_errors.get(container):
        yield fault.edge, Problem(fault.code, fault.message, fault.suggestion)
    if structure := analysis.structures.get(container):
        for loop in structure.loops:
            yield from _check_loop(structure, loop)
        yield from _bypasses(analysis, container, structure)


def _ends(edge: Edge) -> tuple[str, str]:
    return edge.source, edge.target


def _check_edge(analysis: Analysis, graph: Graph, edge: Edge) -> Iterator[Problem]:
    for id in _ends(edge):
        if id in graph.nodes:
            continue
        if id not in analysis.nodes:
            message = f"An edge from {edge.source} to {edge.target} names '{id}', which is no node."
            yield Problem("unknown-node", message, did_you_mean(id, graph.nodes))
        else:
            message = f"The edge from {edge.source} to {edge.target} crosses a container's border."
            hint = "Connect the container itself: its nodes can read whatever is upstream of it."
            yield Problem("crosses-container", message, hint)
    source, target = analysis.nodes.get(edge.source), analysis.nodes.get(edge.target)
    if source and source.kind and edge.port not in (ports := analysis.ports(edge.source)):
        hint = did_you_mean(edge.port, ports)
        if edge.port == EXHAUSTED:
            hint = "Only a node that closes a loop, by an edge with max_rounds, has that port."
        yield Problem("unknown-port", f"{edge.source} has no port '{edge.port}'.", hint)
    if target and has_role(target.kind, StartsRun):
        message = f"A run starts at {edge.target}, so no edge can lead to it."
        yield Problem("edge-into-input", message, "Connect to the node after it instead.")


def _check_loop(structure: Structure, loop: Loop) -> Iterator[Finding]:
    loop_ports = {(edge.source, edge.port) for edge in loop.edges}
    for id in loop.body:
        edges = structure.outgoing[id]
        inner_ports = {edge.port for edge in edges if structure.holds(loop, edge.target)}
        for edge in (edge for edge in edges if not structure.holds(loop, edge.target)):
            if (id, edge.port) in loop_ports:
                message = (
                    f"The edge to {edge.target} can never be taken: the port '{edge.port}' also "
                    f"goes back to {loop.target}, and a round that goes back drops its exits."
                )
                hint = f"Leave by another port, such as '{EXHAUSTED}'."
                yield edge, Problem("exit-on-loop-port", message, hint)
            elif edge.port in inner_ports:
                message = f"{edge.target} runs once, after the last round, not in every round."
                hint = "To run it in every round, wire it into the loop."
                yield edge, Problem("side-branch", message, hint, "warning", node=edge.target)
    for edge in loop.edges:
        if not any(out.port == EXHAUSTED for out in structure.outgoing[edge.source]):
            message = f"The run fails if this loop still goes back in round {edge.max_rounds}."
            hint = f"To carry on instead, connect the port '{EXHAUSTED}'."
            yield edge, Problem("no-exhausted", message, hint, "warning")


def _bypasses(analysis: Analysis, container: str | None, structure: Structure) -> Iterator[Finding]:
    for id in (id for id in structure.order if len(structure.incoming[id]) > 1):
        entries = [
            e
            for e in structure.incoming[id]
            if e.source in structure.live and structure.can_start(e)
        ]
        if len(entries) < 2 or analysis.joins_all(id):
            continue
        for gate in dict.fromkeys(edge.source for edge in entries):
            choices = set(analysis.own_ports(gate))
            wired = {edge.port for edge in entries if edge.source == gate} if choices else set()
            if len(choices) < 2 or wired >= choices or structure.loops_around[gate]:
                continue
            for edge in entries:
                if edge.source != gate and analysis.certainty(container).is_taken(edge, gate):
                    message = f"{id} runs whatever {gate} decides, by the edge from {edge.source}."
                    hint = f"Remove that edge ({id} can read what is upstream), or set join: all."
                    yield edge, Problem("bypasses-gate", message, hint, "warning", node=id)
                    break


def _unreachable(analysis: Analysis) -> Iterator[Problem]:
    for container, structure in analysis.structures.items():
        for id in (id for id in structure.bit if id not in structure.live):
            start = f"the start of {container}" if container else "the input"
            message = f"Nothing leads from {start} to {id}, so it will not run."
            problem = Problem("unreachable", message, "Connect it.", "warning")
            yield analysis.nodes[id].locate(problem)
