"""The scheduler of a run that speculates. Other runs use the plain one, and pay nothing for it."""

from collections.abc import Iterator

from builder_app.engine.compiler import PlannedNode, Unit
from builder_app.engine.frame import Frame
from builder_app.engine.recorder import Recorder
from builder_app.engine.scheduler import Scheduler
from builder_app.engine.speculation.candidate import GuessCandidate
from builder_app.trace.ids import StepId


class SpeculatingScheduler(Scheduler):
    def __init__(self, recorder: Recorder, root: Frame) -> None:
        super().__init__(recorder)
        self._root = root
        self._candidates: dict[Frame, list[GuessCandidate]] = {}
        """Those of each open frame, with those that its loops have left to it."""

    async def run_frame(self, frame: Frame, first: PlannedNode | None = None) -> None:
        self._candidates[frame] = candidates = list(self._candidates_in(frame))
        has_settled = False
        try:
            await super().run_frame(frame, first)
            has_settled = True
        finally:
            del self._candidates[frame]
            for each in (each for each in candidates if not each.is_over):
                if has_settled and frame.outer and each.node.id not in frame.scope.members:
                    self._candidates[frame.outer].append(each)  # Its node follows this loop.
                else:
                    each.end("unused" if has_settled else "interrupted")
            if frame is self._root:
                await self._recorder.early_calls.finish()

    async def _settle(self, unit: Unit, frame: Frame, *, is_loop_entry: bool) -> None:
        for candidate in self._candidates[frame]:
            candidate.review(starting=unit)
        await super()._settle(unit, frame, is_loop_entry=is_loop_entry)
        for candidate in self._candidates[frame]:
            candidate.review()

    def _candidates_in(self, frame: Frame) -> Iterator[GuessCandidate]:
        run = self._recorder.run
        for node, speculation in frame.scope.speculations if self._may_guess_in(frame) else ():
            id = frame.step_id(node.id)
            if id in run.reuse.steps or frame.name_of(node.id) in run.reuse.nodes:
                continue  # Its decision is given.
            port = speculation.port or run.likeliest.get(StepId(id).unnumbered, "")
            for early in speculation.early.get(port, ()):
                if early.id in frame.scope.graph:  # A run to one node may leave it out.
                    yield GuessCandidate(self._recorder, frame, node, port, early)

    def _may_guess_in(self, frame: Frame) -> bool:
        """Not in a planner's graph, which may be edited, nor where a guard may ask a person."""
        recorder = self._recorder
        if frame.stage or recorder.ledger.is_within_step_budget:
            return False
        holder = frame.nesting and recorder.run.steps[frame.nesting.inner.step]
        around = recorder.run.with_containers(holder) if holder else ()
        return not any(step.id in recorder.guards for step in around)
