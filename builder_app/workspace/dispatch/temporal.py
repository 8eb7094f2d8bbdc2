"""Hands runs to workers. Temporal decides who has a run; only ids pass through it.

One job lasts from a run's start or resume until it ends or waits. The opening event is
journalled first, so the run can be watched and stopped before any worker has it.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from weakref import WeakKeyDictionary

from ulid import ULID

from builder_app.engine.compiler import Plan
from builder_app.off_loop import calls_database
from builder_app.services import Journal, JournalError, Services
from builder_app.store.database import Database
from builder_app.store.runs.appends import EventBatch
from builder_app.store.runs.journal import RunJournal
from builder_app.store.settings import SettingStore
from builder_app.template.problems import Refusal, missing_extra
from builder_app.trace.events import Opening, RunEnded, Warned
from builder_app.trace.run import Run
from builder_app.workspace.dispatch.job_attempt import TASK_QUEUE, JobAttempt, current_attempt
from builder_app.workspace.dispatch.local import LocalDispatcher, interruption
from builder_app.workspace.dispatch.outages import Outage

try:
    from temporalio.api.enums.v1 import TaskQueueType
    from temporalio.api.taskqueue.v1 import TaskQueue
    from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
    from temporalio.client import Client, WorkflowExecutionStatus
    from temporalio.common import WorkflowIDConflictPolicy
    from temporalio.envconfig import ClientConfig
    from temporalio.service import RPCError, RPCStatusCode
except ImportError:
    raise missing_extra("cluster", "WAYLINE_TEMPORAL") from None

RPC_TIMEOUT = timedelta(seconds=20)
MAX_SUBMISSIONS = 8
QUIET = timedelta(seconds=30)
"""After this long without an event, Temporal is asked whether it still has a run's job."""
WORKERS_TRUSTED_SECONDS = 30
DRAIN_POLL_SECONDS = 0.1
NO_WORKER = "No worker was connected when this run began, so it waited for `wayline worker`."

log = logging.getLogger(__name__)


class Unreachable(Outage):
    def __init__(self, address: str, cause: object) -> None:
        log.debug("Temporal at %s: %s", address, cause)
        reason = cause.message if isinstance(cause, RPCError) else "it does not answer"
        super().__init__(
            f"Cannot use Temporal at {address}: {reason.rstrip('.')}. Check WAYLINE_TEMPORAL, and "
            "that the server is running."
        )


class TemporalDispatcher(LocalDispatcher):
    def __init__(
        self, address: str, database: Database, make_services: Callable[[Journal], Services]
    ) -> None:
        if not database.is_postgres:
            raise Refusal(
                "WAYLINE_TEMPORAL is set, but WAYLINE_DATABASE_URL is not. Workers need a "
                "PostgreSQL database to share."
            )
        super().__init__(database, make_services)
        self.address = address
        self._client: Client | None = None
        self._workers_seen = -float("inf")
        self._submit_slots = WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore]()

    @cached_property
    def queue(self) -> str:
        """Named after the database, so that two workspaces can share a Temporal namespace."""
        return f"wayline-{SettingStore(self._database).get_or_put(TASK_QUEUE, str(ULID()))}"

    async def client(self) -> Client:
        if not self._client:
            # Temporal's own variables give the namespace, TLS and API key.
            options = ClientConfig.load_client_connect_config() | {"target_host": self.address}
            try:
                async with asyncio.timeout(RPC_TIMEOUT.total_seconds()):
                    self._client = await Client.connect(**options)
            except (RuntimeError, ValueError, TimeoutError) as error:
                raise Unreachable(self.address, error) from error
        return self._client

    @calls_database
    async def submit(self, kind: str, job: str, *arguments: object) -> None:
        """Does nothing if that job is going already."""
        try:
            await (await self.client()).start_workflow(
                kind,
                args=arguments,
                id=job,
                task_queue=self.queue,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                rpc_timeout=RPC_TIMEOUT,
            )
        except RPCError as error:
            raise Unreachable(self.address, error) from error

    async def is_going(self, job: str) -> bool:
        try:
            handle = (await self.client()).get_workflow_handle(job)
            found = await handle.describe(rpc_timeout=RPC_TIMEOUT)
        except RPCError as error:
            if error.status == RPCStatusCode.NOT_FOUND:
                return False
            raise Unreachable(self.address, error) from error
        return found.status == WorkflowExecutionStatus.RUNNING

    @calls_database
    async def count_workers(self) -> int:
        """Temporal remembers a worker for some minutes after it has gone."""
        client = await self.client()
        request = DescribeTaskQueueRequest(
            namespace=client.namespace,
            task_queue=TaskQueue(name=self.queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        try:
            found = await client.workflow_service.describe_task_queue(request, timeout=RPC_TIMEOUT)
        except RPCError as error:
            raise Unreachable(self.address, error) from error
        return len(found.pollers)

    @calls_database
    async def launch(self, plan: Plan, opening: Opening, past: Run, first: EventBatch) -> None:
        if attempt := current_attempt.get():
            await super().launch(plan, opening, past, replace(first, writer=attempt.token))
            return
        # A burst waits here. Sent all at once, it would time out at Temporal instead.
        async with self._submit_slots.setdefault(
            asyncio.get_running_loop(), asyncio.Semaphore(MAX_SUBMISSIONS)
        ):
            await self._enqueue(opening, past, first)

    async def _enqueue(self, opening: Opening, past: Run, first: EventBatch) -> None:
        # A resume always asks, so that an outage is met while the run is still as it was.
        has_workers = await self._has_workers(trust=0 if first.after else WORKERS_TRUSTED_SECONDS)
        notices = [] if has_workers else [Warned(at=opening.at, message=NO_WORKER)]
        queued = JobAttempt(f"{first.run}-{first.after + 1}")
        journal = RunJournal(self._writer, past, replace(first, writer=queued.token))
        for event in (opening, *notices):
            past.apply(event)
            journal.append(event)
        try:
            await journal.flush()
            await self.submit("run", queued.job, first.run)
        except asyncio.CancelledError:
            # The caller will never learn the run's id, so nobody else could stop it.
            await journal.flush()
            self.stop(first.run)
            raise
        except Unreachable as error:
            if self._end_queued(first.run, RunEnded(status="failed", error=str(error))):
                raise JournalError(str(error)) from error

    def stop(self, id: str) -> None:
        if not self._end_queued(id, RunEnded(status="cancelled")):
            super().stop(id)

    @calls_database
    async def audit(self) -> None:
        """Ends the runs whose job never reached Temporal, or was lost or terminated there."""
        for run in self._store.running(quiet_since=datetime.now(UTC) - QUIET):
            if (attempt := JobAttempt.of(run.owner)) and not await self.is_going(attempt.workflow):
                self._store.end(run, interruption(run.seconds))

    async def _until_idle(self) -> None:
        """The runs are elsewhere, but their callers wait here."""
        await super()._until_idle()
        while self._writer.has_subscribers:
            await asyncio.sleep(DRAIN_POLL_SECONDS)

    def _end_queued(self, id: str, ending: RunEnded) -> bool:
        run = self._store.get(id)
        if not (run and (attempt := JobAttempt.of(run.owner)) and not attempt.number):
            return False
        return self._store.end(run, ending.model_copy(update={"at": run.seconds}))

    async def _has_workers(self, trust: float) -> bool:
        if time.monotonic() - self._workers_seen >= trust:
            if not await self.count_workers():
                return False
            self._workers_seen = time.monotonic()
        return True
