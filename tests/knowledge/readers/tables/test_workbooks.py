"""Workbooks that other libraries write. Most are read in this process, which is quicker."""

import io
import struct
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlsxwriter
import xlwt
from openpyxl.comments import Comment
from openpyxl.styles import Font

from builder_app import Refusal
from builder_app.knowledge import readers
from builder_app.knowledge.readers.files import read_input
from builder_app.knowledge.readers.parts import notes_of
from builder_app.knowledge.readers.tables import workbook
from builder_app.knowledge.readers.tables.read import GridReader, TableOptions, read_table
from tests.knowledge.documents import picture, xlsx

STOCK = [["Item", "Cost", "Price"], ["Tea", 1, 2], ["Cake", 3, 4], ["Pie", 5, 6]]


def seen(data):
    """The text, without the lines under headers, and the notes."""
    parts = workbook.parts_of(data)
    lines = "\n".join(part.text for part in parts).splitlines()
    return [line for line in lines if line and "---" not in line], notes_of(parts)


def grid(data, is_exact=False, **options):
    def sheets_in(data):
        return workbook.data_of(data, is_exact=is_exact)

    return GridReader(TableOptions(**options), sheets_in=sheets_in).read("a.xlsx", data)


def edited(rows, edit):
    book = openpyxl.load_workbook(io.BytesIO(xlsx(Sheet=rows)))
    edit(book.active)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def with_sheet(cells):
    """A workbook whose one sheet has this XML."""
    with xlsxwriter.Workbook(first := io.BytesIO()) as book:
        book.add_worksheet().write("A1", "x" * 30_000)
    source, saved = zipfile.ZipFile(first), io.BytesIO()
    space = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED, compresslevel=4) as archive:
        for name in source.namelist():
            own = f"<worksheet {space}>{cells}</worksheet>" if "sheet1" in name else None
            archive.writestr(name, own or source.read(name))
    return saved.getvalue()


CELLS = [
    ((7, "000"), "007", "007"),
    ((2134, "00000"), "02134", "02134"),
    ((7, '"INV-"0'), "INV-7", "INV-7"),
    ((5551234, "###-####"), "555-1234", "555-1234"),
    ((0.075, "0.0%"), "7.5%", "0.075"),
    ((1200.456, '"$"#,##0.00'), "$1,200.46", "1200.456"),
    ((2.5, '0.0 "days"'), "2.5 days", "2.5"),
    (0.1 + 0.2, "0.3", "0.3"),
    *((text, text, text) for text in ("#N/A", "#DIV/0!", "4111111111111111111")),
    (True, "TRUE", "TRUE"),
    ((date(2024, 3, 14), "dd/mm/yyyy"), "2024-03-14", "2024-03-14"),
    ((date(2024, 3, 1), "mmm-yy"), "2024-03", "2024-03"),
    (datetime(2024, 3, 14, 9, 30), "2024-03-14 09:30:00", "2024-03-14 09:30:00"),
    ((time(21, 30), "h:mm AM/PM"), "21:30", "21:30"),
    ((timedelta(hours=37, minutes=30), "[h]:mm"), "37:30", "37:30"),
]


def test_a_cell_is_read_as_it_is_shown_or_exactly_for_computing():
    cells, shown, exact = zip(*CELLS, strict=True)
    data = xlsx(Sheet=[[f"c{n}" for n in range(len(cells))], cells])
    assert seen(data)[0][1] == f"| {' | '.join(shown)} |"
    assert grid(data).rows == {2: list(shown)}
    assert grid(data, is_exact=True).rows == {2: list(exact)}
    assert grid(data).number_columns == {"c4", "c5", "c6", "c7"}


def test_names_beside_their_values_get_no_header():
    (part,) = workbook.parts_of(
        xlsx(Order=[["Customer", "Cafe"], ["Order", "A-17"], ["Total", 48]])
    )
    assert part.text == "| Customer | Cafe |\n| Order | A-17 |\n| Total | 48 |"


def test_a_merged_cell_stands_in_each_place_that_it_covers():
    rows = [["Sales"], ["Shop", "2024", None, "2025"], [None, "Q1", "Q2", "Q1", "Q2"]]
    rows += [["Pier", 10, 20, 30, 40], [None, 1, 2, 3, 4]]
    merged = ["A1:E1", "A2:A3", "B2:C2", "D2:E2", "A4:A5"]
    data = edited(rows, lambda sheet: list(map(sheet.merge_cells, merged)))
    assert seen(data)[0] == [
        "Sales",
        "| Shop | 2024 | 2024 | 2025 | 2025 |",
        "| Shop | Q1 | Q2 | Q1 | Q2 |",
        "| Pier | 10 | 20 | 30 | 40 |",
        "| Pier | 1 | 2 | 3 | 4 |",
    ]
    assert grid(data).columns == ["Shop", "2024 Q1", "2024 Q2", "2025 Q1", "2025 Q2"]
    assert grid(data).rows[5] == ["Pier", "1", "2", "3", "4"]
    with pytest.raises(readers.Unreadable, match="2 columns called 'note'"):
        grid(xlsx(Sheet=[["Name", "Note", "Note"], ["Ann", "a", "b"]]))


