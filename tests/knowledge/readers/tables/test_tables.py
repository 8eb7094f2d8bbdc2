import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builder_app import Refusal
from builder_app.knowledge import readers
from builder_app.knowledge.readers.tables.header import column_key
from builder_app.knowledge.readers.tables.number_formats import format_number
from builder_app.knowledge.readers.tables.read import TableOptions, read_table
from tests.seeds import seeded

ROWS = [{"order id": "007", "reply": "NA"}, {"order id": "1e3", "reply": 'Sí, "a;b"\nbye'}]
WANTED = ["order_id", "reply"]
CLEAN = 'order id,reply\n007,NA\n1e3,"Sí, ""a;b""\nbye"\n'
SEMICOLONS = 'order id;reply\n007;NA\n1e3;"Sí, ""a;b""\nbye"\n'


def read(name, content, wanted=WANTED, **reading):
    data = content.encode() if isinstance(content, str) else content
    table = read_table(name, data, TableOptions(**reading), wanted)
    return [{column_key(k): v for k, v in row.items()} for row in table.rows.values()]


@pytest.mark.parametrize("wanted", [WANTED, []])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", CLEAN),
        ("t.CSV", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("t.csv", SEMICOLONS),
        ("t.csv", f"```csv\n{CLEAN}```\n"),
        ("t.json", f"```json\r\n{json.dumps(ROWS)}\r\n```"),
        ("t.csv", "sep=;\n" + SEMICOLONS),
        ("t.csv", "Orders of May;\n;\n" + SEMICOLONS + ";\n\n"),
        ("t.csv", "reply\n\n" + CLEAN.replace("NA\n", "NA\n\n,\norder id,reply\n")),
        ("t.csv", ', Order_ID , REPLY,\n,007, NA ,\n,1e3, "Sí, ""a;b""\nbye"'),
        ("t.tsv", SEMICOLONS.replace(";", "\t", 3)),
        ("t.json", json.dumps(ROWS)),
        ("t.json", json.dumps({"version": 1, "cases": ROWS}, indent=2)),
        ("t.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS))),
    ],
)
def test_a_table_as_people_save_it_is_the_clean_one(name, text, wanted):
    assert read(name, text, wanted) == ROWS


def test_a_value_that_is_spelled_as_a_wanted_column_is_no_header():
    rows = read("t.csv", "text,intent\nhi,greet\nanswer him,reply\nbye,leave\n")
    assert [row["intent"] for row in rows] == ["greet", "reply", "leave"]


def test_a_cell_of_tab_separated_text_may_begin_with_a_quotation():
    assert read("t.tsv", 'reply\tn\n"Hi" she said\t1\n') == [{"reply": '"Hi" she said', "n": "1"}]


