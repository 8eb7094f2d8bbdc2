"""One node that one decision may start early: whether to, and the guess if it is made."""

import asyncio
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from builder_app.engine.compiler import PlannedLoop, PlannedNode, Unit
from builder_app.engine.frame import Frame
from builder_app.engine.model_calls import ask_early
from builder_app.engine.recorder import Recorder
from builder_app.engine.speculation.early_calls import EarlyCall
from builder_app.engine.speculation.first_questions import first_questions
from builder_app.engine.steps.lifecycle import place_of, values_seen
from builder_app.engine.steps.reads import Reads
from builder_app.template.analysis.speculation import EarlyNode
from builder_app.template.roles import Speculates
from builder_app.template.schema import ERROR, Edge
from builder_app.template.shortcuts import SHORTCUT
from builder_app.trace.events import GuessEnded, GuessStarted
from builder_app.trace.ids import guess_id
from builder_app.trace.payloads import GuessOutcome
from builder_app.trace.step import Step

SHORTCUT_POLL_SECONDS = 0.005


class GuessCandidate:
    def __init__(
        self, recorder: Recorder, frame: Frame, decider: PlannedNode, port: str, early: EarlyNode
    ) -> None:
        """`frame` is the decider's."""
        assert decider.speculation
        self._recorder, self._frame, self._decider, self._port = recorder, frame, decider, port
        self._early, self._nodes = early, frame.scope.graph
        self._deciding = [self._nodes[id] for id in sorted(decider.speculation.deciding)]
        self.node = self._nodes[early.id]
        self._id = guess_id(frame.step_id(decider.id), early.id)
        self._task: asyncio.Task[None] | None = None
        self._calls: list[EarlyCall] = []
        self.is_over = self._id in recorder.run.guesses
        """It will start nothing more. A resumed run does not guess the same thing twice."""

    def review(self, starting: Unit | None = None) -> None:
        """Starts or abandons the guess. Call it as each node starts, and as each is settled."""
        is_decided = self._decider.id in self._frame.last
        if self.is_over:
            return
        if self._calls:
            frame = self._frame_ahead()
            if step := self._recorder.run.steps.get(frame.step_id(self.node.id)):
                if step.is_finished:
                    self.end("other_branch" if step.status == "skipped" else "unused")
            elif not self._is_expected(frame):
                self.end("other_branch")
        elif is_decided:
            self.end("unused")
        elif (not self._task or self._task.done()) and self._is_due(starting):
            # Counted now, or a deciding call with no limit might reserve the whole budget.
            counted = ExitStack()
            counted.enter_context(self._recorder.ledger.pending_call())
            self._task = self._recorder.early_calls.start_task(self._guess())
            self._task.add_done_callback(lambda _: counted.close())

    def end(self, outcome: GuessOutcome) -> None:
        """Cancels whatever no step has taken."""
        if self._task and self._task is not asyncio.current_task():
            self._task.cancel()
        for call in self._calls:
            call.cancel()
        if self._calls and not self._recorder.run.guesses[self._id].outcome:
            self._recorder.emit(GuessEnded(step=self._id, outcome=outcome))
        self.is_over = True

    def _is_due(self, starting: Unit | None = None) -> bool:
        if not (starting in self._deciding or self._running()):
            return False
        frame = self._frame_ahead()
        return all(map(frame.settled, self._early.waits_for)) and self._is_expected(frame)

    def _running(self) -> list[tuple[PlannedNode, Step]]:
        """The deciding nodes that are at work now."""
        steps = self._recorder.run.steps
        found = ((node, steps.get(self._frame.step_id(node.id))) for node in self._deciding)
        return [(node, step) for node, step in found if step and step.status == "running"]

    def _frame_ahead(self) -> Frame:
        """The frame in which the node would run, if any loop that it follows ended now."""
        frame = self._frame
        while self.node.id not in frame.scope.members:
            outer = frame.outer
            assert outer, "an edge stays in its graph"
            latest = {**outer.latest, **frame.earlier, **frame.latest}
            frame = replace(outer, last=outer.last | frame.last, latest=latest)
        for unit in frame.scope.units:
            if isinstance(unit, PlannedLoop) and unit.target is self.node:
                return Frame(unit.body, frame, frame.item, (*frame.rounds, 1))
        return frame

    def _is_expected(self, frame: Frame) -> bool:
        """Whether the node will run, if the guess is right and nothing fails."""
        will_run: set[str] = set()

        def is_taken(edge: Edge) -> bool:
            if step := frame.settled(edge.source):
                return step.port == edge.port
            is_guessed = edge.source == self._decider.id
            is_way = edge.port == self._port if is_guessed else edge.port != ERROR
            return is_way and edge.source in will_run

        for id in (*self._early.upstream, self.node.id):
            node = self._nodes[id]
            is_joined = node.common.join != "all" or all(map(is_taken, node.entries))
            if node.is_start or (is_joined and any(map(is_taken, node.triggers))):
                will_run.add(id)
        return self.node.id in will_run

    async def _guess(self) -> None:
        recorder, decider = self._recorder, self._decider
        await asyncio.sleep(0)  # A deciding step that takes no time is over after this.
        if not (self._is_due() and await self._is_slow_to_decide()):
            return
        frame = self._frame_ahead()
        values = self._values(frame)
        if await self._has_result(frame, values):
            return
        if not (questions := await first_questions(recorder, self.node, frame, values)):
            return
        if not (after := [step.id for _, step in self._running()]):
            return
        recorder.emit(
            GuessStarted(
                step=self._id,
                by=self._frame.step_id(decider.id),
                port=self._port,
                target=frame.step_id(self.node.id),
                after=after,
                **place_of(self.node, self._frame),
            )
        )
        guess = recorder.run.guesses[self._id]
        self._calls = [ask_early(recorder, guess, key, each) for key, each in questions.items()]
        await asyncio.wait([call.task for call in self._calls if call.task])
        if (failure := self._calls[0].failure) and all(call.failure for call in self._calls):
            self.end(failure)

    def _values(self, frame: Frame) -> dict[str, Any]:
        values = values_seen(self._recorder.run, self.node, frame, None)
        kind = self._decider.kind
        assert issubclass(kind, Speculates)
        return values | {self._decider.id: kind.output_on(self._port)}

    async def _is_slow_to_decide(self) -> bool:
        """False if each deciding step that is running is about to be answered with no model."""
        while any(n.shortcut and SHORTCUT not in step.recorded for n, step in self._running()):
            await asyncio.sleep(SHORTCUT_POLL_SECONDS)
        return not all([await self._is_cached(n, step.fingerprint) for n, step in self._running()])

    async def _has_result(self, frame: Frame, values: dict[str, Any]) -> bool:
        """Whether its step would take a pinned, reused or cached result, and ask nothing."""
        run, node = self._recorder.run, self.node
        reads = Reads(run, node, frame, values)
        given = run.reuse.find(frame.step_id(node.id), frame.name_of(node.id), reads.gave)
        return bool(given) or await self._is_cached(node, reads.fingerprint)

    async def _is_cached(self, node: PlannedNode, fingerprint: str) -> bool:
        cache, lifetime = self._recorder.services.cache, node.common.cache
        if cache is None or self._recorder.run.trial or not (lifetime and fingerprint):
            return False
        return bool(await cache.get(fingerprint, None if lifetime is True else lifetime))
