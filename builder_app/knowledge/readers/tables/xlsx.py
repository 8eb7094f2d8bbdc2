"""Reads XLSX (ECMA-376) with the standard library's XML parser.

calamine gives no formats, and openpyxl takes several times as long. Reading row by row, it also
skips merged cells, hidden rows and comments.
"""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import IO
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser, fromstring
from zipfile import ZipFile

from builder_app.knowledge.readers.tables.cell_formats import BUILT_IN, CellFormat, cell_format
from builder_app.knowledge.readers.tables.sheet import (
    Area,
    Place,
    Sheet,
    SizeLimit,
    StyledText,
    text_of,
)

MAX_COLUMNS = 16_384
LARGE_SHEET_BYTES = 10_000_000
"""Unpacked. That is about 300,000 cells, which is more text than any model takes."""
FIRST_ROWS = 1_000
_YES = ("1", "true")
_DIGITS = "0123456789"
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")

Related = dict[str, tuple[str, str]]
"""By its id, what a part refers to: its kind, such as `styles`, and its path or address."""


class Workbook:
    def __init__(self, archive: ZipFile, *, is_exact: bool, keeps_numbers: bool) -> None:
        self._archive, self._limit, self._keeps_numbers = archive, SizeLimit(), keeps_numbers
        self._paths = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        (path,) = _of_kind(self._related(""), "officeDocument")
        self._book, self._parts = self._parsed(path), self._related(path)
        self._space = self._book.tag.removesuffix("workbook")
        if self._space == self._book.tag:
            raise ValueError("not a workbook")
        self._is_uncomputed = self._has("calcPr", "fullCalcOnLoad")
        self._formats: dict[str | None, CellFormat] = {}
        self._struck_styles: set[str | None] = set()
        self._read_styles(is_exact)
        self._strings: list[str] = []
        self._struck_strings: dict[int, str] = {}
        self._read_strings()

    def sheets(self, *, may_cut: bool = False) -> Iterator[Sheet]:
        """With `may_cut`, a large sheet gives its first rows alone, and none of what follows."""
        for listed in self._book.iterfind("{*}sheets/{*}sheet"):
            sheet = Sheet(listed.get("name", ""), listed.get("state", "visible") != "visible")
            if not (part := self._parts.get(_reference(listed))):
                continue  # A module of macros.
            with self._open(path := part[1]) as stream:
                rest = _Streamed(stream, f"{self._space}sheetData")
                size = self._archive.getinfo(self._paths[path.lower()]).file_size
                most = FIRST_ROWS if may_cut and size > LARGE_SHEET_BYTES else None
                self._read_rows(sheet, islice(rows := rest.children(), most))
                sheet.is_cut = next(rows, None) is not None
            self._read_surroundings(sheet, rest.root, self._related(path))
            sheet.fill_merged(self._limit)
            yield sheet

    def _read_styles(self, is_exact: bool) -> None:
        styles = next(map(self._parsed, _of_kind(self._parts, "styles")), Element("none"))
        own = styles.iterfind("{*}numFmts/{*}numFmt")
        codes = BUILT_IN | {int(e.attrib["numFmtId"]): e.get("formatCode", "") for e in own}
        fonts = enumerate(styles.iterfind("{*}fonts/{*}font"))
        struck = {str(index) for index, font in fonts if _is_struck(font)}
        options = {"starts_in_1904": self._has("workbookPr", "date1904"), "is_exact": is_exact}
        self._general = cell_format("General", **options)
        for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
            names = {str(index), None} if index == 0 else {str(index)}
            format = cell_format(codes.get(int(style.get("numFmtId", 0)), "General"), **options)
            self._formats |= dict.fromkeys(names, format)
            self._struck_styles |= names if style.get("fontId") in struck else set()

    def _read_strings(self) -> None:
        for path in _of_kind(self._parts, "sharedStrings"):
            with self._open(path) as stream:
                for index, item in enumerate(_Streamed(stream).children()):
                    text, struck = self._text(item)
                    self._limit.count(1)
                    self._strings.append(text)
                    if struck:
                        self._struck_strings[index] = struck

    def _text(self, item: Element) -> tuple[str, str]:
        """Its text and, if any of that is struck, the same with marks."""
        if len(item) == 1 and not len(item[0]):
            return _unescaped(item[0].text).strip(), ""
        runs = [StyledText(_unescaped(item.findtext(f"{self._space}t")))]
        for run in item.iterfind(f"{self._space}r"):
            look = run.find(f"{self._space}rPr")
            is_raised = run.find("{*}rPr/{*}vertAlign[@val='superscript']") is not None
            text = _unescaped(run.findtext(f"{self._space}t"))
            runs.append(StyledText(text, look is not None and _is_struck(look), is_raised))
        is_struck = any(run.is_struck for run in runs)
        return text_of(runs), text_of(runs, marks_struck=True) if is_struck else ""

    def _read_rows(self, sheet: Sheet, rows: Iterator[Element]) -> None:
        """Nearly all the time goes here, so the commonest cells take no call."""
        value_tag, formula_tag = f"{self._space}v", f"{self._space}f"
        strings, struck_strings, formats = self._strings, self._struck_strings, self._formats
        number = 0
        for row in rows:
            number, cells = int(row.get("r") or number + 1), list[str]()
            column = -1
            for cell in row:
                address = cell.get("r")
                column = _column(address.rstrip(_DIGITS)) if address else column + 1
                if not (parts := len(cell)):
                    continue
                type, style, value = cell.get("t"), cell.get("s"), cell.findtext(value_tag)
                formula = cell.find(formula_tag) if parts > 1 or value is None else None
                struck = ""
                if formula is not None and self._lacks_result(type, value):
                    text = f"={formula.text or '…'}"
                    sheet.uncomputed += 1
                elif value and type == "s":
                    text, struck = strings[index := int(value)], struck_strings.get(index)
                elif value and (type is None or type == "n"):
                    format = formats.get(style, self._general)
                    text = format.write(held := int(value) if value.isdecimal() else float(value))
                    if format.is_quantity:
                        sheet.number_columns.add(column)
                    if self._keeps_numbers:
                        sheet.numbers[number, column] = format.stored(held)
                else:
                    text, struck = self._other_cell(cell, type, value)
                if struck or (text and style in self._struck_styles):
                    sheet.struck[number, column] = struck or f"~~{text}~~"
                if column == len(cells):
                    cells.append(text)
                elif text:
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = text
            sheet.add_row(number, cells, self._limit)
            self._limit.count(max(len(row) - len(cells), 0))
            if row.get("hidden") in _YES:
                sheet.hidden_rows.add(number)

    def _lacks_result(self, type: str | None, value: str | None) -> bool:
        """Programs that cannot compute store nothing, or a 0 and a request to compute it all."""
        is_empty_text = type == "str" and value == ""
        return not (value or is_empty_text) or (value == "0" and self._is_uncomputed)

    def _other_cell(self, cell: Element, type: str | None, value: str | None) -> tuple[str, str]:
        if (inline := cell.find(f"{self._space}is")) is not None:
            return self._text(inline)
        if type == "b" and value:
            return "TRUE" if value in _YES else "FALSE", ""
        if type == "d" and value:
            return value.removesuffix("Z").replace("T", " ").removesuffix(" 00:00:00").strip(), ""
        return _unescaped(value).strip(), ""

    def _read_surroundings(self, sheet: Sheet, root: Element, related: Related) -> None:
        for columns in root.iterfind("{*}cols/{*}col"):
            if columns.get("hidden") in _YES:
                first, last = int(columns.attrib["min"]), int(columns.attrib["max"])
                self._limit.count(len(hidden := range(first - 1, min(last, MAX_COLUMNS))))
                sheet.hidden_columns.update(hidden)
        for merged in root.iterfind("{*}mergeCells/{*}mergeCell"):
            first, _, last = merged.attrib["ref"].partition(":")
            (top, left), (bottom, right) = _place(first), _place(last or first)
            sheet.merged.append(Area(range(top, bottom + 1), range(left, right + 1)))
        for link in root.iterfind("{*}hyperlinks/{*}hyperlink"):
            if target := related.get(_reference(link)):
                sheet.links[_place(link.attrib["ref"])] = target[1]
        for path in _of_kind(related, "comments"):
            for comment in self._parsed(path).iterfind("{*}commentList/{*}comment"):
                text = "".join(self._text(part)[0] for part in comment.iterfind("{*}text"))
                # A thread is stored as a comment too, under a notice for old versions of Excel.
                _, is_thread, thread = text.partition("\nComment:\n")
                sheet.comments[_place(comment.attrib["ref"])] = thread if is_thread else text
        for drawing in map(self._parsed, _of_kind(related, "drawing")):
            for box in drawing.iterfind(".//{*}txBody"):
                lines = (line.iterfind(".//{*}t") for line in box.iterfind("{*}p"))
                words = " ".join("".join(t.text or "" for t in line) for line in lines).strip()
                sheet.text_boxes += [words] if words else []
            if drawing.findall(".//{*}pic") or drawing.findall(".//{*}chart"):
                sheet.has_pictures = True

    def _has(self, element: str, flag: str) -> bool:
        return any(each.get(flag) in _YES for each in self._book.iterfind(f"{{*}}{element}"))

    def _related(self, path: str) -> Related:
        folder, name = posixpath.split(path)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        related: Related = {}
        for each in self._parsed(listing) if listing.lower() in self._paths else ():
            target = each.attrib["Target"]
            if each.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
                if "/worksheet" not in each.attrib["Type"] and target.lower() not in self._paths:
                    continue
            related[each.attrib["Id"]] = each.attrib["Type"].rpartition("/")[2], target
        return related

    def _open(self, path: str) -> IO[bytes]:
        return self._archive.open(self._paths[path.lower()])

    def _parsed(self, path: str) -> Element:
        with self._open(path) as stream:
            return fromstring(stream.read())


