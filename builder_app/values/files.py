"""A file as a value, and text that has images in it.

Both are plain JSON, so they pass through expressions, variables and the trace like any other value.
A file is a reference: its bytes are in the store, under its hash. Data from outside may have the
same shape, so it goes through `untagged` wherever it enters a run.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from importlib.util import find_spec
from typing import Any, NotRequired, TypedDict

from pydantic import BaseModel

TAG = "$wayline"
"""The key that tells these values from other mappings."""
IMAGE_TYPES = ("image/png", "image/jpeg", "image/webp", "image/gif")
MAX_NAME_BYTES = 200


class FileValue(TypedDict):
    """The fields of a file, beside its tag. An optional one is left out when it is empty."""

    name: str
    media_type: str
    size: int
    hash: str
    text: NotRequired[str]
    pages: NotRequired[list[str]]
    """The text of each page or slide."""
    scans: NotRequired[list[int]]
    """The numbers of the pages that are pictures of their words."""
    recognised: NotRequired[list[int]]
    """Those of the scans whose text was read by OCR."""
    encoding: NotRequired[str]
    """The one that was named for a table, whose rows are read later (`file_rows.py`)."""
    notes: NotRequired[list[str]]
    """A sentence for each thing that its text leaves out."""
    page: NotRequired[int]
    """With one, the value stands for the picture of that page of a PDF, and is an image."""


File = dict[str, Any]
"""A `FileValue` with its tag, typed as the plain JSON that it passes for."""
TextOrImage = str | File

_TYPED = "text.txt"
_SCALARS = frozenset({str, int, float, bool, type(None)})
_HASH = re.compile("[0-9a-f]{64}")
_NOT_IN_NAMES = re.compile(r'[<>:"|?*]')


def hash_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def file_value(name: str, media_type: str, data: bytes, text: str | None) -> File:
    facts = FileValue(
        name=safe_name(name), media_type=media_type, size=len(data), hash=hash_of(data)
    )
    return {TAG: "file", **facts} | ({} if text is None else {"text": text})


def file_of_text(text: str) -> File:
    """For a `file` input that is given the text itself."""
    return file_value(_TYPED, "text/plain", text.encode(), text)


def is_typed(file: File) -> bool:
    """Whether `file_of_text` made it, so that its bytes are its text."""
    return file["name"] == _TYPED and file == file_of_text(file.get("text", ""))


def safe_name(name: str) -> str:
    """Without its folders, or anything else that a file system would refuse or act on."""
    last = re.split(r"[/\\]", name)[-1]
    plain = _NOT_IN_NAMES.sub("_", "".join(filter(str.isprintable, last))).strip(" .")
    return plain.encode()[-MAX_NAME_BYTES:].decode(errors="ignore") or "file"


def is_file(value: Any) -> bool:
    if not (isinstance(value, dict) and value.get(TAG) == "file"):
        return False
    match value:
        case {"name": str(), "media_type": str(), "size": int(), "hash": str(hash)}:
            return bool(_HASH.fullmatch(hash)) and isinstance(value.get("text", ""), str)
        case _:
            return False


def is_image(value: Any) -> bool:
    return is_file(value) and (value["media_type"] in IMAGE_TYPES or page_of(value) is not None)


def page_of(file: File) -> int | None:
    return page if isinstance(page := file.get("page"), int) else None


def has_ocr() -> bool:
    return find_spec("rapidocr") is not None


def with_scans(file: File, *, prefers_text: bool = False) -> list[TextOrImage]:
    """Its text, with the picture of each scanned page, or of each that OCR has not read."""
    match file:
        case {"pages": list(pages), "scans": list(scans)}:
            read = file.get("recognised") if prefers_text else None
            bare = {key: file[key] for key in (TAG, "name", "media_type", "size", "hash")}
            pieces: list[TextOrImage] = []
            for number, text in enumerate(pages, 1):
                is_picture = number in scans and not (isinstance(read, list) and number in read)
                pieces += ["\n\n", bare | {"page": number} if is_picture else str(text)]
            return pieces[1:]
        case _:
            return [file.get("text", label(file))]


def text_with_images(pieces: Iterable[TextOrImage]) -> Any:
    """A plain string, if none of the pieces is an image."""
    kept = [piece for piece in pieces if piece]
    texts = [piece for piece in kept if isinstance(piece, str)]
    return "".join(texts) if len(texts) == len(kept) else {TAG: "text", "pieces": kept}


def is_text_with_images(value: Any) -> bool:
    if not (isinstance(value, dict) and value.get(TAG) == "text"):
        return False
    pieces = value.get("pieces")
    others = [p for p in pieces if not isinstance(p, str)] if isinstance(pieces, list) else []
    return bool(others) and all(map(is_image, others))


def is_tagged(value: Any) -> bool:
    has_tag = isinstance(value, dict) and TAG in value
    return has_tag and (is_file(value) or is_text_with_images(value))


def as_text(file: File) -> Any:
    """What an input with `as_text` gives. Its image is a data URL among a run's outputs."""
    if is_image(file):
        return text_with_images([file | {"as_url": True}])
    return text_with_images(with_scans(file, prefers_text=True))


