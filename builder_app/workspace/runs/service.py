"""Starting, resuming, cancelling and reading runs. Any `id` may be a unique start of one."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from sqlalchemy import Executable
from ulid import ULID

from builder_app.engine.compiler import Plan, compile_template
from builder_app.engine.execution import resume_event, start_event
from builder_app.engine.node_kind import NodeKind
from builder_app.engine.partial_plan import compile_extent
from builder_app.models.gateway import Gateway
from builder_app.nodes.base.needs_setup import Setup
from builder_app.off_loop import calls_database
from builder_app.records.errors import NotFound
from builder_app.records.runs import IMPORTED, RunSummary
from builder_app.services import JournalError
from builder_app.store.database import Database
from builder_app.store.runs.appends import EventBatch, heading_of
from builder_app.store.runs.journal import FenceLost
from builder_app.store.runs.questions import Questions, give_answer
from builder_app.store.runs.reader import forget_stop_request, note_resume
from builder_app.store.runs.recent_runs import RecentRuns
from builder_app.store.workflows.versions import VersionStore
from builder_app.template.problems import Refusal
from builder_app.template.schema import Budget, Template
from builder_app.template.subflows import FindWorkflow, WithWorkflows, with_snapshot
from builder_app.trace.chat import unknown_caller
from builder_app.trace.events import Event, RunStarted
from builder_app.trace.payloads import Extent
from builder_app.trace.run import Run
from builder_app.values.sharing import Pool
from builder_app.workspace.dispatch.job_attempt import current_attempt
from builder_app.workspace.dispatch.local import LocalDispatcher
from builder_app.workspace.files import FileService
from builder_app.workspace.runs.answers import TypedAnswer, open_questions
from builder_app.workspace.runs.reader import POLL_SECONDS, RunReader
from builder_app.workspace.runs.start_options import Isolation, Prepared, Requester, Skipping
from builder_app.workspace.runs.watch import Describe, RunWatch

if TYPE_CHECKING:
    from builder_app.knowledge.bases import KnowledgeBases

STOP_TIMEOUT_SECONDS = 10

T = TypeVar("T")


class AlreadyRunning(Refusal):
    def __init__(self, id: str) -> None:
        super().__init__(
            f"Run {id} is already running. Wait for it, or stop it: wayline cancel {id}"
        )


class RunDependencies(Protocol):
    """What a workspace has to run a template with."""

    @property
    def catalogue(self) -> Mapping[str, type[NodeKind]]: ...

    @property
    def models(self) -> Gateway: ...

    @property
    def knowledge(self) -> "KnowledgeBases": ...

    @property
    def files(self) -> FileService: ...

    @property
    def setup(self) -> Setup: ...

    def model_for(self, template: Template, override: str | None = None) -> str: ...


class Runs:
    def __init__(
        self,
        database: Database,
        reader: RunReader,
        dispatcher: LocalDispatcher,
        dependencies: RunDependencies,
    ) -> None:
        self._questions, self._versions = Questions(database), VersionStore(database)
        self._recent_runs = RecentRuns(database)
        self._reader, self._dispatcher, self._dependencies = reader, dispatcher, dependencies
        self.endings = reader.endings
        """The outputs and errors of many runs, without the cost of reading each whole."""
        self.are_served = False
        """This process is a server, so if it dies another is to resume its runs."""

    @calls_database
    async def start(
        self,
        template: Template | Prepared,
        inputs: Mapping[str, Any],
        *,
        model: str | None = None,
        budget: Budget | None = None,
        workflow: str | None = None,
        requester: Requester | None = None,
        skipping: Skipping | None = None,
        isolation: Isolation | None = None,
        encoding: str | None = None,
    ) -> str:
        """Gives the new run's id, and leaves it running. After a Refusal, nothing is stored.

        `model` is for the nodes that name none, also inside a sub-workflow that has its own.
        `workflow` is the id of the saved workflow whose history lists the run.
        `encoding` is that of the text files among the inputs that have not been read yet.
        """
        requester, skipping = requester or Requester(), skipping or Skipping()
        models, id = self._dependencies.models, requester.run_id or str(ULID())
        prepared = self._prepared(template, skipping.extent)
        plan = prepared.plan
        default = self._dependencies.model_for(plan.template, model or prepared.default_model)
        # A run keeps its model, so a misspelt one would leave a run that no resume can finish.
        if default in plan.models(default):
            await models.check_name(default)
        received = await self._dependencies.files.receive(plan.fields, inputs, encoding)
        opening = await start_event(
            plan,
            models,
            id=id,
            inputs=received.values,
            model=default,
            is_model_imposed=bool(model),
            budget=budget,
            reuse=skipping.reuse,
            forked_from=skipping.forked_from,
            extent=skipping.extent,
            recording=skipping.recording,
            chat=requester.chat,
            scratch_from=isolation and isolation.memory_as_of,
        )
        opening.is_watched, opening.left_out = requester.reads_streams, received.left_out
        if requester.user is not None:
            opening.caller = requester.user or unknown_caller(id)
        if isolation:
            opening.trial, opening.rehearsal = isolation.trial, isolation.rehearsal
        if (version := prepared.version) == "unknown":
            version = self._versions.for_run(workflow, plan.template) if workflow else None
        heading = heading_of(opening.template, opening.inputs, opening.time) | {
            "workflow": workflow,
            "version": version,
            "release": prepared.release,
            "origin": requester.origin,
            "trigger": requester.trigger,
            "forked_from": skipping.forked_from and skipping.forked_from.run,
            "is_served": self._is_served(),
        }
        if following := {node for node, each in plan.speculations if not each.port}:
            find = self._recent_runs.likeliest
            opening.likeliest = prepared.likeliest or find(workflow, heading["name"], following)
        if plan.speculations:
            opening.most_spent = self._recent_runs.most_spent(workflow, heading["name"])
        first = EventBatch(id, None, 0, heading=heading, files=received.contents_of(opening.files))
        try:
            await self._dispatcher.launch(plan, opening, Run(), first)
        except JournalError as error:
            raise Refusal(str(error)) from error
        self._dependencies.files.discard_uploads(received)
        return id

    @calls_database
    async def resume(
        self,
        id: str,
        *,
        budget: Budget | None = None,
        answers: Mapping[str, TypedAnswer] | None = None,
    ) -> None:
        """Continues the run, with answers by step. A Refusal leaves it as it was."""
        await self.resume_from(self._reader.find(id), budget, answers)

    async def recover(self, interrupted: RunSummary) -> None:
        """Resumes a run unasked. Refuses if anything has happened to it since it was read."""
        await self.resume_from(interrupted, is_recovery=True)

    @calls_database
    async def resume_from(
        self,
        summary: RunSummary,
        budget: Budget | None = None,
        answers: Mapping[str, TypedAnswer] | None = None,
        *,
        is_recovery: bool = False,
    ) -> None:
        """Leaves the run running. Refuses if anything has happened to it since it was read."""
        if summary.status == "running":
            raise AlreadyRunning(summary.id)
        if summary.origin == IMPORTED:
            raise Refusal("This is a copy of a run, whose original may yet go on. Fork it instead.")
        past = self._reader.fold(summary)
        plan = self.plan_of(past)
        also = [forget_stop_request(past.id), *self._answering(past.id, answers or {})]
        opening = await resume_event(plan, self._dependencies.models, past, budget)
        opening.is_recovery = is_recovery
        also.append(note_resume(past.id, is_served=self._is_served(), is_recovery=is_recovery))
        first = EventBatch(past.id, None, summary.sequence, also=also)
        try:
            await self._dispatcher.launch(plan, opening, past, first)
        except FenceLost:
            raise AlreadyRunning(past.id) from None
        except JournalError as error:
            raise Refusal(str(error)) from error

    def plan_of(self, run: Run) -> Plan:
        """From the template and the sub-workflows that it started with."""
        catalogue = with_snapshot(self._dependencies.catalogue, run.workflows)
        return compile_extent(run.template, catalogue, run.extent)

    @calls_database
    async def cancel(self, id: str) -> None:
        """Returns once the run has ended. One that had ended already is left as it is."""
        run, attempt = self._reader.find(id), current_attempt.get()
        if attempt and run.owner not in (None, attempt.token):
            return  # This worker has lost its job, and the run is now the next attempt's.
        is_pending = run.status == "waiting" or (run.is_interrupted and run.is_served)
        if is_pending and not self._reader.cancel_idle(run):
            await self.cancel(run.id)
        elif run.status == "running":
            self._dispatcher.stop(run.id)
            try:
                async with asyncio.timeout(STOP_TIMEOUT_SECONDS):
                    await self._until_ended(run.id)
            except TimeoutError:
                # Its process is frozen or cut off. If that wakes, the fence keeps it out.
                stuck = self._reader.find(run.id)
                if stuck.status == "running" and not self._reader.cancel_idle(stuck):
                    await self.cancel(run.id)

    @calls_database
    async def wait(self, id: str) -> Run:
        """The run, once it is not running. Raises JournalError if it could not be recorded."""
        result = self._dispatcher.result(id)
        with self._dispatcher.subscribe(id):  # So that a server which is draining waits too.
            await self._until_ended(id)
            return result.result() if result and not result.cancelled() else self.get(id)

    def get(self, id: str) -> Run:
        return self._reader.fold(self._reader.find(id))

    def summary(self, id: str) -> RunSummary:
        """Reads no events, so it is quick for a run of any size."""
        return self._reader.find(id)

    def first_event(self, id: str) -> RunStarted:
        """Its template and inputs, without the cost of reading the whole run."""
        return self._reader.first_event(self._reader.find(id))

    def exists(self, id: str) -> bool:
        try:
            return bool(self._reader.find(id))
        except NotFound:
            return False

    def list(
        self, *, workflow: str | None = None, limit: int | None = 50, step_tests: bool = True
    ) -> list[RunSummary]:
        """The newest first."""
        return self._reader.newest(limit, workflow, step_tests)

    def events(
        self, id: str, after: int = 0, pool: Pool | None = None
    ) -> AsyncIterator[tuple[int, Event]]:
        """Past events, then live ones, numbered from 1. Ends when the run is not running.

        A caller that folds them gives its fold's `pool`, so that large values are held once.
        """
        return self._reader.follow(id, after, pool or Pool())

    def watch(self, describe: Describe[T], past: str | None = None) -> RunWatch[T]:
        """For the run that this task is about to start, or to resume if its id is `past`."""
        after = self.summary(past).sequence if past else 0
        return RunWatch(self._reader, self._dispatcher, describe, after)

    def compile(self, template: Template, find: FindWorkflow) -> Plan:
        """With the sub-workflows that `find` gives, in place of the saved ones."""
        return compile_template(template, WithWorkflows(self._dependencies.catalogue, find))

    def _prepared(self, template: Template | Prepared, extent: Extent | None) -> Prepared:
        if isinstance(template, Prepared):
            return template
        return Prepared(compile_extent(template, self._dependencies.catalogue, extent))

    def _is_served(self) -> bool:
        """A worker's runs are resumed by its job's next attempt, and never by a server."""
        return self.are_served and not current_attempt.get()

    def _answering(self, run: str, answers: Mapping[str, TypedAnswer]) -> Iterator[Executable]:
        for step, reply in answers.items():
            for question in open_questions(self._questions, run, step):
                yield give_answer(run, step, question.key, reply.to(question.ask))

    async def _until_ended(self, id: str) -> None:
        if result := self._dispatcher.result(id):
            await asyncio.wait([result])
            return
        while self._reader.find(id).status == "running":
            await asyncio.sleep(POLL_SECONDS)