def test_several_tables_on_a_sheet_stay_apart():
    data = xlsx(Sheet=[*STOCK[:2], [], STOCK[2], [], ["Staff"], ["Name", "Desk"], ["Kim", 4]])
    assert workbook.parts_of(data)[0].text == (
        "| Item | Cost | Price |\n| --- | --- | --- |\n| Tea | 1 | 2 |\n| Cake | 3 | 4 |\n\n"
        "Staff\n\n| Name | Desk |\n| --- | --- |\n| Kim | 4 |"
    )
    with pytest.raises(readers.Unreadable, match="under row 1 and another under row 7"):
        grid(data)
    assert list(grid(data, header_row=1).rows) == [2, 4]
    assert list(grid(data, header_row=7).records()) == [{"Name": "Kim", "Desk": "4"}]
    assert seen(xlsx(Sheet=[["a", 1, None, None, None, "b", 2]]))[0] == ["| a | 1 |  | b | 2 |"]


def test_what_is_hidden_is_left_out_of_the_text_and_kept_in_the_rows():
    def hide(sheet):
        sheet.row_dimensions[3].hidden = sheet.column_dimensions["B"].hidden = True
        (pay := sheet.parent.create_sheet("Pay")).sheet_state = "hidden"
        pay.append(["Salary"])

    data = edited(STOCK, hide)
    assert seen(data) == (
        ["| Item | Price |", "| Tea | 2 |", "| Pie | 6 |"],
        [
            "Left out the hidden row 3 of the sheet 'Sheet'.",
            "Left out the hidden column B of the sheet 'Sheet'.",
            "Left out the hidden sheet 'Pay'.",
        ],
    )
    assert grid(data).rows[3] == ["Cake", "3", "4"]
    assert grid(data).notes[0] == "Its rows include the hidden row 3 of the sheet 'Sheet'."
    assert grid(data, sheet="Pay").columns == ["Salary"]


def test_comments_links_and_struck_text_are_in_their_cells():
    def annotate(sheet):
        sheet["A2"].font = Font(strike=True)
        sheet["C2"].comment = Comment("Until\nMay", "")
        sheet["A3"].hyperlink = "https://example.com/cake"

    data = edited(STOCK, annotate)
    assert seen(data)[0][1:3] == [
        "| ~~Tea~~ | 1 | 2 [comment: Until May] |",
        "| Cake (https://example.com/cake) | 3 | 4 |",
    ]
    assert grid(data).rows[2] == ["Tea", "1", "2"]
    assert grid(data).notes == ["Its rows include the struck text in row 2."]


@pytest.mark.parametrize("is_inline", [False, True])
def test_parts_of_a_cell_and_what_floats_above_the_cells(is_inline):
    options = {"date_1904": True, "constant_memory": is_inline}
    with xlsxwriter.Workbook(saved := io.BytesIO(), options) as book:
        sheet, look = book.add_worksheet("S"), book.add_format
        sheet.write_rich_string("A1", "10", look({"font_script": 1}), "6")
        sheet.write_rich_string("B1", look({"font_strikeout": True}), "£5", " £4")
        sheet.write_datetime("C1", date(2024, 3, 14), look({"num_format": 14}))
        sheet.write_formula("D1", "=2*21", None, 42)
        sheet.write_formula("E1", "=D1+1")
        sheet.write_string("F1", "a\r\nb_x0041_")
        sheet.insert_textbox("A3", "Prices rise in May")
        sheet.insert_image("A9", "a.png", {"image_data": io.BytesIO(picture())})
    lines, notes = seen(saved.getvalue())
    assert lines == [
        "| 10^6 | ~~£5~~ £4 | 2024-03-14 | 42 | =D1+1 | a b_x0041_ |",
        "Prices rise in May",
    ]
    assert notes[0] == "Left out the pictures and charts of the sheet 'S'."


def test_a_formula_with_no_stored_result_is_given_and_noted():
    file = read_input("a.xlsx", xlsx(Sheet=[["Qty", "Price", "Total"], [3, 2, "=A2*B2"]]))
    assert file["text"].endswith("| 3 | 2 | =A2*B2 |")
    assert "1 formula with no stored result" in file["notes"][0]


def test_the_text_of_a_large_sheet_may_be_only_its_start(monkeypatch):
    monkeypatch.setattr("builder_app.knowledge.readers.tables.xlsx.LARGE_SHEET_BYTES", 0)
    monkeypatch.setattr("builder_app.knowledge.readers.tables.xlsx.FIRST_ROWS", 2)
    (part,) = workbook.parts_of(data := xlsx(Sheet=STOCK), may_cut=True)
    assert part.text.endswith("| Tea | 1 | 2 |") and "only the start" in part.notes[0]
    assert len(seen(data)[0]) == len(grid(data).rows) + 1 == len(STOCK)


def test_a_sheet_is_found_by_its_columns():
    data = xlsx(Notes=[["About"], ["May"]], Cases=[["Orders"], ["Order ID", "Reply"], ["007", 18]])
    table = read_table("t.xlsx", data, wanted=["order_id", "reply"])
    assert table.rows == {3: {"Order ID": "007", "Reply": "18"}}
    with pytest.raises(Refusal, match=r"sheets Notes, Cases.*--sheet"):
        read_table("t.xlsx", data)


