"""Turns a proposal into the shared edit operations, and so into an ordinary template."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from builder_app.planning import proposals
from builder_app.planning.arguments import Arguments
from builder_app.planning.enclosure import RESULT, exits_of, main_path, result_from
from builder_app.planning.offers import Offer
from builder_app.planning.proposals import Move, PlannedStep, Rejection
from builder_app.planning.rules import History, Rules, breaches, can_still_run, too_many
from builder_app.template.analysis import Analysis
from builder_app.template.document import Document
from builder_app.template.edits import (
    AddNode,
    Connect,
    Disconnect,
    Edit,
    RemoveNode,
    SetSetting,
    apply_edits,
)
from builder_app.template.kinds import names_in, reading
from builder_app.template.names import unused_name
from builder_app.template.problems import Refusal, did_you_mean
from builder_app.template.reach import inside
from builder_app.template.reads import paths_read
from builder_app.template.renaming import redirect
from builder_app.template.schema import ERROR, EXHAUSTED, Edge, Node, Template
from builder_app.template.syntax import Path, spell

MOVES_PER_NODE = 3
LOOP_ROUNDS = 3


class Revision:
    """One proposal, tried on a graph. `plan` and `change` raise Rejection."""

    def __init__(self, graph: Template, rules: Rules, history: History | None = None) -> None:
        self._rules, self._history = rules, history or History()
        self._before = self._now = Analysis(graph, rules.catalogue)
        self.edits: list[Edit] = []

    @property
    def graph(self) -> Template:
        return self._now.template

    def connect(self, heads: Iterable[str]) -> None:
        """Puts an author's nodes between the input and the output."""
        self._do(*(Connect(edge=Edge(source=self._rules.start, target=id)) for id in heads))
        self._close()

    def plan(self, steps: Sequence[PlannedStep]) -> None:
        if len(steps) > self._rules.max_nodes:
            raise Rejection(too_many(len(steps), self._rules))
        ids = [step.id for step in steps]
        if twice := next((id for id in ids if ids.count(id) > 1), None):
            raise Rejection(f"Two steps have the id '{twice[:60]}'. Give each its own.")
        ways_back = {
            (step.id, each)
            for index, step in enumerate(steps)
            for each in step.after
            if self._rules.is_draft and "." in each and each.partition(".")[0] in ids[index:]
        }
        onward = {s.id: [each for each in s.after if (s.id, each) not in ways_back] for s in steps}
        for id in _in_order(onward):
            self._add(steps[ids.index(id)], onward[id])
        for id, source in sorted(ways_back):
            self._loop(source, id)
        self._conclude()

    def change(self, moves: Sequence[Move]) -> None:
        if len(moves) > (most := MOVES_PER_NODE * self._rules.max_nodes):
            raise Rejection(f"That is {len(moves):,} edits, and at most {most} are allowed.")
        for move in moves:
            match move:
                case proposals.Add():
                    self._add(move, move.after)
                case proposals.Substitute():
                    self._substitute(move)
                case proposals.Reconfigure():
                    self._reconfigure(move)
                case proposals.Rewire():
                    self._rewire(move)
                case proposals.Remove():
                    self._remove(self._unfinished(move.target))
        if self.graph == self._before.template:
            raise Rejection("These edits change nothing.")
        self._conclude()

    def _loop(self, after: str, id: str) -> None:
        """A writer that goes round again is told what was wrong."""
        self._do(Connect(edge=(edge := self._edge(after, id))))
        prompt, feedback = self.graph.nodes[id].settings.get("prompt"), f"{edge.source}.feedback"
        has_feedback = "feedback" in (self._now.outputs(edge.source) or ())
        if has_feedback and isinstance(prompt, str) and feedback not in prompt:
            advice = f"{{% if {feedback} %}}Do better this time: {reading(feedback)}\n{{% endif %}}"
            self._do(SetSetting(node=id, path=("prompt",), value=advice + prompt))

    def _add(self, step: PlannedStep, after: Sequence[str]) -> None:
        if step.id in self._history.used:
            raise Rejection(f"The id '{step.id}' has been used. Choose another.")
        offer = self._offer(step.use, step.id)
        edges = [self._edge(each, step.id) for each in after if not self._is_task(each)]
        self._put(step.id, offer, step.arguments, edges)

    def _put(self, id: str, offer: Offer, given: proposals.Json, edges: list[Edge]) -> None:
        arguments = Arguments(id, offer, given, self._now, self._rules)
        arguments.brief(list(dict.fromkeys(edge.source for edge in edges)))
        values, reads = arguments.values, arguments.paths
        if offer.needs_approval:
            gate = self._fresh(f"{id}_approval")
            asking = {"kind": "approval", "message": f"Let the plan call {offer.name}?"}
            self._do(AddNode(id=gate, node=Node.model_validate(asking | {"value": values})))
            self._wire(gate, [edge.model_copy(update={"target": gate}) for edge in edges], reads)
            values = {name: reading(spell((gate, "value", name))) for name in values}
            edges, reads = [self._edge(gate, id)], []
        self._do(AddNode(id=id, node=offer.node(values)))
        self._wire(id, edges, reads)

    def _wire(self, id: str, edges: list[Edge], reads: Iterable[Path]) -> None:
        """A step also waits for what it reads. An edge that another implies is left out."""
        start, named = self._rules.start, {edge.source for edge in edges}
        for path in reads:
            root = str(path[0])
            if root == start and self._rules.is_draft:
                self._ensure_field(path)
            if root in self.graph.nodes and root not in named and not self._leads(id, root):
                edges = [*edges, self._edge(root, id)]
        onward = [edge for edge in dict.fromkeys(edges) if not edge.closes_loop]
        implied = [
            edge
            for edge in onward
            if any(edge.source != e.source and self._leads(edge.source, e.source) for e in onward)
            if edge.source not in named or len(self._own_ports(edge.source)) == 1
        ]
        kept = [edge for edge in onward if edge not in implied] or [Edge(source=start, target=id)]
        self._do(*(Connect(edge=edge) for edge in (*kept, *(e for e in edges if e.closes_loop))))
        # Otherwise the edge from a plain step would start it, whatever a verifier beside it says.
        is_checked = any(len(self._own_ports(edge.source)) > 1 for edge in kept)
        if is_checked and len({edge.source for edge in kept}) == len(kept) > 1:
            self._do(SetSetting(node=id, path=("join",), value="all"))

    def _substitute(self, move: proposals.Substitute) -> None:
        old = self._step(move.target)
        id = self._fresh(move.id or move.use)
        offer = self._offer(move.use, id)
        if move.op == "replace" and old not in self._history.finished:
            self._put(id, offer, move.arguments, self._entries(old, id))
            return self._succeed(old, id)
        entry = self._edge(old, id)
        leaving = [e for e in self.graph.edges if e.source == old and e.port != ERROR]
        # After an objection nothing follows the port that was taken, so all that follows moves.
        followers = [edge for edge in leaving if edge.port == entry.port] or leaving
        self._put(id, offer, move.arguments, [entry])
        self._hand_over(followers, id)
        paths = {main_path(self._now, old): main_path(self._now, id)}
        readers = [each for each in self._open_nodes() if not self._leads(each, id)]
        if old not in self._history.finished:
            readers = [each for each in readers if self._leads(id, each)]
        for reader in self._redirect(paths, readers):
            if not self._leads(id, reader):
                self._do(Connect(edge=self._edge(id, reader)))
        return None

    def _succeed(self, old: str, new: str) -> None:
        """The new node takes the old one's followers and readers, and the old one goes."""
        self._hand_over([edge for edge in self.graph.edges if edge.source == old], new)
        main, own = main_path(self._now, new), self._now.outputs(new) or ()
        names = self._now.outputs(old) or ()
        paths: dict[Path, Path] = {(old, n): (new, n) if n in own else main for n in names}
        paths |= {(old,): (new,), main_path(self._now, old): main}
        self._redirect(paths, [each for each in self._open_nodes() if each not in (old, new)])
        self._do(RemoveNode(id=old))

    def _hand_over(self, edges: Iterable[Edge], source: str) -> None:
        ports = self._now.ports(source)
        for edge in (edge for edge in edges if edge.target not in self._history.finished):
            port = edge.port if edge.port in (*ports, EXHAUSTED) else ports[0]
            moved = edge.model_copy(update={"source": source, "port": port})
            self._do(Disconnect(edge=edge.id), Connect(edge=moved))

    def _reconfigure(self, move: proposals.Reconfigure) -> None:
        is_open = self._rules.is_draft and move.target in self.graph.nodes
        id = move.target if is_open else self._unfinished(move.target)
        node = self.graph.nodes[id]
        if not (offer := self._rules.offer_behind(node)) or offer.needs_approval:
            raise Rejection(f"The settings of {id} cannot be changed. Replace it instead.")
        if id in self._history.failed:
            # What it recorded belongs to its old settings, so the next try is a step of its own.
            old, id = id, self._fresh(id)
            self._do(AddNode(id=id, node=node), *(Connect(edge=e) for e in self._entries(old, id)))
            self._succeed(old, id)
        arguments = Arguments(id, offer, move.arguments, self._now, self._rules)
        if not self._rules.is_draft:
            # The others may be removed by the next edit of the same proposal.
            sources = (edge.source for edge in self._entries(id, id))
            arguments.brief([each for each in sources if self._history.finished.get(each)])
        for name, value in arguments.values.items():
            self._do(SetSetting(node=id, path=offer.places[name], value=value))
        if id != self._rules.start:
            self._connect_anew(id, self._entries(id, id), arguments.paths)

    def _rewire(self, move: proposals.Rewire) -> None:
        id = self._unfinished(move.target)
        edges = [self._edge(each, id) for each in move.after if not self._is_task(each)]
        self._connect_anew(id, edges, paths_read(self._now, id))

    def _connect_anew(self, id: str, edges: list[Edge], reads: Iterable[Path]) -> None:
        old = self._entries(id, id)
        unseen = [p for p in reads if p[0] in self.graph.nodes and not self._leads(str(p[0]), id)]
        if edges != old or unseen:
            self._do(*(Disconnect(edge=edge.id) for edge in old))
            self._wire(id, edges, reads)
        for path in reads if self._rules.is_draft else ():
            self._ensure_field(path)

    def _remove(self, id: str) -> None:
        """What led to it leads to what followed it."""
        entries = [edge for edge in self._entries(id, id) if not edge.closes_loop]
        exits = [e for e in self.graph.edges if e.source == id and e.port != ERROR]
        for edge in (edge for edge in exits if not edge.closes_loop):
            self._do(*(Connect(edge=e.model_copy(update={"target": edge.target})) for e in entries))
        if entries:
            paths = {main_path(self._now, id): main_path(self._now, entries[-1].source)}
            self._redirect(paths, [self._rules.end])
        self._do(RemoveNode(id=id))

    def _conclude(self) -> None:
        if None in self._now.shapes:
            self._close()
        if problems := breaches(self._before, self._now, self._rules, self._history):
            raise Rejection(*problems)

    def _close(self) -> None:
        """Leads each last step to the output, in place of the steps before it."""
        rules, end = self._rules, self._rules.end
        for source in {e.source for e in self.graph.edges if e.closes_loop and rules.is_draft}:
            self._go_on_when_exhausted(source)
        loose = [
            id
            for id in self._open_nodes()
            if id != end and not (rules.is_draft and id in self._before.nodes)
        ]
        for id in loose:
            if not (exits := exits_of(self._now, id, end)):
                continue
            for edge in self._entries(end, end):
                if self._leads(edge.source, id) and self._always_leads(edge, id):
                    self._do(Disconnect(edge=edge.id))
                    old, new = main_path(self._now, edge.source), main_path(self._now, id)
                    self._redirect({old: new}, [end] if rules.is_draft else [])
            self._do(*(Connect(edge=edge) for edge in exits))
            if rules.is_draft and all(path[0] != id for path in paths_read(self._now, end)):
                name = id if names_in(self.graph.nodes[end].settings, "values") else RESULT
                value = result_from(self._now, [id])
                self._do(SetSetting(node=end, path=("values", name), value=value))
        if not rules.is_draft:
            self._name_result()

    def _go_on_when_exhausted(self, id: str) -> None:
        was_closed = any(e.closes_loop and e.source == id for e in self._before.template.edges)
        exits = [e for e in self.graph.edges if e.source == id and not e.closes_loop]
        for edge in (edge for edge in exits if not was_closed and edge.port != ERROR):
            self._do(Connect(edge=edge.model_copy(update={"port": EXHAUSTED})))

    def _name_result(self) -> None:
        end, history = self._rules.end, self._history
        alive = can_still_run(self._now, history) - {self._rules.start}
        for edge in self._entries(end, end):
            has_left = history.finished.get(edge.source, edge.port) != edge.port
            is_looped = self._now.shapes[None].loops_around[edge.source]
            if edge.source not in alive or (has_left and not is_looped):
                self._do(Disconnect(edge=edge.id))
        result = result_from(self._now, (edge.source for edge in self._entries(end, end)))
        if self.graph.nodes[end].settings.get("values") != {RESULT: result}:
            self._do(SetSetting(node=end, path=("values",), value={RESULT: result}))

    def _always_leads(self, edge: Edge, id: str) -> bool:
        ways = (e for e in self.graph.edges if (e.source, e.port) == (edge.source, edge.port))
        return any(self._leads(way.target, id) for way in ways)

    def _redirect(self, paths: Mapping[Path, Path], readers: Collection[str]) -> list[str]:
        """Gives the readers that it changed."""
        document = Document(self.graph, self._rules.catalogue)
        held = {each: id for id in readers for each in (id, *sorted(inside(self._now, id)))}
        redirect(document, paths, held)
        edits = [
            SetSetting(node=id, path=(name,), value=document.node(id)[name])
            for id in held
            for name, value in self._now.nodes[id].node.settings.items()
            if document.node(id)[name] != value
        ]
        self._do(*edits)
        return list(dict.fromkeys(held[str(edit.node)] for edit in edits))

    def _ensure_field(self, path: Path) -> None:
        start = self._rules.start
        if path[0] == start and path[1:] and path[1] not in (self._now.outputs(start) or ()):
            field = ("fields", str(path[1]))
            self._do(SetSetting(node=start, path=field, value={"type": "text"}))

    def _edge(self, after: str, target: str) -> Edge:
        source, _, port = after.partition(".")
        if source not in self.graph.nodes or source == self._rules.end:
            hint = did_you_mean(source, self._steps())
            raise Rejection(
                f"{target} comes after '{source[:60]}', which is no step. {hint}".strip()
            )
        is_named = port in self._now.ports(source)
        if not is_named and port and port not in (self._now.outputs(source) or ()):
            hint = did_you_mean(port, self._own_ports(source))
            raise Rejection(f"{source} has no port '{port[:60]}'. {hint}")
        usual = self._history.finished.get(source) or self._now.ports(source)[0]
        is_loop = self._rules.is_draft and is_named and self._leads(target, source)
        rounds = LOOP_ROUNDS if is_loop else None
        return Edge(
            source=source, port=port if is_named else usual, target=target, max_rounds=rounds
        )

    def _entries(self, id: str, target: str) -> list[Edge]:
        """The edges into a node, led to `target`."""
        edges = (edge for edge in self.graph.edges if edge.target == id)
        return [edge.model_copy(update={"target": target}) for edge in edges]

    def _leads(self, source: str, target: str) -> bool:
        shape = self._now.shapes.get(None)
        is_known = shape and source in shape.bit and target in shape.bit
        return source == target or bool(shape and is_known and shape.is_upstream(source, target))

    def _own_ports(self, id: str) -> list[str]:
        return [port for port in self._now.ports(id) if port not in (ERROR, EXHAUSTED)]

    def _is_task(self, after: str) -> bool:
        """Models like to say that a first step comes after the input."""
        return after not in self.graph.nodes and after in (
            self._now.outputs(self._rules.start) or ()
        )

    def _offer(self, name: str, id: str) -> Offer:
        if name not in (offers := self._rules.offers):
            raise Rejection(
                f"{id[:60]}: '{name[:60]}' is not allowed. Use one of: {', '.join(offers)}."
            )
        return offers[name]

    def _fresh(self, wish: str) -> str:
        return unused_name(wish, {*self._history.used, *self._now.nodes})

    def _steps(self) -> list[str]:
        return [id for id in self.graph.nodes if id not in (self._rules.start, self._rules.end)]

    def _open_nodes(self) -> list[str]:
        closed = {self._rules.start, *self._history.finished}
        return [id for id in self.graph.nodes if id not in closed]

    def _step(self, id: str) -> str:
        if id not in (steps := self._steps()):
            raise Rejection(f"There is no step '{id[:60]}'. {did_you_mean(id, steps)}".strip())
        return id

    def _unfinished(self, id: str) -> str:
        if self._step(id) in self._history.finished:
            raise Rejection(f"{id} has finished, so it cannot change. Add a step after it instead.")
        return id

    def _do(self, *edits: Edit) -> None:
        if not edits:
            return
        try:
            graph = apply_edits(self.graph, edits, self._rules.catalogue)
        except Refusal as refusal:
            raise Rejection(str(refusal)) from None
        self._now = Analysis(graph, self._rules.catalogue)
        self.edits += edits


def _in_order(after: Mapping[str, Sequence[str]]) -> list[str]:
    """As they were listed, but for those listed ahead of a step that they come after."""
    needs = {id: [each.partition(".")[0] for each in named] for id, named in after.items()}
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        circle = " → ".join(each[:60] for each in error.args[1])
        raise Rejection(f"These steps wait for each other in a cycle: {circle}.") from None
    ordered: dict[str, None] = {}

    def visit(id: str) -> None:
        if id in needs and id not in ordered:
            for earlier in needs[id]:
                visit(earlier)
            ordered[id] = None

    for id in needs:
        visit(id)
    return list(ordered)
