import asyncio
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import Field

from builder_app.knowledge.disk_files import clean_name
from builder_app.services import ToolError
from builder_app.template.inputs import InputField
from builder_app.template.kinds import Settings, Verbatim, hints
from builder_app.template.schema import Json
from builder_app.tools.watched_folder import ListedFile
from builder_app.triggers.base import PollContext, Polled, PolledTrigger, TriggerEvent
from builder_app.triggers.folder.known_files import KnownFiles, digest
from builder_app.values.tool_files import FileData
from builder_app.values.value_type import FILE, TEXT, ValueType, record_of

FILES_AT_ONCE = 50
BYTES_AT_ONCE = 50_000_000
QUIET_SECONDS = 10


class NewFileTrigger(PolledTrigger):
    """Start a run for each new file in a folder."""

    name, label, icon = "folder", "New file", "folder-input"
    search_words = "folder", "directory", "watch", "drop", "scan", "upload"
    connection_tool = "list_files"
    starter_fields = {"file": {"type": "file"}}

    connection: Annotated[str, Verbatim()] = Field(min_length=1)
    """A folder, by its name on the Connections page."""
    pattern: Annotated[str, Verbatim()] = Field(default="", max_length=500)
    """Such as `*.pdf, *.docx`. Leave it empty for every file."""
    subfolders: bool = False
    """Also look in the folders inside it."""
    quiet_seconds: float = Field(
        default=QUIET_SECONDS, ge=1, le=3600, json_schema_extra=hints(advanced=True)
    )
    """A file is taken once it has not changed for this long. Raise it for a writer that pauses."""

    @property
    def seconds(self) -> float:
        return min(self.quiet_seconds, 60)

    @property
    def source(self) -> str:
        return f"{self.connection}/{'**/' * self.subfolders}{self.pattern}"

    async def poll(self, cursor: Json | None, context: PollContext) -> Polled:
        wanted = {"pattern": self.pattern, "subfolders": self.subfolders}
        listing = await context.call("list_files", connection=self.connection, **wanted)
        files: dict[str, ListedFile] = listing["files"]
        # The connection may have been given another folder, whose files are not new either.
        if not cursor or cursor["folder"] != listing["folder"]:
            known = await asyncio.to_thread(KnownFiles.of, listing["folder"], files)
            return Polled([], known.cursor)
        known, now = KnownFiles(cursor), context.now.timestamp()
        settled = await asyncio.to_thread(known.settled, files, now, self.quiet_seconds)
        events, taken, size = list[TriggerEvent](), 0, 0
        for path in settled:
            if max(taken, len(events)) == FILES_AT_ONCE or size >= BYTES_AT_ONCE:
                return Polled(events, known.cursor, has_more=True)
            if event := await self._take(path, files[path], known, context):
                events.append(event)
            if not known.is_waiting(path):
                taken, size = taken + 1, size + files[path].size * (not files[path].fault)
        return Polled(events, known.cursor)

    async def _take(
        self, path: str, file: ListedFile, known: KnownFiles, context: PollContext
    ) -> TriggerEvent | None:
        shown = clean_name(path)
        id, about = digest(path, *file), {"name": PurePosixPath(shown).name, "path": shown}
        if file.fault:
            known.take(path, file)
            return TriggerEvent(id, about, shown, ignored=f"{shown} {file.fault}.")
        try:
            listed = {"path": path, "size": file.size, "modified": file.modified}
            data = await context.call("read_file", connection=self.connection, **listed)
        except ToolError as error:
            # It stays waiting: another program may have it locked, or its permissions may change.
            reason = f"{clean_name(str(error))} It is taken as soon as it can be read."
            is_news = known.note_unreadable(path)
            return TriggerEvent(f"{id}-unread", about, shown, ignored=reason) if is_news else None
        if data is None or not known.take(path, file, await asyncio.to_thread(digest, data)):
            return None
        return TriggerEvent(id, about | {"file": FileData(about["name"], data)}, shown)

    def filled(self, event: Json, fields: Mapping[str, InputField]) -> Json:
        return super().filled(event, fields) | dict.fromkeys(_file_input(fields), event.get("file"))

    @classmethod
    def fills(cls, settings: Settings, fields: Mapping[str, InputField]) -> Collection[str]:
        return [*cls.event_type(settings).fields, *_file_input(fields)]

    @classmethod
    def event_type(cls, settings: Settings) -> ValueType:
        return record_of({"file": FILE, "name": TEXT, "path": TEXT})

    @classmethod
    def summary(cls, settings: Settings) -> str:
        if not (folder := settings.get("connection")):
            return "No folder yet"
        return f"{settings.get('pattern') or 'Any file'} in {folder}"

    @classmethod
    def listening_hint(cls, settings: Settings) -> str:
        quiet = settings.get("quiet_seconds") or QUIET_SECONDS
        return (
            f"Put a new file into the folder. It is caught once it has not changed for {quiet} s."
        )


def _file_input(fields: Mapping[str, InputField]) -> list[str]:
    """The input `file`, or else the first that takes files, if there is one."""
    takers = [name for name, field in fields.items() if field.type == "file"]
    return sorted(takers, key=lambda name: (name != "file", not fields[name].is_required))[:1]
