"""A workbook as a document, or as data. Only for a child process, since its file may be damaged.

A document has what a person sees. Data has the hidden rows and columns too, since it must be whole.
"""

import gc
import io
import json
from collections.abc import Iterator
from zipfile import ZipFile

from builder_app.delimiters import Rows
from builder_app.knowledge.readers.archives import OLD_OFFICE, check_archive
from builder_app.knowledge.readers.parts import DocumentPart, Unreadable, check_length, numbered
from builder_app.knowledge.readers.signatures import refuse_known_binary
from builder_app.knowledge.readers.tables.as_text import table_text
from builder_app.knowledge.readers.tables.sheet import ONLY_THE_START, Sheet, SheetData
from builder_app.knowledge.readers.tables.xlsx import Workbook
from builder_app.values.wording import counted


def read_document(data: bytes, *, may_cut: bool = False) -> list[DocumentPart]:
    gc.disable()  # It would search millions of new cells again and again, and they hold no cycles.
    return check_length(parts_of(data, may_cut=may_cut))


def read_data(data: bytes, *, keeps_numbers: bool) -> list[DocumentPart]:
    """Each part's text is a `SheetData` as JSON."""
    gc.disable()
    sheets = data_of(data, is_exact=False, keeps_numbers=keeps_numbers)
    return [DocumentPart(json.dumps(each)) for each in sheets]


def parts_of(data: bytes, *, may_cut: bool = False) -> list[DocumentPart]:
    """With `may_cut`, a large sheet gives only its start."""
    return list(
        map(_document_part, _sheets(data, is_exact=False, keeps_numbers=False, may_cut=may_cut))
    )


def data_of(data: bytes, *, is_exact: bool, keeps_numbers: bool = False) -> list[SheetData]:
    """With `is_exact`, a quantity is unrounded and has no unit: `0.075` for `7.5%`."""
    return list(map(_data, _sheets(data, is_exact=is_exact, keeps_numbers=keeps_numbers)))


def _sheets(data: bytes, *, may_cut: bool = False, **options: bool) -> Iterator[Sheet]:
    """By what the file is, since many programs give either format the other's ending."""
    if not data.startswith((b"PK", OLD_OFFICE)):
        refuse_known_binary(data)
        if data.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<"):
            raise Unreadable("It is HTML or XML, not a workbook. Open it and save it as XLSX.")
    check_archive(data)
    if data.startswith(OLD_OFFICE):
        from builder_app.knowledge.readers.tables import xls

        return xls.sheets_of(data, **options)
    return Workbook(ZipFile(io.BytesIO(data)), **options).sheets(may_cut=may_cut)


def _document_part(sheet: Sheet) -> DocumentPart:
    if sheet.is_hidden:
        notes = [f"Left out the hidden sheet '{sheet.name}'."] if sheet.rows else []
        return DocumentPart("", section=sheet.name, notes=tuple(notes))
    left_out = _hidden(sheet) + ["the pictures and charts"] * sheet.has_pictures
    notes = [f"Left out {what} of the sheet '{sheet.name}'." for what in left_out]
    notes += [ONLY_THE_START] if sheet.is_cut else []
    text = "\n\n".join(filter(None, [table_text(_seen(sheet)), *sheet.text_boxes]))
    return DocumentPart(text, None, sheet.name, True, (*notes, *_uncomputed(sheet)))


def _data(sheet: Sheet) -> SheetData:
    notes = [f"Its rows include {what} of the sheet '{sheet.name}'." for what in _hidden(sheet)]
    if struck := sorted({number for number, _ in sheet.struck}):
        notes.append(f"Its rows include the struck text in {numbered('row', struck)}.")
    rows, columns = list(sheet.rows.items()), sorted(sheet.number_columns)
    numbers = [(*place, number) for place, number in sheet.numbers.items()]
    notes += _uncomputed(sheet)
    return SheetData(sheet.name, sheet.is_hidden, rows, columns, notes, numbers)


def _hidden(sheet: Sheet) -> list[str]:
    """Only those that hold anything."""
    rows = sorted(sheet.hidden_rows & sheet.rows.keys())
    cells = (each for row in sheet.rows.values() for each in enumerate(row))
    used = {index for index, cell in cells if cell} if sheet.hidden_columns else set()
    columns = list(map(_letters, sorted(sheet.hidden_columns & used)))
    found = {"hidden row": rows, "hidden column": columns}
    return [f"the {numbered(noun, which)}" for noun, which in found.items() if which]


def _uncomputed(sheet: Sheet) -> list[str]:
    note = (
        f"The sheet '{sheet.name}' has {counted(sheet.uncomputed, 'formula')} with no stored "
        "result, given as written. Open the file in a spreadsheet and save it."
    )
    return [note] if sheet.uncomputed else []


def _seen(sheet: Sheet) -> Rows:
    """With struck text, links and comments in their cells. Hidden rows leave no gap."""
    rows = sheet.rows

    def put(number: int, column: int, text: str, *, is_added: bool) -> None:
        row = rows.setdefault(number, [])
        row += [""] * (column + 1 - len(row))
        row[column] = f"{row[column]} {text}".strip() if is_added else text

    for place, text in sheet.struck.items():
        put(*place, text, is_added=False)
    for (number, column), address in sheet.links.items():
        if rows.get(number, [])[column : column + 1] != [address.removeprefix("mailto:")]:
            put(number, column, f"({address})", is_added=True)
    for place, comment in sheet.comments.items():
        put(*place, f"[comment: {' '.join(comment.split())}]", is_added=True)
    seen, skipped = Rows(), 0
    for number in sorted(rows.keys() | sheet.hidden_rows):
        if number in sheet.hidden_rows:
            skipped += 1
            continue
        row = rows[number]
        if sheet.hidden_columns:
            row = [cell for index, cell in enumerate(row) if index not in sheet.hidden_columns]
        if any(row):
            seen[number - skipped] = row
    return seen


def _letters(column: int) -> str:
    rest, last = divmod(column, 26)
    return (_letters(rest - 1) if rest else "") + chr(ord("A") + last)
