"""The files of one run, which steps reach as `step.files`.

A run holds the files that it was started with and those that its steps save, and can read no other.
"""

import asyncio
import base64
from collections.abc import Callable
from typing import Any, TypeVar

from builder_app.engine.errors import StepError
from builder_app.engine.image_placeholders import ImagePlaceholders
from builder_app.services import Files
from builder_app.template.problems import Refusal
from builder_app.trace.events import Event, FilesKept
from builder_app.trace.payloads import ModelRequest
from builder_app.trace.run import Run
from builder_app.values.data_urls import image_url
from builder_app.values.files import (
    File,
    TextOrImage,
    files_in,
    has_files,
    has_only_scalars,
    is_file,
    is_image,
    is_text_with_images,
    is_typed,
    label,
    map_strings,
    map_tagged,
    page_of,
    printing_images_with,
    text_with_images,
    untagged,
    warnings_of,
)
from builder_app.values.json_text import to_text
from builder_app.values.messages import describe
from builder_app.values.sharing import Packed
from builder_app.values.tool_files import (
    CONTENTS,
    FileData,
    RecordedFile,
    with_stored,
    without_contents,
)

MAX_SCANNED_PAGES = 100
"""In one request. Anthropic takes no more images, and each takes a moment to draw."""
TABLES_KEPT = 16

T = TypeVar("T")


class StepFiles:
    """What a node kind may do with files. It never sees a path."""

    def __init__(self, files: "RunFiles") -> None:
        self._files = files

    async def save(self, name: str, data: bytes | str, *, text: str | None = None) -> File:
        """A file value, to give as an output. The name's ending says what kind of file it is.

        Its `text` is read as an input's is, unless it is given. Raises StepError.
        """
        name, data, text = self._files.images.labelled([name, data, text])
        made = FileData(name, data.encode() if isinstance(data, str) else data, text)
        return await self._files.save(made)

    async def read(self, file: File) -> bytes:
        """Raises StepError."""
        return await self._files.read(file)

    def source_of(self, rows: Any) -> File | None:
        """The file, if this is a file's `rows` just as an expression gave them."""
        return self._files.source_of(rows)

    def in_prompt(self, value: Any) -> str:
        """Any value as text for a question, in which its images reach the model as images."""
        with self._files.images.printing():
            return to_text(value)


