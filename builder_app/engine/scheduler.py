"""The one scheduler: starts each unit of a scope as soon as all that it waits for is settled."""

from functools import partial

from builder_app.engine.compiler import PlannedLoop, PlannedNode, Unit
from builder_app.engine.concurrency import TaskSet
from builder_app.engine.errors import StepFailed, Waiting
from builder_app.engine.frame import Frame, Stage
from builder_app.engine.recorder import Recorder
from builder_app.engine.steps.lifecycle import run_step, skip_step
from builder_app.template.schema import EXHAUSTED
from builder_app.trace.events import LoopEnded
from builder_app.trace.step import Step


class Scheduler:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder

    async def run_frame(self, frame: Frame, first: PlannedNode | None = None) -> None:
        """Settles every node. `first` is a loop's target, which needs no edge to start."""
        if len(units := frame.scope.units) == 1 and not (first or frame.stage):
            await self._settle(units[0], frame, is_loop_entry=False)  # Most items need no more.
            return
        waits, tasks = dict(frame.scope.waits), TaskSet()

        async def settle(unit: Unit | None) -> None:
            while unit:
                try:
                    if not frame.stage:
                        await self._settle(unit, frame, is_loop_entry=unit is first)
                    elif not await self._settle_in_stage(unit, frame, frame.stage):
                        return
                except Waiting as waiting:
                    tasks.park(waiting, partial(tasks.start, settle, unit))
                    return
                ready: list[Unit] = []
                for follower in frame.scope.followers.get(unit, ()):
                    waits[follower] -= 1
                    if not waits[follower]:
                        ready.append(follower)
                # A lone follower carries on in this task, which makes long chains cheap.
                unit = ready.pop() if len(ready) == 1 else None
                for follower in ready:
                    tasks.start(settle, follower)

        roots = [unit for unit, count in waits.items() if not count]
        # So does a lone root, but for a loop's: loops can nest deeper than Python's stack.
        if len(roots) == 1 and not first:
            await tasks.run_inline(settle, roots.pop())
        for unit in roots:
            tasks.start(settle, unit)
        await tasks.finish()

    async def _settle_in_stage(self, unit: Unit, frame: Frame, stage: Stage) -> bool:
        """Settles a unit of a stage, and says whether what follows it may start."""
        nodes = unit.body.members if isinstance(unit, PlannedLoop) else {unit.id}
        if not nodes.isdisjoint(stage.unrun):
            return False
        try:
            await self._settle(unit, frame, is_loop_entry=False)
        except StepFailed as failure:
            stage.failures.append(failure)
            return False
        return not any(stage.holds_back(frame.last[id]) for id in nodes)

    async def _settle(self, unit: Unit, frame: Frame, *, is_loop_entry: bool) -> None:
        node = unit.target if isinstance(unit, PlannedLoop) else unit
        after = frame.opened_by if is_loop_entry else _leading_steps(node, frame)
        if after is None:
            self._skip(unit, frame)
        elif isinstance(unit, PlannedLoop):
            await self._run_loop(unit, frame, after)
        else:
            step = await run_step(self._recorder, unit, frame, after, self.run_frame)
            frame.settle(unit.id, step)

    def _skip(self, unit: Unit, frame: Frame) -> None:
        if isinstance(unit, PlannedLoop):
            for inner in unit.body.units:
                self._skip(inner, frame)
        else:
            frame.settle(unit.id, skip_step(self._recorder, unit, frame))

    async def _run_loop(self, loop: PlannedLoop, outer: Frame, after: list[str]) -> None:
        earlier: dict[str, Step] = {}
        previous: dict[str, Step] = {}
        number = 0
        while True:
            number += 1
            rounds = (*outer.rounds, number)
            frame = Frame(loop.body, outer, outer.item, rounds, after, {}, {}, previous, earlier)
            await self.run_frame(frame, first=loop.target)
            previous, earlier = frame.latest, earlier | frame.latest
            if not (after := frame.taken(loop.edges)):
                break
        outer.last |= frame.last
        outer.latest |= earlier
        id = outer.step_id(loop.target.id)
        if id not in self._recorder.run.loops:
            is_capped = any(frame.last[edge.source].port == EXHAUSTED for edge in loop.edges)
            reason = "max_rounds" if is_capped else "condition"
            self._recorder.emit(
                LoopEnded(
                    loop=id, target=outer.name_of(loop.target.id), rounds=number, reason=reason
                )
            )


def _leading_steps(node: PlannedNode, frame: Frame) -> list[str] | None:
    """The steps whose taken edges lead to a node, or None if it is to be skipped."""
    if node.is_start:
        return frame.opened_by
    taken = frame.taken(node.entries)
    is_triggered = taken if len(node.triggers) == len(node.entries) else frame.taken(node.triggers)
    if not is_triggered or (node.common.join == "all" and len(taken) < len(node.entries)):
        return None
    return list(dict.fromkeys(taken))
