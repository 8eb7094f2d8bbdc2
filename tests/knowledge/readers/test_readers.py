import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from builder_app.knowledge import readers
from builder_app.knowledge.chunking import chunks_of, searched_text
from builder_app.knowledge.readers import files, images
from builder_app.knowledge.readers.files import read_input
from builder_app.records.knowledge import Chunk
from builder_app.template.problems import Refusal
from tests.knowledge.documents import docx, pdf, picture, xlsx
from tests.seeds import seeded

PAGE = '<meta charset="gbk"><nav>Home</nav><h1>茶</h1><script>x()</script><p>A <a href="/">b</a>'
NOTES = "Intro\n# A\n## B\nOne\n```\n# code\n```\n## C\n# D\nTwo"


def chunks(name, data):
    return chunks_of(readers.read(name, data), 800)


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        ("a.PDF", pdf("One\nTwo", "", "Three"), [Chunk("One\nTwo", 1), Chunk("Three", 3)]),
        ("a.docx", docx("Leave", "25 días"), [Chunk("25 días", section="Leave")]),
        ("a.html", PAGE.encode("gbk"), [Chunk("A b", section="茶")]),
        (
            "a.xlsx",
            xlsx(Staff=[["Name", "Age"], ["Ann", 29]]),
            [Chunk("| Name | Age |\n| --- | --- |\n| Ann | 29 |", section="Staff")],
        ),
        (
            "a.md",
            NOTES.replace("\n", "\r\n").encode("utf-8-sig"),
            [
                Chunk("Intro"),
                Chunk("One\n```\n# code\n```", section="A > B"),
                Chunk("C", section="A > C"),
                Chunk("Two", section="D"),
            ],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_chunks_keep_their_page_or_section(name, data, expected):
    assert chunks(name, data) == expected


@pytest.mark.parametrize(
    "text",
    [
        'Item,Price\nTea,"1,50"\n',
        "\ufeffItem;Price\r\nTea;1,50\r\n;\r\n",
        "sep=;\nItem;Price\n\nTea;1,50",
        "Item\tPrice\t\nTea \t1,50\t\n",
        "Prices\n\nItem;Price\nTea;1,50",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    (chunk,) = chunks("a.csv", text.encode())
    assert (
        chunk.text.removeprefix("Prices\n\n") == "| Item | Price |\n| --- | --- |\n| Tea | 1,50 |"
    )


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("a.pdf", pdf("", ""), "no text"),
        ("a.pdf", pdf("Secret", is_encrypted=True), "encrypted"),
        ("a.pdf", pdf("Cut")[:60], "corrupt"),
        ("a.docx", b"Only text", "no Word file"),
        ("a.txt", "é".encode("cp1252"), "not UTF-8"),
        ("a.txt", b" \n", "no text"),
        ("a.txt", b"", "empty"),
        ("a.csv", b'a,b\n"1,2', "quotation marks"),
        ("a.xyz", b"Words", "not one of PDF"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_has_its_reason(name, data, reason):
    with pytest.raises(readers.Unreadable, match=reason):
        readers.read(name, data)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.txt").open("wb") as file:
        file.truncate(readers.MAX_FILE_BYTES * 2)
    with pytest.raises(Refusal, match="larger than 50 MB"):
        read_input("a.txt", tmp_path / "a.txt")


@settings(seeded, max_examples=60)
@given(
    st.lists(st.sampled_from(["\n# ", "\n## ", "\n\n", "\n```", ". ", "。", " " * 50]), max_size=60)
)
def test_chunks_fit_and_lose_no_word(gaps):
    text = "".join(f" 字{n}字 {gap}" for n, gap in enumerate(gaps))
    found = chunks_of([readers.DocumentPart(text, is_markdown=True)], 100)
    assert all(0 < len(chunk.text.encode()) <= 100 for chunk in found)
    kept = re.findall(r"\d+", " ".join(map(searched_text, found)))
    assert set(map(int, kept)) == set(range(len(gaps)))


def test_a_file_input_converts_documents_and_leaves_text_as_it_is():
    assert read_input("a.pdf", pdf("One", "Two"))["text"] == "One\n\nTwo"
    assert read_input("a.csv", b"a,b\r\n1,2")["text"] == "a,b\n1,2"


def test_a_pdf_has_its_pages_unless_only_its_text_fits_an_input(monkeypatch):
    data = pdf("One\n" * 50, "Two")
    assert read_input("a.pdf", data)["pages"][1] == "Two"
    monkeypatch.setattr(files, "MAX_INPUT_BYTES", 600)
    assert read_input("a.pdf", data)["notes"] == [
        "It is so long that it has `text` but no `pages`."
    ]


def opened(name, data):
    return Image.open(io.BytesIO(images.fitted(read_input(name, data).data)[1]))


def test_a_photo_is_turned_upright_scaled_down_and_stripped():
    exif = Image.Exif()
    exif[0x0112] = 6  # The camera was on its side.
    photo = opened("a.JPG", picture("JPEG", (3136, 1000), exif=exif))
    assert (photo.format, photo.size, dict(photo.getexif())) == ("JPEG", (500, 1568), {})
    clear = opened("a.png", picture(mode="RGBA", colour=(0, 0, 0, 0)))
    assert (clear.format, clear.getpixel((0, 0))) == ("PNG", (255, 255, 255))
    with pytest.raises(Refusal, match=r"a\.png cannot be read\. It is corrupt"):
        read_input("a.png", picture()[:50])