@pytest.mark.parametrize(
    ("content", "message", "option", "first"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8.*--encoding", {"encoding": "cp1252"}, ROWS[0]),
        (CLEAN.encode("utf-16-le"), "not UTF-8.*--encoding", {"encoding": "utf-16"}, ROWS[0]),
        ("a,b;c\n1,5;2\n", "commas or semicolons", {"delimiter": ";"}, {"a,b": "1,5", "c": "2"}),
        (
            "In,Out\nid,reply\n7,Hi\n",
            "row 1 or row 2",
            {"header_row": 2},
            {"id": "7", "reply": "Hi"},
        ),
        ("Jokes\n\ntopic\ncats\n", "row 1 or row 3", {"header_row": 3}, {"topic": "cats"}),
        (
            "reply\nYes, please\n",
            "Row 2 has 2 values",
            {"delimiter": "tab"},
            {"reply": "Yes, please"},
        ),
    ],
)
def test_what_is_in_doubt_is_named_and_an_option_settles_it(content, message, option, first):
    with pytest.raises(Refusal, match=message):
        read("t.csv", content)
    assert read("t.csv", content, **option)[0] == first


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", 'reply,n\n"open,1\nb,2\n', "Line 3 is not valid CSV"),
        ("t.csv", "reply,Reply \n1,2\n", "2 columns called 'reply'"),
        ("t.csv", "order id,reply\n", "no rows"),
        ("t.csv", "reply\n" + "x\n" * 100_001, "over 100,000 rows"),
        ("t.jsonl", '{"a": 1}\n{"a": }\n', "Line 2, column 7"),
        ("t.json", "[1]", "Row 1 is 1"),
        ("t.json", "[" * 100_000, "too deep"),
        ("t.ods", "x", "Save it as CSV"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_table_is_refused(name, text, message):
    with pytest.raises(Refusal, match=message):
        read(name, text)


ACCOUNTING = r'_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)'
PHONE = "[<=9999999]###-####;(###) ###-####"


@pytest.mark.parametrize(
    ("number", "format", "shown"),
    [
        (7, "000", "007"),
        (12345, "000", "12345"),
        (-7, "000", "-007"),
        (7, "@", "7"),
        (7, '"INV-"0000', "INV-0007"),
        (21340001, r"00000\-0000", "02134-0001"),
        (5551234, PHONE, "555-1234"),
        (2125551234, PHONE, "(212) 555-1234"),
        (2.675, "0.00", "2.68"),
        (-0.001, "0.00", "0.00"),
        (0.5, "#.##", ".5"),
        (12.5, ".00", "12.50"),
        (1234567.891, "#,##0.00", "1,234,567.89"),
        (999.999, "#,##0.00", "1,000.00"),
        (12_200_000, '0.0,, "M"', "12.2 M"),
        (1234567, "#,##0,", "1,235"),
        (0.12345, "0.0%", "12.3%"),
        (1200.5, r"#,##0.00\ [$€-407]", "1,200.50 €"),
        (-5, '"$"#,##0', "-$5"),
        (-1200, "#,##0;[Red]-#,##0", "-1,200"),
        (1200, ACCOUNTING, "$1,200.00"),
        (-3, ACCOUNTING, "$(3.00)"),
        (0, ACCOUNTING, "$0.00"),
        (0, '"Yes";;"No"', "No"),
        (1, '"a;b"', "a;b"),
        (2.5, 'General "kg"', "2.5 kg"),
        (12_200_000, "0.00E+00", "1.22E+07"),
        (0.00009999, "0.00E+00", "1.00E-04"),
        (12_200_000, "##0.0E+0", "12.2E+6"),
        (5.25, "# ?/?", "5 1/4"),
        (0.3333, "# ??/??", "1/3"),
        (2, "# ?/?", "2"),
        (1.5, "?/8", "12/8"),
    ],
)
def test_number_formats(number, format, shown):
    assert format_number(number, format) == shown


@settings(seeded, max_examples=300)
@given(st.floats(), st.text('0#?.,;%/Ee+-"\\[]<=$_*@8 ', max_size=12))
def test_no_format_makes_a_workbook_unreadable(number, format):
    assert isinstance(format_number(number, format), str)


@pytest.mark.parametrize(
    "text",
    [
        'Prices, May\n\nItem;Note\nTea;"hot, sweet"\nCake;a, b, c\n',
        'Item\tNote\nTea\t"Hot" they said\n',
        "sep=|\nItem|Note\nTea|a,b;c\n",
        f"```csv\n{CLEAN}```\n",
    ],
)
def test_a_knowledge_base_finds_the_cells_that_a_dataset_has(text):
    table = read_table("t.csv", text.encode())
    lines = [f"| {' | '.join(row.values())} |".replace("\n", " ") for row in table.rows.values()]
    assert readers.read("t.csv", text.encode())[0].text.splitlines()[-len(lines) :] == lines


@pytest.mark.parametrize(
    ("name", "data", "text"),
    [
        (
            "faq.csv",
            b"Can I bring a dog?,Yes on a lead.\nIs there wifi?,No.\n",
            "| Can I bring a dog? | Yes on a lead. |\n| Is there wifi? | No. |",
        ),
        (
            "quotes.tsv",
            b'Title\tNote\n"Best" ferry\tWon in 2024\n',
            '| Title | Note |\n| "Best" ferry | Won in 2024 |',
        ),
        (
            "cp1252.csv",
            "Item;Price\r\nCafé crème;3 €\r\n".encode("cp1252"),
            "| Item | Price |\n| --- | --- |\n| Café crème | 3 € |",
        ),
        ("bars.csv", b'# of items\na|b,"c\nd"\ne,f', "\\# of items\n\n| a\\|b | c d |\n| e | f |"),
    ],
)
def test_a_document_has_the_cells_as_they_stand(name, data, text):
    assert readers.read(name, data, "cp1252")[0].text == text
