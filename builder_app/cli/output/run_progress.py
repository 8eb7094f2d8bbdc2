"""A run's progress on standard error: a line for each step, and on a terminal what is going now."""

import asyncio
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from types import TracebackType
from typing import TYPE_CHECKING, Self

from builder_app.cli.output.terminal import Line, note, note_lines, one_line
from builder_app.cli.output.words import spending
from builder_app.models.local import StageProgress
from builder_app.services import delay
from builder_app.template.shortcuts import SHORTCUT
from builder_app.trace import events
from builder_app.trace.guesses import outcome_in_words
from builder_app.trace.run import Run
from builder_app.trace.shortcuts import AUDIT
from builder_app.trace.step import Guess, Step
from builder_app.values.wording import duration

if TYPE_CHECKING:
    from builder_app.cli.output.going_steps import GoingSteps

MAX_SHOWN_STEPS = 8
REFRESHES_A_SECOND = 10
MARKS = {"succeeded": ("✓", "green"), "failed": ("✗", "red"), "waiting": ("?", "yellow")}


def step_details(step: Step) -> str:
    parts = [
        duration(step.end - step.attempts[0].start) if step.end and step.attempts else "",
        spending(step.usage) if step.calls else "",
        f"{len(step.attempts)} attempts" if len(step.attempts) > 1 else "",
        step.provenance,
    ]
    if calls := (*step.calls, *step.tool_calls):
        parts.append(f"{duration(step.head_start)} saved by a guess" if step.head_start else "")
        parts.append("from the recording" * any(call.is_from_recording for call in calls))
    return ", ".join(filter(None, parts))


def _ending_line(step: Step) -> Line:
    mark, colour = MARKS.get(step.status, ("-", None))
    way = f"→ {step.port}" if step.port not in (None, "next") else ""
    status = "" if step.status == "succeeded" else step.status
    if step.part and step.id.endswith((f"/{SHORTCUT}", f"/{AUDIT}")):
        status = step.part.title
    # The error of a step that ends the run is printed in full with the run's verdict.
    error = one_line(step.error) if step.error and step.port else ""
    parts = (f"{mark} {step.id}", status, way, step_details(step), error)
    return "  ".join(filter(None, parts)), colour


def guess_details(guess: Guess) -> str:
    return ", ".join(filter(None, [outcome_in_words(guess), spending(guess.usage)]))


def decision_line(decision: events.Decided) -> str:
    left_out = (f"Left out {id}: {why}" for id, why in decision.left_out.items())
    told = " ".join(decision.problems or filter(None, [decision.cause, decision.reason, *left_out]))
    return f"{decision.act} {decision.verdict}: {told}".removesuffix(": ")


def note_delays() -> None:
    """Says why a run that this task starts is held up, where its events are not shown."""
    told = {""}

    def tell(reason: str) -> None:
        if reason not in told:
            told.add(reason)
            note(reason)

    delay.set(lambda: nullcontext(tell))


class ProgressView:
    def __init__(self, *, is_live: bool = True) -> None:
        self._going: dict[str, Step] = {}
        self._download = self._last_delay = ""
        self._last_told: tuple[str, int] | None = None
        can_redraw = sys.stderr.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")
        self._is_live = is_live and can_redraw
        self._footer: GoingSteps | None = None

    def __enter__(self) -> Self:
        # A run that ends before the first redraw need not wait for rich to be imported.
        self._first_draw = asyncio.get_running_loop().call_later(1 / REFRESHES_A_SECOND, self._draw)
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self._first_draw.cancel()
        if self._footer:
            self._footer.stop()

    def lines_for(self, run: Run, event: events.Event) -> Iterator[Line]:
        """`run` is the fold just after the event."""
        match event:
            case events.StepStarted():
                self._going[event.step] = run.steps[event.step]
            case events.StepEnded():
                self._going.pop(event.step, None)
                yield _ending_line(run.steps[event.step])
            case events.CallStarted():
                self._download = ""
            case events.AttemptFailed():
                again = (
                    f"Trying again in {duration(event.delay)}." if event.delay else "Trying again."
                )
                yield f"↻ {event.step}  {one_line(event.error)} {again}", "yellow"
            case events.StepDelayed() if event.reason not in ("", self._last_delay):
                self._last_delay = event.reason  # Or each of 500 items would say the same.
                yield f"… {event.step}  {event.reason}", "blue"
            case events.GuessEnded() | events.CallEnded() if guess := run.guesses.get(event.step):
                # Its cost is known only when the calls that it cancelled have ended.
                if guess.outcome and all(call.end is not None for call in guess.calls):
                    yield f"- {guess.target}  {guess_details(guess)}", None
            case events.Decided():
                colour = "yellow" if event.problems else None
                yield f"  {one_line(decision_line(event), 300)}", colour
            case events.Warned() | events.RunTaken(is_takeover=True):
                yield f"warning: {run.warnings[-1]}", "yellow"
            case _:
                pass

    def show(self, lines: Sequence[Line]) -> None:
        if lines:
            (self._footer.print_above if self._footer else note_lines)(lines)

    def show_download(self, progress: StageProgress) -> None:
        self._download = f"Local model: {progress.in_words()}"
        tenth = (progress.stage, progress.percent // 10)
        if not self._is_live and tenth != self._last_told:
            self._last_told = tenth
            note(self._download)

    def _draw(self) -> None:
        if self._is_live:
            from builder_app.cli.output.going_steps import GoingSteps

            self._footer = GoingSteps(self._going_lines, REFRESHES_A_SECOND)

    def _going_lines(self, width: int) -> list[str]:
        going = list(self._going.values())
        lines = [self._download] if self._download else []
        for step in going[-MAX_SHOWN_STEPS:]:
            call = step.calls[-1] if step.calls else None
            room = max(width - len(step.id) - 6, 1)
            tail = one_line((call.text or call.reasoning)[-room:], room) if call else ""
            lines.append(f"{step.id}  {step.delay or tail}")
        if len(going) > MAX_SHOWN_STEPS:
            lines.append(f"and {len(going) - MAX_SHOWN_STEPS} more")
        return lines
