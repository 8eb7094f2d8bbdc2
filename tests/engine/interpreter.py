"""The run rules, one step at a time and with no cleverness, to hold the engine against.

It shares no code with the engine. It keeps one list of steps, and finds every value and every
taken edge by searching that list.
"""

import json
from dataclasses import dataclass, field

from tests.engine.sketches import Box, answer


class Failure(Exception):
    pass


@dataclass
class Place:
    prefix: str = ""
    rounds: dict[str, int] = field(default_factory=dict)
    """By the loop's target, outermost first."""
    container: "tuple[Box, Place, int] | None" = None

    def id(self, node):
        numbers = ".".join(map(str, self.rounds.values()))
        return self.prefix + node + (f"#{numbers}" if numbers else "")


@dataclass
class Done:
    node: str
    place: Place
    status: str
    port: str | None = None
    output: dict = field(default_factory=dict)
    after: frozenset = frozenset()

    @property
    def id(self):
        return self.place.id(self.node)


class Interpreter:
    def __init__(self, root):
        self.steps, self.outputs = [], {}
        self.abandoned = []
        """Prefixes of steps inside something that failed, where timing decides what ran."""
        try:
            self.settle(root, set(root.boxes), Place(), [])
            self.status = "succeeded"
        except Failure:
            self.status = "failed"
        for box in root.boxes.values():
            ran = [step for step in self.steps if step.node == box.id and step.port]
            self.outputs |= ran[-1].output if ran and box.kind == "output" else {}

    def settle(self, sheet, members, place, opened_by):
        own_target = next(reversed(place.rounds), None)
        pending = [id for id in sheet.boxes if id in members]
        while pending:
            id, unit = next(self.ready(sheet, pending, place))
            pending = [each for each in pending if each not in unit]
            is_first = id == own_target or self.is_start(sheet, id)
            after = opened_by if is_first else self.leading(sheet, id, place)
            if after is None:
                self.steps += [Done(each, place, "skipped") for each in unit]
            elif len(sheet.loops_around(id)) > len(place.rounds):
                self.loop(sheet, id, place, after)
            else:
                self.step(sheet.boxes[id], place, after)

    def ready(self, sheet, pending, place):
        """Each node, or loop, all of whose incoming edges are settled."""
        for id in pending:
            inner = sheet.loops_around(id)[len(place.rounds) :]
            unit = sheet.loop_body(inner[0]) if inner else {id}
            sources = {wire.source for each in unit for wire in sheet.entries(each)} - unit
            if not sources & set(pending):
                yield inner[0] if inner else id, unit

    def is_start(self, sheet, id):
        return not sheet.entries(id) if sheet.container else sheet.boxes[id].kind == "input"

    def can_start(self, sheet, wire):
        entered = set(sheet.loops_around(wire.target)) - set(sheet.loops_around(wire.source))
        return entered <= {wire.target}

    def can_run(self, sheet, id):
        ways = [wire for wire in sheet.entries(id) if self.can_start(sheet, wire)]
        return self.is_start(sheet, id) or any(self.can_run(sheet, wire.source) for wire in ways)

    def leading(self, sheet, id, place):
        wires = [wire for wire in sheet.entries(id) if self.can_run(sheet, wire.source)]
        taken = self.taken(wires, place)
        if not any(self.can_start(sheet, wire) for wire in taken):
            return None
        is_short = sheet.boxes[id].join == "all" and len(taken) < len(wires)
        return None if is_short else list(taken.values())

    def taken(self, wires, place):
        last = {wire: self.history(wire.source, place.prefix, place.rounds)[-1] for wire in wires}
        return {wire: step.id for wire, step in last.items() if step.port == wire.port}

    def history(self, node, prefix, rounds):
        return [
            step
            for step in self.steps
            if (step.node, step.place.prefix) == (node, prefix)
            and all(step.place.rounds.get(loop, n) == n for loop, n in rounds.items())
        ]

    def loop(self, sheet, target, outer, after):
        closing = [wire for wire in sheet.wires if wire.max_rounds and wire.target == target]
        number = 0
        while after or not number:
            number += 1
            place = Place(outer.prefix, outer.rounds | {target: number}, outer.container)
            self.settle(sheet, sheet.loop_body(target), place, after)
            after = list(self.taken(closing, place).values())

    def step(self, box, place, after):
        wires = [wire for wire in box.home.wires if wire.source == box.id]
        ports = {wire.port for wire in wires}
        try:
            status, (port, output) = "succeeded", self.work(box, place)
        except Failure:
            if "error" not in ports:
                raise
            status, port, output = "failed", "error", {}
            self.abandoned.append(place.id(box.id) + "[")
        if any(
            w.port == port and w.max_rounds and place.rounds[w.target] >= w.max_rounds
            for w in wires
        ):
            if "exhausted" not in ports:
                raise Failure
            port = "exhausted"
        self.steps.append(Done(box.id, place, status, port, output, frozenset(after)))

    def work(self, box, place):
        if box.body:
            return "next", {"results": [self.item(box, place, i) for i in range(box.items)]}
        text = _text(box, [self.read(id, name, box, place) for id, name in box.reads])
        number = len(text) + self.round(place)
        match box.kind:
            case "input":
                return "next", {"seed": "s"}
            case "llm":
                if (reply := answer("!" * box.is_fragile + text)) is None:
                    raise Failure
                return "next", {"text": reply, "data": None, "reasoning": ""}
            case "transform":
                return "next", {"value": text[-20:]}
            case "gate":
                return "fail" if number % 2 else "pass", {"passed": number % 2 == 0}
            case "router":
                route = ["a", "b", "other"][number % 3]
                return route, {"route": route}
            case _:
                return "next", {"shared": text, box.id: True}

    def item(self, box, outer, index):
        place = Place(f"{outer.id(box.id)}[{index}]/", {}, (box, outer, index))
        try:
            self.settle(box.body, set(box.body.boxes), place, [outer.id(box.id)])
        except Failure:
            if box.on_error == "fail":
                raise
            self.abandoned.append(place.prefix)
            return None
        found = [_latest(self.history(id, place.prefix, {}), name) for id, name in box.reads]
        return _text(box, found)

    def round(self, place):
        if place.rounds:
            return list(place.rounds.values())[-1]
        return self.round(place.container[1]) if place.container else 1

    def read(self, id, name, reader, place):
        if id == "run":
            return self.round(place)
        while id not in reader.home.boxes:
            reader, place, index = place.container
            if reader.id == id:
                return index if name == "index" else "xyz"[index]
        sheet = reader.home
        shared = {loop: n for loop, n in place.rounds.items() if id in sheet.loop_body(loop)}
        if id in sheet.upstream(reader.id):
            return _latest(self.history(id, place.prefix, shared)[-1:], name)
        if not sheet.is_after_loop_of(id, reader.id):
            shared[list(shared)[-1]] -= 1
        return _latest(self.history(id, place.prefix, shared), name)


def _latest(steps, name):
    ran = [step for step in steps if step.status != "skipped"]
    return ran[-1].output.get(name, "-") if ran else "-"


def _text(box, values):
    return " ".join([box.id, *(v if isinstance(v, str) else json.dumps(v) for v in values)])
