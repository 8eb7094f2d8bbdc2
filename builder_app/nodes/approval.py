from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from builder_app.connections.sending import Sender
from builder_app.engine.errors import StepError
from builder_app.engine.steps.context import StepContext
from builder_app.nodes.base.needs_setup import NeedsSetup
from builder_app.nodes.base.recipients import Recipients, written
from builder_app.services import Outcome
from builder_app.template.expressions.expression import is_expression
from builder_app.template.kinds import (
    Settings,
    Text,
    Value,
    Verbatim,
    expression_for,
    or_default,
)
from builder_app.template.outputs import Outputs, TypeOf
from builder_app.template.problems import MISSING_CONNECTION, ConnectionUse, Problem
from builder_app.template.roles import AsksConsent, HasDynamicForm, HasRecipients
from builder_app.template.schema import Location
from builder_app.trace.payloads import MAX_RECIPIENTS, Ask, Audience
from builder_app.values.files import File, has_files, map_tagged
from builder_app.values.json_schema import schema_of
from builder_app.values.json_text import to_text
from builder_app.values.value_type import TEXT, ValueType
from builder_app.values.wording import duration

MAX_DEFAULT_SOURCES = 5
"""A value that was made from more files than this is about none of them in particular."""
SOURCE_CHARACTERS = 2_000
_TABLES = (".csv", ".tsv", ".xls", ".xlsx", ".xlsm", ".json", ".jsonl")
"""Not shown unasked, since their other rows are not this person's business."""


class Approval(NeedsSetup, AsksConsent, HasDynamicForm, HasRecipients):
    """Pause this branch until a person approves or rejects a value, which they may edit."""

    name, label, icon, group = "approval", "Approval", "user-check", "Flow"
    search_words = "human", "review", "confirm", "ask", "person", "manual"
    left_to_planner = {"value": "string"}
    connection_tool = "send"
    recipient_settings: ClassVar[tuple[str, ...]] = ("to",)

    message: Text = "Approve this?"
    """What the person is asked."""
    value: Value = None
    """What they are shown, and may edit."""
    connection: Annotated[str, Verbatim()] = ""
    """The mail or chat connection that sends them a link. Otherwise, Settings says who is told."""
    to: Recipients = []
    """Their addresses, with commas between. Each gets a link, and the first answer counts."""
    source: Value = Field(default=None, json_schema_extra={"advanced": True})
    """Files or text to show beside the value. By default, the documents that it was made from."""
    before: Value = Field(default=None, json_schema_extra={"advanced": True})
    """What the value is to replace. They see which words change."""
    on_timeout: Literal["fail", "reject", "approve"] = "fail"
    """What happens when nobody has answered within this node's `timeout`, if it has one."""

    async def run(self, step: StepContext) -> Outcome:
        # After a timeout has failed the step, a retry or a resume asks again, under a new key.
        key = next(key for n in count(1) if not step.recall(key := f"decision{n}"))
        answer = await step.ask_human(key, self._ask(step), within=self.timeout)
        if answer.verdict != "timed_out":
            return Outcome({"value": answer.value, "comment": answer.comment}, answer.verdict)
        message = f"Nobody answered within the timeout of {duration(self.timeout or 0)}."
        if self.on_timeout == "fail":
            step.record(key, "lapsed")
            raise StepError(message)
        port = "approved" if self.on_timeout == "approve" else "rejected"
        return Outcome({"value": self.value, "comment": message}, port)

    def _ask(self, step: StepContext) -> Ask:
        type, origins = step.about_value()
        source = self.source
        if "source" not in self.model_fields_set and not has_files(self.value):
            documents = [file for file in origins if not file["name"].lower().endswith(_TABLES)]
            source = documents if len(documents) <= MAX_DEFAULT_SOURCES else None
        addresses = list(dict.fromkeys(self.to))
        if len(addresses) > MAX_RECIPIENTS:
            step.warn(f"Only the first {MAX_RECIPIENTS} addresses are sent the question.")
        to = Audience(connection=self.connection, to=addresses[:MAX_RECIPIENTS])
        is_told_by_value = type.name in ("any", "text", "file")
        return Ask(
            message=self.message,
            value=self.value,
            value_schema=None if is_told_by_value else schema_of(type),
            before=self.before,
            source=map_tagged(source, _abridged),
            to=to if self.connection else None,
        )

    @classmethod
    def faults(cls, settings: Settings) -> Iterator[tuple[Location, str]]:
        if settings.get("to") and not settings.get("connection"):
            yield ("connection",), "Choose the connection that sends the question to them."

    @classmethod
    def warnings(cls, settings: Settings) -> Iterator[tuple[Location, str]]:
        saved = cls.chosen(settings) if settings.get("connection") else None
        if not (cls.setup and saved and isinstance(sender := saved.connection, Sender)):
            return
        if fault := cls.setup.address_fault():
            yield ("connection",), f"No link can be sent. {fault}"
        if sender.needs_recipient and not settings.get("to"):
            yield ("to",), "Say whom the question is sent to."
        for option, fault in sender.lacking(saved.name, {"to": settings.get("to")}):
            yield (option,), fault
        plain = (each for each in written(settings.get("to")) if not is_expression(each))
        if fault := next(filter(None, map(sender.recipient_fault, plain)), None):
            yield ("to",), fault

    @classmethod
    def connection_problem(cls, use: ConnectionUse) -> Problem | None:
        """Without its connection, the question still waits in the inbox."""
        problem = super().connection_problem(use)
        is_missing = problem and problem.code == MISSING_CONNECTION
        return replace(problem, severity="warning") if problem and is_missing else problem

    @classmethod
    def connection_revision(cls, use: ConnectionUse) -> str:
        return ""  # An answer stands, however its question was sent.

    @classmethod
    def form_schemas(cls, settings: Settings) -> dict[str, dict[str, Any]]:
        return {"connection": cls.optional_connection_schema()}

    @classmethod
    def ports(cls, settings: Settings) -> tuple[str, ...]:
        return ("approved", "rejected")

    @classmethod
    def outputs(cls, settings: Settings) -> Outputs:
        return {"value": TypeOf("value", then=_once_edited), "comment": TEXT}

    @classmethod
    def summary(cls, settings: Settings) -> str:
        return to_text(or_default(cls, settings, "message"))

    @classmethod
    def starter(cls, source: str | None) -> dict[str, Any]:
        return {"value": expression_for(source)} if source else {}


def _abridged(file: File) -> File:
    """Enough to show it, since a thousand questions may each have a copy."""
    start = {"text": file["text"][:SOURCE_CHARACTERS]} if "text" in file else {}
    return file | start | ({"pages": [""] * len(file["pages"])} if "pages" in file else {})


def _once_edited(type: ValueType) -> ValueType:
    """A person may write any text in place of a choice, and any number for a whole one."""
    return ValueType.of(type.blank()) if type.name in ("choice", "number") else type
