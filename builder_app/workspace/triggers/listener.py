"""Listen: catches one real event for a draft's trigger, as test input. It starts no run.

It gets a copy of a webhook's request, and polls with a cursor of its own, so a live trigger misses
nothing. Whoever asks how it stands does the polling, which therefore ends when their page closes.
"""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from builder_app.nodes.base.needs_setup import Setup
from builder_app.off_loop import calls_database
from builder_app.records.errors import NotFound
from builder_app.records.triggers import Listening
from builder_app.store.triggers.listens import Listen, Listens
from builder_app.store.triggers.states import TriggerStates
from builder_app.store.workflows.drafts import WorkflowStore
from builder_app.template.analysis.overview import Analysis
from builder_app.template.inputs import fields_of, resolve_inputs
from builder_app.template.kinds import Catalogue
from builder_app.template.problems import Refusal, errors_in
from builder_app.template.schema import Json, Template
from builder_app.triggers.base import PolledTrigger, Trigger, TriggerEvent
from builder_app.triggers.check import check_triggers
from builder_app.workspace.publishing.release_triggers import declared_in, source_of, trigger_in
from builder_app.workspace.publishing.releases import Releases
from builder_app.workspace.triggers.events import delivery_of, ensure_wanted, event_inputs
from builder_app.workspace.triggers.poller import Sources

POLL_INTERVAL = timedelta(seconds=3)


class Listener:
    def __init__(
        self,
        listens: Listens,
        states: TriggerStates,
        drafts: WorkflowStore,
        releases: Releases,
        sources: Sources,
        catalogue: Catalogue,
        setup: Setup,
    ) -> None:
        self._listens, self._states, self._drafts = listens, states, drafts
        self._releases, self._sources = releases, sources
        self._catalogue, self._setup = catalogue, setup

    @calls_database
    async def listen(self, workflow: str, name: str) -> Listening:
        """Whatever arrives after this returns can be caught. Raises Refusal."""
        template = self._drafts.get(workflow).template
        # First, since a sender such as Stripe gives its secret only once it has the address.
        self._releases.reserve_name(workflow)
        trigger = self._usable(template, name)
        id = self._states.reserve(workflow, declared_in(template), name)
        listen = self._listens.begin(id, workflow, name)
        if isinstance(trigger, PolledTrigger):
            try:
                await self._poll(listen, trigger)
            except Refusal:
                self._listens.stop(workflow, name)
                raise
        return await self._described(self._listens.named(workflow, name) or listen, template)

    @calls_database
    async def listening(self, workflow: str, name: str) -> Listening | None:
        """Ask every second or so. None if it is not listening, and holds no event."""
        template = self._drafts.get(workflow).template
        self._follow_draft(workflow, name, template)
        if not (listen := self._listens.named(workflow, name)):
            return None
        trigger = trigger_in(template, name)
        is_due = not listen.polled or abs(datetime.now(UTC) - listen.polled) >= POLL_INTERVAL
        if isinstance(trigger, PolledTrigger) and listen.is_open and is_due:
            try:
                await self._poll(listen, trigger)
            except Refusal as refusal:
                self._listens.note(listen.trigger, str(refusal))
            listen = self._listens.named(workflow, name)
        return listen and await self._described(listen, template)

    def _follow_draft(self, workflow: str, name: str, template: Template) -> None:
        """A trigger that is renamed is known by its source. It goes on listening, or keeps what it
        caught, and a webhook answers at both addresses."""
        names = self._listens.names(workflow)
        drafted = next((each for each in declared_in(template) if each.name == name), None)
        if not (names and drafted):
            return
        for state in (each for each in self._states.of(workflow) if each.id in names):
            is_same_source = state.source == drafted.source
            if names[state.id] == name and not (is_same_source or state.is_live):
                self._states.follow_draft(state, drafted)
            is_orphan = names[state.id] not in template.triggers
            if is_orphan and is_same_source and name not in names.values():
                self._states.follow_draft(state, drafted)
                self._listens.rename(state.id, name)
                return

    def _usable(self, template: Template, name: str) -> Trigger:
        """Its inputs may be wrong yet, since people listen in order to write them."""
        if name not in template.triggers:
            raise NotFound(f"The draft has no trigger '{name}'.")
        problems = errors_in(check_triggers(Analysis(template, self._catalogue), self._setup))
        own = [problem for problem in problems if problem.trigger == name]
        trigger = trigger_in(template, name)
        blocking = [each for each in own if each.location[2:3] not in (("inputs",), ("when",))]
        if blocking or not trigger:
            raise Refusal(" ".join(problem.text for problem in blocking or own))
        return trigger

    async def _poll(self, listen: Listen, trigger: PolledTrigger) -> None:
        if not self._listens.claim_poll(listen):
            return
        now, source = datetime.now(UTC), source_of(trigger)
        if sample := trigger.sample(now):
            await self._catch(listen, sample)
            return
        # The draft may have been given another source meanwhile.
        polled = await self._sources.poll(trigger, (listen.cursor or {}).get(source), now)
        self._listens.advance(listen.trigger, {source: polled.cursor})
        for event in polled.events:
            if await self._catch(listen, event):
                break

    async def _catch(self, listen: Listen, event: TriggerEvent) -> bool:
        new = await asyncio.to_thread(delivery_of, event)
        if new.event is None:
            self._listens.note(listen.trigger, f"An event was skipped. {new.reason}")
        else:
            self._listens.catch(listen, new)
        return new.event is not None

    async def _described(self, listen: Listen, template: Template) -> Listening:
        trigger = trigger_in(template, listen.name)
        publication = self._releases.of(listen.workflow)
        has_address = publication and trigger and not isinstance(trigger, PolledTrigger)
        path = f"/hooks/{publication.name}/{listen.name}" if publication and has_address else ""
        shown = Listening("expired", listen.until, path, listen.note)
        if listen.event is None or listen.until < datetime.now(UTC):
            return replace(shown, state="listening") if listen.is_open else shown
        inputs, fault = await asyncio.to_thread(self._inputs, trigger, listen.event, template)
        caught = {"summary": listen.summary, "event": listen.event, "inputs": inputs}
        return replace(shown, state="caught", fault=fault, **caught)

    def _inputs(self, trigger: Trigger | None, event: Json, template: Template) -> tuple[Json, str]:
        """With why they would start no run."""
        fields, inputs = fields_of(template, self._catalogue), {}
        if not trigger:
            return inputs, "The trigger's settings are wrong."
        try:
            inputs = event_inputs(trigger, event, fields)
            ensure_wanted(trigger, event)
            resolve_inputs(fields, inputs)
        except Refusal as refusal:
            return inputs, str(refusal)
        except KeyError:
            return inputs, "It was caught by another kind of trigger. Listen again."
        return inputs, ""
