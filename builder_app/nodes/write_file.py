import asyncio
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from builder_app.engine.errors import StepError
from builder_app.engine.node_kind import NodeKind
from builder_app.engine.steps.context import StepContext
from builder_app.template.kinds import Settings, Text, Value, expression_for, hints, widget
from builder_app.template.outputs import Outputs
from builder_app.template.problems import Refusal
from builder_app.template.schema import Location
from builder_app.values.files import safe_name
from builder_app.values.value_type import FILE
from builder_app.writers.formats import name_fault, write


class WriteFile(NodeKind):
    """Make a spreadsheet, a Word file, a PDF or another file, from text, Markdown or records."""

    name, label, icon, group = "write_file", "Write file", "file-output", "Basics"
    search_words = "save", "export", "download", "pdf", "word", "docx", "report", "csv", "excel"
    carries_values = True

    file_name: Annotated[Text, widget("line")] = Field(alias="name", min_length=1, title="Name")
    """Its ending gives the format: xlsx, csv, tsv, json, jsonl, docx, pdf, html, md or txt."""
    content: Value
    """Text, Markdown or records. A mapping of names to records gives a sheet for each."""
    markdown: bool = Field(default=True, json_schema_extra=hints(advanced=True))
    """Turn it off to put text in a document just as it is, with its `*` and `#`."""

    async def run(self, step: StepContext) -> dict[str, Any]:
        # A slash in a name that comes from data, as in `INV/2026/7.pdf`, names no folder.
        name = safe_name(self.file_name.replace("/", "_").replace("\\", "_"))
        try:
            written = await asyncio.to_thread(write, name, self.content, is_markdown=self.markdown)
        except Refusal as refusal:
            raise StepError(f"{name} cannot be written. {refusal}") from None
        for note in dict.fromkeys(written.notes):
            step.warn(f"{name}: {note}")
        return {"file": await step.files.save(name, written.data, text=written.text)}

    @classmethod
    def faults(cls, settings: Settings) -> Iterator[tuple[Location, str]]:
        name = settings.get("name")
        ending = name.rpartition("}")[2].strip() if isinstance(name, str) else ""
        if (ending == name or "." in ending) and name and (fault := name_fault(f"_{ending}")):
            yield ("name",), fault

    @classmethod
    def outputs(cls, settings: Settings) -> Outputs:
        return {"file": FILE}

    @classmethod
    def summary(cls, settings: Settings) -> str:
        return str(settings.get("name") or "No name yet")

    @classmethod
    def starter(cls, source: str | None) -> dict[str, Any]:
        return {"name": "report.docx", "content": expression_for(source)}
