import io
import json
import time
import zipfile

import docx
import pypdfium2
import pytest
import typst
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from openpyxl import load_workbook

from builder_app.template.problems import Refusal
from builder_app.writers.formats import SUFFIXES, write

DOCUMENTS = (".html", ".docx", ".pdf")
CODE = [
    *('#read("/etc/hostname")', "$x^2$", "<script>alert(1)</script>", "</w:t>&amp;", "=1+1"),
    *("*a* _b_ `c` ~~d~~", "[e](http://example.com)", "f|g", "007", "// h", "-- 'i' ...", "\\n"),
]


def text_of(name, data):
    if name.endswith(".pdf"):
        return "".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(data))
    if name.endswith(".docx"):
        body = docx.Document(io.BytesIO(data)).element.body
        return "\n".join("".join(p.xpath(".//w:t/text()")) for p in body.xpath(".//w:p"))
    html = MarkdownIt("js-default").render(data.decode()) if name.endswith(".md") else data
    return BeautifulSoup(html, "html.parser").get_text()


def shown(name, content, **options):
    return text_of(name, write(name, content, **options).data)


def sheets(content):
    book = load_workbook(io.BytesIO(write("t.xlsx", content).data))
    return {sheet.title: list(map(list, sheet.values)) for sheet in book}


@pytest.mark.parametrize("suffix", [*DOCUMENTS, ".md"])
def test_the_text_of_records_is_never_markup(suffix):
    items = [*CODE, "1. one", "# two", "- three"]
    text = shown(f"a{suffix}", {"Rows": [{"cell": each} for each in CODE], "Items": items})
    assert [text.count(each) for each in items] == [2] * len(CODE) + [1] * 3


@pytest.mark.parametrize("suffix", DOCUMENTS)
def test_markdown_is_drawn_and_nothing_in_it_is_run_or_lost(suffix):
    markdown = (
        '# Title\n\n**Bold** <b>tag</b> #eval("1+1") [here](ftp://host/a) bell\x07\n\n'
        f"![A chart](https://example.com/a.png)\n\n[1]: https://example.com/b\n\n{'x' * 300}\n\n"
        "> - quoted\n>\n>   | a |\n>   |---|\n>   | deep |\n\n-\n\n```\ncode\n```\n\n---\n\n#"
    )
    written = write(f"a{suffix}", markdown)
    text = text_of(suffix, written.data)
    assert 'Bold <b>tag</b> #eval("1+1") here (ftp://host/a) bell' in text
    kept = ("Title", "A chart", "[1]: https://example.com/b", "quoted", "deep", "code")
    assert all(each in text for each in kept) and "**" not in text
    assert [note.split()[0] for note in written.notes] == ["Pictures", "Control"]
    assert "**Bold**" in shown(f"a{suffix}", markdown, is_markdown=False)
    assert shown(f"a{suffix}", "").strip() in ("", "1", "a")  # A page's number, or the title.


def test_no_word_runs_off_a_page_of_a_pdf():
    long = "W" * 120
    page = pypdfium2.PdfDocument(write("a.pdf", f"{long}\n\n|a|b|\n|-|-|\n|{long}|{long}|").data)[0]
    text = page.get_textpage()
    rights = [text.get_charbox(n)[2] for n in range(text.count_chars())]
    assert text.get_text_range().count("W") == 360 and max(rights) < page.get_width() - 50


def test_a_word_file_has_real_headings_lists_and_header_rows():
    data = write("a.docx", "# One\n\n1. a\n\ntext\n\n5. b\n\n|h|\n|-|\n|c|").data
    file = docx.Document(io.BytesIO(data))
    assert (file.core_properties.title, file.paragraphs[0].style.name) == ("One", "Heading 1")
    assert file.element.xpath("//w:numId/@w:val") == ["1", "2"]
    assert file.part.numbering_part.element.xpath("//w:start/@w:val") == ["1", "5"]
    assert len(file.element.xpath("//w:tblHeader")) == 1


