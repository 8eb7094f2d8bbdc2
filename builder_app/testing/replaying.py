"""Runs a workflow against a recorded run: the models, tools and people answer as they did then.

Nothing is sent anywhere and nothing is stored. Only sandboxed code that has changed really runs.
"""

import asyncio
import base64
import difflib
import hashlib
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from builder_app.engine.execution import Execution, start_event
from builder_app.engine.model_calls import ASKED_AGAIN
from builder_app.engine.node_kind import NodeKind
from builder_app.engine.partial_plan import compile_extent
from builder_app.models.requests.messages import in_words
from builder_app.nodes import InstalledKinds
from builder_app.nodes.base.described_kind import DescribedKind
from builder_app.services import (
    Completion,
    Fitted,
    ModelError,
    OnText,
    RateLimited,
    Services,
    ToolError,
)
from builder_app.template.files.read_write import read_file
from builder_app.template.inputs import as_inputs
from builder_app.template.secret_labels import SecretLabels
from builder_app.template.subflows import with_snapshot
from builder_app.testing.files import MemoryFiles
from builder_app.tools.python.runtime import run_python
from builder_app.trace.events import (
    EVENT,
    CallStarted,
    Event,
    Reuse,
    StepStarted,
    ToolStarted,
)
from builder_app.trace.payloads import IN_SCHEMA, ModelRequest, Price
from builder_app.trace.reuse import results_of
from builder_app.trace.run import Run, fold
from builder_app.trace.secrets.credentials import without_sent_credentials
from builder_app.trace.step import Call, Step, ToolCall
from builder_app.trace.upgrade import ImageUpgrade
from builder_app.values.files import map_tagged
from builder_app.values.json_text import to_json
from builder_app.values.tool_files import RecordedFile

C = TypeVar("C", Call, ToolCall)

_started = ContextVar[CallStarted | ToolStarted]("started")
"""The call that this task has just journalled, and is about to make."""


def replay(
    trace: Iterable[Mapping[str, Any]],
    workflow: str | Path | None = None,
    files: Mapping[str, str] | None = None,
) -> Run:
    """Runs the workflow in that file, or else the recorded one, on the recorded inputs.

    `files` are an exported run's, for a workflow that reads their bytes.
    Raises AssertionError if it asks a model or a tool anything that was not recorded.
    """
    events, upgrade = list(map(EVENT.validate_python, trace)), ImageUpgrade()
    if fold(events[:1]).document.get("format") == 1:
        events = list(map(upgrade.event, events))
    contents = {hash: base64.b64decode(text) for hash, text in (files or {}).items()}
    recording = _Recording(fold(events))
    run = asyncio.run(recording.play(workflow, MemoryFiles(contents, upgrade.contents)))
    if recording.mismatches:
        raise AssertionError(recording.mismatches[0])
    return run


