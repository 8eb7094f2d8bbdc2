"""The life of one step: its start, its attempts, and the port it leaves by."""

import asyncio
import logging
from functools import partial
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from builder_app.engine.cascade import perform_with_cascade
from builder_app.engine.compiler import PlannedNode
from builder_app.engine.errors import (
    LimitReached,
    NotRecorded,
    StepError,
    StepFailed,
    Waiting,
    failure_fields,
)
from builder_app.engine.frame import Frame
from builder_app.engine.model_calls.context_window import dropped_turns_warning
from builder_app.engine.recorder import Recorder
from builder_app.engine.steps import node_cache
from builder_app.engine.steps.context import RunFrame, StepContext
from builder_app.engine.steps.reads import Reads
from builder_app.engine.steps.retries import with_retries
from builder_app.engine.steps.shortcut import answer_or_ask
from builder_app.engine.steps.variables import variables_seen, write_of
from builder_app.services import JournalError, Outcome
from builder_app.template.expressions.jinja import ExpressionError
from builder_app.template.schema import ERROR, EXHAUSTED, NEXT
from builder_app.trace.events import LoopEnded, Result, StepEnded, StepSkipped, StepStarted
from builder_app.trace.ids import NodePath
from builder_app.trace.payloads import Source, StepStatus
from builder_app.trace.run import Run
from builder_app.trace.step import Step
from builder_app.values.sharing import NotJson, is_large
from builder_app.values.wording import byte_size

STEPS_BETWEEN_YIELDS = 16

log = logging.getLogger(__name__)


def skip_step(recorder: Recorder, node: PlannedNode, frame: Frame) -> Step:
    id = frame.step_id(node.id)
    if id not in recorder.run.steps:
        recorder.emit(StepSkipped(step=id, **place_of(node, frame)))
    return recorder.run.steps[id]


async def run_step(
    recorder: Recorder, node: PlannedNode, frame: Frame, after: list[str], run_frame: RunFrame
) -> Step:
    """Gives the finished step, or raises StepFailed, Waiting or LimitReached."""
    id = frame.step_id(node.id)
    if (known := recorder.run.steps.get(id)) and known.is_finished:
        return known
    # Steps that never wait would otherwise keep Stop, and every other run, from being heard.
    if not next(recorder.starts) % STEPS_BETWEEN_YIELDS:
        await asyncio.sleep(0)
    if known:
        recorder.ledger.ensure_open()
        recorder.questions.keep_waiting(known)
    else:
        recorder.ledger.count_step()
    values = values_seen(recorder.run, node, frame, known)
    reads = Reads(recorder.run, node, frame, values)
    fingerprint = reads.fingerprint
    place = place_of(node, frame)
    if given := recorder.run.reuse.find(id, place["node"], reads.gave):
        # A result keeps the fingerprint it was made with, or it would pass for up to date.
        fingerprint = given.fingerprint
    source = given.source if given else None
    if frame.item and after == [frame.item.container.id]:
        place["item_values"] = frame.item.values
    recorder.emit(
        StepStarted(step=id, after=after, reads=reads.parts, fingerprint=fingerprint, **place)
    )
    context = StepContext(recorder, recorder.run.steps[id], node, frame, values, run_frame)
    if (chat := recorder.run.chat) and chat.dropped_turns and not given and _quotes_chat(node):
        context.warn(dropped_turns_warning(chat.dropped_turns))

    def end(status: StepStatus, **details: Any) -> None:
        recorder.emit(StepEnded(step=id, status=status, reused_from=source, **details))

    try:
        if given:
            outcome = _reuse(recorder, node, context, given)
        else:
            outcome, source = await _obtain(recorder, node, context, fingerprint)
        write = write_of(recorder.run, frame, node, outcome.output)
    except (StepError, StepFailed) as error:
        port = _exit_port(node, frame, ERROR) if ERROR in node.ports else None
        end(
            "failed", port=port, output={ERROR: str(error)} if port else {}, **failure_fields(error)
        )
        if not port:
            raise (error if isinstance(error, StepFailed) else StepFailed(id, str(error))) from None
    except (Waiting, LimitReached, asyncio.CancelledError) as interruption:
        end(_INTERRUPTED[type(interruption)])
        raise
    else:
        if port := _exit_port(node, frame, outcome.port):
            instead_of = None if port == outcome.port else outcome.port
            end("succeeded", port=port, instead_of=instead_of, output=outcome.output, write=write)
        else:
            reason = (
                f"The loop used all its {node.loop_limits[outcome.port][1]} rounds (max_rounds), "
                f"and the port '{EXHAUSTED}' leads nowhere. Connect it, or allow more rounds."
            )
            end("failed", output=outcome.output, error=reason)
            raise StepFailed(id, reason)
    return recorder.run.steps[id]