def test_what_no_font_has_is_refused_or_named_and_never_a_box(monkeypatch):
    compile = typst.compile
    monkeypatch.setattr(
        typst, "compile", lambda *args, **kw: compile(*args, **kw, ignore_system_fonts=True)
    )
    with pytest.raises(Refusal, match="has the CJK letters 日"):
        write("a.pdf", "🚀 in 日本語")
    written = write("a.pdf", "Go 🚀, Привет")
    assert "Go [rocket], Привет" in text_of(".pdf", written.data)
    assert written.notes == ["No font here has 🚀, so each is written as its name."]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_the_same_content_gives_the_same_bytes(suffix, monkeypatch):
    content = [{"a": "x", "b": 1}]
    first = write(f"a{suffix}", content).data
    later = time.time() + 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert write(f"a{suffix}", content).data == first
    if first.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(first))
        first = archive.read("docProps/core.xml")
        assert {part.date_time[0] for part in archive.infolist()} == {1980}
    assert time.strftime("%Y-%m-%d").encode() not in first


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ([{"a": 1}, None, {"b": "007"}], [["a", "b"], [1, None], [None, None], [None, "007"]]),
        ({"a": 1, "tags": ["x"]}, [["a", "tags"], [1, '["x"]']]),
        ([["a", "b"], [1]], [["a", "b"], [1, None]]),
        (["x", 2], [["value"], ["x"], [2]]),
        ('[{"a": 1}]', [["a"], [1]]),
        (
            "id;n;p\n007;2.5;1.50\n8;;2\n",
            [["id", "n", "p"], ["007", 2.5, "1.50"], ["8", None, "2"]],
        ),
        (
            "| a | n |\n|---|---|\n| [x](http://e.com) | -3 |",
            [["a", "n"], ["x (http://e.com)", -3]],
        ),
    ],
)
def test_each_shape_of_table_becomes_a_sheet(content, expected):
    assert sheets(content) == {"Sheet1": expected}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('city, n\n"London, UK", 3', [["city", "n"], ["London, UK", 3]]),
        ('n, city\r3, "London, UK"', [["n", "city"], [3, "London, UK"]]),
        ("a|b\n1|2", [["a", "b"], [1, 2]]),
        ("sep=;\r\na;b\r\n1;2", [["a", "b"], [1, 2]]),
        ("Price, net;Tax\n1,5;2\n3;4", [["Price, net", "Tax"], ["1,5", 2], ["3", 4]]),
        ("Id;Price, net;Tax\n7;1,5;2", [["Id", "Price, net", "Tax"], [7, "1,5", 2]]),
        ('n\tnote\n1\t"big" one', [["n", "note"], [1, '"big" one']]),
        ("note\na; b\nc; d", [["note"], ["a; b"], ["c; d"]]),
    ],
)
def test_csv_text_is_split_as_a_csv_file_is(text, expected):
    assert sheets(text) == {"Sheet1": expected}


def test_names_with_records_become_sheets():
    content = {"Paid": [{"n": 1}], "Open": [], "Totals": {"sum": 1}}
    assert sheets(content) == {"Paid": [["n"], [1]], "Open": [], "Totals": [["sum"], [1]]}
    assert json.loads(write("a.json", content).data) == content


def test_text_that_is_json_is_kept_and_any_other_is_said_to_be_a_string():
    assert write("a.json", '{"a":1}').data == b'{"a":1}'
    written = write("a.json", "007")
    assert json.loads(written.data) == "007" and "not JSON" in written.notes[0]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.xls", [], "must be one of .xlsx"),
        ("a.md", None, "content is null"),
        ("a.csv", {"a": [], "b": []}, "2 tables, and only XLSX"),
        ("a.csv", 'a,b\n"open', "Line 2 of the text is not CSV"),
        ("a.html", "|a|b|\n|-|-|\n|1|2|3|", "Line 3 has more cells"),
        ("a.html", ">" * 200 + " deep", "nested too deeply"),
        ("a.pdf", [dict.fromkeys(map(str, range(26)), 1)], "25 columns"),
        ("a.docx", [{"a": 1}] * 20_000, "20,000 cells"),
        ("a.docx", "x" * 1_000_001, "1,000,000 characters"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_content_that_does_not_fit_its_format_is_refused(name, content, reason):
    with pytest.raises(Refusal, match=reason):
        write(name, content)


def test_a_models_code_fence_is_no_part_of_its_table_or_its_json():
    for fenced in ('```json\n[{"a": 1,\n"b": "x"}]\n```', "```csv\na,b\n1,x\n```\n"):
        assert sheets(fenced) == {"Sheet1": [["a", "b"], [1, "x"]]}
    assert write("a.json", '```json\n{"a": 1}\n```').data == b'{"a": 1}\n'


def test_markdown_keeps_a_product_and_breaks_a_line_in_a_cell():
    table = "| a | b |\n|---|---|\n| 2*3*4 w*h 2**3**2 | *x*<br>**y** `<br>` |"
    assert sheets(table)["Sheet1"][1] == ["2*3*4 w*h 2**3**2", "x\ny <br>"]