class RunFiles:
    def __init__(self, run: Run, service: Files | None, emit: Callable[[Event], None]) -> None:
        self._run, self._given, self._emit = run, service, emit
        self.images = ImagePlaceholders()
        self._warned_of: set[str] = set()
        self._pictures: dict[tuple[str, int | None], tuple[str, bytes]] = {}
        self._rows: dict[tuple[str, str], tuple[File, list[Any]]] = {}
        self._reading_rows = asyncio.Lock()

    async def save(self, made: FileData) -> File:
        file = await _in_thread(self._service.save, self._run.id, made)
        self._note([file["hash"]])
        return file

    async def read(self, file: File) -> bytes:
        if not is_file(file):
            raise StepError(f"A file is needed here, not {describe(file)}.")
        return await _in_thread(self._service.contents, file["hash"], self._run.id, about=file)

    async def rows(self, file: File, warn: Callable[[str], None]) -> list[Any]:
        """A table's records, which are read once however many steps want them."""
        async with self._reading_rows:
            if (key := (file["name"], file["hash"])) not in self._rows:
                records, notes = await _in_thread(self._service.rows, file, self._run.id)
                self._rows[key] = file, records
                if len(self._rows) > TABLES_KEPT:
                    del self._rows[next(iter(self._rows))]
                for note in notes:
                    warn(f"{file['name']}: {note}")
            return self._rows[key][1]

    def source_of(self, rows: Any) -> File | None:
        return next((file for file, records in self._rows.values() if records is rows), None)

    async def adopt(self, output: dict[str, Any]) -> bool:
        """Holds the files of another run's result. False if one is gone."""
        hashes = {file["hash"] for file in files_in(output)}
        return await self._hold(dict.fromkeys(sorted(hashes - self._run.files)))

    async def keep_typed(self, inputs: dict[str, Any]) -> None:
        """Stores the files that were given as text, whose bytes are that text."""
        typed = filter(is_typed, files_in(inputs))
        await self._hold({file["hash"]: file["text"].encode() for file in typed})

    def checked(self, output: dict[str, Any], warn: Callable[[str], None]) -> dict[str, Any]:
        """A step's output, in which only what the run holds is a file.

        The first step to give a file warns of what its text leaves out.
        """
        output = self.images.restored(output)
        if has_only_scalars(output):
            return output
        kept = self._run.pool.keep(output, is_final=True)
        if isinstance(kept, Packed) and not kept.piece.may_hold_files:
            return output  # Searching a list that grows would take longer in each round.
        if not has_files(output):
            return output
        output = untagged(output, self._run.holds)
        for file in files_in(output):
            if "notes" in file and file["hash"] not in self._warned_of:
                self._warned_of.add(file["hash"])
                for warning in warnings_of(file):
                    if not any(each.endswith(warning) for each in self._run.warnings):  # Resumed.
                        warn(warning)
        return output

    async def for_model(self, request: ModelRequest) -> ModelRequest:
        """A copy that has its images' bytes, which the trace does not."""
        if not any(message.images for message in request.messages):
            return request
        request = request.model_copy(deep=True)
        images = [image for message in request.messages for image in message.images]
        if (pages := sum(image.page is not None for image in images)) > MAX_SCANNED_PAGES:
            raise StepError(
                f"The prompt has {pages:,} scanned pages, and may have {MAX_SCANNED_PAGES}. "
                "Split the file, or give its `text`, which the `ocr` extra reads."
            )
        for image in images:
            media_type, data = await self._picture(vars(image))
            image.url = f"data:{media_type};base64,{base64.b64encode(data).decode()}"
        return request

    async def for_tool(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """With each image that is inside text as a data URL, and each marked file's bytes."""
        sent = await self._as_strings(self.images.restored(arguments), lambda image: True)
        encoded = {
            file["hash"]: base64.b64encode(await self.read(file)).decode()
            for file in files_in(sent)
            if CONTENTS in file
        }

        def filled(file: File) -> File:
            return file | {CONTENTS: encoded[file["hash"]]} if CONTENTS in file else file

        return map_tagged(sent, filled) if encoded else sent

    async def keep_new(self, result: Any, new: list[FileData]) -> Any:
        """A tool's result, once the files that the tool made are stored."""
        stored = {each: await self.save(each) for each in new}
        return with_stored(result, stored)

    def from_tool(self, tool: str, result: Any, arguments: dict[str, Any]) -> Any:
        """Code may give back a file or an image that it was sent. No service's data can be one."""
        given = files_in(self.images.restored(arguments)) if tool == "code" else ()
        sent = list(map(without_contents, given))
        result = untagged(result, lambda file: isinstance(file, RecordedFile) or file in sent)
        images = {self._data_url(file): file for file in sent if _identity(file) in self._pictures}

        def restored(text: str) -> Any:
            pieces: list[TextOrImage] = [text]
            for url, image in images.items():
                pieces = [each for piece in pieces for each in _split(piece, url, image)]
            return text_with_images(pieces)

        return map_strings(result, restored) if images else result

    async def for_caller(self, outputs: dict[str, Any]) -> dict[str, Any]:
        """A run's outputs, in which all text is a string."""
        return await self._as_strings(outputs, lambda image: "as_url" in image)

    async def _as_strings(self, value: T, is_url: Callable[[File], bool]) -> T:
        if not self._run.files:
            return value
        for image in filter(is_url, filter(is_image, files_in(value))):
            await self._picture(image)

        def spelled(image: File) -> str:
            return self._data_url(image) if is_url(image) else label(image)

        with printing_images_with(spelled):
            return map_tagged(value, lambda v: to_text(v) if is_text_with_images(v) else v)

    def _data_url(self, image: File) -> str:
        return image_url(image["name"], *self._pictures[_identity(image)])

    async def _picture(self, image: File) -> tuple[str, bytes]:
        hash, page = key = _identity(image)
        if key not in self._pictures:
            found = await _in_thread(self._service.picture, hash, self._run.id, page, about=image)
            self._pictures[key] = found
        return self._pictures[key]

    async def _hold(self, contents: dict[str, bytes | None]) -> bool:
        if contents and not await _in_thread(self._service.hold, self._run.id, contents):
            return False
        self._note(list(contents))
        return True

    def _note(self, hashes: list[str]) -> None:
        if new := [hash for hash in hashes if hash not in self._run.files]:
            self._emit(FilesKept(files=new))

    @property
    def _service(self) -> Files:
        if not self._given:
            raise StepError("This run was given nowhere to keep files.")
        return self._given


def _identity(image: File) -> tuple[str, int | None]:
    return image["hash"], page_of(image)


def _split(piece: TextOrImage, url: str, image: File) -> list[TextOrImage]:
    if not isinstance(piece, str):
        return [piece]
    return [each for text in piece.split(url) for each in (text, image)][:-1]


async def _in_thread(work: Callable[..., T], *arguments: Any, about: File | None = None) -> T:
    try:
        return await asyncio.to_thread(work, *arguments)
    except Refusal as refusal:
        cause = f"{about['name']} cannot be read. " if about else ""
        raise StepError(f"{cause}{refusal}") from None
