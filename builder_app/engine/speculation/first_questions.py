"""Finds what a node would ask a model first, by running it up to that point and no further."""

import copy
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, NoReturn, TypeVar

from builder_app.engine.cascade import perform_with_cascade
from builder_app.engine.compiler import PlannedNode
from builder_app.engine.frame import Frame
from builder_app.engine.model_calls import ModelQuestion
from builder_app.engine.node_kind import NodeKind
from builder_app.engine.recorder import Recorder
from builder_app.engine.steps.context import StepContext
from builder_app.template.expressions.expression import Values
from builder_app.trace.step import Step, early_key

T = TypeVar("T")


class _GoesNoFurther(Exception):
    pass


def _stop(*_: object, **__: object) -> NoReturn:
    raise _GoesNoFurther


async def first_questions(
    recorder: Recorder, node: PlannedNode, frame: Frame, values: Values
) -> dict[str, ModelQuestion]:
    """By `early_key`. Empty if the node fails first, or does anything else that has an effect."""
    step = Step(frame.step_id(node.id), frame.name_of(node.id), None, None, frame.rounds, 0)
    context = _DryContext(recorder, step, node, frame, values, _stop)
    context.questions = {}
    with suppress(Exception):  # If the step runs, it meets the same fault and reports it.
        await context.load_rows()
        await perform_with_cascade(recorder.run, node, context, context.own_settings())
    return context.questions


class _DryContext(StepContext):
    """Journals nothing and sends nothing."""

    questions: dict[str, ModelQuestion]

    call_tool = ask_human = memory = sleep = run_body = run_template = prune = _stop

    @property
    def knowledge(self) -> NoReturn:
        _stop()

    async def perform(self, node: NodeKind, deadline: object) -> NoReturn:
        await node.run(self)
        _stop()

    async def complete(self, question: ModelQuestion, key: str = "reply") -> NoReturn:
        self.questions[early_key(self.id, key)] = self._as_sent(question)
        _stop()

    async def child(
        self,
        key: str,
        part: object,
        work: Callable[[StepContext], Awaitable[dict[str, Any]]],
        **_: Any,
    ) -> dict[str, Any]:
        inner = copy.copy(self)
        inner.id = f"{self.id}/{key}"
        return await work(inner)

    async def gather(
        self, work: Callable[[int], Awaitable[T]], count: int, concurrency: int
    ) -> NoReturn:
        for index in range(min(count, concurrency)):
            with suppress(_GoesNoFurther):
                await work(index)
        _stop()

    async def persist(self, work: Callable[[], Awaitable[T]]) -> T:
        return await work()

    async def once(self, key: str, work: Callable[[], Awaitable[T]]) -> T:
        return await work()

    def record(self, key: str, value: Any) -> None:
        pass

    def warn(self, message: str) -> None:
        pass

    def guard(self, guards: Mapping[Any, Any]) -> None:
        pass
