"""The one way in to a published workflow, whichever protocol the caller speaks."""

import asyncio
import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, get_args

from builder_app.services import JournalError
from builder_app.store.database import StoreError
from builder_app.store.tickets import Application, Ticket, Tickets
from builder_app.template.inputs import resolve_inputs
from builder_app.template.jinja import to_json
from builder_app.template.problems import Refusal
from builder_app.template.schema import Budget
from builder_app.workspace.publishing.releases import Served
from builder_app.workspace.runs import Prepared, Runs

Origin = Literal["rest", "openai", "mcp", "page", "webhook", "schedule"]
ORIGINS: tuple[Origin, ...] = get_args(Origin)

PENDING_POLLS, PENDING_POLL_SECONDS = 30, 0.1


class StillStarting(Refusal):
    def __init__(self) -> None:
        super().__init__("An earlier copy of this request is still being started. Try again soon.")


@dataclass(frozen=True)
class Entry:
    run: str
    is_repeat: bool
    """The token had been used, so this is the run that it started then."""


class Door:
    def __init__(self, tickets: Tickets, runs: Runs) -> None:
        self.tickets, self._runs = tickets, runs
        self._queues: dict[str, list[tuple[Application, asyncio.Future[Ticket]]]] = {}
        self._clerks: set[asyncio.Task[None]] = set()

    async def start(
        self, served: Served, inputs: Mapping[str, Any], origin: Origin, token: str | None = None
    ) -> Entry:
        """Starts a run, unless one was started with this token. Raises Refusal."""
        resolve_inputs(served.plan.fields, inputs)  # Bad inputs use up none of the limits.
        application = Application(f"{origin}:{token}", _digest(inputs)) if token else Application()
        ticket = await self._ticket(served.workflow, application)
        if ticket.is_new:
            try:
                await self._runs.start(
                    served.plan.template,
                    inputs,
                    prepared=Prepared(ticket.run, served.plan, served.version),
                    workflow=served.workflow,
                    origin=origin,
                    budget=_budget(served),
                )
            except Refusal:
                with suppress(StoreError):  # It lapses by itself.
                    await asyncio.to_thread(self.tickets.void, ticket.run)
                raise
        return Entry(ticket.run, is_repeat=not ticket.is_new)

    def run_of(self, served: Served, origin: Origin, token: str) -> str | None:
        return self.tickets.run_of(served.workflow, f"{origin}:{token}")

    async def _ticket(self, workflow: str, application: Application) -> Ticket:
        for _ in range(PENDING_POLLS):
            if not (ticket := await self._apply(workflow, application)).is_pending:
                return ticket
            await asyncio.sleep(PENDING_POLL_SECONDS)
        raise StillStarting

    def _apply(self, workflow: str, application: Application) -> asyncio.Future[Ticket]:
        """Those who come during one transaction share the next."""
        if workflow not in self._queues:
            self._queues[workflow] = []
            self._clerks.add(clerk := asyncio.create_task(self._serve_queue(workflow)))
            clerk.add_done_callback(self._clerks.discard)
        verdict = asyncio.get_running_loop().create_future()
        self._queues[workflow].append((application, verdict))
        return verdict

    async def _serve_queue(self, workflow: str) -> None:
        try:
            while queue := self._queues[workflow]:
                self._queues[workflow] = []
                applications = [application for application, _ in queue]
                try:
                    verdicts = await asyncio.to_thread(self.tickets.issue, workflow, applications)
                except Exception as error:
                    verdicts = [error] * len(queue)
                for (_, waiting), verdict in zip(queue, verdicts, strict=True):
                    if waiting.cancelled():
                        continue
                    if isinstance(verdict, Ticket):
                        waiting.set_result(verdict)
                    else:
                        waiting.set_exception(verdict)
        finally:
            del self._queues[workflow]


def is_outage(refusal: Refusal) -> bool:
    """The database failed, so the same request may succeed later."""
    return isinstance(refusal, StoreError) or isinstance(refusal.__cause__, JournalError)


def from_json(served: Served, data: Mapping[str, Any]) -> dict[str, Any]:
    """Inputs that came as JSON. A `json` input takes a string for that string, not for its text."""
    is_json = {name for name, field in served.plan.fields.items() if field.type == "json"}
    return {
        name: to_json(value) if name in is_json and isinstance(value, str) else value
        for name, value in data.items()
    }


def _budget(served: Served) -> Budget | None:
    """Under a cap no run may pass it alone, nor call a model whose price is unknown."""
    if not (cap := served.publication.limits.usd_per_day):
        return None
    own = served.plan.template.budget.usd
    return Budget(usd=cap if own is None else min(own, cap))


def _digest(asked: object) -> str:
    return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()
