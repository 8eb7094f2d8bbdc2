"""A Word document as Markdown.

Converters leave out what Word works out as it draws, such as a clause's number, so the XML is
walked here. An element that is not known is looked inside, and so loses no words.
"""

import re
from collections.abc import Iterator
from dataclasses import field, replace
from xml.etree.ElementTree import Element

from builder_app.dataclass import dataclass
from builder_app.knowledge.readers import markup
from builder_app.knowledge.readers.grid import Cell, check_cells, grid_text
from builder_app.knowledge.readers.office.drawings import chart_text, diagram_text
from builder_app.knowledge.readers.office.equations import equation
from builder_app.knowledge.readers.office.package import Part, is_on, outermost, value
from builder_app.knowledge.readers.office.runs import Look, written
from builder_app.knowledge.readers.office.word_styles import Numbering, Styles
from builder_app.knowledge.readers.parts import DocumentPart

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_TRACKED = "It has tracked changes. What was deleted is struck through, and what was added is kept."
_HYPERLINK = re.compile(r'\s*HYPERLINK\s+"?([^"\s\\][^"]*?)"?(\s+\\.*)?\s*', re.S)

Piece = tuple[Look, str]


def read_word(data: bytes) -> list[DocumentPart]:
    document = _Document(Part.main(data, "document"))
    above = document.margins("header")
    body = _Story(document, document.main).text(document.main.xml)
    below = document.margins("footer")
    return [
        *(DocumentPart(text, is_markdown=True) for text in above),
        DocumentPart(body, is_markdown=True, notes=document.omissions.notes),
        *(DocumentPart(text, is_markdown=True) for text in below),
    ]


class _Document:
    """What all of a document's stories share."""

    def __init__(self, main: Part) -> None:
        self.main, self.omissions = main, markup.Omissions()
        self.styles = Styles(main.xml_of("styles"))
        self.numbering = Numbering(main.xml_of("numbering"), self.styles, self.omissions)
        self._settings = main.xml_of("settings")
        self._note_counts = {"footnote": 0, "endnote": 0}
        self._notes = {
            (kind, each.get("id")): (part, each)
            for kind in ("footnote", "endnote", "comment")
            if (part := main.first(f"{kind}s"))
            for each in part.xml
        }

    def margins(self, kind: str) -> list[str]:
        """The different headers, or footers, that some page shows."""
        has_even = is_on(self._settings.find("evenAndOddHeaders"))
        texts, current = [], dict[str, Part | None]()  # A section inherits those before it.
        for section in self.main.xml.iter("sectPr"):
            for each in section.findall(f"{kind}Reference"):
                current[each.get("type", "default")] = self.main.linked(each.get("r:id"))
            shown = {"first": is_on(section.find("titlePg")), "default": True, "even": has_even}
            texts += [part for type in shown if shown[type] and (part := current.get(type))]
        found = (self._margin(part) for part in dict.fromkeys(texts))
        return list(filter(None, dict.fromkeys(found)))

    def _margin(self, part: Part) -> str:
        """Empty for a page number alone, which would read as the text's first or last figure."""
        text = _Story(self, part).text(part.xml)
        codes = [each.get("instr", "") for each in part.xml.iter("fldSimple")]
        codes += [each.text or "" for each in part.xml.iter("instrText")]
        is_numbered = any(code.split()[:1] == ["PAGE"] for code in codes)
        return "" if is_numbered and text.strip("*").isdigit() else text

    def note(self, kind: str, id: str | None) -> tuple[str | None, str]:
        """The author and text of a footnote, endnote or comment. Each is given once."""
        if not (found := self._notes.pop((kind, id), None)):
            return None, ""
        part, note = found
        return note.get("author"), _Story(self, part).text(note)

    def next_note_mark(self, kind: str) -> str:
        self._note_counts[kind] += 1
        own = self.main.xml.find(f"body/sectPr/{kind}Pr")
        settings = self._settings.find(f"{kind}Pr") if own is None else own
        format = value(settings, "numFmt") or ("lowerRoman" if kind == "endnote" else "decimal")
        number = self._note_counts[kind] + int(value(settings, "numStart") or 1) - 1
        return f"[^{self.numbering.spelled(number, format)}]"


