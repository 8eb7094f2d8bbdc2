"""What a person typed in reply to a question, and how it is read."""

from typing import Any

from builder_app.dataclass import dataclass
from builder_app.records.runs import OpenQuestion
from builder_app.store.runs.questions import Questions
from builder_app.template.inputs import storable
from builder_app.template.problems import Refusal
from builder_app.trace.payloads import Answer, Ask, Via
from builder_app.values.file_labels import FileLabels, with_labels
from builder_app.values.files import files_in, hashes_in, is_tagged, is_typed
from builder_app.values.inferred_type import inferred_type
from builder_app.values.json_schema import type_from_schema
from builder_app.values.json_text import to_json
from builder_app.values.messages import did_you_mean
from builder_app.values.value_type import ANY, TEXT, ValueType


@dataclass(frozen=True)
class TypedAnswer:
    approves: bool
    text: str | None = None
    """The edited value, the words that answer a question in free text, or the result of a write
    in doubt that did arrive. None if untouched."""
    comment: str = ""
    by: str = ""
    via: Via | None = None

    def to(self, ask: Ask) -> Answer:
        """An edited value keeps its type, since later nodes rely on it. Raises Refusal."""
        return self._decided(ask).model_copy(update={"by": self.by, "via": self.via})

    def _decided(self, ask: Ask) -> Answer:
        comment = _read("comment", self.comment.strip(), TEXT)
        verdict = "approved" if self.approves else "rejected"
        if ask.form == "write":
            if not self.approves or self.text is None:
                return Answer(verdict=verdict, comment=comment)
            return Answer(verdict="done", value=_result(self.text), comment=comment)
        if ask.form == "text" and self.approves and not (self.text or "").strip():
            raise Refusal("This question needs an answer in words.")
        # A browser's text box changes line endings by itself, which is no edit.
        offered = as_typed(ask.value)
        is_edited = self.text not in (None, offered, offered.replace("\r\n", "\n"))
        if is_edited and ask.form == "confirm":
            raise Refusal("This value can be approved or rejected, but not edited.")
        value = _edited(ask, self.text) if is_edited else ask.value
        return Answer(verdict=verdict, value=value, comment=comment)


def as_typed(value: Any) -> str:
    """The text in which a value is offered for editing."""
    if value is None or isinstance(value, str):
        return value or ""
    return to_json(with_labels(value), indent=2)


def typed_for(ask: Ask, value: Any) -> str | None:
    """The `text` of an answer in which a program gives this value."""
    is_text = isinstance(value, str) and isinstance(ask.value, str | None) and ask.form != "write"
    return value if is_text or value is None else to_json(value, indent=2)


def open_questions(questions: Questions, run: str, step: str) -> list[OpenQuestion]:
    """Raises Refusal if the step has none."""
    if found := questions.open(run=run, step=step):
        return found
    hint = did_you_mean(step, [each.step for each in questions.open(run=run)])
    reason = "It may have been answered already, or have timed out."
    raise Refusal(f"The step '{step}' is not waiting for an answer. {hint or reason}")


def _edited(ask: Ask, text: str | None) -> Any:
    type = TEXT if ask.value is None else ValueType.of(ask.value)
    if type.name in ("list", "record") and not is_tagged(ask.value):
        type = inferred_type([ask.value], type_from_schema(ask.value_schema))
    value = _read("value", text, type, ask.value)
    # Text that is given for a file becomes one, whose bytes nothing would store.
    offered = hashes_in(ask.value)
    if any(is_typed(file) and file["hash"] not in offered for file in files_in(value)):
        raise Refusal("The value has text in place of a file. Keep the file's label, or give null.")
    return value


def _result(text: str) -> Any:
    try:
        return _read("result", text, ANY)
    except Refusal as refusal:
        raise Refusal(f"{refusal} If the result does not matter, give {{}}.") from None


def _read(name: str, text: str | None, type: ValueType, original: Any = None) -> Any:
    try:
        return FileLabels(original).parse(storable(text), type)
    except ValueError as error:
        raise Refusal(f"The {name} {error}") from None