def test_the_old_format_is_read_as_the_new_one_is():
    sheet = (book := xlwt.Workbook()).add_sheet("Sheet")
    for number, row in enumerate([["Shop", "Code", "Rate", "Day"], [], [], ["Gone"]]):
        for column, text in enumerate(row):
            sheet.write(number, column, text)
    sheet.write_merge(1, 2, 0, 0, "Piér")
    for column, (value, format) in enumerate([(7, "000"), (0.075, "0.0%"), (45365, "d/m/yy")], 1):
        sheet.write(1, column, value, xlwt.easyxf(num_format_str=format))
    sheet.write(2, 1, 8, xlwt.easyxf("font: struck_out on"))
    sheet.write_rich_text(2, 2, ["10", ("6", xlwt.easyfont("escapement superscript"))])
    sheet.row(3).hidden = True
    (pay := book.add_sheet("Pay")).visibility = 1
    pay.write(0, 0, "Salary")
    book.save(saved := io.BytesIO())
    file = read_input("a.xls", saved.getvalue())
    assert file["text"].splitlines()[3:] == [
        "| Piér | 007 | 7.5% | 2024-03-14 |",
        "| Piér | ~~8~~ | 10^6 |  |",
    ]
    assert len(file["notes"]) == 2
    assert grid(saved.getvalue(), is_exact=True).rows[2] == ["Piér", "007", "0.075", "2024-03-14"]


def test_the_old_formats_pictures_are_noted_and_its_text_boxes_read():
    def record(type, data):
        return struct.pack("<HH", type, len(data)) + data

    def drawn(type, text):
        """As in MS-XLS: an object, the length of its text, the text, and its looks."""
        length = record(0x1B6, struct.pack("<10xHH4x", len(text), 16))
        runs = record(0x3C, struct.pack("<8xH6x", len(text)))
        words = length + record(0x3C, b"\1" + text.encode("utf-16-le")) + runs
        return record(0x5D, struct.pack("<HHHH18x", 0x15, 18, type, type)) + words * bool(text)

    for drawings, boxes, notes in [
        (drawn(8, ""), "", ["Left out the pictures and charts of the sheet 'A'."]),
        (drawn(6, "Не в счёт") + drawn(25, "A comment's"), "\n\nНе в счёт", None),
    ]:
        sheet = (book := xlwt.Workbook()).add_sheet("A")
        sheet.write(0, 0, "Tea")
        sheet._Worksheet__bmp_rec = drawings
        book.save(saved := io.BytesIO())
        (part,) = workbook.parts_of(saved.getvalue())
        assert (part.text, notes_of([part]) or None) == (f"Tea{boxes}", notes)


def test_the_old_formats_chart_sheet_is_noted():
    (book := xlwt.Workbook()).add_sheet("A").write(0, 0, "Tea")
    book.add_sheet("Trend")
    book.save(saved := io.BytesIO())
    # The byte before the name's length is the sheet's type, which xlwt cannot set.
    data = saved.getvalue().replace(b"\0\5\0Trend", b"\2\5\0Trend")
    notes = notes_of(workbook.parts_of(data))
    assert notes == ["Left out the pictures and charts of the sheet 'Trend'."]


def test_a_far_cell_or_a_vast_merge_costs_only_what_it_holds():
    data = xlsx(Sheet=STOCK[:2], also=["XFD1048576"])
    assert seen(data)[0] == ["| Item | Cost | Price |", "| Tea | 1 | 2 |", "1"]
    assert grid(data).columns == ["Item", "Cost", "Price", "column 16384"]
    cell = "<sheetData><row><c><v>1</v></c></row></sheetData>"
    merged = '<mergeCells><mergeCell ref="A1:XFD1048576"/></mergeCells>'
    assert seen(with_sheet(cell + merged))[0] == ["1"]


@pytest.mark.parametrize(
    ("row", "count", "reason"),
    [
        ('<row><c r="XFD1"><v>1</v></c></row>', 700, "over 10,000,000 cells"),
        ('<row><c t="s"><v>0</v></c></row>', 4_000, "over 100,000,000 characters"),
        ("<row/>", 4_000_000, "over 200 times its size"),
    ],
)
def test_a_small_file_that_describes_a_vast_one_is_refused(row, count, reason):
    with pytest.raises(readers.Unreadable, match=reason):
        workbook.parts_of(with_sheet(f"<sheetData>{row * count}</sheetData>"))


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (xlsx(Sheet=STOCK)[:-200], "corrupt"),
        (with_sheet("<sheetData><row><c><v>1</v></row>"), "corrupt"),
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        (b"<html><table></table></html>", "HTML or XML"),
    ],
    ids=["cut", "bad XML", "encrypted", "HTML"],
)
def test_an_unreadable_workbook_has_its_reason(data, reason):
    with pytest.raises(readers.Unreadable, match=reason):
        readers.read("a.xlsx", data)
