"""Executes a run, from its start or a resume until it ends or has to wait."""

import asyncio
import time
from collections.abc import Mapping
from typing import Any

from builder_app.engine.compiler import Plan
from builder_app.engine.errors import LimitReached, NotRecorded, StepError, StepFailed, Waiting
from builder_app.engine.frame import Frame
from builder_app.engine.model_calls import unknown_price_message
from builder_app.engine.model_calls.context_window import trimmed_chat
from builder_app.engine.partial_plan import root_frame
from builder_app.engine.recorder import Recorder
from builder_app.engine.scheduler import Scheduler
from builder_app.services import Models, Services
from builder_app.template.inputs import resolve_inputs
from builder_app.template.problems import Refusal
from builder_app.template.schema import Budget
from builder_app.trace.events import Opening, Reuse, RunEnded, RunResumed, RunStarted, Warned
from builder_app.trace.guesses import part_in_stop
from builder_app.trace.payloads import Chat, Extent, ForkPoint
from builder_app.trace.recording import Recording
from builder_app.trace.run import Run
from builder_app.trace.step import Step
from builder_app.values.files import hashes_in, untagged


async def start_event(
    plan: Plan,
    models: Models,
    *,
    id: str,
    inputs: Mapping[str, Any],
    model: str,
    is_model_imposed: bool = False,
    budget: Budget | None = None,
    reuse: Reuse | None = None,
    forked_from: ForkPoint | None = None,
    extent: Extent | None = None,
    chat: Chat | None = None,
    scratch_from: float | None = None,
    recording: Recording | None = None,
) -> RunStarted:
    """The first event of a new run. Raises Refusal, before anything is stored, if it cannot be."""
    # A step has its node's id only outside loops and containers, where it is that node's only one.
    plan.ensure_connected({*reuse.nodes, *reuse.steps} if reuse else ())
    resolved = {
        name: untagged(value) if plan.fields[name].type == "json" else value
        for name, value in resolve_inputs(plan.fields, inputs).items()
    }
    budget = plan.template.budget.overridden_by(budget or Budget())
    await _ensure_priced(plan, models, model, budget)
    document = plan.template.to_document()
    return RunStarted(
        run=id,
        time=time.time(),
        template=document,
        inputs=resolved,
        model=model,
        is_model_imposed=is_model_imposed,
        workflows={name: each.to_document() for name, each in plan.workflows.items()},
        described_tools=plan.described_tools(),
        budget=budget,
        reuse=reuse or Reuse(),
        forked_from=forked_from,
        extent=extent,
        chat=chat and await trimmed_chat(chat, plan.models(model) or {model}, models),
        scratch_from=scratch_from,
        recording=recording,
        files=hashes_in([resolved, reuse, recording, extent, chat and chat.vars]),
    )


async def resume_event(
    plan: Plan, models: Models, run: Run, budget: Budget | None = None
) -> RunResumed:
    """The event that takes up a run again. Raises Refusal if that could achieve nothing."""
    if run.status == "succeeded":
        raise Refusal(f"Run {run.id} has succeeded, so there is nothing to resume.")
    budget = run.budget.overridden_by(budget or Budget())
    if run.limit and (getattr(budget, run.limit) or 0) <= (getattr(run.budget, run.limit) or 0):
        raise Refusal(f"{run.error} To resume it, raise that: --budget {run.limit}=N.")
    await _ensure_priced(plan, models, run.model, budget)
    return RunResumed(at=run.seconds, time=time.time(), budget=budget)


async def _ensure_priced(plan: Plan, models: Models, default: str, budget: Budget) -> None:
    for model in sorted(plan.models(default)) if budget.usd is not None else ():
        if await models.price(model) is None:
            raise Refusal(unknown_price_message(model))