class _Recording:
    """Acts as the new run's journal, models and answers, all served from the recorded run."""

    def __init__(self, past: Run) -> None:
        self._past, self._run = past, Run()
        steps = past.steps.values()
        self._calls = [(s.id, c) for s in steps for c in s.calls if _is_replayed(c)]
        self._uses = [(step.id, use) for step in steps for use in _settled_uses(step)]
        self._answers = {(s.id, key): answer for s in steps for key, answer in s.answers.items()}
        self._asked = {id(call): _digest(call.request) for _, call in self._calls}
        """Digests, since the prompts together may be far larger than the run."""
        self._offered_tools = any(call.request.tools for _, call in self._calls)
        self._prices = {call.request.model: call.price for _, call in self._calls}
        self.mismatches: list[str] = []

    async def play(self, workflow: str | Path | None, files: MemoryFiles) -> Run:
        past, kinds = self._past, InstalledKinds(self._as_recorded)
        template = read_file(Path(workflow), kinds).template if workflow else past.template
        plan = compile_extent(template, with_snapshot(kinds, past.workflows), past.extent)
        opening = await start_event(
            plan,
            self,
            id=past.id,
            inputs=as_inputs(plan.fields, past.inputs),
            model=past.model,
            is_model_imposed=past.is_model_imposed,
            budget=past.budget,
            reuse=Reuse(steps=results_of(past, (s for s in past.steps.values() if s.reused))),
            extent=past.extent,
            chat=past.chat,
        )
        opening.caller, opening.rehearsal = past.caller, past.rehearsal
        opening.files, opening.likeliest = sorted(past.files), past.likeliest
        opening.most_spent = past.most_spent
        names = {"code", "http", "mcp", "search", "page", *(use.tool for _, use in self._uses)}
        tools = {name: partial(self._call_tool, name) for name in names}
        services = Services(
            self, self, answers=self, tools=tools, secrets=SecretLabels, files=files
        )
        return await Execution(plan, services, opening, self._run).finish()

    def _as_recorded(self, kind: type[NodeKind]) -> type[NodeKind]:
        tools = self._past.described_tools
        return kind.with_recorded(tools) if issubclass(kind, DescribedKind) else kind

    def append(self, event: Event) -> None:
        if isinstance(event, CallStarted | ToolStarted):
            _started.set(event)
        elif isinstance(event, StepStarted) and (was := self._past.steps.get(event.step)):
            # Reuses recorded passages and memories. The engine makes its own counts and notes
            # again.
            found = {k: v for k, v in was.recorded.items() if not isinstance(v, int | str)}
            found |= {c.key: c.result for c in was.tool_calls if c.key in was.recorded}
            if self._is_unchanged(was, self._run.steps[event.step]):
                self._run.steps[event.step].recorded |= found

    def _is_unchanged(self, was: Step, step: Step) -> bool:
        if was.fingerprint == step.fingerprint:
            return True
        # A fingerprint also covers connections, which a replay lacks. And version 0.1.0
        # fingerprinted whole values.
        reads_alike = all(was.reads.get(name, value) == value for name, value in step.reads.items())
        return reads_alike and self._past.node_of(was).settings == self._run.node_of(step).settings

    async def flush(self) -> None:
        pass

    async def given(self) -> dict[tuple[str, str], Any]:
        return self._answers

    async def price(self, model: str) -> Price | None:
        return self._prices.get(model, Price(0, 0))

    async def calls_tools(self, model: str) -> bool:
        return self._offered_tools

    async def window(self, model: str) -> int:
        return 1_000_000

    @asynccontextmanager
    async def slot(self, model: str) -> AsyncIterator[None]:
        yield

    def spare_slot(self, model: str) -> AbstractAsyncContextManager[None]:
        """A right guess's call is recorded as its step's, and a wrong one changed nothing."""
        raise RateLimited("A replay has no wait to save.")

    async def fit(self, request: ModelRequest) -> Fitted:
        known = [self._asked[id(call)] for _, call in self._calls]
        is_retold = _digest(request) not in known and _digest(in_words(request)) in known
        return Fitted(in_words(request) if is_retold else request)

    def turn(self, model: str, *_: object, **__: object) -> AbstractAsyncContextManager[None]:
        return self.slot(model)

    async def complete(self, request: ModelRequest, on_text: OnText, **_: object) -> Completion:
        known = [self._asked[id(call)] for _, call in self._calls]
        if not (call := _take(self._calls, known, _digest(request))):
            earlier = (
                _model_request(c.request) for at, c in self._calls if at == _started.get().step
            )
            raise ModelError(self._mismatch("a model", next(earlier, ""), _model_request(request)))
        if call.error and not (call.text and call.request.json_schema):
            is_tried_again = any(at == _started.get().step for at, _ in self._calls)
            raise ModelError(call.error, is_transient=is_tried_again, retry_after=0)
        spent = call.usage.model_dump(exclude={"calls"})
        told = (call.text, call.reasoning, call.is_cut)
        return Completion(*told, **spent, tool_requests=call.tool_requests, signed=call.signed)

    async def _call_tool(self, tool: str, /, runtime: str = "sandbox", **arguments: Any) -> Any:
        started = _started.get()
        assert isinstance(started, ToolStarted)
        asked, known = _tool_request(started), [_tool_request(use) for _, use in self._uses]
        if use := _take(self._uses, known, asked):
            if use.error:
                raise ToolError(use.error, result=use.result)
            return map_tagged(use.result, RecordedFile)
        if (tool, runtime) == ("code", "sandbox"):
            return await run_python(runtime, **arguments)
        earlier = (_tool_request(use) for id, use in self._uses if id == started.step)
        raise ToolError(self._mismatch("a tool", next(earlier, ""), asked))

    def _mismatch(self, whom: str, recorded: str, asked: str) -> str:
        lines = difflib.unified_diff(
            recorded.splitlines(), asked.splitlines(), "recorded", "now", lineterm=""
        )
        self.mismatches.append(
            f"The step {_started.get().step} asks {whom} something that was not recorded. If the "
            "change is meant, run the workflow and save the test again.\n" + "\n".join(lines)
        )
        return self.mismatches[-1]


def _is_replayed(call: Call) -> bool:
    """False for a call that was repeated for a reason that a replay lacks, such as a 429."""
    was_too_short = call.is_cut and ASKED_AGAIN in (call.error or "")
    return not (call.status == "cancelled" or call.is_rate_limited or was_too_short)


def _settled_uses(step: Step) -> list[ToolCall]:
    """A write in doubt counts only if a person gave it up, and then as the step's failure."""
    unanswered = [use for use in step.writes_in_doubt if use.status == "cancelled"]
    given_up = [replace(use, error=step.error) for use in unanswered if step.error]
    return [use for use in step.tool_calls if use.status != "cancelled"] + given_up


def _take(unused: list[tuple[str, C]], requests: list[str], asked: str) -> C | None:
    """Removes and returns a recorded call with the same request, preferring this call's own.

    Samples have equal requests, so the step and key decide among them.
    """
    started = _started.get()
    alike = [n for n, question in enumerate(requests) if question == asked]
    own = [n for n in alike if (unused[n][0], unused[n][1].key) == (started.step, started.key)]
    return unused.pop((own or alike)[0])[1] if alike else None


def _digest(request: ModelRequest) -> str:
    return hashlib.sha256(_model_request(request).encode(errors="replace")).hexdigest()


def _model_request(request: ModelRequest) -> str:
    # A schema is spelt out only for some models, and is compared below.
    said = (f"{each.role}: {each.content.partition(IN_SCHEMA)[0]}" for each in request.messages)
    rest = request.model_dump_json(include={"json_schema", "tools"}, exclude_none=True, indent=1)
    return "\n".join([*said, rest])


def _tool_request(use: ToolCall | ToolStarted) -> str:
    asked = {name: value for name, value in use.arguments.items() if name != "idempotency_key"}
    return f"{use.tool} {to_json(without_sent_credentials(asked), indent=1)}"
