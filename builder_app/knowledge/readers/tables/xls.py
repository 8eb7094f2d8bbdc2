"""Reads XLS, the format of Excel 97 to 2003."""

import io
import struct
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import xlrd
from xlrd.biffh import XLRDError, unpack_string, unpack_unicode

from builder_app.knowledge.readers.parts import ENCRYPTED, Unreadable
from builder_app.knowledge.readers.tables.cell_formats import CellFormat, cell_format
from builder_app.knowledge.readers.tables.sheet import Area, Sheet, SizeLimit, StyledText, text_of

_RAISED = 1
_END, _CONTINUED, _OBJECT, _SHEET, _TEXT, _START = 0x0A, 0x3C, 0x5D, 0x85, 0x1B6, 0x809
"""Types of record (MS-XLS, 2.3)."""
_CHART, _PICTURE, _COMMENT = 5, 8, 25
"""Types of object."""
_CHART_SHEET = 2


def sheets_of(data: bytes, *, is_exact: bool, keeps_numbers: bool) -> Iterator[Sheet]:
    try:
        book: Any = xlrd.open_workbook(
            file_contents=data,
            logfile=io.StringIO(),
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
        )
    except XLRDError as error:
        if "encrypted" in str(error):
            raise Unreadable(ENCRYPTED) from None
        raise
    codes = (book.format_map[style.format_key].format_str or "General" for style in book.xf_list)
    formats = [cell_format(c, starts_in_1904=book.datemode == 1, is_exact=is_exact) for c in codes]
    limit = SizeLimit()
    for index in range(book.nsheets):
        sheet = _sheet(book.sheet_by_index(index), formats, limit, keeps_numbers)
        _read_drawings(sheet, _records(book.mem, book._sh_abs_posn[index]))
        yield sheet
        book.unload_sheet(index)
    yield from _chart_sheets(book)


def _chart_sheets(book: Any) -> Iterator[Sheet]:
    """xlrd does not list a sheet that is only a chart."""
    for type, data in _records(book.mem, book.base):
        if type == _SHEET and data[5] == _CHART_SHEET:
            is_unicode = book.biff_version >= 80
            name = (
                unpack_unicode(data, 6, lenlen=1)
                if is_unicode
                else unpack_string(data, 6, book.encoding, lenlen=1)
            )
            sheet = Sheet(name, bool(data[4]))
            sheet.has_pictures = True
            yield sheet


def _sheet(source: Any, formats: list[CellFormat], limit: SizeLimit, keeps_numbers: bool) -> Sheet:
    sheet = Sheet(source.name, bool(source.visibility))
    for row in range(source.nrows):
        cells = []
        for column, cell in enumerate(source.row(row)):
            format = formats[cell.xf_index]
            runs = _runs(source, _shown(cell, format), cell.xf_index, (row, column))
            cells.append(text_of(runs))
            if cell.ctype == xlrd.XL_CELL_NUMBER and format.is_quantity:
                sheet.number_columns.add(column)
            if keeps_numbers and cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                sheet.numbers[row + 1, column] = format.stored(cell.value)
            if cells[-1] and any(run.is_struck for run in runs):
                sheet.struck[row + 1, column] = text_of(runs, marks_struck=True)
        sheet.add_row(row + 1, cells, limit)
    sheet.hidden_rows = {row + 1 for row, info in source.rowinfo_map.items() if info.hidden}
    sheet.hidden_columns = {column for column, info in source.colinfo_map.items() if info.hidden}
    for top, bottom, left, right in source.merged_cells:
        sheet.merged.append(Area(range(top + 1, bottom + 1), range(left, right)))
    sheet.comments = {(n.rowx + 1, n.colx): n.text for n in source.cell_note_map.values()}
    addresses = (link for link in source.hyperlink_list if link.type == "url")
    sheet.links = {(link.frowx + 1, link.fcolx): link.url_or_path for link in addresses}
    sheet.fill_merged(limit)
    return sheet


def _records(stream: bytes, at: int) -> Iterator[tuple[int, bytes]]:
    """The types and contents of a sheet's records, without those of the charts inside it."""
    depth = 0
    while at + 4 <= len(stream):
        type, size = struct.unpack_from("<HH", stream, at)
        at += 4 + size
        if not (depth := depth + (type == _START) - (type == _END)):
            return
        if depth == 1:
            yield type, stream[at - size : at]


def _read_drawings(sheet: Sheet, records: Iterator[tuple[int, bytes]]) -> None:
    """xlrd passes over them."""
    drawn, unread = 0, 0
    for type, data in records:
        if type == _OBJECT:
            drawn = int.from_bytes(data[4:6], "little")
            sheet.has_pictures |= drawn in (_CHART, _PICTURE)
        elif type == _TEXT and drawn != _COMMENT:
            if unread := int.from_bytes(data[10:12], "little"):
                sheet.text_boxes.append("")
        elif type == _CONTINUED and unread > 0 and data:
            width, encoding = (2, "utf-16-le") if data[0] else (1, "latin-1")
            sheet.text_boxes[-1] += data[1:].decode(encoding, "replace")
            unread -= len(data[1:]) // width


def _shown(cell: Any, format: CellFormat) -> str:
    match cell.ctype:
        case xlrd.XL_CELL_NUMBER | xlrd.XL_CELL_DATE:
            return format.write(cell.value)
        case xlrd.XL_CELL_BOOLEAN:
            return "TRUE" if cell.value else "FALSE"
        case xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code.get(cell.value, "#N/A")
        case _:
            return cell.value


def _runs(source: Any, text: str, style: int, place: tuple[int, int]) -> list[StyledText]:
    book = source.book
    starts = [(0, book.xf_list[style].font_index), *source.rich_text_runlist_map.get(place, ())]
    runs = []
    for (start, index), (end, _) in pairwise([*starts, (len(text), 0)]):
        font = book.font_list[index]
        runs.append(StyledText(text[start:end], bool(font.struck_out), font.escapement == _RAISED))
    return runs