class _Streamed:
    """Gives up the children of one element as they are parsed, and keeps the rest of the tree.

    It takes half the time of `iterparse`, which makes an event for every element.
    """

    def __init__(self, stream: IO[bytes], holder: str = ".") -> None:
        self._stream, self._holder = stream, holder
        builder = TreeBuilder()
        self._document = builder.start("document", {})
        self._parser = XMLParser(target=builder)

    @property
    def root(self) -> Element:
        return self._document[0]

    def children(self) -> Iterator[Element]:
        while chunk := self._stream.read(65_536):
            self._parser.feed(chunk)
            yield from self._take(slice(-1))  # The last may not be whole yet.
        self._parser.close()
        yield from self._take(slice(None))

    def _take(self, which: slice) -> list[Element]:
        if not len(self._document) or (holder := self.root.find(self._holder)) is None:
            return []
        taken = holder[which]
        del holder[which]
        return taken


def _of_kind(related: Related, kind: str) -> list[str]:
    return [path for each, path in related.values() if each == kind]


def _reference(element: Element) -> str:
    return next((value for name, value in element.items() if name.endswith("}id")), "")


def _is_struck(font: Element) -> bool:
    return any(each.get("val", "1") in _YES for each in font.iterfind("{*}strike"))


def _unescaped(text: str | None) -> str:
    """XML cannot hold a control character, so a carriage return is `_x000D_`."""
    if not text or "_x" not in text:
        return text or ""
    plain = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\r\n", "\n")


@cache
def _column(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    if not 0 < number <= MAX_COLUMNS:
        raise ValueError(f"no column {letters}")
    return number - 1


def _place(address: str) -> Place:
    """Of a cell, or of a range's first."""
    first = address.partition(":")[0].replace("$", "")
    letters = first.rstrip(_DIGITS)
    return int(first[len(letters) :] or 1), _column(letters or "A")
