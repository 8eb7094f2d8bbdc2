"""Runs templates on the bare engine, with a journal in memory and a model that is a function."""

import inspect
import json
import re
from contextlib import asynccontextmanager, nullcontext

from builder_app.engine.compiler import compile_template
from builder_app.engine.execution import Execution, resume_event, start_event
from builder_app.nodes import catalogue
from builder_app.services import Completion, Fitted, Price, Services
from builder_app.template.analysis.overview import Analysis
from builder_app.template.check import check
from builder_app.template.files.read_write import read_text
from builder_app.template.subflows import with_snapshot
from builder_app.trace.events import EVENT
from builder_app.trace.run import fold


class MemoryJournal:
    def __init__(self):
        self.events = []

    def append(self, event):
        self.events.append(EVENT.validate_json(event.model_dump_json()))

    async def flush(self):
        pass


class FunctionModels:
    """`reply(request)` gives text or a Completion, or raises; it may be async."""

    def __init__(self, reply=None, prices=None):
        self.reply = reply or (lambda request: request.messages[-1].content)
        self.prices = prices or {"test": Price(0, 0)}
        self.requests = []

    async def price(self, model):
        return self.prices.get(model)

    async def calls_tools(self, model):
        return False

    async def window(self, model):
        return 8_192

    @asynccontextmanager
    async def slot(self, model):
        yield

    def spare_slot(self, model):
        return self.slot(model)

    async def fit(self, request):
        return Fitted(request)

    def turn(self, model, on_wait, is_patient=True):
        return nullcontext()

    async def complete(self, request, on_text, stream=True):
        self.requests.append(request)
        reply = self.reply(request)
        reply = await reply if inspect.isawaitable(reply) else reply
        if isinstance(reply, str):
            reply = Completion(reply, input_tokens=10, output_tokens=5, usd=0)
        on_text(reply.text, reply.reasoning)
        return reply


class Harness:
    """One template, and the trace of one run of it."""

    def __init__(self, template, reply=None, *, kinds=(), models=None, workflows=None, **services):
        template = read_text(template).template if isinstance(template, str) else template
        self.plan = compile_template(template, catalogue_with(workflows, kinds))
        self.journal = MemoryJournal()
        self.models = models or FunctionModels(reply)
        self.services = Services(self.journal, self.models, **services)

    async def start(self, reuse=None, recording=None, most_spent=None, **inputs):
        opening = await start_event(
            self.plan,
            self.models,
            id="r",
            inputs=inputs,
            model="test",
            reuse=reuse,
            recording=recording,
        )
        opening.most_spent = most_spent or {}
        return Execution(self.plan, self.services, opening)

    async def run(self, **inputs):
        return await (await self.start(**inputs)).finish()

    async def resume(self, budget=None):
        past = fold(self.journal.events)
        opening = await resume_event(self.plan, self.models, past, budget)
        return await Execution(self.plan, self.services, opening, past).finish()


def catalogue_with(workflows=None, kinds=()):
    """`workflows` has the YAML of the saved workflows, by name."""
    saved = {name: read_text(text).template for name, text in (workflows or {}).items()}
    return with_snapshot({**catalogue(), **{kind.name: kind for kind in kinds}}, saved)


def problems_in(text, workflows=None):
    source = read_text(text)
    return source.locate(check(Analysis(source.template, catalogue_with(workflows))))


def ran(run):
    return [step.id for step in run.steps.values() if step.status != "skipped"]


def wired(nodes, edges, **top):
    """A template's text. `nodes` maps ids to YAML; an edge is `a>b`, `a.port>b` or `a>b*rounds`."""

    def edge(text):
        source, port, target, rounds = re.fullmatch(r"(\w+)\.?(\w*)>(\w+)\*?(\d*)", text).groups()
        given = {"from": source, "port": port, "to": target, "max_rounds": rounds and int(rounds)}
        return json.dumps({name: value for name, value in given.items() if value})

    nodes = {"start": "{kind: input}"} | nodes
    lines = [f"{name}: {value}" for name, value in top.items()]
    lines += ["nodes:", *(f"  {id}: {node}" for id, node in nodes.items())]
    return "\n".join([*lines, f"edges: [{', '.join(map(edge, edges.split()))}]"])