@dataclass
class _Field:
    code: str = ""
    is_in_result: bool = False
    """A field has its code, which nobody sees, and then what it last showed."""


@dataclass
class _Story:
    """One flow of text: the body, a header, a note or a text box."""

    document: _Document
    part: Part
    _fields: list[_Field] = field(default_factory=list)
    _style: str | None = None
    _after: list[str] = field(default_factory=list)
    """The notes, text boxes and charts of the current paragraph, which follow it."""

    def text(self, container: Element) -> str:
        return "\n\n".join(block for block in self._blocks(container) if block.strip())

    def _blocks(self, container: Element) -> Iterator[str]:
        for block in outermost(container, "p", "tbl", "altChunk"):
            if block.tag == "p":
                self._after = []
                yield self._paragraph(block)
                yield from self._after
            elif block.tag == "tbl":
                yield self._table(block)
            else:
                yield self.document.omissions.mark("embedded document")

    def _paragraph(self, paragraph: Element) -> str:
        self._style = value(paragraph, "pPr/pStyle")
        pieces = list(self._pieces(paragraph, Look()))
        is_deleted = any(mark.tag in ("del", "moveFrom") for mark in paragraph.findall("pPr/rPr/*"))
        is_only_a_break = not pieces and paragraph.find("pPr/sectPr") is not None
        depth, label = (
            (0, "")
            if is_deleted or is_only_a_break
            else self.document.numbering.next_label(paragraph)
        )
        if not (text := written(pieces).strip()) and label == "-":
            return ""
        if text and (level := self.document.styles.heading_level(paragraph)):
            plain = written((replace(look, emphasis=""), each) for look, each in pieces)
            return markup.one_line(f"{'#' * min(level, 6)} {label} {plain}")
        text = re.sub(r"^(?=#{1,6}[ \t]|```|~~~)", r"\\", text, flags=re.M)
        return f"{'  ' * depth}{label} {text}" if label else text

    def _table(self, table: Element) -> str:
        grid: list[list[Cell]] = []
        for row in outermost(table, "tr"):
            check_cells(skipped := int(value(row, "trPr/gridBefore") or 0))
            cells = [Cell() for _ in range(skipped)]
            for each in outermost(row, "tc"):
                cell = Cell(self.text(each), is_on(row.find("trPr/tblHeader")))
                above = grid[-1][len(cells) : len(cells) + 1] if grid else []
                for merge, neighbours in (("vMerge", above), ("hMerge", cells[-1:])):
                    found = each.find(f"tcPr/{merge}")
                    if neighbours and found is not None and found.get("val") != "restart":
                        cell = neighbours[0]
                span = int(value(each, "tcPr/gridSpan") or 1)
                check_cells((len(cells) + span) * (len(grid) + 1))
                cells += [cell] * span
            grid.append(cells)
        return grid_text(grid)

    def _pieces(self, parent: Element, look: Look) -> Iterator[Piece]:
        for child in parent:
            match child.tag:
                case "r":
                    yield from self._run(child, look)
                case "oMath" | "oMathPara":
                    yield look, equation(child)
                case "hyperlink":
                    address = self.part.address(child.get("r:id"))
                    if address and (anchor := child.get("anchor")):
                        address += f"#{anchor}"
                    yield from self._pieces(child, replace(look, address=address))
                case "fldSimple":
                    address = _address(child.get("instr", ""))
                    yield from self._pieces(child, replace(look, address=address))
                case "del" | "moveFrom" | "ins" | "moveTo":
                    self.document.omissions.say(_TRACKED)
                    is_struck = look.is_struck or child.tag in ("del", "moveFrom")
                    yield from self._pieces(child, replace(look, is_struck=is_struck))
                case "sdt" if (box := child.find("sdtPr/checkbox")) is not None:
                    yield look, markup.check_box(is_on(box.find("checked")))
                case "sdt" if is_on(child.find("sdtPr/showingPlcHdr")):
                    yield look, markup.aside("Not filled in", written(self._pieces(child, Look())))
                case tag if not tag.endswith("Pr"):
                    yield from self._pieces(child, look)

    def _run(self, run: Element, around: Look) -> Iterator[Piece]:
        styles, own = self.document.styles, value(run, "rPr/rStyle")

        def has(name: str, *inherited: str | None) -> bool:
            return is_on(styles.find(run, f"rPr/{name}", own, *inherited))

        aligned = styles.find(run, "rPr/vertAlign", own, self._style)
        height = "" if aligned is None else aligned.get("val", "")
        # Text may also be moved by a distance, in half points, as LibreOffice does.
        if abs(shift := float((value(run, "rPr/position") or "0").rstrip("ptincm"))) > 1:
            height = "superscript" if shift > 0 else "subscript"
        look = replace(
            around,
            emphasis="**" * has("b") + "*" * has("i"),
            is_struck=around.is_struck or has("strike", self._style) or has("dstrike", self._style),
            height=height,
        )
        for child in run:
            if child.tag == "fldChar":
                yield around, self._field_mark(child)
            elif child.tag == "instrText" and self._fields:
                self._fields[-1].code += child.text or ""
            elif child.tag == "rPr" or not all(each.is_in_result for each in self._fields[:-1]):
                continue  # The result of a field that is part of another's code.
            elif has("vanish", self._style):
                self.document.omissions.say("Hidden text was left out.")
            elif child.tag in ("t", "delText", "sym"):
                links = filter(None, (_address(each.code) for each in self._fields))
                font = child.get("font") or value(run, "rPr/rFonts", "ascii")
                text = chr(int(code, 16)) if (code := child.get("char")) else child.text or ""
                yield replace(look, address=next(links, look.address)), markup.symbols(text, font)
            elif child.tag in _CHARACTERS:
                yield look, _CHARACTERS[child.tag]
            else:
                yield around, self._inserted(child)

    def _field_mark(self, mark: Element) -> str:
        """A check box or a drop-down list has no result, but its state in its first mark."""
        if (type := mark.get("fldCharType")) == "begin":
            self._fields.append(_Field())
        elif self._fields and type == "separate":
            self._fields[-1].is_in_result = True
        elif self._fields:
            self._fields.pop()
        if (box := mark.find("ffData/checkBox")) is not None:
            state = box.find("checked")
            return markup.check_box(is_on(box.find("default") if state is None else state))
        entries = [each.get("val", "") for each in mark.findall("ffData/ddList/listEntry")]
        chosen = int(value(mark, ".//ddList/result") or value(mark, ".//ddList/default") or 0)
        return "".join(entries[chosen : chosen + 1])

    def _inserted(self, element: Element) -> str:
        """What stands in the line for a note, a comment or a drawing."""
        document, kind = self.document, element.tag.removesuffix("Reference")
        match element.tag:
            case "footnoteReference" | "endnoteReference":
                is_custom = element.get("customMarkFollows") in ("1", "true")
                mark = "[^*]" if is_custom else document.next_note_mark(kind)
                self._after.append(f"{mark}: {document.note(kind, element.get('id'))[1]}")
                return mark
            case "commentReference":
                return " " + markup.comment(*document.note(kind, element.get("id")))
            case "ruby":
                base, sound = (
                    "".join(t.text or "" for t in element.findall(f"{each}//t"))
                    for each in ("rubyBase", "rt")
                )
                return f"{base}({sound})"
            case "object":
                return document.omissions.mark("embedded object")
            case _:
                return "".join(self._drawn(element))

    def _drawn(self, drawing: Element) -> Iterator[str]:
        omissions = self.document.omissions
        tags = "txbxContent", "chart", "relIds", "blip", "imagedata", "textpath", "contentPart"
        for each in outermost(drawing, *tags):
            match each.tag:
                case "txbxContent":
                    self._after.append(_Story(self.document, self.part).text(each))
                case "chart":
                    self._after.append(chart_text(each, self.part, omissions))
                case "relIds":
                    self._after.append(diagram_text(each, self.part, omissions))
                case "textpath":
                    self._after.append(each.get("string", ""))  # A watermark.
                case _:
                    yield omissions.mark("picture", value(drawing, ".//docPr", "descr"))


def _address(field_code: str) -> str | None:
    return found[1] if (found := _HYPERLINK.fullmatch(field_code)) else None