_INTERRUPTED: dict[type[BaseException], StepStatus] = {
    Waiting: "waiting",
    LimitReached: "stopped",
    NotRecorded: "stopped",
    asyncio.CancelledError: "cancelled",
}


def values_seen(run: Run, node: PlannedNode, frame: Frame, known: Step | None) -> dict[str, Any]:
    """What its expressions can read. `known` is its step, if that has started before."""
    values = frame.read(node.reads)
    values["run"], values["chat"] = run.own_values(frame.round), run.chat_values
    values["vars"] = variables_seen(run, frame, node, known)
    return values


def _quotes_chat(node: PlannedNode) -> bool:
    is_named = any(name.startswith(("chat.text", "chat.history")) for name in node.paths)
    return is_named and not node.settings.get("history")


def place_of(node: PlannedNode, frame: Frame) -> dict[str, Any]:
    inside: dict[str, Any] = {"parent": nesting.inner.step} if (nesting := frame.nesting) else {}
    if item := frame.item:
        inside = {"parent": item.container.id, "item": item.index}
    return {"node": frame.name_of(node.id), "rounds": frame.rounds, **inside}


def _exit_port(node: PlannedNode, frame: Frame, port: str) -> str | None:
    """The port really left by, or None if a loop is out of rounds with nowhere to go."""
    if not _is_spent(node, frame, port):
        return port
    return EXHAUSTED if EXHAUSTED in node.ports and not _is_spent(node, frame, EXHAUSTED) else None


def _is_spent(node: PlannedNode, frame: Frame, port: str) -> bool:
    limit = node.loop_limits.get(port)
    return bool(limit and frame.rounds[limit[0]] >= limit[1])


def _reuse(recorder: Recorder, node: PlannedNode, context: StepContext, given: Result) -> Outcome:
    for event in given.inside if _still_fits(given, node, recorder.run.steps[context.id]) else ():
        # A crash may have come halfway through these.
        known = None if isinstance(event, LoopEnded) else recorder.run.steps.get(event.step)
        if not (known and known.is_finished):
            recorder.emit(event.model_copy())
    for warning in given.warnings:
        context.warn(warning)
    if given.error is not None:
        raise StepError(given.error)
    ports = node.kind.ports(node.settings) or (NEXT,)
    if given.port and given.port not in (*ports, NEXT):
        raise StepError(f"The result to reuse leaves by '{given.port}', a port that is gone.")
    return Outcome(given.output, given.port or ports[0])


def _still_fits(given: Result, node: PlannedNode, step: Step) -> bool:
    """A step whose node has since left the container would have no place on the canvas."""
    placed = (event for event in given.inside if isinstance(event, StepStarted | StepSkipped))
    prefix = step.within.prefix if step.within else ""
    ids = (NodePath(event.node.removeprefix(prefix)).outermost for event in placed)
    return not node.body or all(id in node.holds or id == node.id for id in ids)


async def _obtain(
    recorder: Recorder, node: PlannedNode, context: StepContext, fingerprint: str
) -> tuple[Outcome, Source | None]:
    """The step's outcome, and its source if it came from the cache."""
    attempt = partial(_attempt, recorder, node, context)
    lifetime = node.common.cache
    cache = recorder.services.cache
    # Waiting for the cache would let another step come between a writer's reading and writing.
    if cache is None or recorder.run.trial or node.writes or not (lifetime and fingerprint):
        return await with_retries(recorder, node, context.id, attempt), None
    seconds = None if lifetime is True else lifetime
    if hit := await node_cache.look_up(cache, recorder, context.id, fingerprint, seconds):
        return hit.outcome, hit.source
    outcome = await with_retries(recorder, node, context.id, attempt)
    await node_cache.keep(cache, recorder, context.id, fingerprint, outcome, seconds)
    return outcome, None


async def _attempt(recorder: Recorder, node: PlannedNode, context: StepContext) -> Outcome:
    try:
        if node.rows:
            await context.load_rows()
        configured = context.own_settings()
        perform = partial(perform_with_cascade, recorder.run, node, context, configured)
        if node.shortcut:
            perform = partial(answer_or_ask, recorder, context, configured, node.shortcut, perform)
        outcome = await perform()
        output = outcome.output
        piece = recorder.run.pool.pack(output, is_final=True) if is_large(output) else None
        if (piece.size if piece else len(to_json(output))) > (most := node.kind.max_output_bytes):
            raise StepError(f"The output is larger than {byte_size(most)}.")
        return outcome
    except (StepError, StepFailed, Waiting, LimitReached, JournalError):
        raise
    except ExpressionError as error:
        raise StepError(str(error)) from error
    except (PydanticSerializationError, NotJson) as error:
        raise StepError(f"The output is not plain JSON data: {error}") from error
    except Exception as error:
        # A fault in one kind's code, which may be another package's, fails only its step.
        log.exception("The %s node %s raised", node.kind.name, node.id)
        raise StepError(f"{type(error).__name__}: {error}") from error