class Execution:
    def __init__(
        self,
        plan: Plan,
        services: Services,
        opening: Opening,
        past: Run | None = None,
    ) -> None:
        """Journals `opening`. To resume, give the fold of the trace so far as `past`."""
        self.run = past or Run()
        self.run.apply(opening)
        # Packed once here, they are known when the journal and then the first step come to them.
        self.run.pool.keep(self.run.inputs, is_final=True)
        services.journal.append(opening)
        self._plan = plan
        self._recorder = Recorder(self.run, services, plan)
        self._work: asyncio.Task[None] | None = None
        self._is_cancelled = False

    def cancel(self) -> None:
        """Ends the run as `cancelled`, closing the calls in flight."""
        if self._work and not self._is_cancelled:
            self._work.cancel()
        self._is_cancelled = True

    async def finish(self) -> Run:
        """Runs to the end. A failure is a result; only JournalError is raised.

        Cancelling this task, as a process does when it shuts down, records no end, so that the run
        can be told from one that a person cancelled.
        """
        frame = root_frame(self._plan, self.run.extent)
        try:
            ending = await self._run_root(frame)
            reached = frame.reached(self._plan.ends)
            for step in reached:
                ending.outputs |= step.output
            try:
                ending.outputs = await self._recorder.files.for_caller(ending.outputs)
            except StepError as error:
                ending = RunEnded(status="failed", error=str(error))
            if ending.status == "succeeded" and (warning := self._missing_output_warning(reached)):
                self._recorder.emit(Warned(message=warning))
            self._recorder.emit(ending)
        finally:
            self._recorder.questions.close()
            await self._recorder.services.journal.flush()
        return self.run

    def _missing_output_warning(self, ends: list[Step]) -> str | None:
        if not (extent := self.run.extent):
            return None if ends else "No output node ran, so there are no outputs."
        if any(step.node == extent.node and step.port for step in self.run.steps.values()):
            return None
        return f"The run did not come to {extent.node}: no edge that leads there was taken."

    async def _settle(self, frame: Frame) -> None:
        """Raises Waiting only if no answer has come, so that nothing can go on."""
        questions = self._recorder.questions
        await questions.open()
        while True:
            try:
                await self._scheduler(frame).run_frame(frame)
                return questions.withdraw_all_but(None)
            except Waiting as waiting:
                await questions.collect()
                if recording := self._recorder.recording:
                    recording.allow_paid_calls()
                if not any(wakeup.done() for wakeup in waiting.wakeups):
                    questions.withdraw_all_but(waiting)
                    raise

    def _scheduler(self, root: Frame) -> Scheduler:
        """A guess would pay for what a backtest has recorded, and escape an injected fault."""
        run = self.run
        if self._plan.speculations and not (run.recording or (run.trial and run.trial.fault)):
            from builder_app.engine.speculation.scheduler import SpeculatingScheduler

            return SpeculatingScheduler(self._recorder, root)
        return Scheduler(self._recorder)

    async def _run_root(self, frame: Frame) -> RunEnded:
        seconds = self.run.budget.seconds
        self._work = asyncio.create_task(self._settle(frame))
        if self._is_cancelled:
            self._work.cancel()
        try:
            async with asyncio.timeout(seconds and seconds - self.run.seconds):
                await self._work
        except StepFailed as failure:
            return RunEnded(status="failed", error=str(failure), step=failure.step)
        except NotRecorded as missing:
            return RunEnded(status="stopped", error=str(missing), step=missing.step)
        except (LimitReached, TimeoutError) as error:
            reached = (
                error if isinstance(error, LimitReached) else LimitReached("seconds", seconds or 0)
            )
            why = f"{reached} {part_in_stop(self.run, reached.limit)}".rstrip()
            return RunEnded(status="stopped", error=why, limit=reached.limit)
        except Waiting:
            return RunEnded(status="waiting")
        except asyncio.CancelledError:
            if not self._is_cancelled or ((task := asyncio.current_task()) and task.cancelling()):
                raise
            return RunEnded(status="cancelled")
        return RunEnded(status="succeeded")
