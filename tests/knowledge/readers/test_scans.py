"""A scanned page reaches a vision model as its picture, and a note says so."""

import pypdfium2
import pytest

from builder_app.knowledge import readers
from builder_app.knowledge.readers.files import read_input
from builder_app.knowledge.readers.pdf import scans
from builder_app.knowledge.readers.pdf.skew import skew_of, straightened
from builder_app.template.expressions import expression
from builder_app.template.expressions.expression import render
from builder_app.template.expressions.jinja import ExpressionError
from builder_app.values.files import as_text
from tests.knowledge.documents import SCANNED, drawn_pdf, pdf, picture
from tests.knowledge.readers.test_pdf import STATEMENT, cells
from tests.knowledge.test_bases import HOSTED
from tests.workspace.test_files import flow, parts, ran

MIXED = pdf("One", SCANNED, "Three")
ASK = '{kind: llm, prompt: "Read {{ start.it }}"}'


@pytest.fixture(autouse=True)
def without_ocr(monkeypatch):
    monkeypatch.setattr(scans, "has_ocr", lambda: False)
    monkeypatch.setattr(expression, "has_ocr", lambda: False)


@pytest.fixture(scope="module")
def mixed():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scans, "has_ocr", lambda: False)
        return read_input("bill.pdf", MIXED)


async def test_the_page_is_drawn_in_its_place_and_the_step_warns_once(workspace, provider, mixed):
    run = await ran(workspace, flow(ASK), it=mixed)
    assert parts(provider.requests[0]) == ["Read One\n\n", "IMAGE", "\n\nThree"]
    (warning,) = run.warnings
    assert warning.startswith("start: bill.pdf: It has a scan on page 2, which only a vision model")
    assert "uv sync --extra ocr" in warning


async def test_an_input_that_gives_only_text_warns_too(workspace, provider, mixed):
    run = await ran(workspace, flow(ASK, fields="it: {type: file, as_text: true}"), it=mixed)
    assert parts(provider.requests[0]) == ["Read One\n\n", "IMAGE", "\n\nThree"]
    assert "a scan on page 2" in run.warnings[0]


def test_what_ocr_read_is_the_text_but_a_prompt_still_gets_the_picture(mixed):
    read = mixed | {"pages": ["One", "Two", "Three"], "recognised": [2]}
    assert as_text(read) == "One\n\nTwo\n\nThree"
    assert render("See {{ it }}", {"it": read})["pieces"][1]["page"] == 2


@pytest.mark.parametrize(
    ("name", "data"), [("a.pdf", pdf(SCANNED)), ("a.png", picture())], ids=["scan", "image"]
)
def test_reading_text_that_needs_ocr_names_the_file_and_the_extra(name, data):
    file = read_input(name, data)
    values = {"start": {"it": file, "all": [file], "at": 0}}
    for source in (
        "{{ start.it.text }}",
        "Read {{ start.it.text }}",
        "{{ start.it.text | upper }}",
        "{{ start.all[start.at].text }}",
    ):
        with pytest.raises(ExpressionError, match=rf"is missing\. {name}.*uv sync --extra ocr"):
            render(source, values)
    assert render("{{ start.it.text | default('') }}", values) == ""


def test_nobody_who_has_ocr_is_told_to_install_it(monkeypatch):
    monkeypatch.setattr(expression, "has_ocr", lambda: True)
    with pytest.raises(ExpressionError, match=r"no words were read.* in a prompt\.$"):
        render("{{ it.text }}", {"it": read_input("a.png", picture())})


@pytest.mark.parametrize("degrees", [0, 0.8, -3])
def test_a_page_that_lay_askew_is_straightened(degrees):
    page = pypdfium2.PdfDocument(drawn_pdf("".join(cells(STATEMENT))))[0].render(2).to_pil()
    askew = page.rotate(degrees, fillcolor="white")
    assert skew_of(askew) == pytest.approx(degrees, abs=0.15)
    assert skew_of(straightened(askew)) == pytest.approx(0, abs=0.15)


def test_a_base_refuses_a_scan_and_names_the_extra():
    with pytest.raises(readers.Unreadable, match=r"no text\..*uv sync --extra ocr"):
        readers.read("scan.pdf", pdf(SCANNED))


async def test_a_base_reads_a_file_again_once_ocr_is_installed(workspace, hosted, monkeypatch):
    await workspace.knowledge.create("Bills", HOSTED)
    assert "a scan on page 2" in (await workspace.knowledge.add("Bills", "a.pdf", MIXED)).note
    monkeypatch.setattr(scans, "has_ocr", lambda: True)
    monkeypatch.setattr(scans, "_recognised", lambda data, pages: {2: "Two"})
    added = await workspace.knowledge.add("Bills", "a.pdf", MIXED)
    assert (added.outcome, added.chunks) == ("replaced", 3)