def as_cell(value: Any) -> str:
    """A file, a list of files, or text with images, in a table whose cells are all text."""
    return json.dumps(map_tagged(value, lambda each: {TAG: each[TAG], **each}), ensure_ascii=False)


def from_cell(cell: str) -> Any:
    """What `as_cell` was given. Any other cell is its own text."""
    if cell.startswith((f'{{"{TAG}"', f'[{{"{TAG}"')):
        with suppress(ValueError, RecursionError):
            value = json.loads(cell)
            return value if is_tagged(value) or is_only_files(value) else cell
    return cell


def label(file: File) -> str:
    """Stands for a file in text, where it has no text of its own."""
    page = f", page {page_of(file)}" if page_of(file) else ""
    return f"[{'image' if is_image(file) else 'file'}: {file['name']}{page}]"


def warnings_of(file: File) -> list[str]:
    notes = file.get("notes")
    return [f"{file['name']}: {note}" for note in notes] if isinstance(notes, list) else []


_print_image = ContextVar[Callable[[File], str]]("print_image", default=label)


class printing_images_with:
    """For code that must find the images again in text that others put together.

    Each step enters it twice, and `contextmanager` would cost three times as much.
    """

    def __init__(self, print_image: Callable[[File], str]) -> None:
        self._print_image = print_image

    def __enter__(self) -> None:
        self._token = _print_image.set(self._print_image)

    def __exit__(self, *_: object) -> None:
        _print_image.reset(self._token)


def printed(value: dict[str, Any]) -> str:
    """A file, or text with images, as text."""
    if is_image(value):
        return _print_image.get()(value)
    is_text = value[TAG] == "text"
    pieces = (
        value["pieces"] if is_text else with_scans(value, prefers_text=_print_image.get() is label)
    )
    return "".join(each if isinstance(each, str) else printed(each) for each in pieces)


def map_tagged(value: Any, change: Callable[[dict[str, Any]], Any]) -> Any:
    """A copy, in which each file and each text with images is changed."""
    if isinstance(value, dict):
        if is_tagged(value):
            return change(value)
        return {key: map_tagged(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_tagged(item, change) for item in value]
    return value


def map_strings(value: Any, change: Callable[[str], Any]) -> Any:
    """A copy, in which each string outside a file or a text with images is changed."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict) and not is_tagged(value):
        return {key: map_strings(item, change) for key, item in value.items()}
    return [map_strings(item, change) for item in value] if isinstance(value, list) else value


def files_in(value: Any) -> Iterator[File]:
    """At any depth, in order, in JSON or in the models that hold it.

    A list or a mapping that is shared is searched once, so the time is bounded by the memory.
    """
    pending = [value]
    seen: set[int] = set()
    while pending:
        part = pending.pop()
        if not isinstance(part, (dict, list, tuple)):
            part = vars(part) if isinstance(part, BaseModel) else ()
        if isinstance(part, dict) and TAG in part and is_file(part):
            yield part
        elif id(part) not in seen:
            seen.add(id(part))
            for item in reversed(part.values() if isinstance(part, dict) else part):
                if item.__class__ not in _SCALARS:
                    pending.append(item)


def hashes_in(value: Any) -> list[str]:
    return sorted({file["hash"] for file in files_in(value)})


def is_only_files(value: Any) -> bool:
    """A file, or a list of files."""
    return is_file(value) or (isinstance(value, list) and bool(value) and all(map(is_file, value)))


def has_only_scalars(mapping: dict[str, Any]) -> bool:
    """A quick way to know that it neither is a file nor holds one."""
    return TAG not in mapping and _SCALARS.issuperset(map(type, mapping.values()))


def has_files(value: Any) -> bool:
    return next(files_in(value), None) is not None


def untagged(value: Any, is_genuine: Callable[[File], bool] = lambda file: False) -> Any:
    """The value, in which whatever only looks like a file is an ordinary mapping."""
    if all(map(is_genuine, files_in(value))):
        return value

    def untag(tagged: dict[str, Any]) -> Any:
        if all(map(is_genuine, files_in(tagged))):
            return tagged
        return {key: map_tagged(item, untag) for key, item in tagged.items() if key != TAG}

    return map_tagged(value, untag)
