"""The one rule for reads and writes, for nodes and for a model's tools alike.

A read that was cut off is sent again. A write is in doubt, and waits for a person, unless it is
repeatable. In a rehearsal a node that writes does not run, and gives the result it was handed.
In a backtest, a call that the recording has is not sent, and neither is any other read.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from builder_app.dataclass import dataclass
from builder_app.engine.errors import AttemptsSpent, LimitReached, StepError, Waiting
from builder_app.engine.recorder import Recorder
from builder_app.engine.recording_reader import RecordingReader
from builder_app.engine.tool_calls.guards import apply_guards
from builder_app.engine.tool_calls.send import journalled, send_to_tool
from builder_app.engine.tool_calls.writes_in_doubt import hold_for_doubts
from builder_app.off_loop import calls_database
from builder_app.services import JournalError, Outcome, ToolError
from builder_app.template.kinds import Kind, is_built_in
from builder_app.template.schema import NEXT
from builder_app.trace.events import ToolStarted
from builder_app.trace.payloads import CallEffect
from builder_app.trace.recording import RecordedToolCall
from builder_app.trace.step import Step
from builder_app.trace.writes import writer_of

if TYPE_CHECKING:
    from builder_app.engine.node_kind import NodeKind

NO_STAND_IN = "This write was not sent, and there is no earlier result to rehearse it with."

T = TypeVar("T")
Given = Outcome | dict[str, Any]


class _Unsent(Exception):
    """Ends a node's attempt at the write that it was about to send."""

    def __init__(self, call: ToolStarted) -> None:
        super().__init__()
        self.call = call


@dataclass(slots=True)
class Effects:
    """Applies the rule to one attempt of one node or tool."""

    _recorder: Recorder
    _node: "NodeKind"

    @property
    def are_writes(self) -> bool:
        return self._node.effect_of(vars(self._node)) == "write"

    async def around(self, step: Step, attempt: Callable[[], Awaitable[Given]]) -> Given:
        recorder = self._recorder
        if recorder.guards:
            await self._apply_guards(step)
        is_rehearsal = recorder.run.rehearsal is not None
        if is_rehearsal and (given := await self._without_sending(step, attempt)) is not None:
            return given
        began = recorder.run.seconds
        try:
            return await attempt()
        except StepError:
            hold_for_doubts(recorder, step, began)
            raise

    async def call_tool(self, step: Step, key: str, tool: str, arguments: dict[str, Any]) -> Any:
        """A call is taken for a write unless its kind says that it reads."""
        recorder, node = self._recorder, self._node
        if tool not in recorder.services.tools:
            raise StepError(f"The tool '{tool}' is not available here.")
        is_read = await self._only_reads()
        call = ToolStarted(step=step.id, key=key, tool=tool, arguments=arguments)
        recording = recorder.recording
        if recording and (found := await self._recorded(recording, call, is_read)):
            return await journalled(recorder, call, partial(recording.result_of, found))
        call.effect = "read" if is_read else self._sending()
        if price := recorder.services.tool_prices.get(tool):
            call.usd = await asyncio.to_thread(price, arguments)
        send = partial(send_to_tool, recorder, tool, arguments)
        return await journalled(recorder, call, send, node.result_from)

    async def write(self, step: Step, key: str, work: Callable[[], Awaitable[T]]) -> T:
        """Runs a kind's own code as a write. Only a StepError proves that it had no effect."""

        async def send() -> T:
            try:
                return await work()
            except StepError as error:
                raise ToolError(str(error), retry_after=error.retry_after) from None
            except (Waiting, LimitReached, JournalError):
                raise
            except Exception as error:
                raise ToolError(f"{type(error).__name__}: {error}", is_in_doubt=True) from None

        if self._recorder.recording and self._recorder.run.rehearsal is not None:
            raise _Unsent(self._call(step, key, "rehearsed"))
        return await journalled(self._recorder, self._call(step, key, self._sending()), send)

    # A node's effect may depend on its connection, which is in the database.
    @calls_database
    async def _apply_guards(self, step: Step) -> None:
        apply_guards(self._recorder, step, self._node)

    @calls_database
    async def _only_reads(self) -> bool:
        return self._node.effect_of(vars(self._node)) == "read"

    @calls_database
    async def _recorded(
        self, recording: RecordingReader, call: ToolStarted, is_read: bool
    ) -> RecordedToolCall | None:
        """None if the call may be made: it only computes, or is a write of a live backtest."""
        run = self._recorder.run
        call.effect = "read" if is_read else "rehearsed"
        if found := recording.find_tool_call(call):
            call.is_from_recording = True
            return found
        if self.are_writes and run.rehearsal is not None:
            raise _Unsent(call)
        if not (self._node.is_self_contained if is_read else run.rehearsal is None):
            recording.lacks(run.steps[call.step], f"the answer to another {call.tool} call")
        return None

    def _sending(self) -> CallEffect:
        if self._recorder.run.rehearsal is not None:
            raise AttemptsSpent(NO_STAND_IN)
        return "repeatable" if self._node.is_repeatable else "write"

    @calls_database
    async def _without_sending(
        self, step: Step, attempt: Callable[[], Awaitable[Given]]
    ) -> Given | None:
        """None for a read."""
        if not self.are_writes:
            return None
        # A backtest compares what would be sent. Only our own kinds are known to act by tools.
        if not (self._recorder.recording and is_built_in(type(self._node))):
            return await self._rehearse(step, self._call(step, "rehearsal", "rehearsed"))
        try:
            return await attempt()
        except _Unsent as unsent:
            return await self._rehearse(step, unsent.call)

    async def _rehearse(self, step: Step, call: ToolStarted) -> Outcome:
        """The write is journalled, to show it and to let injected faults strike."""
        run, node = self._recorder.run, self._node
        stand_in = (run.rehearsal or {}).get(writer_of(run, step, self._recorder.plan.catalogue))
        if recording := self._recorder.recording:
            stand_in = recording.stand_in(step, call, stand_in)

        async def pretend() -> dict[str, Any]:
            if not stand_in:
                raise ToolError(NO_STAND_IN)
            await self._recorder.files.adopt(stand_in.output)
            return stand_in.output

        output = await journalled(self._recorder, call, pretend)
        ports = node.ports(node.model_dump()) or (NEXT,)
        return Outcome(
            output, next((p for p in ports if stand_in and p == stand_in.port), ports[0])
        )

    def _call(self, step: Step, key: str, effect: CallEffect) -> ToolStarted:
        """The event that starts a call whose arguments are the node's own settings."""
        own = self._node.model_dump(mode="json", exclude={*Kind.model_fields, "effect"})
        given = {k: v for k, v in own.items() if v is not False and v not in (None, "", {})}
        tool = self._node.name
        return ToolStarted(step=step.id, key=key, tool=tool, arguments=given, effect=effect)
